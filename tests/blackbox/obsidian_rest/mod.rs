//! The `obsidian-rest` source, against a stand-in for the plugin.
//!
//! Every source here names its stand-in's URL: the default one may be someone's real vault.

mod console;
mod faults;
mod health;
mod look_alikes;
pub mod plugin;
mod reading;
mod undo;
mod writing;

use self::plugin::Plugin;
use crate::support::*;

const ID: &str = "notes";
const LIST: &str = "notes.vault.list";
const READ: &str = "notes.vault.read";
const SEARCH: &str = "notes.vault.search";
const WRITE: &str = "notes.vault.write";
const APPEND: &str = "notes.vault.append";
const ALL: [&str; 5] = [LIST, READ, SEARCH, WRITE, APPEND];

/// The fields are dropped in this order, so the plugin outlives the gateway.
struct Rig {
    /// It needs no approval.
    agent: Agent,
    gateway: Gateway,
    plugin: Plugin,
}

impl Rig {
    fn start() -> Self {
        Self::with(Setup::default(), Plugin::start())
    }

    fn with(setup: Setup, plugin: Plugin) -> Self {
        let gateway = setup.start();
        plugin.add_to(&gateway, ID);
        Self { agent: gateway.trusted_agent("trusted", &ALL), gateway, plugin }
    }

    #[track_caller]
    fn at(&self, id: &str, path: &str) -> Reply {
        self.agent.invoke(id, json!({ "path": path }))
    }

    #[track_caller]
    fn change(&self, id: &str, path: &str, content: &str) -> Reply {
        self.agent.invoke(id, file(path, content))
    }

    #[track_caller]
    fn search(&self, query: &str) -> Reply {
        self.agent.invoke(SEARCH, json!({ "query": query }))
    }
}

#[track_caller]
fn save_key(gateway: &Gateway, id: &str, key: &str) {
    gateway.owner().post(&format!("/secrets/{id}-key"), json!({ "value": key })).ok();
}

#[track_caller]
fn add(gateway: &Gateway, id: &str, url: &str, key: &str) -> Reply {
    save_key(gateway, id, key);
    let (route, secret) = (json!({ "baseUrl": url }), format!("{id}-key"));
    let source = json!({ "id": id, "kind": "obsidian-rest", "route": route, "secretRef": secret });
    gateway.owner().post("/sources", source)
}
