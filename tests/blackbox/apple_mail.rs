//! Mail: one contract for both providers, then what only the app can show.

mod exclusions;
#[cfg(not(target_os = "macos"))]
mod large;

use crate::{
    mac::{Provider, contract},
    support::*,
};

const MAILBOXES: &str = "apple-mail.mailboxes.list";
const SEARCH: &str = "apple-mail.messages.search";
const READ: &str = "apple-mail.message.read";

/// So far east that noon in UTC is the next day.
fn start(provider: Provider) -> (Gateway, Agent) {
    let gateway = provider.start_with(&[("TZ", "Pacific/Auckland")]);
    let agent = gateway.agent("reader", &[MAILBOXES, SEARCH, READ]);
    (gateway, agent)
}

#[track_caller]
fn assert_finds(agent: &Agent, input: Value, ids: &[&str]) {
    let found = agent.invoke(SEARCH, input.clone()).output();
    assert_eq!(found["messages"].column("id"), ids, "{input}");
}

contract!(
    the_inbox_is_sorted_across_accounts_before_it_is_cut,
    filters_are_plain_text_and_local_days,
    unread_mail_is_flagged_and_can_be_asked_for,
    every_listed_mailbox_can_be_searched_labels_and_local_ones_too,
    a_mailbox_is_found_by_its_leaf_unless_that_is_ambiguous,
    a_message_is_read_within_its_bound,
    a_diagnosis_gives_counts_alone,
);

fn the_inbox_is_sorted_across_accounts_before_it_is_cut(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let found = agent.invoke(SEARCH, json!({ "limit": 6 })).output();
    let messages = &found["messages"];
    assert_eq!(messages.column("id"), ["201", "301", "101", "302", "102", "103"]);
    assert_eq!((&found["total"], &found["truncated"]), (&json!(61), &json!(true)));
    let order = json!({
        "id": "101", "sender": "Garden Centre <orders@garden.example.com>",
        "subject": "Your order has shipped 📦", "date": "2026-05-15T21:30:00+12:00",
        "unread": true, "mailbox": "INBOX", "snippet": "Hello, Your compost arrives on Monday. Garden Centre",
    });
    assert_eq!(messages[2], order);
    let unavailable = |at: usize| messages[at]["snippetUnavailable"] == true;
    assert_eq!((unavailable(1), unavailable(3)), (false, true));
    assert_eq!(messages[5]["snippet"].text().chars().count(), 200);
    for (limit, count) in [(json!(null), 20), (json!(999), 50)] {
        let found = agent.invoke(SEARCH, json!({ "limit": limit })).output();
        assert_eq!(found["messages"].items().len(), count);
    }
}

fn filters_are_plain_text_and_local_days(provider: Provider) {
    let (_gateway, agent) = start(provider);
    assert_finds(&agent, json!({ "sender": "<ORDERS@" }), &["101"]);
    assert_finds(&agent, json!({ "sender": "茶", "subject": "龙井" }), &["102"]);
    assert_finds(&agent, json!({ "subject": "%" }), &["103"]);
    assert_finds(&agent, json!({ "subject": "-1 \"_\\" }), &[]);
    assert_finds(&agent, json!({ "since": "2026-05-15", "before": "2026-05-17" }), &["101", "302"]);
    assert_finds(&agent, json!({ "since": "2026-05-17T12:00:00Z" }), &["201"]);
}

fn unread_mail_is_flagged_and_can_be_asked_for(provider: Provider) {
    let (_gateway, agent) = start(provider);
    assert_finds(&agent, json!({ "unread": true }), &["201", "101", "102"]);
    assert_finds(&agent, json!({ "unread": false, "limit": 3 }), &["301", "302", "103"]);
    assert_finds(
        &agent,
        json!({ "subject": "this week’s", "mailbox": "Weekly\u{a0}Emails" }),
        &["211"],
    );
    for (id, unread) in [("101", true), ("103", false), ("101", true)] {
        assert_eq!(agent.invoke(READ, json!({ "id": id })).output()["unread"], unread);
    }
}

fn every_listed_mailbox_can_be_searched_labels_and_local_ones_too(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let accounts = agent.invoke(MAILBOXES, json!({})).output()["accounts"].take();
    assert_eq!(accounts.column("account"), ["iCloud", "Gmail", "Work", "On My Mac"]);
    let gmail = json!([
        { "name": "INBOX", "unreadCount": 1 },
        { "name": "Weekly Emails", "unreadCount": null },
        { "name": "[Gmail]/All Mail", "unreadCount": 1 },
    ]);
    assert_eq!(accounts[1]["mailboxes"], gmail);
    let mut newest = Vec::new();
    for account in accounts.items() {
        for name in account["mailboxes"].column("name") {
            let input = json!({ "account": account["account"], "mailbox": name, "limit": 1 });
            let found = agent.invoke(SEARCH, input).output();
            newest.push(found["messages"][0]["id"].as_str().unwrap_or("none").to_owned());
        }
    }
    assert_eq!(newest, ["101", "111", "none", "121", "201", "211", "221", "301", "311", "401"]);
}

