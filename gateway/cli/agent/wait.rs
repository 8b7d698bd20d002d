//! Makes a call, waits for the owner if it pends, and then makes it again.

use std::{
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{background, session::Session};
use crate::{
    client::Reply,
    error::{Error, Exit, Result},
    print::{Output, plain},
};

pub const POLL_TIME: Duration = Duration::from_secs(30);
pub const PAUSE: Duration = Duration::from_millis(250);
/// How long a waiting call outlasts a gateway that is gone.
const RESTART_TIME: Duration = Duration::from_secs(120);

/// The reply of a call that succeeded or began a run. Without `patience`, waits until the request ends.
pub fn invoke(
    session: &mut Session,
    call: &Value,
    patience: Option<Duration>,
    output: Output,
) -> Result<Value> {
    let deadline = patience.map(|patience| Instant::now() + patience);
    let send = if call["async"] == true { background::start } else { Session::invoke };
    let mut reply = send(session, call)?;
    // It pends a second time if an identical call spent the approval first.
    while reply.code() == "approval_required" {
        let id = plain(&reply.body["error"]["pendingId"]);
        if patience != Some(Duration::ZERO) {
            output.note(|page| page.line(format!("Waiting for the owner to approve {id}.")));
        }
        if !approved(session, &id, deadline)? {
            let message = format!(
                "{id} waits for the owner, who sees it with `plexus approvals`. \
                 Once it is approved, run this same command again."
            );
            return Err(Error::new(Exit::Pending, message).with_reply(reply.body));
        }
        reply = outlasting_a_restart(deadline, || send(session, call))?;
    }
    reply.accepted()
}

/// False if the deadline came first.
fn approved(session: &mut Session, id: &str, deadline: Option<Instant>) -> Result<bool> {
    loop {
        let left = deadline.map_or(POLL_TIME, |at| at.saturating_duration_since(Instant::now()));
        if left.is_zero() {
            return Ok(false);
        }
        let reply =
            outlasting_a_restart(deadline, || session.request_status(id, left.min(POLL_TIME)))?;
        // A gateway that is busy or stopping has not decided anything.
        if !matches!(reply.status, 429 | 503) {
            let status = reply.accepted()?;
            match status["state"].as_str() {
                Some("pending") => {}
                Some("approved") => return Ok(true),
                Some("denied") => return Err(denial(id, &status["reason"])),
                _ => return Err(Error::failed(format!("{id} ended undecided. Nothing ran."))),
            }
        }
        thread::sleep(PAUSE);
    }
}

/// Repeats only on `NoGateway`, which `Session::invoke` keeps for a call that did not run.
pub fn outlasting_a_restart(
    deadline: Option<Instant>,
    mut send: impl FnMut() -> Result<Reply>,
) -> Result<Reply> {
    let mut gone_since = None;
    loop {
        match send() {
            Err(error) if error.exit == Exit::NoGateway => {
                let gone_for = gone_since.get_or_insert_with(Instant::now).elapsed();
                if gone_for > RESTART_TIME || deadline.is_some_and(|at| at <= Instant::now()) {
                    return Err(error);
                }
                thread::sleep(PAUSE);
            }
            other => return other,
        }
    }
}

fn denial(id: &str, reason: &Value) -> Error {
    let message = match reason.as_str() {
        Some(reason) => format!("The owner denied {id}: {reason}"),
        None => format!("The owner denied {id}."),
    };
    let error = json!({"code": "denied", "message": message, "pendingId": id, "reason": reason});
    Error::new(Exit::Denied, message).with_reply(json!({"ok": false, "error": error}))
}
