//! The commands of the owner, and the key that they all send.

pub mod agents;
pub mod approvals;
pub mod audit;
mod audit_calls;
mod card;
pub mod changes;
mod connected;
pub mod console;
pub mod decide;
pub mod exclusions;
pub mod exposure;
pub mod grants;
mod import;
mod install;
pub mod key;
mod offer;
pub mod passphrase;
pub mod passwords;
mod pattern;
pub mod pause;
mod piped_secret;
pub mod prompt;
mod refused_hosts;
mod review;
mod seen;
mod settings;
pub mod sign_in;
pub mod sources;
pub mod status;
pub mod subset;
mod time;
mod tools;
pub mod undo;
pub mod unlock;
mod unread_vaults;
mod view;

use std::{ops::Deref, path::PathBuf};

use plexus_gateway::Home;
use plexus_wire::{WellKnown, header::OWNER_KEY};

use crate::{
    agent::identity,
    client::{GatewayAddress, GatewayClient},
    prelude::*,
    service,
};

/// A client for the owner's routes of a running gateway.
pub struct OwnerClient {
    client: GatewayClient,
    pub folder: PathBuf,
    pub pid: u32,
}

impl OwnerClient {
    pub fn connect() -> Result<Self> {
        Self::of(environment::state_folder()?)
    }

    pub fn of(folder: PathBuf) -> Result<Self> {
        let home = Home::at(folder.clone());
        // Once the gateway is gone, anyone may hold its port, and must not be sent the key.
        let Some(runtime) = home.running() else {
            if identity::jail_folder().is_some() {
                let message = "This command is the owner's, and does not work in a jail. An agent should ask its person.";
                return Err(Error::new(Exit::Denied, message));
            }
            let (folder, how) = (folder.display(), service::how_to_start());
            let message = format!("No gateway runs on {folder}. Start one with {how}.");
            return Err(Error::new(Exit::NoGateway, message));
        };
        let key = home.owner_key().map_err(|cause| Error::failed(cause.to_string()))?;
        let credential = Some((OWNER_KEY, key));
        let client = GatewayClient {
            address: GatewayAddress::at_port(runtime.port),
            base: "/admin/api",
            credential,
            ticket: None,
        };
        Ok(Self { client, folder, pid: runtime.pid })
    }

    pub fn version(&self) -> Result<String> {
        let root = GatewayClient { base: "", ..self.client.clone() };
        let document: WellKnown = root.get("/.well-known/plexus")?;
        Ok(document.gateway.version)
    }
}

impl Deref for OwnerClient {
    type Target = GatewayClient;

    fn deref(&self) -> &GatewayClient {
        &self.client
    }
}
