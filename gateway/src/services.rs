//! What every route shares: the actors' handles and the limits on agents.

use std::{sync::Arc, time::Instant};

use futures_util::{FutureExt, future::select};
use plexus_policy::{AuditDetail, Catalog, Outcome, Roster};
use plexus_protocol::limits::{
    AUDITED_AUTH_FAILURES, BURST_SECONDS, DELAYED_PER_AGENT, LONG_POLLS_PER_AGENT,
    STREAMS_PER_AGENT,
};
use plexus_wire::{Code, Refusal};
use tokio::{
    sync::watch,
    task::{JoinHandle, spawn_blocking},
    time::timeout,
};

use crate::{
    actor_slot::ActorSlot,
    audit::{self, Audit},
    authority::Authority,
    calls::{Watchers, previews, readings::Readings},
    catalog::registry::Registry,
    console::sessions::ConsoleSessions,
    exclusions::ExclusionTracker,
    home::{Home, owner_key::OwnerKey},
    input_budget::InputBudget,
    lock::OwnerLock,
    mcp::{ToolCache, cancel::Cancellations, parts::KeptParts},
    notice::Notices,
    setup::CliProgram,
    sign_in::SignIns,
    supervision::{handle::SourceHandles, process::SpawnConfig, root},
    throttle::{ConcurrencyLimit, RateDecision, RateLimit},
};

/// There is one in a process, and it is never freed, so a task needs only a `&'static` of it.
pub struct Services {
    pub home: Home,
    pub port: u16,
    pub program: CliProgram,
    pub owner_key: OwnerKey,
    pub lock: OwnerLock,
    /// Whether desktop notifications are shown.
    pub notify: bool,
    pub console_sessions: ConsoleSessions,
    /// Each receiver is a console that is open.
    pub consoles: watch::Sender<()>,
    pub spawn: Arc<SpawnConfig>,
    pub root: ActorSlot<root::RootMessage>,
    pub authority: Authority,
    pub audit: Audit,
    pub sources: SourceHandles,
    pub notices: Notices,
    pub catalog: watch::Receiver<Arc<Catalog>>,
    pub registry: Registry,
    pub limits: Limits,
    pub paused: watch::Receiver<bool>,
    pub roster: watch::Receiver<Arc<Roster>>,
    pub watchers: Watchers,
    pub readings: Readings,
    pub exclusions: ExclusionTracker,
    pub inputs: InputBudget,
    pub previews: previews::PreviewTasks,
    pub mcp_cancellations: Cancellations,
    pub mcp_parts: KeptParts,
    pub mcp_tools: ToolCache,
    pub sign_ins: SignIns,
    /// True once the gateway is stopping. Each receiver is work that a clean stop waits for.
    pub stopping: watch::Sender<bool>,
}

pub struct Limits {
    calls: RateLimit,
    pub streams: ConcurrencyLimit,
    pub long_polls: ConcurrencyLimit,
    pub auth_failures: RateLimit,
}

/// A refusal, and the audit event that holds it if there is one.
pub type Audited = (Refusal, Option<String>);

impl Limits {
    pub fn new(calls_per_second: u32) -> Self {
        Self {
            calls: RateLimit::new(calls_per_second, calls_per_second.saturating_mul(BURST_SECONDS)),
            streams: ConcurrencyLimit::new(STREAMS_PER_AGENT, "event streams. Close one first"),
            long_polls: ConcurrencyLimit::new(LONG_POLLS_PER_AGENT, "requests that wait"),
            auth_failures: RateLimit::new(1, AUDITED_AUTH_FAILURES),
        }
    }
}

impl Services {
    pub fn base_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The console, which moves itself to `localhost`.
    pub fn approval_url(&self) -> String {
        format!("{}/admin", self.base_url())
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.borrow().clone()
    }

    /// Resolves when the gateway begins to stop.
    pub fn stopped(&self) -> impl Future<Output = ()> + use<> {
        let mut stopping = self.stopping.subscribe();
        async move { drop(stopping.wait_for(|&stopping| stopping).await) }
    }

    /// Starts work that is dropped when the gateway begins to stop.
    pub fn until_stopped(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(select(Box::pin(self.stopped()), Box::pin(work)).map(drop));
    }

    /// Runs work that must finish even if the client that asked for it goes away.
    pub async fn detached<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.spawn(work).await.map_err(|_| internal_fault())
    }

    /// Starts work that a clean stop waits for.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let busy = self.stopping.subscribe();
        tokio::spawn(work.inspect(move |_| drop(busy)))
    }

    /// Counts one request against an agent's rate. One that `may_wait` is delayed, not refused.
    pub async fn charge(&self, agent: &str, may_wait: bool) -> Result<(), Audited> {
        let may_queue = if may_wait { DELAYED_PER_AGENT } else { 0 };
        let first_of_burst =
            match self.limits.calls.check_or_delay(agent, Instant::now(), may_queue) {
                RateDecision::Allowed => return Ok(()),
                RateDecision::After(delay) => {
                    let _ = timeout(delay, self.stopped()).await;
                    return Ok(());
                }
                RateDecision::Refused { first_of_burst } => first_of_burst,
            };
        let limit = self.limits.calls.in_words();
        let message = format!("You are over the rate limit of {limit}. Slow down and try again.");
        let mut audit_id = None;
        if first_of_burst {
            let event =
                audit::event(AuditDetail::RateLimited { code: "rate_limited", message: &message });
            audit_id = self.audit.record(event.agent(agent).outcome(Outcome::Denied)).await.ok();
        }
        Err((Refusal::new(Code::RateLimited, message), audit_id))
    }
}

/// Keeps file system work off the runtime's one thread.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Refusal> {
    spawn_blocking(work).await.map_err(|_| internal_fault())
}

pub fn internal_fault() -> Refusal {
    Refusal::unavailable("The gateway met an internal fault. Its log has the cause.")
}
