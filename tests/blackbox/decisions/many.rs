//! Many calls at once, and one decision for them all.

use std::{
    io::{Seek, Write},
    thread,
};

use super::{door::tool_call, *};

through_each_door!(
    a_window_settles_the_cards_that_it_covers,
    a_hundred_parallel_writes_all_become_cards_or_all_run,
);

fn names(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("notes/{number}.md")).collect()
}

fn with_input(mut command: std::process::Command, text: &str) -> Ended {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(text.as_bytes()).unwrap();
    input.rewind().unwrap();
    Job::start(command.stdin(input)).end()
}

fn a_window_settles_the_cards_that_it_covers(door: Door) {
    let (desk, names) = (Desk::open(door), names(20));
    let requests: Vec<_> = names.iter().map(|name| desk.ask_to_write(name, "agent")).collect();
    let other_capability = desk.ask(SHORTCUT, &json!({ "name": "Echo" }));
    let other_agent = desk.gateway.agent("other", &[WRITE]).invoke(WRITE, file("x", "")).pending();
    desk.save(&names[3], "person");

    let said = desk.run(&["approve", &requests[7], "--window", "1h"]).ok();
    let (before, after) = said.split_once("Approved and done").unwrap();
    assert_has(before, "19 other waiting requests");
    assert_has(before, "Create notes/19.md");
    assert_has(after, &format!("FAILED: {}", requests[3]));
    assert_eq!(desk.owner().pending().column("pendingId"), [other_agent, other_capability]);
    desk.run(&["deny", &requests[0]]).fails(1, "No waiting request");
    desk.owner().decide(&requests[0], json!({ "action": "deny" })).with_status(404);

    desk.write(&names[3], "agent").is("changed_since_approval");
    for name in names.iter().filter(|name| **name != names[3]) {
        desk.write(name, "agent").stored();
    }
    assert_eq!((desk.read(&names[3]).unwrap(), desk.begun()), ("person".into(), 20));
}

#[test]
fn a_window_with_a_folder_settles_only_the_cards_inside_it() {
    let desk = Desk::open(Door::Http);
    let [a, outside, b] = ["in/a", "out/a", "in/b"].map(|name| desk.ask_to_write(name, ""));
    let decide = |dry_run: bool| {
        let folder = json!({ "pathPrefix": { "field": "path", "allow": ["in"] } });
        let decision = json!({
            "action": "approve", "trustWindow": { "kind": "1h" }, "constraint": folder, "dryRun": dry_run,
        });
        desk.owner().decide(&b, decision).ok()["results"].take()
    };
    for (dry_run, waiting) in [(true, 3), (false, 1)] {
        let results = decide(dry_run);
        assert_eq!(
            (results.column("pendingId"), &results[0]["byWindow"]),
            (vec![&*a, &*b], &json!(true))
        );
        assert_eq!(desk.owner().pending().items().len(), waiting);
    }
    desk.owner().card(&outside);
}

fn a_hundred_parallel_writes_all_become_cards_or_all_run(door: Door) {
    let (desk, names) = (Desk::open(door), names(100));
    let all = |content: &str, word: &str| {
        thread::scope(|scope| {
            for name in &names {
                scope.spawn(|| desk.write(name, content).is(word));
            }
        });
    };
    all("first", "approval_required");
    let has_previews =
        || desk.owner().pending().items().iter().all(|card| card["obstacle"].is_null());
    wait_until("the previews", has_previews);
    let results = desk.owner().approve_for_an_hour(desk.owner().pending()[0]["pendingId"].text());
    assert_eq!(results.items().iter().filter(|one| one["outcome"]["state"] == "done").count(), 100);
    all("second", "ok");
    assert!(names.iter().all(|name| desk.read(name).unwrap() == "second"));
}

#[test]
fn calls_run_in_the_order_sent_and_one_stale_card_stops_them_all() {
    let plugin = Plugin::start();
    let desk = Desk::appending(Door::Http, &plugin, &[]);
    let [a, b, c, d, e] =
        ["a", "b", "c", "d", "e"].map(|line| desk.ask(APPEND, &file("Log.md", line)));
    let stale = json!([{ "pendingId": a, "revision": 0 }, { "pendingId": b, "revision": 7 }]);
    desk.owner()
        .post("/decisions", json!({ "action": "approve", "requests": stale }))
        .with_status(409);
    assert_eq!(desk.begun(), 0);
    desk.run(&["approve", &c, &a, &c]).ok();
    desk.run(&["approve", "--all", "--yes"]).ok();
    assert_eq!(plugin.note("Log.md").unwrap(), "c\na\nb\nd\ne");
    assert_eq!([d, e].map(|request| desk.owner().outcome(&request)["state"].take()), ["done"; 2]);
}

#[test]
fn a_standing_grant_stops_none_of_the_approved_calls_that_are_still_in_line() {
    let plugin = Plugin::start();
    let desk = Desk::appending(Door::Http, &plugin, &[]);
    let requests = desk.begin_appending(&plugin, ["a", "b"]);
    desk.run(&["agent", "edit", "bot", "--standing", APPEND]).ok();
    plugin.release();
    assert_eq!(requests.map(|request| desk.owner().outcome(&request)["state"].take()), ["done"; 2]);
    assert_eq!(plugin.note("Log.md").unwrap(), "a\nb");
}

