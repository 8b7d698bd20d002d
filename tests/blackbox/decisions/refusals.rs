//! A call's own decision beats a standing grant.

use super::*;

through_each_door!(
    a_window_does_not_write_over_an_edit_made_while_a_card_waited,
    a_denied_input_never_runs_on_a_standing_grant,
    a_denial_is_heard_once_and_the_next_card_tells_of_it,
    turning_on_real_launch_ends_standing_grants,
);

fn a_window_does_not_write_over_an_edit_made_while_a_card_waited(door: Door) {
    for approves_its_card in [false, true] {
        let desk = Desk::open(door);
        let [a, b] = ["a.md", "b.md"].map(|name| desk.ask_to_write(name, "agent"));
        desk.save("b.md", "person");
        if approves_its_card {
            assert_eq!(desk.owner().approve(&b)["reason"], "changed_since_approval");
        }
        desk.owner().approve_for_an_hour(&a);
        desk.write("b.md", "agent").is("changed_since_approval");

        let again = desk.ask_to_write("b.md", "agent");
        assert_eq!(desk.write("b.md", "agent").request(), again);
        assert_eq!(desk.owner().card(&again)["earlier"]["outcome"], "changed");
        assert_eq!(desk.read("b.md").unwrap(), "person");
        desk.write("c.md", "agent").ran();
        assert_eq!(desk.owner().approve(&again)["state"], "done");
    }
}

fn a_denied_input_never_runs_on_a_standing_grant(door: Door) {
    for restarts in [false, true] {
        let mut desk = Desk::open(door);
        let [a, b] = ["a.md", "b.md"].map(|name| desk.ask_to_write(name, "agent"));
        desk.owner().deny(&b, "No");
        desk.owner().approve_for_an_hour(&a);
        if restarts {
            desk.gateway.crash_and_restart();
        }
        desk.write("a.md", "agent").stored();
        desk.write("b.md", "agent").is("denied");
        let again = desk.ask_to_write("b.md", "agent");

        // Neither a later window nor a token reaches it.
        let other = desk.ask(SHORTCUT, &json!({ "name": "Echo" }));
        desk.owner().approve_for_an_hour(&other);
        desk.owner().deny(&again, "Still no");
        let agent = desk.agent();
        let token = agent.token(WRITE);
        for _ in 0..2 {
            agent.invoke_with(&token, WRITE, file("b.md", "agent")).refused(401, "grant_required");
        }
        assert_eq!(desk.read("b.md"), None);

        // Only a window that the owner gives on this very call does.
        desk.owner().approve(&desk.ask_to_write("b.md", "agent"));
        desk.write("b.md", "agent").stored();
        desk.owner().approve_for_an_hour(&desk.ask_to_write("b.md", "agent"));
        desk.write("b.md", "agent").stored();
        desk.write("b.md", "agent").ran();
    }
}

fn a_denial_is_heard_once_and_the_next_card_tells_of_it(door: Door) {
    let desk = Desk::open(door);
    let first = desk.ask_to_write("a.md", "agent");
    desk.run(&["deny", &first, "--reason", "Put it under drafts/"]).ok();
    assert_has(&desk.write("a.md", "agent").is("denied").message, "Put it under drafts/");
    assert_eq!(desk.owner().pending(), json!([]));
    assert_eq!(desk.owner().audit("outcome=denied")[0]["detail"]["pendingId"], first);

    let second = desk.ask_to_write("a.md", "agent");
    assert_ne!(second, first);
    assert_eq!(desk.owner().card(&second)["earlier"]["reason"], "Put it under drafts/");
    assert_has(&desk.run(&["approvals"]).ok(), "You denied this same call before");
}

fn turning_on_real_launch_ends_standing_grants(door: Door) {
    let desk = Desk::open(door);
    let shortcut = |name| json!({ "name": name });
    let request = desk.ask(SHORTCUT, &shortcut("Echo"));
    let said = desk.run(&["approve", &request, "--window", "1h"]).ok();
    assert_has(&said, "every shortcut");
    assert_has(&said, "Recorded, not run");
    assert_eq!(desk.call(SHORTCUT, &shortcut("今日天气")).ran()["launched"], false);

    let switch = |to| desk.run(&["source", "reconfigure", "shortcuts", "--real-launch", to]).ok();
    assert_has(&switch("on"), "ended 1 standing grant");
    desk.ask(SHORTCUT, &shortcut("Echo"));
    desk.owner().approve_for_an_hour(&desk.ask(SHORTCUT, &shortcut("今日天气")));
    assert!(!switch("off").contains("ended"));
    assert_eq!(desk.call(SHORTCUT, &shortcut("Café timer")).ran()["launched"], false);
}

#[test]
fn each_decision_records_who_made_it_and_by_which_way() {
    let desk = Desk::open(Door::Http);
    let owner = desk.owner();
    let token = owner.post("/console/session", json!({})).ok()["token"].take();
    let [a, b, c] = ["a", "b", "c"].map(|name| desk.ask_to_write(name, ""));
    Owner::new(&desk.gateway, token.text()).approve(&a);
    desk.run(&["deny", &b]).ok();
    owner.approve(&c);
    let sign_in = owner.audit("type=console.signed_in")[0]["detail"]["credential"].take();
    let decided = [owner.audit("type=grant.approved"), owner.audit("type=grant.denied")];
    for (request, via, credential) in
        [(a, "console", sign_in.text()), (b, "cli", "key"), (c, "api", "key")]
    {
        let mut details = decided.iter().flat_map(Value::items).map(|event| &event["detail"]);
        let detail = details.find(|detail| detail["pendingId"] == request).unwrap();
        assert_eq!(
            [&detail["by"], &detail["via"], &detail["credential"]],
            ["owner", via, credential]
        );
    }
}
