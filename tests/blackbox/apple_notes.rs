//! Notes: one contract for both providers, then what only the app can show.

mod exclusions;
#[cfg(not(target_os = "macos"))]
mod large;

use crate::{
    mac::{Provider, contract},
    support::*,
};

const FOLDERS: &str = "apple-notes.folders.list";
const SEARCH: &str = "apple-notes.notes.search";
const READ: &str = "apple-notes.notes.read";
const CREATE: &str = "apple-notes.notes.create";
const ALL: &[&str] = &[FOLDERS, SEARCH, READ, CREATE];

fn start(provider: Provider) -> (Gateway, Agent) {
    let gateway = provider.start_with(&[("TZ", "Asia/Shanghai")]);
    let agent = gateway.trusted_agent("scribe", ALL);
    (gateway, agent)
}

fn id(number: u32) -> String {
    format!("x-coredata://7C1E52A4-3B6D-4F08-9A57-D20E8B6C41F3/ICNote/p{number}")
}

#[track_caller]
fn search(agent: &Agent, query: &str) -> Value {
    agent.invoke(SEARCH, json!({ "query": query })).output()["notes"].take()
}

contract!(
    a_search_covers_titles_and_text_and_is_bounded,
    a_note_is_read_by_id_or_by_a_title_that_is_unique,
    a_locked_note_says_so,
    deleted_notes_are_left_out_in_any_language,
    a_new_note_is_previewed_and_keeps_its_lines_and_its_text,
    a_folder_must_be_the_only_one_of_its_name,
    a_diagnosis_gives_counts_alone,
);

fn a_search_covers_titles_and_text_and_is_bounded(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let hits = search(&agent, "TOMATOES");
    assert_eq!(hits.column("title"), ["Garden plan", "Roast tomatoes"]);
    let snippet = "Garden plan Plant the tomatoes in May 🍅 Order compost from the garden centre.";
    let first = json!({
        "id": id(1), "title": "Garden plan", "folder": "Notes",
        "modifiedAt": "2026-05-16T16:30:00+08:00", "snippet": snippet, "locked": false,
    });
    assert_eq!(hits[0], first);
    for (query, title) in [
        ("GOETHESTRASSE", "Trip to München"),
        ("%", "Trip to München"),
        ("_", "Printer set-up"),
        ("C:\\drivers", "Printer set-up"),
    ] {
        assert_eq!(search(&agent, query).column("title"), [title], "{query}");
    }
    assert_eq!(search(&agent, "<div>"), json!([]));

    for (limit, count) in [(json!(null), 20), (json!(999), 50)] {
        let found = agent.invoke(SEARCH, json!({ "query": "stand-up", "limit": limit })).output();
        assert_eq!((found["notes"].items().len(), &found["truncated"]), (count, &json!(true)));
        assert_eq!(found["notes"][0]["title"], "Stand-up 55");
    }
    let exact = agent.invoke(SEARCH, json!({ "query": "Ideas", "limit": 2 })).output();
    assert_eq!((exact["notes"].items().len(), &exact["truncated"]), (2, &json!(false)));
}

fn a_note_is_read_by_id_or_by_a_title_that_is_unique(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let note = json!({
        "id": id(6), "title": "番茄炒蛋 🍳", "folder": "家常菜",
        "createdAt": "2026-05-14T19:00:00+08:00", "modifiedAt": "2026-05-14T19:00:00+08:00",
        "text": "番茄炒蛋 🍳\n三个鸡蛋，两个番茄。\n先炒蛋，再放番茄。",
        "html": "<div><h1>番茄炒蛋 🍳</h1></div><div>三个鸡蛋，两个番茄。</div><div>先炒蛋，再放番茄。</div>",
        "truncated": false,
    });
    assert_eq!(agent.invoke(READ, json!({ "id": id(6) })).output(), note);
    for title in ["番茄炒蛋 🍳", "番茄炒蛋\u{3000}🍳"] {
        assert_eq!(agent.invoke(READ, json!({ "title": title })).output(), note);
    }

    let error = agent.invoke(READ, json!({ "title": "Ideas" })).failed("ambiguous");
    error["message"].assert_mentions(&format!("{} in \"Work\", {} in \"Notes\"", id(7), id(2)));
    agent.invoke(READ, json!({ "title": "Idea" })).failed("not_found");
    agent.invoke(READ, json!({ "id": "-1" })).failed("not_found");
}

fn a_locked_note_says_so(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let hits = search(&agent, "combination");
    assert_eq!((&hits[0]["locked"], hits.column("snippet")), (&json!(true), vec![""]));
    assert_eq!(search(&agent, "Left 12"), json!([]));
    let error = agent.invoke(READ, json!({ "id": hits[0]["id"] })).failed("permission_denied");
    error["message"].assert_mentions("locked");
}

