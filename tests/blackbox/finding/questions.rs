//! `vault.find` with a query.

use super::*;

const SYNC: &str = "---\ntags: [help]\n---\n# Sync\n\nIt copies notes between devices.\n\n## Limits\n\n\
                    Large files are left out.\n\n## Troubleshooting\n\n\
                    Conflicts are resolved by merging both versions.\n";

#[test]
fn a_question_leads_to_the_passage_and_its_heading_to_the_section() {
    let vault = Vault::of(&[
        ("Help/Sync.md", &SYNC.replace("It copies", &"It copies and copies. ".repeat(20))),
        ("Diary.md", "How do I sleep more? A conflict at work."),
        ("Bread.md", "How do I bake a loaf?"),
    ]);
    let found = vault.find(json!({ "query": "how do I resolve a sync conflict" }));
    assert_eq!(paths(&found["hits"]), ["Help/Sync.md", "Diary.md"]);
    assert_eq!((&found["total"], &found["truncated"]), (&json!(2), &json!(false)));
    let mut hit = found["hits"][0].clone();
    assert_eq!(hit["modifiedAt"].take().minutes_ahead(), 0);
    let expected = json!({
        "relativePath": "Help/Sync.md",
        "heading": "Troubleshooting",
        "line": 14,
        "snippet": "Conflicts are resolved by merging both versions.",
        "modifiedAt": null,
    });
    assert_eq!(hit, expected);
    let section = json!({ "path": hit["relativePath"], "heading": hit["heading"] });
    let section = vault.agent.invoke(VAULT_READ, section).output();
    assert_eq!(section["content"], SYNC[SYNC.find("## Trouble").unwrap()..]);
    let audit = vault.gateway.owner().audit(&format!("capability={VAULT_FIND}"));
    assert!(audit.to_string().contains("Diary.md") && !audit.to_string().contains("Bread.md"));
}

#[test]
fn names_aliases_headings_and_tags_come_before_the_body() {
    let vault = Vault::of(&[
        ("Body.md", "Some words on the kettle here."),
        ("Kettle.md", "Some words on other things here."),
        ("Alias.md", "---\naliases: [Kettle]\n---\nSome words on other things here."),
        ("Heading.md", "Some words\n## Kettle\non other things here."),
        ("Tag.md", "Some words on other things here. #kettle"),
        ("Board.canvas", r#"{"nodes":[{"width":9,"text":"Caf\u00e9 plans"}]}"#),
    ]);
    let found = vault.ask("kettles");
    assert_eq!((found.len(), &*found[4]), (5, "Body.md"));
    assert_eq!(vault.find(json!({ "query": "cafe" }))["hits"][0]["snippet"], "Café plans");
    assert_eq!(vault.ask("width nodes"), [""; 0]);
}

#[test]
fn a_date_finds_its_own_daily_note_first() {
    let vault = Vault::of(&[("2024-01-05.md", "Walked."), ("2024-05-01.md", "Walked.")]);
    for date in ["2024-01-05", "2024-05-01"] {
        assert_eq!(vault.ask(date)[0], format!("{date}.md"));
    }
}

#[test]
fn a_note_gives_the_same_hit_however_it_was_saved() {
    let vault = Vault::of(&[("a.md", SYNC)]);
    let hit = || {
        let input = json!({ "query": "merging conflicts", "tag": "help" });
        let hit = vault.find(input)["hits"][0].take();
        json!([hit["heading"], hit["line"], hit["snippet"]])
    };
    let clean = hit();
    assert_eq!(clean[1], 14);
    let utf16 = [0xfeff].into_iter().chain(SYNC.encode_utf16()).flat_map(u16::to_le_bytes);
    let with_ends = |end| SYNC.replace('\n', end).into_bytes();
    for bytes in
        [with_ends("\r\n"), with_ends("\r"), format!("\u{feff}{SYNC}").into(), utf16.collect()]
    {
        vault.write("a.md", bytes);
        assert_eq!(hit(), clean);
    }
    vault.write("a.md", b"Caf\xe9 and merging");
    let found = vault.find(json!({ "query": "café" }));
    assert_eq!((paths(&found["hits"]).len(), paths(&found["skipped"])), (0, vec!["a.md".into()]));
    assert_eq!(vault.ask("merge"), ["a.md"]);
}

#[test]
fn every_finished_edit_is_seen_with_and_without_change_notifications() {
    for switch in ["1", "0"] {
        let setup = Setup::default().variable("PLEXUS_WATCH_FILES", switch);
        let vault = Vault::started(setup, &[("a/One.md", "walnut"), (".trash/Old.md", "walnut")]);
        let at = |path: &str| vault.gateway.place.path("vault").join(path);
        assert_eq!(vault.ask("walnut"), ["a/One.md"]);
        for round in 0..20 {
            vault.write("a/One.md", format!("quince{round}"));
            assert_eq!(vault.ask(&format!("quince{round}")), ["a/One.md"]);
            assert_eq!(vault.ask(&format!("walnut quince{}", round + 19)), [""; 0]);
        }
        fs::rename(at("a"), at("b")).unwrap();
        fs::rename(at("b/One.md"), at("b/Two.md")).unwrap();
        assert_eq!(vault.ask("quince19 one"), ["b/Two.md"]);
        fs::remove_dir_all(at("b")).unwrap();
        assert_eq!(vault.find(json!({}))["total"], 0);
    }
}

#[test]
fn hidden_notes_are_not_found_or_counted_from_the_next_call_on() {
    let vault =
        Vault::of(&[("Work/a.md", "plum"), ("Work/b.md", "plum"), ("Diary/c.md", "plum #pie")]);
    let (kept, limited) =
        (vault.agent_excluding(&["Diary", "#secret"]), vault.agent_within("Work"));
    let total = |agent: &Agent| {
        agent.invoke(VAULT_FIND, json!({ "query": "plum" })).output()["total"].take()
    };
    assert_eq!([&vault.agent, &kept, &limited].map(total), [3, 2, 2]);
    vault.write("Work/b.md", "plum #secret/very");
    assert_eq!([&vault.agent, &kept, &limited].map(total), [3, 1, 2]);
    let hint = kept.invoke(VAULT_FIND, json!({ "tag": "pie" })).output()["hint"].take();
    assert_eq!(hint, "No note has the tag `pie`. Most used: none.");
    kept.invoke(VAULT_FIND, json!({ "folder": "Diary" })).failed("not_found");
}

#[test]
fn a_query_without_words_or_over_the_limit_names_its_cause() {
    let vault = Vault::of(&[("a.md", "plum")]);
    for (query, cause) in [("?!".to_owned(), "no letter or digit"), ("plum ".repeat(801), "4000")] {
        let reply = vault.agent.invoke(VAULT_FIND, json!({ "query": query }));
        reply.body["error"]["message"].assert_mentions(cause);
    }
    assert_eq!(vault.ask(&"plum ".repeat(800)), ["a.md"]);
    assert_eq!(vault.ask("\"plum\" AND (NEAR -x:* OR"), ["a.md"]);
}
