//! One gateway with every source, and all that the threads of a run share.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::symlink,
    path::PathBuf,
    sync::{Mutex, MutexGuard, RwLock, RwLockReadGuard},
    thread,
    time::{Duration, Instant},
};

use tokio::net::TcpSocket;

use super::{
    agents::Player,
    doors::answer,
    history::{Exclusion, History},
    notes,
    operations::{
        APP_TIMEOUT, DESK, EDITOR, OPERATIONS, OTHER_SITE, REMOTE, REST, SERVER, SITE, sources,
    },
    owner,
    processes::{self, Known, Table},
    remote::{self, Remote},
    roles::ROLES,
};
use crate::{
    browser::profiles,
    browser_control::rig::{
        chrome,
        site::{HTML, Site},
        turn::Turn,
    },
    mac::stand_in_path,
    obsidian_rest::plugin::{self, Plugin},
    support::*,
};

/// The fields are dropped in this order, so the servers outlive the gateway.
pub struct World {
    /// Held for writing while it is down.
    pub gateway: RwLock<Gateway>,
    pub plugin: Plugin,
    pub site: Site,
    pub remote: Remote,
    pub vault: PathBuf,
    pub agents: Vec<Player>,
    /// The credential of an agent outside the plan, which tries whether a source is back.
    pub prober: String,
    /// How many the gateway has open with every worker running and no call under way.
    pub descriptors: usize,
    pub seen: Mutex<BTreeSet<Known>>,
    /// Held through a pause, so that no other resumes it.
    pub pausing: Mutex<()>,
    /// The owner's unlock tickets, oldest first. Each ends with its gateway.
    tickets: Mutex<Vec<String>>,
    history: Mutex<History>,
    began: Instant,
    /// Keeps the gateway's port while it is down, since `plexus` and `plexus mcp` go on trying it.
    _port: TcpSocket,
    _turn: Turn,
}

impl World {
    pub fn start() -> Self {
        let (turn, plugin, site) = (Turn::take(), Plugin::start(), Site::start());
        site.respond("/visit", "200 OK", &[HTML], FORM);
        let (remote, port) = (Remote::start(), plugin::bound(([127, 0, 0, 1], 0).into()));
        let gateway = start_gateway(port.local_addr().unwrap().port());
        plugin.add_to(&gateway, REST);
        add_sources(&gateway, &remote);
        let everyones =
            |text: &str| Exclusion { agent: None, text: text.into(), since: Duration::ZERO };
        let mut history = History {
            secrets: [plugin::KEY, remote::KEY, MODEL_KEY, PASSPHRASE].map(String::from).into(),
            exclusions: notes::HIDDEN
                .into_iter()
                .chain([PRIVATE_CALENDAR])
                .map(everyones)
                .collect(),
            root: gateway.place.root().display().to_string(),
            ..History::default()
        };
        for role in &ROLES {
            history.offered.extend(role.offered().map(|one| (role.name, one.id)));
            history.standing.extend(role.standing().map(|one| (role.name, one.id)));
        }
        let every = OPERATIONS.each_ref().map(|operation| operation.id);
        let prober = gateway.agent("prober", &every).pat;
        // From here on the owner lock holds.
        let lock =
            gateway.owner().post("/passphrase/set", json!({ "passphrase": PASSPHRASE })).ok();
        history.secrets.extend([gateway.owner_key(), lock["recoveryCode"].text().into()]);
        let mut world = Self {
            prober,
            vault: gateway.place.path("vault"),
            gateway: RwLock::new(gateway),
            plugin,
            site,
            remote,
            pausing: Mutex::default(),
            tickets: Mutex::new(vec![String::new()]),
            _port: port,
            agents: ROLES.iter().map(Player::new).collect(),
            descriptors: 0,
            seen: Mutex::default(),
            history: Mutex::new(history),
            began: Instant::now(),
            _turn: turn,
        };
        world.agents.iter().for_each(|agent| agent.connect(&world));
        owner::start_workers(&world);
        // The first reading of the audit opens the database again.
        world.admin("GET", "/audit/verify", Value::Null);
        world.descriptors = processes::descriptors(world.pid()).len();
        assert_eq!(
            world.admin("GET", "/health", json!({}))["sources"].items().len(),
            sources().len()
        );
        world
    }

    pub fn now(&self) -> Duration {
        self.began.elapsed()
    }

    /// Returns true as soon as a change to this round's notes is half done, or false after `limit`.
    pub fn wait_for_change(&self, limit: Duration) -> bool {
        let (folder, began) =
            (self.vault.join(notes::folder(self.history().round())), Instant::now());
        while began.elapsed() < limit {
            // Its new content waits beside the two notes.
            if fs::read_dir(&folder).unwrap().count() > 2 {
                return true;
            }
            thread::sleep(Duration::from_micros(200));
        }
        false
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap()
    }

