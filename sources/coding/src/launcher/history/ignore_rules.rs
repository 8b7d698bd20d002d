//! What Git ignores, as plain data that is read once before a run and then stays as it was.
//!
//! Whatever cannot be read or understood ignores nothing, so a doubt keeps more and never less.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::Read,
    path::{Component, Path, PathBuf},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use plexus_kit::{fold::fold_case, prelude::*};
use plexus_protocol::limits::MIB;
use plexus_source_files::nofollow::{Disk, entries, open_file};

use super::git_index;

pub const GIT_FOLDER: &str = ".git";
pub const IGNORE_FILE: &str = ".gitignore";
const MOST_INDEX_BYTES: usize = 256 * MIB;

/// By the absolute path of the folder that has them.
pub type IgnoreRules = BTreeMap<PathBuf, FolderRules>;

#[derive(Default, Serialize, Deserialize)]
pub struct FolderRules {
    /// Set at the top of a repository, where the rules of the folders above end.
    repository: Option<Repository>,
    patterns: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Repository {
    /// Folded, since Git may ignore case and Unicode form. `None` if the index cannot be read.
    tracked: Option<BTreeSet<String>>,
}

impl FolderRules {
    pub fn is_top(&self) -> bool {
        self.repository.is_some()
    }

    /// `folder` is absolute.
    pub fn read(folder: &Path, has_git: bool) -> Self {
        let mut rules = Self::default();
        if has_git {
            let git = git_folder(folder);
            let shared = text_of(&git.join("commondir")).map(|to| git.join(to.trim_end()));
            let exclude = shared.as_ref().unwrap_or(&git).join("info/exclude");
            // The last pattern that matches decides, so the weaker file comes first.
            rules.patterns = text_of(&exclude).unwrap_or_default() + "\n";
            rules.repository = Some(Repository { tracked: tracked(&git) });
        }
        rules.patterns += &text_of(&folder.join(IGNORE_FILE)).unwrap_or_default();
        rules
    }
}

/// The rules of a repository above `top`. One that tracks nothing in it does not count: a home
/// folder's may well ignore everything.
pub fn above(top: &Path) -> IgnoreRules {
    let mut rules = IgnoreRules::new();
    for folder in top.ancestors().skip(1) {
        let has_git = folder.join(GIT_FOLDER).symlink_metadata().is_ok();
        let own = FolderRules::read(folder, has_git);
        let counts = own.repository.as_ref().is_some_and(|it| it.tracks(inside(top, folder), true));
        rules.insert(folder.into(), own);
        if has_git {
            return if counts { rules } else { IgnoreRules::new() };
        }
    }
    IgnoreRules::new()
}

/// The rules that hold in the folder which a walk has reached.
#[derive(Default)]
pub struct IgnoreStack(Vec<(PathBuf, Gitignore, bool)>);

impl IgnoreStack {
    pub fn enter(&mut self, folder: &Path, rules: &FolderRules) {
        let mut builder = GitignoreBuilder::new(".");
        for line in rules.patterns.lines() {
            // To Git a brace is an ordinary character.
            let line = line.replace('{', "\\{").replace('}', "\\}");
            let _ = builder.add_line(None, &line);
        }
        let matcher = builder.build().unwrap_or_else(|_| Gitignore::empty());
        self.0.push((folder.into(), matcher, rules.is_top()));
    }

    pub fn leave(&mut self, folder: &Path) {
        self.0.pop_if(|(top, ..)| top == folder);
    }

    /// Whether a pattern ignores it, be it tracked or not.
    pub fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let Some(top) = self.0.iter().rposition(|(.., is_top)| *is_top) else { return false };
        let mut verdicts = (self.0[top..].iter().rev())
            .map(|(folder, matcher, _)| matcher.matched(inside(path, folder), is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    /// Whether it is tracked, or holds something that is, or may be.
    pub fn may_be_tracked(&self, rules: &IgnoreRules, path: &Path, is_folder: bool) -> bool {
        let top = self.0.iter().rfind(|(.., is_top)| *is_top).map(|(folder, ..)| folder);
        let found = top.and_then(|top| Some((top, rules.get(top)?.repository.as_ref()?)));
        found
            .is_none_or(|(top, it)| it.tracked.is_none() || it.tracks(inside(path, top), is_folder))
    }
}

impl Repository {
    fn tracks(&self, path: &Path, is_folder: bool) -> bool {
        let (Some(tracked), path) = (&self.tracked, fold_case(&path.to_string_lossy())) else {
            return false;
        };
        let prefix = format!("{path}/");
        let has_inside =
            || tracked.range(prefix.clone()..).next().is_some_and(|it| it.starts_with(&prefix));
        tracked.contains(&path) || (is_folder && has_inside())
    }
}

fn inside<'a>(path: &'a Path, folder: &Path) -> &'a Path {
    path.strip_prefix(folder).unwrap_or(path)
}

/// In a submodule or a linked worktree, `.git` is a file that names the folder.
fn git_folder(top: &Path) -> PathBuf {
    let git = top.join(GIT_FOLDER);
    let link = text_of(&git).and_then(|it| Some(top.join(it.strip_prefix("gitdir: ")?.trim_end())));
    link.unwrap_or(git)
}

fn tracked(git: &Path) -> Option<BTreeSet<String>> {
    let folder = open_without_symlinks(git)?;
    let names = Vec::from_iter(entries(&folder).ok()?.into_iter().map(|(name, _)| name));
    if !names.iter().any(|name| name == "HEAD") {
        return None;
    }
    // A new repository has no index, and a split one has most of its entries in a shared file.
    let indexes = names.iter().filter(|it| *it == "index" || it.starts_with("sharedindex."));
    let mut tracked = BTreeSet::new();
    for name in indexes {
        let paths = git_index::paths(&bytes_in(&folder, name, MOST_INDEX_BYTES)?)?;
        tracked.extend(paths.iter().map(|path| fold_case(path)));
    }
    Some(tracked)
}

fn text_of(file: &Path) -> Option<String> {
    let folder = open_without_symlinks(file.parent()?)?;
    let bytes = bytes_in(&folder, file.file_name()?.to_str()?, MIB)?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}

fn bytes_in(folder: &File, name: &str, most: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    open_file(folder, name).ok()?.0.take(most as u64 + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() <= most).then_some(bytes)
}

/// `folder` is absolute.
pub fn open_without_symlinks(folder: &Path) -> Option<File> {
    let mut path = RelativePath::default();
    for component in folder.components() {
        match component {
            Component::Normal(name) => path = path.join(name.to_str()?),
            Component::ParentDir => path = path.parent(),
            _ => {}
        }
    }
    Disk(&File::open("/").ok()?).folder(&path).ok()
}
