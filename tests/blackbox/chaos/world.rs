//! One gateway with every source, and all that the threads of a run share.

use std::{
    collections::BTreeSet,
    os::unix::fs::symlink,
    sync::{Mutex, MutexGuard, RwLock, RwLockReadGuard},
    time::{Duration, Instant},
};

use super::{
    agents::{Player, ROLES},
    history::History,
    operations::{OPERATIONS, SERVER, sources},
    owner,
    processes::{self, Known, Table},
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
    /// Held for writing while it is down, so that nobody connects to a port that is no longer its.
    pub gateway: RwLock<Gateway>,
    pub plugin: Plugin,
    pub site: Site,
    pub agents: Vec<Player>,
    /// The credential of an agent outside the plan, which tries whether a source is back.
    pub prober: String,
    /// How many the gateway has open with every worker running and no call under way.
    pub descriptors: usize,
    pub seen: Mutex<BTreeSet<Known>>,
    history: Mutex<History>,
    began: Instant,
    _turn: Turn,
}

impl World {
    pub fn start() -> Self {
        let (turn, plugin, site) = (Turn::take(), Plugin::start(), Site::start());
        site.respond("/visit", "200 OK", &[HTML], "<title>Visited</title>");
        let gateway = start_gateway();
        plugin.add_to(&gateway, "rest");
        add_sources(&gateway);
        let mut history = History {
            secrets: vec![gateway.owner_key(), plugin::KEY.into(), MODEL_KEY.into()],
            root: gateway.place.root().display().to_string(),
            ..History::default()
        };
        for role in &ROLES {
            history.offered.extend(role.offered().map(|one| (role.name, one.id)));
            history.standing.extend(role.standing().map(|one| (role.name, one.id)));
        }
        let every = OPERATIONS.each_ref().map(|operation| operation.id);
        let mut world = Self {
            prober: gateway.agent("prober", &every).pat,
            gateway: RwLock::new(gateway),
            plugin,
            site,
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
        self.seen.lock().unwrap().extend(table.descendants(gateway));
        table
    }

    /// An owner's request, sent again if the gateway dies over it.
    pub fn admin(&self, method: &str, path: &str, body: Value) -> Value {
        wait_for("an answer to the owner", || {
            let sent = {
                let gateway = self.gateway();
                let key = format!("X-Plexus-Connection-Key: {}", gateway.owner_key());
                send(&gateway, &format!("{method} /admin/api{path}"), &key, &body)
            };
            answer(sent)
        })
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

/// `request` is a method and a path, and `credential` a whole header.
pub fn send(gateway: &Gateway, request: &str, credential: &str, body: &Value) -> Raw {
    let body = if request.starts_with("GET") { String::new() } else { body.to_string() };
    let (line, host) = (format!("{request} HTTP/1.1"), format!("Host: 127.0.0.1:{}", gateway.port));
    let length = format!("Content-Length: {}", body.len());
    Raw::send(gateway, &[&line, &host, credential, &length], &body)
}

/// Half an answer is none.
pub fn answer(sent: Raw) -> Option<Value> {
    sent.try_reply().ok().map(|reply| reply.body).filter(Value::is_object)
}

const MODEL_KEY: &str = "made-up-key-81c7e0";

fn start_gateway() -> Gateway {
    let place = Place::new();
    profiles::write_all(&place);
    let coders = place.folder("coders");
    for name in ["claude", "codex"] {
        symlink(in_repository("tests/blackbox/chaos/coder.sh"), coders.join(name)).unwrap();
    }
    let [vault, workspace] = ["vault", "workspace"].map(|name| place.path(name));
    let flags = ["--vault", vault.to_str().unwrap(), "--workspace", workspace.to_str().unwrap()];
    Setup::default()
        .variable("PATH", format!("{}:{}", coders.display(), stand_in_path()))
        .variable("PLEXUS_SHORTCUTS_LAUNCH", "1")
        .variable("PLEXUS_BROWSER_CONTROL_ORIGINS", "http://a.test")
        .variable("PLEXUS_BROWSER_CONTROL_BINARY", chrome::write_wrapper(&place))
        .start_in(place, &flags)
}

fn add_sources(gateway: &Gateway) {
    let (owner, place) = (gateway.owner(), &gateway.place);
    let route = json!({ "path": place.folder("desk") });
    owner.post("/sources", json!({ "id": "desk", "kind": "workspace-dir", "route": route })).ok();

    place
        .write("server/switches.json", json!({ "descriptions": { "keep": "Keeps." } }).to_string());
    let (command, folder) =
        (in_repository("fixtures/stand-ins/bin/mcp-server"), place.path(SERVER));
    let route =
        json!({ "command": command, "args": [folder], "write": [folder], "readTools": ["echo"] });
    owner.post("/sources", json!({ "id": SERVER, "kind": "mcp", "route": route })).ok();

    owner.post("/secrets/model", json!({ "value": MODEL_KEY })).ok();
    for source in ["claudecode", "codex"] {
        let folder = place.folder(source);
        let settings = json!({ "realLaunch": true, "authorizedDir": folder, "secretRef": "model" });
        owner.put(&format!("/source-settings/{source}"), settings).ok();
    }
}
