//! `plexus agent`: replacing an agent, its windows and limits, and its view of a source.

use super::*;
use crate::support::{VAULT_READ, ValueExt, command::assert_has};

#[cfg(target_os = "linux")]
#[test]
fn on_a_terminal_replacing_an_agent_asks_first() {
    use crate::support::terminal::Terminal;

    let Gateway { place, .. } = &with_agent();
    let connect_again = |answer| {
        let mut terminal = Terminal::start(place, "plexus agent connect bot 'obsidian.*'");
        terminal.answer("Replace bot? [y/N]", answer);
        terminal.end().stdout
    };
    assert_has(&connect_again(""), "bot stays as it was");
    run_line(place, "workspace.list").ok();
    assert_has(&connect_again("y"), "plx_enroll_");
    run_line(place, "list").fails(2, "revoked or reconnected");
    assert_has(&connect_again("n"), "ends the enrollment line");
    let unasked = Terminal::start(place, "plexus agent connect bot 'obsidian.*' --yes").end();
    assert_has(&unasked.stdout, "plx_enroll_");
}

#[test]
fn a_script_that_replaces_an_agent_is_warned() {
    let Gateway { place, .. } = &with_agent();
    let replaced = run_line(place, "agent connect bot obsidian.* --json");
    assert_has(&replaced.stderr, "Replacing it ends its credential");
    assert!(replaced.json(0)["code"].is_string());
}

#[test]
fn a_window_alone_moves_the_end_of_each_grant_and_widens_none() {
    let gateway = Gateway::start();
    let (agent, owner) = (gateway.agent("bot", &[READ, "workspace.list", WRITE]), gateway.owner());
    let write = |path| agent.invoke(WRITE, json!({ "path": path, "content": "" }));
    let limit = json!({ "pathPrefix": { "field": "path", "allow": ["drafts"] } });
    let decision =
        json!({ "action": "approve", "trustWindow": { "kind": "1h" }, "constraint": limit });
    owner.post(&format!("/pending/{}", write("drafts/a.md").pending()), decision).ok();
    run_line(&gateway.place, "grants revoke bot workspace.list").ok();

    let shown = run_line(&gateway.place, "agent edit bot --window 7d").ok();
    assert_has(&shown, r#"["drafts"]}}, and otherwise asks you"#);
    let grants = owner.get("/grants").ok()["grants"].take();
    assert_eq!(grants.as_array().unwrap().len(), 2, "{grants}");
    for id in [READ, WRITE] {
        assert_eq!(grants.find("capabilityId", id)["trustWindow"]["kind"], "7d");
    }
    write("drafts/b.md").ok();
    write("elsewhere.md").pending();
    owner.put("/agents/bot/subset", json!({ "retime": [READ] })).refused(400, "internal_error");
}

#[test]
fn a_limit_that_names_nothing_gets_a_warning() {
    let Gateway { place, .. } = &Gateway::start();
    let limited = |command: &str, folder: &str| {
        let limit = json!({ "pathPrefix": { "field": "path", "allow": [folder] } });
        run_line(place, &format!("agent {command} --constraint {VAULT_READ}={limit}")).ok()
    };
    let mistyped = limited("connect bot obsidian.*", "Projcts");
    assert_has(&mistyped, "`Projcts` in obsidian names nothing yet. Did you mean `Projects`");
    assert_has(
        &limited("edit bot", "projects"),
        "letter case and punctuation. Did you mean `Projects`?",
    );
    for right in ["Projects/", "Projects/Garden.md"] {
        assert!(!limited("edit bot", right).contains("names nothing"));
    }
}

#[test]
fn a_view_lists_files_and_leads_to_the_tags() {
    let Gateway { place, .. } = &with_agent();
    place.write("vault/Tagged.md", "#orchard");
    let view = run_line(place, "agent view bot obsidian").ok();
    assert!(view.contains("Tagged.md") && !view.contains("\ntags"), "{view}");
    assert_has(&suggested(place, &view, "agent view").ok(), "#orchard");
}

#[test]
fn an_agent_learns_how_to_follow_its_gateway_to_another_port() {
    let mut gateway = with_agent();
    gateway.stop(Signal::SIGTERM);
    run_line(&gateway.place, "list").fails(69, "another port, set PLEXUS_GATEWAY");
    let moved = Setup::default().start_in(std::mem::replace(&mut gateway.place, Place::new()), &[]);
    let url = run_line(&moved.place, "status --json").json(0)["url"].take();
    Job::start(moved.place.plexus(&["list"]).env("PLEXUS_GATEWAY", url.text())).end().ok();
}
