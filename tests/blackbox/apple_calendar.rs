//! Calendar: one contract for both providers, then what only EventKit can show.

mod exclusions;

use crate::{
    mac::{Provider, contract},
    support::*,
};

const CALENDARS: &str = "apple-calendar.calendars.list";
const EVENTS: &str = "apple-calendar.events.list";

/// East of Greenwich, where a local midnight is the day before in UTC.
fn start(provider: Provider) -> (Gateway, Agent) {
    let gateway = provider.start_with(&[("TZ", "Europe/Berlin")]);
    let agent = gateway.agent("planner", &[CALENDARS, EVENTS]);
    (gateway, agent)
}

#[track_caller]
fn events(agent: &Agent, start: &str, end: &str) -> Value {
    let mut output = agent.invoke(EVENTS, json!({ "start": start, "end": end })).output();
    assert_eq!(output["truncated"], false);
    output["events"].take()
}

contract!(
    calendars_are_listed_and_chosen_by_name,
    each_occurrence_is_a_row_with_its_own_id,
    an_all_day_event_has_its_local_dates,
    a_window_holds_what_overlaps_it,
    a_full_window_keeps_the_earliest_and_says_so,
    a_wrong_window_names_its_cause,
);

fn calendars_are_listed_and_chosen_by_name(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let names = agent.invoke(CALENDARS, json!({})).output();
    assert_eq!(names, json!({ "calendars": ["Birthdays", "Home", "Work"] }));

    let only = |name: &str| {
        agent
            .invoke(EVENTS, json!({ "start": "2026-01-20", "end": "2026-01-20", "calendar": name }))
    };
    assert_eq!(only("home").output()["events"].column("title"), ["中文课 📚"]);
    let work = ["Stand-up", r#"-5% "budget" <b>review</b> C:\plans_2026"#];
    assert_eq!(only("Work").output()["events"].column("title"), work);
    assert_eq!(only("\u{200e}Work").output()["events"].column("title"), work);
    assert_eq!(only("Birthdays").output()["events"], json!([]));
    for name in ["%", "W_rk", "-e", r#"Work"); \"#] {
        only(name).failed("not_found")["message"].assert_mentions("`calendar`");
    }
}

fn each_occurrence_is_a_row_with_its_own_id(provider: Provider) {
    let (_gateway, agent) = start(provider);
    // The clocks go forward between these two days.
    let found = events(&agent, "2026-03-28", "2026-03-29");
    assert_eq!(found.column("title"), ["Stand-up", "Stand-up"]);
    assert_eq!(found.column("start"), ["2026-03-28T09:30:00+01:00", "2026-03-29T09:30:00+02:00"]);
    assert_ne!(found[0]["id"], found[1]["id"]);

    let review = json!({
        "id": "EV-REVIEW@2040-01-06T16:00:00+01:00",
        "title": "Weekly review",
        "start": "2040-01-06T16:00:00+01:00",
        "end": "2040-01-06T17:00:00+01:00",
        "allDay": false,
        "calendar": "Work",
        "location": "Room 2",
        "notes": "Bring the open questions.\nAgenda: https://example.com/review",
    });
    assert_eq!(events(&agent, "2040-01-06T12:00", "2040-01-06"), json!([review]));
}

fn an_all_day_event_has_its_local_dates(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let found = events(&agent, "2026-01-17", "2026-03-14");
    for (title, first, last) in [
        ("Trip to the coast", "2026-01-16", "2026-01-18"),
        ("Grandma’s Birthday 🎂", "2026-03-14", "2026-03-14"),
    ] {
        let event = found.find("title", title);
        assert_eq!((event["start"].text(), event["end"].text()), (first, last));
        assert_eq!(event["allDay"], true);
    }
    let birthday = found.find("title", "Grandma’s Birthday 🎂");
    assert_eq!([birthday.get("location"), birthday.get("notes")], [Some(&Value::Null); 2]);
}

fn a_window_holds_what_overlaps_it(provider: Provider) {
    let (_gateway, agent) = start(provider);
    for (start, end, titles) in [
        ("2026-01-14", "2026-01-14", &["Overnight release", "Stand-up"][..]),
        ("2026-01-14T02:00", "2026-01-14T09:30", &[]),
        ("2026-01-14T08:40:00Z", "2026-01-14T10:00", &["Stand-up"]),
        ("2026-01-19", "2026-01-19", &["Stand-up"]),
        ("2026-01-31", "2026-01-31", &["Stand-up"]),
        ("2026-02-01", "2026-02-01", &["Rent is due", "Stand-up"]),
        ("2020-01-01", "2020-01-01", &[]),
    ] {
        assert_eq!(events(&agent, start, end).column("title"), titles, "{start} to {end}");
    }
}

fn a_full_window_keeps_the_earliest_and_says_so(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let found =
        agent.invoke(EVENTS, json!({ "start": "2024-09-14", "end": "2024-09-20" })).output();
    let starts = found["events"].column("start");
    assert_eq!((starts.len(), &found["truncated"]), (500, &json!(true)));
    assert_eq!(starts[0], "2024-09-14T08:00:00+02:00");
    assert!(starts.is_sorted());
}

fn a_wrong_window_names_its_cause(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let ask = |start, end| agent.invoke(EVENTS, json!({ "start": start, "end": end }));
    for (start, end, cause) in [
        ("2026-02-30", "2026-03-01", "`start` must be a real date"),
        ("2026-03-01", "tomorrow", "`end` must be a real date"),
        ("2026-03-02", "2026-03-01", "`end` must be after `start`"),
        ("2026-01-01", "2026-03-03", "at most 60 days"),
    ] {
        ask(start, end).refused(422, "schema_validation_failed")["message"].assert_mentions(cause);
    }
    // In order in UTC, but not where the owner is.
    let reversed = ask("2026-01-14T09:00:00Z", "2026-01-14T09:30");
    assert!(reversed.text.contains("`end` must be after `start`"), "{}", reversed.text);
    // Sixty days, and the hour that the autumn adds.
    ask("2026-09-01", "2026-10-31").output();
}

#[cfg(not(target_os = "macos"))]
mod event_kit {
    use super::*;
    use crate::mac::{StandIn, events_during, runs};

    fn prompts(gateway: &Gateway) -> usize {
        runs(gateway, "osascript").iter().filter(|run| run["prompted"] == true).count()
    }

    #[test]
    fn the_first_read_prompts_and_goes_ahead_once_allowed() {
        let (gateway, agent) = start(Provider::Real);
        let calendar = StandIn::of(&gateway, "calendar");
        for (access, is_old_system) in [(0, false), (0, true), (4, false)] {
            calendar.set("access", access).set("answer", 3).set("oldSystem", is_old_system);
            let before = prompts(&gateway);
            for _ in 0..2 {
                assert_eq!(
                    events(&agent, "2026-01-19", "2026-01-19").column("title"),
                    ["Stand-up"]
                );
            }
            assert_eq!(prompts(&gateway), before + 1);
        }
    }

    #[test]
    fn anything_but_full_access_is_an_error_that_names_the_pane() {
        let (gateway, agent) = start(Provider::Real);
        let calendar = StandIn::of(&gateway, "calendar");
        for (access, answer, no_usage_string, cause) in [
            (0, json!(2), false, "was refused"),
            (2, json!(3), false, "was refused"),
            (1, json!(3), false, "restricts"),
            (4, json!(false), false, "not read them"),
            (0, json!(false), false, "no answer"),
            (0, json!(3), true, "plexus service install"),
        ] {
            calendar.set("access", access).set("answer", answer);
            calendar.set("noUsageString", no_usage_string);
            let error = agent.invoke(CALENDARS, json!({})).failed("permission_denied");
            error["message"].assert_mentions(cause);
            error["message"].assert_mentions("Privacy & Security > Calendars");
        }
    }

    #[test]
    fn a_read_opens_no_app_and_sends_no_apple_event() {
        let (gateway, agent) = start(Provider::Real);
        StandIn::of(&gateway, "calendar").set("closed", true);
        assert_eq!(events_during(&gateway, || events(&agent, "2026-01-01", "2026-03-01")), 0);
        assert_eq!((runs(&gateway, "osascript").len(), runs(&gateway, "open").len()), (1, 0));
    }

    #[test]
    fn calendars_that_share_a_name_are_read_together() {
        let (gateway, agent) = start(Provider::Real);
        let time = "2026-01-19T10:00";
        let event = |id| json!({ "id": id, "calendar": id, "start": time, "end": time });
        let calendar = |id, name| json!({ "id": id, "name": name });
        StandIn::of(&gateway, "calendar").set_data(&json!({
            "calendars": [calendar("A", "Work"), calendar("B", "Home"), calendar("C", "Work")],
            "events": [event("A"), event("B"), event("C")],
        }));
        assert_eq!(
            agent.invoke(CALENDARS, json!({})).output()["calendars"],
            json!(["Home", "Work"])
        );
        let input = json!({ "start": "2026-01-19", "end": "2026-01-19", "calendar": "Work" });
        let found = agent.invoke(EVENTS, input).output()["events"].take();
        assert_eq!(found.column("calendar"), ["Work", "Work"]);
        assert_eq!(found.column("title"), ["", ""]);
    }
}
