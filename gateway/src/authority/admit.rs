//! Whether one call runs, pends or is refused.

use std::sync::Arc;

use plexus_protocol::{call::Bounds, failure::Reason, limits::NOTE_CHARS};
use serde_json::{Value, json};

pub use super::requests::Remarks;
use super::{
    Ledger, Turn,
    constraint::{Constraint, bounds},
    cover::{Cover, Input, covers},
    ledger::Change,
    records::{Ask, Card, Grant, Run},
    requests, runs,
    sessions::Caller,
    tokens::{Narrowed, Token},
};
use crate::{
    audit::{audited_input, event::INTENT},
    catalog::{Offer, Terms},
    clock::Time,
    credential::new_id,
    refusal::{Code, Refusal},
};

/// The same words for an id that is unknown, unexposed or outside the subset.
pub const NOT_OFFERED: &str =
    "No capability with this id is offered to you. GET /manifest lists those that are.";

#[derive(Debug)]
pub struct Invocation {
    pub id: String,
    pub input: Value,
    pub remarks: Remarks,
    /// The caller gets a run at once, and fetches its result later.
    pub in_background: bool,
}

/// What the caller has found out, outside the authority, since it last asked.
#[derive(Clone, Default)]
pub struct Findings {
    /// A read's own row comes after it has run, so while rows fail it needs an intent as well.
    pub audit_is_failing: bool,
    pub source_is_ready: bool,
    pub card: Option<Prepared>,
}

/// A card, and the settings under which its preview was made.
#[derive(Clone)]
pub struct Prepared {
    pub terms: Terms,
    pub card: Arc<Card>,
}

impl Prepared {
    pub(super) fn valid_for(&self, offer: &Offer) -> Option<Arc<Card>> {
        (self.terms == offer.source.terms).then(|| self.card.clone())
    }
}

pub enum Admission {
    Run(Box<Ticket>),
    /// Holds the id of the request.
    Pending(String),
    /// Ask again once the source is known to be ready, so that no approval is spent in vain.
    CheckSource(Offer),
    /// Ask again with a card.
    Preview(Offer, Bounds),
}

/// Leave to run one call. Any approval is spent by now, and any intent is on disk.
pub struct Ticket {
    pub offer: Offer,
    pub bounds: Bounds,
    pub fingerprint: Option<String>,
    pub intent_id: Option<String>,
    /// For the audit: what allowed the call.
    pub basis: Value,
    /// For a call in the background. It is on disk too.
    pub run: Option<Run>,
}

pub fn admit(
    turn: &mut Turn,
    caller: Caller,
    call: &Invocation,
    findings: &Findings,
) -> Result<Admission, Refusal> {
    let (ledger, now) = (turn.ledger, turn.now);
    let (agent, token) = caller.identify(ledger, now)?;
    let offer = offered(ledger, agent, token, &call.id)?;
    validate(&offer, &call.input)?;
    let limit = owner_limit(ledger, agent, &call.id);
    if limit.is_some_and(|limit| !limit.holds(&call.input)) {
        return Err(Refusal::new(Code::GrantRequired, outside_limit(limit)));
    }
    if call.in_background {
        runs::check_room(ledger, agent)?;
    }
    let input = Input::new(&call.input);
    let Some((cover, own)) = find_cover(ledger, now, (agent, token), &call.id, &input) else {
        if token.is_some() {
            return Err(Refusal::new(
                Code::GrantRequired,
                "This token does not cover the call: it is for another capability or input, or its approval is spent. Send the call with only your session to ask the owner.",
            ));
        }
        let mut asks = vec![Ask::new(&offer, Some(input.digest()), None)];
        requests::joinable(ledger, agent, &asks)?;
        asks[0].card = findings.card.as_ref().and_then(|prepared| prepared.valid_for(&offer));
        if asks[0].card.is_none() {
            let bounds = bounds(offer.capability(), limit);
            return Ok(Admission::Preview(offer, bounds));
        }
        return requests::pend(turn, agent, asks, &call.remarks).map(Admission::Pending);
    };
    if cover.constraints().chain(limit).chain(own).any(|c| c.is_misplaced_on(offer.capability())) {
        let message =
            "Your grant has an `origins` constraint, which only a browser's page can meet.";
        return Err(Refusal::new(Code::GrantRequired, message));
    }
    let needs_intent = offer.capability().verb.has_effect()
        || !cover.is_standing()
        || findings.audit_is_failing
        || call.in_background;
    if needs_intent && !findings.source_is_ready {
        return Ok(Admission::CheckSource(offer));
    }
    let mut basis = match cover {
        Cover::Standing(grant) => json!({ "grantId": grant.id }),
        Cover::Once { request, .. } => json!({ "pendingId": request.id }),
    };
    let run_id = call.in_background.then(|| new_id("run"));
    if let Some(id) = &run_id {
        basis["runId"] = json!(id);
    }
    let intent_id = needs_intent.then(|| record_intent(turn, agent, &offer, call, &basis));
    let run = run_id.zip(intent_id.clone()).map(|(id, intent_id)| Run {
        id,
        agent: agent.to_owned(),
        capability: call.id.clone(),
        started_at: now,
        intent_id,
        stopped_by: None,
        unheard_input: None,
        end: None,
    });
    if let Some(run) = &run {
        runs::put(turn, run.clone());
    }
    Ok(Admission::Run(Box::new(Ticket {
        bounds: bounds(offer.capability(), cover.constraints().chain(limit).chain(own)),
        fingerprint: spend(turn, cover, &input),
        intent_id,
        basis,
        offer,
        run,
    })))
}

