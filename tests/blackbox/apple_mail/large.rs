//! Searches of a mailbox with 50,000 messages, where "Message 1." is the newest.

use super::*;
use crate::mac::{StandIn, agent_without, all_pages, cost_of};

const LARGE: u64 = 50_000;
/// The stand-in's id for "Message 0.".
const FIRST_ID: u64 = 1_000_000;

fn large_inbox() -> (Gateway, Agent) {
    let gateway = Provider::Real.start();
    StandIn::of(&gateway, "mail").set("generated", json!({ "INBOX": LARGE }));
    let agent = gateway.agent("reader", &[SEARCH, READ]);
    (gateway, agent)
}

fn numbers<'a>(pages: impl IntoIterator<Item = &'a Value>) -> Vec<u64> {
    let ids = pages.into_iter().flat_map(|page| page["messages"].column("id"));
    ids.map(|id| id.parse::<u64>().unwrap() - FIRST_ID).collect()
}

#[test]
fn the_newest_twenty_cost_the_same_as_in_a_small_mailbox_whichever_end_they_are_at() {
    let (gateway, agent) = large_inbox();
    let mail = StandIn::of(&gateway, "mail");
    for order in ["newest", "oldest"] {
        let [small, large] = [500, LARGE].map(|count| {
            mail.set("order", order).set("generated", json!({ "INBOX": count }));
            let (found, cost) = cost_of(&gateway, || agent.invoke(SEARCH, json!({})).output());
            assert_eq!(numbers([&found]), Vec::from_iter(1..=20));
            assert_eq!((&found["total"], &found["partial"]), (&json!(count + 3), &Value::Null));
            cost
        });
        assert_eq!(small, large);
    }
}

#[test]
fn a_long_search_says_how_far_it_got_and_goes_on_from_there() {
    let (gateway, agent) = large_inbox();
    let input = json!({ "account": "iCloud", "subject": "Message 700.", "since": "2026-05-01" });
    let (pages, cost) = cost_of(&gateway, || all_pages(&agent, SEARCH, input));
    let (last, earlier) = pages.split_last().unwrap();
    assert_eq!(numbers(&pages), [700]);
    assert_eq!((&last["total"], &last["partial"]), (&json!(1), &Value::Null));
    assert!(!earlier.is_empty() && cost.longest_millis < 10_000, "{cost:?}");
    for page in earlier {
        assert_eq!((&page["partial"], &page["total"]), (&json!(true), &Value::Null));
        page["notice"].assert_mentions("`nextCursor`");
    }
    assert!(earlier.is_sorted_by(|a, b| a["searchedBackTo"].text() > b["searchedBackTo"].text()));
}

#[test]
fn old_mail_is_reached_by_its_date_and_read_without_going_through_the_rest() {
    let (gateway, agent) = large_inbox();
    let input = json!({ "since": "2022-01-01", "before": "2022-01-02", "limit": 50 });
    let (found, cost) = cost_of(&gateway, || {
        let found = agent.invoke(SEARCH, input).output();
        let read = agent.invoke(READ, json!({ "id": found["messages"][0]["id"] })).output();
        assert_eq!(read["date"], "2022-01-01T23:00:00+00:00");
        found
    });
    assert_eq!(numbers([&found]), Vec::from_iter(38_665..=38_688));
    assert_eq!((&found["total"], &found["truncated"]), (&json!(24), &json!(false)));
    assert!(cost.items < 1000, "{cost:?}");
}

#[test]
fn pages_skip_and_repeat_nothing_while_mail_comes_and_goes() {
    for order in ["newest", "oldest"] {
        let (gateway, agent) = large_inbox();
        let mail = StandIn::of(&gateway, "mail");
        mail.set("order", order);
        let mut pages = vec![Value::Null];
        for (switch, value) in [
            ("arrived", json!(0)),
            ("arrived", json!(7)),
            ("deleted", json!([2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13])),
            ("soon", json!({ "afterEvents": 30, "arrived": 0, "deleted": Vec::from_iter(1..20) })),
            ("soon", json!({ "afterEvents": 30, "arrived": 4 })),
        ] {
            mail.set(switch, value);
            let cursor = &pages.last().unwrap()["nextCursor"];
            let input = json!({ "account": "iCloud", "limit": 15, "cursor": cursor });
            pages.push(agent.invoke(SEARCH, input).output());
        }
        assert_eq!(numbers(&pages[1..]), Vec::from_iter(1..=75), "{order}");
    }
}

#[test]
fn a_few_messages_out_of_place_lose_nothing_and_do_not_prolong_the_search() {
    let (gateway, agent) = large_inbox();
    for moved in [json!([[900, 5], [901, 6], [902, 7]]), json!([[3, 3]]), json!([[48, 49], [1, 1]])]
    {
        StandIn::of(&gateway, "mail").set("moved", moved.clone());
        let input = json!({ "account": "iCloud", "since": "2026-05-30", "limit": 50 });
        let found = agent.invoke(SEARCH, input).output();
        assert_eq!(
            (numbers([&found]), &found["total"]),
            (Vec::from_iter(1..=48), &json!(48)),
            "{moved}"
        );
        let found = agent.invoke(SEARCH, json!({})).output();
        assert_eq!((numbers([&found]), &found["partial"]), (Vec::from_iter(1..=20), &Value::Null));
    }
}

