//! Previews on cards. A preview that comes after its card was made can fill in a missing one, but
//! never replaces the fingerprint of the one that the owner saw.

use plexus_protocol::{
    call::CallConstraints,
    failure::{Failure, Reason},
    preview::{PreviewOutcome, split_fingerprint},
};
use serde_json::value::RawValue;

use super::update;
use crate::{
    CallRecord, CapabilityRef, Card, Change, Digest, Obstacle, Transaction, bounds, prelude::*,
};

/// A source's answer to a request for a preview. The error says why the call could not succeed.
pub type PreviewResult = Result<Arc<PreviewOutcome>, String>;

/// What a preview is asked for. Only one for a card has a picture, which is slow to take and may
/// scroll the page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreviewUse {
    Card,
    /// To compare with the preview that a card has.
    Comparison,
    /// To learn whether a background call is on a granted site.
    SiteCheck,
}

impl PreviewUse {
    pub fn for_waiting(call: &CallRecord) -> Self {
        if call.has_its_preview() { Self::Comparison } else { Self::Card }
    }
}

/// What is known of a call when its card is made.
#[derive(Clone)]
pub struct PreparedCard {
    pub key: CallKey,
    pub made_for: PreviewUse,
    pub input: Arc<RawValue>,
    /// `None` if the source has yet to answer.
    pub preview: Option<PreviewResult>,
}

impl PreparedCard {
    pub fn always_asks(&self) -> bool {
        matches!(&self.preview, Some(Ok(outcome)) if outcome.preview.always_asks)
    }

    pub fn site(&self) -> Option<&String> {
        self.preview.as_ref()?.as_ref().ok()?.preview.site.as_ref()
    }

    /// Why the call would be refused, if the agent may know that. The call then gets no card.
    pub fn refusal(&self) -> Option<&Failure> {
        self.preview.as_ref()?.as_ref().ok()?.refusal.as_ref()
    }
}

/// What a source needs to preview a call.
pub struct PreviewRequest {
    pub key: CallKey,
    pub made_for: PreviewUse,
    pub bounds: CallConstraints,
    pub input: Arc<RawValue>,
}

/// Finds a call's card, whether or not it had one when the preview began.
#[derive(Clone)]
pub struct CallKey {
    pub agent: String,
    pub capability: CapabilityRef,
    pub input: Digest,
}

impl CallKey {
    /// Whether the source still has the settings under which the preview was asked for.
    pub fn is_for(&self, now: &CapabilityRef) -> bool {
        self.capability.source.settings_digest == now.source.settings_digest
    }
}

/// Which waiting calls to preview again.
pub enum CardSelection {
    All,
    Requests(BTreeSet<String>),
    WithoutPreview,
}

/// The selected calls, as far as they can be previewed now.
pub fn select(tx: &Transaction, selection: &CardSelection) -> Vec<PreviewRequest> {
    let ledger = tx.ledger;
    let is_selected = |call: &&CallRecord| match selection {
        _ if ledger.paused => false,
        CardSelection::All => true,
        CardSelection::Requests(ids) => call.request.as_ref().is_some_and(|id| ids.contains(id)),
        CardSelection::WithoutPreview => !call.has_its_preview(),
    };
    let request = |call: &CallRecord| {
        let capability = ledger.offered_to(&call.agent, call.capability())?;
        let limit = ledger.owner_constraint(&call.agent, call.capability());
        Some(PreviewRequest {
            made_for: PreviewUse::for_waiting(call),
            bounds: bounds(tx, &call.agent, &capability, limit.into_iter().chain(&call.constraint)),
            key: CallKey { agent: call.agent.clone(), capability, input: call.input_digest? },
            input: call.card.as_ref()?.input.clone(),
        })
    };
    ledger.calls.cards().into_iter().flatten().filter(is_selected).filter_map(request).collect()
}

/// Decides who learns of a source's answer: the outer error goes to the agent, and the rest on the
/// card. A failure could tell the agent about data that it has no grant for, so most go on the card.
pub fn screen_preview(
    capability: &CapabilityRef,
    agent_has_read_target: bool,
    answer: Result<PreviewOutcome, Failure>,
) -> Result<PreviewResult, Refusal> {
    match answer {
        Ok(PreviewOutcome { refusal: Some(failure), tells_agent: false, .. })
            if !agent_has_read_target =>
        {
            Ok(Err(failure.message))
        }
        Ok(outcome) => Ok(Ok(outcome.into())),
        Err(failure) => match failure.reason {
            Reason::Unavailable => Err(failure.into()),
            // Only the worker applies a listed tool's schema, which the agent knows already.
            Reason::InvalidInput if capability.pinned().is_some() => Err(failure.into()),
            _ => Ok(Err(failure.message)),
        },
    }
}

/// Applies a preview that came late, or that the owner asked for again.
pub fn arrive(tx: &mut Transaction, key: &CallKey, found: &PreviewResult) {
    let (ledger, id) = (tx.ledger, key.capability.id());

    let mut calls = ledger.calls.of_input(&key.agent, &id, Some(key.input));
    if let Some(call) = calls.find(|call| call.is_waiting())
        && ledger.catalog.capability(&id).is_some_and(|now| key.is_for(&now))
        // A pause kills the worker, and the resulting failure says nothing about the call.
        && !ledger.paused
    {
        apply(tx, call, found);
    }
}

/// Whether the target is no longer what the card shows.
pub fn has_changed(call: &CallRecord, found: &PreviewResult) -> bool {
    let differs = |now: &Option<String>| {
        let [now, then] =
            [now, &call.fingerprint].map(|it| Some(split_fingerprint(it.as_ref()?).0));
        now != then
    };
    call.has_its_preview() && found.as_ref().is_ok_and(|now| differs(&now.fingerprint))
}

pub fn apply(tx: &mut Transaction, call: &CallRecord, found: &PreviewResult) {
    let (Some(card), Some(request)) = (&call.card, &call.request) else { return };
    let changed = has_changed(call, found).then_some(Obstacle::Changed);
    let found = match found.as_deref() {
        Ok(PreviewOutcome { refusal: Some(failure), .. }) => Err(failure.message.clone()),
        other => other.map_err(String::clone),
    };
    if call.has_its_preview() {
        let obstacle = changed.or(found.err().map(Obstacle::CannotRun));
        if obstacle != call.obstacle {
            tx.change(Change::Obstacle { call: call.id.clone(), obstacle });
            update::announce_card(tx, call);
        }
        return;
    }
    let preview = Some(found.clone().map(|shown| shown.preview.clone().into()));
    if preview != card.preview {
        update::announce_pending(tx, request, &call.agent);
        let filled = CallRecord {
            card: Some(Card { preview, ..card.clone() }),
            fingerprint: found.ok().and_then(|shown| shown.fingerprint.clone()),
            revision: call.revision.wrapping_add(1),
            ..call.clone()
        };
        update::put(tx, filled);
    }
}
