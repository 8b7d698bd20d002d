//! The Browser source, on the fake and on the real provider with files in the browsers' formats.

mod chromium;
mod exclusions;
#[cfg_attr(target_os = "macos", allow(dead_code))]
pub mod profiles;
#[cfg(not(target_os = "macos"))]
mod real;

use crate::{
    mac::{Provider, contract},
    support::{Agent, Gateway, Place, Value, ValueExt, json},
};

const TABS: &str = "browser.tabs.list";
const BOOKMARKS: &str = "browser.bookmarks.search";
const HISTORY: &str = "browser.history.search";
const AWKWARD: &str = r#"-50% on "raised_beds" \ <b>today's</b> offer"#;

fn start(provider: Provider, variables: &[(&str, &str)]) -> (Gateway, Agent) {
    let place = Place::new();
    if provider == Provider::Real {
        profiles::write_all(&place);
    }
    let setup = variables.iter().fold(provider.setup(), |setup, (k, v)| setup.variable(k, v));
    let gateway = setup.start_in(place, &[]);
    let agent = gateway.agent("a", &[TABS, BOOKMARKS, HISTORY]);
    (gateway, agent)
}

#[track_caller]
fn search(agent: &Agent, id: &str, query: &str) -> Value {
    agent.invoke(id, json!({ "query": query })).output()
}

contract!(
    lists_the_tabs_of_both_browsers,
    finds_bookmarks_with_their_folders,
    history_has_one_row_for_a_page_newest_first,
    dates_are_the_owners_local_days,
    a_query_is_text_in_any_case,
    limits_are_clamped_and_cuts_are_told,
    a_diagnosis_holds_counts_alone,
);

fn lists_the_tabs_of_both_browsers(provider: Provider) {
    let (_gateway, agent) = start(provider, &[]);
    let listed = agent.invoke(TABS, json!({})).output();
    let titles =
        ["Pruning tomatoes 🍅", "味噌汁的做法", "Night trains", "Rain barrel sizing", AWKWARD];
    assert_eq!(listed["tabs"].column("title"), titles);
    let url = "https://rail.example.com/night";
    let trains = json!({ "browser": "safari", "window": 2, "title": "Night trains", "url": url });
    assert_eq!(listed["tabs"][2], trains);
    let ok = |count| json!({ "status": "ok", "count": count });
    assert_eq!(listed["browsers"], json!({ "safari": ok(3), "chrome": ok(2) }));
}

fn finds_bookmarks_with_their_folders(provider: Provider) {
    let (_gateway, agent) = start(provider, &[]);
    let found = search(&agent, BOOKMARKS, "tomato")["bookmarks"].take();
    assert_eq!(found.column("browser"), ["safari", "chrome"]);
    assert_eq!(found.column("folder"), ["Reading List", "Bookmarks bar"]);
    assert_eq!(search(&agent, BOOKMARKS, "味噌")["bookmarks"][0]["folder"], "Favorites/Kitchen");
    let station = search(&agent, BOOKMARKS, "station.test")["bookmarks"].take();
    assert_eq!(station.column("url"), ["http://station.test/"]);
    assert_eq!(search(&agent, BOOKMARKS, "drizzle")["bookmarks"], json!([]), "a password");
}

fn history_has_one_row_for_a_page_newest_first(provider: Provider) {
    let (_gateway, agent) = start(provider, &[]);
    let found = search(&agent, HISTORY, "tomato")["visits"].take();
    assert_eq!(found.column("title"), ["Pruning tomatoes 🍅", "Tomato blight guide"]);
    let times = ["2026-05-16T09:30:00+00:00", "2026-05-11T23:30:00+00:00"];
    assert_eq!(found.column("lastVisited"), times);
    let untitled_at_last = search(&agent, HISTORY, "night trains")["visits"].take();
    assert_eq!(untitled_at_last.column("lastVisited"), ["2026-05-14T07:05:00+00:00"]);
}

fn dates_are_the_owners_local_days(provider: Provider) {
    let (_gateway, agent) = start(provider, &[("TZ", "Europe/Berlin")]);
    let ask = |start: Option<&str>, end: &str| {
        agent.invoke(HISTORY, json!({ "query": "tomato", "start": start, "end": end }))
    };
    let day = ask(Some("2026-05-12"), "2026-05-12").output();
    assert_eq!(day["visits"].column("lastVisited"), ["2026-05-12T01:30:00+02:00"]);
    let earlier = ask(None, "2026-05-11").output();
    assert_eq!(earlier["visits"].column("lastVisited"), ["2026-05-09T10:15:00+02:00"]);
    let past_midnight = "2026-05-12T22:30:00Z";
    for (start, field) in
        [("2026-02-30", "`start`"), ("2026-05-13", "`end`"), (past_midnight, "`end`")]
    {
        let error = ask(Some(start), "2026-05-12").refused(422, "schema_validation_failed");
        error["message"].assert_mentions(field);
    }
}

fn a_query_is_text_in_any_case(provider: Provider) {
    let (_gateway, agent) = start(provider, &[]);
    for (id, rows) in [(HISTORY, "visits"), (BOOKMARKS, "bookmarks")] {
        for query in ["%", "_", "\\", "-50", "'s</B>", "\"raised"] {
            assert_eq!(search(&agent, id, query)[rows].column("title"), [AWKWARD], "{query}");
        }
    }
    let folded = search(&agent, HISTORY, "GA\u{308}RTNEREI AN DER HAUPTSTRASSE");
    assert_eq!(folded["visits"].column("url"), ["https://gaertnerei.example.com/"]);
}

fn limits_are_clamped_and_cuts_are_told(provider: Provider) {
    let (_gateway, agent) = start(provider, &[]);
    for (id, rows) in [(HISTORY, "visits"), (BOOKMARKS, "bookmarks")] {
        for (query, limit, count, truncated) in [
            ("almanac", None, 20, true),
            ("almanac", Some(999), 200, true),
            ("%", Some(1), 1, false),
        ] {
            let found = agent.invoke(id, json!({ "query": query, "limit": limit })).output();
            assert_eq!(
                (found[rows].items().len(), &found["truncated"]),
                (count, &json!(truncated))
            );
            assert_eq!(found["browsers"]["chrome"]["count"], count);
        }
    }
    assert_eq!(search(&agent, HISTORY, "almanac")["visits"][0]["title"], "Almanac, part 210");
}

fn a_diagnosis_holds_counts_alone(provider: Provider) {
    let (gateway, _) = start(provider, &[]);
    let said = gateway.owner().post("/sources/browser/diagnose", json!({})).text;
    for count in ["213 bookmarks", "7 visits", "2 tabs"] {
        assert!(said.contains(count) && !said.contains("example.com"), "{said}");
    }
}
