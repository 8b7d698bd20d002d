//! Putting a request before the owner, and taking it off their list again.

use std::sync::Arc;

use plexus_protocol::limits::{PENDING_LIFE, PENDING_PER_AGENT, SETTLED_LIFE};
use serde_json::json;

use super::{
    Ledger, Turn,
    constraint::Constraint,
    ledger::Change,
    records::{Ask, Card, Request, State, Subject},
    window::Window,
};
use crate::{
    catalog::Offer,
    credential::{Digest, new_id},
    notice::Audience,
    refusal::{Code, Refusal},
};

/// The agent's own words and wishes. The owner sees them; nothing depends on them.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    pub purpose: Option<String>,
    pub window: Option<Window>,
}

impl Subject {
    pub fn of(offer: &Offer) -> Self {
        let (verb, provenance) = (offer.capability().verb, offer.source.provenance());
        Self { capability: offer.id(), verb, provenance }
    }
}

impl Ask {
    pub fn new(
        offer: &Offer,
        input_digest: Option<Digest>,
        constraint: Option<Constraint>,
    ) -> Self {
        Self { subject: Subject::of(offer), input_digest, constraint, card: None, approval: None }
    }

    fn is_same(&self, other: &Self) -> bool {
        (&self.subject, self.input_digest, &self.constraint)
            == (&other.subject, other.input_digest, &other.constraint)
    }
}

impl Request {
    pub fn capabilities(&self) -> Vec<&str> {
        self.asks.iter().map(|ask| ask.subject.capability.as_str()).collect()
    }

    /// The capability to file an audit event under, if there is just one.
    pub fn sole_capability(&self) -> Option<String> {
        match self.asks.as_slice() {
            [ask] => Some(ask.subject.capability.clone()),
            _ => None,
        }
    }
}

/// The pending request that these asks repeat, if any. Refuses when a new one has no room.
pub fn joinable<'a>(
    ledger: &'a Ledger,
    agent: &str,
    asks: &[Ask],
) -> Result<Option<&'a Request>, Refusal> {
    let pending = || ledger.requests_of(agent).filter(|request| request.state == State::Pending);
    let repeats = |request: &&Request| {
        request.asks.len() == asks.len()
            && asks.iter().all(|ask| request.asks.iter().any(|earlier| earlier.is_same(ask)))
    };
    let same = pending().find(repeats);
    if same.is_none() && pending().count() >= PENDING_PER_AGENT {
        let message = format!(
            "You have reached the limit of {PENDING_PER_AGENT} pending approvals. Wait for the owner to decide some."
        );
        return Err(Refusal::new(Code::RateLimited, message));
    }
    Ok(same)
}

/// Returns the id of the request, new or joined.
pub fn pend(
    turn: &mut Turn,
    agent: &str,
    asks: Vec<Ask>,
    remarks: &Remarks,
) -> Result<String, Refusal> {
    let request = match joinable(turn.ledger, agent, &asks)? {
        Some(same) if shows_the_same(same, &asks) => return Ok(same.id.clone()),
        Some(same) => Request { asks, revision: same.revision.wrapping_add(1), ..same.clone() },
        None => {
            let request = Request {
                id: new_id("pend"),
                agent: agent.to_owned(),
                state: State::Pending,
                created_at: turn.now,
                changed_at: turn.now,
                expires_at: turn.now + PENDING_LIFE,
                asks,
                purpose: remarks.purpose.clone(),
                requested_window: remarks.window,
                reason: None,
                revision: 0,
            };
            record(turn, "grant.requested", &request, json!({ "purpose": request.purpose }));
            request
        }
    };
    let id = request.id.clone();
    turn.notify(
        Audience::OwnerOnly,
        "pending_changed",
        json!({ "pendingId": id, "agentId": agent }),
    );
    turn.change(Change::PutRequest(request));
    Ok(id)
}

fn shows_the_same(request: &Request, asks: &[Ask]) -> bool {
    fn shown(card: &Option<Arc<Card>>) -> Option<impl PartialEq> {
        card.as_ref().map(|card| (&card.preview, &card.fingerprint))
    }
    let unchanged = |ask: &Ask| {
        request
            .asks
            .iter()
            .any(|earlier| earlier.is_same(ask) && shown(&earlier.card) == shown(&ask.card))
    };
    asks.iter().all(unchanged)
}

/// Takes a pending request off the owner's list. The result has no inputs or previews left in it.
pub fn settled(
    turn: &mut Turn,
    request: &Request,
    state: State,
    reason: Option<String>,
) -> Request {
    let decision = json!({ "pendingId": request.id, "decision": state });
    turn.notify(Audience::Agent(request.agent.clone()), "grant_resolved", decision);
    Request {
        state,
        reason,
        changed_at: turn.now,
        expires_at: turn.now + SETTLED_LIFE,
        asks: request.asks.iter().map(|ask| Ask { card: None, ..ask.clone() }).collect(),
        ..request.clone()
    }
}

/// An approved request without the approvals that `ends` picks.
pub fn without_approvals(request: &Request, ends: impl Fn(&Ask) -> bool) -> Request {
    let mut request = request.clone();
    request.asks.iter_mut().filter(|ask| ends(ask)).for_each(|ask| ask.approval = None);
    if request.asks.iter().all(|ask| ask.approval.is_none()) {
        request.expires_at = request.changed_at + SETTLED_LIFE;
    }
    request
}

/// Audits a step in a request's life. `detail` is an object.
pub fn record(turn: &mut Turn, kind: &str, request: &Request, mut detail: serde_json::Value) {
    detail["pendingId"] = json!(request.id);
    detail["capabilities"] = json!(request.capabilities());
    let mut event = turn.event(kind).agent(&request.agent).detail(detail);
    event.capability_id = request.sole_capability();
    turn.record(event);
}
