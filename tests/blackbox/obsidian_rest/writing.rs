use std::thread;

use super::*;

#[test]
fn a_replacement_is_shown_as_one_and_runs_only_on_the_note_that_was_shown() {
    let rig = Rig::start();
    let (owner, agent) = (rig.gateway.owner(), rig.gateway.agent("a", &[WRITE]));
    rig.plugin.put("Plan.md", "# Plan\ndig\nsow\n");
    let write = || agent.invoke(WRITE, file("Plan.md", "# Plan\nharvest\n"));
    let pending = write().pending();
    let preview = &owner.card(&pending)["preview"];
    assert_eq!(preview["summary"], "Replace the whole of Plan.md");
    preview["diff"].assert_mentions("-dig\n-sow\n+harvest\n");
    preview["warnings"][0].assert_mentions("Lines lost or changed: 2 of 3");

    rig.plugin.put("Plan.md", "edited meanwhile");
    owner.approve(&pending);
    write().failed("changed_since_approval");
    assert_eq!(rig.plugin.note("Plan.md").unwrap(), "edited meanwhile");

    owner.approve(&write().pending());
    assert_eq!(write().output(), json!({ "ok": true }));
    assert_eq!(rig.plugin.note("Plan.md").unwrap(), "# Plan\nharvest\n");

    let pending = agent.invoke(WRITE, file("New.md", "text")).pending();
    assert_eq!(owner.card(&pending)["preview"]["summary"], "Create New.md");
}

#[test]
fn an_append_shows_the_added_text_and_survives_an_edit() {
    let rig = Rig::start();
    let (owner, agent) = (rig.gateway.owner(), rig.gateway.agent("a", &[APPEND]));
    rig.plugin.put("Log.md", "one");
    let append = || agent.invoke(APPEND, file("Log.md", "- watered"));
    let pending = append().pending();
    let preview = &owner.card(&pending)["preview"];
    assert_eq!([&preview["summary"], &preview["text"]], ["Append to Log.md", "- watered"]);
    rig.plugin.put("Log.md", "one\ntwo");
    owner.approve(&pending);
    append().output();
    assert_eq!(rig.plugin.note("Log.md").unwrap(), "one\ntwo\n- watered");
}

#[test]
fn text_is_stored_as_it_was_sent_in_any_locale() {
    let rig = Rig::with(Setup::default().variable("LC_ALL", "C"), Plugin::start());
    for content in ["", "{ \"a\": 1 }", "\u{feff}marked\r\n", &"long 中\n".repeat(300_000)] {
        rig.change(WRITE, "New/a.json", content).output();
        assert!(rig.plugin.note("New/a.json").unwrap() == content, "{content:.20}");
    }
    rig.change(APPEND, "Daily/today.md", "中").output();
    assert_eq!(rig.at(READ, "Daily/today.md").output(), "中");
    assert!(!rig.gateway.owner().audit("limit=1000").to_string().contains("marked"));
}

#[test]
fn appends_at_the_same_time_lose_nothing() {
    let rig = Rig::start();
    let lines: Vec<_> = ('a'..='p').map(String::from).collect();
    thread::scope(|scope| {
        for line in &lines {
            scope.spawn(|| rig.change(APPEND, "Log.md", line).output());
        }
    });
    let note = rig.plugin.note("Log.md").unwrap();
    let mut kept: Vec<_> = note.lines().collect();
    kept.sort_unstable();
    assert_eq!(kept, lines);
}

#[test]
fn a_change_that_would_land_elsewhere_or_do_damage_is_not_sent() {
    let rig = Rig::start();
    rig.plugin.put("Inbox/a.md", "# H\n");
    rig.plugin.put("old.md", b"caf\xe9");
    for path in ["Inbox/a.md/heading/H", "Inbox/a.md/frontmatter/tags", "Inbox/a.md/b", "Inbox"] {
        rig.at(READ, path).failed("wrong_kind");
        rig.change(WRITE, path, "x").failed("wrong_kind");
        rig.change(APPEND, path, "x").failed("wrong_kind");
    }
    rig.change(APPEND, "old.md", "x").failed("unsupported_encoding");
    assert!(rig.plugin.requests().iter().all(|request| request.method == "GET"));
}

