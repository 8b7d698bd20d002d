//! Looking at what really happened, without asking the gateway for anything but its audit.

use std::{
    collections::BTreeSet,
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use super::{
    check::open_intents,
    history::History,
    operations::new_content,
    owner,
    processes::{self, Known},
    world::World,
};
use crate::{browser_control::rig::chrome, support::*};

const STATE_FILES: [&str; 12] = [
    "connection-key",
    "exports",
    "gateway.lock",
    "history",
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

/// Stops the gateway, and completes the history.
pub fn finish(world: &World) -> History {
    let (owner, mut audit) = (world.gateway().owner(), Vec::<Value>::new());
    // A call whose client hung up may still be under way.
    lasting(|| {
        let export = owner.get("/audit/export").text;
        audit = export.lines().map(|line| line.parse().unwrap()).collect();
        open_intents(&audit).into_iter().cloned().collect()
    });
    let chain = owner.get("/audit/verify").body;
    drop(owner);
    owner::start_workers(world);
    descriptors(world);
    assert!(world.gateway.write().unwrap().stop(Signal::SIGTERM).success());

    let gateway = world.gateway();
    let mut history = History { audit, chain, log: gateway.log(), ..world.history().clone() };
    history.leftovers.extend(lasting(|| left_processes(world, &gateway.place)));
    history.leftovers.extend(lasting(|| left_files(&gateway.place)));
    for (mark, content) in &mut history.files {
        *content = text_at(&gateway.place, &format!("workspace/{mark}"));
    }
    let traces = traces(world, &gateway, &history);
    let marks = history.calls.iter().filter(|call| call.has_effect).map(|call| &call.mark);
    let count = |mark: &String| (mark.clone(), traces.matches(mark).count());
    history.effects = BTreeSet::from_iter(marks).into_iter().map(count).collect();
    history
}

/// Holds each mark once for each time that its side effect took place.
fn traces(world: &World, gateway: &Gateway, history: &History) -> String {
    let place = &gateway.place;
    let written = history.files.iter().filter(|(mark, content)| content.contains(mark));
    let mut traces: Vec<_> = written.map(|(mark, _)| mark.clone()).collect();
    traces.extend(world.plugin.note("log.md"));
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
