//! The owner's side.

use std::ops::Deref;

use super::{Client, Gateway, Process, Reply, Value, ValueExt, json, wait_for};

/// As a [`Client`] it sends the owner key, and its paths lie under `/admin/api`.
pub struct Owner(Client);

impl Owner {
    pub fn new(gateway: &Gateway, key: &str) -> Self {
        Self(Client::new(gateway.url("/admin/api")).header("X-Plexus-Connection-Key", key))
    }

    /// The cards that wait for a decision, newest first.
    #[track_caller]
    pub fn pending(&self) -> Value {
        self.get("/pending").ok()["pending"].take()
    }

    #[track_caller]
    pub fn card(&self, pending: &str) -> Value {
        self.pending().find("pendingId", pending).clone()
    }

    /// The card once its preview has come, which a busy machine can make late.
    #[track_caller]
    pub fn previewed(&self, pending: &str) -> Value {
        let has_come = |card: &Value| card["obstacle"]["code"] != "preview_pending";
        wait_for("the preview", || Some(self.card(pending)).filter(has_come))
    }

    /// Looks at the card, then approves it once. Returns its outcome.
    #[track_caller]
    pub fn approve(&self, pending: &str) -> Value {
        self.previewed(pending);
        self.decide(pending, json!({ "action": "approve" })).ok()["results"][0]["outcome"].take()
    }

    /// Returns the decision's results.
    #[track_caller]
    pub fn approve_for_an_hour(&self, pending: &str) -> Value {
        self.previewed(pending);
        let decision = json!({ "action": "approve", "trustWindow": { "kind": "1h" }, "wait": 50 });
        self.decide(pending, decision).ok()["results"].take()
    }

    #[track_caller]
    pub fn deny(&self, pending: &str, reason: &str) {
        self.decide(pending, json!({ "action": "deny", "reason": reason })).ok();
    }

    /// How a request stands, once it is no longer waiting or under way.
    #[track_caller]
    pub fn outcome(&self, pending: &str) -> Value {
        let named = json!({ "pendingIds": [pending], "wait": 50 });
        self.post("/outcomes", named).ok()["results"][0]["outcome"].take()
    }

    #[track_caller]
    pub fn decide(&self, pending: &str, decision: Value) -> Reply {
        self.post(&format!("/pending/{pending}"), decision)
    }

    #[track_caller]
    pub fn revoke_grant(&self, agent: &str, capability: &str) {
        self.post("/revoke", json!({ "agentId": agent, "capabilityId": capability })).ok();
    }

    /// The events that match a query string, newest first.
    #[track_caller]
    pub fn audit(&self, query: &str) -> Value {
        self.get(&format!("/audit?{query}")).ok()["events"].take()
    }

    #[track_caller]
    pub fn health(&self, source: &str) -> Value {
        self.get("/health").ok()["sources"].find("id", source).clone()
    }

    #[track_caller]
    pub fn wait_for_health(&self, source: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_for("a change of health", || Some(self.health(source)).filter(&holds))
    }

    /// The source's worker, once one is running.
    #[track_caller]
    pub fn worker(&self, source: &str) -> Process {
        let health = self.wait_for_health(source, |health| health["worker"]["state"] == "running");
        Process(health["worker"]["pid"].as_u64().unwrap().try_into().unwrap())
    }
}

impl Deref for Owner {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.0
    }
}

/// For [`Owner::wait_for_health`].
pub fn says(words: &str) -> impl Fn(&Value) -> bool {
    move |health| health["detail"].as_str().is_some_and(|detail| detail.contains(words))
}
