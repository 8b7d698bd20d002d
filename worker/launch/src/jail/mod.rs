//! The jail that launchers and `plexus run` start third-party programs in: bubblewrap on Linux, Seatbelt on
//! macOS. There is no fallback that runs a program without it.

pub mod autorun_files;
mod bubblewrap;
mod excluded_files;
pub mod exposure;
pub mod fence;
pub mod git_identity;
mod home_files;
mod install;
pub mod placeholders;
mod process;
mod seatbelt;
pub mod session;
mod system;
#[cfg(test)]
mod tests;
pub mod trial;
mod view;
mod wrappers;

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

pub use plexus_kit::fence::{Fence, JailNetwork};
use plexus_kit::{failures::unavailable, jail_config::JailConfig};
use plexus_protocol::failure::Failure;

use self::{
    fence::FenceSetup,
    process::not_started,
    session::SessionFiles,
    view::{JailView, PrivateFolders},
};
pub use self::{
    process::{JailedChild, JailedCommand},
    seatbelt::watchdog,
};
use crate::programs::{ProgramExt, resolves_through};

const ON_MACOS: bool = cfg!(target_os = "macos");
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// One program, and all that it may reach. Paths are absolute, and the same inside as outside.
///
/// Of two nested paths the deeper one counts. None may hold the owner's home or the state folder,
/// or lie in the state folder but for `own_folder`.
#[derive(Clone, Default)]
pub struct Jail {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// Inside `home`, `read` or `write`.
    pub cwd: PathBuf,
    /// A folder that exists. It is writable, and becomes `HOME`.
    pub home: PathBuf,
    /// The source's own folder in the state folder. What lies in it may be named here.
    pub own_folder: Option<PathBuf>,
    /// Files or folders. One that is absent is left out.
    pub read: Vec<PathBuf>,
    /// Files or folders, which must exist.
    pub write: Vec<PathBuf>,
    /// These may not be changed, replaced or renamed away, and an Obsidian vault's plugins among
    /// them are hidden. On Linux a missing path is not protected, and of a symlink only the target
    /// is.
    pub protected: Vec<PathBuf>,
    /// Files or folders that stay unseen, although they lie in a folder that is shown. One that is
    /// itself in `read` or `write` is shown.
    pub hidden: Vec<PathBuf>,
    /// Those of `hidden` that [`Self::excluding`] added.
    pub excluded: excluded_files::ExcludedPaths,
    /// More programs, each shown with its installation. One that cannot be is left out.
    pub tools: Vec<PathBuf>,
    pub network: JailNetwork,
    /// Added to a small allowlist. It may hold secrets, so it is in no command line.
    pub environment: BTreeMap<String, String>,
}

impl Jail {
    /// Resolves the paths on disk as they are now, so start the result at once.
    pub fn command(&self, config: &JailConfig) -> Result<JailedCommand, Failure> {
        self.command_for(config, None)
    }

    /// What the program would see if it were started now.
    pub fn view(&self, config: &JailConfig) -> Result<JailView, Failure> {
        let private_folders =
            PrivateFolders::new(&config.state_folder, config.owner_home.as_deref());
        JailView::of(self, &private_folders, &self.search_path(config))
    }

    /// Whether the program, in this run or an earlier one, could choose where the path leads.
    pub fn could_redirect(&self, path: &Path) -> bool {
        self.write.iter().chain([&self.home]).any(|folder| resolves_through(path, folder))
    }

    fn search_path(&self, config: &JailConfig) -> Vec<PathBuf> {
        let path = self.environment.get("PATH").unwrap_or(&config.owner_path);
        let folders = env::split_paths(path).chain(env::split_paths(SYSTEM_PATH));
        folders.filter(|folder| folder.is_absolute()).collect()
    }

    fn command_for(
        &self,
        config: &JailConfig,
        session: Option<SessionFiles>,
    ) -> Result<JailedCommand, Failure> {
        let mut command =
            config.tool.command().ok_or_else(|| unavailable(JailConfig::TOOL_MISSING))?;
        command.env_clear();
        let (view, search) = (self.view(config)?, self.search_path(config));
        let mut environment = self.full_environment(config, &view, &search)?;
        let fence = self.fence().map(FenceSetup::new).transpose().map_err(not_started)?;
        if let Some(fence) = &fence {
            fence.announce(&view.home, &mut environment).map_err(not_started)?;
        }
        let addresses = fence.as_ref().map(FenceSetup::addresses).unwrap_or_default();
        let jailed = if ON_MACOS {
            seatbelt::jailed(command, self, (&view, &addresses), &environment, session)
                .map_err(not_started)
        } else {
            bubblewrap::jailed(command, self, (&view, &addresses), &environment, session)
        };
        jailed.map(|jailed| jailed.fenced(fence))
    }

    fn fence(&self) -> Option<&Fence> {
        match &self.network {
            JailNetwork::Fenced(fence) => Some(fence),
            JailNetwork::None | JailNetwork::Open => None,
        }
    }

    fn full_environment(
        &self,
        config: &JailConfig,
        view: &JailView,
        search: &[PathBuf],
    ) -> Result<JailEnvironment, Failure> {
        let is_invalid = |(name, value): (&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        if self.environment.iter().any(is_invalid) {
            return Err(unavailable(
                "A variable for the program has an empty name, `=` in its name, or a NUL \
                 character. Correct the source's settings.",
            ));
        }
        let path = env::join_paths(search.iter().filter(|folder| view.is_partly_visible(folder)));
        let mut environment = JailEnvironment::from([
            ("HOME".into(), view.home.clone().into()),
            ("PATH".into(), path.unwrap_or_else(|_| SYSTEM_PATH.into())),
        ]);
        // On macOS, Seatbelt's part of the jail makes the temporary folder.
        environment.extend((!ON_MACOS).then(|| ("TMPDIR".into(), "/tmp".into())));
        let added = config.inherited.iter().chain(&self.environment);
        environment.extend(added.map(|(name, value)| (name.clone(), value.into())));
        Ok(environment)
    }
}

type JailEnvironment = BTreeMap<String, OsString>;
