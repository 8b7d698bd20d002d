//! The list of autorun files, and the profile for macOS.

use plexus_kit::autorun::autorun_reason;
use plexus_protocol::path::RelativePath;

use super::*;
use crate::jail::{
    autorun_files::existing,
    seatbelt,
    view::{JailAccess, JailView, PrivateFolders},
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
fn the_seatbelt_profile_narrows_in_order_and_holds_no_path() {
    let paths = [
        ("/w\"))(allow default)", JailAccess::Write),
        ("/w\"))(allow default)/.git", JailAccess::Pinned),
        ("/w\"))(allow default)/.git/config", JailAccess::Read),
    ];
    let view = JailView {
        paths: paths.map(|(path, access)| (path.into(), access)).into(),
        reserved: vec!["/absent".into()],
        ..JailView::default()
    };
    let profile = |network| {
        seatbelt::arguments(&view, &seatbelt::network_rules(&network, &[]), None)
            .pop()
            .unwrap()
            .into_string()
            .unwrap()
    };
    let offline = profile(JailNetwork::None);
    assert_eq!(
        offline.lines().skip_while(|line| !line.contains("PATH_")).collect::<Vec<_>>(),
        [
            r#"(allow file-read* file-write* (subpath (param "PATH_0")))"#,
            r#"(deny file-write-unlink (literal (param "PATH_0")))"#,
            r#"(deny file-write-unlink (literal (param "PATH_1")))"#,
            r#"(allow file-read* (subpath (param "PATH_2")))"#,
            r#"(deny file-write* (subpath (param "PATH_2")))"#,
            r#"(deny file-write* (subpath (param "PATH_3")))"#,
        ]
    );
    assert_eq!(seatbelt::arguments(&view, "", None)[6..9], ["-D", "PATH_3=/absent", "-p"]);
    let with_terminal = seatbelt::arguments(&view, "", Some(Path::new("/dev/ttys007")));
    assert_eq!(with_terminal[8..13], ["-D", "PATH_4=/dev/ttys007", "-D", "PATH_5=/dev/tty", "-p"]);
    assert!(offline.contains("(deny appleevent-send lsopen") && !offline.contains("allow network"));
    let online = profile(JailNetwork::Open);
    assert!(online.contains("(allow network-outbound (remote ip"));
    assert_eq!(online.matches('(').count(), online.matches(')').count());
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
fn a_fenced_profile_allows_only_its_loopback_ports() {
    let rules = |entry: &str, any_public| {
        let servers = vec![plexus_protocol::origin::OriginPattern::parse(entry).unwrap()];
        let fence = crate::jail::Fence { servers, any_public, ..Default::default() };
        let addresses = ["127.0.0.1:4000", "127.0.0.1:5000"].map(|it| it.parse().unwrap());
        seatbelt::network_rules(&JailNetwork::Fenced(fence), &addresses)
    };
    assert_eq!(
        rules("http://127.0.0.1:5000", false).lines().collect::<Vec<_>>(),
        [
            r#"(allow network-outbound (remote tcp "localhost:4000"))"#,
            r#"(allow network-outbound (remote tcp "localhost:5000"))"#,
            r#"(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd"))"#,
        ]
    );
    for rules in [rules("http://127.0.0.1:5000", true), rules("example.com", false)] {
        assert!(rules.contains("trustd") && !rules.to_lowercase().contains("dns"), "{rules}");
    }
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
    assert_eq!(crate::jail::system::program_settings(&owner.home), [shown]);
}
