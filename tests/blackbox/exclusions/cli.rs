//! Exclusions from the command line.

use super::*;
use crate::support::command::{assert_has, connect, run};

#[test]
fn an_agents_exclusions_are_added_shown_and_lifted() {
    let Gateway { place, .. } = &Gateway::start();
    connect(place, &["bot", "obsidian.*", "--exclude", "obsidian=Private/"]);
    run(place, &[VAULT_READ, DIARY]).fails(1, "does not exist");
    let said = run(place, &["agent", "edit", "bot", "--exclude", "obsidian=Projcts"]).ok();
    assert_has(&said, "Excluded in obsidian: Private, Projcts");
    assert_has(&said, "Did you mean `Projects`");
    let view = run(place, &["agent", "view", "bot", "obsidian"]).ok();
    assert!(view.contains("Projects") && !view.contains("Private"), "{view}");

    connect(place, &["bot", "obsidian.*", "--exclude", "obsidian=Welcome.md"]);
    let listed = run(place, &["exclusions", "--json"]).json(0)["exclusions"].take();
    assert_eq!(listed.column("what"), ["Private", "Projcts", "Welcome.md"]);
    assert_eq!(listed.column("state"), ["ok", "unmatched", "ok"]);

    run(place, &["agent", "edit", "bot", "--include", "obsidian=Diary"])
        .fails(64, "is not excluded");
    run(place, &["agent", "edit", "bot", "--exclude", "Diary"]).fails(64, "give a source");
    run(place, &["agent", "edit", "bot", "--include", "obsidian=private/"]).ok();
    run(place, &[VAULT_READ, DIARY]).ok();
}

#[test]
fn excluding_a_second_folder_of_a_source_does_not_open_the_first() {
    let Gateway { place, .. } = &Gateway::start();
    connect(place, &["bot", "obsidian.*"]);
    let change = |flag, what| run(place, &["source", "reconfigure", "obsidian", flag, what]).ok();
    change("--exclude", "Private");
    assert_has(&change("--exclude", "Welcome"), "Did you mean `Welcome.md`");
    run(place, &[VAULT_READ, DIARY]).fails(1, "does not exist");
    change("--include", "Private");
    run(place, &[VAULT_READ, DIARY]).ok();
}

#[test]
fn status_and_doctor_show_a_suspension_and_the_command_that_ends_it() {
    let gateway = Gateway::start();
    let place = &gateway.place;
    connect(place, &["bot", "obsidian.*", "--exclude", "obsidian=Private"]);
    rename_by_copying(&gateway);
    assert_has(&run(place, &["status"]).ok(), "exclusions --gone");
    let report = run(place, &["doctor", "obsidian", "--json"]).json(1).to_string();
    assert!(report.contains("plexus exclusions") && !report.contains("Private"), "{report}");
    run(place, &[VAULT_READ, "Welcome.md"]).fails(1, "suspended");
    run(place, &["exclusions", "--gone", "obsidian=private"]).ok();
    run(place, &["doctor", "obsidian"]).ok();
    run(place, &[VAULT_READ, "Welcome.md"]).ok();
}

#[test]
fn all_that_a_source_has_lost_can_be_confirmed_at_once() {
    let gateway = Gateway::start();
    let place = &gateway.place;
    let exclude = ["--exclude", "obsidian=Private", "--exclude", "obsidian=Private/Diary.md"];
    connect(place, &[&["bot", "obsidian.*"], &exclude[..]].concat());
    run(place, &["exclusions", "--gone", "obsidian"]).fails(64, "lost exclusion");
    rename_by_copying(&gateway);
    let said = run(place, &["agent", "edit", "bot", "--exclude", "obsidian=Copy"]).ok();
    assert_has(&said, "`plexus exclusions` shows how");
    run(place, &["exclusions", "--gone", "obsidian"]).ok();
    run(place, &[VAULT_READ, "Welcome.md"]).ok();
}

#[test]
fn another_letter_case_makes_no_second_exclusion() {
    let Gateway { place, .. } = &Gateway::start();
    let listed = || run(place, &["exclusions", "--json"]).json(0)["exclusions"].take();
    connect(place, &["bot", "obsidian.*", "--exclude", "obsidian=private"]);
    run(place, &["agent", "edit", "bot", "--exclude", "obsidian=Private"]).ok();
    assert_eq!(listed().column("what"), ["private"]);
    run(place, &["agent", "edit", "bot", "--include", "obsidian=Private"]).ok();
    run(place, &[VAULT_READ, DIARY]).ok();

    for what in ["private", "Private"] {
        run(place, &["source", "reconfigure", "obsidian", "--exclude", what]).ok();
    }
    assert_eq!(listed().column("what"), ["private"]);
}
