//! What a jailed agent must not see, and which folders it may therefore be given.

use std::{
    collections::BTreeMap,
    env,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use nix::unistd::{User, getuid};
use plexus_gateway::{Home, SourceFolders, lies_in, source_folders};
use plexus_launch::programs::resolve;
use plexus_protocol::folders::VAULT_SETTINGS;

use crate::prelude::*;

/// Through sockets or devices in these, a program would act outside the jail.
const SYSTEM_FOLDERS: [&str; 5] = ["/tmp", "/run", "/dev", "/proc", "/sys"];
/// The same for the folders that these name.
const SESSION_FOLDERS: [&str; 3] = ["TMPDIR", "TMUX_TMPDIR", "XDG_RUNTIME_DIR"];
/// This kind of source reaches its vault through a plugin, so no setting names the folder.
const REST_KIND: &str = "obsidian-rest";
const REST_PLUGIN: &str = "plugins/obsidian-local-rest-api";

/// Paths are canonical where they exist.
pub struct Boundaries {
    /// The exception: as `HOME` spells it, which is how toolchains have recorded it.
    pub home: PathBuf,
    pub state: PathBuf,
    pub agents: PathBuf,
    /// With each source's id.
    pub sources: BTreeMap<PathBuf, String>,
    pub source_folders: SourceFolders,
    /// No folder that is shown may hold one of these, or lie in one. Each has its description.
    sealed: Vec<(PathBuf, &'static str)>,
    /// No folder that is shown may hold one of these.
    too_wide: Vec<(PathBuf, &'static str)>,
}

impl Boundaries {
    pub fn find() -> Result<Self> {
        let home = env::home_dir().filter(|home| home.is_absolute());
        let home = home.ok_or_else(|| Error::usage("HOME must be an absolute path."))?;
        let (state, agents) =
            (real(&environment::state_folder()?), real(&environment::agent_folder()?));
        if lies_in(&agents, &state) {
            return Err(Error::usage(
                "PLEXUS_AGENT_HOME lies in the state folder, of which a jail sees nothing. Move it.",
            ));
        }
        let found = source_folders(
            &Home::at(state.clone()),
            plexus_sources::outlines(),
            &environment::host(),
        )
        .map_err(|cause| Error::failed(format!("The sources' folders are unknown. {cause}")))?;
        let is_state = "Plexus's state folder, which has the owner key";
        let is_agents = "the folder of the agents' credentials";
        let mut sealed = vec![(state.clone(), is_state), (agents.clone(), is_agents)];
        // Another gateway may use the default folders.
        let others = [
            (home.join(".plexus"), is_state),
            (home.join(".plexus-agent"), is_agents),
            (state.join("scratch"), "the folder of the workers' private files"),
        ];
        sealed.extend(
            others.iter().flat_map(|(path, what)| Some((path.canonicalize().ok()?, *what))),
        );
        let account_home = User::from_uid(getuid()).ok().flatten().map(|user| real(&user.dir));
        let homes = [real(&home)].into_iter().chain(account_home);
        let session = SESSION_FOLDERS.iter().filter_map(env::var_os).map(PathBuf::from);
        let system = SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(session);
        let system = system.filter(|path| path.is_absolute()).map(|path| real(&path));
        let too_wide = homes
            .map(|path| (path, "your home folder"))
            .chain(system.map(|path| (path, "a folder with other programs' sockets or devices")))
            .collect();
        let sources = found.folders.iter().map(|(path, id)| (real(path), id.clone())).collect();
        Ok(Self { home, state, agents, sources, source_folders: found, sealed, too_wide })
    }

    /// The project may be a source's folder, or lie in one.
    pub fn project(&self) -> Result<PathBuf> {
        let project = env::current_dir().and_then(|folder| folder.canonicalize());
        let project = project
            .map_err(|cause| Error::failed(format!("The current folder is unusable: {cause}.")))?;
        match self.objection(&project) {
            None => Ok(project),
            Some(cause) => Err(Error::usage(format!(
                "{} cannot be the project, because {cause}. Change to the project's own folder.",
                project.display()
            ))),
        }
    }

    /// The path of a `--read` or `--write`, made absolute. The first of `writable` is the project.
    pub fn added(&self, flag: &str, typed: &str, writable: &[PathBuf]) -> Result<PathBuf> {
        let refused =
            |cause: String| Error::usage(format!("`{flag} {typed}` is refused: {cause}."));
        let path = PathBuf::from(environment::pasted_path(typed)?);
        let is_writable =
            |path: &Path| writable.iter().any(|folder| path.starts_with(real(folder)));
        let real = path.canonicalize().map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => refused("it does not exist".into()),
            _ => refused(cause.to_string()),
        })?;
        if let Some((link, _)) = resolve(&path).links.iter().find(|(link, _)| is_writable(link)) {
            return Err(refused(format!(
                "an agent could have changed the link {}. If you mean {}, name that",
                link.display(),
                real.display()
            )));
        }
        self.objection_beside(&real, &writable[0]).map_or(Ok(path), |cause| Err(refused(cause)))
    }

    /// Whether the path exists, and may be shown beside the project.
    pub fn allows(&self, path: &Path, project: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| self.objection_beside(&real, project).is_none())
    }

    /// The source in whose folder the project lies, the innermost if there are several.
    pub fn source_around(&self, project: &Path) -> Option<&String> {
        self.sources.iter().rfind(|(folder, _)| lies_in(project, folder)).map(|(_, id)| id)
    }

    /// All that is hidden even inside a folder that is shown.
    pub fn hidden(&self) -> impl Iterator<Item = PathBuf> {
        let tmux = env::var("TMUX").ok().and_then(|text| text.split(',').next().map(PathBuf::from));
        let sockets = tmux.into_iter().chain(env::var_os("SSH_AUTH_SOCK").map(PathBuf::from));
        let sealed = self.sealed.iter().map(|(path, _)| path);
        sealed.chain(self.sources.keys()).cloned().chain(sockets)
    }

    /// The vault that a source may reach through its plugin, if this is that vault's `.obsidian`.
    pub fn vault_served_from<'a>(&self, settings_folder: &'a Path) -> Option<&'a Path> {
        let is_served = self.source_folders.kinds.contains(REST_KIND)
            && settings_folder.join(REST_PLUGIN).is_dir();
        settings_folder.parent().filter(|_| is_served)
    }

    fn objection(&self, real: &Path) -> Option<String> {
        let mut all = self.too_wide.iter().chain(&self.sealed);
        if let Some((_, what)) = all.clone().find(|(path, _)| path == real) {
            return Some(format!("it is {what}"));
        }
        if let Some((path, what)) = all.find(|(path, _)| lies_in(path, real)) {
            return Some(format!("it holds {}, {what}", path.display()));
        }
        let (path, what) = self.sealed.iter().find(|(path, _)| lies_in(real, path))?;
        Some(format!("it lies in {}, {what}", path.display()))
    }

    /// Why the jail of this project cannot be shown the path, if it cannot.
    pub fn objection_beside(&self, real: &Path, project: &Path) -> Option<String> {
        // A source's folder at or above the project does not hide what is in the project.
        let hides = |folder: &Path| {
            lies_in(real, folder) && !(real.starts_with(project) && project.starts_with(folder))
        };
        let is_vault =
            |folder: &&Path| self.vault_served_from(&folder.join(VAULT_SETTINGS)).is_some();
        self.objection(real).or_else(|| {
            let source = self.sources.iter().find(|(folder, _)| hides(folder));
            let id = source.map(|(_, id)| id.as_str());
            let id =
                id.or_else(|| real.ancestors().filter(is_vault).any(hides).then_some(REST_KIND))?;
            Some(format!("it belongs to the source `{id}`, which agents reach through Plexus"))
        })
    }
}

/// The path with its symlinks resolved. It need not exist.
pub fn real(path: &Path) -> PathBuf {
    // On macOS only this gives the letter case that is on disk.
    path.canonicalize().unwrap_or_else(|_| resolve(path).target)
}
