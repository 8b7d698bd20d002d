//! Ctrl-C withdraws a call that waits, and cancels one that runs on a record.

use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use nix::sys::signal::{SigSet, Signal, raise};
use plexus_protocol::limits::PREVIEW_DEADLINE;
use ureq::http::Method;

use super::submit::{Line, Stage};
use crate::{
    client::{Client, REPLY_TIME, escaped},
    error::{Error, Result},
    print::Output,
};

/// How long an early Ctrl-C waits to learn whether the call has a record that it would leave behind.
const FIRST_LINE_TIME: Duration = PREVIEW_DEADLINE.saturating_mul(2);

#[derive(Default)]
pub struct Interrupt {
    /// Locked while an interrupt is dealt with.
    known: Mutex<Known>,
    changed: Condvar,
}

#[derive(Default)]
enum Known {
    #[default]
    Nothing,
    Record(String, Stage),
    Answered,
}

impl Interrupt {
    /// Call it before any other thread starts, so that only its own takes the signal.
    pub fn watch(client: Client, output: Output) -> Result<Arc<Self>> {
        let signals = SigSet::from(Signal::SIGINT);
        let unwatched = |cause| Error::failed(format!("Ctrl-C cannot be watched for: {cause}."));
        signals.thread_block().map_err(unwatched)?;
        let interrupt = Arc::new(Self::default());
        let own = interrupt.clone();
        thread::spawn(move || {
            let is_interrupted = signals.wait().is_ok();
            // From here on, a second Ctrl-C ends the command at once.
            let _ = signals.thread_unblock();
            if is_interrupted {
                own.cancel(&client, output);
            }
            loop {
                thread::park();
            }
        });
        Ok(interrupt)
    }

    pub fn follow(&self, line: &Line) {
        self.set(Known::Record(line.call_id.clone(), line.state));
    }

    /// Does not return if an interrupt is ending the command.
    pub fn finish(&self) {
        self.set(Known::Answered);
    }

    fn set(&self, known: Known) {
        *self.lock() = known;
        self.changed.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends the command, unless there is a run whose end it has yet to report.
    fn cancel(&self, client: &Client, output: Output) {
        let is_unknown = |known: &mut Known| matches!(known, Known::Nothing);
        let waited = self.changed.wait_timeout_while(self.lock(), FIRST_LINE_TIME, is_unknown);
        let (known, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if let Known::Record(id, stage) = &*known {
            let say = |text: &str| output.note(|page| page.line(text));
            if *stage == Stage::Running {
                say(&format!("Cancelling {id}."));
            }
            let route = format!("/calls/{}", escaped(id));
            let cancel = || client.send(Method::DELETE, &route, None, Some(REPLY_TIME))?.accepted();
            match cancel() {
                Ok(reply) if reply["state"] == "withdrawn" => say("Withdrawn. Nothing ran."),
                Ok(reply) if reply["state"] == "waiting" => {
                    say("Another caller waits for the same call, so it is not withdrawn.");
                }
                Ok(_) => return,
                Err(error) => {
                    output.note(|page| page.warning(format!("the call goes on. {error}")))
                }
            }
        }
        let _ = raise(Signal::SIGINT);
    }
}
