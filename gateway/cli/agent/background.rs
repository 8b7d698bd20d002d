//! Follows a background run to its end, and cancels it on Ctrl-C.

use std::{
    thread,
    time::{Duration, Instant},
};

use nix::sys::signal::{SigSet, Signal, raise};
use serde_json::Value;

use super::{
    identity::Identity,
    session::Session,
    wait::{PAUSE, POLL_TIME, outlasting_a_restart},
};
use crate::{
    client::Reply,
    error::{Error, Exit, Result},
    print::{Output, count, plain},
};

/// How often a long wait shows that it is alive.
const REMINDER: Duration = Duration::from_secs(60);

/// Holds Ctrl-C back until the reply is here, so that it cannot orphan a run that has just begun.
/// If one has, it stays held for [`follow`].
pub fn start(session: &mut Session, call: &Value) -> Result<Reply> {
    hold_interrupt()?;
    let reply = session.invoke(call);
    if !reply.as_ref().is_ok_and(|reply| reply.body["run"].is_object()) {
        release_interrupt();
    }
    reply
}

/// The reply of a run of `capability` that succeeded.
pub fn follow(session: &mut Session, capability: &str, id: &str, output: Output) -> Result<Value> {
    hold_interrupt()?;
    let run = id.to_owned();
    thread::spawn(move || cancel_on_interrupt(&run, output));
    let again = format!("`plexus {capability} --resume {id}`");
    let (began, mut remind_after) = (Instant::now(), REMINDER);
    output.note(|page| {
        page.line(format!("Waiting for {id}. Ctrl-C cancels it."));
        page.line(format!("If this command is killed, {again} gets the result."));
    });
    loop {
        let reply = outlasting_a_restart(None, || session.run_status(id, POLL_TIME));
        let reply = reply.map_err(|error| match error.exit {
            Exit::NoGateway => Error::new(error.exit, format!("{error} Then run {again}.")),
            _ => error,
        })?;
        // A gateway that is busy has not ended anything.
        if !matches!(reply.status, 429 | 503) {
            let mut status = reply.accepted()?;
            if status["status"] != "running" {
                return Reply { status: 200, body: status["result"].take() }.accepted();
            }
        }
        if began.elapsed() >= remind_after {
            let minutes = (began.elapsed().as_secs() / 60).try_into().unwrap_or(usize::MAX);
            let waited = count(minutes, "minute");
            output.note(|page| page.line(format!("Still running after {waited}.")));
            remind_after += REMINDER;
        }
        thread::sleep(PAUSE);
    }
}

/// The run's id, if the reply began one.
pub fn begun(reply: &Value) -> Option<String> {
    reply["run"].get("runId").map(plain)
}

/// The waiting thread then learns how the run ended. A second Ctrl-C ends the command at once.
fn cancel_on_interrupt(id: &str, output: Output) {
    let interrupted = SigSet::from(Signal::SIGINT).wait().is_ok();
    release_interrupt();
    if interrupted {
        output.note(|page| page.line(format!("Cancelling {id}.")));
        let cancel = || Session::open(Identity::current()?)?.cancel_run(id)?.accepted();
        if let Err(error) = cancel() {
            output.note(|page| page.warning(format!("{id} was not cancelled. {error}")));
            let _ = raise(Signal::SIGINT);
        }
    }
    // Only this thread can take the signal.
    loop {
        thread::park();
    }
}

fn hold_interrupt() -> Result {
    let held = SigSet::from(Signal::SIGINT).thread_block();
    held.map_err(|cause| Error::failed(format!("Ctrl-C cannot be watched for: {cause}.")))
}

fn release_interrupt() {
    // It fails only for an invalid set.
    let _ = SigSet::from(Signal::SIGINT).thread_unblock();
}
