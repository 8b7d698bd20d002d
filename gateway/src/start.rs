//! Starting and stopping the gateway.

#[cfg(test)]
pub mod tests;

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use plexus_policy::{AuditDetail, Catalog, operations as op};
use plexus_protocol::{
    plan::{EXPORTS_FOLDER, HostEnv},
    source::{Settings, SourceKind},
};
use plexus_wire::{Refusal, SourcePatch};
use ractor::{Actor, ActorRef};
use tokio::{sync::watch, task::JoinHandle, time::timeout};

use crate::{
    actor_slot::ActorSlot,
    audit::{self, Audit, AuditWriter, UnwrittenCommits},
    authority::{Authority, AuthorityActor, load_ledger},
    calls::{approved, previews, readings::Readings},
    catalog::{discovery, edit::SourceEdit, folders::Protected, install, registry::Registry},
    clock::{self, ClockMonitor},
    console::{notifier, sessions::ConsoleSessions},
    home::{Home, HomeError, HomeLock, RunningGateway, owner_key::OwnerKey, scratch::ScratchRoot},
    http::server::Listeners,
    input_budget::InputBudget,
    lock::{OwnerLock, changes::urge_first_passphrase},
    maintenance,
    notice::Notices,
    services::{Limits, Services},
    setup::CliProgram,
    store::{self, StoreError},
    supervision::{
        handle::SourceHandles,
        process::{SpawnConfig, own_program},
        refused_hosts::RefusedHosts,
        root::{self, RootSupervisor},
    },
};

/// How long a stop waits for calls to end, before it cancels them and again after.
const STOP_WAIT: Duration = Duration::from_secs(3);
/// launchd allows 256 by default. macOS refuses more than 10,240.
const OPEN_FILES: u64 = 10_240;

pub struct Config {
    pub home: PathBuf,
    /// Zero picks a free port.
    pub port: u16,
    pub kinds: Vec<SourceKind>,
    pub host: HostEnv,
    /// For each agent. Zero lifts the limit.
    pub calls_per_second: u32,
    pub audit_bytes: i64,
    /// Why this kernel cannot confine a worker, if that is known without starting one.
    pub cannot_confine: Option<String>,
    pub allow_unconfined: bool,
    /// Whether desktop notifications are shown.
    pub notify: bool,
    /// It counts only while no passphrase is set.
    pub owner_lock_off: bool,
    pub presets: Vec<Preset>,
    /// What the set-up of a newly connected agent starts.
    pub program: CliProgram,
}

/// Settings to save before serving, for a built-in source or a managed kind's default source.
#[derive(Clone, Debug)]
pub struct Preset {
    pub kind: String,
    pub settings: Settings,
    /// Whether it also switches a disabled source on.
    pub enables: bool,
    /// The id of a source that is disabled if this one leaves the folder that both had.
    pub companion: Option<&'static str>,
}

