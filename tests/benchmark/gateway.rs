//! A running `plexus serve`, and the calls that the parts share.

use std::{fs, process::Stdio};

use serde_json::{Value, json};

use crate::{
    Result,
    client::{Client, SESSION_HEADER, rows, text},
    place::Place,
    processes::{Running, Tree},
    vault::{NOTE, NOTE_PATH},
};

pub const READ: &str = "obsidian.vault.read";
pub const SEARCH: &str = "obsidian.vault.search";
pub const FIND: &str = "obsidian.vault.find";
pub const OTHER_READ: &str = "workspace.read";
pub const WRITE: &str = "workspace.write";
pub const HISTORY: &str = "browser.history.search";

pub struct Gateway {
    process: Running,
    pub url: String,
    pub owner: Client,
}

impl Gateway {
    pub fn start(place: &Place) -> Result<Self> {
        Self::start_with(place, &[])
    }

    pub fn start_with(place: &Place, variables: &[(&str, &str)]) -> Result<Self> {
        let mut command = place.plexus();
        command.args(["serve", "--json", "--port", "0"]).stdout(Stdio::piped());
        command.arg("--vault").arg(place.path("vault"));
        command.arg("--workspace").arg(place.path("workspace"));
        command.env("PLEXUS_RATE_LIMIT", "0").env("PLEXUS_OWNER_LOCK", "off");
        command.envs(variables.iter().copied());
        let log = place.path("gateway.log");
        let mut process = Running(command.stderr(fs::File::create(&log)?).spawn()?);
        let Ok(url) = process.announced_url() else {
            return Err(format!("the gateway did not start: {}", fs::read_to_string(log)?).into());
        };
        let key = fs::read_to_string(place.path("state/connection-key"))?;
        let owner = Client::new(format!("{url}/admin/api"), "X-Plexus-Connection-Key", key.trim());
        Ok(Self { process, url, owner })
    }

    /// Connects and enrolls an agent with standing grants, and returns its PAT.
    pub fn enroll(&self, id: &str) -> Result<String> {
        self.enroll_with(id, &[READ, SEARCH, OTHER_READ, HISTORY], &[WRITE])
    }

    pub fn enroll_with(&self, id: &str, reads: &[&str], writes: &[&str]) -> Result<String> {
        let granted = [reads, writes].concat();
        let request = json!({ "agentId": id, "capabilities": granted, "standing": writes });
        let code = self.owner.post("/agents/connect", &request)?["code"].take();
        let enrolled = self.stranger().post("/agents/enroll", &json!({ "code": code }))?;
        Ok(text(&enrolled["pat"])?.to_owned())
    }

    pub fn session(&self, pat: &str) -> Result<Client> {
        let holder = Client::new(self.url.clone(), "Authorization", &format!("Bearer {pat}"));
        let handshake = holder.post("/link/handshake", &json!({}))?;
        Ok(Client::new(self.url.clone(), SESSION_HEADER, text(&handshake["sessionId"])?))
    }

    pub fn agent(&self, id: &str) -> Result<Client> {
        self.session(&self.enroll(id)?)
    }

    pub fn stranger(&self) -> Client {
        Client::new(self.url.clone(), "Accept", "application/json")
    }

    pub fn tree(&self) -> Tree {
        Tree(self.process.0.id())
    }

    /// Replaces a source's worker, and forgives its crashes.
    pub fn restart(&self, source: &str) -> Result {
        self.owner.post(&format!("/sources/{source}/restart"), &json!({})).map(drop)
    }

    /// What health says of a source's worker.
    pub fn worker(&self, source: &str) -> Result<Value> {
        let health = self.owner.get("/health")?;
        let found = rows(&health["sources"])?.iter().find(|row| row["id"] == source);
        Ok(found.ok_or("health lacks a source")?["worker"].clone())
    }

    /// The number of events in the audit, whose chain must hold.
    pub fn audited(&self) -> Result<u64> {
        Ok(self.owner.get("/audit/verify")?["events"].as_u64().ok_or("no count of events")?)
    }
}

pub fn read_note(agent: &Client, capability: &str) -> Result {
    let output = agent.invoke(capability, json!({ "path": NOTE_PATH }))?;
    ensure!(output["content"] == *NOTE, "a read gave {output}");
    Ok(())
}
