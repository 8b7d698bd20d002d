//! Requests as the owner sees them: the card before the decision, and the outcome after it.

use plexus_protocol::{
    failure::Reason,
    preview::{Picture, Preview},
};
use plexus_wire::{
    CardCall, CardList, CardOutcome, CardResult, CardScope, CardView, EarlierCall, Hold,
    ObstacleCode, ObstacleView, OutcomeState, RequestState,
};
use serde_json::{
    json,
    value::{RawValue, to_raw_value},
};

use super::{sites, views};
use crate::{
    CallEnd, CallRecord, CallState, Change, Ledger, Obstacle, OutputFlag, Transaction, clip,
    prelude::*,
};

const MASK: &str = "••••••••";
const NO_PREVIEW_YET: &str = "The source has not given its preview yet.";
const UNKNOWN_INPUT: &str = "The input is unknown: the agent did not say what it will send, so an approval covers any input.";

/// How much of each call a card shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CardDetail {
    /// No input and no preview.
    Brief,
    /// All but a password.
    Masked,
    Revealed,
}

/// A card that a decision was about.
pub struct DecidedCard {
    pub request: String,
    /// The owner did not name it, but the decision's window or site covers it.
    pub by_window: bool,
}

/// What the owner waits for before hearing how some requests stand.
#[derive(Clone, Copy)]
pub enum WaitFor {
    Nothing,
    /// Their approved calls. A background run ends the wait: it may take minutes, and holds up the
    /// calls behind it as long.
    ApprovedCalls,
    AllCalls,
}

/// Newest first. A brief list has no inputs or previews, so it never counts as `seen`.
pub fn list(tx: &mut Transaction, detail: CardDetail, seen: bool) -> CardList<Arc<RawValue>> {
    let ledger = tx.ledger;
    let cards = ledger.calls.cards();
    if seen && detail != CardDetail::Brief {
        let requests = cards.iter().filter_map(|card| card[0].request.as_ref());
        let seen = requests.map(|request| (request.clone(), ledger.calls.revision(request)));
        tx.change(Change::Seen(seen.collect()));
    }
    let pending = cards.iter().rev().map(|card| view(tx, card, detail)).collect();
    CardList { pending, paused: ledger.paused }
}

pub fn show(
    tx: &Transaction,
    id: &str,
    detail: CardDetail,
) -> Result<CardView<Arc<RawValue>>, Refusal> {
    match tx.ledger.calls.card(id).as_slice() {
        [] => Err(not_waiting(id)),
        calls => Ok(view(tx, calls, detail)),
    }
}

/// The picture of the card's call of this capability, or else its first.
pub fn picture(tx: &Transaction, id: &str, capability: Option<&str>) -> Result<Picture, Refusal> {
    let card = tx.ledger.calls.card(id);
    if card.is_empty() {
        return Err(not_waiting(id));
    }
    let mut calls = card.iter().filter(|call| capability.is_none_or(|id| call.capability() == id));
    let picture = calls.find_map(|call| call.preview()?.picture.clone());
    picture.ok_or_else(|| Refusal::not_found("This card has no picture."))
}

/// With one call, its input and preview stand at the top level. With several, in each scope.
fn view(tx: &Transaction, calls: &[&CallRecord], detail: CardDetail) -> CardView<Arc<RawValue>> {
    let (ledger, first) = (tx.ledger, calls[0]);
    let (at_top, in_scope) = match calls {
        [_] => (detail, CardDetail::Brief),
        _ => (CardDetail::Brief, detail),
    };
    let scope = |call: &&CallRecord| CardScope {
        id: call.capability().to_owned(),
        verbs: [call.subject.verb],
        constraint: call.constraint.as_ref().map(|constraint| json!(constraint)),
        input_unknown: call.input_digest.is_none(),
        call: input_and_preview(ledger, call, in_scope),
    };
    let pending_id = first.request.clone().unwrap_or_default();
    CardView {
        revision: ledger.calls.revision(&pending_id),
        pending_id,
        kind: "grant".into(),
        state: RequestState::Pending,
        created_at: first.created_at,
        expires_at: first.expires_at,
        agent_id: first.agent.clone(),
        capabilities: calls.iter().map(|call| call.capability().to_owned()).collect(),
        pending_narration: calls.iter().map(|c| views::narration(&ledger.catalog, c)).collect(),
        agent_purpose: first.purpose.clone(),
        requested_trust_window: first.requested_window,
        warning: calls.iter().any(|c| c.input_digest.is_none()).then(|| UNKNOWN_INPUT.into()),
        agent_waiting: calls.iter().any(|call| tx.waiters.count_for(call) > 0),
        obstacle: approval_blocker(ledger, calls)
            .or_else(|| calls.iter().find_map(|c| later_obstacle(c))),
        earlier: calls.iter().find_map(|call| earlier(ledger, call)),
        recently_read: None,
        site_offer: (detail != CardDetail::Brief).then(|| sites::offer_view(tx, calls)).flatten(),
        call: input_and_preview(ledger, first, at_top),
        scopes: calls.iter().map(scope).collect(),
    }
}

