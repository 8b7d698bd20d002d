//! What a server that is a package needs: an installer, and afterwards what that installed.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use plexus_kit::{
    fence::JailNetwork,
    jail_config::JailConfig,
    prelude::*,
    program::{Program, on_path},
};

use super::{Package, Registry};
use crate::messages::{InstalledServer, InstallerSettings, PackageLaunch};

impl Package {
    /// `env` is the source's own variables, which may hold settings for the installer.
    pub(crate) fn installer(
        &self,
        (command, network): (&str, JailNetwork),
        env: &BTreeMap<String, String>,
        host: &HostEnv,
    ) -> Value {
        let (installer, runtime) = match self.registry {
            Registry::Npm => ("npm", "node"),
            Registry::PyPi => ("uv", "python3"),
        };
        let own = env.clone().into_iter().filter(|(name, _)| name != "HOME");
        let settings = InstallerSettings {
            package: Self { args: Vec::new(), ..self.clone() },
            installer: near(command, installer, host),
            runtime: near(command, runtime, host),
            jail: JailConfig::of(host),
            own_folder: host.own_folder.clone(),
            network,
            variables: host.variables.clone().into_iter().chain(own).collect(),
        };
        json!(settings)
    }

    /// The installed server, and the interpreter that its jail must show.
    pub(crate) fn installed(
        &self,
        command: &str,
        host: &HostEnv,
    ) -> Option<(InstalledServer, Program)> {
        let installed = host.installs.get(&self.key())?;
        let launch = PackageLaunch::deserialize(&installed.launch).ok()?;
        let folder = host.own_folder.installs().join(&installed.folder);
        let runtime = match self.registry {
            Registry::Npm => near(command, "node", host),
            Registry::PyPi => Program::at(Vec::from_iter(launch.python), host),
        };
        Some((InstalledServer { program: folder.join(launch.program), folder }, runtime))
    }
}

/// Beside the command if that is a full path, and otherwise on the `PATH`.
fn near(command: &str, name: &str, host: &HostEnv) -> Program {
    let beside: Option<PathBuf> =
        command.starts_with('/').then(|| Path::new(command).with_file_name(name));
    Program::at(beside.into_iter().chain(on_path(name, host)).collect(), host)
}
