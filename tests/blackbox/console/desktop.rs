//! Opening a browser and raising notifications, through stand-ins for the desktop's programs.

use super::redeem;
use crate::support::{desktop::stand_in, *};

fn notifying(switch: &str, then: &str) -> Gateway {
    let place = Place::new();
    let workspace = place.path("workspace");
    let setup =
        desktop::notifying(Setup::default(), &place, then).variable("PLEXUS_NOTIFY", switch);
    setup.start_in(place, &["--workspace", workspace.to_str().unwrap()])
}

fn said(gateway: &Gateway) -> Vec<String> {
    gateway.place.read("said").lines().map(String::from).collect()
}

#[test]
fn a_burst_of_requests_shares_a_notification_that_holds_none_of_the_agents_text() {
    let (quiet, gateway) = (notifying("0", ""), notifying("", "exit 1"));
    quiet.agent("a", &[WRITE]).invoke(WRITE, file("a.md", "")).pending();
    let agent = gateway.agent("scribe", &[WRITE]);
    let ask = |path| {
        let call = json!({ "id": WRITE, "input": file(path, "private"), "purpose": "<b>Now</b>" });
        agent.post("/invoke", call).pending()
    };
    ask("1.md");
    wait_until("a notification", || !said(&gateway).is_empty());
    let text = |more| format!("scribe asks to use {WRITE}{more}. To decide, run: plexus console");
    assert_eq!(said(&gateway), [text("")]);
    for path in ["2.md", "3.md", "4.md", "5.md"] {
        ask(path);
    }
    let last = text(", and 4 more requests wait");
    wait_until("the burst's notification", || said(&gateway).contains(&last));
    assert!(said(&gateway).len() < 5);
    assert_eq!(gateway.log().matches("cannot show desktop notifications").count(), 1);
    assert_eq!(said(&quiet), [""; 0]);
}

#[test]
fn only_an_open_console_stands_in_for_a_notification() {
    let gateway = notifying("1", "");
    let owner = gateway.owner();
    let (seen, unseen) = (gateway.agent("seen", &[WRITE]), gateway.agent("unseen", &[WRITE]));
    let _script = Events::open(&owner);
    let console = owner.open("GET", "/events?console=1", "");
    seen.invoke(WRITE, file("a.md", "")).pending();
    owner.pending();
    drop(console);
    // The gateway learns a moment later that the console has gone.
    wait_until("a notification", || {
        let pending = unseen.invoke(WRITE, file("b.md", "")).pending();
        owner.decide(&pending, json!({ "action": "deny" })).ok();
        !said(&gateway).is_empty()
    });
    assert!(said(&gateway)[0].starts_with("unseen asks"), "{:?}", said(&gateway));
}

#[test]
fn the_console_command_opens_a_link_or_prints_it() {
    let gateway = Gateway::start();
    let run = |then, arguments: &[&str]| {
        let path = stand_in(&gateway.place, ["xdg-open", "open"], then);
        let output = gateway.place.plexus(arguments).env("PATH", path).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    redeem(&gateway, run("", &["console", "--print"]).trim_end()).ok();
    assert_eq!(said(&gateway), [""; 0]);

    assert!(run("", &["console"]).contains("opening in your browser"));
    redeem(&gateway, &said(&gateway)[0]).ok();

    let printed = run("exit 3", &["console"]);
    assert!(printed.contains("No browser opened"), "{printed}");
    redeem(&gateway, printed.lines().last().unwrap().trim()).ok();
}

#[test]
fn doctor_sends_one_and_says_what_to_do_if_it_does_not_show() {
    for (then, expected) in [("", "One was sent. If you saw none, "), ("exit 3", "status: 3")] {
        let gateway = notifying("", then);
        command::disable_sources(&gateway.place);
        let report = command::run(&gateway.place, &["doctor", "--json"]).json(0);
        assert_eq!(said(&gateway), ["Notifications work."]);
        assert_eq!(report["notification"]["ok"], then.is_empty());
        report["notification"]["detail"].assert_mentions(expected);
    }
}
