//! Crashes and races that are set up by hand, as no kill can be aimed this well.

use std::{fs, io::Write, path::PathBuf, thread, time::Duration};

use plexus_kit::prelude::*;
use plexus_protocol::{
    call::CallConstraints,
    history::{ChangeFilter, FileChanges, HistoryFolder, UndoOutcome, UndoRequest},
};
use tempfile::TempDir;

use super::{EditableConfig, EditableFolder, apply::Applier, commit, disk::Disk, draft::Draft};
use crate::{
    DotNames,
    history::{FileWrite, Header, Record, Step, TrashedCopy},
};

struct Vault {
    folder: EditableFolder,
    home: TempDir,
}

impl Vault {
    fn with(files: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let [root, path] =
            ["vault", "history"].map(|it| home.path().canonicalize().unwrap().join(it));
        [&root.join(".trash"), &path].iter().for_each(|it| fs::create_dir_all(it).unwrap());
        let config = EditableConfig { root, history: HistoryFolder { path, max_bytes: 1 << 20 } };
        let vault = Self { folder: EditableFolder::new(config, DotNames::Hidden), home };
        files.iter().for_each(|(name, text)| vault.write(name, text));
        vault
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join("vault").join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|_| "missing".into())
    }

    fn empty_trash(&self) {
        fs::remove_dir_all(self.path(".trash")).unwrap();
    }

    fn change(&self, steps: Vec<Step>) -> bool {
        let (bounds, lock) = (CallConstraints::default(), self.folder.history.lock().unwrap());
        let tree = self.folder.root.open_within(&bounds).unwrap();
        commit(&tree, Ok(&lock), &Record { header: Header::default(), steps }, true).is_ok()
    }

    /// Leaves the journal as a crash would. The files must be as the begun steps left them.
    fn crash(&self, record: &Record, begun: usize) {
        let lock = self.folder.history.lock().unwrap();
        lock.begin(record).unwrap().set_begun(begun).unwrap();
    }

    fn ask<T: serde::de::DeserializeOwned>(&self, request: &HistoryRequest) -> T {
        self.folder.serve(request, &Cancel::default()).unwrap().parse().unwrap()
    }

    /// Oldest first, after a recovery.
    fn changes(&self) -> Vec<FileChanges> {
        self.ask::<()>(&HistoryRequest::Recover);
        let filter = ChangeFilter { limit: 99, ..ChangeFilter::default() };
        self.ask::<Vec<_>>(&HistoryRequest::List(filter)).into_iter().rev().collect()
    }

    fn undo(&self, index: usize) -> UndoOutcome {
        let key = self.changes().remove(index).key;
        self.ask(&HistoryRequest::Undo(UndoRequest { key, file: None, audit_id: "undo".into() }))
    }
}

fn path(text: &str) -> RelativePath {
    RelativePath::parse(text).unwrap()
}

fn record(steps: Vec<Step>) -> Record {
    Record { header: Header::default(), steps }
}

fn write(name: &str, old: &str, new: &str) -> Step {
    let [old, new] = [old, new].map(|text| Some(text.as_bytes().to_vec().into()));
    Step::Write(FileWrite { path: path(name), old, new, mode: None, template: None })
}

fn rename(from: &str, to: &str) -> Step {
    Step::Move { from: path(from), to: path(to), claimed: Vec::new(), identity: None }
}

fn swap() -> Vec<Step> {
    vec![rename("a.md", "t.md"), rename("b.md", "a.md"), rename("t.md", "b.md")]
}

fn trash(name: &str, text: &str) -> Step {
    let copy =
        TrashedCopy { path: path(name), file: Some((text.as_bytes().to_vec().into(), 0o644)) };
    Step::Trash { from: path(name), to: path(&format!(".trash/{name}")), copies: vec![copy] }
}

#[test]
fn a_recovery_restores_a_deleted_note_after_the_trash_is_emptied() {
    let vault = Vault::with(&[("b.md", "b")]);
    vault.crash(&record(vec![trash("a.md", "a"), trash("b.md", "b")]), 2);
    vault.empty_trash();
    assert_eq!(vault.changes(), []);
    assert_eq!([vault.read("a.md"), vault.read("b.md")], ["a", "b"]);
}

#[test]
fn a_recovery_counts_down_past_a_stuck_step() {
    let vault = Vault::with(&[("a.md", "b"), ("b.md", "a"), ("c.md", "typed")]);
    let record = record([swap(), vec![write("c.md", "old", "new")]].concat());
    let bounds = CallConstraints::default();
    let tree = vault.folder.root.open_within(&bounds).unwrap();
    {
        let lock = vault.folder.history.lock().unwrap();
        let journal = lock.begin(&record).unwrap();
        let (disk, journal) = (Disk(&tree.folder), Some(&journal));
        assert!(!Applier { disk, record: &record, journal }.take_back(4).unwrap());
    }
    assert!(vault.changes()[0].summary.contains("only in part"));
    assert_eq!(["a.md", "b.md", "c.md"].map(|it| vault.read(it)), ["a", "b", "typed"]);
}

#[test]
fn an_undo_that_has_begun_to_mark_its_change_is_finished() {
    let vault = Vault::with(&[("a.md", "old")]);
    assert!(vault.change(vec![write("a.md", "old", "new")]));
    let mut undo = record(vec![write("a.md", "new", "old")]);
    undo.header.undoes = vec![vault.changes().remove(0).key];
    vault.write("a.md", "old");
    vault.crash(&undo, 2);
    assert_eq!(Vec::from_iter(vault.changes().iter().map(|it| it.is_undone)), [true, false]);
    assert_eq!(vault.read("a.md"), "old");
}

