//! Clients that wait for an approval and then send their call again get each write exactly once.

use super::*;

/// Runs one way of writing under each kind of approval.
fn assert_writes_once(write: impl Fn(&Agent, Value, &dyn Fn(&str) -> Value) -> Value) {
    for window in ["once", "1h"] {
        let plugin = Plugin::start();
        let desk = Desk::appending(Door::Http, &plugin, &[]);
        let (owner, agent) = (desk.owner(), desk.agent());
        let approved = |request: &str| {
            owner.previewed(request);
            let decision =
                json!({ "action": "approve", "trustWindow": { "kind": window }, "wait": 0 });
            owner.decide(request, decision).ok();
            let status = agent.get(&format!("/grants/status?pendingId={request}&wait=60")).ok();
            assert_eq!(status["state"], "approved");
            status["token"].clone()
        };
        assert_eq!(write(&agent, file("Log.md", "line"), &approved), json!({ "ok": true }));
        assert_eq!((plugin.note("Log.md").unwrap(), desk.begun()), ("line".into(), 1));
    }
}

#[test]
fn with_a_session() {
    assert_writes_once(|agent, input, approved| {
        approved(&agent.invoke(APPEND, input.clone()).pending());
        agent.invoke(APPEND, input).output()
    });
}

#[test]
fn with_the_token_from_the_status() {
    assert_writes_once(|agent, input, approved| {
        let token = approved(&agent.invoke(APPEND, input.clone()).pending());
        agent.invoke_with(&token, APPEND, input).output()
    });
}

#[test]
fn with_a_token_that_was_asked_for_without_an_input() {
    assert_writes_once(|agent, input, approved| {
        let token = approved(agent.ask(json!({ APPEND: "allow" }))["pendingId"].text());
        agent.invoke_with(&token, APPEND, input).output()
    });
}

#[test]
fn with_a_token_that_was_asked_for_twice_with_its_input() {
    assert_writes_once(|agent, input, approved| {
        let ask = || agent.ask(json!({ APPEND: { "decision": "allow", "input": input } }));
        let request = ask()["pendingId"].take();
        assert_eq!(ask()["pendingId"], request);
        approved(request.text());
        agent.invoke_with(&ask(), APPEND, input.clone()).output()
    });
}

#[test]
fn as_a_background_run() {
    for asks_with_async in [true, false] {
        assert_writes_once(|agent, input, approved| {
            let send = |is_async| {
                agent.post("/invoke", json!({ "id": APPEND, "input": input, "async": is_async }))
            };
            approved(&send(asks_with_async).pending());
            let run = send(true).with_status(202)["run"]["runId"].take();
            let mut status =
                agent.get(&format!("/invoke/status?runId={}&wait=60", run.text())).ok();
            status["result"]["output"].take()
        });
    }
}

#[test]
fn a_call_that_waits_already_gets_no_second_card() {
    let desk = Desk::open(Door::Http);
    let request = desk.ask_to_write("a.md", "text");
    let wishes =
        json!({ WRITE: { "decision": "allow", "input": file("a.md", "text") }, SHORTCUT: "allow" });
    let asked = desk.agent().ask(wishes.clone());
    assert_eq!(asked["pending"], json!([SHORTCUT]));
    asked["declined"][0]["reason"].assert_mentions(&request);
    assert_eq!(desk.agent().ask(wishes)["pendingId"], asked["pendingId"]);
    assert_eq!(desk.owner().pending().items().len(), 2);
}
