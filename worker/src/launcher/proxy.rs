//! The worker's end of the socket to its launcher.

use std::{
    collections::HashMap,
    io::{BufReader, Write},
    os::unix::net::UnixStream,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use plexus_protocol::{
    call::Cancel,
    codec::{self, Json},
    failure::{Failure, Reason},
    launch::{FromLauncher, Launcher, ToLauncher},
};

use super::lock;
use crate::process;

const CANCEL_POLL: Duration = Duration::from_millis(50);

pub struct Proxy {
    socket: UnixStream,
    /// Held while a frame is written, so that frames never mix.
    writing: Mutex<()>,
    next_id: AtomicU64,
    waiting: Mutex<HashMap<u64, mpsc::Sender<Result<Json, Failure>>>>,
}

impl Proxy {
    /// Starts a thread, so the worker must be confined by now.
    pub fn start(socket: UnixStream) -> Arc<Self> {
        let (writing, next_id, waiting) = Default::default();
        let proxy = Arc::new(Self { socket, writing, next_id, waiting });
        let listener = proxy.clone();
        thread::spawn(move || listener.listen());
        proxy
    }

    /// A worker is of no use without its launcher, so it ends with it, and both are replaced.
    fn listen(&self) {
        let mut reader = BufReader::new(&self.socket);
        while let Ok(Some(FromLauncher { id, result })) = codec::read_blocking(&mut reader) {
            if let Some(waiter) = lock(&self.waiting).remove(&id) {
                let _ = waiter.send(result);
            }
        }
        eprintln!("The worker lost its launcher.");
        process::end_group();
        std::process::exit(1);
    }

    fn send(&self, message: &ToLauncher) -> Result<(), Failure> {
        let frame = codec::encode(message).map_err(|fault| {
            Failure::new(Reason::TooLarge, format!("The call cannot be sent: {fault}."))
        })?;
        let _turn = lock(&self.writing);
        (&self.socket).write_all(&frame).map_err(|_| gone())
    }
}

impl Launcher for Proxy {
    fn perform(&self, operation: &str, data: &Json, cancel: &Cancel) -> Result<Json, Failure> {
        cancel.check()?;
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (waiter, answer) = mpsc::channel();
        lock(&self.waiting).insert(id, waiter);
        let request = ToLauncher::Perform { id, operation: operation.into(), data: data.clone() };
        self.send(&request).inspect_err(|_| drop(lock(&self.waiting).remove(&id)))?;
        while !cancel.is_set() {
            match answer.recv_timeout(CANCEL_POLL) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(gone()),
            }
        }
        // Still waiting is what tells the gateway about a launcher that is stuck.
        self.send(&ToLauncher::Cancel { id })?;
        answer.recv().unwrap_or_else(|_| Err(gone()))
    }
}

fn gone() -> Failure {
    Failure::new(Reason::Internal, "The source's launcher has gone.")
}
