//! `PUT /grants` and its status, which answer with a token where a call would run.

use plexus_protocol::{call::CallConstraints, capability::Verb};
use plexus_wire::{
    DeclinedGrant, GrantsReply, PendingGrants, RequestState, RequestStatusReply, TokenView,
};
use serde_json::{Value, json};

use super::{
    authorization::{self, Authorization, CallLookup, Constrained},
    calls::{
        delivery,
        previews::PreparedCard,
        waiting::{self, NewCall},
    },
    checks::{self, CallMetadata, NOT_OFFERED, Validation},
    identity, tokens, views,
};
use crate::{
    AgentSession, AuditDetail, CallRecord, CallState, CapabilityRef, Constraint, Digest, Ledger,
    Outcome, Transaction, bounds, prelude::*,
};

/// One capability of a `PUT /grants`.
pub struct GrantRequest {
    pub id: String,
    pub verbs: Option<Vec<Verb>>,
    pub constraint: Option<Constraint>,
    pub input: Option<Value>,
}

/// What the gateway has found out about the requests that have an input, by their position.
#[derive(Clone, Default)]
pub struct GrantPreflight {
    pub validations: BTreeMap<usize, Validation>,
    pub cards: BTreeMap<usize, PreparedCard>,
}

pub enum GrantStep {
    /// A pending reply still lacks its URLs.
    Answered(Box<GrantsReply>),
    /// Ask again with validations of the requests at these positions.
    Validate(Vec<(usize, CapabilityRef)>),
    /// Ask again with cards for the requests at these positions.
    Preview(Vec<(usize, CapabilityRef, CallConstraints)>),
}

pub fn request(
    tx: &mut Transaction,
    session: Digest,
    requests: &[GrantRequest],
    metadata: &CallMetadata,
    preflight: &GrantPreflight,
) -> Result<GrantStep, Refusal> {
    let (ledger, session) = (tx.ledger, identity::live_session(tx, session)?);
    checks::not_paused(ledger)?;
    let agent = session.agent.as_str();
    let (mut covered, mut declined, mut waiting) = (vec![], vec![], vec![]);
    let (mut new, mut to_validate, mut to_preview) = (vec![], vec![], vec![]);
    for (position, request) in requests.iter().enumerate() {
        let mut decline = |reason| declined.push(DeclinedGrant { id: request.id.clone(), reason });
        let capability = match requested_capability(ledger, agent, request) {
            Ok(capability) => capability,
            Err(reason) => {
                decline(reason);
                continue;
            }
        };
        let limit = ledger.owner_constraint(agent, &request.id);
        if let Some(input) = &request.input {
            match checks::valid_input(&capability, input, preflight.validations.get(&position)) {
                Some(result) => result.map_err(|refusal| Refusal {
                    reason: refusal.reason,
                    ..Refusal::invalid(format!("{}: {refusal}", request.id))
                })?,
                None => {
                    to_validate.push((position, capability));
                    continue;
                }
            }
            if let Err(reason) = within_constraints((ledger, agent), request, &capability, input) {
                decline(reason);
                continue;
            }
        }
        let (input, own) = (request.input.as_ref(), request.constraint.as_ref());
        match authorization::look_up(tx, agent, &request.id, input) {
            CallLookup::Waiting(call) => waiting.push(call),
            CallLookup::Answered(call @ CallRecord { state: CallState::Denied { reason }, .. }) => {
                decline(Refusal::denied(reason.as_deref()).message);
                delivery::deliver(tx, call);
            }
            CallLookup::UnderWay(call) | CallLookup::Answered(call) => {
                covered.push((authorization_of(ledger, call), own))
            }
            CallLookup::New { found, .. } if !found.is_empty() => {
                let (standing, once): (Vec<_>, Vec<_>) =
                    found.into_iter().partition(|authorization| authorization.is_standing());
                let chosen = if standing.is_empty() { &once[..1] } else { &standing };
                covered.extend(chosen.iter().map(|&authorization| (authorization, own)));
            }
            CallLookup::New { .. } => {
                let card =
                    preflight.cards.get(&position).filter(|card| card.key.is_for(&capability));
                if let Some(failure) = card.and_then(PreparedCard::refusal) {
                    decline(failure.message.clone());
                    continue;
                }
                if card.is_none() && input.is_some() {
                    let limits = limit.into_iter().chain(own);
                    to_preview.push((
                        position,
                        capability.clone(),
                        bounds(tx, agent, &capability, limits),
                    ));
                }

                let in_background = capability.long_running;
                new.push(NewCall { capability, card, constraint: own.cloned(), in_background });
            }
        }
    }
    // A round that gives no reply must not mark a denial as delivered.
    if !to_validate.is_empty() {
        tx.roll_back();
        return Ok(GrantStep::Validate(to_validate));
    }
    if !to_preview.is_empty() {
        tx.roll_back();
        waiting::check_room(ledger, agent)?;
        return Ok(GrantStep::Preview(to_preview));
    }
    let card = match repeated_card(ledger, agent, &new, &waiting) {
        Some(card) => card.into_iter().cloned().collect(),
        None if new.is_empty() => Vec::new(),
        None => waiting::open(tx, agent, new, metadata)?,
    };
    // A call is on one card only, and a reply can name only one card.
    for call in waiting.iter().filter(|call| card.iter().all(|own| own.id != call.id)) {
        let reason = format!("This call waits already, as {}.", json!(call.request));
        declined.push(DeclinedGrant { id: call.capability().to_owned(), reason });
    }
    let reply = reply(tx, session, &card, &covered, declined);
    Ok(GrantStep::Answered(reply.into()))
}

