//! Constraints narrow what a grant or a token covers.

use std::os::unix::fs::symlink;

use crate::support::*;

fn under(folder: &str) -> Value {
    json!({ "pathPrefix": { "field": "path", "allow": [folder] } })
}

fn narrowed(agent: &Agent, id: &str, constraint: Value) -> Value {
    agent.ask(json!({ id: { "decision": "allow", "constraint": constraint } }))
}

fn kept_to_projects(gateway: &Gateway) -> Agent {
    gateway.agent_from(json!({
        "agentId": "a",
        "capabilities": [VAULT_READ, WRITE],
        "constraints": { VAULT_READ: under("Projects"), WRITE: under("drafts") },
    }))
}

#[test]
fn a_call_outside_the_owners_constraint_is_refused_and_does_not_pend() {
    let gateway = Gateway::start();
    let agent = kept_to_projects(&gateway);
    agent.invoke(VAULT_READ, json!({ "path": "./Projects//Garden.md" })).output();
    for input in [json!({ "path": "Projects-old/Shed.md" }), json!({ "path": "" }), json!({})] {
        agent.invoke(VAULT_READ, input).refused(401, "grant_required");
    }
    let climbing = agent.invoke(VAULT_READ, json!({ "path": "Projects/../Welcome.md" }));
    climbing.failed("path_confinement");
    agent.invoke(WRITE, file("a.txt", "")).refused(401, "grant_required");
    assert_eq!(gateway.owner().pending(), json!([]));
    agent.invoke(WRITE, file("drafts/a.txt", "")).pending();
}

#[test]
fn a_link_does_not_lead_out_of_a_constraint() {
    let gateway = Gateway::start();
    let agent = kept_to_projects(&gateway);
    symlink("../Private", gateway.place.path("vault/Projects/door")).unwrap();
    let through = json!({ "path": "Projects/door/Diary.md" });
    agent.invoke(VAULT_READ, through.clone()).failed("path_confinement");
    gateway.agent("free", &[VAULT_READ]).invoke(VAULT_READ, through).output();
}

#[test]
fn an_agents_constraint_narrows_its_token_and_never_widens_its_grant() {
    let gateway = Gateway::start();
    let (welcome, diary) = (json!({ "path": "Welcome.md" }), json!({ "path": "Private/Diary.md" }));
    let free = gateway.agent("free", &[VAULT_READ]);
    let token = narrowed(&free, VAULT_READ, under("Private"));
    free.invoke_with(&token, VAULT_READ, diary.clone()).output();
    free.invoke_with(&token, VAULT_READ, welcome.clone()).refused(401, "grant_required");
    let request = json!({ "sessionId": free.session, "jti": token["jti"] });
    let refreshed = free.holding(&token).post("/grants/refresh", request).ok();
    free.invoke_with(&refreshed, VAULT_READ, welcome.clone()).refused(401, "grant_required");
    free.invoke(VAULT_READ, welcome).output();

    let kept = kept_to_projects(&gateway);
    let token = narrowed(&kept, VAULT_READ, under("Private"));
    kept.invoke_with(&token, VAULT_READ, diary).refused(401, "grant_required");
}

#[test]
fn every_part_must_hold_and_a_missing_field_fails() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[VAULT_SEARCH]);
    let rule = |op: &str, key: &str, value: Value| json!({ "match": [{ "field": "query", "op": op, key: value }] });
    let few = json!({ "field": "limit", "values": [1, 2] });
    let mut both = rule("eq", "value", json!("garden"));
    both["allow"] = few.clone();
    let query = |text: &str| json!({ "query": text });
    let limited = |text: &str| json!({ "query": text, "limit": 2 });

    for (constraint, inside, outside) in [
        (rule("eq", "value", json!("garden")), query("garden"), query("gardens")),
        (rule("prefix", "value", json!("gar")), query("garden"), query("sugar")),
        (rule("in", "values", json!(["shed", "door"])), query("door"), query("diary")),
        (json!({ "allow": few }), limited("shed"), query("shed")),
        (both.clone(), limited("garden"), limited("shed")),
        (both, limited("garden"), query("garden")),
    ] {
        let token = narrowed(&agent, VAULT_SEARCH, constraint);
        agent.invoke_with(&token, VAULT_SEARCH, inside).output();
        agent.invoke_with(&token, VAULT_SEARCH, outside).refused(401, "grant_required");
    }
}

#[test]
fn any_other_operator_is_refused() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[VAULT_SEARCH]);
    let unknown_op = json!({ "match": [{ "field": "query", "op": "regex", "value": ".*" }] });
    for constraint in [unknown_op, json!({ "deny": { "field": "query", "values": ["a"] } })] {
        let grants = json!({ VAULT_SEARCH: { "decision": "allow", "constraint": constraint } });
        agent.put("/grants", json!({ "grants": grants })).refused(422, "schema_validation_failed");
    }
}

#[test]
fn a_standing_approval_with_a_constraint_covers_only_that() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[WRITE]);
    let pending = agent.invoke(WRITE, file("drafts/a.txt", "")).pending();
    let decision = json!({ "action": "approve", "trustWindow": { "kind": "1h" }, "constraint": under("drafts") });
    gateway.owner().decide(&pending, decision).ok();
    assert_eq!(agent.grants()[0]["constraint"], under("drafts"));
    agent.invoke(WRITE, file("drafts/b.txt", "")).output();
    agent.invoke(WRITE, file("final/b.txt", "")).pending();
}
