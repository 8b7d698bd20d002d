//! Settings, and what a call carries each way.

use std::{fs, net::TcpListener};

use super::{ECHO, add, calls, reconfigure, saying, stand_in, start, steer, with_stand_in};
use crate::support::{Value, ValueExt, json};

#[test]
fn an_input_outside_the_schema_reaches_neither_owner_nor_server() {
    let gateway = with_stand_in(json!({ "readTools": ["echo"] }));
    let agent = gateway.agent("bot", &[ECHO, "odd.complain"]);
    for id in [ECHO, "odd.complain"] {
        let error = agent.invoke(id, json!({ "text": 7 })).refused(422, "schema_validation_failed");
        error["message"].assert_mentions("`text`");
    }
    assert_eq!((gateway.owner().pending(), calls(&gateway)), (json!([]), vec![]));

    let text = "a\n{\"jsonrpc\":\"2.0\"}\u{2028}é😀";
    assert_eq!(
        agent.invoke(ECHO, saying(text)).output(),
        json!({ "content": [{ "type": "text", "text": text }], "structuredContent": saying(text) })
    );
}

#[test]
fn calls_at_once_get_their_own_answers() {
    let gateway = with_stand_in(json!({ "readTools": ["echo"] }));
    let agent = &gateway.agent("bot", &[ECHO]);
    std::thread::scope(|scope| {
        for number in 1..=12 {
            let input = saying(&number.to_string().repeat(100_000));
            scope.spawn(move || {
                assert!(agent.invoke(ECHO, input.clone()).output()["structuredContent"] == input);
            });
        }
    });
}

#[test]
fn a_secret_reaches_the_server_and_nobody_else() {
    const SECRET: &str = "correct-horse-battery";
    let gateway = start();
    let owner = gateway.owner();
    let env = json!({ "TOKEN": { "secretRef": "odd-key" }, "MODE": "plain" });
    let route = json!({ "env": env, "readTools": ["environment"] });
    add(&gateway, route.clone()).body["reason"].assert_mentions("`odd-key` is not stored");
    owner.post("/secrets/odd-key", json!({ "value": SECRET })).ok();
    add(&gateway, route).ok();

    let agent = gateway.agent("bot", &["odd.environment"]);
    let seen = agent.invoke("odd.environment", json!({})).output()["structuredContent"].take();
    assert_eq!((seen["TOKEN"].text(), seen["MODE"].text()), ("[secret]", "plain"));
    assert!(seen["PLEXUS_HOME"].is_null(), "{seen}");
    let kept = [owner.get("/sources").text, owner.audit("").to_string(), gateway.log()];
    assert!(!kept.concat().contains(SECRET));

    owner.post("/secrets/odd-key", json!({ "value": "another-account" })).ok();
    agent.invoke("odd.environment", json!({})).pending();
}

#[test]
fn the_network_is_closed_until_the_owner_opens_it() {
    let gateway = with_stand_in(json!({ "readTools": ["connect"] }));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = saying(&listener.local_addr().unwrap().port().to_string());
    let connect = |agent| {
        let output = gateway.agent(agent, &["odd.connect"]).invoke("odd.connect", port.clone());
        output.output()["content"][0]["text"].take()
    };
    assert_eq!(connect("first"), "refused");
    reconfigure(&gateway, json!({ "network": true })).ok();
    assert_eq!(connect("second"), "connected");
}

#[test]
fn a_source_that_cannot_work_is_not_added() {
    let gateway = start();
    let place = &gateway.place;
    let own_program = place.folder("odd").join("server");
    fs::copy(stand_in(), &own_program).unwrap();
    place.write("odd/switches.json", "{}");
    for (route, cause) in [
        (json!({ "command": "no-such-program" }), "not on the gateway's PATH"),
        (json!({ "command": "./server" }), "full path"),
        (json!({ "command": own_program }), "may write"),
        (json!({ "command": "true" }), "The MCP server"),
        (json!({ "read": [place.path("state")] }), "state folder"),
        (json!({ "read": [place.path("home")] }), "home folder"),
        (json!({ "read": "/usr" }), "list"),
        (json!({ "env": { "A": { "secretRef": "../key" } } }), "`env`"),
        (json!({ "readTools": ["ecco"] }), "no tool `ecco`"),
    ] {
        add(&gateway, route).body["reason"].assert_mentions(cause);
    }
    let tools = ["echo", "environment", "complain", "fail", "connect", "announce"];
    let no_tools = Value::from_iter(tools.map(|name| (name, Value::Null)));
    let long_list = json!({ "echo": "x".repeat(17 << 20) });
    for (descriptions, cause) in [(no_tools, "has none"), (long_list, "16 MiB")] {
        steer(&gateway, json!({ "descriptions": descriptions }));
        add(&gateway, json!({ "readTools": ["echo"] })).body["reason"].assert_mentions(cause);
    }
    let sources = gateway.owner().get("/sources").ok()["sources"].take();
    assert_eq!(sources.column("id"), ["obsidian"]);
}

#[test]
fn a_variables_value_is_never_shown_again_and_sending_its_mask_back_keeps_it() {
    let gateway = with_stand_in(json!({ "env": { "TOKEN": "hush-1" } }));
    let (owner, place) = (gateway.owner(), &gateway.place);
    let mut env = owner.get("/sources").ok()["sources"].find("id", "odd")["route"]["env"].clone();
    env["MORE"] = "hush-2".into();
    for shown in [
        reconfigure(&gateway, json!({ "env": env })).ok().to_string(),
        owner.put("/source-settings/codex", json!({ "env": { "A": "hush-3" } })).ok().to_string(),
        owner.get("/sources").text,
        owner.get("/source-settings").text,
        crate::support::command::run(place, &["source", "list", "--json"]).ok(),
    ] {
        assert!(shown.contains("[withheld]") && !shown.contains("hush"), "{shown}");
    }
    let saved = place.read("state/sources.json");
    assert!(saved.contains("hush-1") && saved.contains("hush-2"), "{saved}");
    reconfigure(&gateway, json!({ "env": { "NEW": "[withheld]" } })).with_status(422);
}
