//! Scoped tokens: what they cover, and how they end.

use crate::support::*;

#[test]
fn a_token_covers_its_scopes_and_nothing_else_of_the_subset() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[LIST, VAULT_READ]);
    let token = agent.token(LIST);
    assert!(token["jti"].text().starts_with("tok_"));
    assert_eq!(token["expiresAt"].minutes_ahead(), 15);
    assert_eq!(token["scopes"], json!([{ "id": LIST, "verbs": ["read"] }]));

    agent.holding(&token).post("/invoke", json!({ "id": LIST })).output();
    agent.invoke_with(&token, VAULT_READ, json!({})).refused(401, "grant_required");
    let id_alone = json!({ "token": token["jti"] });
    agent.invoke_with(&id_alone, LIST, json!({})).with_status(401);
}

#[test]
fn a_refresh_ends_the_old_token() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[LIST]);
    let old = agent.token(LIST);
    let request = json!({ "sessionId": agent.session, "jti": old["jti"] });
    let refresh = || agent.holding(&old).post("/grants/refresh", request.clone());
    let new = refresh().ok();
    assert_ne!(new["jti"], old["jti"]);
    assert_eq!(new["scopes"], old["scopes"]);

    agent.invoke_with(&new, LIST, json!({})).output();
    agent.invoke_with(&old, LIST, json!({})).refused(401, "token_revoked");
    refresh().refused(401, "token_revoked");
}

#[test]
fn a_refresh_cannot_stretch_a_single_approval() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[WRITE]);
    let pending = agent.invoke(WRITE, file("a.txt", "")).pending();
    gateway.owner().approve(&pending);
    let token = agent.status(&pending)["token"].take();
    let request = json!({ "sessionId": agent.session, "jti": token["jti"] });
    agent.holding(&token).post("/grants/refresh", request).refused(401, "grant_required");
}

#[test]
fn an_agent_gives_up_its_own_token_and_nobody_elses() {
    let gateway = Gateway::start();
    let (agent, other) = (gateway.agent("a", &[LIST]), gateway.agent("b", &[LIST]));
    let (own, foreign) = (agent.token(LIST), other.token(LIST));
    let revoke =
        |token: &Value| agent.holding(&own).post("/grants/revoke", json!({ "jti": token["jti"] }));

    assert_ne!(revoke(&foreign).body["ok"], true);
    other.invoke_with(&foreign, LIST, json!({})).output();

    let revoked = revoke(&own).ok();
    assert_eq!(revoked["revokedJtis"], json!([own["jti"]]));
    assert_eq!(revoked["grantRemoved"], false);
    gateway.owner().get(&format!("/audit/{}", revoked["auditId"].text())).ok();
    agent.invoke_with(&own, LIST, json!({})).refused(401, "token_revoked");
    agent.invoke(LIST, json!({})).output();
}

#[test]
fn the_owner_revokes_one_token_by_its_id() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[LIST]);
    let (revoked, kept) = (agent.token(LIST), agent.token(LIST));
    gateway.owner().post("/revoke", json!({ "jti": revoked["jti"] })).ok();
    agent.invoke_with(&revoked, LIST, json!({})).refused(401, "token_revoked");
    agent.invoke_with(&kept, LIST, json!({})).output();
}

#[test]
fn a_token_expires_with_its_grant() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[WRITE]);
    let pending = agent.invoke(WRITE, file("a.txt", "")).pending();
    let window = json!({ "kind": "custom", "ms": 4000 });
    gateway.owner().decide(&pending, json!({ "action": "approve", "trustWindow": window })).ok();
    let token = agent.status(&pending)["token"].take();
    wait_until("the grant to expire", || agent.grants() == json!([]));
    agent.invoke_with(&token, WRITE, file("a.txt", "")).refused(401, "token_expired");
}
