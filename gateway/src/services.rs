//! What every front door shares: the actors' handles and the limits on agents.

use std::{sync::Arc, time::Instant};

use futures_util::{FutureExt, future::select};
use plexus_protocol::limits::{
    AUDITED_STRANGERS, BURST_SECONDS, DELAYED_PER_AGENT, LONG_POLLS_PER_AGENT, STREAMS_PER_AGENT,
};
use serde_json::json;
use tokio::{
    sync::{Mutex, OwnedSemaphorePermit, watch},
    task::{JoinHandle, spawn_blocking},
    time::timeout,
};

use crate::{
    audit::{Audit, Event, event::Outcome},
    authority::{Authority, roster::Roster, sources::adopt},
    calls::{Watchers, previews, readings::Readings},
    catalog::{
        Catalog, Source,
        folders::Protected,
        registry::{Edit, Registry},
    },
    clock::Time,
    console::{Presence, passes::Passes},
    home::{
        Home,
        owner_key::OwnerKey,
        secrets::{NewSecret, Replaced},
    },
    input_budget::InputBudget,
    mcp::cancel::Cancellations,
    narrowing::narrow,
    notice::Notices,
    refusal::{Code, Refusal},
    setup::Program,
    supervision::{Slot, handle::Sources, process::Launch, root},
    throttle::{Passage, RateLimit, Seats},
    tools::with_first_listing,
};

pub struct Services {
    pub home: Home,
    pub port: u16,
    pub program: Program,
    pub owner_key: OwnerKey,
    pub passes: Passes,
    pub consoles: Presence,
    pub protected: Arc<Protected>,
    pub launch: Arc<Launch>,
    pub root: Slot<root::Message>,
    pub authority: Authority,
    pub audit: Audit,
    pub sources: Sources,
    pub notices: Notices,
    pub catalog: watch::Receiver<Arc<Catalog>>,
    /// Locked for the whole of an edit, so that edits take turns.
    pub registry: Arc<Mutex<Registry>>,
    pub limits: Limits,
    pub paused: watch::Receiver<bool>,
    pub roster: watch::Receiver<Arc<Roster>>,
    pub watchers: Watchers,
    pub readings: Readings,
    pub inputs: InputBudget,
    pub previews: previews::InProgress,
    pub mcp_cancellations: Cancellations,
    /// True once the gateway is stopping. Each receiver is work that a clean stop waits for.
    pub stopping: watch::Sender<bool>,
}

pub struct Limits {
    calls: RateLimit,
    streams: Seats,
    long_polls: Seats,
    pub strangers: RateLimit,
}

/// A refusal, and the audit event that holds it if there is one.
pub type Audited = (Refusal, Option<String>);

impl Limits {
    pub fn new(calls_per_second: u32) -> Self {
        Self {
            calls: RateLimit::new(calls_per_second, calls_per_second.saturating_mul(BURST_SECONDS)),
            streams: Seats::new(STREAMS_PER_AGENT),
            long_polls: Seats::new(LONG_POLLS_PER_AGENT),
            strangers: RateLimit::new(1, AUDITED_STRANGERS),
        }
    }

    pub fn seat_for_stream(&self, agent: &str) -> Result<OwnedSemaphorePermit, Refusal> {
        self.streams.take(agent).ok_or_else(|| {
            let message = format!(
                "You have reached the limit of {STREAMS_PER_AGENT} event streams. Close one first."
            );
            Refusal::new(Code::RateLimited, message)
        })
    }

    pub fn seat_for_long_poll(&self, agent: &str) -> Result<OwnedSemaphorePermit, Refusal> {
        self.long_polls.take(agent).ok_or_else(|| {
            let message =
                format!("You have reached the limit of {LONG_POLLS_PER_AGENT} requests that wait.");
            Refusal::new(Code::RateLimited, message)
        })
    }
}

impl Services {
    pub fn base_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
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

