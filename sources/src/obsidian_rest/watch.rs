//! Keeps looking whether Obsidian runs and takes the key, so that health knows before any call.

use std::{
    sync::{Arc, Mutex, PoisonError, Weak, mpsc},
    thread,
    time::{Duration, Instant},
};

use plexus_protocol::{
    call::{Cancel, Condition},
    failure::{Failure, Reason},
};

use super::{
    client::{Client, Endpoint},
    trouble::Trouble,
};

/// A refused connection costs next to nothing, and calls are turned away until the next look.
const PAUSE_WHILE_CLOSED: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_secs(5);
/// Obsidian has one thread, so a long search delays this answer too.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long the worker's start waits for the first look. Heartbeats go unanswered meanwhile.
const FIRST_LOOK: Duration = Duration::from_secs(1);

pub struct Watch(Arc<Mutex<Condition>>);

impl Watch {
    pub fn start(endpoint: Endpoint) -> Result<Self, Failure> {
        let waiting = Condition::Good("Waiting for Obsidian's first answer.".into());
        let latest = Arc::new(Mutex::new(waiting));
        let (looked, first_look) = mpsc::channel();
        let board = Arc::downgrade(&latest);
        thread::Builder::new().spawn(move || keep_looking(&endpoint, &board, &looked)).map_err(
            |error| Failure::new(Reason::Io, format!("The worker cannot start a thread: {error}.")),
        )?;
        let _ = first_look.recv_timeout(FIRST_LOOK);
        Ok(Self(latest))
    }

    pub fn condition(&self) -> Condition {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Ends once the [`Watch`] is gone.
fn keep_looking(endpoint: &Endpoint, board: &Weak<Mutex<Condition>>, looked: &mpsc::Sender<()>) {
    while let Some(latest) = board.upgrade() {
        let deadline = Instant::now() + PATIENCE.min(endpoint.timeout);
        let seen = Client::connect(endpoint, deadline, &Cancel::default())
            .and_then(|client| client.check_key());
        let pause = if seen == Err(Trouble::NotRunning) { PAUSE_WHILE_CLOSED } else { PAUSE };
        *latest.lock().unwrap_or_else(PoisonError::into_inner) = seen
            .map_or_else(|trouble| Condition::Unavailable(trouble.to_string()), Condition::Good);
        let _ = looked.send(());
        thread::sleep(pause);
    }
}
