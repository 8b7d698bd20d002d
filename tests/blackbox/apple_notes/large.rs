//! Searches of 5,000 notes, where "Note 1" is the newest of them.

use super::*;
use crate::mac::{StandIn, all_pages, cost_of};

fn many_notes(count: u32) -> (Gateway, Agent) {
    let (gateway, agent) = start(Provider::Real);
    StandIn::of(&gateway, "notes").set("generated", count);
    (gateway, agent)
}

#[test]
fn a_search_stops_once_its_page_is_full() {
    let (gateway, agent) = many_notes(5000);
    let (found, cost) =
        cost_of(&gateway, || agent.invoke(SEARCH, json!({ "query": "Text " })).output());
    let newest = Vec::from_iter((1..=20).map(|n| format!("Note {n}")));
    assert_eq!(found["notes"].column("title"), newest);
    assert_eq!((&found["truncated"], &found["partial"]), (&json!(true), &Value::Null));
    assert!(cost.events < 200, "{cost:?}");
}

#[test]
fn a_long_search_says_how_far_it_got_and_goes_on_from_there() {
    let (gateway, agent) = many_notes(5000);
    let mut input = json!({ "query": "Text 400." });
    let (first, cost) = cost_of(&gateway, || agent.invoke(SEARCH, input.clone()).output());
    assert_eq!((&first["notes"], &first["partial"]), (&json!([]), &json!(true)));
    first["notice"].assert_mentions("`nextCursor`");
    assert!(cost.longest_millis < 80_000, "{cost:?}");

    input["cursor"] = first["nextCursor"].clone();
    let (second, cost) = cost_of(&gateway, || agent.invoke(SEARCH, input).output());
    assert!(cost.longest_millis < 6000, "{cost:?}");
    assert_eq!(second["notes"].column("title"), ["Note 400"]);
    assert!(second["searchedBackTo"].text() < first["searchedBackTo"].text());
}

#[test]
fn an_old_note_whose_title_matches_is_on_the_first_page() {
    let (_gateway, agent) = many_notes(5000);
    let found = agent.invoke(SEARCH, json!({ "query": "note 4321" })).output();
    assert_eq!(
        (found["notes"].column("title"), &found["partial"]),
        (vec!["Note 4321"], &json!(true))
    );
}

#[test]
fn a_page_holds_nothing_that_was_excluded_since_the_last_one() {
    let (gateway, agent) = many_notes(100);
    let mut input = json!({ "query": "Text " });
    input["cursor"] = agent.invoke(SEARCH, input.clone()).output()["nextCursor"].take();
    let exclude = json!({ "exclude": ["iCloud/Notes"] });
    gateway.owner().put("/source-settings/apple-notes", exclude).ok();
    assert_eq!(agent.invoke(SEARCH, input).output(), json!({ "notes": [], "truncated": false }));
}

#[test]
fn a_timeout_keeps_what_was_found_and_the_search_goes_on() {
    let (gateway, agent) = many_notes(1200);
    let (notes, mut input) =
        (StandIn::of(&gateway, "notes"), json!({ "query": "Text ", "limit": 40 }));
    let mut titles = Vec::new();
    for error in [json!(false), json!(-1712), json!(false)] {
        notes.set("error", error.clone());
        let page = agent.invoke(SEARCH, input.clone()).output();
        assert_eq!(page["partial"] == true, error != false);
        titles.extend(page["notes"].column("title").into_iter().map(String::from));
        input["cursor"] = page["nextCursor"].clone();
    }
    assert!(titles.len() > 80, "{titles:?}");
    assert_eq!(titles, Vec::from_iter((1..=titles.len()).map(|n| format!("Note {n}"))));
}

#[test]
fn the_pages_of_a_search_hold_each_match_once() {
    let (_gateway, agent) = many_notes(120);
    let pages = all_pages(&agent, SEARCH, json!({ "query": "Text ", "limit": 50 }));
    let titles = Vec::from_iter(pages.iter().flat_map(|page| page["notes"].column("title")));
    assert_eq!(titles, Vec::from_iter((1..=120).map(|n| format!("Note {n}"))));
}
