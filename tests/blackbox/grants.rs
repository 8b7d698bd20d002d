//! Asking for grants, and how long they last.

use crate::support::*;

#[test]
fn unknown_unexposed_and_unpicked_ids_are_declined_alike_and_never_pend() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let agent = gateway.agent("a", &[LIST, READ]);
    owner.post(&format!("/exposure/{READ}"), json!({ "enabled": false })).ok();

    let answers = |id: &str| {
        let token = agent.ask(json!({ id: "allow" }));
        assert_eq!((&token["scopes"], token["declined"].column("id")), (&json!([]), vec![id]));
        // The input is bad, and saying so would show that the capability exists.
        let error = agent.invoke(id, json!({ "bad": 1 })).refused(404, "unknown_capability");
        json!([token["declined"], error]).to_string().replace(id, "ID")
    };
    assert_eq!(answers(WRITE), answers("no.such"));
    assert_eq!(answers(READ), answers("no.such"));
    assert_eq!(owner.pending(), json!([]));
}

#[test]
fn one_request_may_be_partly_granted_partly_pending_and_partly_declined() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[LIST, WRITE]);
    let reply = agent.ask(json!({ LIST: "allow", WRITE: "allow", "no.such": "allow" }));
    assert_eq!(reply["status"], "grant_pending_user");
    assert_eq!(reply["pending"], json!([WRITE]));
    assert_eq!(reply["declined"].column("id"), ["no.such"]);
    let status = format!("/grants/status?pendingId={}", reply["pendingId"].text());
    assert_eq!(reply["statusUrl"], gateway.url(&status));
    assert!(reply["approvalUrl"].text().starts_with(&gateway.url("/")));
    let narration = reply["pendingNarration"].find("id", WRITE);
    for key in ["verbs", "provenance", "sensitivity", "defaultTrustWindow", "summary"] {
        assert!(!narration[key].is_null(), "{key}");
    }
    let token = &reply["partialToken"];
    agent.invoke_with(token, LIST, json!({})).output();
    agent.invoke_with(token, WRITE, file("a.txt", "")).refused(401, "grant_required");
}

#[test]
fn an_older_client_may_ask_without_an_input_and_gets_one_call() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let agent = gateway.agent("a", &[WRITE]);
    let request = json!({ "sessionId": agent.session, "grants": { WRITE: "allow" } });
    let pending = gateway.anonymous().put("/grants", request).ok()["pendingId"].take();
    let card = owner.card(pending.text());
    assert!(card["input"].is_null());
    assert!(card.to_string().contains("unknown"), "{card}");

    owner.approve(pending.text());
    let token = agent.status(pending.text())["token"].take();
    agent.invoke_with(&token, WRITE, file("a.txt", "any")).output();
    agent.invoke_with(&token, WRITE, file("a.txt", "more")).refused(401, "grant_required");
    assert_eq!(gateway.place.read("workspace/a.txt"), "any");
}

#[test]
fn a_request_with_an_input_is_previewed_and_the_agents_own_window_grants_nothing() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let agent = gateway.agent("a", &[WRITE]);
    let input = file("a.txt", "exact\n");
    let wish = json!({ "decision": "allow", "input": input, "purpose": "Save it", "trustWindow": { "kind": "7d" } });
    let pending = agent.ask(json!({ WRITE: wish }))["pendingId"].take();
    let card = owner.card(pending.text());
    assert_eq!((&card["input"], card["agentPurpose"].text()), (&input, "Save it"));
    card["preview"]["summary"].assert_mentions("a.txt");

    owner.approve(pending.text());
    agent.invoke(WRITE, file("b.txt", "other")).pending();
    agent.invoke(WRITE, input.clone()).output();
    agent.invoke(WRITE, input).pending();
}

#[test]
fn any_longer_window_makes_a_standing_grant() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let agent = gateway.agent("a", &[WRITE]);
    for (window, minutes) in [
        (json!({ "kind": "1h" }), 60),
        (json!({ "kind": "1d" }), 24 * 60),
        (json!({ "kind": "7d" }), 7 * 24 * 60),
        (json!({ "kind": "custom", "ms": 30 * 86_400_000_u64 }), 30 * 24 * 60),
    ] {
        let pending = agent.invoke(WRITE, file("a.txt", "first")).pending();
        owner.decide(&pending, json!({ "action": "approve", "trustWindow": window })).ok();
        agent.invoke(WRITE, file("a.txt", "first")).output();
        agent.invoke(WRITE, file("b.txt", "another input")).output();
        let grant = agent.grants().find("capabilityId", WRITE).clone();
        assert_eq!((&grant["trustWindow"], grant["expiresAt"].minutes_ahead()), (&window, minutes));
        assert_eq!(agent.entries().find("id", WRITE)["standing"], true);
        owner.revoke_grant("a", WRITE);
    }
}

#[test]
fn asking_again_never_renews_lengthens_or_widens_a_grant() {
    let gateway = Gateway::start();
    let window = json!({ "kind": "custom", "ms": 600_000 });
    let agent = gateway
        .agent_from(json!({ "agentId": "a", "capabilities": [LIST], "trustWindow": window }));
    let before = agent.grants();

    let longer = json!({ "decision": "allow", "trustWindow": { "kind": "until-revoked" } });
    let token = agent.ask(json!({ LIST: longer }));
    assert_eq!(token["grantExpiresAt"], before[0]["expiresAt"]);
    assert_eq!(token["expiresAt"], before[0]["expiresAt"]);
    let wider = json!({ "grants": { LIST: { "decision": "allow", "verbs": ["read", "write"] } } });
    let scopes = agent.put("/grants", wider).body["scopes"].to_string();
    assert!(!scopes.contains("write"), "{scopes}");
    assert_eq!(agent.grants(), before);
}

#[test]
fn a_read_whose_grant_expired_pends_like_a_write() {
    let gateway = Gateway::start();
    let window = json!({ "kind": "custom", "ms": 1000 });
    let agent = gateway
        .agent_from(json!({ "agentId": "a", "capabilities": [LIST], "trustWindow": window }));
    wait_until("the grant to expire", || agent.grants() == json!([]));
    gateway.owner().approve(&agent.invoke(LIST, json!({})).pending());
    agent.invoke(LIST, json!({})).output();
    agent.invoke(LIST, json!({})).pending();
}

#[test]
fn a_revoked_grant_ends_its_tokens_and_no_other_agents() {
    let gateway = Gateway::start();
    let (agent, other) = (gateway.agent("a", &[LIST]), gateway.agent("b", &[LIST]));
    let tokens = [agent.token(LIST), other.token(LIST)];
    gateway.owner().revoke_grant("a", LIST);

    agent.invoke_with(&tokens[0], LIST, json!({})).refused(401, "token_revoked");
    agent.invoke(LIST, json!({})).pending();
    assert_eq!(agent.grants(), json!([]));
    other.invoke_with(&tokens[1], LIST, json!({})).output();
}

#[test]
fn an_unspent_approval_can_be_revoked() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[WRITE]);
    gateway.owner().approve(agent.ask(json!({ WRITE: "allow" }))["pendingId"].text());
    gateway.owner().revoke_grant("a", WRITE);
    agent.invoke(WRITE, file("a.txt", "")).pending();
}
