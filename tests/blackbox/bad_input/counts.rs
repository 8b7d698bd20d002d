//! Limits on how much is open at once.

use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::capped;
use crate::{
    obsidian_rest::plugin::{Fault, Plugin},
    support::*,
};

/// Waits for the first refusal among requests that are under way.
fn first_refusal(owner: &Owner, query: &str) -> Value {
    wait_for("a refusal", || owner.audit(query).items().first().cloned())
}

#[test]
fn a_source_holds_256_waiting_calls_and_the_others_go_on() {
    const NOTE: &str = "notes.vault.read";
    let plugin = Plugin::start();
    plugin.fail("GET /vault/", Fault::Hang);
    let gateway = capped().start();
    plugin.add_to(&gateway, "notes");
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[NOTE, LIST]));
    let input = json!({ "path": "a.md" });
    let _calls =
        Vec::from_iter((0..257).map(|_| agent.begin_invoke(&gateway, NOTE, input.clone())));
    first_refusal(&owner, "outcome=denied");
    for _ in 0..20 {
        let refusal = agent.invoke(NOTE, input.clone()).refused(429, "rate_limited");
        refusal["message"].assert_mentions("256 waiting calls");
    }
    agent.invoke(LIST, json!({})).output();
    assert_eq!(owner.audit("outcome=denied").items().len(), 21);
}

#[test]
fn an_agent_has_at_most_1024_requests_that_wait() {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most.min(10_240), most).unwrap();
    let gateway = capped().start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[WRITE]));
    let pending = agent.invoke(WRITE, file("a.md", "")).pending();
    let path = format!("/grants/status?pendingId={pending}&wait=1e300");
    let head = [
        format!("GET {path} HTTP/1.1"),
        format!("Host: 127.0.0.1:{}", gateway.port),
        format!("X-Plexus-Session: {}", agent.session),
    ];
    let head = head.each_ref().map(String::as_str);
    let waits = Vec::from_iter((0..1025).map(|_| Raw::send(&gateway, &head, "")));
    first_refusal(&owner, "type=grant.refused");
    agent.get(&path).refused(429, "rate_limited")["message"].assert_mentions("1024");
    assert_eq!(agent.status(&pending)["state"], "pending");

    owner.approve(&pending);
    let replies = waits.into_iter().map(Raw::reply);
    assert_eq!(replies.filter(|reply| reply.body["state"] == "approved").count(), 1024);
}

#[test]
fn the_1025th_session_or_token_ends_the_oldest_and_an_audit_page_stays_bounded() {
    let gateway = capped().start();
    let first = gateway.agent("a", &[LIST]);
    let oldest = first.token(LIST);
    let second = first.token(LIST);
    (2..1024).for_each(|_| drop(first.token(LIST)));
    first.invoke_with(&oldest, LIST, json!({})).output();
    first.token(LIST);
    first.invoke_with(&oldest, LIST, json!({})).with_status(401);
    first.invoke_with(&second, LIST, json!({})).output();

    let (second, holder) =
        (Agent::begin(&gateway, &first.pat), gateway.anonymous().bearer(&first.pat));
    let shake = || drop(holder.send("POST", "/link/handshake", "").ok());
    (2..1024).for_each(|_| shake());
    first.get("/grants").ok();
    shake();
    first.get("/grants").refused(401, "session_expired");
    second.get("/grants").ok();

    let rows = |query: &str| gateway.owner().audit(query).items().len();
    assert_eq!(
        ["", "limit=1000", "limit=1001", "limit=99999999999"].map(rows),
        [100, 1000, 1000, 1000]
    );
}
