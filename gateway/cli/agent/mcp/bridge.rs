//! The life of each message, from the client to the gateway and back.

use std::{
    sync::{
        Arc, Condvar, Mutex, MutexGuard, Once, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use plexus_protocol::limits::MCP_OPEN_REQUESTS;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use ureq::{Body, http::Response};

use super::{
    link::{Link, messages},
    message::{Message, REFUSED, error},
};
use crate::{client::Unanswered, print::Output};

const LISTEN: &str = "subscriptions/listen";
const LISTEN_PAUSE: Duration = Duration::from_secs(1);
const LOST: &str = "The gateway's answer was lost, so a call may or may not have run. It was not sent again: check before you repeat it.";
const REVOKED: &str = "The gateway no longer accepts this agent's credential. Ask the owner to run `plexus agent connect`, then run the line that it prints.";

pub struct Bridge {
    link: Link,
    output: Output,
    open: Mutex<Vec<Arc<Open>>>,
    closed_one: Condvar,
    listening: Once,
}

pub struct Open {
    request: Message,
    is_cancelled: AtomicBool,
}

/// A notification has a method, and an answer has none.
#[derive(Deserialize)]
struct Head {
    method: Option<String>,
    error: Option<IgnoredAny>,
}

impl Bridge {
    pub fn new(link: Link, output: Output) -> Self {
        let (open, closed_one) = Default::default();
        Self { link, output, open, closed_one, listening: Once::new() }
    }

    pub fn say(&self, message: &str) {
        // A client that no longer reads also ends our input.
        let _ = self.output.document(&Value::Null, &format!("{message}\n"));
    }

    /// Returns a request that has an end, to [`Self::carry`]. Other notifications, and responses,
    /// mean nothing to the gateway.
    pub fn take(self: &Arc<Self>, message: Message) -> Option<Arc<Open>> {
        let bridge = self.clone();
        if message.method.is_some() && !message.id.is_null() {
            let open = self.begin(message);
            if !open.request.is(LISTEN) {
                return Some(open);
            }
            thread::spawn(move || bridge.carry(&open));
        } else if message.is("notifications/initialized") {
            self.listening.call_once(|| drop(thread::spawn(move || bridge.listen(None))));
        } else if message.is("notifications/cancelled")
            && let Some(open) =
                self.open().iter().find(|open| open.request.id == message.params["requestId"])
            && !open.is_cancelled.swap(true, Ordering::Relaxed)
        {
            thread::spawn(move || drop(bridge.link.send(Some(&message))));
        }
        None
    }

    /// Waits for the requests that are open. A cancelled one ends once the gateway has heard of that.
    pub fn drain(&self, patience: Duration) {
        let is_due = |open: &Arc<Open>| !open.request.is(LISTEN);
        let busy = |open: &mut Vec<_>| open.iter().any(is_due);
        drop(self.closed_one.wait_timeout_while(self.open(), patience, busy));
    }

    /// At the limit this waits, and the client with it, since its input is not read meanwhile.
    fn begin(&self, request: Message) -> Arc<Open> {
        let new = Arc::new(Open { request, is_cancelled: AtomicBool::new(false) });
        let open = self.closed_one.wait_while(self.open(), |open| open.len() >= MCP_OPEN_REQUESTS);
        open.unwrap_or_else(PoisonError::into_inner).push(new.clone());
        new
    }

    /// Blocks until the request is answered.
    pub fn carry(&self, open: &Arc<Open>) {
        let answer = if open.request.is(LISTEN) { self.listen(Some(open)) } else { self.ask(open) };
        if !open.is_cancelled() {
            self.say(&answer);
        }
        self.open().retain(|other| !Arc::ptr_eq(other, open));
        self.closed_one.notify_all();
    }

    /// Passes notifications on, and returns the answer.
    fn ask(&self, open: &Open) -> String {
        let request = &open.request;
        let lost = || error(&request.id, REFUSED, LOST);
        let response = match self.link.send(Some(request)) {
            Ok(response) if response.status().is_success() => response,
            Ok(response) => return refusal(&request.id, response),
            Err(unsent @ Unanswered::NotSent(_)) => {
                return error(&request.id, REFUSED, &format!("Nothing ran. {unsent}"));
            }
            Err(Unanswered::MaybeSent(..)) => return lost(),
        };
        for text in messages(response) {
            match serde_json::from_str(&text) {
                Ok(Head { method: Some(_), .. }) if open.is_cancelled() => {}
                Ok(Head { method: Some(_), .. }) => self.say(&text),
                Ok(_) => {
                    if request.is("initialize") {
                        self.note_version(&text);
                    }
                    return text;
                }
                Err(_) => break,
            }
        }
        lost()
    }

    fn note_version(&self, answer: &str) {
        let answer: Value = serde_json::from_str(answer).unwrap_or_default();
        if let Some(version) = answer["result"]["protocolVersion"].as_str() {
            self.link.version.get_or_init(|| version.into());
        }
    }

    /// Keeps a stream of list changes open across restarts: a subscription, or without one the
    /// stream of the 2025 revisions. Returns only when a subscription is refused or cancelled.
    fn listen(&self, subscription: Option<&Open>) -> String {
        let request = subscription.map(|open| &open.request);
        let mut may_have_missed = false;
        let mut is_acknowledged = false;
        while !subscription.is_some_and(Open::is_cancelled) {
            match (self.link.send(request), request) {
                (Ok(response), _) if response.status().is_success() => {
                    if may_have_missed && request.is_none() {
                        self.say(&list_changed(&json!({})));
                    }
                    for text in messages(response) {
                        match serde_json::from_str(&text) {
                            Ok(Head { error: Some(_), .. }) if request.is_some() => return text,
                            Ok(Head { method: Some(method), .. }) => {
                                let acknowledges = method.ends_with("/acknowledged");
                                if acknowledges && is_acknowledged {
                                    self.resubscribed(&text);
                                } else {
                                    self.say(&text);
                                }
                                is_acknowledged |= acknowledges;
                            }
                            _ => {}
                        }
                    }
                }
                (Ok(response), Some(request)) if !is_acknowledged => {
                    return refusal(&request.id, response);
                }
                // A revoked credential is not worth an audit row every second.
                (Ok(response), _) if response.status() == 401 => self.link.await_renewal(),
                _ => {}
            }
            may_have_missed = true;
            thread::sleep(LISTEN_PAUSE);
        }
        String::new()
    }

    /// The client knows of one subscription only. The list may have changed in the gap.
    fn resubscribed(&self, acknowledgement: &str) {
        let params = &serde_json::from_str::<Value>(acknowledgement).unwrap_or_default()["params"];
        if params["notifications"]["toolsListChanged"] == true {
            self.say(&list_changed(&json!({ "_meta": params["_meta"] })));
        }
    }

    fn open(&self) -> MutexGuard<'_, Vec<Arc<Open>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Open {
    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}

fn list_changed(params: &Value) -> String {
    json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed", "params": params })
        .to_string()
}

/// An HTTP refusal as the answer to a request.
fn refusal(id: &Value, response: Response<Body>) -> String {
    let status = response.status();
    let text = messages(response).next().unwrap_or_else(|| status.to_string());
    let body: Value = serde_json::from_str(&text).unwrap_or_default();
    match body["error"]["message"].as_str() {
        _ if status == 401 => error(id, REFUSED, REVOKED),
        Some(_) if body["error"]["code"].is_number() => {
            json!({ "jsonrpc": "2.0", "id": id, "error": body["error"] }).to_string()
        }
        message => error(id, REFUSED, message.unwrap_or(&text)),
    }
}
