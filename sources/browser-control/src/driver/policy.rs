//! What the owner allows now. A change applies at once, even to calls under way.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use plexus_protocol::origin::{OriginError, OriginPattern};

use crate::plan::{LiveSettings, StoredPassword};

/// It allows nothing until it has its settings.
#[derive(Default)]
pub struct AccessPolicy {
    pub live: Mutex<Option<LiveSettings>>,
    /// Those that may use the source.
    pub agents: Mutex<BTreeSet<String>>,
    /// A change of these replaces the worker.
    pub passwords: Vec<StoredPassword>,
}

impl AccessPolicy {
    pub fn has_left(&self, agent: &str) -> bool {
        !self.agents.lock().contains(agent)
    }

    pub fn check_url(&self, url: &str, origins: &[Vec<OriginPattern>]) -> Result<(), OriginError> {
        self.live.lock().as_ref().ok_or(OriginError::NotListed)?.allowlist.check(url, origins)
    }

    /// Whether one decision may cover this whole origin.
    pub fn is_trusted(&self, origin: &str) -> bool {
        self.live.lock().as_ref().is_some_and(|live| live.trusted.check(origin, &[]).is_ok())
    }

    pub fn gateway_port(&self) -> u16 {
        self.live.lock().as_ref().map_or(0, |live| live.allowlist.gateway_port)
    }
}
