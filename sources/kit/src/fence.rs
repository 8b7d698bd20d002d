//! How much of the network a jailed program gets. A plan decides it, and a launcher enforces it.

use plexus_protocol::{
    network::{DOMAINS_KEY, NETWORK_KEY},
    origin::OriginPattern,
    plan::HostEnv,
    source::{OnChange, Setting, SettingType, Settings},
};
use serde::{Deserialize, Serialize};

use crate::{ca_bundle::CaBundle, setting};

pub const DOMAINS_SETTING: Setting = Setting::new(
    DOMAINS_KEY,
    "The domains that the program may reach, each with its subdomains",
    SettingType::Origins,
    OnChange::EndsApprovals,
);

#[derive(Clone, Default, Serialize, Deserialize)]
pub enum JailNetwork {
    #[default]
    None,
    /// All that the machine reaches, its own services included.
    Open,
    /// Nothing but a proxy, which the launcher runs.
    Fenced(Fence),
}

/// What a jail's proxy allows. It never allows the gateway's port.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fence {
    /// Each covers its subdomains. A private address must be [named](OriginPattern::is_local).
    pub domains: Vec<OriginPattern>,
    /// From URLs that the owner gave, such as a provider's or a registry's. Each covers its own
    /// host alone, at whatever address that has.
    pub servers: Vec<OriginPattern>,
    /// Every public address is allowed too.
    pub any_public: bool,
    pub gateway_port: u16,
    pub authorities: CaBundle,
}

impl JailNetwork {
    /// From a source's `network` and `domains`. Without either there is still a proxy, so that the
    /// owner learns which hosts the program wants.
    pub fn of(settings: &Settings, host: &HostEnv) -> Self {
        if setting(settings, NETWORK_KEY) {
            return Self::Open;
        }
        Self::Fenced(Fence { domains: setting(settings, DOMAINS_KEY), ..Fence::closed(host) })
    }

    pub fn reaches_anything(&self) -> bool {
        match self {
            Self::None => false,
            Self::Open => true,
            Self::Fenced(fence) => fence.any_public || fence.entries().next().is_some(),
        }
    }
}

impl Fence {
    /// It allows nothing yet.
    pub fn closed(host: &HostEnv) -> Self {
        Self { gateway_port: host.gateway_port, authorities: CaBundle::of(host), ..Self::default() }
    }

    pub fn entries(&self) -> impl Iterator<Item = &OriginPattern> {
        self.domains.iter().chain(&self.servers)
    }
}
