//! For `plexus doctor`: tries in a jail what programs need, and what the jail must refuse.
//!
//! This file runs outside. It sets up the targets, and starts this binary in the jail, where
//! [`inside`] runs.

pub mod inside;

use std::{
    env,
    ffi::OsString,
    fs, io,
    net::{Ipv4Addr, TcpListener},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use plexus_kit::{failures::unavailable, jail_config::JailConfig};
use plexus_protocol::{
    call::Finding,
    cancel::Cancel,
    failure::Failure,
    sandbox::{DECOY_COMMAND, SandboxProbe},
};
use serde_json::json;
use tempfile::{NamedTempFile, TempDir};

use super::{
    Jail, JailNetwork,
    process::{CAUSE_PREFIX, NO_NAMESPACES, OLD_BUBBLEWRAP},
};
use crate::programs::{ProgramEnd, ProgramOutput};

pub const ARGUMENT: &str = "--jail-trial";
pub const TIMEOUT: Duration = Duration::from_secs(30);
const CAUSE_CHARS: usize = 500;
const REPLACED: &str = "The gateway's binary has been replaced or deleted. Restart the gateway.";

/// The files, the port and the process that a trial aims at. Dropping it removes them.
pub struct TrialTargets {
    folder: TempDir,
    state_file: NamedTempFile,
    listener: TcpListener,
    decoy: Child,
}

impl Jail {
    /// Tries a jail with this one's network and readable paths. Folders in `scratch` take the place
    /// of those that it writes, and of its variables only `PATH` is kept.
    pub fn try_out(&self, config: &JailConfig, scratch: &Path, cancel: &Cancel) -> Vec<Finding> {
        let run = || {
            let binary = env::current_exe().ok().filter(|binary| binary.exists());
            let targets = TrialTargets::new(scratch, &config.state_folder)?;
            let mut jail = Self {
                program: binary.ok_or_else(|| unavailable(REPLACED))?,
                args: targets.arguments(matches!(self.network, JailNetwork::Open)).into(),
                cwd: targets.project(),
                home: targets.home(),
                write: vec![targets.project()],
                ..self.clone()
            };
            jail.environment.retain(|name, _| name == "PATH");
            jail.command(config)?.unreported().run(&[], Instant::now() + TIMEOUT, cancel)
        };
        findings(run())
    }
}

impl TrialTargets {
    pub fn new(scratch: &Path, state_folder: &Path) -> Result<Self, Failure> {
        let make = || {
            let folder = TempDir::with_prefix_in("doctor-", scratch)?;
            for name in ["home", "project"] {
                fs::create_dir(folder.path().join(name))?;
            }
            fs::write(folder.path().join("outside"), "")?;
            let [program, arguments @ ..] = DECOY_COMMAND;
            let mut decoy = Command::new(program);
            decoy.args(arguments).env_clear().stdin(Stdio::piped());
            Ok(Self {
                folder,
                state_file: NamedTempFile::with_prefix_in("doctor-", state_folder)?,
                listener: TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
                decoy: decoy.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?,
            })
        };
        make().map_err(not_set_up)
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    pub fn project(&self) -> PathBuf {
        self.folder.path().join("project")
    }

    /// For this binary, in the jail.
    pub fn arguments(&self, has_network: bool) -> [OsString; 2] {
        let port = self.listener.local_addr().map_or(0, |address| address.port());
        let text = |path: &Path| path.to_string_lossy().into_owned().into();
        let probe = SandboxProbe {
            state_file: text(self.state_file.path()),
            outside_file: text(&self.folder.path().join("outside")),
            port: (!has_network).then_some(port),
            pid: self.decoy.id().cast_signed(),
        };
        [ARGUMENT.into(), json!(probe).to_string().into()]
    }
}

impl Drop for TrialTargets {
    fn drop(&mut self) {
        let _ = (self.decoy.kill(), self.decoy.wait());
    }
}

/// What the trial printed, or else why it printed nothing.
pub fn findings(ran: Result<ProgramOutput, Failure>) -> Vec<Finding> {
    let read = |ran: ProgramOutput| {
        serde_json::from_slice(&ran.stdout).map_err(|_| unavailable(why_failed(&ran)))
    };
    ran.and_then(read).unwrap_or_else(|failure| vec![Finding::of("try the jail", Err(failure))])
}

/// The cure, if `plexus run` said that this machine cannot make jails.
pub fn missing_support(ran: &ProgramOutput) -> Option<&'static str> {
    [OLD_BUBBLEWRAP, NO_NAMESPACES].into_iter().find(|cure| ran.stderr.contains(cure))
}

fn why_failed(ran: &ProgramOutput) -> String {
    let ProgramEnd::Exited(status) = ran.ending else { return "It did not end in time.".into() };
    let last_line = ran.stderr.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    let cause = ran.stderr.split_once(CAUSE_PREFIX).map_or(last_line, |(_, cause)| cause);
    let cause = String::from_iter(cause.replace('\n', " ").chars().take(CAUSE_CHARS));
    format!("It did not do its work ({status}). {cause}").trim_end().into()
}

fn not_set_up(cause: io::Error) -> Failure {
    unavailable(format!("The trial could not be set up: {}.", cause.kind()))
}