    pub fn gateway(&self) -> RwLockReadGuard<'_, Gateway> {
        self.gateway.read().unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.gateway().process().0
    }

    /// Also remembers the gateway's descendants, all of which must be gone in the end.
    pub fn processes(&self, gateway: u32) -> Table {
        let table = Table::read();
        for process in table.descendants(gateway) {
            if self.seen.lock().unwrap().insert(process) {
                self.history().arguments.extend(process.arguments());
            }
        }
        table
    }

    /// An owner's request, sent again if the gateway dies over it or is locked.
    pub fn admin(&self, method: &str, path: &str, body: Value) -> Value {
        wait_for("an answer to the owner", || {
            let ticket = self.tickets.lock().unwrap().last().cloned()?;
            let reply = self.with_key(&format!("{method} /admin/api{path}"), &body, &ticket)?;
            if reply["error"]["code"] != "owner_locked" {
                return Some(reply);
            }
            self.unlock(&ticket);
            None
        })
    }

    /// Unless another thread has replaced the refused ticket already.
    fn unlock(&self, refused: &str) {
        let (mut tickets, body) =
            (self.tickets.lock().unwrap(), json!({ "passphrase": PASSPHRASE }));
        if tickets.last().is_some_and(|last| last == refused)
            && let Some(reply) = self.with_key("POST /admin/api/unlock", &body, "")
            && let Some(ticket) = reply["ticket"].as_str()
        {
            tickets.push(ticket.into());
            self.history().secrets.push(ticket.into());
        }
    }

    /// The last that a gateway has refused, which at first is none.
    pub fn stale_ticket(&self) -> String {
        self.tickets.lock().unwrap().iter().nth_back(1).cloned().unwrap_or_default()
    }

    pub fn with_key(&self, request: &str, body: &Value, ticket: &str) -> Option<Value> {
        let sent = {
            let gateway = self.gateway();
            let key = format!("X-Plexus-Connection-Key: {}", gateway.owner_key());
            send(&gateway, request, &[&key, &format!("X-Plexus-Unlock: {ticket}")], body)
        };
        answer(sent)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // After a failure, something may still be frozen or left over.
        for process in self.seen.get_mut().into_iter().flat_map(|seen| seen.iter()) {
            process.signal(Signal::SIGKILL);
        }
    }
}

/// `request` is a method and a path.
pub fn send(gateway: &Gateway, request: &str, headers: &[&str], body: &Value) -> Raw {
    let body = if request.starts_with("GET") { String::new() } else { body.to_string() };
    let (line, host) = (format!("{request} HTTP/1.1"), format!("Host: 127.0.0.1:{}", gateway.port));
    let length = format!("Content-Length: {}", body.len());
    let head = [&line, &host, &length, "Content-Type: application/json"];
    Raw::send(gateway, &[&head, headers].concat(), &body)
}

const MODEL_KEY: &str = "made-up-key-81c7e0";
const PASSPHRASE: &str = "a trellis for the beans";
const PRIVATE_CALENDAR: &str = "Birthdays";
const FORM: &str =
    "<title>Visited</title><form action=/visit><input name=note><button>Send</button>";

fn start_gateway(port: u16) -> Gateway {
    let place = Place::new();
    profiles::write_all(&place);
    let coders = place.folder("coders");
    for name in ["claude", "codex"] {
        symlink(in_repository("tests/blackbox/chaos/coder.sh"), coders.join(name)).unwrap();
    }
    let [vault, workspace] = ["vault", "workspace"].map(|name| place.path(name));
    let flags = ["--vault", vault.to_str().unwrap(), "--workspace", workspace.to_str().unwrap()];
    for folder in [notes::SHARED, notes::MADE, notes::KEPT] {
        place.folder(&format!("vault/{folder}"));
    }
    fs::rename(vault.join("Private"), vault.join(notes::private(0))).unwrap();
    let tagged = format!("The tomatoes {}. {}\n", notes::TAGGED_TEXT, notes::TAG);
    fs::write(vault.join(notes::TAGGED), tagged).unwrap();
    Setup::default()
        .port(port)
        .variable("PLEXUS_APPLE_TIMEOUT", APP_TIMEOUT.as_secs().to_string())
        .variable("PLEXUS_OBSIDIAN_TIMEOUT", APP_TIMEOUT.as_secs().to_string())
        .variable("PATH", format!("{}:{}", coders.display(), stand_in_path()))
        .variable("PLEXUS_SHORTCUTS_LAUNCH", "1")
        .variable("PLEXUS_BROWSER_CONTROL_ORIGINS", format!("http://{SITE},http://{OTHER_SITE}"))
        .variable("PLEXUS_BROWSER_CONTROL_BINARY", chrome::write_wrapper(&place))
        .start_in(place, &flags)
}

fn add_sources(gateway: &Gateway, remote: &Remote) {
    let (owner, place) = (gateway.owner(), &gateway.place);
    let add = |id: &str, kind: &str, route: Value| {
        owner.post("/sources", json!({ "id": id, "kind": kind, "route": route })).ok();
    };
    // The exclusions must hold in the other two sources that reach these files as well.
    let vault = place.path("vault");
    add(
        DESK,
        "workspace-dir",
        json!({ "path": vault, "exclude": [notes::private(0), notes::TAG] }),
    );
    add(EDITOR, EDITOR, json!({ "vaultPath": vault }));
    add(REMOTE, "mcp", remote.route());
    owner.put("/source-settings/apple-calendar", json!({ "exclude": [PRIVATE_CALENDAR] })).ok();

    place
        .write("server/switches.json", json!({ "descriptions": { "keep": "Keeps." } }).to_string());
    let (command, folder) =
        (in_repository("fixtures/stand-ins/bin/mcp-server"), place.path(SERVER));
    let route =
        json!({ "command": command, "args": [folder], "write": [folder], "readTools": ["echo"] });
    add(SERVER, "mcp", route);

    owner.post("/secrets/model", json!({ "value": MODEL_KEY })).ok();
    for source in ["claudecode", "codex"] {
        let folder = place.folder(source);
        let settings = json!({ "realLaunch": true, "authorizedDir": folder, "secretRef": "model" });
        owner.put(&format!("/source-settings/{source}"), settings).ok();
    }
}
