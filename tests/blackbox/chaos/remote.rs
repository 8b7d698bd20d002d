//! A remote MCP server on loopback, which outlives every gateway.

use std::process::{Command, Stdio};

use crate::support::{command::Job, *};

/// Its tool `mirror` repeats this to the agent, unless Plexus masks it.
pub const KEY: &str = "made-up-token-4be1d9";

pub struct Remote {
    origin: String,
    _job: Job,
}

impl Remote {
    pub fn start() -> Self {
        let mut node = Command::new("node");
        node.arg(in_repository("tests/blackbox/chaos/remote-server.js")).stdin(Stdio::null());
        let mut job = Job::start(&mut node);
        Self { origin: job.wait_to_say("\n").trim().to_owned(), _job: job }
    }

    /// The settings of a source for it.
    pub fn route(&self) -> Value {
        let (url, headers) =
            (format!("{}/mcp", self.origin), json!({ "Authorization": format!("Bearer {KEY}") }));
        json!({ "url": url, "headers": headers, "readTools": ["mirror"] })
    }

    /// `remote-server.js` has the orders.
    pub fn order(&self, name: &str) -> Value {
        Client::new(self.origin.clone()).post(&format!("/chaos/{name}"), json!({})).with_status(200)
    }
}
