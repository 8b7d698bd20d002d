//! Drives a real Chrome, inside the owner's list of allowed domains.

#![forbid(unsafe_code)]

mod cdp;
mod connection;
mod driver;
mod frame_isolation;
mod launcher;
mod messages;
mod outline;
mod page;
mod plan;
mod screenshot;

use std::{collections::BTreeSet, time::Duration};

use plexus_kit::prelude::*;

pub use self::launcher::native_host;
use self::{
    driver::{BrowserCapability, BrowserControl, SITE_ACTIONS},
    launcher::CdpRelay,
    plan::{BrowserControlConfig, SETTINGS},
};

pub static KINDS: &[RegistryEntry] = &[RegistryEntry::of::<BrowserControl>()];

impl Kind for BrowserControl {
    const NAME: &'static str = "browser-control";
    const LABEL: &'static str = "Browser control";
    const SETTINGS: &'static [Setting] = SETTINGS;
    /// Long enough for Chrome to start, or for the owner to allow the connection. The driver gives
    /// up on a stuck page well before this.
    const DEADLINE: Duration = Duration::from_secs(90);
    const SKILLS: &'static [Skill] = &[Skill {
        name: "how-to-use",
        label: "How to control the browser",
        describe: "How to open, read and act on web pages, and what the owner's allowlist refuses.",
        markdown: include_str!("how-to-use.md"),
    }];

    type Config = BrowserControlConfig;

    fn capabilities() -> Vec<CapabilityDef<Self>> {
        let all = [
            driver::listing::tabs(),
            driver::listing::frames(),
            driver::navigate::capability(),
            page::read::read(),
            page::read::elements(),
            page::read::scroll(),
            page::wait::capability(),
            page::click::capability(),
            page::typing::capability(),
            page::press::capability(),
            page::upload::capability(),
            page::evaluate::capability(),
            screenshot::capability(),
            cdp::capability(),
            outline::snapshot::capability(),
            page::fill::capability(),
            page::hover::capability(),
        ];
        let declare = |capability: BrowserCapability| {
            let is_site_action = SITE_ACTIONS.contains(&capability.name());
            let capability = capability.checking_origins().undone_by_next_change();
            if is_site_action { capability.covered_by_site() } else { capability }
        };
        all.map(declare).into()
    }

    fn plan(settings: &Settings, host: &HostEnv) -> Plan {
        plan::plan(settings, host).unwrap_or_else(Plan::unmet)
    }

    fn open(config: BrowserControlConfig, init: &SourceInit) -> Result<Self, Failure> {
        Ok(Self::new(config, OperationClient::new(init)?))
    }

    fn open_launcher(init: &LauncherStart) -> Result<Box<dyn Launcher>, Failure> {
        Ok(Box::new(CdpRelay::open(init)?))
    }

    fn diagnose(&self, cancel: &Cancel) -> Vec<Finding> {
        vec![Finding::of("reach the browser", self.browser_version(cancel))]
    }

    fn configure(&self, live: Value) -> Result<(), Failure> {
        let live =
            serde_json::from_value(live).map_err(|_| internal("The allowlist is malformed."))?;
        *self.policy.live.lock() = Some(live);
        Ok(())
    }

    fn set_agents(&self, agents: BTreeSet<String>) {
        self.retain_agents(agents);
    }

    fn condition(&self) -> Condition {
        self.condition.lock().clone()
    }

    fn close(&self) {
        self.shut_down();
    }
}
