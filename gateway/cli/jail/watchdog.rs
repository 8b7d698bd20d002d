//! The watchdog of a jail on macOS, which is this binary again. It runs outside the jail.

use std::{ffi::OsString, io, process::ExitCode};

pub use plexus_launch::jail::watchdog::ARGUMENT;
use plexus_launch::jail::watchdog::{self, ProcessTable};
use plexus_worker::process_table::{ids, may_look_up};

pub fn run(arguments: &[OsString]) -> ExitCode {
    let processes = ProcessTable { ids: &ids, may_look_up: &may_look_up };
    watchdog::run(arguments, &processes, (io::stdin().lock(), io::stdout()))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
