//! Contacts: one contract for both providers, then what only the app can show.

use crate::{
    mac::{Provider, contract},
    support::*,
};

const SEARCH: &str = "apple-contacts.contacts.search";
const READ: &str = "apple-contacts.contacts.read";

/// So far east that noon in UTC is the next day.
fn start(provider: Provider) -> (Gateway, Agent) {
    let gateway = provider.start_with(&[("TZ", "Pacific/Auckland")]);
    let agent = gateway.agent("caller", &[SEARCH, READ]);
    (gateway, agent)
}

#[track_caller]
fn search(agent: &Agent, query: &str) -> Value {
    agent.invoke(SEARCH, json!({ "query": query })).output()
}

#[track_caller]
fn read(agent: &Agent, id: &str) -> Value {
    agent.invoke(READ, json!({ "id": format!("{id}:ABPerson") })).output()["contact"].take()
}

#[track_caller]
fn assert_finds(agent: &Agent, cases: &[(&str, &[&str])]) {
    for (query, ids) in cases {
        let expected: Vec<_> = ids.iter().map(|id| format!("{id}:ABPerson")).collect();
        assert_eq!(search(agent, query)["contacts"].column("id"), expected, "{query}");
    }
}

contract!(
    names_and_emails_match_in_any_case_and_form,
    phones_match_by_three_digits_or_more,
    a_query_stays_text,
    a_search_is_bounded_and_counts_every_match,
    a_card_has_plain_labels_and_whole_addresses,
    a_birthday_without_a_year_has_only_month_and_day,
);

fn names_and_emails_match_in_any_case_and_form(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let teacher = json!({
        "id": "TEACHER:ABPerson",
        "name": "Piano Teacher",
        "organization": "Example Music School",
        "emails": ["piano@music.example.com", "recitals@music.example.com"],
        "phones": ["202.555.0178"],
    });
    let expected = json!({ "contacts": [teacher], "total": 1, "truncated": false });
    assert_eq!(search(&agent, "RECITALS@"), expected);
    assert_finds(
        &agent,
        &[
            ("CAFE\u{301} HAUPTSTRASSE", &["CAFE"]),
            ("图书", &["LIBRARY"]),
            ("“print”", &["PRINT"]),
            ("🌷", &["GRANDMA"]),
            ("no-name", &["NAMELESS"]),
        ],
    );
}

fn phones_match_by_three_digits_or_more(provider: Provider) {
    let (_gateway, agent) = start(provider);
    assert_finds(
        &agent,
        &[
            ("(202) 555", &["GRANDMA", "TEACHER"]),
            ("555-0178", &["TEACHER"]),
            ("９５８", &["CAFE"]),
            ("79", &[]),
            ("room555@example.com", &[]),
        ],
    );
}

fn a_query_stays_text(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let print: &[&str] = &["PRINT"];
    let whole = r#"-100% "Print" <b>&</b> Copy\Shop"#;
    assert_finds(&agent, &[("%", print), ("_", print), (whole, print), (".*", &[])]);
    let unknown = agent.invoke(READ, json!({ "id": "-e \"%\\" })).failed("not_found");
    unknown["message"].assert_mentions("`id`");
}

fn a_search_is_bounded_and_counts_every_match(provider: Provider) {
    let (_gateway, agent) = start(provider);
    for (limit, count) in [(json!(null), 20), (json!(999), 50)] {
        let found = agent.invoke(SEARCH, json!({ "query": "plot", "limit": limit })).output();
        let names: Vec<_> = (1..=count).map(|n| format!("Allotment plot {n:02}")).collect();
        assert_eq!(found["contacts"].column("name"), names);
        assert_eq!((&found["total"], &found["truncated"]), (&json!(60), &json!(true)));
    }
}