fn input_and_preview(
    ledger: &Ledger,
    call: &CallRecord,
    detail: CardDetail,
) -> CardCall<Arc<RawValue>> {
    let Some(card) = call.card.as_ref().filter(|_| detail != CardDetail::Brief) else {
        return CardCall {
            masked_input: None,
            input: None,
            preview: None,
            has_picture: false,
            preview_error: None,
        };
    };
    let (preview, preview_error) = match card.preview.clone() {
        Some(Ok(preview)) => (Some(preview), None),
        Some(Err(cause)) => (None, Some(cause)),
        None => (None, Some(NO_PREVIEW_YET.into())),
    };
    // Until a preview says that the field is not a password, it may be one.
    let masks =
        detail == CardDetail::Masked && preview.as_ref().is_none_or(|preview| preview.masked);
    let password = ledger.catalog.password_input(call.capability()).filter(|_| masks);
    let masked = |field| {
        let mut input = card.parsed_input();
        input.get_mut(field).into_iter().for_each(|value| *value = MASK.into());
        to_raw_value(&input).expect("a value always serializes").into()
    };
    let input = Some(password.map_or_else(|| card.input.clone(), masked));
    let has_picture = preview.as_ref().is_some_and(|preview| preview.picture.is_some());
    let preview = preview.map(|preview| match has_picture {
        true => Preview { picture: None, ..Preview::clone(&preview) }.into(),
        false => preview,
    });
    CardCall {
        masked_input: password.map(String::from),
        input,
        preview,
        has_picture,
        preview_error,
    }
}

fn obstacle(code: ObstacleCode, message: impl Into<String>) -> Option<ObstacleView> {
    Some(ObstacleView { code, message: message.into() })
}

pub fn approval_blocker(ledger: &Ledger, calls: &[&CallRecord]) -> Option<ObstacleView> {
    calls.iter().find_map(|call| match call.card.as_ref().map(|card| &card.preview) {
        _ if ledger.paused => {
            obstacle(ObstacleCode::Paused, "Plexus is paused. Resume it to approve.")
        }
        _ if ledger.offered_to(&call.agent, call.capability()).is_none() => obstacle(
            ObstacleCode::NotOffered,
            format!("It cannot run: {} is hidden, or its source is off.", call.capability()),
        ),
        Some(None) => obstacle(ObstacleCode::PreviewPending, NO_PREVIEW_YET),
        Some(Some(Err(cause))) => {
            obstacle(ObstacleCode::PreviewFailed, format!("It cannot run: {cause}"))
        }
        Some(Some(Ok(_))) | None => None,
    })
}

/// The call is checked again when it runs, so this does not block an approval.
fn later_obstacle(call: &CallRecord) -> Option<ObstacleView> {
    match call.obstacle.as_ref()? {
        Obstacle::Changed => obstacle(
            ObstacleCode::Changed,
            "It can no longer run: its target has changed since this preview was made.",
        ),
        Obstacle::CannotRun(cause) => {
            obstacle(ObstacleCode::CannotRun, format!("It can no longer run: {cause}"))
        }
    }
}