#[test]
fn approved_calls_outlast_a_crash_and_the_one_that_it_cut_short_is_not_repeated() {
    let plugin = Plugin::start();
    let mut desk = Desk::appending(Door::Http, &plugin, &[]);
    let requests = desk.begin_appending(&plugin, ["a", "b", "c"]);
    let worker = desk.owner().worker("notes");
    desk.gateway.stop(Signal::SIGKILL);
    worker.wait_until_gone();
    plugin.release();
    desk.gateway.start_again();
    let states = requests.map(|request| desk.owner().outcome(&request)["state"].take());
    assert_eq!(states, ["unknown", "done", "done"]);
    assert_eq!(plugin.note("Log.md").unwrap(), "b\nc");
}

#[test]
fn a_repeat_that_a_stop_cuts_short_is_no_success() {
    let plugin = Plugin::start();
    let mut desk = Desk::appending(Door::Http, &plugin, &[]);
    let requests = ["a", "b"].map(|line| desk.ask(APPEND, &file("Log.md", line)));
    plugin.hold("GET /vault/");
    let named = requests.each_ref().map(|request| json!({ "pendingId": request }));
    desk.owner()
        .post("/decisions", json!({ "action": "approve", "requests": named, "wait": 0 }))
        .ok();
    let repeat = desk.agent().begin_invoke(&desk.gateway, APPEND, file("Log.md", "b"));
    wait_until("the repeat", || desk.owner().audit("type=invoke.joined") != json!([]));
    desk.gateway.stop(Signal::SIGTERM);
    plugin.release();
    repeat.reply().refused(503, "source_unavailable")["message"].assert_mentions("has not ended");
}

#[test]
fn pipelined_mcp_calls_keep_their_order() {
    let (desk, names) = (Desk::open(Door::Mcp), names(40));
    let call = |(id, name): (usize, &String)| {
        let mut call = tool_call(WRITE, &file(name, ""));
        call["id"] = id.into();
        format!("{call}\n")
    };
    with_input(desk.command(&["mcp"]), &names.iter().enumerate().map(call).collect::<String>())
        .ok();
    let cards = desk.owner().pending();
    assert_eq!(
        Vec::from_iter(cards.items().iter().rev().map(|card| card["input"]["path"].text())),
        names
    );
}

#[test]
fn a_settled_request_does_not_hold_up_the_denial_of_others() {
    let desk = Desk::open(Door::Http);
    let [a, b] = ["a", "b"].map(|name| desk.ask_to_write(name, ""));
    desk.owner().approve(&a);
    desk.run(&["approve", &a, &b]).fails(1, "No waiting request");
    let denied = desk.run(&["deny", &a, &b]);
    assert_has(&denied.stderr, &format!("No waiting request has the id `{a}`"));
    assert_eq!(denied.ok(), format!("Denied: {b}  Create b\n"));
}

#[test]
fn all_shows_the_cards_and_asks_first() {
    let desk = Desk::open(Door::Http);
    names(3).iter().for_each(|name| drop(desk.ask_to_write(name, "text\n")));
    let other = desk.gateway.agent("other", &[WRITE]).invoke(WRITE, file("x", "")).pending();
    let answer = |arguments: &[&str], text| with_input(desk.gateway.place.plexus(arguments), text);
    let approve = ["approve", "--all", "--agent", "bot"];
    answer(&approve, "").fails(64, "--yes");
    answer(&approve, "n\n").fails(1, "Nothing was decided");
    desk.run(&["approve", "--all", "--agent", "nobody"]).fails(1, "no agent `nobody`");
    assert_eq!(desk.begun(), 0);

    let said = answer(&approve, "y\n").ok();
    assert_eq!(
        [said.matches("│ +text").count(), said.matches("Approved and done").count()],
        [3, 3]
    );
    let denied = desk.run(&["deny", "--all", "--yes", "--json"]).json(0);
    assert_eq!(
        denied["results"],
        json!([{ "pendingId": other, "outcome": { "state": "denied" } }])
    );
    assert_has(&desk.run(&["approve", "--all"]).ok(), "Nothing waits");
}

#[test]
fn our_clients_slow_down_at_the_rate_limit_and_raw_http_is_refused() {
    let gateway = Setup::default().variable("PLEXUS_RATE_LIMIT", "10").start();
    let desk = Desk::on(gateway, Door::Cli, &[LIST], &[]);
    let agent = desk.agent();
    let use_up = || wait_until("a refusal", || agent.invoke(LIST, json!({})).status == 429);
    use_up();
    thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| desk.call(LIST, &json!({})).ran());
        }
    });
    use_up();
    let call = |id: usize| {
        let mut call = tool_call(LIST, &json!({}));
        call["id"] = id.into();
        format!("{call}\n")
    };
    let answers = with_input(desk.command(&["mcp"]), &(0..20).map(call).collect::<String>()).ok();
    assert_eq!(answers.matches(r#""isError":false"#).count(), 20, "{answers}");
}
