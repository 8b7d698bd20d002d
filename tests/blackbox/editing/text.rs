//! Changes inside one note.

use std::os::unix::fs::PermissionsExt;

use super::*;

fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

#[test]
fn every_byte_outside_a_change_stays_however_the_note_was_saved() {
    let vault = Vault::with(&[]);
    let agent = vault.trusted();
    let old = "---\nstatus: draft # mine\n---\n# Tasks\n- caf\u{e9}\n- teh bed  \n\n# Log\nend";
    let new = "---\nstatus: draft # mine\ntags:\n  - garden\n---\n# Tasks\n- caf\u{e9}\n- the bed  \n\
               - water\n\n# Log\nend";
    let forms: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| utf16(&text.replace('\n', "\r\n")),
    ];
    for saved in forms {
        vault.put("a.md", saved(old));
        let changes = batch([
            ("edit", edit("a.md", "caf\u{e9}\n- teh", "caf\u{e9}\n- the")),
            ("append", json!({ "path": "a.md", "content": "- water", "heading": "Tasks" })),
            ("properties", json!({ "path": "a.md", "addTags": ["garden"] })),
        ]);
        let made = change(&agent, "batch", changes);
        assert_eq!(fs::read(vault.path("a.md")).unwrap(), saved(new));
        vault.put("a.md", saved(&format!("{new}\nmine\n")));
        vault.undo(&made);
        assert_eq!(fs::read(vault.path("a.md")).unwrap(), saved(&format!("{old}\nmine\n")));
    }
}

#[test]
fn an_edit_that_does_not_match_once_shows_the_text_at_once_and_keeps_it_out_of_the_audit() {
    let vault =
        Vault::with(&[("a.md", "Water the \u{201c}roses\u{201d}.\nFeed one.\nFeed two.\n")]);
    let agent = vault.asking();
    let missed = call(&agent, "edit", edit("a.md", "Water the \"rose\".", "x")).failed("no_match");
    missed["message"].assert_mentions("Water the \u{201c}roses\u{201d}.");
    let twice = call(&agent, "edit", edit("a.md", "Feed", "x")).failed("ambiguous");
    ["Feed one.", "Feed two."].iter().for_each(|line| twice["message"].assert_mentions(line));
    call(&agent, "edit", edit("b.md", "Feed", "x")).failed("not_found");
    assert_eq!(vault.owner().pending(), json!([]));
    let audit = vault.owner().audit("").to_string();
    assert!(audit.contains("no_match") && !audit.contains("roses") && !audit.contains("Feed"));

    let all = json!({ "path": "a.md", "old": "Feed", "new": "Walk", "all": true });
    vault.owner().approve(&call(&agent, "edit", all.clone()).pending());
    assert_eq!(call(&agent, "edit", all).output()["replaced"], 2);
    assert!(vault.read("a.md").ends_with("Walk one.\nWalk two.\n"));
}

#[test]
fn what_cannot_be_edited_safely_is_refused_with_the_cause() {
    let vault = Vault::with(&[(".obsidian/app.json", "{}"), ("locked.md", "a"), ("dir/a.md", "a")]);
    vault.put("latin.md", b"caf\xe9 a");
    vault.put("photo.png", b"\x89PNG\0a");
    fs::set_permissions(vault.path("locked.md"), fs::Permissions::from_mode(0o444)).unwrap();
    let (agent, before) = (vault.trusted(), vault.snapshot());
    for (path, reason, words) in [
        ("latin.md", "unsupported_encoding", "save it as UTF-8"),
        ("photo.png", "wrong_kind", "binary"),
        ("locked.md", "permission_denied", "read-only"),
        ("dir", "wrong_kind", "is a folder"),
        (".obsidian/app.json", "path_confinement", "starts with a dot"),
    ] {
        call(&agent, "edit", edit(path, "a", "b")).failed(reason)["message"].assert_mentions(words);
        call(&agent, "append", file(path, "b")).failed(reason);
    }
    call(&agent, "create", file("dir/a.md", "b")).failed("already_exists");
    call(&agent, "create", file(".trash/a.md", "b")).failed("path_confinement");
    call(&agent, "create", file("dir/a.md/b.md", "b")).failed("wrong_kind");
    let bare = call(&agent, "create", file("Ideas", "b")).refused(422, "schema_validation_failed");
    bare["message"].assert_mentions("add `.md`");
    assert_eq!(vault.snapshot(), before);
}