/// The identical earlier call that has put this input on hold, if there is one.
pub fn earlier(ledger: &Ledger, call: &CallRecord) -> Option<EarlierCall> {
    let identical = ledger.calls.of_input(&call.agent, call.capability(), Some(call.input_digest?));
    let held = identical.filter_map(|earlier| Some((earlier.hold?, earlier)));
    let (outcome, earlier) = held.max_by_key(|(hold, earlier)| (*hold, earlier.changed_at))?;
    let reason =
        if let CallState::Denied { reason } = &earlier.state { reason.clone() } else { None };
    let message = match outcome {
        Hold::Denied => "You denied this same call before.",
        Hold::Changed => {
            "The target changed after the agent first sent this call, and it has sent the same again. It may undo that change."
        }
        Hold::Ran => "This same call has run before, so approving it would do it again.",
    };
    Some(EarlierCall { outcome, at: earlier.changed_at, reason, message: message.into() })
}

/// How these requests stand, or `None` while the wait goes on. Those that are unknown or no longer
/// kept are left out.
pub fn progress(tx: &Transaction, cards: &[DecidedCard], wait: WaitFor) -> Option<Vec<CardResult>> {
    let calls_of = |card: &DecidedCard| tx.ledger.calls.of_request(&card.request);
    // This is asked again after each call's end. They end in order, so the last is open longest.
    let mut calls = cards.iter().rev().flat_map(calls_of);
    let is_own_run = |call: &CallRecord| {
        let is_on = |card: &DecidedCard| call.request.as_ref() == Some(&card.request);
        call.in_background && call.state == CallState::Running && cards.iter().any(is_on)
    };
    let goes_on = match wait {
        WaitFor::Nothing => false,
        WaitFor::ApprovedCalls => {
            calls.any(CallRecord::is_under_way) && !tx.ledger.calls.unsettled().any(is_own_run)
        }
        WaitFor::AllCalls => calls.any(|call| call.is_waiting() || call.is_under_way()),
    };
    let result = |card: &DecidedCard| {
        let outcome = calls_of(card).map(outcome_of).min_by_key(|outcome| outcome.state)?;
        Some(CardResult { pending_id: card.request.clone(), by_window: card.by_window, outcome })
    };
    (!goes_on).then(|| cards.iter().filter_map(result).collect())
}

fn outcome_of(call: &CallRecord) -> CardOutcome {
    let audit_id = || call.end()?.audit_id.clone();
    let plain = |state| CardOutcome { state, message: None, reason: None, audit_id: audit_id() };
    let with_message =
        |state, message: &str| CardOutcome { message: Some(message.into()), ..plain(state) };
    match &call.state {
        CallState::Waiting => plain(OutcomeState::Waiting),
        CallState::Approved => plain(OutcomeState::Queued),
        CallState::Running => plain(OutcomeState::Running),
        CallState::Allowed | CallState::Spent => plain(OutcomeState::Allowed),
        CallState::Denied { .. } => plain(OutcomeState::Denied),
        CallState::Withdrawn => plain(OutcomeState::Withdrawn),
        CallState::Expired { reason } => with_message(OutcomeState::Expired, reason),
        CallState::Ended(CallEnd { failure: Some(failure), .. }) => {
            let is_unknown = failure.reason == Reason::OutcomeUnknown;
            let state = if is_unknown { OutcomeState::Unknown } else { OutcomeState::Failed };
            CardOutcome { reason: Some(failure.reason), ..with_message(state, &failure.message) }
        }
        CallState::Ended(CallEnd { flag: Some(OutputFlag::ProgramFailed), .. }) => with_message(
            OutcomeState::Failed,
            "It ran, and its program reported a failure to the agent.",
        ),
        CallState::Ended(CallEnd { flag: Some(OutputFlag::RecordedOnly), .. }) => {
            with_message(OutcomeState::Done, "Recorded, not run: Real launch is off.")
        }
        CallState::Ended(_) => plain(OutcomeState::Done),
    }
}

pub fn not_waiting(id: &str) -> Refusal {
    let id = clip(id, 80);
    Refusal::not_found(format!("No request with the id {id} is waiting. See `plexus approvals`."))
}
