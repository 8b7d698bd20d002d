//! What only the real provider meets: files in every state, and browsers that will not answer.

use std::fs;

use super::{profiles::*, *};
use crate::mac::{self, StandIn};

const JUNE: &str = "2026-06-01T10:00:00Z";

fn statuses(found: &Value) -> [&str; 2] {
    ["safari", "chrome"].map(|name| found["browsers"][name]["status"].text())
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "a Mac would use its own apps, not the stand-ins")]
fn a_visit_that_is_only_in_safaris_wal_comes_first_and_no_file_changes() {
    let (gateway, agent) = start(Provider::Real, &[]);
    let (place, safari) = (&gateway.place, safari_history(&gateway.place, SAFARI));
    visit_in_safari(&safari, &page("Newest tomato", "https://new.test/", JUNE));
    let files = || {
        ["", "-wal"]
            .map(|part| fs::read(place.path(&format!("{SAFARI}/History.db{part}"))).unwrap())
    };
    let before = files();
    let holds_it = |bytes: &Vec<u8>| bytes.windows(6).any(|window| window == b"Newest");
    assert_eq!(before.each_ref().map(holds_it), [false, true]);
    assert_eq!(search(&agent, HISTORY, "tomato")["visits"][0]["title"], "Newest tomato");
    assert!(files() == before);
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "a Mac would use its own apps, not the stand-ins")]
fn a_large_history_in_the_middle_of_a_transaction_is_read_as_last_committed() {
    let (gateway, agent) = start(Provider::Real, &[]);
    let chrome = chrome_history(&gateway.place, "Default");
    chrome.execute_batch("CREATE TABLE filler AS SELECT zeroblob(9000000)").unwrap();
    visit_in_chrome(&chrome, &page("Rain gauge", "https://gauge.test/", JUNE));
    chrome.execute_batch("BEGIN EXCLUSIVE; UPDATE urls SET title = 'Unfinished'").unwrap();
    chrome.cache_flush().unwrap();
    let titles = ["Rain gauge", "Rain barrel sizing"];
    assert_eq!(search(&agent, HISTORY, "rain ")["visits"].column("title"), titles);
    assert_eq!(search(&agent, HISTORY, "unfinished")["visits"], json!([]));
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "a Mac would use its own apps, not the stand-ins")]
fn every_profile_is_read_even_one_made_later() {
    let (gateway, agent) = start(Provider::Real, &[]);
    assert_eq!(search(&agent, HISTORY, "quince")["visits"], json!([]));
    let place = &gateway.place;
    let visit = |title| page(title, &format!("https://quince.test/{title}"), JUNE);
    place.folder(&format!("{SAFARI_PROFILES}/EMPTY"));
    visit_in_safari(&safari_history(place, &format!("{SAFARI_PROFILES}/4F2A")), &visit("a"));
    visit_in_chrome(&chrome_history(place, "Profile 7"), &visit("b"));
    visit_in_chrome(&chrome_history(place, "Guest Profile"), &visit("c"));
    let found = search(&agent, HISTORY, "quince");
    assert_eq!(found["visits"].column("title"), ["a", "b"]);
    assert_eq!(found["browsers"]["safari"], json!({ "status": "ok", "count": 1 }));
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "a Mac would use its own apps, not the stand-ins")]
fn account_bookmarks_are_merged_with_local_ones_or_stand_alone() {
    let (gateway, agent) = start(Provider::Real, &[]);
    let mark = |title| json!({ "title": title, "url": "https://quince.test/", "folder": "Bar" });
    chrome_bookmarks(&gateway.place, "Default/Bookmarks", &[mark("local"), mark("both")]);
    chrome_bookmarks(&gateway.place, "Default/AccountBookmarks", &[mark("both"), mark("synced")]);
    chrome_bookmarks(&gateway.place, "Profile 2/AccountBookmarks", &[mark("alone")]);
    let found = search(&agent, BOOKMARKS, "quince");
    assert_eq!(found["bookmarks"].column("title"), ["local", "both", "synced", "alone"]);
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "a Mac would use its own apps, not the stand-ins")]
fn what_cannot_be_read_is_named_and_costs_nothing_else() {
    let (gateway, agent) = start(Provider::Real, &[]);
    let place = &gateway.place;
    place.write(&format!("{CHROME}/Profile 2/History"), "not a database".repeat(100));
    let partly = search(&agent, HISTORY, "tomato");
    assert_eq!(partly["visits"].column("browser"), ["safari", "chrome"]);
    partly["browsers"]["chrome"]["note"].assert_mentions("Chrome/Profile 2/History");

    place.write(&format!("{SAFARI}/History.db"), "");
    let without_safari = search(&agent, HISTORY, "tomato");
    assert_eq!(statuses(&without_safari), ["unavailable", "ok"]);
    assert_eq!(without_safari["visits"].column("browser"), ["chrome"]);

    let default = place.path(&format!("{CHROME}/Default"));
    fs::rename(default.join("Bookmarks"), default.join("EncryptedBookmarks2")).unwrap();
    let encrypted = search(&agent, BOOKMARKS, "tomato");
    assert_eq!(statuses(&encrypted), ["ok", "unavailable"]);
    encrypted["browsers"]["chrome"]["note"].assert_mentions("encrypted");

    place.write(&format!("{SAFARI}/Bookmarks.plist"), "bplist00 cut short");
    let neither = search(&agent, BOOKMARKS, "tomato");
    assert_eq!(statuses(&neither), ["unavailable"; 2]);
    let said = json!([partly, without_safari, encrypted, neither]).to_string();
    assert!(!said.contains(place.root().to_str().unwrap()), "{said}");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "a Mac would use its own apps, not the stand-ins")]
