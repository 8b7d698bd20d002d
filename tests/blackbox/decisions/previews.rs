//! A card is approved against the preview that it showed, and says if it cannot run.

use std::{fs, os::unix::fs::PermissionsExt};

use super::*;

through_each_door!(
    a_card_whose_preview_failed_cannot_be_approved_until_it_has_one,
    a_late_preview_arrives_on_its_card,
    a_repeat_never_moves_a_fingerprint,
    a_card_that_can_no_longer_run_says_so_first_and_then_how_it_ended,
);

fn a_card_whose_preview_failed_cannot_be_approved_until_it_has_one(door: Door) {
    let desk = Desk::open(door);
    let (owner, path) = (desk.owner(), desk.gateway.place.write("workspace/a.md", "old\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
    let request = desk.ask_to_write("a.md", "agent\n");
    owner.card(&request)["obstacle"]["message"].assert_mentions("read-only");

    fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    desk.save("a.md", "person\n");
    owner.decide(&request, json!({ "action": "approve" })).refused(409, "conflict");
    desk.run(&["approve", &request]).fails(1, "read-only");
    owner.approve_for_an_hour(&desk.ask_to_write("other.md", ""));
    assert_eq!(desk.read("a.md").unwrap(), "person\n");

    assert_has(&desk.run(&["approvals"]).ok(), "-person");
    assert_has(&desk.run(&["approve", &request]).ok(), "Approved and done");
}

fn a_late_preview_arrives_on_its_card(door: Door) {
    let plugin = Plugin::start();
    let desk = Desk::appending(door, &plugin, &[]);
    let owner = desk.owner();
    plugin.hold("GET /vault/");
    let request = desk.call(APPEND, &file("Log.md", "line")).request();
    assert_eq!(owner.card(&request)["obstacle"]["code"], "preview_pending");
    owner.decide(&request, json!({ "action": "approve" })).refused(409, "conflict");

    plugin.release();
    let has_come = || owner.get(&format!("/pending/{request}")).ok()["preview"].is_object();
    wait_until("the preview", has_come);
    let unseen = owner.decide(&request, json!({ "action": "approve" })).refused(409, "conflict");
    unseen["message"].assert_mentions("changed since you saw it");
    let other = desk.call(APPEND, &file("Other.md", "line")).request();
    let window = json!({ "action": "approve", "trustWindow": { "kind": "1h" } });
    assert_eq!(owner.decide(&other, window).ok()["results"].column("pendingId"), [other]);
    assert_eq!(owner.approve(&request)["state"], "done");
}

#[test]
fn the_second_card_for_one_file_says_that_only_one_can_run() {
    let desk = Desk::open(Door::Http);
    let [first, second] = ["one", "two"].map(|content| desk.ask_to_write("a.md", content));
    assert_has(&desk.run(&["approvals"]).ok(), &format!("{first} writes the same file"));
    let results = desk.run(&["approve", &first, &second, "--json"]).json(1)["results"].take();
    assert_eq!([0, 1].map(|at| results[at]["outcome"]["state"].text()), ["done", "failed"]);
}

#[test]
fn a_preview_that_a_restart_lost_is_asked_for_again() {
    let plugin = Plugin::start();
    let mut desk = Desk::appending(Door::Http, &plugin, &[]);
    plugin.hold("GET /vault/");
    let request = desk.call(APPEND, &file("Log.md", "line")).request();
    desk.gateway.stop(Signal::SIGKILL);
    plugin.release();
    desk.gateway.start_again();
    assert_eq!(desk.owner().previewed(&request)["preview"]["text"], "line");
}

fn a_repeat_never_moves_a_fingerprint(door: Door) {
    let desk = Desk::open(door);
    let request = desk.ask_to_write("a.md", "agent");
    desk.save("a.md", "person");
    desk.write("a.md", "agent").is("changed_since_approval");
    assert_eq!(desk.owner().outcome(&request)["reason"], "changed_since_approval");
    assert_eq!(desk.agent().status(&request)["state"], "expired");
    desk.owner().decide(&request, json!({ "action": "approve" })).with_status(404);
    assert_eq!(desk.read("a.md").unwrap(), "person");
}

fn a_card_that_can_no_longer_run_says_so_first_and_then_how_it_ended(door: Door) {
    const REMIND: &str = "apple-reminders.reminders.create";
    const NOTE: &str = "apple-notes.notes.create";
    let gateway = crate::mac::Provider::Fake.start_with(&[("PLEXUS_SHORTCUTS_LAUNCH", "1")]);
    let desk = Desk::on(gateway, door, &[WRITE, REMIND, NOTE, SHORTCUT], &[]);
    let changed = desk.ask_to_write("a.md", "agent");
    desk.save("a.md", "person");
    assert_has(&desk.run(&["approvals"]).ok(), "It can no longer run: its target has changed");
    let approved = desk.run(&["approve", &changed]);
    assert_has(&approved.stdout, "FAILED");
    approved.fails(1, "1 approved call did not succeed");

    let hidden = desk.ask_to_write("b.md", "agent");
    desk.run(&["hide", WRITE]).ok();
    assert_has(&desk.run(&["approvals"]).ok(), "workspace.write is hidden");
    desk.run(&["approve", &hidden]).fails(1, "is hidden");
    desk.run(&["expose", WRITE]).ok();
    assert_eq!(desk.owner().approve(&hidden)["state"], "done");

    for (id, input, thing) in [
        (REMIND, json!({ "title": "Milk", "list": "Nowhere" }), "no list"),
        (NOTE, json!({ "title": "Milk", "folder": "Nowhere" }), "no folder"),
        (SHORTCUT, json!({ "name": "Nowhere" }), "no shortcut"),
    ] {
        let request = desk.ask(id, &input);
        desk.owner().card(&request)["preview"]["warnings"][0].assert_mentions(thing);
        assert_eq!(desk.owner().approve(&request)["reason"], "not_found");
        desk.call(id, &input).is("not_found");
    }
}

#[test]
fn a_small_change_to_a_long_note_is_listed_as_its_diff() {
    let desk = Desk::open(Door::Http);
    let note: String = (0..1500).map(|line| format!("line {line}\n")).collect();
    desk.save("long.md", &note);
    desk.ask_to_write("long.md", &note.replace("line 700\n", "changed\n"));
    let listed = desk.run(&["approvals"]).ok();
    assert_has(&listed, "-line 700\n    │ +changed");
    assert!(listed.lines().count() < 30, "{listed}");
    assert_has(&desk.run(&["approvals", "--full"]).ok(), "line 1499");
}
