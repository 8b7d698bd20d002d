use super::*;

const CURLY: &str = "Ann’s/It’s – dry.md";
const PLAIN: &str = "Ann's/It's - dry.md";

#[test]
fn a_look_alike_path_reads_and_changes_the_one_note() {
    let rig = Rig::start();
    rig.plugin.put("Ann’s/Old.md", "");
    rig.at(READ, PLAIN).failed("not_found");
    rig.plugin.put(CURLY, "one\n");
    rig.change(WRITE, PLAIN, "two\n").failed("changed_since_read");
    rig.plugin.remove("Ann’s/Old.md");
    assert_eq!(rig.at(LIST, "Ann's").output()["files"], json!(["It’s – dry.md"]));
    assert_eq!(rig.at(READ, PLAIN).output(), "one\n");
    rig.plugin.put(CURLY, "the person's\n");
    rig.change(WRITE, PLAIN, "two\n").failed("changed_since_read");
    rig.at(READ, CURLY).output();
    rig.change(WRITE, PLAIN, "two\n").output();
    rig.change(APPEND, PLAIN, "three\n").output();
    rig.change(WRITE, "Ann's/New.md", "new").output();
    assert_eq!(rig.plugin.note(CURLY).unwrap(), "two\nthree\n");
    assert_eq!(rig.at(LIST, "").output()["files"].to_string().matches("Ann").count(), 1);

    rig.plugin.put("Ann’s/It‘s – dry.md", "other");
    rig.change(APPEND, PLAIN, "x").failed("ambiguous")["message"].assert_mentions(CURLY);
    assert_eq!(rig.at(READ, "Ann’s/It‘s – dry.md").output(), "other");
}

#[test]
fn the_card_names_the_note_that_changes_and_covers_no_other() {
    let rig = Rig::start();
    let (owner, agent) = (rig.gateway.owner(), rig.gateway.agent("a", &[APPEND]));
    rig.plugin.put("a’s.md", "one");
    let append = || agent.invoke(APPEND, file("a's.md", "two"));
    let pending = append().pending();
    assert_eq!(owner.previewed(&pending)["preview"]["summary"], "Append to a’s.md");
    rig.plugin.put("a's.md", "one");
    owner.approve(&pending);
    append().failed("changed_since_approval");
}

#[test]
fn a_look_alike_gets_round_no_limit_or_exclusion() {
    let rig = Rig::start();
    rig.plugin.put("Bo’s/a.md", "secret");
    rig.plugin.put("b’s.md", "#health secret");
    let limit = json!({ "pathPrefix": { "field": "path", "allow": ["Bo's"] } });
    let agent = |id: &str, key: &str, value: Value| {
        rig.gateway
            .agent_from(json!({ "agentId": id, "capabilities": ALL, "standing": ALL, key: value }))
    };
    let limited = agent("limited", "constraints", json!({ READ: limit, WRITE: limit }));
    limited.invoke(READ, json!({ "path": "Bo's/a.md" })).failed("not_found");
    limited.invoke(WRITE, file("Bo's/a.md", "x")).output();
    assert_eq!(rig.plugin.note("Bo’s/a.md").unwrap(), "secret");
    let excluded = agent("excluded", "exclude", json!({ ID: ["Bo’s", "#health"] }));
    for path in ["Bo's/a.md", "b's.md"] {
        excluded.invoke(READ, json!({ "path": path })).failed("not_found");
    }
}

#[test]
fn a_reading_by_a_look_alike_still_counts_once_the_note_is_renamed() {
    let rig = Rig::start();
    rig.plugin.put("a’s.md", "one\n");
    rig.at(READ, "a's.md").output();
    rig.plugin.remove("a’s.md");
    rig.plugin.put("a's.md", "one\nthe owner's\n");
    rig.change(WRITE, "a's.md", "two\n").failed("changed_since_read");
}
