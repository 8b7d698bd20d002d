//! The root supervisor. A child that dies is started again, and its siblings carry on.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::join_all;
use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::{
    sync::{oneshot, watch},
    task::spawn_blocking,
    time::Instant,
};

use super::{
    backoff::{Backoff, Retry},
    handle::{SourceHandle, Sources},
    health::StatusBoard,
    probe::Prober,
    process::Launch,
    source_actor::{self, SourceActor},
};
use crate::{
    audit::{Audit, AuditActor, Commit, Writer},
    authority::{Authority, AuthorityActor, Ledger, roster::Roster},
    calls::Watchers,
    catalog::Catalog,
    clock::Watch,
    home::Home,
    input_budget::InputBudget,
    notice::Notices,
};

pub enum Message {
    /// Gives each source of the catalog an actor, and no other.
    MatchCatalog(oneshot::Sender<()>),
    /// Ends every worker.
    CloseSources(oneshot::Sender<()>),
}

pub struct Root {
    pub home: Home,
    pub audit: Audit,
    pub authority: Authority,
    pub sources: Sources,
    pub notices: Notices,
    pub catalog: watch::Sender<Arc<Catalog>>,
    pub paused: watch::Sender<bool>,
    pub roster: watch::Sender<Arc<Roster>>,
    pub watchers: Watchers,
    pub inputs: InputBudget,
    pub audit_bytes: i64,
    pub launch: Arc<Launch>,
    /// Set, with the cause, when the gateway can no longer serve.
    pub broken: watch::Sender<Option<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Role {
    Audit,
    Authority,
    Source(String),
}

#[derive(Default)]
pub struct Children {
    live: HashMap<ActorId, (Role, ActorCell, Instant)>,
    backoff: HashMap<Role, Backoff>,
}

impl Children {
    fn add(&mut self, role: Role, cell: ActorCell) {
        self.live.insert(cell.get_id(), (role, cell, Instant::now()));
    }

    /// Forgets a child, so that its end starts nothing.
    fn release(&mut self, role: &Role) -> Option<ActorCell> {
        self.backoff.remove(role);
        self.live.extract_if(|_, child| child.0 == *role).next().map(|(_, child)| child.1)
    }
}

type Outcome = Result<(), ActorProcessingErr>;

impl Actor for Root {
    type Msg = Message;
    type State = Children;
    type Arguments = (Writer, Ledger, Watch);

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (writer, ledger, clock): (Writer, Ledger, Watch),
    ) -> Result<Children, ActorProcessingErr> {
        let mut children = Children::default();
        self.start_audit(&myself, &mut children, writer).await?;
        self.start_authority(&myself, &mut children, (ledger, clock)).await?;
        Ok(children)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        children: &mut Children,
    ) -> Outcome {
        match message {
            Message::MatchCatalog(done) => {
                self.match_catalog(&myself, children).await?;
                let _ = done.send(());
            }
            Message::CloseSources(done) => {
                let handles = self.sources.edit(|handles| handles.clone());
                join_all(handles.values().map(|h| h.slot.ask(source_actor::Message::Close))).await;
                let _ = done.send(());
            }
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        children: &mut Children,
    ) -> Outcome {
        let (cell, cause) = match event {
            SupervisionEvent::ActorFailed(cell, cause) => (cell, cause.to_string()),
            SupervisionEvent::ActorTerminated(cell, _, reason) => {
                (cell, reason.unwrap_or_default())
            }
            _ => return Ok(()),
        };
        let Some((role, _, since)) = children.live.remove(&cell.get_id()) else { return Ok(()) };
        tracing::error!(?role, cause, "an actor died; starting it again");
        let retry = children.backoff.entry(role.clone()).or_default().after_crash(since.elapsed());
        let revived = match (&role, retry) {
            (Role::Audit | Role::Authority, Retry::CrashLoop) => Err(cause.into()),
            _ => self.revive(&myself, children, &role).await,
        };
        if let Err(cause) = revived {
            self.broken
                .send_replace(Some(format!("the {role:?} actor cannot be kept running: {cause}")));
        }
        Ok(())
    }
}

impl Root {
    async fn revive(
        &self,
        root: &ActorRef<Message>,
        children: &mut Children,
        role: &Role,
    ) -> Outcome {
        let home = self.home.clone();
        match role {
            Role::Audit => {
                let (owed, limit) = (self.audit.owed.clone(), self.audit_bytes);
                let writer = spawn_blocking(move || Writer::open(&home, owed, limit)).await??;
                self.start_audit(root, children, writer).await?;
                self.audit.tidy();
                Ok(())
            }
            Role::Authority => {
                // Whatever the dead actor decided must be on disk before its successor loads.
                self.audit.commit(Commit::default()).await?;
                let mut ledger = spawn_blocking(move || Ledger::load(&home)).await??;
                ledger.catalog = self.catalog.borrow().clone();
                self.start_authority(root, children, (ledger, Watch::start())).await
            }
            Role::Source(id) => self.start_source(root, children, id, &self.sources.get(id)?).await,
        }
    }

