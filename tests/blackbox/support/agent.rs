//! An agent in a session.

use std::ops::Deref;

use super::{Client, Gateway, Raw, Reply, Value, ValueExt, json};

/// As a [`Client`] it sends its session and nothing else.
pub struct Agent {
    pub pat: String,
    pub session: String,
    client: Client,
    anonymous: Client,
}

impl Agent {
    /// Makes a handshake.
    #[track_caller]
    pub fn begin(gateway: &Gateway, pat: &str) -> Self {
        let anonymous = gateway.anonymous();
        let handshake = anonymous.bearer(pat).post("/link/handshake", json!({})).ok();
        let session = handshake["sessionId"].text().to_owned();
        let client = anonymous.header("X-Plexus-Session", &session);
        Self { pat: pat.to_owned(), session, client, anonymous }
    }

    /// The manifest's entries.
    #[track_caller]
    pub fn entries(&self) -> Value {
        self.get("/manifest").ok()["manifest"]["entries"].take()
    }

    #[track_caller]
    pub fn grants(&self) -> Value {
        self.get("/grants").ok()["grants"].take()
    }

    /// Calls with the session alone.
    #[track_caller]
    pub fn invoke(&self, id: &str, input: Value) -> Reply {
        self.post("/invoke", json!({ "id": id, "input": input }))
    }

    /// Sends a call and does not wait. Dropping the result hangs up.
    pub fn begin_invoke(&self, gateway: &Gateway, id: &str, input: Value) -> Raw {
        let body = json!({ "id": id, "input": input }).to_string();
        let session = format!("X-Plexus-Session: {}", self.session);
        let length = format!("Content-Length: {}", body.len());
        Raw::post(gateway, "/invoke", &[&session, &length], &body)
    }

    /// Calls with a Token alone.
    #[track_caller]
    pub fn invoke_with(&self, token: &Value, id: &str, input: Value) -> Reply {
        self.holding(token).post("/invoke", json!({ "id": id, "input": input }))
    }

    /// A client that sends a Token and no session.
    #[track_caller]
    pub fn holding(&self, token: &Value) -> Client {
        self.anonymous.bearer(token["token"].text())
    }

    /// The reply to `PUT /grants`.
    #[track_caller]
    pub fn ask(&self, grants: Value) -> Value {
        self.put("/grants", json!({ "grants": grants })).ok()
    }

    /// A Token for a capability that a standing grant covers.
    #[track_caller]
    pub fn token(&self, id: &str) -> Value {
        let token = self.ask(json!({ id: "allow" }));
        assert_eq!(token["scopes"].column("id"), [id], "{token}");
        token
    }

    #[track_caller]
    pub fn status(&self, pending: &str) -> Value {
        self.get(&format!("/grants/status?pendingId={pending}")).ok()
    }

    /// The result of one call over MCP.
    #[track_caller]
    pub fn call_tool(&self, gateway: &Gateway, name: &str, arguments: Value) -> Value {
        let params = json!({ "name": name, "arguments": arguments });
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let client = gateway.anonymous().bearer(&self.pat);
        let reply =
            client.header("Accept", "application/json, text/event-stream").post("/mcp", call);
        let message = reply.text.lines().rfind(|line| line.contains("jsonrpc")).unwrap();
        serde_json::from_str::<Value>(message.trim_start_matches("data: ")).unwrap()["result"]
            .take()
    }
}

impl Deref for Agent {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
