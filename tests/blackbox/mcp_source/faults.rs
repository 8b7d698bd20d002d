//! A server that fails costs only its own source.

use super::{ECHO, FAIL, add, calls, saying, start, steer, with_stand_in};
use crate::support::{Gateway, LIST, Value, ValueExt, json, wait_for, wait_until};

#[track_caller]
fn wait_for_last_words(gateway: &Gateway, how: &str) -> String {
    let said = format!("about to {how}");
    wait_for(&said, || {
        let health = gateway.owner().health("odd");
        health["worker"]["lastExit"].as_str().filter(|end| end.contains(&said)).map(String::from)
    })
}

#[test]
fn a_write_in_hand_is_not_repeated_and_the_owner_sees_the_last_words() {
    for (how, cause) in [
        ("crash", "exit status: 3"),
        ("flood", "flooded"),
        ("chatter", "flooded"),
        ("endless", "a line of over 16 MiB"),
        ("garbage", "malformed"),
    ] {
        let gateway = start();
        gateway.owner().post("/secrets/key", json!({ "value": "correct-horse" })).ok();
        add(&gateway, json!({ "env": { "TOKEN": { "secretRef": "key" } } })).ok();
        let agent = gateway.trusted_agent("bot", &[ECHO, FAIL, LIST]);
        agent.invoke(LIST, json!({})).output();
        let neighbour = gateway.owner().worker("workspace");

        let error = agent.invoke(FAIL, saying(how)).failed("outcome_unknown");
        let words = wait_for_last_words(&gateway, how);
        assert!(words.contains(cause) && words.contains("with [secret]"), "{words}");
        assert!(!format!("{error}{}", agent.entries()).contains("about to"));

        agent.invoke(ECHO, saying("back")).output();
        assert_eq!(calls(&gateway), ["fail", "echo"]);
        assert_eq!(gateway.owner().worker("workspace"), neighbour);
    }
}

#[test]
fn a_hung_server_is_replaced_once_its_call_is_given_up() {
    let gateway = with_stand_in(json!({}));
    let agent = gateway.trusted_agent("bot", &[ECHO, FAIL, LIST]);
    let call = json!({ "id": FAIL, "input": saying("hang"), "async": true });
    let run = agent.post("/invoke", call).with_status(202)["run"]["runId"].take();
    wait_until("the call to arrive", || calls(&gateway) == ["fail"]);
    agent.invoke(LIST, json!({})).output();

    agent.post("/invoke/cancel", json!({ "runId": run })).ok();
    let status = agent.get(&format!("/invoke/status?runId={}&wait=60", run.text())).ok();
    assert_eq!(status["result"]["error"]["detail"]["reason"], "outcome_unknown");
    assert!(wait_for_last_words(&gateway, "hang").contains("hung"));
    agent.invoke(ECHO, saying("back")).output();
}

#[test]
fn a_server_that_cannot_start_says_why_and_keeps_its_pins() {
    let gateway = start();
    let owner = gateway.owner();
    steer(&gateway, json!({ "atStart": "crash" }));
    add(&gateway, json!({})).body["reason"].assert_mentions("about to crash");

    steer(&gateway, json!({}));
    add(&gateway, json!({ "readTools": ["echo"] })).ok();
    let agent = gateway.agent("bot", &[ECHO]);
    steer(&gateway, json!({ "atStart": "crash" }));
    owner.post("/sources/odd/restart", json!({})).ok();
    agent.invoke(ECHO, saying("hello")).refused(503, "source_unavailable");
    owner.wait_for_health("odd", |health| health["status"] == "unavailable");
    wait_for_last_words(&gateway, "crash");
    let listed = owner.get("/sources/odd/tools").ok();
    assert!(listed["stale"].is_string(), "{listed}");
    assert_eq!(listed["tools"].find("name", "echo")["state"], "pinned");

    steer(&gateway, json!({}));
    owner.post("/sources/odd/restart", json!({})).ok();
    agent.invoke(ECHO, saying("hello")).output();
}

#[cfg(target_os = "linux")]
#[test]
fn a_hung_server_does_not_outlive_a_killed_gateway() {
    let mut gateway = with_stand_in(json!({}));
    let agent = gateway.trusted_agent("bot", &[FAIL]);
    let call = json!({ "id": FAIL, "input": saying("hang"), "async": true });
    agent.post("/invoke", call).with_status(202);
    wait_until("the call to arrive", || calls(&gateway) == ["fail"]);
    let folder = gateway.place.path("odd");
    let runs = || {
        let ps = std::process::Command::new("ps").args(["-eww", "-o", "args="]).output().unwrap();
        String::from_utf8_lossy(&ps.stdout).contains(folder.to_str().unwrap())
    };
    assert!(runs());
    gateway.stop(crate::support::Signal::SIGKILL);
    wait_until("the server to end", || !runs());
}

#[test]
fn a_schema_that_takes_for_ever_to_apply_ends_its_worker_and_nothing_is_sent() {
    let level = |n| json!({ "$ref": format!("#/$defs/{n}") });
    let doubling =
        (0..50).map(|n| (n.to_string(), json!({ "allOf": [level(n + 1), level(n + 1)] })));
    let levels: Value = doubling.chain([("50".into(), json!({}))]).collect();
    let gateway = start();
    steer(&gateway, json!({ "schema": { "$defs": levels, "allOf": [level(0)] } }));
    add(&gateway, json!({ "readTools": ["echo"] })).ok();
    gateway.agent("bot", &[ECHO]).invoke(ECHO, saying("one")).failed("worker_exited");
    let names_cause =
        |health: &Value| health["worker"]["lastExit"].to_string().contains("too long");
    gateway.owner().wait_for_health("odd", names_cause);
    assert!(calls(&gateway).is_empty());
}
