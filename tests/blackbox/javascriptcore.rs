//! The shipped scripts under JavaScriptCore, which is osascript's engine.

use std::{fs, path::Path};

use crate::{
    browser::profiles,
    mac::{Provider, StandIn, agent_without, runs},
    support::*,
};

const PHOTO: &str = "9D3E4F50-7B16-4C8A-B923-000000000001/L0/001";

fn scripts_in(folder: &Path) -> Vec<String> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let scripts = paths.flat_map(|path| match path.extension() {
        None => scripts_in(&path),
        Some(ending) if ending == "js" => vec![fs::read_to_string(path).unwrap()],
        Some(_) => Vec::new(),
    });
    scripts.collect()
}

#[test]
fn every_script_gives_the_real_engine_the_same_result_as_node() {
    let place = Place::new();
    profiles::write_all(&place);
    let gateway = Provider::Real.setup().variable("TZ", "Europe/Berlin").start_in(place, &[]);
    StandIn::of(&gateway, "osascript").set("javaScriptCore", true);
    StandIn::of(&gateway, "mail").set("generated", json!({ "Archive": 3000 }));
    let text = "-e \"'\\ \u{2028} 买菜 🥬";
    let calls = [
        ("apple-calendar.events.list", json!({ "start": "2026-05-01", "end": "2026-05-31" })),
        ("apple-contacts.contacts.search", json!({ "query": "plot" })),
        ("apple-contacts.contacts.read", json!({ "id": "TEACHER:ABPerson" })),
        ("apple-mail.mailboxes.list", json!({})),
        ("apple-mail.messages.search", json!({})),
        (
            "apple-mail.messages.search",
            json!({ "account": "iCloud", "mailbox": "Archive", "before": "2026-04-01" }),
        ),
        ("apple-mail.message.read", json!({ "id": 103 })),
        ("apple-notes.folders.list", json!({})),
        ("apple-notes.notes.create", json!({ "title": "Engine", "body": text })),
        ("apple-notes.notes.search", json!({ "query": "o" })),
        ("apple-notes.notes.read", json!({ "title": "Engine" })),
        ("apple-photos.albums.list", json!({})),
        ("apple-photos.search", json!({})),
        ("apple-photos.export", json!({ "id": PHOTO })),
        (
            "apple-reminders.reminders.create",
            json!({ "title": "Engine", "notes": text, "dueDate": "2026-10-25T02:30:00+01:00" }),
        ),
        ("apple-reminders.reminders.complete", json!({ "id": "x-apple-reminder://MILK" })),
        ("apple-reminders.reminders.list", json!({})),
        ("browser.tabs.list", json!({})),
    ];
    let mut ids = Vec::from_iter(calls.iter().map(|(id, _)| *id));
    ids.dedup();
    let agent = gateway.trusted_agent("caller", &ids);
    for (id, input) in calls {
        agent.invoke(id, input).output();
    }
    let limited = agent_without(&gateway, &["apple-mail.messages.search"], &["iCloud/Archive"]);
    limited.invoke("apple-mail.messages.search", json!({})).output();

    let runs = runs(&gateway, "osascript");
    for run in &runs {
        assert_eq!(run["javaScriptCore"].text(), run["node"].text(), "{}", run["script"]);
    }
    for folder in ["sources/apple", "sources/browser", "worker/launch/src/osascript"] {
        for script in scripts_in(&in_repository(folder)) {
            let ran_it = |run: &Value| run["argv"][3].text().contains(&script);
            assert!(runs.iter().any(ran_it), "no call ran {script}");
        }
    }
}
