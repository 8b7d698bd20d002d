//! The root supervisor. A child that dies is started again, and its siblings carry on.

use std::{collections::HashMap, sync::Arc};

use plexus_policy::Ledger;
use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::{
    sync::{oneshot, watch},
    task::spawn_blocking,
    time::Instant,
};

use super::{
    backoff::Backoff,
    handle::{SourceHandle, SourceHandles},
    prerequisites::PrerequisiteChecker,
    process::SpawnConfig,
    source_actor::{SourceActor, SourceMessage},
    status_publisher::StatusPublisher,
};
use crate::{
    actor_slot::ActorSlot,
    audit::{AuditWriter, Commit},
    authority::{AuthorityActor, load_ledger},
    clock::ClockMonitor,
    home::Home,
};

pub enum RootMessage {
    /// Starts and stops source actors until they match the catalog.
    MatchCatalog(oneshot::Sender<()>),
    /// Stops every worker.
    CloseSources(oneshot::Sender<()>),
}

pub struct RootSupervisor {
    pub home: Home,
    /// Cloned for each start of the authority. The source actors watch what it publishes.
    pub authority_actor: AuthorityActor,
    pub sources: SourceHandles,
    pub audit_bytes: i64,
    pub spawn: Arc<SpawnConfig>,
    /// Set, with the cause, when the gateway can no longer serve.
    pub broken: watch::Sender<Option<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum ChildRole {
    Audit,
    Authority,
    Source(String),
}

pub struct Children {
    root: ActorCell,
    live: HashMap<ActorId, (ChildRole, ActorCell, Instant)>,
    backoff: HashMap<ChildRole, Backoff>,
    sources: HashMap<String, SourceActor>,
}

impl Children {
    async fn spawn<A: Actor>(
        &mut self,
        role: ChildRole,
        slot: &ActorSlot<A::Msg>,
        actor: A,
        arguments: A::Arguments,
    ) -> ActorResult {
        let (actor, _) = Actor::spawn_linked(None, actor, arguments, self.root.clone()).await?;
        self.live.insert(actor.get_id(), (role, actor.get_cell(), Instant::now()));
        slot.fill(actor);
        Ok(())
    }

    /// Stops a source's actor without restarting it.
    fn remove_source(&mut self, id: String) {
        self.sources.remove(&id);
        let role = ChildRole::Source(id);
        self.backoff.remove(&role);
        self.live.extract_if(|_, child| child.0 == role).for_each(|(_, child)| child.1.stop(None));
    }
}

type ActorResult = Result<(), ActorProcessingErr>;

impl Actor for RootSupervisor {
    type Msg = RootMessage;
    type State = Children;
    type Arguments = (AuditWriter, Ledger, ClockMonitor);

    async fn pre_start(
        &self,
        myself: ActorRef<RootMessage>,
        (writer, ledger, clock): (AuditWriter, Ledger, ClockMonitor),
    ) -> Result<Children, ActorProcessingErr> {
        let (live, backoff, sources) = Default::default();
        let mut children = Children { root: myself.get_cell(), live, backoff, sources };
        let (audit, actor) = (&self.authority_actor.audit, self.authority_actor.clone());
        children.spawn(ChildRole::Audit, &audit.slot, audit.clone(), writer).await?;
        let slot = &self.authority_actor.authority.slot;
        children.spawn(ChildRole::Authority, slot, actor, (ledger, clock)).await?;
        Ok(children)
    }

    async fn handle(
        &self,
        _: ActorRef<RootMessage>,
        message: RootMessage,
        children: &mut Children,
    ) -> ActorResult {
        match message {
            RootMessage::MatchCatalog(done) => {
                self.match_catalog(children).await?;
                let _ = done.send(());
            }
            RootMessage::CloseSources(done) => {
                self.sources.ask_all(SourceMessage::Close).await;
                let _ = done.send(());
            }
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<RootMessage>,
        event: SupervisionEvent,
        children: &mut Children,
    ) -> ActorResult {
        let (cell, cause) = match event {
            SupervisionEvent::ActorFailed(cell, cause) => (cell, cause.to_string()),
            SupervisionEvent::ActorTerminated(cell, _, reason) => {
                (cell, reason.unwrap_or_default())
            }
            _ => return Ok(()),
        };
        let Some((role, _, since)) = children.live.remove(&cell.get_id()) else { return Ok(()) };
        tracing::error!(?role, cause, "an actor died; starting it again");
        let delay = children.backoff.entry(role.clone()).or_default().after_crash(since.elapsed());
        let restarted = match (&role, delay) {
            (ChildRole::Audit | ChildRole::Authority, None) => Err(cause.into()),
            _ => self.restart(children, &role).await,
        };
        if let Err(cause) = restarted {
            self.broken
                .send_replace(Some(format!("the {role:?} actor cannot be kept running: {cause}")));
        }
        Ok(())
    }
}

impl RootSupervisor {
    async fn restart(&self, children: &mut Children, role: &ChildRole) -> ActorResult {
        let (home, audit) = (self.home.clone(), &self.authority_actor.audit);
        match role {
            ChildRole::Audit => {
                let (unwritten, limit) = (audit.unwritten.clone(), self.audit_bytes);
                let writer =
                    spawn_blocking(move || AuditWriter::open(&home, unwritten, limit)).await??;
                children.spawn(role.clone(), &audit.slot, audit.clone(), writer).await?;
                audit.maintain();
                Ok(())
            }
            ChildRole::Authority => {
                // Whatever the dead actor decided must be written before its successor loads.
                audit.commit(Commit::default()).await?;
                let mut ledger = spawn_blocking(move || load_ledger(&home)).await??;
                ledger.catalog = self.authority_actor.catalog.borrow().clone();
                let (actor, clock) = (self.authority_actor.clone(), ClockMonitor::start());
                let slot = &self.authority_actor.authority.slot;
                children.spawn(role.clone(), slot, actor, (ledger, clock)).await
            }
            ChildRole::Source(id) => {
                let (actor, handle) = (children.sources[id].clone(), self.sources.get(id)?);
                children.spawn(role.clone(), &handle.slot, actor, ()).await
            }
        }
    }

    async fn add_source(&self, children: &mut Children, id: &str) -> ActorResult {
        let AuthorityActor { catalog, paused, roster, notices, .. } = &self.authority_actor;
        let actor = SourceActor {
            id: id.to_owned(),
            catalog: catalog.subscribe(),
            paused: paused.subscribe(),
            roster: roster.subscribe(),
            spawn: self.spawn.clone(),
            prerequisites: PrerequisiteChecker::new(self.spawn.protected.clone()).into(),
            status: StatusPublisher::new(id, &self.spawn, notices.clone()),
        };
        let handle = SourceHandle::new(&actor);
        children.sources.insert(id.to_owned(), actor.clone());
        children.spawn(ChildRole::Source(id.to_owned()), &handle.slot, actor, ()).await?;
        self.sources.0.write().insert(id.to_owned(), handle.into());
        Ok(())
    }

    async fn match_catalog(&self, children: &mut Children) -> ActorResult {
        let catalog = self.authority_actor.catalog.borrow().clone();
        let removed: Vec<_> =
            self.sources.0.write().extract_if(|id, _| catalog.source(id).is_none()).collect();
        for (id, handle) in removed {
            handle.slot.ask(SourceMessage::Close).await;
            self.spawn.refused_hosts.forget(&id);
            children.remove_source(id);
        }
        for source in catalog.sources().filter(|source| self.sources.get(source.id()).is_err()) {
            self.add_source(children, source.id()).await?;
        }
        Ok(())
    }
}
