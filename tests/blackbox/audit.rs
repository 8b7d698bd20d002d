//! The audit: complete, searchable, chained, and free of secrets and content.

use std::fs;

use crate::{mac::Provider, support::*};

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

fn seen_by(owner: &Owner, query: &str) -> Value {
    owner.get(&format!("/audit/seen?agentId={query}")).ok()
}

#[test]
fn a_reads_row_names_as_many_items_as_fit_and_counts_them_all() {
    let gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[VAULT_SEARCH, READ, LIST]));
    let row = event_of(&owner, &agent.invoke(VAULT_SEARCH, json!({ "query": "tomatoes" })));
    let found = json!([{ "id": "Private/Diary.md" }, { "id": "Projects/Garden.md" }]);
    assert_eq!((&row["detail"]["seen"], &row["detail"]["seenCount"]), (&found, &json!(2)));
    assert!(!row.to_string().contains("bought"), "{row}");
    let failed = event_of(&owner, &agent.invoke(READ, json!({ "path": "absent.txt" })));
    assert_eq!(failed["detail"].get("seen"), None);

    (0..1200).for_each(|n| drop(gateway.place.write(&format!("workspace/{n:04}.txt"), "")));
    let detail = event_of(&owner, &agent.invoke(LIST, json!({})))["detail"].take();
    let named = detail["seen"].column("id");
    assert!((12_200..=12_288).contains(&detail.to_string().len()));
    assert_eq!((named[0], &detail["seenCount"]), ("0000.txt", &json!(1200)));
    assert!(detail["ms"].is_number() && detail["grantId"].is_string(), "{detail}");
    let seen = seen_by(&owner, "a&limit=5000");
    assert_eq!(seen["items"].items().len(), named.len() + 2);
    assert_eq!((&seen["unnamed"], &seen["truncated"]), (&json!(1200 - named.len()), &json!(false)));
    assert_eq!(owner.get("/audit/verify").ok()["ok"], true);
}

#[test]
fn what_an_agent_has_seen_is_listed_once_and_newest_first() {
    let gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[VAULT_READ, VAULT_SEARCH]));
    gateway.agent("b", &[VAULT_READ]).invoke(VAULT_READ, json!({ "path": "Welcome.md" })).output();
    assert_eq!(seen_by(&owner, "a"), json!({ "items": [], "unnamed": 0, "truncated": false }));
    agent.invoke(VAULT_SEARCH, json!({ "query": "tomatoes" })).output();
    let last = event_of(&owner, &agent.invoke(VAULT_READ, json!({ "path": "Projects/Garden.md" })));

    let items = seen_by(&owner, "a")["items"].take();
    assert_eq!(items.column("id"), ["Projects/Garden.md", "Private/Diary.md"]);
    let garden = json!({
        "source": "obsidian", "id": "Projects/Garden.md", "count": 2, "lastAt": last["at"],
        "capabilities": [VAULT_READ, VAULT_SEARCH],
    });
    assert_eq!(items[0], garden);
    assert_eq!(
        seen_by(&owner, "a&limit=1"),
        json!({ "items": [garden], "unnamed": 0, "truncated": true })
    );
    assert_eq!(seen_by(&owner, "a&since=2999-01-01T00:00:00Z")["items"], json!([]));

    owner.post("/agents/revoke", json!({ "agentId": "a", "delete": true })).ok();
    assert_eq!(seen_by(&owner, "a")["items"], items);
    owner.get("/audit/seen?agentId=nobody").with_status(404);
    owner.get("/audit/seen").with_status(422);
    owner.get("/audit/seen?agentId=b&since=soon").with_status(422);
}

#[test]
fn the_command_line_prints_what_was_seen_as_text() {
    let gateway = Gateway::start();
    let seen = |more: &[&str]| command::run(&gateway.place, &[&["audit", "seen"], more].concat());
    let agent = gateway.agent("a", &[LIST]);
    command::assert_has(&seen(&["--agent", "a"]).ok(), "No read returned an item");
    gateway.place.write("workspace/red\u{1b}[31m.txt", "");
    agent.invoke(LIST, json!({})).output();
    let printed = seen(&["--agent", "a", "--since", "2h"]).ok();
    assert!(printed.contains("[31m.txt") && !printed.contains('\u{1b}'), "{printed}");
    assert!(printed.ends_with(" list\n"), "{printed}");
    let listed = seen(&["--agent", "a", "--json"]).json(0);
    assert_eq!(listed["items"].column("id"), ["red\u{1b}[31m.txt"]);
    assert_eq!(
        seen(&["--agent", "a", "--since", "2999-01-01", "--json"]).json(0)["items"],
        json!([])
    );
    seen(&["--agent", "nobody"]).fails(1, "No agent is named nobody");
}

#[test]
fn a_card_that_could_send_data_out_says_what_its_agent_has_read() {
    const REMIND: &str = "apple-reminders.reminders.create";
    const SHORTCUT: &str = "shortcuts.run";
    let mut gateway = Provider::Fake.start();
    let agent = gateway.agent("a", &[VAULT_READ, LIST, WRITE, REMIND, SHORTCUT]);
    let run = agent.invoke(REMIND, json!({ "title": "Buy milk" })).pending();
    let recorded = agent.invoke(SHORTCUT, json!({ "name": "Add to shopping list" })).pending();
    let write = agent.invoke(WRITE, file("a.txt", "")).pending();
    gateway.agent("b", &[VAULT_READ]).invoke(VAULT_READ, json!({ "path": "Welcome.md" })).output();
    let before = gateway.owner().previewed(&run);
    assert_eq!(before.get("recentlyRead"), None);

    agent.invoke(VAULT_READ, json!({ "path": "Private/Diary.md" })).output();
    (0..5).for_each(|n| drop(gateway.place.write(&format!("workspace/{n}.txt"), "")));
    (0..2).for_each(|_| drop(agent.invoke(LIST, json!({})).output()));
    let card = gateway.owner().card(&run);
    let (read, sources) = (&card["recentlyRead"], &card["recentlyRead"]["sources"]);
    assert_eq!(sources.column("source"), ["workspace", "obsidian"]);
    assert_eq!((&sources[0]["count"], &read["truncated"]), (&json!(5), &json!(false)));
    assert_eq!(sources[0]["examples"], json!(["0.txt", "1.txt", "2.txt"]));
    assert_eq!(card["revision"], before["revision"]);
    assert_eq!(gateway.owner().card(&write).get("recentlyRead"), None);
    assert_eq!(gateway.owner().previewed(&recorded).get("recentlyRead"), None);
    assert!(!gateway.owner().get("/pending?brief=true").ok().to_string().contains("recentlyRead"));

    gateway.crash_and_restart();
    assert_eq!(gateway.owner().get(&format!("/pending/{run}")).ok()["recentlyRead"], *read);
    command::assert_has(&command::run(&gateway.place, &["approvals"]).ok(), "read 6 items in ");
    let printed = command::run(&gateway.place, &["approvals", "--full"]).ok();
    command::assert_has(&printed, &format!("{}: 5 items", sources[0]["label"].text()));
    command::assert_has(&printed, "Private/Diary.md");
}