fn reply(
    tx: &mut Transaction,
    session: &AgentSession,
    card: &[CallRecord],
    covered: &[Constrained],
    declined: Vec<DeclinedGrant>,
) -> GrantsReply {
    let needs_token = card.is_empty() || !covered.is_empty();
    let token = needs_token.then(|| tokens::issue(tx, session, covered));
    if !declined.is_empty() {
        let event = tx.event(AuditDetail::Declined { declined: &declined });
        tx.record(event.agent(&session.agent).outcome(Outcome::Denied));
    }
    match token {
        Some(token) if card.is_empty() => GrantsReply::Token(TokenView { declined, ..token }),
        token => GrantsReply::Pending(PendingGrants {
            pending_id: card[0].request.clone().unwrap_or_default(),
            pending: card.iter().map(|call| call.capability().to_owned()).collect(),
            pending_narration: card
                .iter()
                .map(|c| views::narration(&tx.ledger.catalog, c))
                .collect(),
            partial_token: token.map(Box::new),
            declined,
            status_url: String::new(),
            approval_url: String::new(),
        }),
    }
}

/// The error is the reason for declining this one request.
fn requested_capability(
    ledger: &Ledger,
    agent: &str,
    request: &GrantRequest,
) -> Result<CapabilityRef, String> {
    let capability = ledger.offered_to(agent, &request.id).ok_or(NOT_OFFERED)?;
    let verb = capability.verb;
    if request.verbs.as_ref().is_some_and(|verbs| !verbs.is_empty() && !verbs.contains(&verb)) {
        return Err(format!("This capability's only verb is `{}`.", verb.as_str()));
    }
    Ok(capability)
}

fn within_constraints(
    (ledger, agent): (&Ledger, &str),
    request: &GrantRequest,
    capability: &CapabilityRef,
    input: &Value,
) -> Result<(), String> {
    checks::within_owner_constraint(ledger, agent, capability, input)
        .map_err(|refusal| refusal.message)?;
    if request.constraint.as_ref().is_some_and(|own| !own.holds(input, Some(capability))) {
        return Err("The input is outside the constraint that you sent with it.".into());
    }
    Ok(())
}

