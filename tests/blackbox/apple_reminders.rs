//! Reminders: one contract for both providers, then what only the app can show.

mod exclusions;

use crate::{
    mac::{Provider, contract},
    support::*,
};

const LISTS: &str = "apple-reminders.lists.list";
const REMINDERS: &str = "apple-reminders.reminders.list";
const CREATE: &str = "apple-reminders.reminders.create";
const COMPLETE: &str = "apple-reminders.reminders.complete";
const ALL: &[&str] = &[LISTS, REMINDERS, CREATE, COMPLETE];

const MILK: &str = "x-apple-reminder://MILK";

fn start_in(provider: Provider, zone: &str) -> (Gateway, Agent) {
    let gateway = provider.start_with(&[("TZ", zone)]);
    let agent = gateway.trusted_agent("trusted", ALL);
    (gateway, agent)
}

/// East of Greenwich, where a local midnight is the day before in UTC.
fn start(provider: Provider) -> (Gateway, Agent) {
    start_in(provider, "Europe/Berlin")
}

#[track_caller]
fn open_in(agent: &Agent, list: &str) -> Value {
    agent.invoke(REMINDERS, json!({ "list": list })).output()["reminders"].take()
}

contract!(
    open_reminders_come_soonest_first_with_local_due_dates,
    a_list_is_chosen_by_name_or_id,
    completed_reminders_are_capped,
    a_due_date_comes_back_as_it_was_meant,
    a_create_is_previewed_and_its_text_stays_text,
    a_completed_reminder_leaves_the_open_ones,
    a_write_that_could_not_run_names_its_field,
);

fn open_reminders_come_soonest_first_with_local_due_dates(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let found = agent.invoke(REMINDERS, json!({})).output();
    assert_eq!(found["truncated"], false);
    let reminders = &found["reminders"];
    let dated = ["Call the dentist", "Renew the passport", "买火车票 🚄"];
    let undated = ["Oat milk", "豆腐", "Water the plants 🪴"];
    assert_eq!(reminders.column("title"), [dated, undated].concat());
    assert_eq!(reminders[0]["dueDate"], "2026-01-15T09:30:00+01:00");
    let passport = json!({
        "id": "x-apple-reminder://PASSPORT",
        "list": "Reminders",
        "title": "Renew the passport",
        "notes": "Two photos.\nForm: https://example.com/passport",
        "completed": false,
        "dueDate": "2026-01-16",
    });
    assert_eq!(reminders[1], passport);
    let milk = json!({
        "id": MILK,
        "list": "Groceries",
        "title": "Oat milk",
        "notes": null,
        "completed": false,
        "dueDate": null,
    });
    assert_eq!(reminders[3], milk);
}

fn a_list_is_chosen_by_name_or_id(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let lists = agent.invoke(LISTS, json!({})).output()["lists"].take();
    assert_eq!(lists.column("name"), ["Reminders", "Groceries"]);
    for list in ["groceries", lists[1]["id"].text()] {
        assert_eq!(open_in(&agent, list).column("title"), ["Oat milk", "豆腐"]);
    }
    for (id, input) in [
        (REMINDERS, json!({ "list": "Groc%" })),
        (CREATE, json!({ "list": "-e \"Groceries\"", "title": "Rice" })),
    ] {
        agent.invoke(id, input).failed("not_found")["message"].assert_mentions("`list`");
    }
}

fn completed_reminders_are_capped(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let found = agent.invoke(REMINDERS, json!({ "completed": true })).output();
    assert_eq!((found["reminders"].items().len(), &found["truncated"]), (500, &json!(true)));
    assert!(found["reminders"].items().iter().all(|each| each["completed"] == true));
    let one = agent.invoke(REMINDERS, json!({ "completed": true, "list": "Reminders" })).output();
    assert_eq!(one["reminders"].column("title"), ["Return the library books"]);
    assert_eq!(open_in(&agent, "Gro\u{ad}ceries"), open_in(&agent, "Groceries"));
}

fn a_due_date_comes_back_as_it_was_meant(provider: Provider) {
    // West of Greenwich, where a midnight in UTC is the day before.
    let (_gateway, agent) = start_in(provider, "America/Los_Angeles");
    let cases = [
        ("2026-01-16", "2026-01-16"),
        ("2026-01-16T09:00", "2026-01-16T09:00:00-08:00"),
        ("2026-01-16T00:00:00Z", "2026-01-15T16:00:00-08:00"),
    ];
    for (given, _) in cases {
        agent.invoke(CREATE, json!({ "title": given, "dueDate": given })).output();
    }
    let found = open_in(&agent, "Reminders");
    for (given, shown) in cases {
        assert_eq!(found.find("title", given)["dueDate"], shown);
    }
}

