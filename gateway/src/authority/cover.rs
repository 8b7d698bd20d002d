//! What the owner has allowed: standing grants and unspent approvals, seen as one kind of thing.

use std::cell::OnceCell;

use serde_json::Value;

use super::{
    Ledger,
    constraint::Constraint,
    records::{Approval, Ask, Grant, Request, Subject},
    window::Window,
};
use crate::{clock::Time, credential::Digest, json::canonical_digest};

#[derive(Clone, Copy)]
pub enum Cover<'a> {
    Standing(&'a Grant),
    Once { request: &'a Request, ask: &'a Ask, approval: &'a Approval },
}

/// An input whose digest is computed only if an approval needs it.
pub struct Input<'a> {
    pub value: &'a Value,
    digest: OnceCell<Digest>,
}

impl<'a> Input<'a> {
    pub fn new(value: &'a Value) -> Self {
        Self { value, digest: OnceCell::new() }
    }

    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| canonical_digest(self.value))
    }
}

/// An agent's live covers, standing grants first.
pub fn covers<'a>(
    ledger: &'a Ledger,
    now: Time,
    agent: &str,
) -> impl Iterator<Item = Cover<'a>> + use<'a> {
    let once = ledger.requests_of(agent).flat_map(|request| {
        let unspent = move |ask: &'a Ask| {
            Some(Cover::Once { request, ask, approval: ask.approval.as_ref()? })
        };
        request.asks.iter().filter_map(unspent)
    });
    ledger.grants_of(agent).map(Cover::Standing).chain(once).filter(move |c| now < c.expires_at())
}

impl<'a> Cover<'a> {
    /// The id of the grant or of the request.
    pub fn id(self) -> &'a str {
        match self {
            Self::Standing(grant) => &grant.id,
            Self::Once { request, .. } => &request.id,
        }
    }

    pub fn subject(self) -> &'a Subject {
        match self {
            Self::Standing(grant) => &grant.subject,
            Self::Once { ask, .. } => &ask.subject,
        }
    }

    pub fn is_for(self, capability: &str) -> bool {
        self.subject().capability == capability
    }

    pub fn is_standing(self) -> bool {
        matches!(self, Self::Standing(_))
    }

    pub fn granted_at(self) -> Time {
        match self {
            Self::Standing(grant) => grant.granted_at,
            Self::Once { request, .. } => request.changed_at,
        }
    }

    pub fn expires_at(self) -> Time {
        match self {
            Self::Standing(grant) => grant.expires_at,
            Self::Once { request, .. } => request.expires_at,
        }
    }

    pub fn window(self) -> Window {
        match self {
            Self::Standing(grant) => grant.window,
            Self::Once { .. } => Window::Once,
        }
    }

    pub fn constraints(self) -> impl Iterator<Item = &'a Constraint> {
        let parts = match self {
            Self::Standing(grant) => [grant.constraint.as_ref(), grant.asked.as_ref()],
            Self::Once { ask, approval, .. } => {
                [approval.constraint.as_ref(), ask.constraint.as_ref()]
            }
        };
        parts.into_iter().flatten()
    }

    pub fn is_bound_to_an_input(self) -> bool {
        matches!(self, Self::Once { ask, .. } if ask.input_digest.is_some())
    }

    pub fn admits(self, input: &Input) -> bool {
        let same_input = match self {
            Self::Standing(_) => true,
            Self::Once { ask, .. } => ask.input_digest.is_none_or(|seen| seen == input.digest()),
        };
        same_input && self.constraints().all(|constraint| constraint.holds(input.value))
    }
}
