//! The owner's consent covers what they saw and named, and no more.

use std::{fs, os::unix::fs::symlink};

use crate::support::*;

fn grant_of(gateway: &Gateway, capability: &str) -> Option<Value> {
    let grants = gateway.owner().get("/grants").ok()["grants"].take();
    grants.as_array().unwrap().iter().find(|grant| grant["capabilityId"] == capability).cloned()
}

fn approve(gateway: &Gateway, pending: &str, mut terms: Value) -> u16 {
    terms["action"] = json!("approve");
    gateway.owner().post(&format!("/pending/{pending}"), terms).status
}

fn folder(name: &str) -> Value {
    json!({ "pathPrefix": { "field": "path", "allow": [name] } })
}

#[test]
fn an_edit_with_a_window_leaves_the_grants_that_it_does_not_name() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &["obsidian.vault.read", WRITE]);
    let revoke = json!({ "agentId": "a", "capabilityId": "obsidian.vault.read" });
    gateway.owner().post("/revoke", revoke).ok();
    let pending = agent.invoke(WRITE, file("sub/a.txt", "")).pending();
    let terms = json!({ "trustWindow": { "kind": "1h" }, "constraint": folder("sub") });
    assert_eq!(approve(&gateway, &pending, terms), 200);
    let before = grant_of(&gateway, WRITE);

    let edit = |add| ["agent", "edit", "a", "--add", add, "--window", "7d"];
    assert!(gateway.place.plexus(&edit("workspace.*")).output().unwrap().status.success());
    assert_eq!(grant_of(&gateway, WRITE), before);
    assert_eq!(grant_of(&gateway, LIST).unwrap()["trustWindow"]["kind"], "7d");
    assert_eq!(grant_of(&gateway, "obsidian.vault.read"), None);

    assert!(gateway.place.plexus(&edit("obsidian.vault.read")).output().unwrap().status.success());
    assert!(grant_of(&gateway, "obsidian.vault.read").is_some());
}

#[test]
fn a_card_that_changed_unseen_cannot_be_approved_after_a_restart() {
    let mut gateway = Gateway::start();
    let agent = gateway.agent("a", &[WRITE]);
    let in_the_way = gateway.place.folder("workspace/a.txt");
    let pending = agent.invoke(WRITE, file("a.txt", "new")).pending();
    gateway.owner().previewed(&pending);
    fs::remove_dir(in_the_way).unwrap();
    gateway.place.write("workspace/a.txt", "precious");
    assert_eq!(agent.invoke(WRITE, file("a.txt", "new")).pending(), pending);
    gateway.crash_and_restart();
    assert_eq!(approve(&gateway, &pending, json!({})), 409);
    gateway.owner().get("/pending").ok();
    assert_eq!(approve(&gateway, &pending, json!({})), 200);
}

#[test]
fn the_call_on_the_card_is_held_to_its_preview_even_under_a_window() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[WRITE]);
    let pending = agent.invoke(WRITE, file("a.txt", "new")).pending();
    gateway.place.write("workspace/a.txt", "precious");
    assert_eq!(approve(&gateway, &pending, json!({ "trustWindow": { "kind": "1h" } })), 200);
    let refused = agent.invoke(WRITE, file("a.txt", "new")).body;
    assert_eq!(refused["error"]["detail"]["reason"], "changed_since_approval");
    assert_eq!(gateway.place.read("workspace/a.txt"), "precious");
    agent.invoke(WRITE, file("a.txt", "new")).pending();
    agent.invoke(WRITE, file("a.txt", "newer")).output();
}

#[test]
fn a_standing_grant_keeps_the_constraint_on_the_card_beside_the_owners() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[WRITE]);
    let wish = json!({ "grants": { WRITE: { "decision": "allow", "constraint": folder("x/y") } } });
    let pending = agent.put("/grants", wish).ok()["pendingId"].take();
    let terms = json!({ "trustWindow": { "kind": "1h" }, "constraint": folder("x") });
    assert_eq!(approve(&gateway, pending.as_str().unwrap(), terms), 200);
    assert_eq!(agent.invoke(WRITE, file("x/y/a.txt", "")).body["ok"], true);
    agent.invoke(WRITE, file("x/a.txt", "")).pending();
}

#[test]
fn a_restart_does_not_follow_a_link_that_took_a_saved_folders_place() {
    let mut gateway = Gateway::start();
    gateway.stop(Signal::SIGTERM);
    for name in ["vault", "workspace"] {
        fs::remove_dir_all(gateway.place.path(name)).unwrap();
        symlink(gateway.place.path("home"), gateway.place.path(name)).unwrap();
    }
    gateway.start_again();
    let agent = gateway.agent("a", &["obsidian.vault.read", LIST]);
    for id in ["obsidian.vault.read", LIST] {
        assert_eq!(agent.invoke(id, json!({})).status, 503);
    }
}

#[test]
fn a_refused_request_for_a_grant_is_audited() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[WRITE]);
    let wish = json!({ "grants": { WRITE: { "decision": "allow", "input": file("../x", "") } } });
    assert_eq!(agent.put("/grants", wish).status, 422);
    let event = gateway.owner().get("/audit?type=grant.refused").ok()["events"][0].take();
    assert_eq!(
        (&event["agentId"], &event["detail"]["reason"]),
        (&json!("a"), &json!("path_confinement"))
    );
}
