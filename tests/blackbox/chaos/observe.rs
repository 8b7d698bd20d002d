//! Looking at what really happened, without asking the gateway for anything but its audit.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use super::{
    check::open_intents,
    history::History,
    notes,
    operations::{UNDOABLE, new_content},
    owner,
    processes::{self, Known},
    world::World,
};
use crate::{browser_control::rig::chrome, support::*};

const STATE_FILES: [&str; 13] = [
    "connection-key",
    "exports",
    "gateway.lock",
    "history",
    "owner-lock.json",
    "plexus.db",
    "plexus.db-shm",
    "plexus.db-wal",
    "reserve",
    "secrets",
    "source-folders.json",
    "sources",
    "sources.json",
];

/// What `look` still finds once it has had time to go away.
fn lasting<T>(mut look: impl FnMut() -> Vec<T>) -> Vec<T> {
    let deadline = Instant::now() + PATIENCE / 2;
    loop {
        let found = look();
        if found.is_empty() || Instant::now() > deadline {
            return found;
        }
        thread::sleep(Duration::from_millis(50));
    }
}

/// Between rounds, the gateway holds no more than it did at the start, and has reaped its dead.
pub fn descriptors(world: &World) {
    let gateway = world.pid();
    let left = lasting(|| {
        let open = processes::descriptors(gateway);
        let excess = (open.len() > world.descriptors).then(|| {
            format!("{} descriptors, up from {}: {open:?}", open.len(), world.descriptors)
        });
        let children = world.processes(gateway).children(gateway).into_iter();
        let zombies = children.filter(|child| !child.is_alive());
        zombies.map(|child| format!("the zombie {}", child.pid)).chain(excess).collect()
    });
    world.history().leftovers.extend(left);
}

/// Counts the side effects, has the owner undo every change, and stops the gateway.
pub fn finish(world: &World) -> History {
    // A call whose client hung up may still be under way.
    settled_audit(world);
    // A new worker takes back what a crash left half done.
    owner::start_workers(world);
    let changes = changes(world);
    let mut history = world.history().clone();
    count_effects(world, &mut history);
    history.last_undos = changes.len();
    history.failed_undos.extend(changes.iter().filter_map(|id| owner::try_undo(world, id).err()));
    history.restored = changeable_text(world, &history);

    history.audit = settled_audit(world);
    history.chain = world.admin("GET", "/audit/verify", Value::Null);
    descriptors(world);
    assert!(world.gateway.write().unwrap().stop(Signal::SIGTERM).success());
    let gateway = world.gateway();
    (history.log, history.leftovers) = (gateway.log(), world.history().leftovers.clone());
    history.leftovers.extend(lasting(|| left_processes(world, &gateway.place)));
    history.leftovers.extend(lasting(|| left_files(&gateway.place)));
    let strays = note_files(world).into_iter().filter(|path| !is_note(path));
    history.leftovers.extend(strays.map(|path| format!("the file {}", path.display())));
    history
}

fn settled_audit(world: &World) -> Vec<Value> {
    let (owner, mut audit) = (world.gateway().owner(), Vec::<Value>::new());
    lasting(|| {
        let export = owner.get("/audit/export").text;
        audit = export.lines().map(|line| line.parse().unwrap()).collect();
        open_intents(&audit).into_iter().cloned().collect()
    });
    audit
}

/// The audit ids of the agents' changes that still stand, newest first.
fn changes(world: &World) -> Vec<Value> {
    let (mut found, mut query) = (Vec::new(), String::new());
    loop {
        let page = world.admin("GET", &format!("/changes?limit=200{query}"), Value::Null);
        assert_eq!(page["unavailable"], json!([]));
        let stands = |change: &&Value| {
            UNDOABLE.contains(&change["source"].text())
                && change["agentId"].is_string()
                && change["isUndone"] != true
        };
        found.extend(page["changes"].items().iter().filter(stands).map(|it| it["auditId"].clone()));
        let Some(next) = page["next"].as_str() else { return found };
        query = format!("&before={next}");
    }
}

