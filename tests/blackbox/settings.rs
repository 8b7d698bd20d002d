//! Settings of every shape, as the owner's routes and the command line take them.

use std::{collections::BTreeSet, fs::File};

use crate::{
    obsidian_rest::plugin::Plugin,
    support::{
        command::{Ended, Job, run},
        *,
    },
};

#[test]
fn the_kinds_say_enough_to_build_a_form() {
    let gateway = Gateway::start();
    let kinds = gateway.owner().get("/kinds").ok()["kinds"].take();
    let vault = kinds.find("kind", "obsidian-fs");
    assert_eq!((&vault["managed"], vault["defaultId"].text()), (&json!(true), "obsidian"));
    let folder = json!({
        "key": "vaultPath", "help": "The vault's folder", "shape": "folder", "choices": null,
        "default": null, "required": true, "changeEnds": "grants", "onEnds": null,
        "variable": null, "follows": null,
    });
    assert_eq!(vault["settings"][0], folder);
    assert_eq!(vault["settings"].column("shape"), ["folder", "exclusions"]);
    let read = json!({ "name": "vault.read", "label": "Read a note", "verb": "read" });
    assert_eq!(*vault["capabilities"].find("name", "vault.read"), read);
    let chrome = kinds.find("kind", "browser-control");
    let mode = chrome["settings"].find("key", "mode");
    assert_eq!(chrome["managed"], false);
    assert_eq!(mode["choices"], json!(["launch", "attach", "extension"]));
    assert_eq!(mode["default"], "launch");
}

/// Runs the command line with a key on standard input.
fn with_key(place: &Place, arguments: &[&str], key: &str) -> Ended {
    let piped = File::open(place.write("piped", key)).unwrap();
    Job::start(place.plexus(arguments).arg("--api-key-stdin").stdin(piped)).end()
}

#[test]
fn a_refused_add_stores_no_key() {
    let gateway = Gateway::start();
    let (place, own) = (&gateway.place, gateway.url(""));
    let before = place.read("state/sources.json");
    let add = ["source", "add", "obsidian-rest", "--base-url", &own];
    with_key(place, &add, "hush-hush").fails(1, "gateway's own");
    with_key(place, &add, "\n").fails(64, "empty");
    assert!(!place.has("state/secrets"));
    assert_eq!(place.read("state/sources.json"), before);
}

#[test]
fn a_built_in_source_takes_variables_words_and_a_key() {
    let gateway = Gateway::start();
    let (owner, place) = (gateway.owner(), &gateway.place);
    let flags =
        ["source", "reconfigure", "codex", "--env", "A=hush=1", "--arg", "-m", "--arg", "x y"];
    with_key(place, &flags, "hush-hush\n").ok();
    let saved = owner.get("/source-settings").ok()["sources"].find("id", "codex")["saved"].clone();
    let expected = json!({ "env": { "A": "[withheld]" }, "args": ["-m", "x y"], "secretRef": "codex-api-key" });
    assert_eq!(saved, expected);
    assert_eq!(place.read("state/secrets/codex-api-key"), "hush-hush");
    for shown in [run(place, &["source", "list"]).ok(), owner.audit("").to_string(), gateway.log()]
    {
        assert!(!shown.contains("hush"), "{shown}");
    }
}

#[test]
fn all_68_capabilities_and_15_skills_are_offered() {
    let plugin = Plugin::start();
    let gateway = Gateway::start();
    let owner = gateway.owner();
    plugin.add_to(&gateway, "obsidian-rest");
    let route = json!({ "vaultPath": gateway.place.path("vault") });
    owner.post("/sources", json!({ "kind": "obsidian-edit", "route": route })).ok();
    let expected = [
        ("obsidian", "vault.read vault.search vault.find vault.links vault.how-to-cite"),
        (
            "obsidian-rest",
            "vault.list vault.read vault.search vault.write vault.append vault.how-to-use",
        ),
        ("workspace", "list read search write edit append move delete batch how-to-use"),
        ("obsidian-edit", "edit append daily create properties move delete batch how-to-use"),
        ("apple-calendar", "calendars.list events.list how-to-use"),
        (
            "apple-reminders",
            "lists.list reminders.list reminders.create reminders.complete skill.how-to-use",
        ),
        ("apple-notes", "folders.list notes.search notes.read notes.create skill.how-to-use"),
        ("apple-mail", "mailboxes.list messages.search message.read how-to-use"),
        ("apple-contacts", "contacts.search contacts.read how-to-use"),
        ("apple-photos", "albums.list search export how-to-use"),
        ("shortcuts", "list run how-to-use"),
        ("browser", "tabs.list bookmarks.search history.search how-to-use"),
        ("browser-control", "tabs.list frames.list page.read page.elements page.screenshot"),
        ("browser-control", "page.scroll page.wait page.navigate page.click page.type page.press"),
        ("browser-control", "page.upload page.evaluate page.cdp how-to-use"),
        ("browser-control", "page.snapshot page.fill page.hover"),
        ("claudecode", "run how-to-use"),
        ("codex", "run how-to-use"),
    ];
    let ids = expected
        .iter()
        .flat_map(|(source, names)| names.split(' ').map(move |name| format!("{source}.{name}")));
    let ids: Vec<String> = ids.collect();
    let (skills, capabilities): (Vec<_>, Vec<_>) =
        ids.iter().map(String::as_str).partition(|id| id.contains("how-to-"));
    assert_eq!((capabilities.len(), skills.len()), (68, 15));
    let all = BTreeSet::from_iter(ids.iter().map(String::as_str));
    let (offered, given) =
        (owner.get("/capabilities").ok(), gateway.agent("a", &capabilities).entries());
    assert_eq!(BTreeSet::from_iter(offered["entries"].column("id")), all);
    assert_eq!(BTreeSet::from_iter(given.column("id")), all);
}
