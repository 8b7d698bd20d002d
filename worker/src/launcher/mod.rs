//! The launcher process. It is unconfined, so it does only what its source's operations do.

mod serve;

use std::{
    io::{self, Write},
    os::unix::net::UnixStream,
    process::ExitCode,
    thread,
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::getpgrp,
};
use parking_lot::Mutex;
use plexus_protocol::{
    codec::{self, CodecError},
    frame::VERSION,
    launch::{LauncherStart, OpenLauncher, REPORTER},
};

use crate::shared::process;

/// Turns this process into a launcher. When the gateway goes, it kills the process group, and so
/// every program that it started. Call it first thing in `main`.
pub fn run(open: OpenLauncher) -> ExitCode {
    let (mut gateway, worker) = match process::init_launcher() {
        Ok(sockets) => sockets,
        Err(error) => return error.report(),
    };
    let start = match read_start(&mut gateway) {
        Ok(Some(start)) => start,
        // The worker hits the same error and reports it. Exiting now would end it before it can.
        Ok(None) | Err(_) => {
            wait_for_close(gateway);
            return ExitCode::FAILURE;
        }
    };
    if let Ok(socket) = gateway.try_clone().map(Mutex::new) {
        let _ = REPORTER.set(Box::new(move |host| {
            let _ = codec::encode(host).map(|frame| socket.lock().write_all(&frame));
        }));
    }
    thread::spawn(move || {
        wait_for_close(gateway);
        let _ = killpg(getpgrp(), Signal::SIGKILL);
    });
    serve::serve(&worker, open(start).as_deref())
}

fn read_start(gateway: &mut UnixStream) -> Result<Option<LauncherStart>, CodecError> {
    match codec::read_blocking::<String>(gateway)? {
        Some(version) if version == VERSION => codec::read_blocking(gateway),
        _ => Ok(None),
    }
}

fn wait_for_close(mut socket: UnixStream) {
    let _ = io::copy(&mut socket, &mut io::sink());
}
