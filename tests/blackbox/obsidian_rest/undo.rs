//! Writes and appends are kept, and are undone through the plugin.

use std::{thread, time::Duration};

use super::{plugin::Fault, *};

const NOTE: &str = "one\ntwo\nthree\nfour\n";

fn changes(rig: &Rig) -> Value {
    let mut list = rig.gateway.owner().get("/changes").ok();
    assert_eq!(list["unavailable"], json!([]));
    list["changes"].take()
}

/// Of the newest change, which may be an undo.
fn undo_last(rig: &Rig) -> Value {
    let selection = json!({ "auditId": changes(rig)[0]["auditId"] });
    rig.gateway.owner().post("/undo", selection).with_status(200)["results"][0].take()
}

#[track_caller]
fn undone(rig: &Rig) {
    let result = undo_last(rig);
    assert_eq!(result["status"], "undone", "{result}");
}

fn wait_for_request(rig: &Rig, line: &str) {
    wait_until("the request", || rig.plugin.lines().iter().any(|it| it == line));
}

#[test]
fn each_change_is_undone_to_the_byte_and_redone() {
    let rig = Rig::start();
    let olds: [&[u8]; 5] = [b"", b"plain", b"\xef\xbb\xbfmark\r\n", b"caf\xe9\n", b"\xff\xfea\0"];
    let writes = olds.map(|old| (WRITE, Some(old)));
    let others = [(APPEND, Some(olds[1])), (APPEND, Some(olds[2])), (WRITE, None), (APPEND, None)];
    for (index, (id, old)) in writes.into_iter().chain(others).enumerate() {
        let path = format!("A b/{index}.md");
        old.into_iter().for_each(|old| rig.plugin.put(&path, old));
        rig.change(id, &path, "new").output();
        let new = rig.plugin.bytes(&path);
        undone(&rig);
        assert_eq!(rig.plugin.bytes(&path).as_deref(), old);
        undone(&rig);
        assert_eq!(rig.plugin.bytes(&path), new);
    }
}

#[test]
fn a_persons_later_edit_stays_and_a_conflict_changes_nothing() {
    let rig = Rig::start();
    rig.plugin.put("a.md", NOTE);
    rig.change(APPEND, "a.md", "agent\n").output();
    rig.plugin.put("a.md", format!("person\n{NOTE}agent\n"));
    undone(&rig);
    assert_eq!(rig.plugin.note("a.md").unwrap(), format!("person\n{NOTE}"));

    rig.plugin.put("b.md", NOTE);
    rig.change(WRITE, "b.md", &NOTE.replace("two", "agent")).output();
    let edited = NOTE.replace("two", "person");
    rig.plugin.put("b.md", &edited);
    let conflict = &undo_last(&rig)["conflicts"][0];
    assert_eq!([&conflict["before"], &conflict["current"]], [NOTE, &edited]);
    assert_eq!(rig.plugin.note("b.md").unwrap(), edited);
}

#[test]
fn parallel_changes_are_all_kept_and_a_period_takes_them_back() {
    let rig = Rig::start();
    rig.plugin.put("0.md", NOTE);
    thread::scope(|scope| {
        for index in 0..12 {
            let (rig, path) = (&rig, format!("{}.md", index % 3));
            scope.spawn(move || rig.change(APPEND, &path, &format!("line {index}")).output());
        }
    });
    assert_eq!(changes(&rig).items().len(), 12);
    let period = json!({ "agentId": "trusted", "since": "2000-01-01T00:00:00Z" });
    assert_eq!(rig.gateway.owner().post("/undo", period).ok()["ok"], true);
    let notes = || ["0.md", "1.md", "2.md"].map(|path| rig.plugin.note(path));
    assert_eq!(notes(), [Some(NOTE.into()), None, None]);
    undone(&rig);
    assert_eq!(notes().map(|note| note.unwrap().matches("line").count()), [4; 3]);
}

#[test]
fn a_slow_change_holds_up_neither_another_note_nor_an_undo() {
    let rig = Rig::start();
    rig.plugin.hold("PUT /vault/slow.md");
    thread::scope(|scope| {
        scope.spawn(|| rig.change(WRITE, "slow.md", "a").output());
        wait_for_request(&rig, "PUT /vault/slow.md");
        rig.change(WRITE, "quick.md", "a").output();
        assert_eq!(changes(&rig).column("summary"), ["Create quick.md"]);
        undone(&rig);
        rig.plugin.release();
    });
    assert_eq!(changes(&rig)[0]["summary"], "Create slow.md");
}

