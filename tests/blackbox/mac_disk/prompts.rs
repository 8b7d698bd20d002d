//! A folder that blocks behind a permission prompt, or is refused.

use super::*;
use crate::support::terminal::Terminal;

const NOTES: [(&str, &str); 2] = [("Plan.md", "plan"), ("Private/Diary.md", "diary")];
const PROMPT: &str = "a permission prompt may be waiting";
const PANE: &str = "Privacy & Security > Files & Folders";

#[track_caller]
fn assert_unavailable(reply: Reply, words: &str) {
    reply.refused(503, "source_unavailable")["message"].assert_mentions(words);
}

fn wait_to_read(agent: &Agent) {
    wait_until("the folder to open", || read(agent, "Plan.md").body["ok"] == true);
}

#[test]
fn a_worker_waits_behind_a_prompt_without_a_restart_and_calls_are_told() {
    MacDisk::with(&NOTES, |disk, gateway| {
        let (agent, owner) = (agent(gateway, json!({})), gateway.owner());
        disk.set_mode("prompt-worker");
        assert_unavailable(read(&agent, "Plan.md"), PROMPT);
        let health = owner.wait_for_health("obsidian", says(PROMPT));
        assert_eq!(health["worker"]["state"], "starting");
        assert_unavailable(read(&agent, "Plan.md"), PROMPT);
        agent.invoke(LIST, json!({})).ok();

        disk.set_mode("");
        wait_to_read(&agent);
        let health = owner.health("obsidian");
        assert_eq!((&health["status"], &health["worker"]["restarts"]), (&json!("ok"), &json!(0)));
    });
}

#[test]
fn the_gateway_starts_serves_and_stops_while_a_prompt_waits() {
    MacDisk::with(&NOTES, |disk, gateway| {
        let first = agent(gateway, json!({ "exclude": { "obsidian": ["Private"] } }));
        read(&first, "Plan.md").ok();
        gateway.stop(Signal::SIGTERM);
        disk.set_mode("prompt");
        gateway.start_again();

        let (agent, owner) = (Agent::begin(gateway, &first.pat), gateway.owner());
        owner.wait_for_health("obsidian", says(PROMPT));
        assert_unavailable(read(&agent, "Plan.md"), PROMPT);
        agent.invoke(LIST, json!({})).ok();
        let add = |path| {
            owner.post(
                "/sources",
                json!({ "id": "more", "kind": "workspace-dir", "route": { "path": path } }),
            )
        };
        assert!(add(disk.vault()).text.contains(PROMPT));
        let listing = owner.get(&format!("/folders?path={}", disk.vault().display()));
        assert!(listing.text.contains(PROMPT), "{}", listing.text);
        add(gateway.place.folder("more")).ok();
        assert!(gateway.stop(Signal::SIGTERM).success());
    });
}

#[test]
fn at_a_terminal_adding_a_source_waits_for_the_answer() {
    MacDisk::with(&NOTES, |disk, gateway| {
        disk.set_mode("prompt");
        let add = format!("plexus source add workspace-dir --path {}", disk.vault().display());
        let mut terminal = Terminal::start(&gateway.place, &add);
        terminal.answer("Answer any prompt on the screen.", "");
        disk.set_mode("");
        assert!(terminal.end().ok().contains("Added workspace-dir"));
    });
}

#[test]
fn a_refusal_names_the_pane_loses_no_exclusion_and_ends_with_no_restart() {
    MacDisk::with(&NOTES, |disk, gateway| {
        let agent = agent(gateway, json!({ "exclude": { "obsidian": ["Private"] } }));
        read(&agent, "Plan.md").ok();
        agent.invoke(LIST, json!({})).ok();
        for mode in ["refuse", "refuse-open"] {
            disk.set_mode(mode);
            let refused = read(&agent, "Plan.md").text;
            assert!(refused.contains(PANE), "{refused}");
            gateway.owner().wait_for_health("obsidian", says(PANE));
            agent.invoke(LIST, json!({})).ok();

            disk.set_mode("");
            read(&agent, "Plan.md").ok();
            read(&agent, "Private/Diary.md").failed("not_found");
        }
    });
}
