//! Many changes on one card.

use super::*;

#[test]
fn changes_as_json_text_are_the_identical_call_at_every_door() {
    let vault = Vault::with(&[("a.md", "2 2")]);
    let agent = vault.asking();
    let with =
        |all: Value| json!([{ "op": "edit", "path": "a.md", "old": "2", "new": "3", "all": all }]);
    let (text, typed) = (
        json!({ "changes": with(json!("true")).to_string() }),
        json!({ "changes": with(json!(true)) }),
    );
    let asked = agent.ask(json!({ id("batch"): { "decision": "allow", "input": text } }));
    let pending = asked["pendingId"].text();
    assert_eq!(vault.owner().previewed(pending)["input"], typed);
    for input in [text, typed] {
        assert_eq!(call(&agent, "batch", input).pending(), pending);
    }
    vault.owner().approve(pending);
    assert_eq!(vault.owner().outcome(pending)["state"], "done");
    assert_eq!(vault.read("a.md"), "3 3");
}

#[test]
fn each_change_builds_on_those_before_it_and_one_undo_takes_all_back() {
    let vault = Vault::with(&[("a.md", "A [[b]]\n"), ("b.md", "B [[a]]\n"), ("dir/c.md", "C\n")]);
    let (agent, before) = (vault.trusted(), vault.snapshot());
    let changes = batch([
        ("move", from_to("a.md", "t.md")),
        ("move", from_to("b.md", "a.md")),
        ("move", from_to("t.md", "b.md")),
        ("create", file("dir/new.md", "[[c]]\n")),
        ("move", from_to("dir", "top/dir")),
        ("move", from_to("top/dir/c.md", "d.md")),
        ("edit", edit("d.md", "C", "D")),
        ("append", file("top/dir/new.md", "more")),
        ("create", file("dir/c.md", "again\n")),
        ("delete", at("d.md")),
    ]);
    let made = change(&agent, "batch", changes);
    let texts =
        ["a.md", "b.md", "top/dir/new.md", "dir/c.md", ".trash/d.md"].map(|it| vault.read(it));
    assert_eq!(texts, ["B [[b]]\n", "A [[a]]\n", "[[d]]\nmore\n", "again\n", "D\n"]);
    let after = vault.snapshot();
    let undone = vault.undo(&made);
    assert_eq!(vault.snapshot(), before);
    vault.undo(&undone);
    assert_eq!(vault.snapshot(), after);
}

#[test]
fn one_failing_change_stops_them_all() {
    let vault = Vault::with(&[("a.md", "one\n"), ("b.md", "two\n")]);
    let (agent, before) = (vault.trusted(), vault.snapshot());
    let first = ("edit", edit("a.md", "one", "1"));
    for (second, words) in [
        (("edit", edit("a.md", "one", "x")), "was not changed"),
        (("edit", at("a.md")), "`old` is required"),
        (("delete", json!({ "path": "a.md", "force": true })), "`force` is unknown"),
        (("batch", json!({ "changes": [] })), "`op` must be one of"),
        (("move", from_to("a.md", "b.md")), "exists already"),
    ] {
        let error = call(&agent, "batch", batch([first.clone(), second])).body["error"].take();
        ["Change 2 fails", words].iter().for_each(|it| error["message"].assert_mentions(it));
    }
    assert_eq!((vault.snapshot(), vault.changes("")), (before, json!([])));
}

#[test]
fn five_hundred_changes_take_one_card_and_one_more_is_refused() {
    let vault = Vault::with(&[]);
    (0..500).for_each(|n| vault.put(&format!("n{n}.md"), "text\n"));
    let tag = |n| json!({ "op": "properties", "path": format!("n{n}.md"), "addTags": ["seen"] });
    let first = |count| json!({ "changes": Vec::from_iter((0..count).map(tag)) });
    let agent = vault.asking();
    let refused = call(&agent, "batch", first(501)).refused(422, "schema_validation_failed");
    refused["message"].assert_mentions("1 to 500");
    let pending = call(&agent, "batch", first(500)).pending();
    assert_eq!(vault.owner().previewed(&pending).to_string().matches("+  - seen").count(), 500);
    vault.owner().approve(&pending);
    assert_eq!(vault.owner().outcome(&pending)["state"], "done");
    assert_eq!(vault.read("n499.md"), "---\ntags:\n  - seen\n---\ntext\n");
}

#[test]
fn each_op_must_be_one_that_the_agent_still_has() {
    let vault = Vault::with(&[("a.md", "one\n")]);
    let agent = vault.agent(json!({ "capabilities": [id("batch"), id("edit"), id("append")] }));
    let first = ("edit", edit("a.md", "one", "1"));
    let deleting = call(&agent, "batch", batch([first.clone(), ("delete", at("a.md"))]));
    deleting.refused(401, "grant_required")["message"]
        .assert_mentions("Change 2 needs obsidian-edit.delete");

    let pending = call(&agent, "batch", batch([first, ("append", file("a.md", "2"))])).pending();
    vault.owner().post("/exposure/obsidian-edit.append", json!({ "enabled": false })).ok();
    vault.owner().approve(&pending);
    assert_eq!(vault.owner().outcome(&pending)["state"], "failed");
    assert_eq!(vault.read("a.md"), "one\n");
}

#[test]
fn a_standing_grant_on_batches_does_not_run_what_the_owner_has_denied() {
    let vault = Vault::with(&[("keep.md", ""), ("old.md", "")]);
    let agent = vault.agent(json!({ "standing": [id("batch")] }));
    vault.owner().deny(&call(&agent, "delete", at("keep.md")).pending(), "no");
    call(&agent, "batch", batch([("delete", at("old.md")), ("delete", at("keep.md"))])).pending();
    change(&agent, "batch", batch([("delete", at("old.md"))]));
    assert!(vault.path("keep.md").exists());
}
