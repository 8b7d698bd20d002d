//! One decision: what it may read, and the effects that it asks for.

use plexus_wire::Notice;

use super::{Change, Ledger};
use crate::{AuditDetail, CallRecord, Event, Grant, Random, SiteGrant, prelude::*};

pub struct Transaction<'a> {
    /// As it was when the transaction began. The transaction's own changes are not in it.
    pub ledger: &'a Ledger,
    pub now: Time,
    pub random: &'a dyn Random,
    pub waiters: &'a dyn Waiters,
    pub effects: Effects,
}

/// Tells how many of an agent's callers are waiting for a call.
pub trait Waiters {
    fn count_for(&self, call: &CallRecord) -> usize;
}

/// The gateway commits the changes and events together, and only then applies and announces them.
#[derive(Default)]
pub struct Effects {
    pub changes: Vec<Change>,
    pub events: Vec<Event>,
    pub notices: Vec<(Audience, Notice)>,
    /// They only take authority away, so they apply even if they cannot be committed.
    pub revokes: bool,
}

impl Effects {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.events.is_empty() && self.notices.is_empty()
    }
}

/// Which agents receive a notice. The owner receives them all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Audience {
    OwnerOnly,
    Agent(String),
    EveryAgent,
    UsersOfSource(String),
}

impl<'a> Transaction<'a> {
    /// The ledger keeps an expired grant until it is swept.
    pub fn live_grants_of(&self, agent: &str) -> impl Iterator<Item = &'a Grant> + use<'a> {
        let now = self.now;
        self.ledger.grants_of(agent).filter(move |grant| now < grant.expires_at)
    }

    pub fn live_site_grants_of(
        &self,
        agent: &str,
    ) -> impl Iterator<Item = &'a SiteGrant> + use<'a> {
        let now = self.now;
        self.ledger.site_grants_of(agent).filter(move |grant| now < grant.expires_at)
    }

    pub fn change(&mut self, change: Change) {
        self.effects.changes.push(change);
    }

    pub fn event(&self, detail: AuditDetail) -> Event {
        Event::of(&detail, self.now, self.random)
    }

    /// Returns the event's id.
    pub fn record(&mut self, event: Event) -> String {
        let id = event.id.clone();
        self.effects.events.push(event);
        id
    }

    /// Records an event about the request that `calls` make up.
    pub fn record_request(&mut self, detail: AuditDetail, calls: &[&CallRecord]) {
        self.record(self.event(detail).request(calls, &self.ledger.catalog));
    }

    pub fn notify_owner(&mut self, notice: Notice) {
        self.effects.notices.push((Audience::OwnerOnly, notice));
    }

    pub fn notify_agent(&mut self, agent: &str, notice: Notice) {
        self.effects.notices.push((Audience::Agent(agent.to_owned()), notice));
    }

    pub fn manifest_changed(&mut self, audience: Audience) {
        let revision = self.ledger.revision + 1;
        self.change(Change::Revision(revision));
        self.effects.notices.push((audience, Notice::ManifestChanged { revision }));
    }

    /// See [`Effects::revokes`].
    pub fn only_revokes(&mut self) {
        self.effects.revokes = true;
    }

    pub fn roll_back(&mut self) {
        self.effects = Effects::default();
    }
}
