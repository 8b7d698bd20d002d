//! Notices that a running jail no longer hides all that is excluded. A mount is lost when its file is
//! replaced, and a Seatbelt rule when its file is renamed. Neither covers what is made later.

use std::{
    collections::HashSet,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use plexus_kit::exclude::samples;
use plexus_protocol::exclusion::{Exclusions, identity_at};

use super::{
    Jail,
    excluded_files::{ExcludedPaths, Role},
};

/// Some file systems keep times only this exactly.
const TIME_STEP: Duration = Duration::from_secs(2);

pub struct ExposureWatch {
    hidden: Vec<Hidden>,
    /// The paths by which those were found.
    covered: HashSet<PathBuf>,
    latest: ExcludedPaths,
}

struct Hidden {
    /// With no symlink in it.
    path: PathBuf,
    id: String,
    role: Role,
    samples: Vec<PathBuf>,
}

impl ExposureWatch {
    pub fn of(jail: &Jail) -> Self {
        let (mut hidden, mut covered) = (Vec::new(), HashSet::new());
        for (found, role) in jail.excluded.found.iter().cloned() {
            let Ok(path) = found.canonicalize() else { continue };
            let Some(id) = identity_at(&path) else { continue };
            let samples = (role == Role::Excluded).then(|| samples::choose(path.clone(), entries));
            let samples = samples.into_iter().flatten().flat_map(|found| found.files).collect();
            hidden.push(Hidden { path, id, role, samples });
            covered.insert(found);
        }
        Self { hidden, covered, latest: jail.excluded.clone() }
    }

    /// Takes exclusions that were set after `jail` began, and which it therefore does not hide.
    pub fn update(&mut self, jail: &Jail, exclusions: &Exclusions) {
        self.latest.tree = jail.tree_of(exclusions);
        self.latest.look();
    }

    pub fn is_exposed(&mut self) -> bool {
        self.exposed().is_some()
    }

    /// The path of something that should be hidden, and may not be. Only the owner may be told it.
    pub fn exposed(&mut self) -> Option<PathBuf> {
        let (folders, listed_at) = &self.latest.listed;
        let has_changed = |folder: &PathBuf| {
            let seconds = folder.metadata().map_or(0, |it| it.ctime().unsigned_abs());
            Some(UNIX_EPOCH + Duration::from_secs(seconds) + TIME_STEP) >= *listed_at
        };
        if folders.iter().any(has_changed) {
            self.latest.look();
        }
        let is_new = |(path, role): &&(PathBuf, Role)| {
            *role != Role::History && !self.covered.contains(path) && has_content(path)
        };
        let changed = self.hidden.iter().find(|it| it.is_exposed()).map(|it| &it.path);
        changed.or(self.latest.found.iter().find(is_new).map(|(path, _)| path)).cloned()
    }
}

impl Hidden {
    /// What has gone may have been renamed by copying, as Git and sync tools do.
    fn is_exposed(&self) -> bool {
        let Some(id) = identity_at(&self.path) else { return self.role != Role::Copy };
        let gone = self.samples.iter().filter(|file| identity_at(file).is_none());
        id != self.id || 2 * gone.count() > self.samples.len()
    }
}

/// Whether each excluded file is still where the gateway last saw it.
pub fn are_in_place(exclusions: &Exclusions) -> bool {
    let mut files = exclusions.identities.iter();
    files.all(|(path, id)| identity_at(Path::new(path)).as_ref() == Some(id))
}

fn entries(folder: &impl AsRef<Path>) -> io::Result<Vec<(bool, PathBuf)>> {
    let all = fs::read_dir(folder)?.flatten();
    let shown = all.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let is_folder = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
    let mut entries = Vec::from_iter(shown.map(|entry| (is_folder(&entry), entry.path())));
    entries.sort();
    Ok(entries)
}

/// A sandbox, ours or the agent's own, makes empty placeholders for the paths that it protects.
fn has_content(path: &Path) -> bool {
    match fs::read_dir(path) {
        Ok(mut entries) => entries.next().is_some(),
        Err(_) => path.metadata().is_ok_and(|file| file.len() > 0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_exposed_after(change: impl FnOnce(&dyn Fn(&str, &str), &Path)) -> bool {
        let top = tempfile::tempdir().unwrap();
        let top = top.path().canonicalize().unwrap();
        let write = |name: &str, text: &str| {
            fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
            fs::write(top.join(name), text).unwrap();
        };
        for name in ["Pay.md", "Pay.md~", "Diary/1.md", "Diary/2026/2.md", "Diary/2026/3.md"] {
            write(name, "private");
        }
        let paths =
            ["Pay.md", "Diary", "Work/Later.md"].map(|it| format!("{}/{it}", top.display()));
        let jail = Jail { write: vec![top.clone()], ..Jail::default() }
            .excluding(&Exclusions { paths: paths.into(), ..Exclusions::default() });
        let mut watch = ExposureWatch::of(&jail);
        assert!(!watch.is_exposed());
        change(&write, &top);
        watch.is_exposed()
    }

    #[test]
    fn what_goes_or_is_made_later_is_exposed() {
        assert!(is_exposed_after(|_, top| fs::remove_file(top.join("Pay.md")).unwrap()));
        assert!(is_exposed_after(|_, top| fs::remove_dir_all(top.join("Diary/2026")).unwrap()));
        for name in [".Pay.md.swp", ".trash/1.md", "work/later.md"] {
            assert!(is_exposed_after(|write, _| write(name, "private")), "{name}");
        }
    }

    #[test]
    fn a_later_exclusion_exposes_only_what_the_jail_shows() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path().canonicalize().unwrap();
        let project = top.join("vault/project");
        fs::create_dir_all(&project).unwrap();
        fs::write(project.join("Pay.md"), "private").unwrap();
        let jail = Jail { write: vec![project.clone()], ..Jail::default() }
            .excluding(&Exclusions::default());
        for (path, exposed) in [
            ("vault/Diary", None),
            ("vault/project/Later.md", None),
            ("vault/project/pay.md", Some(project.join("Pay.md"))),
            ("vault", Some(project.clone())),
        ] {
            let (mut watch, paths) =
                (ExposureWatch::of(&jail), vec![format!("{}/{path}", top.display())]);
            watch.update(&jail, &Exclusions { paths, ..Exclusions::default() });
            assert_eq!(watch.exposed(), exposed, "{path}");
        }
    }

    #[test]
    fn other_changes_expose_nothing() {
        assert!(!is_exposed_after(|write, top| {
            for name in ["Pay.md", "Diary/4.md", "Open.md", "Work/Open.md", ".git/HEAD"] {
                write(name, "more");
            }
            write("Work/Later.md", "");
            for name in ["Pay.md~", "Diary/1.md"] {
                fs::remove_file(top.join(name)).unwrap();
            }
        }));
    }
}
