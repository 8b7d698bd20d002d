//! The capabilities and skills that an agent is offered.

use serde::Deserialize;
use serde_json::Value;
use ureq::http::Method;

use crate::{
    client::{Client, REPLY_TIME, escaped, view},
    error::Result,
};

/// As the gateway sent them, of one source or of all.
pub fn fetch(client: &Client, source: Option<&str>) -> Result<Vec<Value>> {
    let query = source.map(|source| format!("?source={}", escaped(source))).unwrap_or_default();
    let reply = client.send(Method::GET, &format!("/entries{query}"), None, Some(REPLY_TIME))?;
    view(&reply.accepted()?["entries"])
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
