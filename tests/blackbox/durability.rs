//! What survives `kill -9`, and who may use a state folder.

use std::process::Stdio;

use crate::support::*;

/// What `plexus serve` says when it must not start.
pub fn refusal_to_serve(place: &Place) -> String {
    let mut command = place.plexus(&["serve", "--port", "0"]);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let pid = format!("\"pid\":{}", child.id());
    let serves = || {
        std::fs::read_to_string(place.path("state/runtime.json"))
            .is_ok_and(|text| text.contains(&pid))
    };
    wait_until("an exit or a start", || child.try_wait().unwrap().is_some() || serves());
    child.kill().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn grants_requests_approvals_and_the_audit_survive_but_sessions_do_not() {
    let mut gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[VAULT_READ, WRITE]));
    let token = agent.token(VAULT_READ);
    let [waiting, approved, spent] = ["waiting", "approved", "spent"]
        .map(|name| agent.invoke(WRITE, file(name, "text")).pending());
    owner.approve(&approved);
    owner.approve(&spent);
    agent.invoke(WRITE, file("spent", "text")).output();
    let (grants, cards, audit) = (agent.grants(), owner.pending(), owner.audit("type=invoke"));
    let key = gateway.owner_key();

    gateway.crash_and_restart();
    assert_eq!(gateway.owner_key(), key);
    let old_session = gateway.anonymous().header("X-Plexus-Session", &agent.session);
    old_session.get("/manifest").refused(401, "session_expired");
    let (owner, agent) = (gateway.owner(), Agent::begin(&gateway, &agent.pat));
    assert_eq!(
        (agent.grants(), owner.pending(), owner.audit("type=invoke")),
        (grants, cards, audit)
    );
    agent.invoke_with(&token, VAULT_READ, json!({})).with_status(401);
    agent.invoke(VAULT_READ, json!({})).output();

    owner.approve(&waiting);
    agent.invoke(WRITE, file("waiting", "text")).output();
    agent.invoke(WRITE, file("approved", "text")).output();
    agent.invoke(WRITE, file("spent", "text")).pending();
    assert_eq!(owner.get("/audit/verify").ok()["ok"], true);
}

#[test]
fn what_the_owner_took_away_stays_away() {
    let mut gateway = Gateway::start();
    let owner = gateway.owner();
    let (agent, revoked) =
        (gateway.agent("a", &[LIST, READ, VAULT_READ]), gateway.agent("b", &[LIST]));
    owner.revoke_grant("a", LIST);
    owner.post(&format!("/exposure/{READ}"), json!({ "enabled": false })).ok();
    owner.post("/sources/obsidian/disable", json!({})).ok();
    owner.post("/agents/revoke", json!({ "agentId": "b" })).ok();

    gateway.crash_and_restart();
    let agent = Agent::begin(&gateway, &agent.pat);
    agent.invoke(LIST, json!({})).pending();
    for id in [READ, VAULT_READ] {
        agent.invoke(id, json!({ "path": "a" })).refused(404, "unknown_capability");
    }
    let holder = gateway.anonymous().bearer(&revoked.pat);
    holder.post("/link/handshake", json!({})).refused(401, "session_expired");
}

#[test]
fn a_fingerprint_still_guards_its_file_after_a_restart() {
    let mut gateway = Gateway::start();
    let agent = gateway.agent("a", &[WRITE]);
    let pending = agent.invoke(WRITE, file("a.txt", "agent")).pending();
    gateway.owner().previewed(&pending);
    gateway.crash_and_restart();
    gateway.place.write("workspace/a.txt", "owner");
    gateway.owner().approve(&pending);
    let agent = Agent::begin(&gateway, &agent.pat);
    agent.invoke(WRITE, file("a.txt", "agent")).failed("changed_since_approval");
}

#[test]
fn a_target_edited_while_the_gateway_was_down_ends_its_grants() {
    let mut gateway = Gateway::start();
    let agent = gateway.agent("a", &[VAULT_READ]);
    gateway.stop(Signal::SIGTERM);
    let edited = gateway.place.read("state/sources.json").replace("/vault\"", "/home\"");
    gateway.place.write("state/sources.json", edited);
    gateway.start_again();
    Agent::begin(&gateway, &agent.pat).invoke(VAULT_READ, json!({})).pending();
}

#[test]
fn a_second_gateway_on_the_same_home_is_refused() {
    let gateway = Gateway::start();
    let runtime = gateway.place.read("state/runtime.json");
    let said = refusal_to_serve(&gateway.place);
    assert!(said.contains("already running"), "{said}");
    assert_eq!(gateway.place.read("state/runtime.json"), runtime);
    gateway.agent("a", &[LIST]).invoke(LIST, json!({})).output();
}

#[test]
fn a_damaged_state_file_is_named_and_left_as_it_is() {
    for name in ["sources.json", "connection-key", "plexus.db"] {
        let (place, path) = (Place::new(), format!("state/{name}"));
        place.write(&path, "{ damaged by hand");
        let said = refusal_to_serve(&place);
        assert!(said.contains(name), "{said}");
        assert_eq!(place.read(&path), "{ damaged by hand");
    }
}

#[test]
fn a_store_from_a_newer_version_is_refused() {
    let mut gateway = Gateway::start();
    gateway.stop(Signal::SIGTERM);
    let store = rusqlite::Connection::open(gateway.place.path("state/plexus.db")).unwrap();
    store.pragma_update(None, "user_version", 9999).unwrap();
    drop(store);
    let said = refusal_to_serve(&gateway.place);
    assert!(said.contains("9999"), "{said}");
}