#[test]
fn a_folder_named_like_a_part_of_a_note_works_as_far_as_the_plugin_allows() {
    let rig = Rig::start();
    rig.plugin.put("City/block/a.md", "old");
    rig.change(WRITE, "City/block/a.md", "new").output();
    assert_eq!(rig.at(READ, "City/block/a.md").output(), "new");
    let error = rig.change(WRITE, "City/block/b.md", "new").failed("upstream");
    error["message"].assert_mentions("folder named `block`");
}

#[test]
fn a_secret_in_a_note_is_masked_everywhere_and_the_mask_is_never_saved() {
    let rig = Rig::start();
    let (owner, asking) = (rig.gateway.owner(), rig.gateway.agent("a", &[WRITE]));
    for (secret, mask) in [(plugin::KEY, "[secret]"), (&rig.gateway.owner_key(), "plx_live_…")] {
        let note = format!("key {secret}\n");
        rig.plugin.put("Keys.md", &note);
        let read = rig.at(READ, "Keys.md").output();
        assert_eq!(read, format!("key {mask}\n"));
        let found = rig.search("key").output().to_string();
        assert!(found.contains(mask) && !found.contains(secret), "{found}");
        let card = owner.card(&asking.invoke(WRITE, file("Keys.md", &secret[..4])).pending());
        card["preview"]["diff"].assert_mentions(&format!("-key {mask}\n"));

        let edited = format!("{}more\n", read.text());
        rig.change(WRITE, "Keys.md", &edited).failed("permission_denied");
        let card = owner.card(&asking.invoke(WRITE, file("Keys.md", &edited)).pending());
        card["previewError"].assert_mentions("would save the mask");
        assert_eq!(rig.plugin.note("Keys.md").unwrap(), note);

        rig.change(APPEND, "Keys.md", "more").output();
        assert_eq!(rig.plugin.note("Keys.md").unwrap(), note + "more");
        rig.change(WRITE, "Keys.md", "no key").output();
        // Once the secret is gone, its mask is only text.
        rig.change(WRITE, "Keys.md", &edited).output();
        assert!(!(owner.audit("limit=1000").to_string() + &rig.gateway.log()).contains(secret));
    }
}

#[test]
fn a_note_is_changed_only_under_its_exact_spelling() {
    let rig = Rig::start();
    rig.plugin.act_as_version_3();
    rig.plugin.put("Daily/Inbox.md", "all my ideas\n");
    for path in ["Daily/inbox.md", "daily/Inbox.md"] {
        for id in [APPEND, WRITE] {
            let error = rig.change(id, path, "one more").failed("not_found");
            error["message"].assert_mentions("`Daily/Inbox.md`");
        }
    }
    rig.change(APPEND, "Daily/Inbox.md", "one more").output();
    assert_eq!(rig.plugin.note("Daily/Inbox.md").unwrap(), "all my ideas\none more");
}

#[test]
fn a_write_over_an_unseen_save_is_refused_and_an_append_does_not_hide_that() {
    let rig = Rig::start();
    rig.plugin.put("Log.md", "one");
    rig.at(READ, "Log.md").output();
    rig.change(APPEND, "Log.md", "two").output();
    rig.change(WRITE, "Log.md", "three").output();

    rig.plugin.put("Log.md", "by a person\n");
    rig.change(APPEND, "Log.md", "four").output();
    rig.change(WRITE, "Log.md", "five").failed("changed_since_read");
    assert_eq!(rig.at(READ, "Log.md").output(), "by a person\nfour");
    rig.change(WRITE, "Log.md", "five").output();
}

#[test]
fn a_read_of_the_vaults_folder_holds_a_write_through_the_plugin() {
    let rig = Rig::start();
    let agent = rig.gateway.trusted_agent("both", &[VAULT_READ, WRITE]);
    agent.invoke(VAULT_READ, json!({ "path": "Welcome.md" })).output();
    rig.plugin.put("Welcome.md", "by a person");
    agent.invoke(WRITE, file("Welcome.md", "by the agent")).failed("changed_since_read");
}
