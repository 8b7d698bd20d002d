//! The list of autorun files, and the profile for macOS.

use plexus_kit::autorun::autorun_reason;
use plexus_protocol::{exclusion::Exclusions, path::RelativePath};

use super::*;
use crate::jail::{
    autorun_files::existing,
    system,
    view::{JailView, PrivateFolders},
};

#[test]
fn autorun_files_count_at_any_depth_and_in_any_case() {
    let runs = |path: &str| autorun_reason(&RelativePath::parse(path).unwrap()).is_some();
    let listed = ".mcp.json a/b/.CLAUDE/x/y a/Agents.MD .vſcode/tasks.json .git/config a/.git \
                  .GIT/Hooks/pre-push .git/modules/lib/config";
    for path in listed.split(' ') {
        assert!(runs(path), "{path}");
    }
    for path in ["", "config", "hooks/x", ".git/HEAD", ".git/refs/heads/config", "my.claude"] {
        assert!(!runs(path), "{path}");
    }
}

#[test]
fn only_the_topmost_existing_ones_are_listed_and_no_symlink_is_followed() {
    let owner = TestHome::new();
    for path in
        [".claude/a/CLAUDE.md", ".git/config", ".git/HEAD", "node_modules/x/.envrc", "s/.git"]
    {
        owner.put(&format!("work/{path}"), "");
    }
    owner.put(".bashrc", "");
    owner.link("work/up", "..");
    let expected = [".claude", ".git/config", "s/.git"].map(|path| owner.at("work").join(path));
    assert_eq!(existing(&owner.at("work")), expected);
}

#[test]
fn a_state_folder_among_the_systems_files_is_masked() {
    let owner = TestHome::new();
    let hidden = PrivateFolders::new(Path::new("/usr/share"), None);
    let view = JailView::of(&owner.shell(""), &hidden, &["/bin".into()]).unwrap();
    assert!(
        view.is_visible(Path::new("/usr/bin")) && !view.is_visible(Path::new("/usr/share/misc"))
    );
}

#[test]
fn the_folders_above_are_listed_unless_one_would_show_an_excluded_name() {
    let owner = TestHome::new();
    let listed = |jail: &Jail| jail.view(&JailConfig::of(&owner.host)).unwrap().listed;
    let excluding = |path: &str| {
        let paths = vec![owner.at(path).display().to_string()];
        owner.shell("").excluding(&Exclusions { paths, ..Exclusions::default() })
    };
    let above = Vec::from_iter(owner.home.ancestors().filter(|up| up.parent().is_some()));
    for path in ["work/plan", "other/diary"] {
        assert_eq!(listed(&excluding(path)), above);
    }
    for path in ["diary", "not-made-yet"] {
        assert!(listed(&excluding(path)).is_empty(), "{path}");
    }
    let own = owner.put(".plexus/own/file", "").with_file_name("");
    let in_own_folder =
        Jail { own_folder: Some(own.clone()), cwd: own.clone(), home: own, ..owner.shell("") };
    assert!(listed(&in_own_folder).is_empty());
    let server = in_own_folder.excluding(&Exclusions::default());
    assert_eq!(listed(&server), [&[&*owner.at(".plexus")], &above[..]].concat());
}

#[test]
fn the_selected_xcode_is_shown_whatever_its_name() {
    let owner = TestHome::new();
    let shown = || system::developer_tools(&owner.home);
    assert!(shown().is_empty());
    for name in ["Xcode.app", "Xcode_26.app"] {
        owner.put(&format!("Applications/{name}/Contents/Developer/file"), "");
    }
    assert_eq!(shown()[0], owner.at("Applications/Xcode.app"));
    let bundle = owner.at("Applications/Xcode_26.app");
    let link = owner.link("private/var/db/xcode_select_link", bundle.join("Contents/Developer"));
    assert_eq!(shown(), [bundle, link]);
}

#[test]
fn a_folder_that_cannot_be_searched_is_listed_whole() {
    as_ordinary_user(|| {
        let owner = TestHome::new();
        let closed = [("work/.git", 0o300), ("work/sub", 0o600)];
        let set =
            |path, mode| fs::set_permissions(owner.at(path), fs::Permissions::from_mode(mode));
        for (path, mode) in closed {
            owner.put(&format!("{path}/.envrc"), "");
            set(path, mode).unwrap();
        }
        assert_eq!(existing(&owner.at("work")), closed.map(|(path, _)| owner.at(path)));
        closed.iter().for_each(|(path, _)| set(path, 0o700).unwrap());
    });
}

/// Runs a test of file modes, which root would ignore. Linux keeps this id for each thread.
fn as_ordinary_user(test: fn()) {
    let thread = std::thread::spawn(move || {
        #[cfg(target_os = "linux")]
        nix::unistd::setfsuid(65534.into());
        test();
    });
    thread.join().unwrap();
}

#[test]
fn of_javas_settings_only_what_is_public_is_shown() {
    let owner = TestHome::new();
    let shown = owner.put("etc/java-21/security/java.security", "");
    for private in ["java-21/management/jmxremote.password", "chromium.d/apikeys", "other/file"] {
        owner.put(&format!("etc/{private}"), "");
    }
    let closed = owner.put("etc/java-21/security/keys.p12", "");
    fs::set_permissions(closed, fs::Permissions::from_mode(0o640)).unwrap();
    owner.link("etc/java-21/link", owner.at("diary"));
    assert_eq!(system::program_settings(&owner.home), [shown]);
}