fn deleted_notes_are_left_out_in_any_language(provider: Provider) {
    let (_gateway, agent) = start(provider);
    let folders = agent.invoke(FOLDERS, json!({})).output()["folders"].take();
    assert_eq!(folders.column("name"), ["Notes", "Recipes", "Work", "家常菜", "Notes"]);
    assert_eq!(folders.column("account"), ["iCloud", "iCloud", "iCloud", "iCloud", "On My Mac"]);
    assert_eq!(search(&agent, "番茄").column("folder"), ["家常菜"]);
    assert_eq!(agent.invoke(READ, json!({ "title": "Garden plan" })).output()["id"], id(1));
    let error = agent.invoke(READ, json!({ "id": id(63) })).failed("not_found");
    error["message"].assert_mentions("Recently Deleted");
    agent.invoke(CREATE, json!({ "title": "a", "folder": "最近删除" })).failed("not_found");
}

fn a_new_note_is_previewed_and_keeps_its_lines_and_its_text(provider: Provider) {
    let gateway = provider.start();
    let (owner, agent) = (gateway.owner(), gateway.agent("scribe", ALL));
    let title = "-e \"a\" \\ <b>&amp;";
    let body = "one\ntwo\n\n  <img src=x>\t'); 100%_ 🍅 unaudited";
    let (input, text) = (json!({ "title": title, "body": body }), format!("{title}\n{body}"));

    let pending = agent.invoke(CREATE, input.clone()).pending();
    let preview = owner.card(&pending)["preview"].take();
    assert_eq!(preview["text"], text);
    assert_eq!(preview["facts"], json!([{ "label": "Folder", "value": "The default folder" }]));
    assert_eq!(search(&agent, title), json!([]));

    owner.approve(&pending);
    let created = agent.invoke(CREATE, input).output();
    assert_eq!(created, json!({ "id": id(66), "title": title, "folder": "Notes" }));
    let note = agent.invoke(READ, json!({ "title": title })).output();
    assert_eq!(note["text"], text);
    note["html"].assert_mentions("<div>one</div><div>two</div><div><br></div>");
    assert!(!owner.audit("").to_string().contains("unaudited"));
}

fn a_folder_must_be_the_only_one_of_its_name(provider: Provider) {
    let (gateway, agent) = start(provider);
    let create = |folder: &str| agent.invoke(CREATE, json!({ "title": "Fresh", "folder": folder }));
    let folders = agent.invoke(FOLDERS, json!({})).output()["folders"].take();
    let local = folders.find("account", "On My Mac")["id"].text();
    create("Notes").failed("ambiguous")["message"].assert_mentions(local);
    create("Nowhere").failed("not_found");
    let asking = gateway.agent("asking", ALL);
    for (folder, shown) in [(local, "On My Mac › Notes"), ("Recipes", "Recipes"), ("No", "No")] {
        let pending = asking.invoke(CREATE, json!({ "title": "a", "folder": folder })).pending();
        let preview = gateway.owner().previewed(&pending)["preview"].take();
        assert_eq!(preview["facts"].column("value"), [shown]);
    }
    let printed = command::run(&gateway.place, &["approvals"]).ok();
    command::assert_has(&printed, "Folder: On My Mac › Notes\n  The new note:\n");
    command::assert_has(&printed, "To run the 2 requests that can run");
    assert_eq!(search(&agent, "Fresh"), json!([]));
    assert_eq!(create(local).output()["folder"], "Notes");
    assert_eq!(create("家常菜").output()["folder"], "家常菜");
    assert_eq!(search(&agent, "Fresh").column("folder"), ["Notes", "家常菜"]);
}

fn a_diagnosis_gives_counts_alone(provider: Provider) {
    let gateway = provider.start();
    let report = gateway.owner().post("/sources/apple-notes/diagnose", json!({})).ok().to_string();
    assert!(report.contains("7 folders") && report.contains("with text"), "{report}");
    assert!(!report.contains("Garden"), "{report}");
}

#[test]
fn an_input_that_could_never_run_is_refused_by_its_field() {
    let (_gateway, agent) = start(Provider::Fake);
    for (capability, input, words) in [
        (READ, json!({}), "`id` is required"),
        (READ, json!({ "id": "a", "title": "b" }), "`title` must be left out"),
        (CREATE, json!({ "title": " " }), "`title` must not be empty"),
        (CREATE, json!({ "title": "a\nb" }), "`title` must be one line"),
        (CREATE, json!({ "title": "a", "body": "\0" }), "`body` must hold no control"),
        (CREATE, json!({ "title": "a", "body": "b".repeat(100_001) }), "limit of 100000"),
    ] {
        agent.invoke(capability, input).body["error"]["message"].assert_mentions(words);
    }
}

