//! The owner's hold on agents: connect, subsets, exposure and revocation.

use crate::support::*;

#[test]
fn connecting_makes_reads_standing_and_skips_writes() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let skill = "workspace.how-to-use";
    let request =
        json!({ "agentId": "a", "capabilities": [READ, WRITE, skill], "standing": [READ, skill] });
    let connected = owner.post("/agents/connect", request).ok();
    assert_eq!(connected["skipped"], json!([WRITE]));
    let [grant] = connected["granted"].items() else { panic!("{connected}") };
    assert_eq!((grant["agentId"].text(), grant["capabilityId"].text()), ("a", READ));
    assert_eq!(grant["verbs"], json!(["read"]));
    assert_eq!(grant["trustWindow"]["kind"], "until-revoked");
    assert_eq!(grant["standing"], true);
    assert_eq!(grant["provenance"], "first-party");
    assert_eq!(grant["grantedAt"].minutes_ahead(), 0);
    assert_eq!(owner.get("/grants").ok()["grants"], connected["granted"]);
    assert_eq!(owner.get("/agents/a/subset").ok()["capabilities"], json!([READ, WRITE]));
}

#[test]
fn a_write_named_as_standing_runs_without_asking() {
    let gateway = Gateway::start();
    gateway.trusted_agent("a", &[WRITE]).invoke(WRITE, file("a.txt", "trusted")).output();
    assert_eq!(gateway.place.read("workspace/a.txt"), "trusted");
}

#[test]
fn a_bad_connect_is_refused_and_connects_nobody() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let connect = |id: &str, capability: &str| {
        owner.post("/agents/connect", json!({ "agentId": id, "capabilities": [capability] }))
    };
    for id in ["", ".hidden", "two words", "a/b", "é", &"a".repeat(201)] {
        connect(id, READ).with_status(400);
    }
    connect("a", "no.such").with_status(400)["error"]["message"].assert_mentions("no.such");
    owner.send("POST", "/agents/connect", "{").refused(400, "internal_error");
    let misshapen = json!({ "agentId": "a", "capabilities": READ });
    owner.post("/agents/connect", misshapen).refused(422, "schema_validation_failed");
    assert_eq!(owner.get("/agents/enrollments").ok()["agents"], json!([]));
    connect(&format!("A-z_0.{}", "a".repeat(194)), READ).ok();
}

#[test]
fn enrollments_show_each_agents_status() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    owner.post("/agents/connect", json!({ "agentId": "waiting", "capabilities": [READ] })).ok();
    for id in ["working", "ended", "deleted"] {
        gateway.agent(id, &[READ]);
    }
    owner.post("/agents/revoke", json!({ "agentId": "ended" })).ok();
    owner.post("/agents/revoke", json!({ "agentId": "deleted", "delete": true })).ok();
    owner.post("/agents/revoke", json!({ "agentId": "deleted" })).with_status(404);
    owner.get("/agents/deleted/subset").with_status(404);

    let agents = owner.get("/agents/enrollments").ok()["agents"].take();
    assert_eq!(agents.items().len(), 3);
    for (id, status) in [("waiting", "pending"), ("working", "active"), ("ended", "revoked")] {
        assert_eq!(agents.find("agentId", id)["status"], status);
        assert_eq!(agents.find("agentId", id)["issuedAt"].minutes_ahead(), 0);
    }
}

#[test]
fn revoking_or_reconnecting_ends_everything_that_the_agent_held() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let bystander = gateway.agent("bystander", &[LIST]);
    for (route, request) in [
        ("/agents/revoke", json!({ "agentId": "a" })),
        ("/agents/connect", json!({ "agentId": "a", "capabilities": [WRITE] })),
    ] {
        let agent = gateway.agent("a", &[LIST, WRITE]);
        let token = agent.token(LIST);
        let pending = agent.invoke(WRITE, file("a.txt", "")).pending();
        owner.post(route, request).ok();

        let holder = gateway.anonymous().bearer(&agent.pat);
        holder.post("/link/handshake", json!({})).refused(401, "session_expired");
        agent.get("/manifest").refused(401, "session_expired");
        agent.invoke_with(&token, LIST, json!({})).refused(401, "token_revoked");
        assert_eq!(owner.get("/grants").ok()["grants"].column("agentId"), ["bystander"]);
        owner.decide(&pending, json!({ "action": "approve" })).with_status(404);
    }
    bystander.invoke(LIST, json!({})).output();
}

#[test]
fn an_unused_code_ends_with_a_reconnect_or_a_revocation() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let connect =
        || owner.post("/agents/connect", json!({ "agentId": "a", "capabilities": [READ] }));
    let codes = [connect().ok(), connect().ok()].map(|reply| json!({ "code": reply["code"] }));
    gateway.anonymous().post("/agents/enroll", codes[0].clone()).with_status(401);
    owner.post("/agents/revoke", json!({ "agentId": "a" })).ok();
    gateway.anonymous().post("/agents/enroll", codes[1].clone()).with_status(401);
}

#[test]
fn a_subset_edit_holds_at_once_without_a_new_enrollment() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let agent = gateway.agent("a", &[LIST]);
    let token = agent.token(LIST);
    let subset = json!({ "capabilities": [VAULT_READ, WRITE], "standing": [WRITE] });
    owner.put("/agents/a/subset", subset).ok();

    let saved = owner.get("/agents/a/subset").ok();
    assert_eq!(saved["capabilities"], json!([VAULT_READ, WRITE]));
    assert!(saved["standing"].items().contains(&json!(WRITE)), "{saved}");
    agent.invoke(VAULT_READ, json!({})).output();
    agent.invoke(WRITE, file("a.txt", "")).output();
    agent.invoke(LIST, json!({})).refused(404, "unknown_capability");
    assert_eq!(agent.invoke_with(&token, LIST, json!({})).body["ok"], false);

    owner.put("/agents/a/subset", json!({ "capabilities": [WRITE], "standing": [] })).ok();
    agent.invoke(WRITE, file("a.txt", "")).pending();
    owner.put("/agents/a/subset", json!({ "capabilities": ["no.such"] })).with_status(400);
    owner.put("/agents/nobody/subset", json!({ "capabilities": [READ] })).with_status(404);
}

#[test]
fn an_unexposed_capability_is_gone_until_it_is_exposed_again() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let agent = gateway.agent("a", &[LIST, READ]);
    let token = agent.token(LIST);
    let expose = |enabled| owner.post(&format!("/exposure/{LIST}"), json!({ "enabled": enabled }));

    expose(false).ok();
    assert_eq!(owner.get("/exposure").ok()["capabilities"].find("id", LIST)["enabled"], false);
    owner.get("/capabilities").ok()["entries"].find("id", LIST);
    assert!(!agent.entries().column("id").contains(&LIST));
    agent.invoke(LIST, json!({})).refused(404, "unknown_capability");
    agent.invoke_with(&token, LIST, json!({})).refused(403, "capability_unexposed");

    expose(true).ok();
    agent.invoke(LIST, json!({})).output();
    owner.post("/exposure/no.such", json!({ "enabled": false })).with_status(404);
}
