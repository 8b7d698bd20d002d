//! The `plexus` binary: the gateway, its workers, and the commands of owners and agents.

#![forbid(unsafe_code)]
// These macros panic on a closed pipe, and would bypass `print::sanitize`.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod agent;
mod browser;
mod client;
mod command;
mod doctor;
mod environment;
mod error;
mod jail;
mod owner;
mod prelude;
mod print;
mod service;
mod serving;
mod shell;
mod spawn;

use std::{env, ffi::OsString, process::ExitCode};

use plexus_protocol::{frame::WORKER_ARGUMENT, launch::LAUNCHER_ARGUMENT};
use plexus_sources::native_host::HOST_ARGUMENT;

// Without these usage strings macOS denies a permission and shows no prompt. This fills the same
// section as the linker's `-sectcreate`, which not every linker has.
#[cfg(target_os = "macos")]
embed_plist::embed_info_plist!("../../Info.plist");

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().collect();
    // A worker confines itself before any thread exists, so nothing may come before this.
    if arguments.get(1).is_some_and(|first| first == WORKER_ARGUMENT) {
        return plexus_worker::run(plexus_sources::open);
    }
    if arguments.get(1).is_some_and(|first| first == LAUNCHER_ARGUMENT) {
        return plexus_worker::run_launcher(plexus_sources::open_launcher);
    }
    if arguments.get(1).is_some_and(|first| first == jail::listen::ARGUMENT) {
        return jail::listen::run(&arguments[2..]);
    }
    #[cfg(target_os = "macos")]
    if arguments.get(1).is_some_and(|first| first == jail::watchdog::ARGUMENT) {
        return jail::watchdog::run(&arguments[2..]);
    }
    if let [_, first, targets] = arguments.as_slice()
        && first == jail::trial::ARGUMENT
    {
        return jail::trial::inside(targets);
    }
    if let [_, first, state_folder] = arguments.as_slice()
        && first == HOST_ARGUMENT
    {
        return browser::serve_as_host(state_folder.as_ref());
    }
    command::run(&arguments)
}
