//! An agent's session with the gateway, and the entries of its manifest.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::identity::Identity;
use crate::{
    client::{Client, REPLY_TIME, Reply, Unanswered, escaped, view},
    error::{Error, Exit, Result},
};

pub struct Session {
    identity: Identity,
    client: Client,
    /// As the gateway sent them. The rest of the manifest holds the session's id, a secret.
    pub entries: Vec<Value>,
}

#[derive(Deserialize)]
pub struct Entry {
    pub id: String,
    pub kind: String,
    pub label: String,
    pub describe: String,
    pub grants: Vec<String>,
    #[serde(default)]
    pub io: Value,
    #[serde(default)]
    pub body: Value,
    #[serde(default)]
    pub skills: Vec<Value>,
    #[serde(default)]
    pub standing: bool,
    #[serde(default, rename = "longRunning")]
    pub long_running: bool,
    pub health: Health,
}

#[derive(Deserialize)]
pub struct Health {
    pub status: String,
    pub detail: Option<String>,
}

impl Entry {
    pub fn is_skill(&self) -> bool {
        self.kind == "skill"
    }

    pub fn trouble(&self) -> Option<String> {
        let Health { status, detail } = &self.health;
        let words = || detail.as_ref().map_or_else(|| status.clone(), |d| format!("{status}: {d}"));
        matches!(status.as_str(), "degraded" | "unavailable").then(words)
    }
}

impl Session {
    pub fn open(identity: Identity) -> Result<Self> {
        let client = Client { address: identity.gateway, credential: None };
        let mut session = Self { identity, client, entries: Vec::new() };
        session.renew()?;
        Ok(session)
    }

    fn renew(&mut self) -> Result {
        let bearer = ("Authorization", format!("Bearer {}", self.identity.pat));
        let client = Client { address: self.identity.gateway, credential: Some(bearer) };
        let reply =
            client.send(Method::POST, "/link/handshake", Some(&json!({})), Some(REPLY_TIME))?;
        if reply.status == 401 {
            let message = "The gateway does not accept this agent's credential: the agent was \
                revoked or reconnected. Ask the owner for a new code.";
            return Err(Error::new(Exit::NotEnrolled, message));
        }
        let body = reply.accepted()?;
        self.client.credential = Some(("X-Plexus-Session", view(&body["sessionId"])?));
        self.entries = view(&body["manifest"]["entries"])?;
        Ok(())
    }

    /// Fails with `NoGateway` only if the call certainly did not run, so that it may be repeated.
    pub fn invoke(&mut self, call: &Value) -> Result<Reply> {
        let patience = (call["async"] == true).then_some(REPLY_TIME);
        self.renewing(|client| {
            client.send(Method::POST, "/invoke", Some(call), patience).map_err(|lost| match lost {
                Unanswered::NotSent(_) => lost.into(),
                Unanswered::MaybeSent(..) => outcome_unknown(&lost),
            })
        })
    }

    /// Holds for up to `wait` while the request is undecided.
    pub fn request_status(&mut self, pending_id: &str, wait: Duration) -> Result<Reply> {
        self.poll(&format!("/grants/status?pendingId={}", escaped(pending_id)), wait)
    }

    /// Holds for up to `wait` while the run is under way.
    pub fn run_status(&mut self, run_id: &str, wait: Duration) -> Result<Reply> {
        self.poll(&format!("/invoke/status?runId={}", escaped(run_id)), wait)
    }

    pub fn cancel_run(&mut self, run_id: &str) -> Result<Reply> {
        let body = json!({"runId": run_id});
        self.renewing(|client| {
            Ok(client.send(Method::POST, "/invoke/cancel", Some(&body), Some(REPLY_TIME))?)
        })
    }

    fn poll(&mut self, path: &str, wait: Duration) -> Result<Reply> {
        let path = format!("{path}&wait={}", wait.as_secs());
        self.renewing(|client| {
            Ok(client.send(Method::GET, &path, None, Some(wait + REPLY_TIME))?)
        })
    }

    /// A request that is refused for its session was not begun, so it is safe to send again.
    fn renewing(&mut self, send: impl Fn(&Client) -> Result<Reply>) -> Result<Reply> {
        let reply = send(&self.client)?;
        if reply.code() != "session_expired" {
            return Ok(reply);
        }
        self.renew()?;
        send(&self.client)
    }
}

fn outcome_unknown(lost: &Unanswered) -> Error {
    let message = format!("{lost} The call may have run, so check before you repeat it.");
    let detail = json!({"reason": "outcome_unknown"});
    let error = json!({"code": "transport_error", "message": message, "detail": detail});
    Error::failed(message).with_reply(json!({"ok": false, "error": error}))
}
