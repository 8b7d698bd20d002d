//! What a jail needs of Git: the owner's identity, and the repository of a worktree.

use std::{
    ffi::{OsStr, OsString},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use plexus_kit::jail_config::owners_git;
use plexus_launch::{
    jail::git_identity::quote_for_git,
    programs::{self, ProgramExt},
};
use plexus_protocol::{cancel::Cancel, plan::HostEnv};
use wildmatch::WildMatch;

use super::boundaries::real;

const TIMEOUT: Duration = Duration::from_secs(10);
/// The owner's settings that the jail gets. Others can hold tokens, or need keys that it lacks.
const COPIED: &str = "user.name user.email init.defaultbranch core.autocrlf core.editor core.eol \
    core.quotepath diff.algorithm merge.conflictstyle pull.ff pull.rebase push.default \
    rebase.autosquash rebase.autostash";
/// Settings that Git and its tools write in passing, and that name no command.
const USUAL: &str = "branch.* commit.gpgsign core.autocrlf core.bare core.filemode core.ignorecase \
    core.logallrefupdates core.precomposeunicode core.repositoryformatversion core.sparsecheckout* \
    core.symlinks core.worktree extensions.objectformat extensions.refstorage \
    extensions.worktreeconfig index.sparse lfs.repositoryformatversion pull.ff pull.rebase \
    push.autosetupremote push.default remote.*.fetch remote.*.gh-resolved remote.*.partialclonefilter \
    remote.*.promisor remote.*.tagopt remote.*.url submodule.*.active submodule.*.url \
    submodule.active user.email user.name user.signingkey";

/// The settings in force in a project. Without Git there are none.
pub struct GitSettings {
    entries: Vec<Entry>,
    project: PathBuf,
    owner_home: PathBuf,
    host: HostEnv,
    /// Git itself must not come from these.
    writable: Vec<PathBuf>,
}

#[derive(PartialEq)]
struct Entry {
    is_global: bool,
    /// It comes from the repository, and not from the owner's or the system's settings.
    is_own: bool,
    file: PathBuf,
    key: String,
    value: String,
}

impl GitSettings {
    /// `git config` runs no hook.
    pub fn read(project: &Path, owner_home: &Path, host: &HostEnv, writable: &[PathBuf]) -> Self {
        let mut settings = Self {
            entries: Vec::new(),
            project: project.into(),
            owner_home: owner_home.into(),
            host: host.clone(),
            writable: writable.into(),
        };
        let fields = settings.ask("config --list --null --show-scope --show-origin");
        let text = |field: &OsString| field.to_string_lossy().into_owned();
        let entries = fields.as_chunks().0.iter().map(|fields: &[_; 3]| {
            let [scope, origin, setting] = fields.each_ref().map(text);
            let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            let file = real(&project.join(origin.trim_start_matches("file:")));
            let (is_global, is_own) = (scope == "global", scope == "local" || scope == "worktree");
            Entry { is_global, is_own, file, key: key.into(), value: value.into() }
        });
        settings.entries = entries.collect();
        settings
    }

    /// Those of another folder, as they are now.
    pub fn in_folder(&self, folder: &Path) -> Self {
        Self::read(folder, &self.owner_home, &self.host, &self.writable)
    }

    /// Returns the fields that Git prints, each ended by a NUL.
    fn ask(&self, arguments: &str) -> Vec<OsString> {
        let mut git = owners_git(&self.host);
        self.writable.iter().for_each(|folder| git.avoid(folder));
        let printed = git.command().and_then(|mut command| {
            command.arg("-C").arg(&self.project).args(arguments.split(' '));
            programs::run(command, &[], Instant::now() + TIMEOUT, &Cancel::default()).ok()
        });
        let fields = printed.iter().flat_map(|ran| ran.stdout.split(|byte| *byte == 0));
        fields.map(|field| OsStr::from_bytes(field).into()).collect()
    }

    /// The folders that the index lists as repositories, which `git status` enters.
    pub fn nested_repositories(&self) -> Vec<PathBuf> {
        let listed = self.ask("-c core.fsmonitor=false ls-files --stage -z");
        let nested = listed.iter().filter_map(|entry| entry.as_bytes().strip_prefix(b"160000 "));
        let paths = nested.filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1));
        paths.map(|path| self.project.join(OsStr::from_bytes(path))).collect()
    }

    /// The files that the repository's own settings come from.
    pub fn own_files(&self) -> impl Iterator<Item = PathBuf> {
        self.entries.iter().filter(|entry| entry.is_own).map(|entry| entry.file.clone())
    }

    /// The repository's own folder, which its worktrees share.
    pub fn common_folder(&self) -> Option<PathBuf> {
        let printed = self.ask("rev-parse --git-common-dir").pop()?;
        let path = OsStr::from_bytes(printed.as_bytes().strip_suffix(b"\n")?);
        Some(real(&self.project.join(path)))
    }

    /// The file and key of each of the repository's own settings that could name a command, and
    /// that `earlier` lacks.
    pub fn unusual_since<'a>(
        &'a self,
        earlier: &'a Self,
    ) -> impl Iterator<Item = (&'a Path, &'a str)> {
        let is_usual =
            |key: &str| USUAL.split_whitespace().any(|usual| WildMatch::new(usual).matches(key));
        let new =
            self.entries.iter().filter(|entry| entry.is_own && !earlier.entries.contains(entry));
        new.filter(move |entry| !is_usual(&entry.key))
            .map(|entry| (entry.file.as_path(), entry.key.as_str()))
    }

    /// The text of the jail's `~/.gitconfig`.
    pub fn for_jail(&self) -> String {
        let is_copied = |entry: &&Entry| COPIED.split_whitespace().any(|key| key == entry.key);
        let lines = self.entries.iter().filter(|entry| entry.is_global).filter(is_copied);
        let lines = lines.filter_map(|Entry { key, value, .. }| {
            let (section, name) = key.split_once('.')?;
            Some(format!("[{section}]\n\t{name} = {}\n", quote_for_git(value)))
        });
        // Git checks a remote branch out before it fails to save its upstream, and stops half way.
        lines.chain(["[branch]\n\tautoSetupMerge = false\n".into()]).collect()
    }

    /// Where the owner keeps their own patterns of files to ignore.
    pub fn ignore_file(&self) -> PathBuf {
        // The project's own setting could name any file, and counts inside the jail anyway.
        let named = self.entries.iter().rfind(|e| e.is_global && e.key == "core.excludesfile");
        let config = self.host.variables.get("XDG_CONFIG_HOME").map(PathBuf::from);
        let default =
            || config.unwrap_or_else(|| self.owner_home.join(".config")).join("git/ignore");
        named.map_or_else(default, |entry| self.path(&entry.value, &self.project))
    }

    pub fn hook_folders(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.entries.iter().filter(|entry| entry.key == "core.hookspath");
        named.filter(|e| !e.value.is_empty()).map(|entry| self.path(&entry.value, &self.project))
    }

    /// The files that other settings files include, which may be missing.
    pub fn included_files(&self) -> impl Iterator<Item = PathBuf> {
        let includes =
            |entry: &&Entry| entry.key.starts_with("include") && entry.key.ends_with(".path");
        let path = |entry: &Entry| Some(self.path(&entry.value, entry.file.parent()?));
        self.entries.iter().filter(includes).filter_map(path)
    }

    /// The repository that a worktree or submodule keeps outside the project. It must name the
    /// project in turn, or a planted `.git` could show any other.
    pub fn outside_repository(&self) -> Option<PathBuf> {
        let named_in = |folder: &Path, file: &str, prefix: &str| {
            let path = Some(folder.join(file)).filter(|path| path.is_file())?;
            let text = fs::read_to_string(path).ok()?;
            folder
                .join(text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']))
                .canonicalize()
                .ok()
        };
        let own = named_in(&self.project, ".git", "gitdir: ")?;
        if named_in(&own, "gitdir", "") == Some(self.project.join(".git")) {
            let common = named_in(&own, "commondir", "")?;
            return (own.parent()? == common.join("worktrees")).then_some(common);
        }
        let is_own = |entry: &&Entry| entry.file == own.join("config");
        let tree = self.entries.iter().filter(is_own).find(|entry| entry.key == "core.worktree")?;
        (own.join(&tree.value).canonicalize().ok()? == self.project).then_some(own)
    }

    fn path(&self, value: &str, base: &Path) -> PathBuf {
        value.strip_prefix("~/").map_or_else(|| base.join(value), |rest| self.owner_home.join(rest))
    }
}
