//! The live streams of agents and the owner.

use crate::support::*;

#[test]
fn an_agent_hears_of_its_own_affairs_only_and_of_no_token() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let (agent, other) = (gateway.agent("a", &[LIST, WRITE]), gateway.agent("b", &[LIST, WRITE]));
    let mut events = Events::open(&agent);

    let [_, (pending, token)] = [&other, &agent].map(|agent| {
        let (pending, token) =
            (agent.invoke(WRITE, file("a.txt", "")).pending(), agent.token(LIST));
        owner.approve(&pending);
        owner.post("/revoke", json!({ "jti": token["jti"] })).ok();
        (pending, token)
    });
    let resolved =
        json!({ "type": "grant_resolved", "pendingId": pending, "decision": "approved" });
    assert_eq!(events.next_of("grant_resolved"), resolved);
    assert_eq!(
        events.next_of("token_revoked"),
        json!({ "type": "token_revoked", "jti": token["jti"] })
    );
}

#[test]
fn a_changed_manifest_is_announced_with_its_revision() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[LIST]);
    let revision = || agent.get("/manifest").ok()["manifest"]["revision"].as_u64().unwrap();
    let before = revision();
    let mut events = Events::open(&agent);
    gateway.owner().post(&format!("/exposure/{LIST}"), json!({ "enabled": false })).ok();
    assert_eq!(events.next_of("manifest_changed")["revision"], revision());
    assert!(revision() > before);
}

#[test]
fn an_agent_hears_of_its_own_sources_only() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let mut events = Events::open(&gateway.agent("a", &[LIST]));
    for (source, folder) in [("obsidian", "vault"), ("workspace", "workspace")] {
        std::fs::remove_dir_all(gateway.place.path(folder)).unwrap();
        owner.wait_for_health(source, |health| health["status"] == "unavailable");
    }
    assert!(events.next_of("source_status").to_string().contains("workspace"));
    assert!(!json!(events.seen).to_string().contains("obsidian"), "{:?}", events.seen);
}

#[test]
fn a_stream_ends_when_its_agent_is_revoked() {
    let gateway = Gateway::start();
    let events = Events::open(&gateway.agent("a", &[LIST]));
    gateway.owner().post("/agents/revoke", json!({ "agentId": "a" })).ok();
    // A stream that stayed open would fail here, once the client's patience ran out.
    events.for_each(drop);
}

#[test]
fn the_owner_hears_of_a_new_request() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[WRITE]);
    let mut events = Events::open(&gateway.owner());
    let pending = agent.invoke(WRITE, file("a.txt", "")).pending();
    assert!(events.any(|event| event.to_string().contains(&pending)));
}
