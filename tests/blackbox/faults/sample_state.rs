//! A state folder that an earlier Plexus wrote is opened and found whole.

use std::{fs, process::Command};

use crate::support::{command::run, *};

const LISTS: &str = "apple-reminders.lists.list";
const CREATE: &str = "apple-reminders.reminders.create";
const COMPLETE: &str = "apple-reminders.reminders.complete";

#[test]
fn a_state_folder_of_format_version_1_is_found_whole() {
    assert_found_whole("fixtures/state-1");
}

#[test]
fn a_state_folder_of_format_version_2_is_found_whole() {
    assert_found_whole("fixtures/state-2");
}

#[test]
fn a_state_folder_of_format_version_3_is_found_whole() {
    assert_found_whole("fixtures/state-3");
}

#[test]
fn requests_and_approvals_of_format_version_2_still_work() {
    let (place, known) = copy_of("fixtures/state-2-calls");
    let setup = Setup::default().variable("PLEXUS_FAKE_APPLE", "1").variable("TZ", "UTC");
    let gateway = setup.start_in(place, &[]);
    let (owner, agent) = (gateway.owner(), Agent::begin(&gateway, known["pat"].text()));
    let id = |name: &str| known[name].text();
    let create = |title: &str| agent.invoke(CREATE, json!({ "title": title }));
    assert_eq!(owner.pending().column("pendingId"), ["several", "noPreview", "waiting"].map(id));
    let calls = owner.get("/activity/calls").ok()["calls"].take();
    let results = "waiting waiting allowed waiting done allowed done denied done expired";
    assert_eq!(calls.column("result"), Vec::from_iter(results.split(' ')));
    assert!(calls.find("result", "denied")["subject"].is_string());
    for (name, state) in [
        ("approved", "approved"),
        ("spent", "approved"),
        ("window", "approved"),
        ("expired", "expired"),
    ] {
        assert_eq!(agent.status(id(name))["state"], state, "{name}");
    }

    let input = json!({ "title": "Waiting “é” \\ \"q\"", "notes": "one\ntwo\u{1}" });
    let card = owner.card(id("waiting"));
    assert_eq!((&card["input"], card["agentPurpose"].text()), (&input, "Plan the week"));
    assert_eq!(owner.approve(id("waiting"))["state"], "done");
    assert_eq!(agent.invoke(CREATE, input.clone()).output()["title"], input["title"]);

    agent
        .invoke_with(&agent.status(id("approved"))["token"], CREATE, json!({ "title": "Approved" }))
        .output();
    create("Approved").pending();
    create("Spent").pending();
    assert_eq!(create("Denied").refused(401, "grant_required")["reason"], "Not this one");
    assert_eq!(owner.card(&create("Denied").pending())["earlier"]["outcome"], "denied");
    assert_eq!(owner.card(id("noPreview"))["obstacle"]["code"], "preview_failed");

    assert_eq!(owner.card(id("several"))["requestedTrustWindow"]["kind"], "1d");
    owner.approve(id("several"));
    let token = agent.status(id("several"))["token"].take();
    let note =
        |title| agent.invoke_with(&token, "apple-notes.notes.create", json!({ "title": title }));
    note("Other").refused(401, "grant_required");
    note("Any").output();
    agent.invoke_with(&token, CREATE, json!({ "title": "Second" })).output();

    let complete = || agent.invoke(COMPLETE, json!({ "id": known["reminder"] })).output();
    let _ = [complete(), complete()];
    let intents = owner.audit(&format!("type=invoke.intent&capabilityId={COMPLETE}"));
    assert_eq!(intents[1]["detail"]["pendingId"], id("window"), "the first call rests on its card");
    assert!(intents[0]["detail"]["grantId"].is_string());
    let created = owner.audit(&format!("type=invoke.intent&capabilityId={CREATE}"));
    assert_eq!(created.items().len(), 4, "one from before, and one for each approval");
    let run = agent.get(&format!("/invoke/status?runId={}", id("run"))).ok();
    assert!(run["result"]["output"]["lists"].is_array(), "{run}");
}

