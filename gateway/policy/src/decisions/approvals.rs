//! The owner's decision on one card or many.

use plexus_protocol::limits::{APPROVAL_LIFE, NOTE_CHARS};
use plexus_wire::{ChosenCard, DecisionRequest, Hold, RequestState, Window};

use super::{
    authorization::{Authorization, has_denied_part},
    calls::{ending, update},
    cards::{self, DecidedCard},
    checks, sites,
};
use crate::{
    Audience, AuditDetail, CallRecord, CallState, Change, Constraint, Decider, Grant, Ledger,
    OwnerDecision, SiteGrant, Transaction, prelude::*,
};

/// The waiting calls of one request.
type CardCalls<'a> = Vec<&'a CallRecord>;

fn without_repeats(chosen: &[ChosenCard]) -> Result<Vec<&ChosenCard>, Refusal> {
    if chosen.is_empty() {
        return Err(Refusal::invalid("Name at least one request in `requests`."));
    }
    let mut named = BTreeSet::new();
    Ok(chosen.iter().filter(|card| named.insert(&card.pending_id)).collect())
}

/// A card that no longer waits is skipped, so that it cannot block the denial of the others.
pub fn deny(
    tx: &mut Transaction,
    decider: &Decider,
    request: &DecisionRequest<Constraint>,
) -> Result<Vec<DecidedCard>, Refusal> {
    let (chosen, reason) = (without_repeats(&request.requests)?, request.reason.as_deref());
    if reason.is_some_and(|reason| reason.chars().count() > NOTE_CHARS) {
        let message = format!("`reason` is over the limit of {NOTE_CHARS} characters.");
        return Err(Refusal::invalid(message));
    }
    let ledger = tx.ledger;
    let cards = chosen.iter().map(|chosen| ledger.calls.card(&chosen.pending_id));
    let cards: Vec<_> = cards.filter(|card| !card.is_empty()).collect();
    if cards.is_empty() {
        return Err(cards::not_waiting(&chosen[0].pending_id));
    }
    tx.only_revokes();
    for card in cards {
        tx.record_request(AuditDetail::Denied { reason, decider }, &card);
        update::announce_decision(tx, card[0], RequestState::Denied);
        for call in card {
            let denied = CallRecord {
                decision: Some(decision(tx, decider)),
                hold: Some(Hold::Denied),
                ..update::settled(tx, call, CallState::Denied { reason: reason.map(String::from) })
            };
            update::put(tx, denied);
        }
    }
    if request.dry_run {
        tx.roll_back();
    }
    let decided =
        |card: &ChosenCard| DecidedCard { request: card.pending_id.clone(), by_window: false };
    Ok(chosen.into_iter().map(decided).collect())
}

