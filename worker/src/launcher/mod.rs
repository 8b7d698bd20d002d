//! The launcher process. It is unconfined, so it does only what its source's operations do.

use std::{
    collections::HashMap,
    io::{self, BufReader, Write},
    os::unix::net::UnixStream,
    panic::{AssertUnwindSafe, catch_unwind},
    process::ExitCode,
    thread,
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::getpgrp,
};
use parking_lot::Mutex;
use plexus_protocol::{
    cancel::Cancel,
    codec::{self, CodecError, Json},
    failure::{Failure, Reason},
    frame::VERSION,
    launch::{FromLauncher, Launcher, LauncherStart, OpenLauncher, REPORTER, ToLauncher},
    limits::CALLS_PER_SOURCE,
};

use crate::shared::process;

/// More than a well-behaved worker ever has in flight, even though cancelled calls linger for a moment.
const OPERATIONS_AT_ONCE: usize = 2 * CALLS_PER_SOURCE;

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
    serve(&worker, open(start).as_deref());
    ExitCode::FAILURE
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

fn serve(worker: &UnixStream, operations: Result<&dyn Launcher, &Failure>) {
    let (running, writer) = (Mutex::new(HashMap::<u64, Cancel>::new()), Mutex::new(worker));
    let perform = |id, operation: String, data: Json, cancel: Cancel| {
        let attempt = || operations.map_err(Failure::clone)?.perform(&operation, &data, &cancel);
        let result =
            catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| Err(internal_error()));
        running.lock().remove(&id);
        let frame = codec::encode(&FromLauncher { id, result })
            .or_else(|_| codec::encode(&FromLauncher { id, result: Err(internal_error()) }));
        if let Ok(frame) = frame {
            // If the worker has gone, the reading side sees that too.
            let _ = writer.lock().write_all(&frame);
        }
    };
    thread::scope(|scope| {
        let mut reader = BufReader::new(worker);
        while let Ok(Some(message)) = codec::read_blocking(&mut reader) {
            match message {
                ToLauncher::Cancel { id } => running.lock().get(&id).map_or((), Cancel::set),
                ToLauncher::Perform { id, operation, data } => {
                    let (cancel, mut running) = (Cancel::default(), running.lock());
                    if running.len() >= OPERATIONS_AT_ONCE
                        || running.insert(id, cancel.clone()).is_some()
                    {
                        break;
                    }
                    scope.spawn(move || perform(id, operation, data, cancel));
                }
            }
        }
        // A worker that refused to serve must get to say why, so wait for the gateway to kill us.
        running.lock().values().for_each(Cancel::set);
        let _ = worker.shutdown(std::net::Shutdown::Both);
        loop {
            thread::park();
        }
    });
}

fn internal_error() -> Failure {
    Failure::new(Reason::Internal, "The source's launcher hit a bug. The gateway's log says where.")
}
