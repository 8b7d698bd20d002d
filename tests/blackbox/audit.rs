//! The audit: complete, searchable, chained, and free of secrets and content.

use std::fs;

use crate::support::*;

fn event_of(owner: &Owner, reply: &Reply) -> Value {
    owner.get(&format!("/audit/{}", reply.body["auditId"].text())).ok()["event"].take()
}

#[test]
fn every_call_and_refusal_is_recorded_before_its_reply() {
    let gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[VAULT_READ, WRITE]));
    for (id, input, outcome) in [
        (VAULT_READ, json!({ "path": "Welcome.md" }), "ok"),
        (VAULT_READ, json!({ "path": "Absent.md" }), "error"),
        (WRITE, file("a.txt", ""), "denied"),
        (LIST, json!({}), "denied"),
    ] {
        let event = event_of(&owner, &agent.invoke(id, input));
        let facts = ["type", "agentId", "capabilityId", "outcome"].map(|key| event[key].text());
        assert_eq!(facts, ["invoke", "a", id, outcome]);
        assert_eq!(event["at"].minutes_ahead(), 0);
    }
    let read = owner.audit("type=invoke&outcome=ok")[0].take();
    assert_eq!(
        (&read["verbs"], &read["input"]),
        (&json!(["read"]), &json!({ "path": "Welcome.md" }))
    );
    owner.get("/audit/evt_none").with_status(404);
}

#[test]
fn decisions_changes_and_refused_credentials_are_recorded() {
    let gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[WRITE]));
    let newest = || owner.audit("limit=1")[0]["type"].take();
    assert!(newest().text().starts_with("agent."));
    owner.approve(&agent.invoke(WRITE, file("a.txt", "")).pending());
    assert_eq!(
        owner.audit("limit=3").column("type"),
        ["invoke", "invoke.intent", "grant.approved"]
    );
    agent.invoke(WRITE, file("a.txt", "")).output();
    assert_eq!(newest(), "invoke.replayed");
    owner.post("/sources/obsidian/disable", json!({})).ok();
    assert!(newest().text().starts_with("source."));
    Owner::new(&gateway, "plx_live_guess").get("/health").with_status(401);
    assert_eq!(newest(), "auth.refused");
}

#[test]
fn filters_combine_and_pages_neither_skip_nor_repeat() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let agents = ["a", "b"].map(|id| gateway.agent(id, &[LIST, VAULT_READ]));
    let mut wanted = Vec::new();
    for _ in 0..7 {
        wanted.insert(0, agents[0].invoke(LIST, json!({})).ok()["auditId"].take());
        agents[0].invoke(LIST, json!({ "path": "absent" })).failed("not_found");
        agents[0].invoke(VAULT_READ, json!({})).output();
        agents[1].invoke(LIST, json!({})).output();
    }

    let query = format!("/audit?type=invoke&agentId=a&capabilityId={LIST}&outcome=ok&limit=3");
    let mut page = owner.get(&query).ok();
    let mut ids = Vec::new();
    loop {
        assert!(page["events"].items().len() <= 3);
        ids.extend(page["events"].items().iter().map(|event| event["id"].clone()));
        if page["next"].is_null() {
            break;
        }
        // New rows must not shift the pages that follow.
        agents[0].invoke(LIST, json!({})).output();
        page = owner
            .get(&format!("{query}&before={}", page["next"].to_string().trim_matches('"')))
            .ok();
    }
    assert_eq!(ids, wanted);
}

#[test]
fn since_and_until_split_the_audit_at_one_moment() {
    let gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[LIST]));
    let first = event_of(&owner, &agent.invoke(LIST, json!({})));
    let moment = wait_for("a later event", || {
        Some(event_of(&owner, &agent.invoke(LIST, json!({})))["at"].take())
            .filter(|at| *at != first["at"])
    });
    let [later, earlier] =
        ["since", "until"].map(|key| owner.audit(&format!("{key}={}", moment.text())));
    assert_eq!(later.column("at"), [moment.text()]);
    assert_eq!([later.items(), earlier.items()].concat(), owner.audit("").items());
    for query in ["since=yesterday", "outcome=fine", "limit=many"] {
        owner.get(&format!("/audit?{query}")).refused(422, "schema_validation_failed");
    }
}

