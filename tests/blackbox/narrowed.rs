//! What the owner narrowed stays narrowed until they widen it.

use crate::support::{command::run, *};

fn to_projects() -> Value {
    json!({ VAULT_READ: { "pathPrefix": { "field": "path", "allow": ["Projects"] } } })
}

fn folder_source(gateway: &Gateway, folder: &str) -> Value {
    let route = json!({ "path": gateway.place.folder(folder) });
    json!({ "id": "papers", "kind": "workspace-dir", "route": route })
}

#[test]
fn a_limit_outlasts_revoking_unticking_and_replacing() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let diary = |agent: &Agent| agent.invoke(VAULT_READ, json!({ "path": "Private/Diary.md" }));
    let (with, without) = ([VAULT_READ, LIST], [LIST]);
    gateway
        .agent_from(json!({ "agentId": "a", "capabilities": with, "constraints": to_projects() }));

    owner.post("/agents/revoke", json!({ "agentId": "a" })).ok();
    diary(&gateway.agent("a", &with)).refused(401, "grant_required");
    gateway.agent("a", &without);
    let agent = gateway.agent("a", &with);
    diary(&agent).refused(401, "grant_required");
    for capabilities in [&without[..], &with] {
        let subset = json!({ "capabilities": capabilities, "constraints": {} });
        owner.put("/agents/a/subset", subset).ok();
    }
    for flag in ["--remove", "--add"] {
        run(&gateway.place, &["agent", "edit", "a", flag, "obsidian.*"]).ok();
    }
    diary(&agent).refused(401, "grant_required");
    agent.invoke(VAULT_READ, json!({ "path": "Projects/Garden.md" })).output();

    run(&gateway.place, &["agent", "edit", "a", "--constraint", "obsidian.vault.read=null"]).ok();
    diary(&agent).output();
}

#[test]
fn connecting_again_lengthens_and_restores_no_grant_unless_a_window_is_given() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let connect = |window: Value| {
        let capabilities = [LIST, READ, WRITE];
        let request =
            json!({ "agentId": "a", "capabilities": capabilities, "trustWindow": window });
        gateway.agent_from(request).grants()
    };
    connect(json!({ "kind": "1h" }));
    owner.revoke_grant("a", READ);
    for _ in 0..2 {
        let grants = connect(Value::Null);
        assert_eq!(grants.column("capabilityId"), [LIST]);
        assert_eq!(grants[0]["expiresAt"].minutes_ahead(), 60);
        owner.post("/agents/revoke", json!({ "agentId": "a" })).ok();
    }
    // A new folder ends the grant, which is no narrowing of this agent.
    connect(Value::Null);
    let folder = json!({ "authorizedDir": gateway.place.folder("other") });
    owner.put("/source-settings/workspace", folder).ok();
    let grants = connect(Value::Null);
    assert_eq!((grants.items().len(), grants[0]["expiresAt"].minutes_ahead()), (1, 60));

    assert_eq!(connect(json!({ "kind": "1d" })).items().len(), 2);
}

#[test]
fn a_new_source_under_an_old_id_has_no_agent_limit_or_switch_of_the_old_one() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    owner.post("/sources", folder_source(&gateway, "old")).ok();
    let limit = json!({ "papers.read": { "pathPrefix": { "field": "path", "allow": ["a"] } } });
    let capabilities = ["papers.list", "papers.read", LIST];
    let agent = gateway
        .agent_from(json!({ "agentId": "a", "capabilities": capabilities, "constraints": limit }));
    owner.post("/exposure/papers.write", json!({ "enabled": false })).ok();
    owner.send("DELETE", "/sources/papers", "").ok();
    owner.post("/sources", folder_source(&gateway, "new")).ok();

    agent.invoke("papers.list", json!({})).refused(404, "unknown_capability");
    let subset = owner.get("/agents/a/subset").ok();
    assert_eq!((&subset["capabilities"], &subset["constraints"]), (&json!([LIST]), &json!({})));
    let switches = owner.get("/exposure").ok();
    assert_eq!(switches["capabilities"].find("id", "papers.write")["enabled"], true);
}

#[test]
fn a_secret_goes_with_the_last_source_that_uses_it() {
    let plugin = crate::obsidian_rest::plugin::Plugin::start();
    let gateway = Gateway::start();
    let owner = gateway.owner();
    plugin.add_to(&gateway, "first");
    let route = json!({ "baseUrl": plugin.url() });
    let second = json!({ "id": "second", "kind": "obsidian-rest", "route": route, "secretRef": "first-key" });
    owner.post("/sources", second).ok();
    for (id, stays) in [("first", true), ("second", false)] {
        owner.send("DELETE", &format!("/sources/{id}"), "").ok();
        assert_eq!(gateway.place.has("state/secrets/first-key"), stays);
    }
}

#[test]
fn a_built_in_source_is_switched_off_and_on_without_touching_its_switches() {
    let mut gateway = Gateway::start();
    let pat = gateway.trusted_agent("a", &[LIST, READ, WRITE]).pat;
    run(&gateway.place, &["hide", READ, WRITE]).ok();
    run(&gateway.place, &["source", "disable", "workspace"]).ok();
    gateway.crash_and_restart();
    let agent = Agent::begin(&gateway, &pat);
    agent.invoke(LIST, json!({})).refused(404, "unknown_capability");

    run(&gateway.place, &["source", "enable", "workspace"]).ok();
    agent.invoke(LIST, json!({})).output();
    agent.invoke(WRITE, file("a.md", "")).refused(404, "unknown_capability");
}