#[test]
fn a_daily_note_follows_the_vaults_folder_format_and_template() {
    let vault = Vault::with(&[("Templates/Day.md", "# {{title}}\n\n## Tasks\n\n## Log\n")]);
    let agent = vault.trusted();
    let entry = |text| json!({ "content": text, "date": "2026-03-06", "heading": "Tasks" });
    assert_eq!(call(&agent, "daily", entry("- a")).output()["path"], "2026-03-06.md");

    let settings =
        json!({ "folder": "Journal/", "format": "YYYY/MMM Do", "template": "Templates/Day" });
    vault.put(".obsidian/daily-notes.json", settings.to_string());
    assert_eq!(call(&agent, "daily", entry("- a")).output()["created"], true);
    assert_eq!(call(&agent, "daily", entry("- b")).output()["created"], false);
    let note = vault.read("Journal/2026/Mar 6th.md");
    assert!(
        note.starts_with("# Mar 6th\n\n## Tasks\n") && note.ends_with("- a\n- b\n\n## Log\n"),
        "{note}"
    );

    for broken in ["{", r#"{"folder": "../outside"}"#] {
        vault.put(".obsidian/daily-notes.json", broken);
        let refused = call(&agent, "daily", entry("- c")).refused(503, "source_unavailable");
        refused["message"].assert_mentions("settings for daily notes");
    }
}

#[test]
fn today_is_the_owners_day() {
    let vault = Vault::with(&[]);
    let agent = vault.trusted();
    // Workers have no variables, so they follow the system's zone.
    let today = || {
        let mut date = vault.gateway.place.command("date");
        String::from_utf8(date.env_remove("TZ").arg("+%F.md").output().unwrap().stdout).unwrap()
    };
    let before = today();
    let path = call(&agent, "daily", json!({ "content": "a" })).output()["path"].take();
    assert!([before, today()].contains(&format!("{}\n", path.text())), "{path}");
}

#[test]
fn a_folder_has_the_same_changes_and_a_write_may_follow_the_agents_own_edit() {
    let vault = Vault::with(&[]);
    let place = &vault.gateway.place;
    let ids = ["read", "write", "edit", "append", "move", "delete", "batch"];
    let ids = ids.map(|name| format!("workspace.{name}"));
    let agent = vault.gateway.trusted_agent("a", &ids.each_ref().map(String::as_str));
    place.write("workspace/README.md", "See [the guide](guide.md).\n");
    place.write("workspace/guide.md", "one\n");
    place.write("workspace/old.log", "old\n");
    let before = snapshot(&place.path("workspace"));

    agent.invoke("workspace.read", at("guide.md")).output();
    agent.invoke("workspace.edit", edit("guide.md", "one", "two")).output();
    agent.invoke(WRITE, file("guide.md", "three\n")).output();
    let changes = batch([
        ("move", from_to("guide.md", "docs/Guide book.md")),
        ("append", file("Makefile", "all:")),
        ("delete", at("old.log")),
    ]);
    agent.invoke("workspace.batch", changes).output();
    assert_eq!(place.read("workspace/README.md"), "See [the guide](docs/Guide%20book.md).\n");
    assert_eq!(place.read("workspace/.trash/old.log"), "old\n");
    assert_eq!(place.read("workspace/.trash/.gitignore"), "*\n");
    let other = agent.invoke("workspace.batch", batch([("create", file("a.md", ""))]));
    other.refused(422, "schema_validation_failed")["message"].assert_mentions("edit, append, move");

    vault.owner().post("/undo", json!({ "agentId": "a", "since": "2020-01-01T00:00:00Z" })).ok();
    assert_eq!(snapshot(&place.path("workspace")), before);
}
