//! Ranked search, links and reading by name, through the gateway and a confined worker.

mod filters;
mod links;
mod questions;
mod substrings;
mod twins;

use std::{fs, time::SystemTime};

use jiff::Timestamp;

use crate::support::*;

const ALL: [&str; 4] = [VAULT_READ, VAULT_SEARCH, VAULT_FIND, VAULT_LINKS];

/// A vault with only these files, and an agent that may read it.
struct Vault {
    agent: Agent,
    gateway: Gateway,
}

impl Vault {
    fn of(files: &[(&str, &str)]) -> Self {
        Self::started(Setup::default(), files)
    }

    fn started(setup: Setup, files: &[(&str, &str)]) -> Self {
        let gateway = setup.start();
        for folder in ["Private", "Projects", "Projects-old"] {
            fs::remove_dir_all(gateway.place.path(&format!("vault/{folder}"))).unwrap();
        }
        fs::remove_file(gateway.place.path("vault/Welcome.md")).unwrap();
        let vault = Self { agent: gateway.agent("a", &ALL), gateway };
        files.iter().for_each(|(path, text)| vault.write(path, text));
        vault
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        self.gateway.place.write(&format!("vault/{path}"), content);
    }

    fn date(&self, path: &str, time: &str) {
        let file = fs::File::open(self.gateway.place.path(&format!("vault/{path}"))).unwrap();
        file.set_modified(SystemTime::try_from(time.parse::<Timestamp>().unwrap()).unwrap())
            .unwrap();
    }

    fn find(&self, input: Value) -> Value {
        self.agent.invoke(VAULT_FIND, input).output()
    }

    fn paths(&self, input: Value) -> Vec<String> {
        paths(&self.find(input)["hits"])
    }

    fn ask(&self, query: &str) -> Vec<String> {
        self.paths(json!({ "query": query }))
    }

    /// Its reads are limited to this folder.
    fn agent_within(&self, folder: &str) -> Agent {
        let limit = json!({ "pathPrefix": { "field": "path", "allow": [folder] } });
        let constraints = json!({ VAULT_READ: limit });
        let request = json!({ "agentId": "b", "capabilities": ALL, "constraints": constraints });
        self.gateway.agent_from(request)
    }

    fn agent_excluding(&self, exclusions: &[&str]) -> Agent {
        let exclude = json!({ "obsidian": exclusions });
        self.gateway.agent_from(json!({ "agentId": "c", "capabilities": ALL, "exclude": exclude }))
    }
}

fn paths(rows: &Value) -> Vec<String> {
    rows.column("relativePath").into_iter().map(String::from).collect()
}
