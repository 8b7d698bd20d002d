//! `plexus run`: starts an agent in a jail. Only `init.rs`, `listen.rs` and a part of `trial.rs`
//! run inside it. The rest is unconfined.

mod autorun;
mod boundaries;
mod clients;
pub mod denials;
mod excluded;
mod git;
mod home;
mod init;
pub mod listen;
mod login;
mod plan;
pub mod settings;
mod toolchains;
pub mod trial;
mod variables;
#[cfg(target_os = "macos")]
pub mod watchdog;

use std::{ffi::OsString, path::Path, process::ExitCode};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use plexus_kit::failures::unavailable;
use plexus_launch::jail::session;

use self::{boundaries::Boundaries, clients::Client, excluded::JailWatch, plan::RunPlan};
use crate::{agent::identity, prelude::*};

#[derive(clap::Args)]
#[command(after_help = "\
The project is the current folder. The agent can also read the system and common toolchains, and
has a home folder of its own, which is kept for its next run in this project.

Examples:
  plexus run --agent claude -- claude
  plexus run --agent codex --read ../library -- codex resume --last
  plexus run --env GEMINI_API_KEY -- gemini")]
pub struct Args {
    /// The enrolled agent that it acts as [default: PLEXUS_AGENT_ID, or the only one]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Also let it read this file or folder
    #[arg(long, value_name = "PATH")]
    read: Vec<String>,
    /// Also let it change this file or folder
    #[arg(long, value_name = "PATH")]
    write: Vec<String>,
    /// Also pass on this environment variable
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Start nothing, and print the settings with which claude or codex keeps itself out of
    /// Plexus's folders
    #[arg(long)]
    print_settings: bool,
    #[arg(long = init::FLAG, hide = true)]
    is_init: bool,
    /// claude, codex or any other command, with its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: &Args, output: Printer) -> Result<ExitCode> {
    if args.is_init {
        return init::run(&args.command);
    }
    if identity::jail_folder().is_some() {
        return Err(Error::usage(
            "This is already a jail of `plexus run`. Start the command itself.",
        ));
    }
    let (boundaries, client) = (Boundaries::find()?, Client::of(Path::new(&args.command[0])));
    if args.print_settings {
        return settings::print(client, &boundaries, output).map(|()| ExitCode::SUCCESS);
    }
    if let Some(client) = client.filter(|_| cfg!(target_os = "macos")) {
        settings::print(Some(client), &boundaries, Printer { json: false })?;
        return Err(Error::failed(format!(
            "On macOS the sandbox of {} cannot start inside a jail, so nothing was started. Give \
             it the settings above, and start it yourself.",
            client.label
        )));
    }
    let RunPlan { jail, agent, config, login, mut autorun } =
        RunPlan::make(args, client, &boundaries, output)?;
    isolate()?;
    let (mut watch, mut exposed) = (JailWatch::new(&jail, &boundaries, agent), None);
    let ended = session::run(&jail, &config, |tool| {
        if exposed.is_none()
            && let Some(path) = watch.exposed()
        {
            exposed = Some(path);
            let _ = kill(Pid::from_raw(tool.cast_signed()), Signal::SIGKILL);
        }
        login.iter().for_each(|login| drop(login.sync()));
        autorun.renew(tool).map_err(|cause| {
            unavailable(format!("Nothing ran: a symlink among the files that act later cannot be held in place: {cause}."))
        })
    });
    if let Some(Err(cause)) = login.map(|login| login.sync()) {
        output.note(|page| page.warning(format!("A renewed login may not be saved: {cause}.")));
    }
    autorun.finish(output);
    if let Some(path) = exposed {
        return Err(Error::failed(format!(
            "The jail was ended, because it no longer hid {}. That is excluded or keeps copies of what is, and was made, moved, replaced or excluded after the jail began. Start it again.",
            path.display()
        )));
    }
    ended.map(ExitCode::from).map_err(|failure| Error::failed(failure.message))
}

/// Gives up what the jail would otherwise inherit from this process.
fn isolate() -> Result {
    let failed = |cause: String| Error::failed(format!("The jail cannot be made: {cause}."));
    #[cfg(target_os = "linux")]
    plexus_worker::isolate_agent().map_err(|cause| failed(cause.to_string()))?;
    plexus_worker::descriptors::keep_from_children().map_err(|cause| failed(cause.to_string()))
}