fn count_effects(world: &World, history: &mut History) {
    history.written = changeable_text(world, history);
    let gateway = world.gateway();
    let in_vault = |path: String| text_at(&gateway.place, &format!("vault/{path}"));
    for (mark, content) in &mut history.files {
        *content = text_at(&gateway.place, &format!("workspace/{mark}"));
    }
    for (mark, counts) in &mut history.batches {
        let paths = [notes::shared(mark, 0), notes::made(mark), notes::shared(mark, 1)];
        *counts = paths.map(|path| in_vault(path).matches(mark).count()).into();
    }
    let traces = other_traces(world, &gateway.place) + &history.written;
    let marks = history.calls.iter().filter(|call| call.has_effect).map(|call| &call.mark);
    let count = |mark: &String| {
        let of_batch = history.batches.get(mark).and_then(|counts| counts.iter().copied().max());
        (mark.clone(), of_batch.unwrap_or_else(|| traces.matches(mark).count()))
    };
    history.effects = BTreeSet::from_iter(marks).into_iter().map(count).collect();
}

/// The notes in the vault and behind the plugin, and the first line of each workspace file.
fn changeable_text(world: &World, history: &History) -> String {
    let place = &world.gateway().place;
    let notes = note_files(world).into_iter().filter(|path| is_note(path));
    let mut texts = Vec::from_iter(notes.map(|path| fs::read_to_string(path).unwrap()));
    for (mark, _) in &history.files {
        texts.extend(text_at(place, &format!("workspace/{mark}")).lines().next().map(String::from));
    }
    texts.extend(world.plugin.note("log.md"));
    texts.join("\n")
}

/// All that lies in the folders that agents change.
fn note_files(world: &World) -> Vec<PathBuf> {
    let folders = (0..=world.history().round()).map(notes::folder).chain([notes::MADE.into()]);
    let entries = folders.flat_map(|folder| fs::read_dir(world.vault.join(folder)).unwrap());
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn is_note(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "md")
}

/// Holds each mark once for each time that it took effect in an app, a program or a server.
fn other_traces(world: &World, place: &Place) -> String {
    let mut traces = vec![world.remote.order("sent").to_string()];
    traces.extend(world.site.requests().into_iter().map(|request| request.path));
    // A killed stand-in can tear a line of its log, so that is not read as JSON.
    traces.extend(values(&text_at(place, "home/stand-ins/log.jsonl"), "inputStart"));
    traces.extend(["server/texts", "claudecode/tasks", "codex/tasks"].map(|at| text_at(place, at)));
    for app in ["notes", "reminders"] {
        let data = text_at(place, &format!("home/stand-ins/{app}.data.json"));
        // A note repeats its title in its body.
        traces.extend(values(&data, "title"));
    }
    traces.join("\n")
}

/// The strings under `key`, wherever they stand in a JSON text.
fn values(text: &str, key: &str) -> Vec<String> {
    let lead = format!(r#""{key}":""#);
    let rests = text.split(&lead).skip(1);
    rests.filter_map(|rest| rest.split('"').next()).map(String::from).collect()
}

fn text_at(place: &Place, path: &str) -> String {
    String::from_utf8_lossy(&fs::read(place.path(path)).unwrap_or_default()).into_owned()
}

fn left_processes(world: &World, place: &Place) -> Vec<String> {
    let seen = world.seen.lock().unwrap();
    let alive = seen.iter().copied().filter(|process| process.is_alive());
    let describe = |process: Known| format!("the process {:?}", process.arguments());
    // Chromium's crash handler leaves the family at once.
    let chromes = chrome::processes(place.root()).into_iter();
    alive.map(describe).chain(chromes.map(|process| format!("Chromium's {process:?}"))).collect()
}

fn left_files(place: &Place) -> Vec<String> {
    let within = |folder: &str, belongs: &dyn Fn(&str, &Path) -> bool| -> Vec<String> {
        let entries = fs::read_dir(place.path(folder)).unwrap().flatten();
        let strays =
            entries.filter(|one| !belongs(&one.file_name().to_string_lossy(), &one.path()));
        strays.map(|entry| format!("the file {folder}/{}", entry.file_name().display())).collect()
    };
    // Outside the promises: a kill just before the rename leaves the whole new content beside it.
    let is_staged = |path: &Path| {
        let content = fs::read_to_string(path).unwrap_or_default();
        content.lines().next().is_some_and(|mark| content == new_content(mark))
    };
    [
        within("tmp", &|_, _| false),
        within("state", &|name, _| STATE_FILES.contains(&name)),
        within("workspace", &|name, path| name.starts_with("mark-") || is_staged(path)),
    ]
    .concat()
}
