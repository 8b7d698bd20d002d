//! An agent asks for tokens ahead of its calls, and later asks what the owner said.

use std::collections::BTreeMap;

use plexus_protocol::{call::Bounds, capability::Verb};
use serde_json::{Value, json};

use super::{
    Ledger, Turn,
    admit::{NOT_OFFERED, Prepared, outside_limit, owner_limit, validate},
    constraint::{Constraint, bounds},
    cover::{Cover, Input, covers},
    records::{Ask, Request, State},
    requests::{self, Remarks},
    sessions,
    tokens::{self, Narrowed},
    views,
};
use crate::{
    audit::event::Outcome, catalog::Offer, clock::Time, credential::Digest, refusal::Refusal,
};

#[derive(Debug)]
pub struct Wish {
    pub id: String,
    pub verbs: Option<Vec<Verb>>,
    pub constraint: Option<Constraint>,
    pub input: Option<Value>,
}

pub enum Asked {
    /// The wire's reply, less the URLs of a pending one.
    Answered(Value),
    /// Ask again with cards for these wishes, given by position.
    Preview(Vec<(usize, Offer, Bounds)>),
}

pub fn ask(
    turn: &mut Turn,
    session: Digest,
    (wishes, remarks): (&[Wish], &Remarks),
    cards: &BTreeMap<usize, Prepared>,
) -> Result<Asked, Refusal> {
    let (ledger, now) = (turn.ledger, turn.now);
    let session = sessions::live(ledger, now, session)?;
    let agent = session.agent.as_str();
    let (mut covered, mut declined, mut asks, mut wanted) = (vec![], vec![], vec![], vec![]);
    for (position, wish) in wishes.iter().enumerate() {
        let offer = match considered(ledger, agent, wish)? {
            Ok(offer) => offer,
            Err(reason) => {
                declined.push(json!({ "id": wish.id, "reason": reason }));
                continue;
            }
        };
        let input = wish.input.as_ref().map(Input::new);
        let found = covering(ledger, now, agent, &wish.id, input.as_ref());
        if !found.is_empty() {
            covered.extend(found.into_iter().map(|cover| (cover, wish.constraint.as_ref())));
            continue;
        }
        let mut ask = Ask::new(&offer, input.map(|input| input.digest()), wish.constraint.clone());
        ask.card = cards.get(&position).and_then(|prepared| prepared.valid_for(&offer));
        if ask.card.is_none() && wish.input.is_some() {
            let limits = owner_limit(ledger, agent, &wish.id).into_iter().chain(&wish.constraint);
            wanted.push((position, offer.clone(), bounds(offer.capability(), limits)));
        }
        asks.push(ask);
    }
    if !wanted.is_empty() {
        requests::joinable(ledger, agent, &asks)?;
        return Ok(Asked::Preview(wanted));
    }
    let mut reply = if asks.is_empty() {
        tokens::issue(turn, session, &covered)
    } else {
        let mut reply = pending_reply(turn, agent, asks, remarks)?;
        if !covered.is_empty() {
            reply["partialToken"] = tokens::issue(turn, session, &covered);
        }
        reply
    };
    if !declined.is_empty() {
        let event = turn.event("grant.declined").agent(agent).outcome(Outcome::Denied);
        turn.record(event.detail(json!({ "declined": declined })));
        reply["declined"] = declined.into();
    }
    Ok(Asked::Answered(reply))
}

/// The outer error refuses the whole request; the inner one declines this wish.
fn considered(ledger: &Ledger, agent: &str, wish: &Wish) -> Result<Result<Offer, String>, Refusal> {
    let Some(offer) = ledger.offer_for(agent, &wish.id) else { return Ok(Err(NOT_OFFERED.into())) };
    let verb = offer.capability().verb;
    if wish.verbs.as_ref().is_some_and(|verbs| !verbs.is_empty() && !verbs.contains(&verb)) {
        return Ok(Err(format!("This capability's only verb is `{}`.", verb.as_str())));
    }
    let Some(input) = &wish.input else { return Ok(Ok(offer)) };
    validate(&offer, input).map_err(|refusal| Refusal {
        reason: refusal.reason,
        ..Refusal::invalid(format!("{}: {refusal}", wish.id))
    })?;
    let limit = owner_limit(ledger, agent, &wish.id);
    if limit.is_some_and(|limit| !limit.holds(input)) {
        return Ok(Err(outside_limit(limit)));
    }
    if wish.constraint.as_ref().is_some_and(|own| !own.holds(input)) {
        return Ok(Err("The input is outside the constraint that you sent with it.".into()));
    }
    Ok(Ok(offer))
}

/// Every standing grant that fits, or else one unspent approval.
fn covering<'a>(
    ledger: &'a Ledger,
    now: Time,
    agent: &str,
    id: &str,
    input: Option<&Input>,
) -> Vec<Cover<'a>> {
    let fits = |cover: &Cover| {
        cover.is_for(id) && input.map_or(!cover.is_bound_to_an_input(), |input| cover.admits(input))
    };
    let (standing, once): (Vec<_>, Vec<_>) =
        covers(ledger, now, agent).filter(fits).partition(|cover| cover.is_standing());
    if standing.is_empty() { once.into_iter().take(1).collect() } else { standing }
}

fn pending_reply(
    turn: &mut Turn,
    agent: &str,
    asks: Vec<Ask>,
    remarks: &Remarks,
) -> Result<Value, Refusal> {
    let pending: Vec<_> = asks.iter().map(|ask| ask.subject.capability.clone()).collect();
    let narration = views::narration(&turn.ledger.catalog, agent, &asks);
    Ok(json!({
        "status": "grant_pending_user",
        "pendingId": requests::pend(turn, agent, asks, remarks)?,
        "pending": pending,
        "pendingNarration": narration,
    }))
}

/// The wire's reply to `/grants/status`, and whether the request is still pending.
pub fn status(turn: &mut Turn, session: Digest, id: &str) -> Result<(Value, bool), Refusal> {
    let (ledger, now) = (turn.ledger, turn.now);
    let session = sessions::live(ledger, now, session)?;
    let request =
        ledger.requests_of(&session.agent).find(|request| request.id == id).ok_or_else(|| {
            Refusal::not_found("You have no request with this `pendingId`. Send the call again.")
        })?;
    let mut reply =
        json!({ "pendingId": id, "state": request.state, "capabilities": request.capabilities() });
    if let Some(reason) = &request.reason {
        reply["reason"] = json!(reason);
    }
    let covered = granted_by(ledger, now, request);
    if !covered.is_empty() {
        reply["token"] = tokens::issue(turn, session, &covered);
    }
    Ok((reply, request.state == State::Pending))
}

/// What is left of an approved request.
fn granted_by<'a>(ledger: &'a Ledger, now: Time, request: &'a Request) -> Vec<Narrowed<'a>> {
    let of_ask = |ask: &'a Ask| {
        let id = &ask.subject.capability;
        ledger.offer_for(&request.agent, id)?;
        let made_here = |cover: &Cover| match cover {
            Cover::Standing(grant) => grant.request.as_ref() == Some(&request.id),
            Cover::Once { .. } => cover.id() == request.id,
        };
        let cover = covers(ledger, now, &request.agent).filter(|c| c.is_for(id)).find(made_here)?;
        Some((cover, ask.constraint.as_ref()))
    };
    request.asks.iter().filter_map(of_ask).collect()
}
