//! The `plexus` binary: the gateway, its workers, and the commands of owners and agents.

#![forbid(unsafe_code)]
// These macros panic on a closed pipe, and would go around `print::harmless`.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod agent;
mod client;
mod command;
mod environment;
mod error;
mod owner;
mod print;
mod run;
mod shell;

use std::{env, ffi::OsString, process::ExitCode};

use plexus_protocol::{frame::WORKER_ARGUMENT, launch::LAUNCHER_ARGUMENT};

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().collect();
    // A worker confines itself before any thread exists, so nothing may come before this.
    if arguments.get(1).is_some_and(|first| first == WORKER_ARGUMENT) {
        return plexus_worker::run(plexus_sources::open);
    }
    if arguments.get(1).is_some_and(|first| first == LAUNCHER_ARGUMENT) {
        return plexus_worker::run_launcher(plexus_sources::open_launcher);
    }
    command::run(&arguments)
}
