//! The commands of the owner, and the key that they all send.

pub mod agents;
pub mod approvals;
pub mod audit;
mod card;
pub mod console;
pub mod decide;
pub mod exposure;
pub mod grants;
pub mod key;
pub mod outcome;
mod pattern;
pub mod pause;
mod piped_key;
mod settings;
pub mod sources;
pub mod status;
pub mod subset;
mod time;
mod tools;

use std::{io::Read, path::PathBuf};

use plexus_gateway::Home;
use plexus_protocol::limits::APP_DEADLINE;
use serde_json::{Value, json};
use ureq::http::Method;

use crate::{
    client::{Address, Client, REPLY_TIME, view},
    environment,
    error::{Error, Exit, Result},
};

const ROUTES: &str = "/admin/api";

/// The owner's routes of a running gateway.
pub struct Owner {
    client: Client,
    pub folder: PathBuf,
    pub pid: u32,
}

impl Owner {
    pub fn connect() -> Result<Self> {
        Self::of(environment::state_folder()?)
    }

    pub fn of(folder: PathBuf) -> Result<Self> {
        let home = Home::at(folder.clone());
        // Once the gateway is gone, anyone may hold its port, and must not be sent the key.
        let Some(runtime) = home.running() else {
            let message =
                format!("No gateway runs on {}. Start one with `plexus serve`.", folder.display());
            return Err(Error::new(Exit::NoGateway, message));
        };
        let key = home.owner_key().map_err(|cause| Error::failed(cause.to_string()))?;
        let credential = Some(("X-Plexus-Connection-Key", key));
        let client = Client { address: Address::at_port(runtime.port), credential };
        Ok(Self { client, folder, pid: runtime.pid })
    }

    pub fn address(&self) -> Address {
        self.client.address
    }

    pub fn get(&self, route: &str) -> Result<Value> {
        self.send(Method::GET, route, None)
    }

    pub fn post(&self, route: &str, body: &Value) -> Result<Value> {
        self.send(Method::POST, route, Some(body))
    }

    pub fn put(&self, route: &str, body: &Value) -> Result<Value> {
        self.send(Method::PUT, route, Some(body))
    }

    pub fn delete(&self, route: &str) -> Result<Value> {
        self.send(Method::DELETE, route, None)
    }

    /// A POST that may wait on an app, and whose `ok: false` is a result rather than a refusal.
    pub fn trial(&self, route: &str) -> Result<Value> {
        let (path, patience) = (format!("{ROUTES}{route}"), Some(APP_DEADLINE + REPLY_TIME));
        let reply = self.client.send(Method::POST, &path, Some(&json!({})), patience)?;
        if reply.status == 200 { Ok(reply.body) } else { Err(reply.refusal()) }
    }

    pub fn version(&self) -> Result<String> {
        let reply = self.client.send(Method::GET, "/.well-known/plexus", None, Some(REPLY_TIME))?;
        view(&reply.accepted()?["gateway"]["version"])
    }

    pub fn stream(&self, route: &str) -> Result<impl Read + use<>> {
        let response = self.client.open(Method::GET, &format!("{ROUTES}{route}"), None, None)?;
        if !response.status().is_success() {
            return Err(self.client.read(response)?.refusal());
        }
        Ok(response.into_body().into_reader())
    }

    fn send(&self, method: Method, route: &str, body: Option<&Value>) -> Result<Value> {
        self.client.send(method, &format!("{ROUTES}{route}"), body, Some(REPLY_TIME))?.accepted()
    }
}