/// All or nothing, since a later call may depend on an earlier one. Returns the cards in the order
/// in which their calls run.
pub fn approve(
    tx: &mut Transaction,
    decider: &Decider,
    request: &DecisionRequest<Constraint>,
) -> Result<Vec<DecidedCard>, Refusal> {
    let (ledger, constraint) = (tx.ledger, request.constraint.as_ref());
    let window = request.trust_window.unwrap_or(Window::Once);
    if request.site && (window != Window::Once || constraint.is_some()) {
        let message = "`site` has a length and limits of its own. Send no `trustWindow` or `constraint` with it.";
        return Err(Refusal::invalid(message));
    }
    let named =
        without_repeats(&request.requests)?.into_iter().map(|chosen| approvable(ledger, chosen));
    let named = named.collect::<Result<Vec<_>, _>>()?;
    for (call, constraint) in named.iter().flatten().zip(constraint.into_iter().cycle()) {
        let Some(capability) = ledger.catalog.capability(call.capability()) else { continue };
        // A path limit narrows a search only as the agent's own limit, so a grant cannot have one.
        let mut as_granted = (*capability).clone();
        as_granted.finds_paths = false;
        checks::satisfiable(call.capability(), &as_granted, constraint)?;
    }
    let grants = give_grants(tx, &named, window, constraint);
    let site_grants = if request.site { sites::give(tx, &named)? } else { Vec::new() };
    let site_grant_for =
        |call: &CallRecord| site_grants.iter().find(|grant| sites::covers(ledger, grant, call));
    let all = with_covered(ledger, named, |card| {
        // A card is audited with one site, and offers one only if it has one call.
        let is_on_site = matches!(card, [call] if site_grant_for(call).is_some());
        let is_granted = |call: &&CallRecord| grants.iter().any(|it| covers(ledger, it, call));
        (is_on_site || card.iter().all(is_granted)) && may_pass_unnamed(ledger, card)
    });
    let (batch, mut position) = (tx.random.id("batch"), 0);
    for (card, by_window) in &all {
        let by_window = by_window.then_some(true);
        let site_grant = site_grant_for(card[0]);
        let detail = match site_grant {
            Some(SiteGrant { site, capabilities: covers, expires_at, .. }) => {
                let (site, until) = (&site.origin, *expires_at);
                AuditDetail::ApprovedForSite { site, covers, until, by_window, decider }
            }
            None => {
                let only_grants = window != Window::Once && card.iter().all(|it| it.card.is_none());
                let (trust_window, only_grants) = (window, only_grants.then_some(true));
                AuditDetail::Approved { trust_window, constraint, by_window, only_grants, decider }
            }
        };
        tx.record_request(detail, card);
        update::announce_decision(tx, card[0], RequestState::Approved);
        for call in card {
            let own = grants.iter().find(|grant| is_made_for(grant, call));
            let grant = own.or_else(|| grants.iter().find(|grant| covers(ledger, grant, call)));
            position += 1;
            let decision = OwnerDecision {
                constraint: constraint.cloned(),
                grant: grant.map(|grant| grant.id.clone()),
                site: site_grant.map(|grant| grant.site.clone()),
                batch: Some((batch.clone(), position)),
                ..decision(tx, decider)
            };
            lift_holds(tx, call, grant.is_some());
            let approved = approved(tx, call, decision, grant);
            if let CallState::Expired { reason } = &approved.state {
                let decided = CallRecord { decision: approved.decision.clone(), ..(*call).clone() };
                ending::audit_expiry(tx, &[&decided], reason);
            }
            update::put(tx, approved);
        }
    }
    if request.dry_run {
        tx.roll_back();
    }
    let decided = |(card, by_window): (CardCalls, bool)| {
        Some(DecidedCard { request: card[0].request.clone()?, by_window })
    };
    Ok(all.into_iter().filter_map(decided).collect())
}

/// The named cards, and the other cards that the new grants cover. The others keep their positions
/// in the queue, and the named ones fill the rest in the order in which they were named.
fn with_covered<'a>(
    ledger: &'a Ledger,
    named: Vec<CardCalls<'a>>,
    is_covered: impl Fn(&[&CallRecord]) -> bool,
) -> Vec<(CardCalls<'a>, bool)> {
    let is_named: BTreeSet<_> = named.iter().map(|card| &card[0].request).collect();
    let mut named = named.into_iter();
    let place = |card: CardCalls<'a>| match is_named.contains(&card[0].request) {
        true => named.next().map(|card| (card, false)),
        false => is_covered(&card).then_some((card, true)),
    };
    ledger.calls.cards().into_iter().filter_map(place).collect()
}

fn decision(tx: &Transaction, decider: &Decider) -> OwnerDecision {
    let decider = Some(decider.clone());
    OwnerDecision { at: tx.now, decider, constraint: None, grant: None, site: None, batch: None }
}

fn approvable<'a>(ledger: &'a Ledger, chosen: &ChosenCard) -> Result<CardCalls<'a>, Refusal> {
    let id = &chosen.pending_id;
    let card = ledger.calls.card(id);
    if card.is_empty() {
        return Err(cards::not_waiting(id));
    }
    let conflict = |cause: &str| {
        Err(Refusal::new(Code::Conflict, format!("Nothing was approved. {id}: {cause}")))
    };
    if let Some(obstacle) = cards::approval_blocker(ledger, &card) {
        return conflict(&obstacle.message);
    }
    if chosen.revision.unwrap_or_else(|| last_seen(ledger, id)) != ledger.calls.revision(id) {
        return conflict("This card has changed since you saw it. Look at it again.");
    }
    Ok(card)
}

/// With no record of a listing, as after a restart, only the first revision can have been seen.
fn last_seen(ledger: &Ledger, request: &str) -> u32 {
    ledger.seen.get(request).copied().unwrap_or(0)
}

