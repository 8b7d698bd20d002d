//! The launcher's serve loop. An operation runs on the thread that read it, while another reads on.

use std::{
    collections::HashMap,
    io::{BufReader, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread::{self, Scope},
};

use parking_lot::Mutex;
use plexus_protocol::{
    cancel::Cancel,
    codec::{self, Json},
    failure::{Failure, Reason},
    launch::{FromLauncher, Launcher, ToLauncher},
    limits::CALLS_PER_SOURCE,
};

/// More than a well-behaved worker ever has in flight, even though cancelled calls linger for a moment.
const OPERATIONS_AT_ONCE: usize = 2 * CALLS_PER_SOURCE;
/// Starting a thread takes longer than relaying a message, so this many stay to read the next ones.
const IDLE_THREADS: usize = 3;

struct LauncherServer<'a> {
    operations: Result<&'a dyn Launcher, &'a Failure>,
    /// `None` once the worker has gone, or has broken the protocol.
    reader: Mutex<Option<BufReader<&'a UnixStream>>>,
    writer: Mutex<&'a UnixStream>,
    running: Mutex<HashMap<u64, Cancel>>,
    /// The threads that read, or wait to.
    idle: AtomicUsize,
}

/// It never returns: a worker that refused to serve must get to say why, so the gateway ends us.
pub fn serve(worker: &UnixStream, operations: Result<&dyn Launcher, &Failure>) -> ! {
    let server = LauncherServer {
        operations,
        reader: Mutex::new(Some(BufReader::new(worker))),
        writer: Mutex::new(worker),
        running: Mutex::default(),
        idle: AtomicUsize::new(1),
    };
    thread::scope(|scope| server.work(scope));
    loop {
        thread::park();
    }
}

impl LauncherServer<'_> {
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        while let Some((id, operation, data, cancel)) = self.next_operation() {
            if self.idle.fetch_sub(1, SeqCst) == 1 {
                self.idle.fetch_add(1, SeqCst);
                // Without a reader, the worker would wait for every deadline.
                if thread::Builder::new().spawn_scoped(scope, || self.work(scope)).is_err() {
                    std::process::exit(1);
                }
            }
            self.perform(id, &operation, data, &cancel);
            let stay = |idle| (idle < IDLE_THREADS).then_some(idle + 1);
            if self.idle.fetch_update(SeqCst, SeqCst, stay).is_err() {
                return;
            }
        }
    }

    /// Handles cancellations until an operation comes.
    fn next_operation(&self) -> Option<(u64, String, Json, Cancel)> {
        let mut reader = self.reader.lock();
        while let Ok(Some(message)) = codec::read_blocking(reader.as_mut()?) {
            let mut running = self.running.lock();
            match message {
                ToLauncher::Cancel { id } => running.get(&id).map_or((), Cancel::set),
                ToLauncher::Perform { id, operation, data } => {
                    if running.len() >= OPERATIONS_AT_ONCE || running.contains_key(&id) {
                        break;
                    }
                    return Some((id, operation, data, running.entry(id).or_default().clone()));
                }
            }
        }
        self.running.lock().values().for_each(Cancel::set);
        let _ = reader.take()?.get_ref().shutdown(Shutdown::Both);
        None
    }

    fn perform(&self, id: u64, operation: &str, data: Json, cancel: &Cancel) {
        let attempt = || self.operations.map_err(Failure::clone)?.perform(operation, &data, cancel);
        let result =
            catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| Err(internal_error()));
        self.running.lock().remove(&id);
        let frame = codec::encode(&FromLauncher { id, result })
            .or_else(|_| codec::encode(&FromLauncher { id, result: Err(internal_error()) }));
        if let Ok(frame) = frame {
            // If the worker has gone, the reading side sees that too.
            let _ = self.writer.lock().write_all(&frame);
        }
    }
}

fn internal_error() -> Failure {
    Failure::new(Reason::Internal, "The source's launcher hit a bug. The gateway's log says where.")
}
