//! What the agents call: something on every source, and each kind of side effect.

use std::time::Duration;

use crate::support::{Value, file, json};

pub const VAULT: &str = "obsidian";
pub const BROWSER: &str = "browser-control";
pub const WORKSPACE: &str = "workspace";
pub const SERVER: &str = "server";
/// Only these can be disabled.
pub const MANAGED: [&str; 4] = [VAULT, "desk", "rest", SERVER];

#[derive(Debug)]
pub struct Operation {
    pub id: &'static str,
    pub has_effect: bool,
    /// From a mark, which a side effect leaves where it lands, and the web site's port.
    pub input: fn(&str, u16) -> Value,
}

const fn read(id: &'static str, input: fn(&str, u16) -> Value) -> Operation {
    Operation { id, has_effect: false, input }
}

const fn effect(id: &'static str, input: fn(&str, u16) -> Value) -> Operation {
    Operation { id, has_effect: true, input }
}

pub static OPERATIONS: [Operation; 23] = [
    read("obsidian.vault.search", |_, _| json!({ "query": "tomatoes" })),
    read("workspace.list", |_, _| json!({})),
    effect("workspace.write", |mark, _| file(mark, &new_content(mark))),
    read("desk.list", |_, _| json!({})),
    read("rest.vault.list", |_, _| json!({})),
    effect("rest.vault.append", |mark, _| file("log.md", mark)),
    read("apple-calendar.calendars.list", |_, _| json!({})),
    read("apple-contacts.contacts.search", |_, _| json!({ "query": "an" })),
    read("apple-mail.mailboxes.list", |_, _| json!({})),
    read("apple-notes.folders.list", |_, _| json!({})),
    effect("apple-notes.notes.create", |mark, _| json!({ "title": mark })),
    read("apple-photos.albums.list", |_, _| json!({})),
    read("apple-reminders.lists.list", |_, _| json!({})),
    effect("apple-reminders.reminders.create", |mark, _| json!({ "title": mark })),
    read("shortcuts.list", |_, _| json!({})),
    effect("shortcuts.run", |mark, _| json!({ "name": "Echo", "input": mark })),
    read("browser.history.search", |_, _| json!({ "query": "rain" })),
    read("browser-control.tabs.list", |_, _| json!({})),
    effect(
        "browser-control.page.navigate",
        |mark, port| json!({ "url": format!("http://a.test:{port}/visit?{mark}") }),
    ),
    effect("claudecode.run", |mark, _| json!({ "prompt": mark })),
    effect("codex.run", |mark, _| json!({ "prompt": mark })),
    read("server.echo", |_, _| json!({ "text": "hello" })),
    effect("server.keep", |mark, _| json!({ "text": mark })),
];

impl Operation {
    pub fn source(&self) -> &'static str {
        source_of(self.id)
    }
}

pub fn source_of(capability: &str) -> &str {
    capability.split_once('.').map_or(capability, |(source, _)| source)
}

pub fn sources() -> Vec<&'static str> {
    let mut sources: Vec<_> = OPERATIONS.iter().map(Operation::source).collect();
    sources.dedup();
    sources
}

pub fn has_launcher(source: &str) -> bool {
    ![VAULT, WORKSPACE, "desk", "rest"].contains(&source)
}

/// The stand-in's name for the app, if `osascript` can be made to hang in it.
pub fn app_of(source: &str) -> Option<&str> {
    source.strip_prefix("apple-")
}

/// The shortest that a source declares.
pub fn deadline(source: &str) -> Duration {
    Duration::from_secs(if [VAULT, WORKSPACE, "desk"].contains(&source) { 30 } else { 60 })
}

/// What a workspace file holds before its write.
pub const OLD_CONTENT: &str = "As it was.\n";

pub fn new_content(mark: &str) -> String {
    format!("{mark}\n").repeat(4000)
}