/// One grant for each agent, capability and constraint of the agent's own.
fn give_grants(
    tx: &mut Transaction,
    cards: &[CardCalls],
    window: Window,
    constraint: Option<&Constraint>,
) -> Vec<Grant> {
    let mut grants: Vec<Grant> = Vec::new();
    let Some(expires_at) = window.end(tx.now) else { return grants };
    for call in cards.iter().flatten() {
        if grants.iter().any(|grant| is_made_for(grant, call)) {
            continue;
        }
        let grant = Grant {
            id: tx.random.id("grant"),
            agent: call.agent.clone(),
            subject: call.subject.clone(),
            granted_at: tx.now,
            expires_at,
            window,
            constraint: constraint.cloned(),
            agent_constraint: call.constraint.clone(),
        };
        if grants.iter().all(|other| other.agent != call.agent) {
            tx.manifest_changed(Audience::Agent(call.agent.clone()));
        }
        tx.change(Change::PutGrant(grant.clone().into()));
        grants.push(grant);
    }
    grants
}

fn is_made_for(grant: &Grant, call: &CallRecord) -> bool {
    (&grant.agent, &grant.subject, &grant.agent_constraint)
        == (&call.agent, &call.subject, &call.constraint)
}

fn covers(ledger: &Ledger, grant: &Grant, call: &CallRecord) -> bool {
    let authorization = Authorization::Standing(grant);
    let is_within = || match &call.card {
        _ if authorization.constraints().next().is_none() => true,
        Some(card) => authorization.admits(ledger, &card.parsed_input()),
        None => false,
    };
    (&grant.agent, &grant.subject) == (&call.agent, &call.subject) && is_within()
}

/// Whether a new grant may approve a card that the owner did not name. It may not if its input is
/// on hold, it always asks, or it has no preview. Nor if its preview came late and is unseen, since
/// that may show an edit made meanwhile.
fn may_pass_unnamed(ledger: &Ledger, card: &[&CallRecord]) -> bool {
    let may_pass = |call: &&CallRecord| {
        cards::earlier(ledger, call).is_none()
            && !call.preview().is_some_and(|preview| preview.always_asks)
            && !call.card.as_ref().is_some_and(|card| {
                let has_parts = ledger.catalog.several_paths(call.capability()).is_some();
                has_parts
                    && has_denied_part(ledger, &call.agent, call.capability(), &card.parsed_input())
            })
    };
    let is_seen = |request: &String| last_seen(ledger, request) == ledger.calls.revision(request);
    card[0].request.as_ref().is_some_and(is_seen)
        && card.iter().all(may_pass)
        && cards::approval_blocker(ledger, card).is_none()
}

/// The owner has now approved this very call, which lifts the holds on its input. A hold from a
/// denial is lifted only by an approval with a window.
fn lift_holds(tx: &mut Transaction, call: &CallRecord, with_window: bool) {
    let Some(input) = call.input_digest else { return };
    for earlier in tx.ledger.calls.of_input(&call.agent, call.capability(), Some(input)) {
        if earlier.hold.is_some_and(|hold| with_window || hold != Hold::Denied) {
            update::put(tx, CallRecord { hold: None, ..earlier.clone() });
        }
    }
}

fn approved(
    tx: &Transaction,
    call: &CallRecord,
    decision: OwnerDecision,
    grant: Option<&Grant>,
) -> CallRecord {
    let capability = tx.ledger.catalog.capability(call.capability());
    let is_outside = (decision.constraint.as_ref().zip(call.card.as_ref()))
        .is_some_and(|(limit, card)| !limit.holds(&card.parsed_input(), capability.as_deref()));
    let call = CallRecord { decision: Some(decision), ..call.clone() };
    let for_an_hour = |state| CallRecord {
        expires_at: tx.now + APPROVAL_LIFE,
        ..update::settled(tx, &call, state)
    };
    match grant {
        _ if is_outside => {
            let reason = "The call is outside the constraint that came with its approval.".into();
            update::settled(tx, &call, CallState::Expired { reason })
        }
        _ if call.subject.verb.has_effect() && call.card.is_some() => {
            CallRecord { card: call.card.clone(), ..for_an_hour(CallState::Approved) }
        }
        // Even under a window, the call on the card is held to its fingerprint.
        Some(grant) if call.fingerprint.is_some() => {
            CallRecord { expires_at: grant.expires_at, ..for_an_hour(CallState::Allowed) }
        }
        Some(_) if call.card.is_none() => update::settled(tx, &call, CallState::Spent),
        // The read on the card runs on its own approval, so that its audit row names the request.
        _ => for_an_hour(CallState::Allowed),
    }
}
