//! What may authorize a call: its own record first, then standing grants and unspent approvals.

use plexus_protocol::{capability::BATCH_OP, limits::SETTLED_LIFE};
use plexus_wire::{Hold, Window};
use serde_json::Value;

use crate::{
    CallRecord, CallState, Constraint, Digest, Grant, GrantSubject, Ledger, Transaction,
    prelude::*, source_of,
};

/// Something that the owner has allowed.
#[derive(Clone, Copy)]
pub enum Authorization<'a> {
    Standing(&'a Grant),
    Once(&'a CallRecord),
}

/// What the ledger holds for a call.
pub enum CallLookup<'a> {
    /// The identical call waits for the owner.
    Waiting(&'a CallRecord),
    /// The identical call is approved, or runs with no caller in the foreground.
    UnderWay(&'a CallRecord),
    /// The identical call has an answer that no caller has had.
    Answered(&'a CallRecord),
    /// It is a new call. These authorize it, best first. If it is on hold, no grant of any kind does.
    New { found: Vec<Authorization<'a>>, is_held: bool },
}

/// An authorization, and the agent's own constraint on its use.
pub type Constrained<'a> = (Authorization<'a>, Option<&'a Constraint>);

/// Looks up a call or, without an input, a request for any call of the capability.
pub fn look_up<'a>(
    tx: &Transaction<'a>,
    agent: &str,
    capability: &str,
    input: Option<&Value>,
) -> CallLookup<'a> {
    let (ledger, now) = (tx.ledger, tx.now);
    let (mut usable, mut needs_reapproval) = (Vec::new(), false);
    let records = |digest| ledger.calls.of_input(agent, capability, digest);
    // An input may be megabytes, so it is hashed only if there is a record to compare it with.
    let has_digests =
        ledger.calls.of_capability(agent, capability).any(|it| it.input_digest.is_some());
    let digest = input.filter(|_| has_digests).map(Digest::of_json);
    for call in digest.into_iter().flat_map(|digest| records(Some(digest))) {
        match call.state {
            CallState::Waiting => return CallLookup::Waiting(call),
            CallState::Approved | CallState::Running if !call.delivered => {
                return CallLookup::UnderWay(call);
            }
            _ if call.has_undelivered_answer() => return CallLookup::Answered(call),
            CallState::Allowed => usable.push(Authorization::Once(call)),
            _ => needs_reapproval |= call.hold.is_some(),
        }
    }
    let is_held = needs_reapproval
        || input.is_some_and(|input| has_denied_part(ledger, agent, capability, input));
    if !is_held {
        let grants = ledger.grants_of(agent).filter(|g| g.subject.capability == capability);
        let for_any_input = records(None).filter(|call| call.state == CallState::Allowed);
        usable.extend(grants.map(Authorization::Standing));
        usable.extend(for_any_input.map(Authorization::Once));
    }
    usable.retain(|it| now < it.expires_at() && input.is_none_or(|input| it.admits(ledger, input)));
    CallLookup::New { found: usable, is_held }
}

/// Whether it is a batch with a change that the owner has denied as a call of its own.
pub fn has_denied_part(ledger: &Ledger, agent: &str, capability: &str, input: &Value) -> bool {
    let Some(batch) = ledger.catalog.several_paths(capability).filter(|it| it.batch.is_some())
    else {
        return false;
    };
    let denied = ledger.calls.of_agent(agent).filter(|call| call.hold == Some(Hold::Denied));
    let denied =
        BTreeSet::from_iter(denied.filter_map(|it| Some((it.capability(), it.input_digest?))));
    let is_denied = |part: &Value| {
        let mut input = part.clone();
        let op = input.as_object_mut().and_then(|it| it.remove(BATCH_OP)).unwrap_or_default();
        let id = format!("{}.{}", source_of(capability), op.as_str().unwrap_or_default());
        denied.contains(&(id.as_str(), Digest::of_json(&input)))
    };
    !denied.is_empty() && batch.parts(input).iter().any(is_denied)
}

/// An agent's standing grants and unspent approvals.
pub fn all_of<'a>(
    tx: &Transaction<'a>,
    agent: &str,
) -> impl Iterator<Item = Authorization<'a>> + use<'a> {
    let (ledger, now) = (tx.ledger, tx.now);
    let calls = ledger.calls.of_agent(agent);
    let once = calls.filter(|call| call.state == CallState::Allowed && call.grant().is_none());
    let all =
        ledger.grants_of(agent).map(Authorization::Standing).chain(once.map(Authorization::Once));
    all.filter(move |authorization| now < authorization.expires_at())
}

impl<'a> Authorization<'a> {
    /// The id of the grant or of the call's record.
    pub fn id(self) -> &'a str {
        match self {
            Self::Standing(grant) => &grant.id,
            Self::Once(call) => &call.id,
        }
    }

    pub fn subject(self) -> &'a GrantSubject {
        match self {
            Self::Standing(grant) => &grant.subject,
            Self::Once(call) => &call.subject,
        }
    }

    pub fn is_standing(self) -> bool {
        matches!(self, Self::Standing(_))
    }

    pub fn is_bound_to_an_input(self) -> bool {
        matches!(self, Self::Once(call) if call.input_digest.is_some())
    }

    pub fn granted_at(self) -> Time {
        match self {
            Self::Standing(grant) => grant.granted_at,
            Self::Once(call) => call.changed_at,
        }
    }

    pub fn expires_at(self) -> Time {
        match self {
            Self::Standing(grant) => grant.expires_at,
            Self::Once(call) => call.expires_at.min(call.changed_at + SETTLED_LIFE),
        }
    }

    pub fn window(self) -> Window {
        match self {
            Self::Standing(grant) => grant.window,
            Self::Once(_) => Window::Once,
        }
    }

    pub fn constraints(self) -> impl Iterator<Item = &'a Constraint> + Clone {
        let parts = match self {
            Self::Standing(grant) => [grant.constraint.as_ref(), grant.agent_constraint.as_ref()],
            Self::Once(call) => call.constraints(),
        };
        parts.into_iter().flatten()
    }

    pub fn admits(self, ledger: &Ledger, input: &Value) -> bool {
        let capability = || ledger.catalog.capability(&self.subject().capability);
        self.constraints().all(|constraint| constraint.holds(input, capability().as_deref()))
    }
}
