use std::{
    fs::{self, File},
    os::unix::fs::{MetadataExt, symlink},
    path::PathBuf,
    time::Duration,
};

use plexus_protocol::call::CallConstraints;
use tempfile::TempDir;

use super::*;
use crate::{DotNames, RootFolder};

/// Keeps each file's text.
struct Texts;

impl Indexer for Texts {
    type Entry = String;

    fn wants(&self, _: &RelativePath, _: bool) -> bool {
        true
    }

    fn watches(&self) -> bool {
        true
    }

    fn read(
        &self,
        _: &RelativePath,
        (file, _): (&File, &Metadata),
        _: Option<String>,
    ) -> Result<String, FileError> {
        Ok(std::io::read_to_string(file)?)
    }

    fn bytes(text: &String) -> usize {
        text.len()
    }
}

struct IndexFixture {
    folder: TempDir,
    index: FileIndex<Texts>,
    /// Added to the clock. A minute makes every signature count as stable.
    ahead: Duration,
}

/// With and without inotify, and with new files as well as old ones.
fn in_every_mode(test: impl Fn(&mut IndexFixture)) {
    for (watched, ahead) in [(true, 0), (true, 60), (false, 0), (false, 60)] {
        let mut index = FileIndex::new(Texts, usize::MAX);
        index.watcher = index.watcher.filter(|_| watched);
        let folder = tempfile::tempdir().unwrap();
        let mut fixture = IndexFixture { folder, index, ahead: Duration::from_secs(ahead) };
        fixture.write("vault/a/b/1", "old");
        fixture.write("vault/2", "other");
        assert_eq!(fixture.find("old"), ["a/b/1"]);
        test(&mut fixture);
    }
}

impl IndexFixture {
    fn at(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), text).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.at(from), self.at(to)).unwrap();
    }

    fn refresh(&mut self, cancel: &Cancel) -> Result<(), Failure> {
        let root = RootFolder::new(self.at("vault"), DotNames::Hidden);
        let bounds = CallConstraints::default();
        self.index.refresh(&root.open_within(&bounds)?, SystemTime::now() + self.ahead, cancel)
    }

    fn find(&mut self, phrase: &str) -> Vec<String> {
        self.refresh(&Cancel::default()).unwrap();
        if !self.ahead.is_zero() {
            self.let_the_clock_tick();
        }
        let (root, bounds) =
            (RootFolder::new(self.at("vault"), DotNames::Hidden), Default::default());
        let mut files = self.index.listed_in(&root.open_within(&bounds).unwrap()).files;
        files.retain(|file| file.entry.as_ref().map_or(true, |text| text.contains(phrase)));
        let mut paths: Vec<String> = files.iter().map(|file| file.path.to_string()).collect();
        paths.sort();
        paths
    }

    /// Makes true what `ahead` pretends: that the next edit gets a later time.
    fn let_the_clock_tick(&self) {
        let tick = || {
            self.write("clock", "");
            fs::metadata(self.at("clock")).map(|now| (now.ctime(), now.ctime_nsec())).unwrap()
        };
        let first = tick();
        while tick() == first {}
    }
}

#[test]
fn an_edit_that_keeps_the_size_and_puts_the_time_back_is_seen() {
    in_every_mode(|fixture| {
        let before = fs::metadata(fixture.at("vault/a/b/1")).unwrap().modified().unwrap();
        for word in ["new", "two", "six"] {
            fixture.write("vault/a/b/1", word);
            File::open(fixture.at("vault/a/b/1")).unwrap().set_modified(before).unwrap();
            assert_eq!(fixture.find(word), ["a/b/1"]);
        }
        assert!(fixture.find("old").is_empty());
    });
}

#[test]
fn an_edit_through_a_hard_link_made_later_outside_the_tree_is_seen() {
    in_every_mode(|fixture| {
        fs::hard_link(fixture.at("vault/a/b/1"), fixture.at("outside")).unwrap();
        assert_eq!(fixture.find("old"), ["a/b/1"]);
        fixture.write("outside", "new");
        assert_eq!(fixture.find("new"), ["a/b/1"]);
    });
}

#[test]
fn files_that_are_added_swapped_and_removed_are_seen() {
    in_every_mode(|fixture| {
        fixture.write("vault/a/b/c/3", "new");
        assert_eq!(fixture.find("new"), ["a/b/c/3"]);
        fixture.rename("vault/a/b/1", "moved");
        fixture.rename("vault/a/b/c/3", "vault/a/b/1");
        assert_eq!(fixture.find("new"), ["a/b/1"]);
        fixture.write("vault/a/b/1", "two");
        assert_eq!(fixture.find("two"), ["a/b/1"]);
        fs::remove_dir_all(fixture.at("vault/a")).unwrap();
        assert_eq!(fixture.find(""), ["2"]);
    });
}

#[test]
fn a_folder_that_is_swapped_for_another_or_for_a_symlink_is_seen() {
    in_every_mode(|fixture| {
        fixture.write("spare/b/1", "new");
        fixture.rename("vault/a", "moved");
        fixture.rename("spare", "vault/a");
        assert_eq!(fixture.find("new"), ["a/b/1"]);
        fixture.rename("vault/a", "spare");
        symlink(fixture.at("spare"), fixture.at("vault/a")).unwrap();
        assert!(fixture.find("new").is_empty());
    });
}

#[test]
fn a_cancelled_refresh_loses_no_edit() {
    in_every_mode(|fixture| {
        fixture.write("vault/a/b/1", "new");
        let cancel = Cancel::default();
        cancel.set();
        assert!(fixture.refresh(&cancel).is_err());
        assert_eq!(fixture.find("new"), ["a/b/1"]);
    });
}

#[test]
fn a_file_that_does_not_fit_has_no_entry() {
    in_every_mode(|fixture| {
        fixture.index.max_bytes = 20;
        fixture.write("vault/3", "more than there is room for");
        fixture.write("vault/4", "fits");
        assert_eq!(fixture.find("absent"), ["3"]);
        assert_eq!(fixture.index.files().map(IndexedFile::held_bytes).sum::<usize>(), 12);
    });
}

#[test]
fn the_version_changes_with_every_edit_and_rests_once_the_files_have_settled() {
    in_every_mode(|fixture| {
        let edits: [&dyn Fn(&IndexFixture); 3] = [
            &|fixture| fixture.write("vault/2", "new"),
            &|fixture| fixture.rename("vault/2", "vault/3"),
            &|fixture| fs::remove_dir_all(fixture.at("vault/a")).unwrap(),
        ];
        for edit in edits {
            let before = fixture.index.version();
            edit(fixture);
            fixture.find("");
            let after = fixture.index.version();
            assert_ne!(after, before);
            fixture.find("");
            assert!(fixture.ahead.is_zero() || fixture.index.version() == after);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn an_edit_whose_event_was_lost_in_a_queue_overflow_is_seen() {
    let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    in_every_mode(|fixture| {
        let Some(_) = fixture.index.watcher else { return };
        assert!(
            !fixture.index.files().any(IndexedFile::needs_refresh),
            "the files are not watched"
        );
        let noisy = File::open(fixture.at("vault/2")).unwrap();
        // The kernel merges an event with an identical one before it, so two kinds alternate.
        for _ in 0..limit.trim().parse::<usize>().unwrap() {
            noisy.set_permissions(noisy.metadata().unwrap().permissions()).unwrap();
            File::options().append(true).open(fixture.at("vault/2")).unwrap();
        }
        fixture.write("vault/a/b/1", "new");
        assert_eq!(fixture.find("new"), ["a/b/1"]);
    });
}