    async fn start_audit(
        &self,
        root: &ActorRef<Message>,
        children: &mut Children,
        writer: Writer,
    ) -> Outcome {
        let actor = AuditActor(self.audit.clone());
        let (actor, _) = Actor::spawn_linked(None, actor, writer, root.get_cell()).await?;
        children.add(Role::Audit, actor.get_cell());
        self.audit.slot.fill(actor);
        Ok(())
    }

    async fn start_authority(
        &self,
        root: &ActorRef<Message>,
        children: &mut Children,
        state: (Ledger, Watch),
    ) -> Outcome {
        let actor = AuthorityActor {
            audit: self.audit.clone(),
            notices: self.notices.clone(),
            catalog: self.catalog.clone(),
            paused: self.paused.clone(),
            roster: self.roster.clone(),
            watchers: self.watchers.clone(),
            inputs: self.inputs.clone(),
        };
        let (actor, _) = Actor::spawn_linked(None, actor, state, root.get_cell()).await?;
        children.add(Role::Authority, actor.get_cell());
        self.authority.slot.fill(actor);
        Ok(())
    }

    async fn start_source(
        &self,
        root: &ActorRef<Message>,
        children: &mut Children,
        id: &str,
        handle: &SourceHandle,
    ) -> Outcome {
        let actor = SourceActor {
            id: id.to_owned(),
            catalog: self.catalog.subscribe(),
            paused: self.paused.subscribe(),
            roster: self.roster.subscribe(),
            launch: self.launch.clone(),
            prober: handle.prober.clone(),
            board: handle.board.clone(),
        };
        let (actor, _) = Actor::spawn_linked(None, actor, (), root.get_cell()).await?;
        children.add(Role::Source(id.to_owned()), actor.get_cell());
        handle.slot.fill(actor);
        Ok(())
    }

    async fn match_catalog(&self, root: &ActorRef<Message>, children: &mut Children) -> Outcome {
        let catalog = self.catalog.borrow().clone();
        let gone: Vec<_> = self
            .sources
            .edit(|handles| handles.extract_if(|id, _| catalog.source(id).is_none()).collect());
        for (id, handle) in gone {
            handle.slot.ask(source_actor::Message::Close).await;
            children.release(&Role::Source(id)).inspect(|actor| actor.stop(None));
        }
        for id in
            catalog.sources().map(|source| source.id()).filter(|id| self.sources.get(id).is_err())
        {
            let board = StatusBoard::new(id, self.notices.clone());
            if let Some(cause) = &self.launch.cannot_confine {
                board.expect_no_sandbox(cause, self.launch.allow_unconfined);
            }
            let prober = Prober::new(self.launch.protected.clone(), board.clone());
            let handle = SourceHandle::new(board, prober);
            self.start_source(root, children, id, &handle).await?;
            self.sources.edit(|handles| handles.insert(id.to_owned(), handle));
        }
        Ok(())
    }
}