fn a_create_is_previewed_and_its_text_stays_text(provider: Provider) {
    let (gateway, _) = start(provider);
    let (owner, agent) = (gateway.owner(), gateway.agent("asking", ALL));
    let title = r#"-e "); <b>100%</b> a_b \n '买菜' 🥬"#;
    let notes = "Door code ${secret}\n\n`two`\u{2028}\\";
    let input =
        json!({ "title": title, "notes": notes, "list": "Groceries", "dueDate": "2026-01-16" });

    let pending = agent.invoke(CREATE, input.clone()).pending();
    let preview = owner.previewed(&pending)["preview"].take();
    preview["summary"].assert_mentions(title);
    assert_eq!(preview["facts"].column("value"), ["Groceries", "Friday 16 January 2026, all day"]);
    assert_eq!(preview["text"], notes);
    assert_eq!(open_in(&agent, "Groceries").items().len(), 2);

    owner.approve(&pending);
    let created = agent.invoke(CREATE, input).output();
    let id = created["id"].text();
    assert_eq!(
        created,
        json!({ "id": id, "list": "Groceries", "title": title, "completed": false })
    );
    let found = open_in(&agent, "Groceries");
    let stored = found.find("id", id);
    assert_eq!((stored["title"].text(), stored["notes"].text()), (title, notes));
    let audit = owner.audit("").to_string();
    assert!(audit.contains(id) && !audit.contains("Door code"), "{audit}");
}

fn a_completed_reminder_leaves_the_open_ones(provider: Provider) {
    let (_gateway, agent) = start(provider);
    for _ in 0..2 {
        let done = agent.invoke(COMPLETE, json!({ "id": MILK })).output();
        assert_eq!(done, json!({ "id": MILK, "title": "Oat milk", "completed": true }));
    }
    assert_eq!(open_in(&agent, "Groceries").column("title"), ["豆腐"]);
    let unknown = agent.invoke(COMPLETE, json!({ "id": "-1\"%" })).failed("not_found");
    unknown["message"].assert_mentions("`id`");
}

fn a_write_that_could_not_run_names_its_field(provider: Provider) {
    let (_gateway, agent) = start(provider);
    for (input, cause) in [
        (json!({ "title": " " }), "`title` must not be empty"),
        (json!({ "title": "one\ntwo" }), "`title` must be one line"),
        (json!({ "title": "a".repeat(1001) }), "`title` is over the limit of 1000"),
        (json!({ "title": "a", "notes": "a".repeat(20_001) }), "`notes` is over the limit"),
        (json!({ "title": "a", "dueDate": "2026-02-30" }), "`dueDate` must be a real date"),
    ] {
        let error = agent.invoke(CREATE, input).refused(422, "schema_validation_failed");
        error["message"].assert_mentions(cause);
    }
}

#[cfg(not(target_os = "macos"))]
mod app {
    use super::*;
    use crate::mac::{StandIn, cost_of, runs, writes};

    fn previewed(owner: &Owner, agent: &Agent, id: &str, input: &Value) -> (String, Value) {
        let pending = agent.invoke(id, input.clone()).pending();
        let preview = owner.previewed(&pending)["preview"].take();
        (pending, preview)
    }

    fn impatient() -> (Gateway, Agent) {
        let gateway = Provider::Real.start_with(&[("PLEXUS_APPLE_TIMEOUT", "5")]);
        let agent = gateway.trusted_agent("trusted", ALL);
        (gateway, agent)
    }

    #[test]
    fn a_bare_date_is_stored_as_all_day_and_a_time_gets_an_alert() {
        let (gateway, agent) = start(Provider::Real);
        // The clocks go back that night, so 02:30 comes twice.
        for (due, stored, alarm) in [
            ("2026-01-16", "2026-01-16", false),
            ("2026-10-25T02:30:00+02:00", "2026-10-25T00:30:00.000Z", true),
            ("2026-10-25T02:30:00+01:00", "2026-10-25T01:30:00.000Z", true),
        ] {
            agent.invoke(CREATE, json!({ "title": due, "dueDate": due })).output();
            let data = StandIn::of(&gateway, "reminders").data();
            let row = data["lists"][0]["reminders"].find("title", due);
            assert_eq!((row["due"].text(), row["alarm"] == stored), (stored, alarm));
            assert_eq!(open_in(&agent, "Reminders").find("title", due)["dueDate"], due);
        }
    }

    #[test]
    fn two_thousand_reminders_take_one_script_and_no_apple_event() {
        let (gateway, agent) = start(Provider::Real);
        StandIn::of(&gateway, "reminders").set("scale", 4);
        let list = || agent.invoke(REMINDERS, json!({ "completed": true })).output();
        let (found, cost) = cost_of(&gateway, list);
        assert_eq!((found["reminders"].items().len(), cost.events, cost.items), (500, 0, 2041));
        assert_eq!(runs(&gateway, "osascript").len(), 1);
    }