#[test]
fn a_save_just_before_a_deletion_stays() {
    let vault = Vault::with(&[("a.md", "saved")]);
    assert!(!vault.change(vec![trash("a.md", "planned")]));
    assert_eq!(vault.read("a.md"), "saved");
}

#[test]
fn a_redone_deletion_is_undone_after_the_trash_is_emptied() {
    let vault = Vault::with(&[("a.md", "a")]);
    assert!(vault.change(vec![trash("a.md", "a")]));
    vault.undo(0);
    vault.write("a.md", "typed");
    vault.undo(1);
    vault.empty_trash();
    assert_eq!(vault.undo(2), UndoOutcome::Undone);
    assert_eq!(vault.read("a.md"), "typed");
}

#[test]
fn a_note_that_is_made_and_deleted_with_its_folder_does_not_come_back() {
    let vault = Vault::with(&[]);
    fs::create_dir(vault.path("f")).unwrap();
    let root = fs::File::open(vault.path("")).unwrap();
    let mut draft = Draft::new(Disk(&root));
    draft.create(&path("f/a.md"), b"a".to_vec().into(), None).unwrap();
    let Step::Trash { mut copies, .. } = trash("f/a.md", "a") else { unreachable!() };
    copies.insert(0, TrashedCopy { path: path("f"), file: None });
    draft.rename(Step::Trash { from: path("f"), to: path(".trash/f"), copies }).unwrap();
    assert!(vault.change(draft.into_steps()));
    vault.undo(0);
    assert_eq!(fs::read_dir(vault.path("f")).unwrap().count(), 0);
}

#[test]
fn a_link_that_led_nowhere_is_restored_as_it_was() {
    let vault = Vault::with(&[("a.md", ""), ("c.md", "[[b]] [[a]]")]);
    assert!(vault.change(vec![write("c.md", "[[b]] [[a]]", "[[b]]"), rename("a.md", "b.md")]));
    vault.write("d.md", "[[a]]");
    vault.undo(0);
    assert_eq!(vault.read("c.md"), "[[b]] [[a]]");
    vault.undo(1);
    assert_eq!(vault.read("d.md"), "[[a]]");
}

#[test]
fn a_redo_is_not_undone_after_its_change() {
    let vault = Vault::with(&[("a.md", "a"), ("b.md", "b")]);
    assert!(vault.change(swap()));
    assert_eq!([0, 1, 0].map(|index| vault.undo(index) == UndoOutcome::Undone), [true; 3]);
    assert_eq!(vault.undo(2), UndoOutcome::AlreadyUndone);
    assert_eq!(vault.read("a.md"), "a");
}

#[test]
fn a_save_that_a_crash_left_in_the_spare_file_is_put_back() {
    let vault = Vault::with(&[("a.md", "new"), (".plexus--0-spare.tmp", "saved")]);
    vault.crash(&record(vec![write("a.md", "old", "new"), rename("a.md", "b.md")]), 1);
    assert_eq!(vault.changes(), []);
    assert_eq!(vault.read("a.md"), "saved");
}

#[test]
fn a_recovery_moves_a_folder_back_into_one_that_has_been_made_under_its_name() {
    let vault = Vault::with(&[("New/a.md", "a"), ("New/In/b.md", "b"), ("Old/In/mine.md", "mine")]);
    let bounds = CallConstraints::default();
    let tree = vault.folder.root.open_within(&bounds).unwrap();
    let (disk, from, to) = (Disk(&tree.folder), path("Old"), path("New"));
    let identity = disk.identity(&to);
    vault.crash(&record(vec![Step::Move { from, to, claimed: Vec::new(), identity }]), 1);
    assert_eq!(vault.changes(), []);
    let texts = ["Old/a.md", "Old/In/b.md", "Old/In/mine.md"].map(|it| vault.read(it));
    assert!(texts == ["a", "b", "mine"] && disk.kind(&path("New")).unwrap().is_none());
}

#[test]
fn a_step_that_was_never_taken_is_not_stuck_on_what_the_person_did_to_its_file() {
    let old = Some(b"made".to_vec().into());
    let removal = FileWrite { path: path("a.md"), old, new: None, mode: None, template: None };
    for step in [Step::Write(removal), rename("renamed since.md", "b.md")] {
        let vault = Vault::with(&[("a.md", "made, and typed in")]);
        vault.crash(&record(vec![step]), 1);
        assert_eq!((vault.changes(), vault.read("a.md")), (vec![], "made, and typed in".into()));
    }
}

#[test]
fn a_save_that_races_with_a_recovery_leaves_no_half_of_a_change() {
    for round in 0..50 {
        let vault = Vault::with(&[("a.md", "agent\nend\n"), ("b.md", "b")]);
        let steps = vec![write("a.md", "end\n", "agent\nend\n"), write("b.md", "b", "agent")];
        vault.crash(&record(steps), 1);
        thread::scope(|scope| {
            let recovery = scope.spawn(|| vault.changes());
            // Each round spreads its saves a little wider.
            for _ in 0..10 {
                thread::sleep(Duration::from_micros(20 * round));
                let note = fs::File::options().append(true).open(vault.path("a.md"));
                note.unwrap().write_all(b"typed\n").unwrap();
            }
            assert_eq!(recovery.join().unwrap(), []);
        });
        assert!(vault.read("a.md").starts_with("end\n"));
    }
}