#[test]
fn an_export_holds_every_event_oldest_first() {
    let gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[LIST]));
    agent.invoke(LIST, json!({ "path": "two\nlines" })).failed("not_found");
    let export = owner.get("/audit/export").text;
    let lines: Value = export.lines().rev().map(|line| line.parse::<Value>().unwrap()).collect();
    assert_eq!(lines.column("id"), owner.audit("").column("id"));

    let verdict = owner.get("/audit/verify").ok();
    assert_eq!(verdict["events"], lines.items().len());
    assert!(export.contains(verdict["head"].text()));
}

#[test]
fn an_edited_or_removed_row_is_found() {
    for tampering in [
        "UPDATE audit SET event = replace(event, 'denied', 'ok') WHERE outcome = 'denied'",
        "DELETE FROM audit WHERE outcome = 'denied'",
        "DELETE FROM audit WHERE seq = (SELECT min(seq) FROM audit)",
    ] {
        let mut gateway = Gateway::start();
        let agent = gateway.agent("a", &[LIST]);
        agent.invoke(WRITE, file("a.txt", "")).with_status(404);
        agent.invoke(LIST, json!({})).output();
        assert_eq!(gateway.owner().get("/audit/verify").ok()["ok"], true);

        gateway.stop(Signal::SIGTERM);
        let store = rusqlite::Connection::open(gateway.place.path("state/plexus.db")).unwrap();
        assert_eq!(store.execute(tampering, []).unwrap(), 1);
        drop(store);
        gateway.start_again();
        let verdict = gateway.owner().get("/audit/verify").with_status(200);
        assert_eq!(verdict["ok"], false, "{tampering}");
        assert!(!verdict["problem"].is_null());
    }
}

#[test]
fn long_strings_are_clipped_and_no_output_is_kept() {
    let gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[VAULT_READ, VAULT_SEARCH]));
    agent.invoke(VAULT_READ, json!({ "path": "Private/Diary.md" })).output();
    let event = event_of(&owner, &agent.invoke(VAULT_SEARCH, json!({ "query": "あ".repeat(600) })));
    let kept = event["input"]["query"].text().matches('あ').count();
    assert!((450..=500).contains(&kept), "{kept} characters");
    assert!(!owner.get("/audit/export").text.contains("tomatoes"));
}

#[test]
fn no_credential_or_secret_reaches_the_audit_the_log_or_the_store() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let connect = json!({ "agentId": "waiting", "capabilities": [LIST] });
    let code = owner.post("/agents/connect", connect).ok()["code"].take();
    let agent = gateway.agent("a", &[VAULT_SEARCH]);
    let token = agent.token(VAULT_SEARCH);
    owner.post("/secrets/key", json!({ "value": "hush-hush" })).ok();
    let credentials =
        [&gateway.owner_key(), code.text(), &agent.pat, &agent.session, token["token"].text()];
    for credential in credentials {
        agent.invoke_with(&token, VAULT_SEARCH, json!({ "query": credential })).output();
        Owner::new(&gateway, &format!("{credential}x")).get("/health").with_status(401);
    }

    let stored =
        |name| String::from_utf8_lossy(&fs::read(gateway.place.path(name)).unwrap()).into_owned();
    for (name, text) in [
        ("audit", owner.get("/audit/export").text),
        ("log", gateway.log()),
        ("store", stored("state/plexus.db") + &stored("state/plexus.db-wal")),
    ] {
        for secret in credentials.into_iter().chain(["hush-hush"]) {
            assert!(!text.contains(secret), "the {name} holds {secret}");
        }
    }
}
