//! What the agents call: something on every source, and each kind of side effect.

use std::time::Duration;

use super::notes;
use crate::{
    editing::batch,
    support::{VAULT_FIND, VAULT_SEARCH, Value, file, json},
};

pub const VAULT: &str = "obsidian";
pub const EDITOR: &str = "obsidian-edit";
/// The vault's folder again, as plain files.
pub const DESK: &str = "desk";
pub const BROWSER: &str = "browser-control";
pub const WORKSPACE: &str = "workspace";
pub const REST: &str = "rest";
pub const SERVER: &str = "server";
pub const REMOTE: &str = "remote";
/// Only these can be disabled.
pub const MANAGED: [&str; 6] = [VAULT, EDITOR, DESK, REST, SERVER, REMOTE];
/// The sources whose changes the owner undoes.
pub const UNDOABLE: [&str; 4] = [EDITOR, DESK, WORKSPACE, REST];

pub const APPEND: &str = "obsidian-edit.append";
pub const BATCH: &str = "obsidian-edit.batch";
pub const DESK_LIST: &str = "desk.list";
pub const DESK_READ: &str = "desk.read";
pub const DESK_WRITE: &str = "desk.write";
pub const NAVIGATE: &str = "browser-control.page.navigate";
pub const FILL: &str = "browser-control.page.fill";
/// The reads that would show an excluded note. The first two search the whole vault.
pub const LOOKS: [&str; 4] = [VAULT_SEARCH, VAULT_FIND, DESK_LIST, DESK_READ];

/// The host that the owner allows for a task, and one that is only on the allowlist.
pub const SITE: &str = "a.test";
pub const OTHER_SITE: &str = "b.test";

/// How long a source waits for an app or the plugin. A loaded machine must stay below it.
pub const APP_TIMEOUT: Duration = Duration::from_secs(15);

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

/// Any agent may draw one of these. A source's first read succeeds whenever the source works.
pub static OPERATIONS: [Operation; 30] = [
    read(VAULT_SEARCH, |_, _| json!({ "query": "tomatoes" })),
    read(VAULT_FIND, |_, _| json!({ "query": "tomatoes" })),
    effect(APPEND, |mark, _| file(&notes::shared(mark, 1), mark)),
    effect(BATCH, |mark, _| three_changes(mark)),
    effect("obsidian-edit.edit", |mark, _| insertion(mark)),
    read("workspace.list", |_, _| json!({})),
    effect("workspace.write", |mark, _| file(mark, &new_content(mark))),
    read(DESK_LIST, |_, _| json!({ "path": notes::KEPT })),
    read(DESK_READ, |mark, _| json!({ "path": notes::kept(mark) })),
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
    effect(NAVIGATE, |mark, port| visit(SITE, mark, port)),
    effect("claudecode.run", |mark, _| json!({ "prompt": mark })),
    effect("codex.run", |mark, _| json!({ "prompt": mark })),
    read("server.echo", |_, _| json!({ "text": "hello" })),
    effect("server.keep", |mark, _| json!({ "text": mark })),
    read("remote.mirror", |_, _| json!({})),
    effect("remote.send", |mark, _| json!({ "text": mark })),
];

/// These are never drawn alone: they follow a read, belong to a batch, or need a page.
pub static FOLLOW_UPS: [Operation; 3] = [
    effect(DESK_WRITE, |mark, _| file(&notes::shared(mark, 0), "")),
    effect("obsidian-edit.create", |mark, _| file(&notes::made(mark), mark)),
    effect(
        FILL,
        |mark, _| json!({ "fields": [{ "selector": "input", "value": mark }], "submit": true }),
    ),
];

fn insertion(mark: &str) -> Value {
    let (path, old) = (notes::shared(mark, 0), notes::HEADING);
    json!({ "path": path, "old": old, "new": format!("{old}\n{mark}") })
}

fn three_changes(mark: &str) -> Value {
    batch([
        ("edit", insertion(mark)),
        ("create", file(&notes::made(mark), mark)),
        ("append", file(&notes::shared(mark, 1), mark)),
    ])
}

pub fn visit(host: &str, mark: &str, port: u16) -> Value {
    json!({ "url": format!("http://{host}:{port}/visit?{mark}") })
}

impl Operation {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        OPERATIONS.iter().chain(&FOLLOW_UPS)
    }

    pub fn named(id: &str) -> &'static Self {
        Self::all().find(|one| one.id == id).unwrap()
    }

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
    ![VAULT, EDITOR, WORKSPACE, DESK, REST].contains(&source)
}

/// The stand-in's name for the app, if `osascript` can be made to hang in it.
pub fn app_of(source: &str) -> Option<&str> {
    source.strip_prefix("apple-")
}

/// The shortest that a source declares.
pub fn deadline(source: &str) -> Duration {
    Duration::from_secs(if [VAULT, WORKSPACE, DESK].contains(&source) { 30 } else { 60 })
}

/// What a workspace file holds before its write.
pub const OLD_CONTENT: &str = "As it was.\n";

pub fn new_content(mark: &str) -> String {
    format!("{mark}\n").repeat(4000)
}
