//! Runs are played by changing the folder between `begin` and `finish`.

use std::{fs, os::unix::fs::symlink, path::Path};

use plexus_protocol::{
    history::{ChangeFilter, FileChanges, UndoRequest},
    limits::MIB,
};

use super::*;

struct Rig {
    history: RunHistory,
    top: PathBuf,
    _home: tempfile::TempDir,
}

impl Rig {
    /// The source's folder is `folder`, inside the top.
    fn new(folder: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let real = home.path().canonicalize().unwrap();
        let (top, path) = (real.join("top"), real.join("history"));
        let folder: PathBuf = top.iter().chain(Path::new(folder)).collect();
        [&folder, &path].into_iter().for_each(|it| fs::create_dir_all(it).unwrap());
        let history = RunHistory::new(folder, HistoryFolder { path, max_bytes: MIB }, "CLI");
        Self { history, top, _home: home }
    }

    fn write(&self, paths: &str, text: &str) {
        for path in paths.split(' ').map(|path| self.top.join(path)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    #[expect(clippy::disallowed_methods, reason = "the real Git makes the test's repository")]
    fn git(&self, arguments: &str) {
        let mut git = std::process::Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.top);
        git.args(["-c", "user.name=a", "-c", "user.email=a@example.invalid"]);
        let output = git.args(arguments.split(' ')).current_dir(&self.top).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn scanned(&self) -> String {
        let scan =
            self.history.scan(&self.history.open_top().unwrap(), &Exclusions::default(), &|| false);
        Vec::from_iter(scan.files.keys().map(RelativePath::as_str)).join(" ")
    }

    fn begin(&self, id: &str) -> KeptRun<'_> {
        let intent = Intent { audit_id: id.into(), agent: "a".into() };
        let begun = self.history.begin(
            (&intent, &Exclusions::default()),
            Coverage::Whole,
            &Cancel::default(),
        );
        begun.unwrap().unwrap()
    }

    fn list(&self) -> Vec<FileChanges> {
        let request = HistoryRequest::List(ChangeFilter { limit: 100, ..ChangeFilter::default() });
        self.history.serve(&request, &Cancel::default()).unwrap().parse().unwrap()
    }

    fn bytes(&self) -> u64 {
        let files = fs::read_dir(&self.history.history().folder().path).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
    }
}

/// Marks files as `evicted.rs` of the files source expects on Linux. A Mac's flag cannot be set.
#[cfg(target_os = "linux")]
#[test]
fn an_evicted_file_gets_no_copy_and_counts_as_neither_deleted_nor_created() {
    use std::os::unix::fs::PermissionsExt;

    let rig = Rig::new("");
    let set_mode =
        |name, mode| fs::set_permissions(rig.top.join(name), PermissionsExt::from_mode(mode));
    for name in ["away", "evicted-meanwhile"] {
        File::create(rig.top.join(name)).unwrap().set_len(5000).unwrap();
    }
    set_mode("away", 0o1644).unwrap();
    let (none, cancel) = (Exclusions::default(), Cancel::default());
    let outlook = rig.history.outlook(&none, &cancel).unwrap();
    assert_eq!(outlook.cause, "`away` is in iCloud and not downloaded");

    let intent = Intent { audit_id: "run".into(), agent: "a".into() };
    assert!(rig.history.begin((&intent, &none), Coverage::Whole, &cancel).is_err());
    let mut run = rig.history.begin((&intent, &none), Coverage::Part, &cancel).unwrap().unwrap();
    set_mode("away", 0o644).unwrap();
    set_mode("evicted-meanwhile", 0o1644).unwrap();
    assert_eq!(run.finish().unwrap().files, 0);
}

#[test]
fn tracked_files_are_found_in_each_form_of_the_index() {
    let long = format!("out/{}.log", "x".repeat(200));
    for (init, convert) in [
        ("init", "status"),
        ("init", "add -N new"),
        ("init", "update-index --index-version 4"),
        ("init", "update-index --split-index"),
        ("init --object-format=sha256", "status"),
        ("init --object-format=sha256", "update-index --index-version 4"),
    ] {
        let rig = Rig::new("");
        rig.write(".gitignore", "*.log\nout/\n!keep.log\n{new,b}\n");
        rig.write(&format!("a.log keep.log new out/other z.log {long}"), "a");
        rig.git(init);
        rig.git(&format!("add -f z.log {long}"));
        rig.git(convert);
        assert_eq!(
            rig.scanned(),
            format!(".gitignore keep.log new {long} z.log"),
            "{init}, {convert}"
        );
    }
}

#[test]
fn nothing_is_ignored_outside_a_repository_or_by_one_that_cannot_be_read() {
    let rig = Rig::new("");
    rig.write(".gitignore", "a\n");
    rig.write("a inner/a inner/b", "a");
    assert_eq!(rig.scanned(), ".gitignore a inner/a inner/b");
    rig.git("init");
    rig.git("init inner");
    rig.write("inner/.git/info/exclude", "b\n");
    assert_eq!(rig.scanned(), ".gitignore inner/a");
    rig.write(".git/index", "DIRC damaged");
    assert_eq!(rig.scanned(), ".gitignore a inner/a");
}

#[test]
fn a_repository_above_counts_only_if_it_tracks_something_in_the_folder() {
    let rig = Rig::new("app");
    rig.write(".gitignore", "/app/out\n");
    rig.write("app/a app/out", "a");
    rig.git("init");
    assert_eq!(rig.scanned(), "a out");
    rig.git("add app/a");
    assert_eq!(rig.scanned(), "a");
}

#[test]
fn a_linked_worktree_has_its_own_index() {
    let rig = Rig::new("linked");
    rig.write(".gitignore", "*.log\n");
    rig.write("a.log", "a");
    for arguments in ["init", "add -f .gitignore a.log", "commit -m a", "worktree add linked"] {
        rig.git(arguments);
    }
    rig.write("linked/b.log", "a");
    assert_eq!(rig.scanned(), ".gitignore a.log");
}

#[test]
fn no_symlink_is_followed_in_a_scan_or_an_undo() {
    let rig = Rig::new("app");
    rig.write("outside/a app/sub/a", "old");
    let run = rig.begin("one");
    fs::remove_dir_all(rig.top.join("app/sub")).unwrap();
    fs::rename(rig.top.join("outside/a"), rig.top.join("outside/b")).unwrap();
    symlink("../outside", rig.top.join("app/sub")).unwrap();
    drop(run);
    let change = rig.list().remove(0);
    assert_eq!(change.file_count, 1);
    for audit_id in ["two", "../two"] {
        let undo = UndoRequest {
            key: change.key.clone(),
            file: Some("sub/a".into()),
            audit_id: audit_id.into(),
        };
        assert!(rig.history.serve(&HistoryRequest::Undo(undo), &Cancel::default()).is_err());
    }
    assert!(!rig.top.join("outside/a").exists());
}

#[test]
fn a_later_run_copies_only_what_has_changed() {
    let rig = Rig::new("");
    rig.write("large", &"a".repeat(100_000));
    for id in ["one", "two", "three"] {
        rig.write("small", id);
        let _run = rig.begin(id);
        assert!((100_000..110_000).contains(&rig.bytes()), "{}", rig.bytes());
    }
    assert!(rig.list().is_empty());
}

#[test]
fn old_content_is_kept_even_if_the_new_does_not_fit() {
    let rig = Rig::new("");
    rig.write("a", "old");
    let mut run = rig.begin("one");
    rig.write("a made", &"a".repeat(MIB));
    let kept = run.finish().unwrap();
    assert_eq!((kept.files, kept.not_kept), (1, 2));
    fs::remove_file(rig.top.join("a")).unwrap();
    let undo = UndoRequest {
        key: rig.list().remove(0).key,
        file: Some("a".into()),
        audit_id: "two".into(),
    };
    rig.history.serve(&HistoryRequest::Undo(undo), &Cancel::default()).unwrap();
    assert_eq!(fs::read_to_string(rig.top.join("a")).unwrap(), "old");
}

#[test]
fn a_preview_without_time_for_a_whole_scan_repeats_the_gap_that_a_run_found() {
    let rig = Rig::new("");
    rig.write("large", &"a".repeat(MIB));
    let (stopped, none) = (Cancel::default(), Exclusions::default());
    stopped.set();
    assert!(rig.history.outlook(&none, &stopped).unwrap().coverage == Coverage::Whole);
    let intent = Intent { audit_id: "one".into(), agent: "a".into() };
    assert!(rig.history.begin((&intent, &none), Coverage::Whole, &Cancel::default()).is_err());
    assert!(rig.history.outlook(&none, &stopped).unwrap().coverage == Coverage::Part);
}