#[test]
fn a_stored_window_does_not_run_the_call_on_its_card_once_its_target_has_changed() {
    let (place, known) = copy_of("fixtures/state-2-calls");
    let store = rusqlite::Connection::open(place.path("state/plexus.db")).unwrap();
    let outdate = "UPDATE grants SET record = json_replace(record, '$.first_call[1]', 'outdated')";
    store.execute(outdate, []).unwrap();
    drop(store);
    let gateway = Setup::default().variable("PLEXUS_FAKE_APPLE", "1").start_in(place, &[]);
    let agent = Agent::begin(&gateway, known["pat"].text());
    let complete = || agent.invoke(COMPLETE, json!({ "id": known["reminder"] }));
    complete().failed("changed_since_approval");
    complete().pending();
}

/// Stored digests hold the sources' paths, so a mount namespace puts the folders where they were.
#[cfg(target_os = "linux")]
#[test]
fn old_sources_run_and_a_write_that_waited_is_approved_under_the_lock_and_undone() {
    let mut bwrap = Command::new("bwrap");
    bwrap.args(["--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/srv", "--ro-bind"]);
    bwrap.arg(in_repository("fixtures/stand-ins")).arg("/srv/plexus-sample/node_modules/stand-ins");
    if namespace::rerun(&mut bwrap) {
        return;
    }
    let root = std::path::Path::new("/srv/plexus-sample");
    for (path, text) in [
        ("vault/Welcome.md", "Welcome"),
        ("workspace/plan.md", "Plant the tomatoes.\n"),
        ("odd/switches.json", "{}"),
    ] {
        fs::create_dir(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), text).unwrap();
    }
    let plan = || fs::read_to_string(root.join("workspace/plan.md")).unwrap();
    for sample in ["fixtures/state-1", "fixtures/state-2"] {
        let (place, known) = copy_of(sample);
        let setup = Setup::default().variable("PATH", std::env::var_os("PATH").unwrap());
        let gateway = setup.variable("PLEXUS_OWNER_LOCK", "").start_in(place, &[]);
        let (owner, agent) = (gateway.owner(), Agent::begin(&gateway, known["pat"].text()));
        let note = agent.invoke(VAULT_READ, json!({ "path": "Welcome.md" })).output();
        assert_eq!(note["content"], "Welcome");
        let echoed = agent.invoke("odd.echo", json!({ "text": "made-up-sample-secret" })).output();
        assert_eq!(echoed["structuredContent"]["text"], "[secret]");

        let card = format!("/pending/{}", owner.pending()[0]["pendingId"].text());
        let approval = json!({ "action": "approve" });
        owner.post(&card, approval.clone()).refused(403, "owner_locked");
        let chosen = owner.post("/passphrase/set", json!({ "passphrase": "long enough" })).ok();
        let unlocked = owner.header("X-Plexus-Unlock", chosen["ticket"].text());
        unlocked.post(&card, approval).ok();
        assert_eq!(plan(), "Stake the tomatoes.\n");
        let stored = agent.invoke(WRITE, file("plan.md", "Stake the tomatoes.\n")).ok();
        assert_eq!(stored["stored"], true);
        unlocked.post("/undo", json!({ "auditId": stored["auditId"] })).ok();
        assert_eq!(plan(), "Plant the tomatoes.\n");
        let verdict = owner.get(&format!("/audit/verify?head={}", known["auditHead"].text())).ok();
        assert_eq!(verdict["ok"], true);
    }
}

/// A place with the sample's state folder, and what its agents and its owner held.
fn copy_of(sample: &str) -> (Place, Value) {
    let (sample, place) = (in_repository(sample), Place::new());
    let copied = Command::new("cp").arg("-R").arg(sample.join("state")).arg(place.root()).status();
    assert!(copied.unwrap().success());
    (place, serde_json::from_slice(&fs::read(sample.join("known.json")).unwrap()).unwrap())
}

fn assert_found_whole(sample: &str) {
    let (place, known) = copy_of(sample);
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
        // The sample was made in 2100, and a start that upgrades it does not follow the clock back.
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