#[cfg(not(target_os = "macos"))]
mod app {
    use super::*;
    use crate::mac::{StandIn, events_during, runs, writes};

    /// The stand-in answers -10004 to a sandboxed sender, as Notes does.
    #[test]
    fn a_confined_worker_reaches_the_app_and_its_text_never_enters_the_command_line() {
        let (gateway, agent) = start(Provider::Real);
        assert_eq!(search(&agent, "compost").column("id"), [id(1)]);
        assert!(gateway.owner().health("apple-notes").to_string().contains("landlock"));
        agent.invoke(READ, json!({ "id": "-1 marker" })).failed("not_found");
        let run = runs(&gateway, "osascript").pop().unwrap();
        run["stdin"].assert_mentions("\"-1 marker\"");
        assert!(!run["argv"].to_string().contains("marker"));
    }

    #[test]
    fn a_create_that_times_out_is_unknown_and_never_repeated() {
        let gateway = Provider::Real.start_with(&[("PLEXUS_APPLE_TIMEOUT", "8")]);
        let (agent, app) = (gateway.trusted_agent("scribe", ALL), StandIn::of(&gateway, "notes"));
        app.set("hangAfterWrite", true);
        agent.invoke(CREATE, json!({ "title": "Once" })).failed("outcome_unknown");
        app.set("hangAfterWrite", false);
        for number in [-1712, -609] {
            app.set("errorAfterWrite", number);
            agent.invoke(CREATE, json!({ "title": number.to_string() })).failed("outcome_unknown");
        }
        assert_eq!(app.data()["created"].column("title"), ["Once", "-1712", "-609"]);
        assert_eq!((writes(&gateway), runs(&gateway, "osascript").len()), (3, 3));
    }

    #[test]
    fn a_search_sends_as_many_events_for_ten_times_the_notes() {
        let (gateway, agent) = start(Provider::Real);
        let few = events_during(&gateway, || search(&agent, "stand-up"));
        StandIn::of(&gateway, "notes").set("scale", 10);
        let newest = || assert_eq!(search(&agent, "stand-up")[0]["title"], "Stand-up 550");
        assert_eq!(events_during(&gateway, newest), few);
    }

    #[test]
    fn flat_folders_and_a_failing_locked_note_change_nothing() {
        let (gateway, agent) = start(Provider::Real);
        let look = || (agent.invoke(FOLDERS, json!({})).output(), search(&agent, "o"));
        let before = look();
        StandIn::of(&gateway, "notes").set("flatFolders", true).set("lockedFails", true);
        assert_eq!(look(), before);
        agent.invoke(READ, json!({ "id": id(3) })).failed("permission_denied");
    }

    #[test]
    fn deleted_notes_are_left_out_in_the_smaller_languages_of_macos_too() {
        let (gateway, agent) = start(Provider::Real);
        let names =
            ["Mijn map", "Recent verwijderd", "Недавно удаленные", "Senast raderade", "Apagadas"];
        let note = json!({ "title": "Quince", "body": "", "modified": "2026-01-01T00:00:00Z" });
        let folders =
            names.map(|name| json!({ "name": name, "account": "iCloud", "notes": [note] }));
        StandIn::of(&gateway, "notes").set_data(&json!({ "store": "S", "folders": folders }));
        assert_eq!(search(&agent, "quince").column("folder"), ["Mijn map"]);
    }

    #[test]
    fn a_huge_note_is_cut_between_characters_and_loses_its_image_data() {
        let (gateway, agent) = start(Provider::Real);
        let image = format!("<img src=\"data:image/png;base64,{}\">", "A".repeat(500_000));
        let html = format!("<div>ab</div>{image}<div>a{}</div>", "🍅".repeat(250_000));
        let note = json!({ "title": "ab", "html": html, "modified": "2026-01-01T00:00:00Z" });
        let folder = json!({ "name": "Notes", "account": "iCloud", "notes": [note] });
        StandIn::of(&gateway, "notes").set_data(&json!({ "store": "S", "folders": [folder] }));
        let note = agent.invoke(READ, json!({ "title": "ab" })).output();
        assert_eq!(note["truncated"], true);
        assert!(note["text"] == format!("ab\n\u{fffc}a{}", "🍅".repeat(199_995)));
        assert!(note["html"].text().starts_with("<div>ab</div><img src=\"\"><div>a🍅"));
    }
}
