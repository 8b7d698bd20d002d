//! An approval runs its call, and the answer is given once and only while it is true.

use std::thread;

use super::*;

through_each_door!(
    an_approval_runs_the_call_and_its_answer_is_given_once,
    a_stored_success_is_not_given_after_a_later_change,
    the_retry_of_a_call_whose_caller_hung_up_does_not_run_it_again,
    a_call_that_hung_up_does_not_answer_for_one_after_a_later_change,
    identical_granted_calls_each_run,
    a_read_that_needed_approval_buys_one_later_call,
);

fn an_approval_runs_the_call_and_its_answer_is_given_once(door: Door) {
    let plugin = Plugin::start();
    let mut desk = Desk::appending(door, &plugin, &[]);
    let lines = ["one", "two"].map(|line| file("Log.md", line));
    let requests = lines.each_ref().map(|line| desk.ask(APPEND, line));
    assert!(desk.call(APPEND, &lines[0]).is("approval_required").joined);
    requests.iter().for_each(|request| assert_eq!(desk.owner().approve(request)["state"], "done"));
    assert_eq!(plugin.note("Log.md").unwrap(), "one\ntwo");

    desk.gateway.crash_and_restart();
    for (line, request) in lines.iter().zip(requests) {
        assert_eq!(desk.call(APPEND, line).stored(), json!({ "ok": true }));
        assert_ne!(desk.call(APPEND, line).request(), request);
    }
    assert_eq!((plugin.note("Log.md").unwrap(), desk.begun()), ("one\ntwo".into(), 2));
}

fn a_stored_success_is_not_given_after_a_later_change(door: Door) {
    let desk = Desk::open(door);
    desk.owner().approve_for_an_hour(&desk.ask_to_write("a.md", "agent"));
    desk.save("a.md", "person");
    let told = desk.write("a.md", "agent").is("changed_since_run");
    assert!(told.ran_at.is_string());
    let again = desk.ask_to_write("a.md", "agent");
    assert_eq!(desk.owner().card(&again)["earlier"]["outcome"], "ran");
    assert_eq!(desk.read("a.md").unwrap(), "person");
}

/// Hangs up on a granted call while its source is at work, and lets the call end.
fn hang_up_on(desk: &Desk, plugin: &Plugin, id: &str, input: &Value) {
    plugin.hold("GET /vault/");
    let caller = desk.begin(id, input);
    wait_until("the call to begin", || desk.begun() == 1);
    drop(caller);
    let runs = || desk.owner().get("/runs").ok()["runs"].items().len();
    wait_until("the call to get a record", || runs() == 1);
    plugin.release();
    wait_until("the call to end", || runs() == 0);
}

fn the_retry_of_a_call_whose_caller_hung_up_does_not_run_it_again(door: Door) {
    let plugin = Plugin::start();
    let (desk, line) = (Desk::appending(door, &plugin, &[APPEND]), file("Log.md", "line"));
    hang_up_on(&desk, &plugin, APPEND, &line);
    desk.call(APPEND, &line).stored();
    assert_eq!(plugin.note("Log.md").unwrap(), "line");
    desk.call(APPEND, &line).ran();
    assert_eq!(plugin.note("Log.md").unwrap(), "line\nline");
}

fn a_call_that_hung_up_does_not_answer_for_one_after_a_later_change(door: Door) {
    const REPLACE: &str = "notes.vault.write";
    let (plugin, gateway) = (Plugin::start(), Gateway::start());
    plugin.add_to(&gateway, "notes");
    let desk = Desk::on(gateway, door, &[REPLACE], &[REPLACE]);
    let [idle, busy] = ["idle", "busy"].map(|state| file("State.md", state));
    hang_up_on(&desk, &plugin, REPLACE, &idle);
    desk.call(REPLACE, &busy).ran();
    desk.call(REPLACE, &idle).is("changed_since_run");
    desk.call(REPLACE, &idle).ran();
    assert_eq!(plugin.note("State.md").unwrap(), "idle");
}

fn identical_granted_calls_each_run(door: Door) {
    let plugin = Plugin::start();
    let desk = Desk::appending(door, &plugin, &[APPEND]);
    plugin.hold("GET /vault/");
    thread::scope(|scope| {
        for begun in 1..=2 {
            scope.spawn(|| desk.call(APPEND, &file("Log.md", "line")).ran());
            wait_until("the call to begin", || desk.begun() == begun);
        }
        plugin.release();
    });
    assert_eq!(plugin.note("Log.md").unwrap(), "line\nline");
}

fn a_read_that_needed_approval_buys_one_later_call(door: Door) {
    let (desk, input) = (Desk::open(door), json!({ "path": "a.md" }));
    desk.owner().revoke_grant("bot", READ);
    desk.save("a.md", "early");
    assert_eq!(desk.owner().approve(&desk.ask(READ, &input))["state"], "allowed");
    desk.save("a.md", "late");
    assert_eq!(desk.call(READ, &input).ran()["content"], "late");
    desk.call(READ, &input).request();
}

#[test]
fn a_settled_record_keeps_neither_input_nor_output() {
    let (desk, call) = (Desk::open(Door::Http), json!({ "name": "Echo", "input": "saffron" }));
    desk.owner().put("/source-settings/shortcuts", json!({ "realLaunch": true })).ok();
    let store = rusqlite::Connection::open(desk.gateway.place.path("state/plexus.db")).unwrap();
    let holds_it = |table: &str| {
        let count = format!("SELECT count(*) FROM {table} WHERE record LIKE '%saffron%'");
        store.query_row(&count, [], |row| row.get::<_, i64>(0)).unwrap()
    };
    let kept = || ["calls", "outputs"].map(holds_it);
    let request = desk.ask(SHORTCUT, &call);
    assert_eq!(kept(), [1, 0]);
    desk.owner().approve(&request);
    assert_eq!(kept(), [0, 1]);
    assert_eq!(desk.call(SHORTCUT, &call).stored()["output"], "saffron");
    assert_eq!(kept(), [0, 0]);
}