#[test]
fn a_large_inbox_that_does_not_name_its_parts_is_not_taken_for_sorted() {
    let (gateway, agent) = large_inbox();
    StandIn::of(&gateway, "mail").set("flatInbox", true);
    assert_eq!(agent.invoke(SEARCH, json!({ "since": "2026-05-31" })).output()["partial"], true);
}

#[test]
fn a_mailbox_out_of_order_is_read_whole_if_it_is_small_and_else_called_partial() {
    let (gateway, agent) = large_inbox();
    let mail = StandIn::of(&gateway, "mail");
    mail.set("order", "none");
    let found = agent.invoke(SEARCH, json!({})).output();
    assert_eq!((&found["partial"], &found["searchedBackTo"]), (&json!(true), &Value::Null));
    mail.set("generated", json!({ "INBOX": 900 }));
    let found = agent.invoke(SEARCH, json!({})).output();
    assert_eq!((numbers([&found]), &found["partial"]), (Vec::from_iter(1..=20), &Value::Null));
}

#[test]
fn a_mailbox_that_is_too_slow_to_read_whole_is_then_read_singly() {
    let (gateway, agent) = large_inbox();
    let mail = StandIn::of(&gateway, "mail");
    mail.set("generated", json!({ "INBOX": 300 })).set("timeOutAtItems", 600);
    let input = json!({ "account": "iCloud", "subject": "Message 3." });
    let pages = all_pages(&agent, SEARCH, input);
    assert_eq!(pages[0]["partial"], true);
    pages[0]["notice"].assert_mentions("Mail");
    assert_eq!(numbers(&pages), [3]);
}

#[test]
fn a_cursor_serves_only_its_agent_and_its_search() {
    let (gateway, agent) = large_inbox();
    let cursor = agent.invoke(SEARCH, json!({})).output()["nextCursor"].take();
    let other = gateway.agent("other", &[SEARCH]);
    for (agent, subject) in [(&other, None), (&agent, Some("Message"))] {
        let refused = agent.invoke(SEARCH, json!({ "cursor": cursor, "subject": subject }));
        refused.failed("changed_since_read")["message"].assert_mentions("`cursor`");
    }
    for _ in 0..2 {
        let again = agent.invoke(SEARCH, json!({ "cursor": cursor })).output();
        assert_eq!(numbers([&again]), Vec::from_iter(21..=40));
    }
}

#[test]
fn copies_in_a_large_excluded_mailbox_are_hidden_without_reading_all_of_it() {
    let gateway = Provider::Real.start();
    let mail = StandIn::of(&gateway, "mail");
    // The two mailboxes share their first 40,000 messages.
    mail.set("generated", json!({ "INBOX": LARGE, "Archive": 40_000 }));
    let agent = agent_without(&gateway, &[SEARCH, READ], &["iCloud/Archive"]);
    let input = json!({ "account": "iCloud", "before": "2021-11-08", "limit": 3 });
    for (order, moved) in [("newest", json!([])), ("oldest", json!([[39_995, 39_995]]))] {
        mail.set("order", order).set("moved", moved);
        let (found, cost) = cost_of(&gateway, || {
            for id in [FIRST_ID + 40_000, 2 * FIRST_ID + 1] {
                agent.invoke(READ, json!({ "id": id })).failed("not_found");
            }
            agent.invoke(READ, json!({ "id": FIRST_ID + 40_001 })).output();
            agent.invoke(SEARCH, input.clone()).output()
        });
        assert_eq!(numbers([&found]), [40_001, 40_002, 40_003]);
        assert!(found["total"].is_null() && cost.longest_millis < 15_000, "{cost:?}");
    }

    mail.set("order", "none").set("generated", json!({ "INBOX": 3000, "Archive": 3000 }));
    for n in [1, 1500, 3000] {
        agent.invoke(READ, json!({ "id": FIRST_ID + n })).failed("not_found");
    }
}

#[test]
fn a_page_holds_nothing_that_was_excluded_since_the_last_one() {
    let (gateway, agent) = large_inbox();
    StandIn::of(&gateway, "mail").set("generated", json!({ "INBOX": 100, "Archive": 30 }));
    let mut input = json!({ "account": "iCloud", "subject": "Message", "limit": 5 });
    input["cursor"] = agent.invoke(SEARCH, input.clone()).output()["nextCursor"].take();
    let exclude = json!({ "exclude": ["iCloud/Archive"] });
    gateway.owner().put("/source-settings/apple-mail", exclude).ok();
    assert_eq!(numbers([&agent.invoke(SEARCH, input).output()]), Vec::from_iter(31..=35));
}