fn listing_tabs_opens_no_browser_and_survives_a_refusal_or_a_timeout() {
    let (gateway, agent) = start(Provider::Real, &[]);
    let (safari, chrome) = (StandIn::of(&gateway, "safari"), StandIn::of(&gateway, "chrome"));
    safari.set("closed", true);
    let closed = agent.invoke(TABS, json!({})).output();
    closed["browsers"]["safari"]["note"].assert_mentions("not running");
    assert_eq!(closed["tabs"].column("browser"), ["chrome"; 2]);

    safari.set("closed", false);
    for (switch, value, advice) in
        [("deny", json!(true), "Automation"), ("error", json!(-1712), "did not answer")]
    {
        chrome.set(switch, value);
        let listed = agent.invoke(TABS, json!({})).output();
        assert_eq!(statuses(&listed), ["ok", "unavailable"]);
        listed["browsers"]["chrome"]["note"].assert_mentions(advice);
        assert_eq!(listed["tabs"].column("browser"), ["safari"; 3]);
        chrome.set(switch, false);
    }
    chrome.set("quitting", true);
    agent.invoke(TABS, json!({})).output();
    assert_eq!(mac::runs(&gateway, "open"), [] as [Value; 0]);
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "a Mac would use its own apps, not the stand-ins")]
fn more_tabs_cost_no_more_events_and_are_cut_at_the_bound() {
    let (gateway, agent) = start(Provider::Real, &[]);
    let list = || agent.invoke(TABS, json!({})).output();
    let few = mac::events_during(&gateway, list);
    for app in ["safari", "chrome"] {
        StandIn::of(&gateway, app).set("scale", 300);
    }
    let many = mac::events_during(&gateway, || {
        let listed = list();
        assert_eq!((listed["tabs"].items().len(), &listed["truncated"]), (1000, &json!(true)));
    });
    assert!(few > 0 && many == few, "{few} events, then {many}");
}

#[test]
fn plain_linux_is_unavailable_until_a_profile_exists_and_never_lists_tabs() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[TABS, HISTORY]);
    agent.invoke(TABS, json!({})).refused(503, "source_unavailable");
    visit_in_chrome(&chrome_history(&gateway.place, "Default"), &page("Quince", "a:b", JUNE));
    gateway.owner().post("/sources/browser/check", json!({})).with_status(200);
    assert_eq!(statuses(&search(&agent, HISTORY, "quince")), ["unavailable", "ok"]);
    let tabs = agent.invoke(TABS, json!({})).output();
    tabs["browsers"]["chrome"]["note"].assert_mentions("needs macOS");
}

#[test]
fn an_address_that_only_redirected_is_left_out_of_safaris_history() {
    let (gateway, agent) = start(Provider::Real, &[]);
    let safari = safari_history(&gateway.place, SAFARI);
    visit_in_safari(&safari, &page("", "https://quince.test/login?token=abc", JUNE));
    let redirect = "UPDATE history_visits SET redirect_destination = id + 1 WHERE id = ?";
    safari.execute(redirect, [safari.last_insert_rowid()]).unwrap();
    visit_in_safari(&safari, &page("Quince", "https://quince.test/", JUNE));
    assert_eq!(search(&agent, HISTORY, "quince")["visits"].column("url"), ["https://quince.test/"]);
}
