//! The lock as an agent's shell and the owner's scripts meet it.

use super::*;

#[test]
fn an_agent_with_a_shell_cannot_approve_itself_and_is_told_to_ask_its_person() {
    let (gateway, _) = locked();
    let (agent, place) = (scribe(&gateway, json!({})), &gateway.place);
    let waiting = run(place, &[WRITE, "plan.md", "Mine.", "--no-wait"]);
    let over_http = agent.invoke(WRITE, file("plan.md", "Mine.")).text;
    for told in [&waiting.stderr, &over_http] {
        assert_has(told, "ask your person");
        assert!(!told.contains("plexus approv") && !told.contains("plexus console"), "{told}");
    }
    let id = gateway.owner().pending()[0]["pendingId"].take();
    gateway.owner().previewed(id.text());
    for line in [
        format!("approve {}", id.text()),
        format!("approve {} --window 1h", id.text()),
        "approve --all --yes".into(),
        format!("agent edit scribe --standing {WRITE}"),
        format!("agent connect other {WRITE}"),
        "source add workspace-dir --path .".into(),
        "source reconfigure workspace --authorized-dir .".into(),
        "source remove obsidian".into(),
        "approvals --reveal".into(),
        "changes".into(),
        "undo --agent scribe --since 1h".into(),
    ] {
        let arguments = Vec::from_iter(line.split(' '));
        run(place, &arguments).fails(77, "An agent should ask its person");
    }
    let refused = run(place, &["resume", "--json"]).json(77);
    assert_eq!(refused["error"]["code"], "owner_locked");
    piped(&gateway, "a good guess", &["approve", id.text()])
        .fails(77, "not the owner's passphrase");
    piped(&gateway, "my own words", &["passphrase", "set"]).fails(1, "set already");
    assert!(!place.has("workspace/plan.md"));
    assert_eq!(gateway.owner().audit("type=auth.refused").items().len(), 14);

    piped(&gateway, PASSPHRASE, &["approve", id.text()]).ok();
    assert_eq!(place.read("workspace/plan.md"), "Mine.");
}

#[test]
fn only_the_owner_stores_or_removes_a_password() {
    let (gateway, _) = locked();
    let (place, add) = (&gateway.place, ["browser", "password", "add", "hotel", "example.com"]);
    let typed = std::fs::File::open(place.write("typed", "hush-hush")).unwrap();
    Job::start(place.plexus(&add).stdin(typed)).end().fails(77, "An agent should ask its person");
    assert!(!place.has("state/secrets"));

    piped(&gateway, format!("{PASSPHRASE}\n hush-hush\n"), &add).ok();
    assert_has(&run(place, &["browser", "password", "list"]).ok(), "https://example.com");
    run(place, &["browser", "password", "remove", "hotel"]).fails(77, "should ask its person");
    assert_eq!(place.read("state/secrets/hotel"), " hush-hush");
}

#[test]
fn looking_and_taking_away_ask_for_nothing() {
    let (gateway, _) = locked();
    let limit = json!({ "pathPrefix": { "field": "path", "allow": ["drafts"] } });
    let agent = scribe(&gateway, json!({ "constraints": { READ: limit } }));
    agent.invoke(WRITE, file("a.md", "")).pending();
    for line in [
        "status",
        "approvals",
        "audit",
        "deny --all --yes",
        &format!("agent edit scribe --constraint {WRITE}={limit}"),
        &format!("agent edit scribe --ask {LIST} --remove {READ}"),
        "hide workspace.*",
        "source disable obsidian",
        "pause",
        "agent revoke scribe",
        "key rotate",
    ] {
        run(&gateway.place, &Vec::from_iter(line.split(' '))).ok();
    }
    assert_eq!(gateway.owner().audit("type=auth.refused"), json!([]));
}

#[test]
fn a_script_pipes_the_passphrase_first_and_then_what_the_command_reads() {
    let gateway = setup().start();
    let connect = ["agent", "connect", "scribe", WRITE, "--json"];
    let first = piped(&gateway, format!("\u{feff}{PASSPHRASE}\r\n"), &connect);
    assert_has(&first.stderr, "plx_recovery_");
    paste(&gateway.place, first.json(0)["command"].text()).ok();

    run(&gateway.place, &[WRITE, "a.md", "Mine.", "--no-wait"]).fails(75, "waits");
    piped(&gateway, format!("{PASSPHRASE}\ny\n"), &["approve", "--all"]).ok();
    assert_eq!(gateway.place.read("workspace/a.md"), "Mine.");
    piped(&gateway, format!("{PASSPHRASE}\nthe key\n"), &["source", "secret", "token"]).ok();
    assert_has(&gateway.place.read("state/secrets/token"), "the key");
    for line in [
        "agent edit scribe --add workspace.*",
        "changes",
        "undo --agent scribe --since 1h",
        "expose workspace.*",
        "source enable obsidian",
        "source restart obsidian",
        "source reconfigure obsidian --label Notes",
        "source reconfigure workspace --authorized-dir ../vault",
        "source remove obsidian",
        "agent revoke scribe --delete",
    ] {
        piped(&gateway, PASSPHRASE, &Vec::from_iter(line.split(' '))).ok();
    }
    assert_eq!(gateway.owner().audit("type=auth.refused"), json!([]));

    let change = ["passphrase", "change", "--json"];
    piped(&gateway, "", &["resume"]).fails(64, "first line of standard input is empty");
    piped(&gateway, b"\xFF\xFEa\0", &["resume"]).fails(64, "UTF-8");
    piped(&gateway, PASSPHRASE, &change[..2]).fails(64, "second line");
    let code = piped(&gateway, format!("{PASSPHRASE}\nother words"), &change).json(0);
    let reset = format!("{}\n{PASSPHRASE}\n", code["recoveryCode"].text());
    piped(&gateway, reset, &["passphrase", "reset"]).ok();
    ticket(&gateway.owner());
}

#[test]
fn status_and_doctor_say_how_the_lock_stands() {
    let (off, unset, (on, _)) = (Gateway::start(), setup().start(), locked());
    for (gateway, state, words) in [
        (&off, "off", "lock is off"),
        (&unset, "no_passphrase", "no passphrase"),
        (&on, "on", "lock is on"),
    ] {
        assert_eq!(run(&gateway.place, &["status", "--json"]).json(0)["ownerLock"], state);
        assert_has(&run(&gateway.place, &["status"]).ok(), words);
        assert_has(&run(&gateway.place, &["doctor", "workspace"]).stdout, words);
    }
    let doctor = ["doctor", "workspace", "--json"];
    assert_eq!(run(&on.place, &doctor).json(1)["sources"][0]["verdict"], "not_tried");
    assert_eq!(piped(&on, PASSPHRASE, &doctor).json(0)["sources"][0]["verdict"], "works");
}

#[test]
fn excluding_needs_no_passphrase_but_near_matches_and_lifting_do() {
    let (gateway, _) = locked();
    scribe(&gateway, json!({}));
    let edit = |flag, what| ["agent", "edit", "scribe", flag, what];
    let said = run(&gateway.place, &edit("--exclude", "obsidian=Privat")).ok();
    assert!(said.contains("matches nothing") && !said.contains("Private"), "{said}");
    run(&gateway.place, &edit("--include", "obsidian=Privat")).fails(77, "passphrase");
    run(&gateway.place, &["exclusions", "--check"]).fails(77, "passphrase");
    assert_has(&piped(&gateway, PASSPHRASE, &["exclusions", "--check"]).ok(), "`Private`");
    piped(&gateway, PASSPHRASE, &edit("--include", "obsidian=Privat")).ok();
}
