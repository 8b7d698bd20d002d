//! Excluded lists.

use super::*;
use crate::mac::{agent_without, items_left};

contract!(an_excluded_list_is_not_there, an_excluded_default_list_takes_nothing);

fn an_excluded_list_is_not_there(provider: Provider) {
    let (gateway, other) = start(provider);
    let agent = agent_without(&gateway, ALL, &["groceries"]);
    let groceries = open_in(&other, "Groceries");
    assert_eq!(agent.invoke(LISTS, json!({})).output()["lists"].column("name"), ["Reminders"]);
    assert_eq!(
        agent.invoke(REMINDERS, json!({})).output()["reminders"],
        open_in(&other, "Reminders")
    );
    let add =
        |list| agent.invoke(CREATE, json!({ "title": "Tea", "list": list })).failed("not_found");
    assert_eq!(add("LIST-GROCERIES"), add("Nothing"));
    let complete = |id| agent.invoke(COMPLETE, json!({ "id": id }));
    assert_eq!(complete(MILK).failed("not_found"), complete("nothing").failed("not_found"));
    assert_eq!(open_in(&other, "Groceries"), groceries);

    complete("x-apple-reminder://PLANTS").output();
    assert_eq!(agent.invoke(CREATE, json!({ "title": "Tea" })).output()["list"], "Reminders");
    assert_eq!(items_left(&gateway, "apple-reminders"), ["Reminders"]);
}

fn an_excluded_default_list_takes_nothing(provider: Provider) {
    let (gateway, other) = start(provider);
    let agent = agent_without(&gateway, ALL, &["Reminders"]);
    let before = open_in(&other, "Reminders");
    agent.invoke(CREATE, json!({ "title": "Tea" })).failed("not_found");
    assert_eq!(open_in(&other, "Reminders"), before);
}

#[test]
#[cfg(not(target_os = "macos"))]
fn a_write_that_meets_a_rename_adds_nothing_there_and_only_once_elsewhere() {
    let gateway = Provider::Real.start();
    let agent = agent_without(&gateway, ALL, &["Groceries"]);
    let add_after_rename = |name: &str, list: &str| {
        crate::mac::StandIn::of(&gateway, "reminders").set_data(&json!({ "lists": [
            { "id": "LIST-REMINDERS", "name": "Reminders", "reminders": [] },
            { "id": "LIST-GROCERIES", "name": name, "reminders": [] },
        ] }));
        agent.invoke(CREATE, json!({ "title": "Tea", "list": list }))
    };
    add_after_rename("Shop", "Shop").failed("not_found");
    add_after_rename("Market", "Reminders").output();
    assert_eq!(crate::mac::writes(&gateway), 1);
}
