//! An agent's write never undoes a save that the agent has not seen.

use std::{fs, thread};

use super::at;
use crate::support::*;

const CHANGED: &str = "changed_since_read";

fn page(first: usize, count: usize) -> Value {
    json!({ "path": "a.md", "startLine": first, "maxLines": count })
}

#[test]
fn a_write_over_an_unseen_save_is_refused_until_the_agent_reads_again() {
    let mut gateway = Gateway::start();
    let [first, other] = ["first", "other"].map(|id| gateway.trusted_agent(id, &[READ, WRITE]));
    gateway.place.write("workspace/a.md", "one");
    first.invoke(READ, at("a.md")).output();
    // Its own writes move its version on.
    for text in ["two", "three"] {
        first.invoke(WRITE, file("a.md", text)).output();
    }
    other.invoke(WRITE, file("a.md", "by an agent that never read it")).output();
    first.invoke(WRITE, file("./a.md", "four")).failed(CHANGED);

    first.invoke(READ, at("a.md")).output();
    gateway.place.write("workspace/a.md", "by a person");
    gateway.crash_and_restart();
    let first = Agent::begin(&gateway, &first.pat);
    for _ in 0..2 {
        let error = first.invoke(WRITE, file("a.md", "five")).failed(CHANGED);
        error["message"].assert_mentions("Read it again");
    }
    assert_eq!(gateway.place.read("workspace/a.md"), "by a person");
    first.invoke(READ, at("a.md")).output();
    first.invoke(WRITE, file("a.md", "five")).output();
}

#[test]
fn a_stale_write_makes_no_card_even_if_the_read_came_through_another_source() {
    let gateway = Gateway::start();
    let (owner, place) = (gateway.owner(), &gateway.place);
    let route = json!({ "path": place.path("vault/Projects") });
    owner.post("/sources", json!({ "id": "plans", "kind": "workspace-dir", "route": route })).ok();
    let agent = gateway.agent("a", &[VAULT_READ, "plans.write"]);
    let write = || agent.invoke("plans.write", file("Garden.md", "by the agent"));
    agent.invoke(VAULT_READ, at("Projects/Garden.md")).output();
    place.write("vault/Projects/Garden.md", "by a person");
    write().failed(CHANGED);
    assert_eq!(owner.pending(), json!([]));

    agent.invoke(VAULT_READ, at("Projects/Garden.md")).output();
    assert_eq!(owner.approve(&write().pending())["state"], "done");
}

#[test]
fn a_write_can_name_the_version_that_it_replaces() {
    let gateway = Gateway::start();
    let (reader, writer) = (gateway.agent("r", &[READ]), gateway.trusted_agent("w", &[WRITE]));
    gateway.place.write("workspace/a.md", "one");
    let version = reader.invoke(READ, at("a.md")).output()["version"].take();
    let write = |path, text| json!({ "path": path, "content": text, "ifVersion": version });
    writer.invoke(WRITE, write("a.md", "two")).output();
    writer.invoke(WRITE, write("a.md", "three")).failed(CHANGED);
    writer.invoke(WRITE, write("deleted.md", "three")).failed(CHANGED);
    assert_eq!(gateway.place.read("workspace/a.md"), "two");
}

#[test]
fn a_file_read_in_part_is_not_replaced_until_its_pages_add_up() {
    let gateway = Gateway::start();
    let agent = gateway.trusted_agent("a", &[READ, WRITE]);
    let write = || agent.invoke(WRITE, file("a.md", "short"));
    gateway.place.write("workspace/a.md", "old\n".repeat(250));
    agent.invoke(READ, page(1, 100)).output();
    write().failed("partial_read")["message"].assert_mentions("from line 101");

    // A page of the old version is no part of the new one.
    gateway.place.write("workspace/a.md", "new\n".repeat(250));
    agent.invoke(READ, page(101, 150)).output();
    write().failed("partial_read")["message"].assert_mentions("only 150");
    agent.invoke(READ, page(1, 100)).output();
    write().output();
}

#[test]
fn no_save_is_lost_however_close_to_the_write_it_lands() {
    let gateway = Setup::default().variable("PLEXUS_RATE_LIMIT", "0").start();
    let (place, agent) = (&gateway.place, gateway.trusted_agent("a", &[READ, WRITE]));
    let target = place.write("workspace/a.md", "");
    let is_staged = || fs::read_dir(place.path("workspace")).unwrap().count() > 1;
    for round in 0..300 {
        let save = place.write("draft", format!("save {round}"));
        agent.invoke(READ, at("a.md")).output();
        thread::scope(|scope| {
            let write = scope.spawn(|| agent.invoke(WRITE, file("a.md", "by the agent")));
            // Most rounds aim between the write's last check and its rename, each a little later.
            while round % 10 > 0 && !write.is_finished() && !is_staged() {}
            (0..round % 100).for_each(|_| drop(target.metadata()));
            fs::rename(&save, &target).unwrap();
        });
        assert_eq!(place.read("workspace/a.md"), format!("save {round}"));
        assert!(!is_staged());
    }
}

#[test]
fn a_file_that_went_or_came_since_the_read_is_not_written() {
    let gateway = Gateway::start();
    let (place, agent) = (&gateway.place, gateway.trusted_agent("a", &[READ, WRITE]));
    let write = || agent.invoke(WRITE, file("a.md", "by the agent"));
    agent.invoke(READ, at("a.md")).failed("not_found");
    let path = place.write("workspace/a.md", "by a person");
    write().failed(CHANGED);

    agent.invoke(READ, at("a.md")).output();
    fs::rename(&path, place.path("workspace/b.md")).unwrap();
    write().failed(CHANGED)["message"].assert_mentions("moved or deleted");
    agent.invoke(READ, at("a.md")).failed("not_found");
    write().output();
}

#[test]
fn what_an_agent_read_counts_until_it_is_deleted() {
    let gateway = Gateway::start();
    let connect = || gateway.trusted_agent("a", &[READ, WRITE]);
    gateway.place.write("workspace/a.md", "one");
    connect().invoke(READ, at("a.md")).output();
    gateway.place.write("workspace/a.md", "by a person");
    connect().invoke(WRITE, file("a.md", "two")).failed(CHANGED);
    gateway.owner().post("/agents/revoke", json!({ "agentId": "a", "delete": true })).ok();
    connect().invoke(WRITE, file("a.md", "two")).output();
}

#[test]
fn a_read_that_was_cut_for_mcp_is_a_partial_read() {
    let gateway = Gateway::start();
    let agent = gateway.trusted_agent("a", &[READ, WRITE]);
    gateway.place.write("workspace/a.md", ("x".repeat(1023) + "\n").repeat(9000));
    let read = agent.call_tool(&gateway, "workspace_read", at("a.md"));
    assert_eq!(read["structuredContent"]["truncated"], true);
    agent.invoke(WRITE, file("a.md", "page one")).failed("partial_read");
}
