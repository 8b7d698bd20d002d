//! `plexus service`: a gateway that the system starts at login and restarts after a crash.

mod install;
mod job;
mod launchd;
mod manager;
mod signature;
mod systemd;

use std::{fs, io};

use plexus_gateway::Home;
use serde_json::Value;

use self::{launchd::Launchd, manager::JobState, systemd::Systemd};
pub use self::{manager::ServiceManager, signature::Signed};
use crate::{owner::OwnerClient, prelude::*, serving::log_file};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    manager: ManagerOption,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start the gateway now and at every login. Run it again after an upgrade
    #[command(after_help = "\
The service gets this binary, this shell's PATH and the variables that `serve`
reads. Saved sources, agents and grants carry over.")]
    Install {
        /// The port on 127.0.0.1 [default: PLEXUS_PORT, or 7077]
        #[arg(long, value_name = "N")]
        port: Option<u16>,
        /// On macOS, the certificate to sign the binary with, or `-` for none [default: the one
        /// named Plexus]
        #[arg(long, value_name = "NAME")]
        sign: Option<String>,
    },
    /// Stop the service and remove it. Your state stays as it is
    Uninstall,
    /// Show whether the service runs. Exits with 69 if it does not
    Status,
}

#[derive(clap::Args)]
pub struct ManagerOption {
    /// The service manager [default: launchd on macOS, systemd elsewhere]
    #[arg(long, global = true, value_name = "NAME")]
    manager: Option<ManagerName>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ManagerName {
    Launchd,
    Systemd,
}

impl ManagerOption {
    pub fn open(&self) -> Result<Box<dyn ServiceManager>> {
        let native =
            if cfg!(target_os = "macos") { ManagerName::Launchd } else { ManagerName::Systemd };
        Ok(match self.manager.unwrap_or(native) {
            ManagerName::Launchd => Box::new(Launchd::of_user()?),
            ManagerName::Systemd => Box::new(Systemd::of_user()?),
        })
    }
}

/// Completes "Start it with …". It only looks for the definition, so that it is quick.
pub fn how_to_start() -> &'static str {
    match (ManagerOption { manager: None }).open() {
        Ok(manager) if manager.file().exists() => {
            "`plexus service install`, which restarts the installed service, or with `plexus serve`"
        }
        _ => "`plexus serve`",
    }
}

pub fn run(args: &Args, output: Printer) -> Result {
    let manager = args.manager.open()?;
    match &args.command {
        Command::Install { port, sign } => install::run(&*manager, *port, sign.as_deref(), output),
        Command::Uninstall => uninstall(&*manager, output),
        Command::Status => status(&*manager, output),
    }
}

fn uninstall(manager: &dyn ServiceManager, output: Printer) -> Result {
    let file = manager.file();
    // A job outlives its file, if that was deleted by hand.
    let loaded = manager.state().is_ok_and(|state| state != JobState::Stopped);
    let removed = loaded || file.exists();
    if removed {
        manager.stop()?;
        manager.remove(&|| match fs::remove_file(file) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(Error::failed(format!("{} could not be removed: {cause}.", file.display())))
            }
            _ => Ok(()),
        })?;
    }
    output.show(&json!({"ok": true, "removed": removed}), |page| {
        page.line(match removed {
            true => "Stopped the service and removed it. Your sources, agents and audit are kept.",
            false => "The service is not installed.",
        });
    })
}

/// Whether the service is what runs the gateway of this state folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ServiceState {
    NotInstalled,
    Stopped,
    /// The manager has the job, but that is not what serves this state folder.
    NotServing,
    Running,
}

impl ServiceState {
    pub fn find(manager: &dyn ServiceManager, gateway: Option<u32>) -> Result<Self> {
        if !manager.file().exists() {
            return Ok(Self::NotInstalled);
        }
        Ok(match manager.state()? {
            JobState::Stopped => Self::Stopped,
            state if gateway.is_some_and(|pid| state.may_be(pid)) => Self::Running,
            _ => Self::NotServing,
        })
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::NotInstalled => "not installed",
            Self::Stopped => "installed, but stopped",
            Self::NotServing => "installed, but not serving this state folder",
            Self::Running => "running",
        }
    }
}

fn status(manager: &dyn ServiceManager, output: Printer) -> Result {
    let folder = environment::state_folder()?;
    let log = log_file::path_in(&folder);
    let runtime = Home::at(folder.clone()).running();
    let state = ServiceState::find(manager, runtime.map(|runtime| runtime.pid))?;
    let mut report = json!({
        "ok": state == ServiceState::Running,
        "manager": manager.name(),
        "state": state,
        "file": manager.file().to_string_lossy(),
        "log": log.to_string_lossy(),
        "gateway": Value::Null,
    });
    let mut gateway = format!("No gateway runs on {}.", folder.display());
    if runtime.is_some() {
        let owner = OwnerClient::of(folder.clone())?;
        owner.version()?;
        let (url, pid) = (owner.address.to_string(), owner.pid);
        let origin = if state == ServiceState::Running { "" } else { ", started by hand" };
        gateway = format!("Plexus runs at {url} (process {pid}{origin}) on {}.", folder.display());
        report["gateway"] = json!({"url": url, "pid": pid});
    }
    let summary = format!("The {} service is {}.", manager.name(), state.in_words());
    if state != ServiceState::Running {
        let cause = match state {
            ServiceState::NotServing => format!(" If it cannot start, {} says why.", log.display()),
            _ => String::new(),
        };
        let remedy = format!("`{} service install` starts it.", shell::program());
        let message = format!("{summary} {gateway}{cause} {remedy}");
        return Err(Error::new(Exit::NoGateway, message).with_reply(&report));
    }
    output.show(&report, |page| {
        page.line(summary);
        page.line(gateway);
        page.line(format!("Definition: {}", manager.file().display()));
        page.line(format!("Log: {}", log.display()));
    })
}
