//! Sends a call in one request, and reads how it goes until its answer.

use std::{
    io::{BufRead, BufReader},
    thread,
    time::{Duration, Instant},
};

use plexus_protocol::limits::{BODY_BYTES, size_in_words};
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use crate::{
    client::{Client, Reply, Unanswered},
    error::{Error, Exit, Result},
    print::plain,
};

const PAUSE: Duration = Duration::from_millis(250);
/// How long a call that has a record outlasts a gateway that is gone.
const RESTART_TIME: Duration = Duration::from_secs(120);

/// One line of the reply to `POST /calls`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub state: Stage,
    #[serde(default)]
    pub call_id: String,
    #[serde(default)]
    pub in_background: bool,
    #[serde(default)]
    pub reply: Value,
    /// Of a skill.
    #[serde(default)]
    pub entry: Value,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Waiting,
    Running,
    Answered,
    Skill,
}

/// Returns the answer, or the line that says that the call waits once `patience` is over.
/// `progress` hears of each step before that. The call itself is never sent a second time: after a
/// restart of the gateway, its record is watched again.
pub fn call(
    client: &Client,
    mut call: Value,
    patience: Option<Duration>,
    mut progress: impl FnMut(&Line),
) -> Result<Line> {
    let deadline = patience.map(|patience| Instant::now() + patience);
    let (mut known, mut last_heard) = (None::<Line>, Instant::now());
    loop {
        let left = deadline.map(|at| at.saturating_duration_since(Instant::now()));
        call["wait"] = json!(left.map(|left| left.as_millis().div_ceil(1000)));
        // The gateway would hang up in the middle of the body, which reads as an unknown outcome.
        if call.to_string().len() > BODY_BYTES {
            let limit = size_in_words(BODY_BYTES);
            return Err(Error::failed(format!("The call is over the limit of {limit}.")));
        }
        match client.open(Method::POST, "/calls", Some(&call), None) {
            Ok(response) if response.status().is_success() => {
                let body = BufReader::new(response.into_body().into_reader());
                for line in body.lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
                    let Line { state: Stage::Waiting | Stage::Running, .. } = line else {
                        return Ok(line);
                    };
                    if known
                        .as_ref()
                        .is_none_or(|old| (old.state, &old.call_id) != (line.state, &line.call_id))
                    {
                        progress(&line);
                    }
                    known = Some(line);
                }
                last_heard = Instant::now();
            }
            // A gateway that is busy or stopping has decided nothing.
            Ok(response) if known.is_some() && matches!(response.status().as_u16(), 429 | 503) => {}
            Ok(response) => {
                return Err(client
                    .read(response)
                    .map_err(|lost| outcome_unknown(&lost))?
                    .refusal());
            }
            Err(lost @ Unanswered::MaybeSent(..)) if known.is_none() => {
                return Err(outcome_unknown(&lost));
            }
            Err(lost) => match &known {
                None => return Err(lost.into()),
                Some(_) if last_heard.elapsed() < RESTART_TIME => {}
                Some(_) => {
                    let advice = "Then run this same command again, which starts nothing twice.";
                    return Err(Error::new(Exit::NoGateway, format!("{lost} {advice}")));
                }
            },
        }
        let Some(line) = known.take() else {
            return Err(outcome_unknown(&Unanswered::MaybeSent(
                client.address,
                "it broke off".into(),
            )));
        };
        if line.state == Stage::Waiting && deadline.is_some_and(|at| at <= Instant::now()) {
            return Ok(line);
        }
        call["follow"] = line.call_id.as_str().into();
        known = Some(line);
        thread::sleep(PAUSE);
    }
}

impl Line {
    /// The reply of a call that succeeded.
    pub fn accepted(self) -> Result<Value> {
        if self.state != Stage::Waiting {
            return Reply { status: 200, body: self.reply }.accepted();
        }
        let message = format!(
            "{} waits for the owner, who sees it with `plexus approvals`. \
             Run this same command again for its answer: it runs at most once.",
            plain(&self.reply["error"]["pendingId"])
        );
        Err(Error::new(Exit::Pending, message).with_reply(self.reply))
    }
}

fn outcome_unknown(lost: &Unanswered) -> Error {
    let message = format!("{lost} The call may have run, so check before you repeat it.");
    let detail = json!({"reason": "outcome_unknown"});
    let error = json!({"code": "transport_error", "message": message, "detail": detail});
    Error::failed(message).with_reply(json!({"ok": false, "error": error}))
}