fn a_mailbox_is_found_by_its_leaf_unless_that_is_ambiguous(provider: Provider) {
    let (_gateway, agent) = start(provider);
    assert_finds(&agent, json!({ "mailbox": "all mail" }), &["221"]);
    assert_finds(&agent, json!({ "account": "work" }), &["301", "302"]);
    let error = agent.invoke(SEARCH, json!({ "mailbox": "Archive" })).failed("ambiguous");
    error["message"].assert_mentions("\"Archive\" in \"iCloud\", \"Archive\" in \"Work\"");
    agent.invoke(SEARCH, json!({ "mailbox": "-1\"\\" })).failed("not_found");
    let error = agent.invoke(SEARCH, json!({ "account": "Home" })).failed("not_found");
    error["message"].assert_mentions("Gmail");
}

fn a_message_is_read_within_its_bound(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let receipt = json!({
        "id": "401", "sender": "Bike Shop <till@bikes.example.com>",
        "subject": "Receipt for a new chain", "date": "2025-11-04T04:00:00+13:00",
        "unread": false, "mailbox": "Receipts", "account": "On My Mac",
        "content": "Paid by card. Thank you.", "truncated": false, "totalChars": 24,
    });
    assert_eq!(agent.invoke(READ, json!({ "id": 401, "mailbox": "Receipts" })).output(), receipt);
    agent.invoke(READ, json!({ "id": "401" })).failed("not_found");

    let long = agent.invoke(READ, json!({ "id": "103", "maxChars": 99_999 })).output();
    assert_eq!(long["content"].text().chars().count(), 20_000);
    assert_eq!((&long["truncated"], &long["totalChars"]), (&json!(true), &json!(23_100)));
    assert_eq!(agent.invoke(READ, json!({ "id": 103, "maxChars": 1 })).output()["content"], "🌱");
    assert_eq!(agent.invoke(READ, json!({ "id": 301 })).output()["content"], "");
    let error = agent.invoke(READ, json!({ "id": 302 })).failed("upstream");
    error["message"].assert_mentions("not downloaded");
}

fn a_diagnosis_gives_counts_alone(provider: Provider) {
    let gateway = provider.start();
    let report = gateway.owner().post("/sources/apple-mail/diagnose", json!({})).ok().to_string();
    assert!(report.contains("10 mailboxes in 4 accounts"), "{report}");
    assert!(report.contains("61 messages") && !report.contains("Gmail"), "{report}");
}

#[test]
fn an_input_that_could_never_run_is_refused_by_its_field() {
    let (_gateway, agent) = start(Provider::Fake);
    for (capability, input, words) in [
        (READ, json!({ "id": -1 }), "`id` must be the digits"),
        (READ, json!({ "id": 1.5 }), "`id` must be the digits"),
        (READ, json!({ "id": "9007199254740993" }), "`id` must be the digits"),
        (SEARCH, json!({ "since": "2026-02-30" }), "`since` must be a real date"),
        (
            SEARCH,
            json!({ "since": "2026-03-02", "before": "2026-03-02" }),
            "`before` must be later",
        ),
    ] {
        agent.invoke(capability, input).body["error"]["message"].assert_mentions(words);
    }
}

#[cfg(not(target_os = "macos"))]
mod app {
    use std::thread;

    use super::*;
    use crate::mac::{StandIn, hung_osascript};

    #[test]
    fn a_refusal_in_any_language_names_automation_and_is_no_empty_list() {
        let (gateway, agent) = start(Provider::Real);
        for bare in [false, true] {
            StandIn::of(&gateway, "mail").set("deny", true).set("bareErrors", bare);
            for (id, input) in
                [(MAILBOXES, json!({})), (SEARCH, json!({})), (READ, json!({ "id": 1 }))]
            {
                let error = agent.invoke(id, input).failed("permission_denied");
                error["message"].assert_mentions("Privacy & Security > Automation");
            }
        }
    }

    #[test]
    fn a_call_waits_for_the_permission_prompt_and_other_apps_go_on() {
        let (gateway, agent) = start(Provider::Real);
        let other = gateway.agent("other", &["apple-notes.folders.list"]);
        let mail = StandIn::of(&gateway, "mail");
        mail.set("prompt", true);
        thread::scope(|scope| {
            let search = scope.spawn(|| assert_finds(&agent, json!({ "limit": 1 }), &["201"]));
            hung_osascript(&gateway);
            other.invoke("apple-notes.folders.list", json!({})).output();
            assert!(!search.is_finished());
            mail.set("prompt", false);
        });
    }

    #[test]
    fn an_inbox_that_does_not_name_its_parts_gives_the_same_messages() {
        let (gateway, agent) = start(Provider::Real);
        let newest = || agent.invoke(SEARCH, json!({ "limit": 50 })).output()["messages"].take();
        let by_parts = newest();
        StandIn::of(&gateway, "mail").set("flatInbox", true);
        assert_eq!(newest(), by_parts);
    }

    #[test]
    fn an_account_is_no_part_of_a_path_and_a_disabled_one_is_left_out() {
        let (gateway, agent) = start(Provider::Real);
        let mut before = agent.invoke(MAILBOXES, json!({})).output();
        let mut data: Value =
            serde_json::from_str(include_str!("../../fixtures/apple/mail.json")).unwrap();
        data["accounts"][2]["disabled"] = true.into();
        StandIn::of(&gateway, "mail").set("accountOnTop", true).set_data(&data);
        before["accounts"].as_array_mut().unwrap().remove(2);
        assert_eq!(agent.invoke(MAILBOXES, json!({})).output(), before);
    }
}
