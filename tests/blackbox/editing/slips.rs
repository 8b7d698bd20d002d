//! Inputs that are nearly right: they work, or the error says what to give.

use super::*;
use crate::support::command::{connect, run};

const FIND: &str = "obsidian.vault.find";
const GARDEN: &str = "Notes/Garden.md";

#[test]
fn an_empty_optional_input_counts_as_absent_unless_it_has_a_meaning() {
    let vault = Vault::with(&[(GARDEN, "tomatoes\n")]);
    let agent = vault.gateway.trusted_agent("f", &[FIND, VAULT_READ, "workspace.write"]);
    let found = agent.invoke(FIND, json!({ "query": "", "modifiedSince": "", "limit": "" }));
    assert_eq!(found.output()["hits"].column("relativePath"), [GARDEN]);
    let read = json!({ "path": GARDEN, "charset": "", "startLine": "", "cursor": "" });
    assert_eq!(agent.invoke(VAULT_READ, read).output()["content"], "tomatoes\n");
    let wrong = agent.invoke(FIND, json!({ "limit": "", "modifiedSince": "soon" }));
    wrong.refused(422, "schema_validation_failed")["message"].assert_mentions("`modifiedSince`");
    let guarded = json!({ "path": "a.md", "content": "", "encoding": "", "ifVersion": "" });
    agent.invoke("workspace.write", guarded).failed("changed_since_read");

    let editor = vault.trusted();
    call(&editor, "edit", edit(GARDEN, "", "x")).refused(422, "schema_validation_failed");
    let filled = json!({ "path": GARDEN, "old": "toes", "new": "", "all": "", "to": "" });
    change(&editor, "batch", batch([("edit", filled)]));
    assert_eq!(vault.read(GARDEN), "toma\n");
}

#[test]
fn a_near_miss_names_the_path_that_was_meant() {
    let vault = Vault::with(&[(GARDEN, "tomatoes\n")]);
    let agent = vault.trusted();
    let mut slips = vec!["Notes/Garden", "Notes/Garden.md#Tasks", "Notes/Garden.md:12"];
    // A Mac's file system finds a name in any case.
    if !vault.path("notes").exists() {
        slips.push("notes/garden.md");
        let found = vault.gateway.agent("f", &[FIND]).invoke(FIND, json!({ "folder": "notes" }));
        found.failed("not_found")["message"].assert_mentions("You may mean `Notes`.");
    }
    for path in slips {
        for reply in [agent.invoke(VAULT_READ, at(path)), call(&agent, "delete", at(path))] {
            reply.failed("not_found")["message"].assert_mentions("You may mean `Notes/Garden.md`.");
        }
    }
    let bare = agent.invoke(VAULT_READ, at("Garden")).failed("not_found");
    bare["message"].assert_mentions("`[[Garden]]`");
}

#[test]
fn nothing_hidden_or_outside_a_limit_is_suggested() {
    let vault = Vault::with(&[(GARDEN, "#health"), ("Diary/Day.md", ""), ("Open/Plan.md", "")]);
    let limit = json!({ VAULT_READ: { "pathPrefix": { "field": "path", "allow": ["Open/Plan", "Plan"] } } });
    let limited = vault.agent(json!({ "agentId": "b", "constraints": limit }));
    let excluded = vault.agent(json!({ "exclude": { "obsidian": ["Diary", "#health"] } }));
    for (agent, paths) in [
        (limited, &["Open/Plan", "Plan"][..]),
        (excluded, &["Notes/Garden", "Garden", "diary/day.md", "Day"]),
    ] {
        for path in paths {
            let error = agent.invoke(VAULT_READ, at(path)).failed("not_found");
            assert_eq!(error["message"], format!("`{path}` does not exist."));
        }
    }
}

#[test]
fn a_change_that_is_given_a_link_asks_for_the_path() {
    let vault = Vault::with(&[("Plan.md", "one")]);
    let (agent, link) = (vault.trusted(), "[[Plan]]");
    for (op, input) in [
        ("edit", edit(link, "one", "two")),
        ("append", file(link, "two")),
        ("move", from_to(link, "Other.md")),
        ("delete", at(link)),
    ] {
        call(&agent, op, input).body["error"]["message"].assert_mentions("Give the `relativePath`");
    }
}

#[test]
fn a_bad_path_in_any_field_is_refused_in_whole_sentences() {
    let gateway = Gateway::start();
    let found = gateway.agent("f", &[FIND]).invoke(FIND, json!({ "folder": "/Notes/" }));
    let expected = "The field `folder` is refused. The path is absolute. Give a path inside the \
                    source's folder, such as `notes/plan.md`.";
    assert!(found.failed("path_confinement")["message"].text().ends_with(expected));
}

#[test]
fn a_failed_command_says_what_became_of_its_bare_values() {
    let Gateway { place, .. } = &Gateway::start();
    connect(place, &["bot", "obsidian.*"]);
    run(place, &[FIND, "plant", "limit=5", "tomatoes"])
        .fails(1, "`plant` as `query`, `tomatoes` as `folder`. Put a phrase in quotes");
    run(place, &[VAULT_SEARCH, "plant", "tomatoes"]).fails(64, "`tomatoes` as `limit`");
    run(place, &[FIND, "plant", "Projects"]).ok();
}