    /// Counts one request against an agent's rate. One that `may_wait` is held until its turn.
    pub async fn charge(&self, agent: &str, may_wait: bool) -> Result<(), Audited> {
        let may_queue = if may_wait { DELAYED_PER_AGENT } else { 0 };
        let first_of_burst = match self.limits.calls.queue(agent, Instant::now(), may_queue) {
            Passage::Allowed => return Ok(()),
            Passage::After(delay) => {
                let _ = timeout(delay, self.stopped()).await;
                return Ok(());
            }
            Passage::Refused { first_of_burst } => first_of_burst,
        };
        let limit = self.limits.calls.in_words();
        let message = format!("You are over the rate limit of {limit}. Slow down and try again.");
        let mut audit_id = None;
        if first_of_burst {
            let event =
                Event::new("agent.rate_limited", Time::now()).agent(agent).outcome(Outcome::Denied);
            let detail = json!({ "code": "rate_limited", "message": message });
            audit_id = self.audit.record(event.detail(detail)).await.ok();
        }
        Err((Refusal::new(Code::RateLimited, message), audit_id))
    }

    /// Applies an edit to the sources, live. Returns the source as it now is, unless it is gone.
    pub async fn edit_sources(
        self: &Arc<Self>,
        mut edit: Edit,
    ) -> Result<Option<Arc<Source>>, Refusal> {
        if edit.only_narrows() {
            return self.detached(narrow(self.clone(), edit)).await?;
        }
        let secret = edit.take_secret().map_err(Refusal::invalid)?;
        let edit = with_first_listing(self, edit, secret.clone()).await?;
        let services = self.clone();
        self.detached(async move { services.apply(Some(edit), secret).await }).await?
    }

    /// Stores a secret. The sources that name it take it up at once.
    pub async fn save_secret(self: &Arc<Self>, secret: NewSecret) -> Result<(), Refusal> {
        let services = self.clone();
        self.detached(async move { services.apply(None, Some(secret)).await.map(drop) }).await?
    }

    async fn apply(
        &self,
        edit: Option<Edit>,
        secret: Option<NewSecret>,
    ) -> Result<Option<Arc<Source>>, Refusal> {
        let mut registry = self.registry.clone().lock_owned().await;
        let old = self.catalog();
        let before = old.clone();
        let saved = secret.as_ref().map(|secret| json!({ "name": secret.name.as_str() }));
        let (mut registry, id, new, replaced) = blocking(move || {
            let (id, edited) = edit.map(|edit| registry.edited(&before, edit)).transpose()?.unzip();
            let new = registry.resupplied(edited.as_ref().unwrap_or(&before), secret.as_ref());
            let replaced = registry.save(&new, secret.as_ref())?;
            Ok::<_, Refusal>((registry, id, Arc::new(new), replaced))
        })
        .await??;
        let adopted =
            (id.is_some() || new.changed_since(&old).next().is_some()).then(|| new.clone());
        let decision = self.authority.decide(move |turn| {
            if let Some(detail) = saved {
                turn.record(turn.event("secret.saved").detail(detail));
            }
            if let Some(catalog) = adopted {
                adopt(turn, catalog);
            }
            Ok(())
        });
        if let Err(refusal) = decision.await {
            // If this fails too, the next start adopts the files and ends what must end.
            let _ = blocking(move || {
                replaced.into_iter().for_each(Replaced::restore);
                registry.save(&old, None)
            })
            .await;
            return Err(refusal);
        }
        self.tell_sources(&old, &new).await;
        Ok(id.and_then(|id| new.source(&id).cloned()))
    }

    /// Brings the sources' actors in line with a catalog that has just been adopted.
    pub async fn tell_sources(&self, old: &Catalog, new: &Catalog) {
        self.root.ask(root::Message::MatchCatalog).await;
        let handles: Vec<_> =
            new.changed_since(old).flat_map(|source| self.sources.get(source.id())).collect();
        for handle in handles {
            handle.refresh().await;
        }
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
