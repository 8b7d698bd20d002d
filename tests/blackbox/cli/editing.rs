//! Giving agents a vault to edit, and how they and their cards look on the command line.

use super::{run_line, with_editor};
use crate::support::{
    Gateway, Place, Setup, Signal, ValueExt, WRITE,
    command::{Job, assert_has, connect, run},
    json,
};

const EDITS: &str = "obsidian-edit.*";

fn editable() -> Gateway {
    Setup::default().start_in(Place::new(), &["--vault", "../vault", "--edit"])
}

#[test]
fn editing_never_stays_on_a_vault_that_is_no_longer_read() {
    let mut gateway = editable();
    gateway.stop(Signal::SIGTERM);
    let place = &gateway.place;
    place.folder("other");
    run_line(place, "serve --port 0 --edit").fails(64, "--vault");
    run_line(place, "serve --port 0 --vault missing").fails(1, "--vault: ");
    for (flags, folder, enabled, warns) in [
        ("", "vault", true, false),
        ("--vault ../vault/", "vault", true, false),
        ("--vault ../other", "vault", false, true),
        ("--vault ../vault", "vault", false, false),
        ("--vault ../other --edit", "other", true, false),
    ] {
        let mut serve =
            Job::start(place.plexus(&["serve", "--port", "0"]).args(flags.split_whitespace()));
        let said = serve.wait_to_say("Plexus runs");
        assert_eq!(said.contains("obsidian-edit is now disabled"), warns, "{flags}: {said}");
        let sources = run_line(place, "source list --json").json(0)["sources"].take();
        let editing = sources.find("id", "obsidian-edit");
        assert_eq!(editing["enabled"], enabled, "{flags}");
        editing["route"]["vaultPath"].assert_mentions(&format!("/{folder}"));
        serve.stop(Signal::SIGTERM).ok();
    }
}

#[test]
fn adding_the_source_gives_no_agent_anything_and_parting_the_two_warns() {
    let Gateway { place, .. } = &super::with_agent();
    let edit = ["obsidian-edit.edit", "Welcome.md", "Start", "Begin", "--no-wait"];
    let added = run_line(place, "source add obsidian-edit --vault-path ../vault");
    assert_eq!(added.stderr, "");
    assert_has(&added.ok(), "agent edit bot --add 'obsidian-edit.*'");
    run(place, &edit).fails(1, "You have no capability");
    let access = run(place, &["agent", "edit", "bot", "--add", EDITS]).ok();
    let rows = Vec::from_iter(access.lines().filter(|row| row.starts_with("obsidian-edit.")));
    assert!(rows.len() == 8 && rows.iter().all(|row| row.ends_with("each time")), "{access}");
    run(place, &edit).fails(75, "waits");

    place.folder("other");
    run_line(place, "source reconfigure obsidian --vault-path ../other")
        .fails(0, "source disable obsidian-edit");
    assert_eq!(run_line(place, "source list").stderr, "");
}

#[test]
fn one_path_limit_holds_for_every_kind_of_change() {
    let Gateway { place, .. } = &editable();
    let limit = r#"={"pathPrefix":{"field":"path","allow":["Projects"]}}"#;
    connect(
        place,
        &[
            "bot",
            "obsidian.*",
            EDITS,
            "--standing",
            EDITS,
            "--constraint",
            &format!("{EDITS}{limit}"),
        ],
    );
    assert!(!run_line(place, "agent edit bot").ok().contains("Warning"));
    for outside in [
        "obsidian-edit.move Projects/Garden.md Garden.md",
        "obsidian-edit.move Welcome.md Projects/Welcome.md",
        "obsidian-edit.daily Rain.",
        r#"obsidian-edit.batch [{"op":"delete","path":"Welcome.md"}]"#,
    ] {
        let refused = run_line(place, &format!("{outside} --no-wait"));
        assert!(refused.stderr.contains("outside the"), "{refused:?}");
    }
    assert_eq!(run_line(place, "changes --json").json(0)["changes"], json!([]));
    run_line(place, "obsidian-edit.move Projects/Garden.md Projects/Plot.md").ok();

    let uneven = format!("agent connect other workspace.* --constraint {WRITE}{limit}");
    assert_has(&run_line(place, &uneven).ok(), "does not hold for workspace.");
}

#[test]
fn lists_and_objects_are_given_as_words() {
    let Gateway { place, .. } = &with_editor();
    let properties = "obsidian-edit.properties Welcome.md";
    run_line(place, &format!(r#"{properties} addTags=a1 addTags=b2 set={{"done":true}}"#)).ok();
    run_line(place, &format!(r#"{properties} removeTags=["a1"]"#)).ok();
    run(place, &["obsidian-edit.append", "Welcome.md", "content=- milk"]).ok();
    let note = place.read("vault/Welcome.md");
    assert!(["b2", "done: true", "- milk"].iter().all(|it| note.contains(it)), "{note}");
    assert!(!note.contains("a1"), "{note}");
    run_line(place, &format!("{properties} --add-tags c")).fails(64, "key=value");
    run_line(place, &format!("{properties} add-tags=c")).fails(64, "did you mean `addTags`");
    run_line(place, "obsidian-edit.edit Welcome.md gardn x").fails(1, "│ ");
    assert_has(&run_line(place, "obsidian-edit.edit --help").ok(), "<path> <old> <new> [all]");
}

#[test]
fn a_batch_is_one_card_with_every_diff_and_edits_to_one_note_do_not_collide() {
    let Gateway { place, .. } = &editable();
    connect(place, &["bot", "obsidian.*", EDITS]);
    let tag = |path| json!({ "op": "properties", "path": path, "addTags": ["garden"] });
    let changes = json!(["Welcome.md", "Projects/Garden.md"].map(tag)).to_string();
    run(place, &["obsidian-edit.batch", &changes, "--no-wait"]).fails(75, "waits");
    run_line(place, "obsidian-edit.edit Projects-old/Shed.md door wall --no-wait")
        .fails(75, "waits");
    run_line(place, "obsidian-edit.edit Projects-old/Shed.md Shed Hut --no-wait")
        .fails(75, "waits");
    let cards = run_line(place, "approvals").ok();
    for words in ["has 2 parts", "+++ b/Welcome.md", "+++ b/Projects/Garden.md"] {
        assert_has(&cards, words);
    }
    assert!(!cards.contains("addTags") && !cards.contains("the same file"), "{cards}");
    assert_has(&run_line(place, "approvals --full").ok(), "addTags");
    run_line(place, "approve --all --yes").ok();
    assert_eq!(place.read("vault/Projects-old/Shed.md"), "# Hut\n\nPaint the wall.\n");
}

#[test]
fn a_card_says_that_it_always_asks() {
    let Gateway { place, .. } = &editable();
    let exclude = "obsidian-edit=Private/Diary.md";
    connect(place, &["bot", EDITS, "--standing", EDITS, "--exclude", exclude]);
    run_line(place, "obsidian-edit.delete Private --no-wait").fails(75, "waits");
    assert_has(&run_line(place, "approvals").ok(), "always asks");
    assert_has(&run_line(place, "audit").ok(), "needs_approval");
    assert!(place.has("vault/Private/Diary.md"));
}