fn a_card_has_plain_labels_and_whole_addresses(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let teacher = json!({
        "id": "TEACHER:ABPerson",
        "name": "Piano Teacher",
        "firstName": "Piano",
        "lastName": "Teacher",
        "organization": "Example Music School",
        "birthday": "1985-01-01",
        "emails": [
            { "label": "Work", "value": "piano@music.example.com" },
            { "label": "Recitals", "value": "recitals@music.example.com" },
        ],
        "phones": [{ "label": "Mobile", "value": "202.555.0178" }],
        "addresses": [{ "label": "Work", "value": "4 Concert Street, Exampleton 00014" }],
    });
    assert_eq!(read(&agent, "TEACHER"), teacher);
    let address = "12 Orchard Lane, Flat 3, Exampleton, 00012";
    assert_eq!(read(&agent, "GRANDMA")["addresses"].column("value"), [address]);
    let nameless = json!({
        "id": "NAMELESS:ABPerson",
        "name": "",
        "emails": [{ "label": "", "value": "no-name@example.com" }],
        "phones": [],
        "addresses": [],
    });
    assert_eq!(read(&agent, "NAMELESS"), nameless);
}

fn a_birthday_without_a_year_has_only_month_and_day(provider: Provider) {
    let (_gateway, agent) = start(provider);
    assert_eq!(read(&agent, "GRANDMA")["birthday"], "--03-14");
}

#[cfg(not(target_os = "macos"))]
mod app {
    use super::*;
    use crate::mac::{StandIn, events_during, runs};

    #[test]
    fn a_closed_app_is_opened_in_the_background_and_the_call_goes_ahead() {
        let (gateway, agent) = start(Provider::Real);
        StandIn::of(&gateway, "contacts").set("closed", true);
        assert_eq!(search(&agent, "piano")["total"], 1);
        let opened: Vec<_> = runs(&gateway, "open").iter().map(|run| run["argv"].clone()).collect();
        assert_eq!(opened, [json!(["-g", "-j", "-b", "com.apple.AddressBook"])]);
    }

    #[test]
    fn a_refusal_is_neither_no_match_nor_an_unknown_id() {
        let (gateway, agent) = start(Provider::Real);
        StandIn::of(&gateway, "contacts").set("deny", true);
        for (id, input) in [(SEARCH, json!({ "query": "a" })), (READ, json!({ "id": "a" }))] {
            let error = agent.invoke(id, input).failed("permission_denied");
            error["message"].assert_mentions("Automation and turn on Contacts");
        }
    }

    #[test]
    fn without_a_vcard_the_birthday_is_the_local_day() {
        let (gateway, agent) = start(Provider::Real);
        StandIn::of(&gateway, "contacts").set("noVcard", true);
        assert_eq!(read(&agent, "GRANDMA")["birthday"], "--03-14");
        assert_eq!(read(&agent, "TEACHER")["birthday"], "1985-01-01");
    }

    #[test]
    fn more_people_cost_no_more_events() {
        let (gateway, agent) = start(Provider::Real);
        let few = events_during(&gateway, || assert_eq!(search(&agent, "plot")["total"], 60));
        StandIn::of(&gateway, "contacts").set("scale", 20);
        let many = events_during(&gateway, || assert_eq!(search(&agent, "plot")["total"], 1200));
        assert_eq!((few, many), (7, 7));
    }

    #[test]
    fn an_edit_during_a_search_gives_nobody_anothers_number() {
        let (gateway, agent) = start(Provider::Real);
        StandIn::of(&gateway, "contacts").set("reorderAfter", 4);
        assert_finds(&agent, &[("555-0178", &["TEACHER"]), ("555-0143", &["GRANDMA"])]);
    }

    #[test]
    fn an_empty_address_book_has_no_matches() {
        let (gateway, agent) = start(Provider::Real);
        StandIn::of(&gateway, "contacts").set_data(&json!({ "people": [] }));
        assert_eq!(search(&agent, "a"), json!({ "contacts": [], "total": 0, "truncated": false }));
    }
}
