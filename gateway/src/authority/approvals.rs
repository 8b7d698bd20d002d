//! The owner's side of a request: the cards, and the decision.

use plexus_protocol::limits::{APPROVAL_LIFE, NOTE_CHARS};
use serde::Deserialize;
use serde_json::json;

use super::{
    Ledger, Turn,
    constraint::Constraint,
    ledger::Change,
    records::{Approval, Ask, Grant, Request, State},
    requests,
    views::CardView,
    window::Window,
};
use crate::{
    credential::new_id,
    notice::Audience,
    refusal::{Code, Refusal},
};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub action: Action,
    pub trust_window: Option<Window>,
    pub constraint: Option<Constraint>,
    pub reason: Option<String>,
    /// The card's revision as it was shown. By default, as it was last listed.
    pub revision: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Approve,
    Deny,
}

/// The pending requests, newest first. A brief list has no inputs or previews, and does not count
/// as the owner having seen them.
pub fn list(turn: &mut Turn, brief: bool) -> Vec<CardView> {
    let ledger = turn.ledger;
    let mut pending: Vec<_> = ledger.requests().filter(|r| r.state == State::Pending).collect();
    pending.sort_by_key(|request| std::cmp::Reverse(request.created_at));
    if !brief {
        turn.change(Change::Seen(pending.iter().map(|r| (r.id.clone(), r.revision)).collect()));
    }
    pending.into_iter().map(|request| CardView::new(&ledger.catalog, request, brief)).collect()
}

/// One card. It does not count as seen, since the console fetches cards with nobody watching.
pub fn card(ledger: &Ledger, id: &str) -> Result<CardView, Refusal> {
    Ok(CardView::new(&ledger.catalog, waiting(ledger, id)?, false))
}

fn waiting<'a>(ledger: &'a Ledger, id: &str) -> Result<&'a Request, Refusal> {
    ledger.requests().find(|r| r.id == id && r.state == State::Pending).ok_or_else(|| {
        Refusal::not_found("No request with this id is waiting. See `plexus approvals`.")
    })
}

pub fn decide(turn: &mut Turn, id: &str, decision: Decision) -> Result<(), Refusal> {
    let ledger = turn.ledger;
    let request = waiting(ledger, id)?;
    if decision.action == Action::Deny {
        return deny(turn, request, decision.reason);
    }
    // With no record of a listing, as after a restart, only the first card can have been seen.
    let seen = decision.revision.or(ledger.seen.get(id).copied()).unwrap_or(0);
    if seen != request.revision {
        return Err(Refusal::new(
            Code::Conflict,
            "What this request would do has changed since you saw it. Look at it again before you approve.",
        ));
    }
    approve(turn, request, decision.trust_window.unwrap_or(Window::Once), decision.constraint);
    Ok(())
}

fn deny(turn: &mut Turn, request: &Request, reason: Option<String>) -> Result<(), Refusal> {
    if reason.as_ref().is_some_and(|reason| reason.chars().count() > NOTE_CHARS) {
        return Err(Refusal::invalid(format!(
            "`reason` is over the limit of {NOTE_CHARS} characters."
        )));
    }
    turn.only_revokes();
    requests::record(turn, "grant.denied", request, json!({ "reason": reason }));
    let denied = requests::settled(turn, request, State::Denied, reason);
    turn.change(Change::PutRequest(denied));
    Ok(())
}

fn approve(turn: &mut Turn, request: &Request, window: Window, constraint: Option<Constraint>) {
    let detail = json!({ "trustWindow": window, "constraint": constraint });
    requests::record(turn, "grant.approved", request, detail);
    let mut approved = requests::settled(turn, request, State::Approved, None);
    if let Some(expires_at) = window.end(turn.now) {
        for ask in &request.asks {
            let grant = Grant {
                id: new_id("grant"),
                agent: request.agent.clone(),
                subject: ask.subject.clone(),
                granted_at: turn.now,
                expires_at,
                window,
                constraint: constraint.clone(),
                asked: ask.constraint.clone(),
                first_call: ask.input_digest.zip(fingerprint_of(ask)),
                request: Some(request.id.clone()),
            };
            turn.change(Change::PutGrant(grant.into()));
        }
        turn.manifest_changed(Audience::Agent(request.agent.clone()));
    } else {
        approved.expires_at = turn.now + APPROVAL_LIFE;
        for (ask, shown) in approved.asks.iter_mut().zip(&request.asks) {
            let fingerprint = fingerprint_of(shown);
            ask.approval = Some(Approval { fingerprint, constraint: constraint.clone() });
        }
    }
    turn.change(Change::PutRequest(approved));
}

fn fingerprint_of(ask: &Ask) -> Option<String> {
    ask.card.as_ref()?.fingerprint.clone()
}
