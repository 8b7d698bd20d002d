//! `plexus service`: a gateway that the system starts at login and restarts after a crash.

mod install;
mod job;
mod launchd;
pub mod log_file;
mod manager;
mod systemd;

use std::{fs, io};

use plexus_gateway::Home;
use serde_json::{Value, json};

use self::manager::State;
pub use self::manager::{Choice, Manager};
use crate::{
    environment,
    error::{Error, Exit, Result},
    owner::Owner,
    print::Output,
    shell,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    manager: Choice,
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
    },
    /// Stop the service and remove it. Your state stays as it is
    Uninstall,
    /// Show whether the service runs. Exits with 69 if it does not
    Status,
}

pub fn run(args: &Args, output: Output) -> Result {
    let manager = args.manager.open()?;
    match args.command {
        Command::Install { port } => install::run(&*manager, port, output),
        Command::Uninstall => uninstall(&*manager, output),
        Command::Status => status(&*manager, output),
    }
}

fn uninstall(manager: &dyn Manager, output: Output) -> Result {
    let file = manager.file();
    // A job outlives its file, if that was deleted by hand.
    let loaded = manager.state().is_ok_and(|state| state != State::Stopped);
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

/// How the service stands to the gateway of this state folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    NotInstalled,
    Stopped,
    /// The manager has the job, but that is not what serves this state folder.
    NotServing,
    Running,
}

impl Standing {
    pub fn find(manager: &dyn Manager, gateway: Option<u32>) -> Result<Self> {
        if !manager.file().exists() {
            return Ok(Self::NotInstalled);
        }
        Ok(match manager.state()? {
            State::Stopped => Self::Stopped,
            state if gateway.is_some_and(|pid| state.may_be(pid)) => Self::Running,
            State::Loaded { .. } => Self::NotServing,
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

fn status(manager: &dyn Manager, output: Output) -> Result {
    let folder = environment::state_folder()?;
    let log = log_file::path_in(&folder);
    let runtime = Home::at(folder.clone()).running();
    let standing = Standing::find(manager, runtime.map(|runtime| runtime.pid))?;
    let mut report = json!({
        "ok": standing == Standing::Running,
        "manager": manager.name(),
        "state": standing,
        "file": manager.file().to_string_lossy(),
        "log": log.to_string_lossy(),
        "gateway": Value::Null,
    });
    let mut gateway = format!("No gateway runs on {}.", folder.display());
    if runtime.is_some() {
        let owner = Owner::of(folder.clone())?;
        owner.version()?;
        let (url, pid) = (owner.address().to_string(), owner.pid);
        let origin = if standing == Standing::Running { "" } else { ", started by hand" };
        gateway = format!("Plexus runs at {url} (process {pid}{origin}) on {}.", folder.display());
        report["gateway"] = json!({"url": url, "pid": pid});
    }
    let summary = format!("The {} service is {}.", manager.name(), standing.in_words());
    if standing != Standing::Running {
        let cause = match standing {
            Standing::NotServing => format!(" If it cannot start, {} says why.", log.display()),
            _ => String::new(),
        };
        let cure = format!("`{} service install` starts it.", shell::program());
        let message = format!("{summary} {gateway}{cause} {cure}");
        return Err(Error::new(Exit::NoGateway, message).with_reply(report));
    }
    output.show(&report, |page| {
        page.line(summary);
        page.line(gateway);
        page.line(format!("Definition: {}", manager.file().display()));
        page.line(format!("Log: {}", log.display()));
    })
}