pub fn checked_purpose(purpose: Option<String>) -> Result<Option<String>, Refusal> {
    if purpose.as_ref().is_some_and(|purpose| purpose.chars().count() > NOTE_CHARS) {
        return Err(Refusal::invalid(format!(
            "`purpose` is over the limit of {NOTE_CHARS} characters."
        )));
    }
    Ok(purpose.filter(|purpose| !purpose.trim().is_empty()))
}

fn offered(
    ledger: &Ledger,
    agent: &str,
    token: Option<&Token>,
    id: &str,
) -> Result<Offer, Refusal> {
    let held =
        || token.is_some_and(|token| token.scopes.iter().any(|scope| scope.capability == id));
    ledger.offer_for(agent, id).ok_or_else(|| {
        if ledger.unexposed.contains(id) && held() {
            Refusal::new(Code::CapabilityUnexposed, "The owner has switched this capability off.")
        } else {
            Refusal::not_found(NOT_OFFERED)
        }
    })
}

pub(super) fn validate(offer: &Offer, input: &Value) -> Result<(), Refusal> {
    if !input.is_object() {
        let refusal = Refusal::invalid("`input` must be a JSON object.");
        return Err(Refusal { reason: Some(Reason::InvalidInput), ..refusal });
    }
    Ok((offer.capability().validate)(input)?)
}

/// The constraint that the owner put on this agent's use of a capability.
pub(super) fn owner_limit<'a>(ledger: &'a Ledger, agent: &str, id: &str) -> Option<&'a Constraint> {
    ledger.agents.get(agent)?.constraints.get(id)
}

pub(super) fn outside_limit(limit: Option<&Constraint>) -> String {
    format!("The input is outside the constraint that the owner set for you: {}", json!(limit))
}

fn find_cover<'a>(
    ledger: &'a Ledger,
    now: Time,
    (agent, token): (&str, Option<&'a Token>),
    id: &str,
    input: &Input,
) -> Option<Narrowed<'a>> {
    covers(ledger, now, agent).filter(|cover| cover.is_for(id) && cover.admits(input)).find_map(
        |cover| {
            let Some(token) = token else { return Some((cover, None)) };
            let scope = token.scopes.iter().find(|scope| {
                scope.points_at(cover)
                    && scope.constraint.as_ref().is_none_or(|own| own.holds(input.value))
            })?;
            Some((cover, scope.constraint.as_ref()))
        },
    )
}

/// Returns the fingerprint of the preview that the owner approved.
fn spend(turn: &mut Turn, cover: Cover, input: &Input) -> Option<String> {
    match cover {
        Cover::Once { request, ask, approval } => {
            let spent = requests::without_approvals(request, |other| other.subject == ask.subject);
            turn.change(Change::PutRequest(spent));
            approval.fingerprint.clone()
        }
        Cover::Standing(grant) => {
            let (_, fingerprint) =
                grant.first_call.as_ref().filter(|(seen, _)| *seen == input.digest())?;
            turn.change(Change::PutGrant(Grant { first_call: None, ..grant.clone() }.into()));
            Some(fingerprint.clone())
        }
    }
}

fn record_intent(
    turn: &mut Turn,
    agent: &str,
    offer: &Offer,
    call: &Invocation,
    basis: &Value,
) -> String {
    let mut detail = basis.clone();
    detail["purpose"] = json!(call.remarks.purpose);
    let mut event = turn.event(INTENT).agent(agent).capability(&call.id).detail(detail);
    event.verbs = Some([offer.capability().verb]);
    event.input = Some(audited_input(offer.capability(), &call.input));
    turn.record(event)
}
