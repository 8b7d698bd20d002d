//! A state folder that an earlier Plexus wrote is opened and found whole.

use std::{fs, process::Command};

use crate::support::{command::run, *};

const LISTS: &str = "apple-reminders.lists.list";
const CREATE: &str = "apple-reminders.reminders.create";

#[test]
fn a_state_folder_of_format_version_1_is_found_whole() {
    assert_found_whole("fixtures/state-1");
}

#[test]
fn a_state_folder_of_format_version_2_is_found_whole() {
    assert_found_whole("fixtures/state-2");
}

fn assert_found_whole(sample: &str) {
    let (sample, place) = (in_repository(sample), Place::new());
    let copied = Command::new("cp").arg("-R").arg(sample.join("state")).arg(place.root()).status();
    assert!(copied.unwrap().success());
    let known: Value =
        serde_json::from_slice(&fs::read(sample.join("known.json")).unwrap()).unwrap();
    let unopened = run(&place, &["audit", "verify", "--json"]).json(0);
    assert_eq!(unopened["head"], known["auditHead"]);
    let gateway = Setup::default().variable("PLEXUS_FAKE_APPLE", "1").start_in(place, &[]);
    let (owner, agent) = (gateway.owner(), Agent::begin(&gateway, known["pat"].text()));

    let verdict = owner.get(&format!("/audit/verify?head={}", known["auditHead"].text())).ok();
    assert!(verdict["events"].as_u64() > known["auditEvents"].as_u64(), "{verdict}");
    assert_eq!(
        owner.audit("type=invoke&outcome=ok").column("capabilityId"),
        [VAULT_READ, "odd.echo"]
    );
    assert_eq!(owner.audit("type=source.changed"), json!([]));

    let sources = owner.get("/sources").ok()["sources"].take();
    assert_eq!(sources.column("id"), ["archive", "obsidian", "odd"]);
    assert_eq!(sources.find("id", "archive")["enabled"], false);
    let tools = owner.get("/sources/odd/tools").ok()["tools"].take();
    let pinned = tools.items().iter().filter(|tool| tool["state"] == "pinned");
    let pinned = pinned.map(|tool| (tool["name"].text(), tool["pinned"]["description"].clone()));
    assert_eq!(pinned.collect::<Value>(), known["pinnedTools"]);

    let grants = agent.grants();
    for id in [LISTS, VAULT_READ, "odd.echo"] {
        grants.find("capabilityId", id)["expiresAt"].assert_mentions("2100-01-08");
    }
    agent.invoke(LISTS, json!({})).output();
    agent.invoke(READ, json!({ "path": "plan.md" })).refused(404, "unknown_capability");
    agent.invoke(WRITE, file("other.md", "")).refused(401, "grant_required");
    let revoked = gateway.anonymous().bearer(known["revokedPat"].text());
    revoked.post("/link/handshake", json!({})).with_status(401);

    let pending = owner.pending();
    assert_eq!(pending.column("agentId"), ["writer"]);
    for words in ["Update the plan", "-Plant the tomatoes.", "+Stake the tomatoes."] {
        assert!(pending.to_string().contains(words), "{pending}");
    }
    let approved = || agent.invoke(CREATE, json!({ "title": "Buy stakes" }));
    approved().output();
    approved().pending();

    let run = agent.get(&format!("/invoke/status?runId={}", known["runId"].text())).ok();
    run["result"]["output"]["content"].assert_mentions("Start with the garden plan.");
}