#[test]
fn the_history_is_listed_while_obsidian_is_closed_and_outlasts_a_new_key_and_a_pause() {
    let mut rig = Rig::start();
    rig.plugin.put("a.md", format!("key {}\n", plugin::KEY));
    rig.change(WRITE, "a.md", "new").output();
    let (owner, key) = (rig.gateway.owner(), changes(&rig)[0]["key"].take());
    rig.plugin.close();
    let shown = owner.get(&format!("/sources/{ID}/change?key={}", key.text())).ok();
    shown["files"][0]["diff"].assert_mentions("-key [secret]\n+new");
    undo_last(&rig)["message"].assert_mentions("Obsidian is not running");

    rig.plugin.open();
    save_key(&rig.gateway, ID, "another-made-up-key");
    assert_eq!(changes(&rig).items().len(), 1);
    save_key(&rig.gateway, ID, plugin::KEY);
    owner.post("/pause", json!({})).ok();
    undone(&rig);
    assert_eq!(rig.plugin.note("a.md").unwrap(), format!("key {}\n", plugin::KEY));
}

#[test]
fn a_change_without_a_reply_is_listed_only_if_it_landed() {
    let rig = Rig::start();
    rig.plugin.put("a.md", NOTE);
    for (fault, reason) in [(Fault::Throw, "upstream"), (Fault::Raw(Vec::new()), "outcome_unknown")]
    {
        rig.plugin.fail("POST", fault);
        rig.change(APPEND, "a.md", "lost").failed(reason);
        assert_eq!(changes(&rig), json!([]));
    }
    rig.plugin.fail("POST", Fault::HangUp);
    rig.change(APPEND, "a.md", "landed").failed("outcome_unknown");
    assert_eq!(changes(&rig).column("summary"), ["Append to a.md"]);

    rig.plugin.fail("PUT", Fault::HangUp);
    assert_eq!(undo_last(&rig)["status"], "failed");
    assert_eq!(rig.plugin.note("a.md").unwrap(), NOTE);
    assert_eq!(changes(&rig)[1]["isUndone"], true);
}

#[test]
fn a_change_waits_while_a_listing_settles_the_notes_earlier_one() {
    let rig = Rig::start();
    rig.plugin.put("a.md", NOTE);
    rig.plugin.fail("POST", Fault::Raw(Vec::new()));
    rig.change(APPEND, "a.md", "lost").failed("outcome_unknown");
    let reads = || rig.plugin.lines().iter().filter(|it| *it == "GET /vault/a.md").count();
    let before = reads();
    rig.plugin.fail("GET /vault/a.md", Fault::Delay(Duration::from_secs(2)));
    thread::scope(|scope| {
        scope.spawn(|| changes(&rig));
        wait_until("the listing to read the note", || reads() > before);
        rig.plugin.release();
        rig.change(APPEND, "a.md", "kept").output();
    });
    assert_eq!(changes(&rig).column("summary"), ["Append to a.md"]);
}

#[test]
fn a_change_that_lands_after_a_crash_can_be_undone() {
    let mut rig = Rig::start();
    rig.plugin.put("a.md", NOTE);
    rig.plugin.hold("PUT");
    let _call = rig.agent.begin_invoke(&rig.gateway, WRITE, file("a.md", "new"));
    wait_for_request(&rig, "PUT /vault/a.md");
    let worker = rig.gateway.owner().worker(ID);
    rig.gateway.process().freeze();
    worker.signal(Signal::SIGKILL);
    rig.gateway.crash_and_restart();
    assert_eq!(changes(&rig), json!([]));
    rig.plugin.release();
    wait_until("the change to be listed", || changes(&rig) != json!([]));
    undone(&rig);
    assert_eq!(rig.plugin.note("a.md").unwrap(), NOTE);
}

#[test]
fn at_the_limit_the_oldest_goes_and_what_cannot_be_kept_asks() {
    let rig = Rig::with(Setup::default().variable("PLEXUS_HISTORY_MIB", "1"), Plugin::start());
    for path in ["a.md", "b.md", "c.md"] {
        rig.change(WRITE, path, &"a".repeat(400_000)).output();
    }
    assert_eq!(changes(&rig).column("summary"), ["Create c.md", "Create b.md"]);

    let owner = rig.gateway.owner();
    for id in [WRITE, APPEND] {
        rig.plugin.put("large.md", "a\n".repeat(600_000));
        let pending = rig.change(id, "large.md", "new").pending();
        owner.previewed(&pending)["preview"]["warnings"][0].assert_mentions("cannot be undone");
        owner.approve(&pending);
        rig.change(id, "large.md", "new").output();
        assert!(rig.plugin.note("large.md").unwrap().ends_with("new"));
    }
    assert_eq!(changes(&rig).items().len(), 2);
}