/// The waiting card that these requests repeat. A request with no input repeats only a card that
/// holds nothing but what is asked for now.
fn repeated_card<'a>(
    ledger: &'a Ledger,
    agent: &str,
    new: &[NewCall],
    waiting: &[&'a CallRecord],
) -> Option<Vec<&'a CallRecord>> {
    let card_of = |call: &CallRecord| Some(ledger.calls.card(call.request.as_ref()?));
    let Some(first) = new.first() else { return card_of(waiting.first()?) };
    let is_same = |call: &CallRecord, request: &NewCall| {
        (call.input_digest, request.card.is_none(), &call.constraint)
            == (None, true, &request.constraint)
            && call.capability() == request.capability.id()
    };
    let is_asked = |call: &&CallRecord| {
        new.iter().any(|request| is_same(call, request))
            || waiting.iter().any(|own| own.id == call.id)
    };
    let calls = ledger.calls.of_capability(agent, &first.capability.id());
    calls.filter(|call| call.is_waiting() && is_same(call, first)).filter_map(card_of).find(
        |card| {
            card.iter().all(is_asked)
                && new.iter().all(|request| card.iter().any(|c| is_same(c, request)))
        },
    )
}

/// The standing grant that came with a call's approval, or else the call's own record.
fn authorization_of<'a>(ledger: &'a Ledger, call: &'a CallRecord) -> Authorization<'a> {
    let grant = ledger.grants_of(&call.agent).find(|grant| call.grant() == Some(&grant.id));
    grant.map_or(Authorization::Once(call), Authorization::Standing)
}

/// An approved request comes with a new token for what is left of its approval.
pub fn status(
    tx: &mut Transaction,
    session: Digest,
    id: &str,
) -> Result<RequestStatusReply, Refusal> {
    let (ledger, now, session) = (tx.ledger, tx.now, identity::live_session(tx, session)?);
    let calls: Vec<_> = ledger.calls.of_request(id).filter(|c| c.agent == session.agent).collect();
    let covered: Vec<_> =
        calls.iter().filter_map(|call| remaining_authorization(ledger, now, call)).collect();
    // The call that waited longest tells how the request ended.
    let last = calls.iter().max_by_key(|c| (c.is_waiting(), c.decision.is_some(), c.changed_at));
    let last = last.ok_or_else(|| {
        Refusal::not_found("You have no request with this `pendingId`. Send the call again.")
    })?;
    let (state, reason) = match &last.state {
        CallState::Waiting => (RequestState::Pending, None),
        CallState::Denied { reason } => (RequestState::Denied, reason.as_deref()),
        _ if !covered.is_empty() => (RequestState::Approved, None),
        CallState::Expired { reason } => (RequestState::Expired, Some(reason.as_str())),
        CallState::Withdrawn => (RequestState::Expired, Some("You withdrew this request.")),
        CallState::Ended(end) if last.decision.is_none() => {
            (RequestState::Expired, end.failure.as_ref().map(|failure| failure.message.as_str()))
        }
        _ => (RequestState::Approved, None),
    };
    Ok(RequestStatusReply {
        pending_id: id.to_owned(),
        state,
        capabilities: calls.iter().map(|call| call.capability().to_owned()).collect(),
        reason: reason.map(String::from),
        token: (!covered.is_empty()).then(|| tokens::issue(tx, session, &covered)),
    })
}

/// Notes that the agent has been told, if the request was denied.
pub fn deliver_denial(tx: &mut Transaction, id: &str) {
    for call in tx.ledger.calls.of_request(id) {
        if matches!(call.state, CallState::Denied { .. }) {
            delivery::deliver(tx, call);
        }
    }
}

/// What a token can still get for an approved call: its window, its one later call or its answer.
fn remaining_authorization<'a>(
    ledger: &'a Ledger,
    now: Time,
    call: &'a CallRecord,
) -> Option<Constrained<'a>> {
    ledger.offered_to(&call.agent, call.capability())?;
    let is_open = match call.state {
        CallState::Allowed => true,
        CallState::Approved | CallState::Running | CallState::Ended(_) => !call.delivered,
        _ => false,
    };
    let authorization = authorization_of(ledger, call);
    let is_left = call.decision.is_some() && (is_open || authorization.is_standing());
    (is_left && now < authorization.expires_at())
        .then_some((authorization, call.constraint.as_ref()))
}
