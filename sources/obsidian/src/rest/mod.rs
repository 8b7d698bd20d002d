//! An Obsidian vault, read and written through the Local REST API plugin on a loopback port.

mod client;
mod error;
mod health_check;
mod history;
mod path;
mod plan;
mod reading;
mod search;
mod socket;
mod tls;
mod vault;
mod visible;
mod writing;

use std::{mem, sync::OnceLock, time::Instant};

use plexus_kit::{prelude::*, queue::KeyedQueue};
use plexus_source_files::history::History;

use self::{
    client::{PluginClient, PluginEndpoint},
    health_check::HealthCheck,
    plan::RestConfig,
    tls::KnownCertificate,
    visible::VisibleVault,
};

pub struct RestVault {
    endpoint: PluginEndpoint,
    history: History,
    /// One change at a time for each note.
    queue: KeyedQueue,
    /// It starts once the worker knows which certificate to trust with the key.
    health_check: OnceLock<HealthCheck>,
}

impl RestVault {
    /// See [`VisibleVault::find`].
    fn find(
        &self,
        typed: &RelativePath,
        context: &Context,
    ) -> Result<(RelativePath, Option<Vec<u8>>), Failure> {
        self.open_for(context)?.find(typed)
    }

    fn open_for<'a>(&'a self, context: &'a Context) -> Result<VisibleVault<'a>, Failure> {
        VisibleVault::new(self, self.connect(context.cancel)?, context)
    }

    fn connect(&self, cancel: &Cancel) -> Result<PluginClient, Failure> {
        self.connect_by(self.endpoint.deadline(), cancel)
    }

    fn connect_by(&self, deadline: Instant, cancel: &Cancel) -> Result<PluginClient, Failure> {
        let client = PluginClient::connect(&self.endpoint, deadline, cancel);
        Ok(client.inspect_err(|_| {
            self.health_check.get().into_iter().for_each(HealthCheck::check_now)
        })?)
    }
}

impl Kind for RestVault {
    const NAME: &'static str = "obsidian-rest";
    const LABEL: &'static str = "Obsidian (Local REST API)";
    const REGISTRATION: Registration = Registration::Managed { default_id: "obsidian-rest" };
    const SETTINGS: &'static [Setting] = plan::SETTINGS;
    const SKILLS: &'static [Skill] = &[Skill {
        name: "vault.how-to-use",
        label: "How to read and change notes",
        describe: "How to find notes, and when to append to one rather than replace it.",
        markdown: include_str!("how-to-use.md"),
    }];

    type Config = RestConfig;

    fn capabilities() -> Vec<CapabilityDef<Self>> {
        let reads = reading::capabilities().into_iter().chain(search::capabilities());
        reads.chain(writing::capabilities()).collect()
    }

    fn plan(settings: &Settings, host: &HostEnv) -> Plan {
        plan::plan(settings, host).unwrap_or_else(Plan::unmet)
    }

    fn open(RestConfig { endpoint, history }: RestConfig, _: &SourceInit) -> Result<Self, Failure> {
        let (history, queue) = (History::new(history), KeyedQueue::default());
        Ok(Self { health_check: OnceLock::new(), endpoint, history, queue })
    }

    fn history(&self, request: &HistoryRequest, cancel: &Cancel) -> Result<Json, Failure> {
        history::serve(self, request, cancel)
    }

    fn items(&self, inside: &str, context: &Context) -> Result<Vec<Item>, Failure> {
        self.open_for(context)?.items(inside)
    }

    /// The plugin gives no id that would outlast a rename.
    fn items_with_ids(&self, _: &[&str], _: &Context) -> Result<Vec<Item>, Failure> {
        Ok(Vec::new())
    }

    fn configure(&self, live: Value) -> Result<(), Failure> {
        let fingerprint = live.as_str().map(String::from);
        let saved =
            KnownCertificate { is_saved: fingerprint.is_some(), fingerprint: fingerprint.clone() };
        let known = mem::replace(&mut *self.endpoint.certificate.lock(), saved);
        match self.health_check.get() {
            None => drop(self.health_check.set(HealthCheck::start(self.endpoint.clone())?)),
            Some(health_check) if known.fingerprint != fingerprint => health_check.check_now(),
            Some(_) => {}
        }
        Ok(())
    }

    fn diagnose(&self, cancel: &Cancel) -> Vec<Finding> {
        const REACH: &str = "reach the plugin with the key";
        let checked = self.connect(cancel).and_then(|client| Ok((client.check_key()?, client)));
        match checked {
            Ok((versions, client)) => {
                let listed = vault::list(&client, &Default::default());
                let counted = listed.map(|names| format!("{} names at the top", names.len()));
                vec![Finding::of(REACH, Ok(versions)), Finding::of("list the vault", counted)]
            }
            Err(failure) => vec![Finding::of(REACH, Err(failure))],
        }
    }

    fn condition(&self) -> Condition {
        self.health_check.get().map_or(Condition::Normal, HealthCheck::condition)
    }
}
