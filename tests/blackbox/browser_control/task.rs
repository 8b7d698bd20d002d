//! One whole task over MCP, by an agent that knows only what its results tell it.

use std::{cell::Cell, fs, thread};

use super::rig::{
    CAPABILITIES, Mode, Rig, in_each_mode,
    outline::{reference, reference_in, shown},
};
use crate::support::*;

const DETAILS: [(&str, &str); 8] = [
    ("Full name", "Test Guest"),
    ("Email", "guest@example.com"),
    ("Phone", "+1 202 555 0100"),
    ("Arrival", "2030-05-17"),
    ("Country", "Portugal"),
    ("Guests", "2 guests"),
    ("Requests", "A quiet room, please."),
    ("I accept the terms", "true"),
];

fn serve_booking_site(rig: &Rig) {
    for file in fs::read_dir(in_repository("fixtures/booking-site")).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        let kind = if name.ends_with(".css") { "text/css" } else { "text/html; charset=utf-8" };
        let body = fs::read_to_string(file.path()).unwrap();
        rig.respond(&format!("/{name}"), "200 OK", &[&format!("Content-Type: {kind}")], &body);
    }
}

/// Returns the last page.
fn book(start: String, call: impl Fn(&str, Value) -> Value) -> Value {
    let field = |page: &Value, (label, value)| json!({ "selector": reference(page, label), "value": value });
    let page = call("navigate", json!({ "url": start }));
    let password =
        json!({ "selector": reference(&page, "Password"), "secret": page["secrets"][0] });
    let page =
        call("fill", json!({ "fields": [field(&page, DETAILS[1]), password], "submit": true }));
    let page =
        call("fill", json!({ "fields": [field(&page, ("City", "Lisbon"))], "submit": true }));
    let form = call("click", json!({ "selector": reference_in(&page, "Market Lodge", "Book") }));
    let (fields, button) =
        (DETAILS.map(|detail| field(&form, detail)), reference(&form, "Book now"));
    let asked = call("fill", json!({ "fields": fields, "submit": button }));
    assert_eq!(
        (&asked["submitted"], asked["dialogs"].column("type")),
        (&json!(false), vec!["confirm"])
    );
    call("click", json!({ "selector": button, "dialog": "accept" }))
}

in_each_mode! {
    fn a_booking_takes_six_calls_and_one_decision(rig) {
        serve_booking_site(rig);
        if rig.mode != Mode::Launch {
            rig.set(json!({ "trustedOrigins": ["http://a.test"] }));
        }
        rig.store_password("stays", "made-up pass&word");
        let (gateway, start) = (&rig.gateway, rig.url("a.test", "/index.html"));
        let (agent, owner) = (gateway.agent("traveller", &CAPABILITIES), gateway.owner());
        let (last, calls, bytes) = thread::scope(|scope| {
            let task = scope.spawn(|| {
                let (calls, bytes) = (Cell::new(0), Cell::new(0));
                let last = book(start, |name, input| {
                    let result = agent.call_tool(gateway, &format!("browser-control_page_{name}"), input);
                    let texts = result["content"].column("text");
                    calls.set(calls.get() + 1);
                    bytes.set(bytes.get() + texts.concat().len());
                    assert!(result["isError"] != true && !texts.concat().contains("pass&word"), "{result}");
                    serde_json::from_str(texts[0]).unwrap()
                });
                (last, calls.get(), bytes.get())
            });
            let card = wait_for("the first card", || {
                let card = owner.get("/pending").ok()["pending"][0].clone();
                card["siteOffer"].is_object().then_some(card)
            });
            owner.decide(card["pendingId"].text(), json!({ "action": "approve", "site": true })).ok();
            task.join().unwrap()
        });
        assert!(shown(&last).contains("BK-117-780528"), "{last}");
        assert!(calls == 6 && bytes <= 6000, "{calls} calls, {bytes} bytes");
    }
}
