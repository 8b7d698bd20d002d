//! Files that iCloud has taken off the disk.

use super::*;

const NOTES: [(&str, &str); 5] = [
    ("Plan.md", "tomatoes"),
    ("Home.md", "[[Plan]]"),
    ("Old/Away.md", "tomatoes for the [[Plan]]"),
    ("Old/Diary.md", "tomatoes #private"),
    ("Old/photo.png", "pixels"),
];
const EVICTED: [&str; 3] = ["Old/Away.md", "Old/Diary.md", "Old/photo.png"];

fn search(agent: &Agent, capability: &str) -> Value {
    agent.invoke(capability, json!({ "query": "tomatoes" })).output()
}

#[test]
fn searches_skip_and_count_evicted_notes_until_a_read_downloads_them() {
    MacDisk::with(&NOTES, |disk, gateway| {
        disk.evict(&EVICTED);
        let agent = agent(gateway, json!({}));
        let links = || agent.invoke(VAULT_LINKS, json!({ "path": "Plan.md" })).output();
        for output in [search(&agent, VAULT_SEARCH), search(&agent, VAULT_FIND), links()] {
            assert_eq!(output["skippedCount"], 2, "{output}");
            output["skipped"][0]["reason"].assert_mentions("in iCloud and not downloaded");
        }
        let found = agent.invoke(VAULT_FIND, json!({ "query": "my diary" })).output();
        assert_eq!(found["skipped"].column("relativePath"), ["Old/Diary.md", "Old/Away.md"]);
        assert_eq!(read(&agent, "Old").output()["entries"].column("name").len(), 3);
        assert_eq!(disk.opened(), [""; 0]);

        disk.set_mode("no-downloads");
        read(&agent, "Old/Away.md").failed("io")["message"].assert_mentions("in iCloud");
        disk.set_mode("");
        assert_eq!(read(&agent, "Old/Away.md").output()["content"], NOTES[2].1);
        for output in [search(&agent, VAULT_SEARCH), search(&agent, VAULT_FIND)] {
            assert!(output["hits"].column("relativePath").contains(&"Old/Away.md"), "{output}");
            assert_eq!(output["skippedCount"], 1);
        }
        assert_eq!(links()["backlinks"].column("relativePath"), ["Home.md", "Old/Away.md"]);
        assert_eq!(disk.opened(), ["Old/Away.md"]);
    });
}

#[test]
fn under_a_tag_exclusion_an_evicted_note_is_hidden_until_its_tags_are_read() {
    MacDisk::with(&NOTES, |disk, gateway| {
        disk.evict(&EVICTED);
        let agent = agent(gateway, json!({ "exclude": { "obsidian": ["#private"] } }));
        let links = agent.invoke(VAULT_LINKS, json!({ "path": "Plan.md" })).output();
        for output in [search(&agent, VAULT_SEARCH), search(&agent, VAULT_FIND), links] {
            assert!(!output.to_string().contains("Old/"), "{output}");
        }
        assert_eq!(read(&agent, "Old").output()["entries"].column("name"), ["photo.png"]);
        assert_eq!(disk.opened(), [""; 0]);

        disk.set_mode("no-downloads");
        read(&agent, "Old/Diary.md").failed("not_found");
        disk.set_mode("");
        read(&agent, "Old/Diary.md").failed("not_found");
        read(&agent, "Old/Away.md").ok();
    });
}

#[test]
fn a_change_downloads_only_its_own_file_and_a_move_asks_about_the_others() {
    MacDisk::with(&NOTES, |disk, gateway| {
        disk.evict(&EVICTED);
        let (agent, owner) = (agent(gateway, json!({})), gateway.owner());
        let edit = json!({ "path": "Old/Away.md", "old": "tomatoes", "new": "beans" });
        disk.set_mode("no-downloads");
        agent.invoke(EDIT, edit.clone()).failed("io");
        disk.set_mode("");
        let edited = agent.invoke(EDIT, edit).ok();
        assert_eq!(disk.text("Old/Away.md"), "beans for the [[Plan]]");
        disk.evict(&EVICTED);
        undo(gateway, &edited["auditId"]);
        assert_eq!(disk.text("Old/Away.md"), NOTES[2].1);
        assert_eq!(disk.opened(), ["Old/Away.md"]);

        disk.evict(&EVICTED);
        for (capability, input, warning) in [
            (MOVE, json!({ "from": "Old", "to": "Older" }), "only in iCloud are not updated"),
            (DELETE, json!({ "path": "Older" }), "cannot be undone"),
        ] {
            let pending = agent.invoke(capability, input.clone()).pending();
            let card = owner.previewed(&pending).to_string();
            assert!(card.contains(warning) && card.contains("2 notes"), "{card}");
            owner.approve(&pending);
            let skipped = agent.invoke(capability, input).output()["notesSkipped"].as_u64();
            assert_eq!(skipped, (capability == MOVE).then_some(2));
        }
        assert_eq!(disk.text(".trash/Older/Diary.md"), NOTES[3].1);
        assert_eq!(disk.opened(), [""; 0]);
    });
}
