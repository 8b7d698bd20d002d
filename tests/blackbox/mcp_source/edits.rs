//! An edit is tried as an add is, and its secrets are stored only with it.

use nix::sys::signal::Signal;

use super::{ECHO, add, reconfigure, saying, start, with_stand_in};
use crate::support::{Value, ValueExt, command::run, json, wait_until};

fn secret(name: &str, value: &str) -> Value {
    json!({ "secretRef": { "name": name, "value": value } })
}

#[test]
fn an_edit_with_which_the_server_cannot_start_changes_nothing() {
    let env = json!({ "TOKEN": secret("odd.TOKEN", "correct-horse") });
    let gateway = with_stand_in(json!({ "env": env, "readTools": ["echo"] }));
    let (owner, place) = (gateway.owner(), &gateway.place);
    let agent = gateway.agent("bot", &[ECHO]);
    let saved = place.read("state/sources.json");
    for (refused, cause) in [
        (reconfigure(&gateway, json!({ "args": ["/nowhere"] })), "ENOENT"),
        (reconfigure(&gateway, json!({ "command": "no-such-program" })), "PATH"),
        (reconfigure(&gateway, json!({ "env": { "A": { "secretRef": "absent" } } })), "not stored"),
        (
            reconfigure(&gateway, json!({ "env": { "TOKEN": secret("odd.TOKEN", "revoked") } })),
            "the token is refused",
        ),
        (owner.post("/secrets/odd.TOKEN", json!({ "value": "revoked" })), "the token is refused"),
    ] {
        let message = refused.with_status(422)["error"]["message"].take();
        message.assert_mentions("Nothing was changed");
        message.assert_mentions(cause);
    }
    assert_eq!(place.read("state/sources.json"), saved);
    assert_eq!(place.read("state/secrets/odd.TOKEN"), "correct-horse");
    agent.invoke(ECHO, saying("still granted")).output();

    owner.post("/sources/odd/disable", json!({})).ok();
    reconfigure(&gateway, json!({ "args": ["/nowhere"] })).ok();
}

#[test]
fn several_secrets_are_stored_with_their_source_or_not_at_all() {
    let gateway = start();
    let env =
        |token| json!({ "A": secret("odd.A", "first-value"), "TOKEN": secret("odd.B", token) });
    add(&gateway, json!({ "env": env("revoked") })).with_status(422);
    assert!(!gateway.place.has("state/secrets/odd.A"));
    let twice = json!({ "A": secret("odd.A", "one"), "B": secret("odd.A", "two") });
    add(&gateway, json!({ "env": twice })).body["reason"].assert_mentions("two values");

    let reply = add(&gateway, json!({ "env": env("second-value") })).ok();
    assert_eq!(reply["source"]["route"]["env"]["A"], json!({ "secretRef": "odd.A" }));
    assert_eq!(gateway.place.read("state/secrets/odd.B"), "second-value");
    let kept = [gateway.place.read("state/sources.json"), gateway.owner().audit("").to_string()];
    assert!(!kept.concat().contains("-value"), "{kept:?}");
}

#[test]
fn missing_secrets_can_be_supplied_one_at_a_time() {
    let env = json!({ "A": secret("a", "first-value"), "B": secret("b", "second-value") });
    let mut gateway = with_stand_in(json!({ "env": env, "readTools": ["echo"] }));
    for name in ["a", "b"] {
        std::fs::remove_file(gateway.place.path("state/secrets").join(name)).unwrap();
    }
    gateway.crash_and_restart();
    for name in ["a", "b"] {
        gateway.owner().post(&format!("/secrets/{name}"), json!({ "value": "new-value" })).ok();
    }
    gateway.agent("bot", &[ECHO]).invoke(ECHO, saying("back")).output();
}

#[test]
fn a_servers_data_outlasts_a_lost_sources_file_and_goes_only_when_it_is_removed() {
    const DATA: &str = "state/sources/odd/home/memory.jsonl";
    let mut gateway = with_stand_in(json!({}));
    gateway.place.write(DATA, "All that it learnt");
    gateway.stop(Signal::SIGTERM);
    std::fs::remove_file(gateway.place.path("state/sources.json")).unwrap();
    gateway.start_again();
    add(&gateway, json!({ "args": ["/nowhere"] })).with_status(422);
    add(&gateway, json!({})).ok();
    assert_eq!(gateway.place.read(DATA), "All that it learnt");
    run(&gateway.place, &["source", "remove", "odd"]).ok();
    wait_until("the data to go", || !gateway.place.has(DATA));
}

#[test]
fn a_new_read_comes_with_the_line_that_gives_it_to_its_holders() {
    let gateway = with_stand_in(json!({}));
    let agent = gateway.agent("bot", &[ECHO]);
    let printed =
        run(&gateway.place, &["source", "reconfigure", "odd", "--read-tool", "echo"]).ok();
    let (_, line) = printed.split_once(" agent edit ").unwrap();
    run(
        &gateway.place,
        &Vec::from_iter(["agent", "edit"].into_iter().chain(line.split_whitespace())),
    )
    .ok();
    agent.invoke(ECHO, saying("unasked")).output();
}