impl Preset {
    fn applied_to(self, old: &Catalog, registry: &Registry) -> Result<Catalog, Refusal> {
        let edit = SourceEdit::Preset { kind: self.kind, changes: self.settings };
        let (id, mut new) = edit.applied_to(old, registry, &[])?;
        let id = id.unwrap_or_default();
        let switch = |catalog: &Catalog, id: &str, enabled| {
            let patch = SourcePatch { enabled: Some(enabled), ..SourcePatch::default() };
            let edit = SourceEdit::Reconfigure { id: id.into(), patch };
            edit.applied_to(catalog, registry, &[]).map(|(_, catalog)| catalog)
        };
        if self.enables {
            new = switch(&new, &id, true)?;
        }
        let root = |catalog: &Catalog| Some(catalog.source(&id)?.root()?.to_owned());
        if let Some(companion) = self.companion.and_then(|id| old.source(id))
            && companion.config.enabled
            && companion.root() == root(old).as_deref()
            && companion.root() != root(&new).as_deref()
        {
            new = switch(&new, companion.id(), false)?;
            tracing::warn!("{} is now disabled, since {id} has left its folder", companion.id());
        }
        Ok(new)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Home(#[from] HomeError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{0}")]
    Sources(String),
    #[error("cannot listen on loopback port {port}: {cause}; choose another with --port")]
    Listen { port: u16, cause: io::Error },
    #[error("cannot find the running binary, which workers are started from: {0}")]
    OwnProgram(io::Error),
    #[error("cannot start the supervisor: {0}")]
    Supervisor(String),
}

impl From<Refusal> for StartError {
    fn from(refusal: Refusal) -> Self {
        Self::Sources(refusal.message)
    }
}

/// A running gateway. It needs the binary to act as a worker when started with
/// [`WORKER_ARGUMENT`](plexus_protocol::frame::WORKER_ARGUMENT).
pub struct Gateway {
    services: &'static Services,
    root: (ActorRef<root::RootMessage>, JoinHandle<()>),
    broken: watch::Receiver<Option<String>>,
    _scratch: ScratchRoot,
    _lock: HomeLock,
}

impl Gateway {
    /// Everything that can fail is checked before anything is served or saved.
    pub async fn start(config: Config) -> Result<Self, StartError> {
        raise_open_file_limit();
        let (home, lock) = Home::claim(&config.home)?;
        let listen_error = |cause| StartError::Listen { port: config.port, cause };
        let listeners = Listeners::bind(config.port).map_err(listen_error)?;
        let owner_key = OwnerKey::load_or_create(&home)?;
        let owner_lock = OwnerLock::load(&home, config.owner_lock_off)?;
        let unwritten = UnwrittenCommits::default();
        // The start that upgrades a database changes none of its dates.
        let is_upgrade = store::is_older_format(&home);
        let mut writer = AuditWriter::open(&home, unwritten.clone(), config.audit_bytes)?;
        let last_time = writer.last_time().filter(|_| !is_upgrade);
        let clock = last_time.map_or_else(ClockMonitor::start, ClockMonitor::since);
        writer.close_open_intents(clock::now())?;
        let host = HostEnv {
            state_folder: home.path().to_owned(),
            exports: home.file(EXPORTS_FOLDER),
            gateway_port: listeners.port(),
            ..config.host
        };
        let ledger = load_ledger(&home)?;
        let readings = Readings::load(&home)?;
        let scratch = ScratchRoot::create(&home)?;
        let protected =
            Protected { state: home.path().to_owned(), scratch: scratch.path().to_owned() };
        let (registry, mut catalog) =
            Registry::open(&home, config.kinds, host, protected.clone(), &ledger.sources)
                .map_err(StartError::Sources)?;
        for preset in config.presets {
            catalog = preset.applied_to(&catalog, &registry)?;
        }
        registry.save(&catalog, &[])?;

        let program = own_program().map_err(StartError::OwnProgram)?;
        let broken = watch::Sender::default();
        let audit = Audit::new(home.clone(), unwritten, broken.clone());
        let spawn = SpawnConfig {
            program,
            protected: Arc::new(protected),
            cannot_confine: config.cannot_confine,
            allow_unconfined: config.allow_unconfined,
            refused_hosts: RefusedHosts::new(audit.clone()),
        };
        let authority_actor = AuthorityActor {
            authority: Authority::default(),
            audit,
            notices: Notices::new(),
            catalog: watch::Sender::default(),
            paused: watch::Sender::default(),
            roster: watch::Sender::default(),
            inputs: InputBudget::default(),
        };
        let root = RootSupervisor {
            home: home.clone(),
            authority_actor,
            sources: SourceHandles::default(),
            audit_bytes: config.audit_bytes,
            spawn: Arc::new(spawn),
            broken,
        };
        let services: &Services = Box::leak(Box::new(Services {
            console_sessions: ConsoleSessions::load(&home),
            consoles: watch::Sender::default(),
            home,
            port: listeners.port(),
            program: config.program,
            owner_key,
            lock: owner_lock,
            notify: config.notify,
            spawn: root.spawn.clone(),
            root: ActorSlot::default(),
            authority: root.authority_actor.authority.clone(),
            audit: root.authority_actor.audit.clone(),
            sources: root.sources.clone(),
            notices: root.authority_actor.notices.clone(),
            catalog: root.authority_actor.catalog.subscribe(),
            registry,
            paused: root.authority_actor.paused.subscribe(),
            roster: root.authority_actor.roster.subscribe(),
            watchers: root.authority_actor.authority.watchers.clone(),
            readings,
            mcp_parts: Default::default(),
            mcp_tools: Default::default(),
            sign_ins: Default::default(),
            inputs: root.authority_actor.inputs.clone(),
            exclusions: Default::default(),
            previews: Default::default(),
            mcp_cancellations: Default::default(),
            limits: Limits::new(config.calls_per_second),
            stopping: watch::Sender::new(false),
        }));
        let broken = root.broken.subscribe();
        let root = Actor::spawn(None, root, (writer, ledger, clock))
            .await
            .map_err(|cause| StartError::Supervisor(cause.to_string()))?;
        services.root.fill(root.0.clone());
        discovery::start(services);
        if config.notify {
            notifier::start(services);
        }
        let gateway = Self { services, root, broken, _scratch: scratch, _lock: lock };
        gateway.open(catalog, listeners).await?;
        Ok(gateway)
    }

    async fn open(&self, catalog: Catalog, listeners: Listeners) -> Result<(), StartError> {
        let services = self.services;
        let (version, catalog) = (env!("CARGO_PKG_VERSION"), Arc::new(catalog));
        let owner_lock = services.lock.state();
        services.authority.run(op::StartGateway { version, owner_lock, catalog }).await?;
        services.root.ask(root::RootMessage::MatchCatalog).await;
        crate::history::recover(services, None).await;
        services.until_stopped(approved::run_all(services));
        previews::request_missing(services);
        services.until_stopped(maintenance::run(services));
        install::folders::keep_unowned_data(services);
        services.until_stopped(install::folders::sweep(services));
        services
            .home
            .publish_address(RunningGateway { port: services.port, pid: std::process::id() })?;
        listeners.serve(services);
        urge_first_passphrase(services);
        Ok(())
    }

    pub fn url(&self) -> String {
        self.services.base_url()
    }

    /// Resolves, with the cause, only if the gateway can no longer serve.
    pub async fn broken(&self) -> String {
        let mut broken = self.broken.clone();
        let cause = broken.wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone());
        cause.unwrap_or_else(|| "the supervisor has stopped".into())
    }

    /// Takes no more requests, lets calls end and be audited, and leaves no process behind.
    pub async fn stop(self) {
        let services = self.services;
        services.stopping.send_replace(true);
        let _ = timeout(STOP_WAIT, services.stopping.closed()).await;
        services.root.ask(root::RootMessage::CloseSources).await;
        let _ = timeout(STOP_WAIT, services.stopping.closed()).await;
        let _ = services.audit.record(audit::event(AuditDetail::Stopped)).await;
        let (root, ended) = self.root;
        root.stop(None);
        let _ = ended.await;
    }
}

fn raise_open_file_limit() {
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, soft.max(OPEN_FILES.min(hard)), hard);
    }
}