    #[test]
    fn a_read_that_is_slow_fails_or_is_refused_is_never_an_empty_list() {
        let (gateway, agent) = impatient();
        let (app, list) =
            (StandIn::of(&gateway, "reminders"), || agent.invoke(REMINDERS, json!({})));
        app.set("fetch", "silent");
        list().failed("timeout");
        app.set("fetch", "nil");
        list().failed("upstream");
        app.set("fetch", false).set("access", 2);
        list().failed("permission_denied")["message"].assert_mentions("Security > Reminders");
        app.set("access", 0).set("answer", 3);
        assert_eq!(list().output()["reminders"].items().len(), 6);
        app.set("hang", true);
        list().failed("timeout");
    }

    #[test]
    fn a_read_only_list_takes_nothing_and_says_so() {
        let (gateway, agent) = start(Provider::Real);
        let list = json!({ "id": "A", "name": "Shared", "readOnly": true, "reminders": [] });
        StandIn::of(&gateway, "reminders").set_data(&json!({ "lists": [list] }));
        let error = agent.invoke(CREATE, json!({ "title": "Tea" })).failed("upstream");
        error["message"].assert_mentions("read-only");
    }

    #[test]
    fn a_create_that_times_out_is_of_unknown_outcome_and_is_not_repeated() {
        let (gateway, agent) = impatient();
        let app = StandIn::of(&gateway, "reminders");
        let create = |title| agent.invoke(CREATE, json!({ "title": title }));
        app.set("hangAfterWrite", true);
        create("Hung").failed("outcome_unknown");
        app.set("hangAfterWrite", false).set("errorAfterWrite", -1712);
        create("Late").failed("outcome_unknown");
        app.set("errorAfterWrite", -609);
        create("Lost").failed("outcome_unknown");

        assert_eq!((runs(&gateway, "osascript").len(), writes(&gateway)), (3, 3));
        assert!(open_in(&agent, "Reminders").column("title").ends_with(&["Hung", "Late", "Lost"]));
    }

    #[test]
    fn lists_that_share_a_name_are_read_together_but_not_guessed_between() {
        let (gateway, agent) = start(Provider::Real);
        let list = |id| json!({ "id": id, "name": "Shop", "reminders": [] });
        StandIn::of(&gateway, "reminders").set_data(&json!({ "lists": [list("A"), list("B")] }));
        let create = |list| agent.invoke(CREATE, json!({ "title": list, "list": list }));
        create("Shop").failed("ambiguous")["message"].assert_mentions("A, B");
        assert_eq!(open_in(&agent, "Shop"), json!([]));
        let asked =
            gateway.agent("asking", ALL).invoke(CREATE, json!({ "title": "a", "list": "B" }));
        let facts = gateway.owner().previewed(&asked.pending())["preview"]["facts"].take();
        assert_eq!(facts[0]["value"], "Shop (one of 2 lists of that name: B)");
        create("B").output();
        create("A").output();
        assert_eq!(open_in(&agent, "Shop").column("title"), ["A", "B"]);
    }

    #[test]
    fn a_reminder_postponed_since_its_card_needs_a_new_one() {
        let (gateway, _) = start(Provider::Real);
        let (owner, agent) = (gateway.owner(), gateway.agent("asking", ALL));
        let input = json!({ "id": MILK });
        let (pending, preview) = previewed(&owner, &agent, COMPLETE, &input);
        assert_eq!(preview["facts"].column("value"), ["Groceries", "No date"]);
        let postponed = json!([{ "id": MILK, "title": "Oat milk", "due": "2026-02-01" }]);
        let lists = json!([{ "id": "A", "name": "Groceries", "reminders": postponed }]);
        StandIn::of(&gateway, "reminders").set_data(&json!({ "lists": lists }));

        owner.approve(&pending);
        agent.invoke(COMPLETE, input.clone()).failed("changed_since_approval");
        assert_eq!(writes(&gateway), 0);

        let (pending, preview) = previewed(&owner, &agent, COMPLETE, &input);
        assert_eq!(
            preview["facts"].find("label", "Due")["value"],
            "Sunday 1 February 2026, all day"
        );
        owner.approve(&pending);
        assert_eq!(agent.invoke(COMPLETE, input).output()["completed"], true);
    }

    #[test]
    fn the_owner_sees_the_title_and_a_renamed_reminder_is_left_alone() {
        let (gateway, _) = start(Provider::Real);
        let (owner, agent) = (gateway.owner(), gateway.agent("asking", ALL));
        let input = json!({ "id": MILK });
        let (pending, preview) = previewed(&owner, &agent, COMPLETE, &input);
        assert_eq!(preview["summary"], "Complete the reminder “Oat milk”");

        let renamed = json!([{ "id": MILK, "title": "Pay the rent" }]);
        let lists = json!([{ "id": "A", "name": "Home", "reminders": renamed }]);
        StandIn::of(&gateway, "reminders").set_data(&json!({ "lists": lists }));
        owner.approve(&pending);
        agent.invoke(COMPLETE, input.clone()).failed("changed_since_approval");
        assert_eq!(writes(&gateway), 0);

        owner.approve(&previewed(&owner, &agent, COMPLETE, &input).0);
        assert_eq!(agent.invoke(COMPLETE, input).output()["title"], "Pay the rent");
    }
}
