//! The first step in a fenced jail, which is this binary again. It runs inside the jail.

use std::{
    ffi::OsString,
    io::{self, Write},
    process::ExitCode,
};

use plexus_launch::jail::fence::listen;
pub use plexus_launch::jail::fence::listen::ARGUMENT;

pub fn run(ports: &[OsString]) -> ExitCode {
    match listen::run(ports) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            let _ = writeln!(io::stderr(), "The jail's proxy cannot listen: {cause}.");
            ExitCode::FAILURE
        }
    }
}
