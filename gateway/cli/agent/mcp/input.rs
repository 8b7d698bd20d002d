//! Threads that take turns at standard input. Each carries the request that it has read, so a
//! request waits neither for another nor for a thread to start or wake.

use std::{
    io::{self, BufRead},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
        mpsc::{self, Sender},
    },
    thread,
};

use plexus_protocol::limits::{BODY_BYTES, size_in_words};

use super::{
    bridge::{Bridge, Open},
    lines::{self, Line},
    message::{self, INVALID_REQUEST, Message},
};

/// One reads, and one is ready to take over.
const SPARE_THREADS: usize = 2;

struct Readers {
    bridge: Arc<Bridge>,
    /// Those that read, or wait for their turn.
    spare: AtomicUsize,
    ended: Sender<io::Result<()>>,
}

/// Returns when the input ends.
pub fn serve(bridge: &Arc<Bridge>) -> io::Result<()> {
    let (ended, end) = mpsc::channel();
    Arc::new(Readers { bridge: bridge.clone(), spare: AtomicUsize::new(0), ended }).add_one();
    end.recv().map_err(io::Error::other)?
}

impl Readers {
    fn add_one(self: Arc<Self>) {
        self.spare.fetch_add(1, SeqCst);
        thread::spawn(move || self.take_turns());
    }

    fn take_turns(self: Arc<Self>) {
        loop {
            let next = next_request(&self.bridge, &mut io::stdin().lock());
            let Ok(Some(open)) = next else { return drop(self.ended.send(next.map(drop))) };
            if self.spare.fetch_sub(1, SeqCst) == 1 {
                self.clone().add_one();
            }
            self.bridge.carry(&open);
            let rejoin = |spare| (spare < SPARE_THREADS).then_some(spare + 1);
            if self.spare.fetch_update(SeqCst, SeqCst, rejoin).is_err() {
                return;
            }
        }
    }
}

/// Deals with every line up to the next request.
fn next_request(bridge: &Arc<Bridge>, input: &mut impl BufRead) -> io::Result<Option<Arc<Open>>> {
    while let Some(line) = lines::next(input, BODY_BYTES)? {
        match line {
            Line::Whole(bytes) if bytes.trim_ascii().is_empty() => {}
            Line::Whole(bytes) => match Message::parse(bytes).map(|message| bridge.take(message)) {
                Ok(Some(open)) => return Ok(Some(open)),
                Ok(None) => {}
                Err(error) => bridge.say(&error),
            },
            Line::TooLong { start, end } => {
                let cause =
                    format!("The message is over the limit of {}.", size_in_words(BODY_BYTES));
                bridge.say(&message::error(&message::id_in(&start, &end), INVALID_REQUEST, &cause));
            }
        }
    }
    Ok(None)
}
