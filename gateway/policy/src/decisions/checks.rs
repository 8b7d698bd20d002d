//! The checks that every call must pass, whatever grant or approval it has.

use plexus_protocol::{
    call::CallConstraints,
    capability::{BATCH_OP, Capability},
    exclusion::Excludable,
    failure::Reason,
    limits::NOTE_CHARS,
};
use plexus_wire::Window;
use serde_json::{Value, json};

use super::authorization::Authorization;
use crate::{
    CapabilityRef, Constraint, Ledger, RefusalCause, ScopedToken, Source, Transaction, prelude::*,
    source_of,
};

/// The same words for an id that is unknown, hidden or outside the subset.
pub const NOT_OFFERED: &str =
    "No capability with this id is offered to you. GET /manifest lists those that are.";
pub const PAUSED: &str = "The owner has paused Plexus, so no call runs until they resume it.";

/// One call, as an agent sent it.
#[derive(Default)]
pub struct Invocation {
    /// Of the capability.
    pub id: String,
    pub input: Value,
    pub metadata: CallMetadata,
    /// It counts as a background run, whose result is kept under its id.
    pub in_background: bool,
    /// The caller gets the run's id in place of the result, which then counts as delivered.
    pub takes_run_id: bool,
    /// See [`Call::result_bytes`](plexus_protocol::call::Call::result_bytes).
    pub result_bytes: Option<usize>,
}

/// What comes with a call besides its input. The owner sees it, and no permission depends on it.
#[derive(Clone, Default)]
pub struct CallMetadata {
    pub purpose: Option<String>,
    pub window: Option<Window>,
    /// See [`CallRecord::order`](crate::CallRecord::order).
    pub order: u64,
}

/// What a source's validator said of an input. It is a source's code, so the gateway runs it.
#[derive(Clone)]
pub struct Validation {
    /// The kind of source that judged. The id may belong to another kind by the time of a decision.
    pub kind: &'static str,
    pub result: Result<(), Refusal>,
}

pub fn not_paused(ledger: &Ledger) -> Result<(), Refusal> {
    if ledger.paused { Err(Refusal::new(Code::Paused, PAUSED)) } else { Ok(()) }
}

/// Only the holder of a token for a hidden capability is told that it is hidden.
pub fn offered(
    ledger: &Ledger,
    agent: &str,
    token: Option<&ScopedToken>,
    id: &str,
) -> Result<CapabilityRef, Refusal> {
    not_paused(ledger)?;
    let in_token = || token.is_some_and(|token| token.scopes.iter().any(|s| s.capability == id));
    ledger.offered_to(agent, id).ok_or_else(|| {
        if ledger.unexposed.contains(id) && in_token() {
            Refusal::new(Code::CapabilityUnexposed, "The owner has switched this capability off.")
        } else {
            Refusal::not_found(NOT_OFFERED)
        }
    })
}

/// Which of the owner's choices refuses this call, if any does.
pub fn refusal_cause(
    ledger: &Ledger,
    agent: &str,
    id: &str,
    input: &Value,
) -> Option<RefusalCause> {
    let is_off = ledger.catalog.source(source_of(id)).is_some_and(|source| !source.config.enabled);
    Some(match ledger.catalog.capability(id) {
        None if is_off => RefusalCause::SourceOff,
        None => RefusalCause::NoSuchCapability,
        Some(_) if !ledger.agents.get(agent)?.subset.contains(id) => RefusalCause::NotGiven,
        Some(_) if ledger.unexposed.contains(id) => RefusalCause::Hidden,
        Some(capability) => {
            within_owner_constraint(ledger, agent, &capability, input).err()?;
            RefusalCause::OutsideLimits
        }
    })
}

/// `None` if this capability's validator has yet to see the input.
pub fn valid_input(
    capability: &CapabilityRef,
    input: &Value,
    validation: Option<&Validation>,
) -> Option<Result<(), Refusal>> {
    if !input.is_object() {
        let refusal = Refusal::invalid("`input` must be a JSON object.");
        return Some(Err(Refusal { reason: Some(Reason::InvalidInput), ..refusal }));
    }
    validation.filter(|v| v.kind == capability.source.kind.name).map(|v| v.result.clone())
}

/// Each part of a batch must also be a call that the agent could make by itself.
pub fn within_owner_constraint(
    ledger: &Ledger,
    agent: &str,
    capability: &CapabilityRef,
    input: &Value,
) -> Result<(), Refusal> {
    let refused = |message| Err(Refusal::new(Code::GrantRequired, message));
    let broken_limit = |capability: &CapabilityRef, input| {
        let limit = ledger.owner_constraint(agent, &capability.id());
        limit.filter(|limit| !limit.holds_on(capability, input)).map(|limit| json!(limit))
    };
    if let Some(limit) = broken_limit(capability, input) {
        return refused(format!(
            "The input is outside the constraint that the owner set for you: {limit}"
        ));
    }
    let Some(batch) = capability.several_paths.filter(|it| it.batch.is_some()) else {
        return Ok(());
    };
    for (number, part) in (1..).zip(batch.parts(input)) {
        let op = part[BATCH_OP].as_str().unwrap_or_default();
        let id = format!("{}.{op}", capability.source.id());
        let Some(own) = ledger.offered_to(agent, &id) else {
            return refused(format!("Change {number} needs {id}, which is not offered to you."));
        };
        if let Some(limit) = broken_limit(&own, part) {
            return refused(format!(
                "Change {number} is outside the constraint that the owner set on {id}: {limit}"
            ));
        }
    }
    Ok(())
}

/// The parts of a call's constraints that only the worker can check. The gateway adds the
/// exclusions as it sends the call, since it must first see that they are still in place.
pub fn bounds<'a>(
    tx: &Transaction,
    agent: &str,
    capability: &CapabilityRef,
    constraints: impl IntoIterator<Item = &'a Constraint>,
) -> CallConstraints {
    let mut bounds = match capability.verb.has_effect() {
        true if capability.may_need_approval => change_bounds(tx, agent, capability),
        true => CallConstraints::default(),
        false => listing_bounds(tx.ledger, agent, &capability.source),
    };
    if capability.checks_origins {
        add_standing_origins(&mut bounds, tx, agent, &capability.source);
    }
    constraints.into_iter().for_each(|constraint| constraint.add_to(&mut bounds, capability));
    bounds
}

/// A grant with a limit on its input is left out, since it may not cover what an action does.
fn add_standing_origins(
    bounds: &mut CallConstraints,
    tx: &Transaction,
    agent: &str,
    source: &Source,
) {
    let ledger = tx.ledger;
    for grant in tx.live_grants_of(agent) {
        let (id, granted) = (&grant.subject.capability, Authorization::Standing(grant));
        let offered = ledger.offered_to(agent, id);
        let Some(other) = offered.filter(|it| it.source.id() == source.id()) else { continue };
        let limits =
            Vec::from_iter(granted.constraints().chain(ledger.owner_constraint(agent, id)));
        if limits.iter().all(|limit| limit.only_limits_paths(&other)) {
            let mut own = CallConstraints::default();
            limits.iter().for_each(|limit| limit.add_to(&mut own, &other));
            bounds.standing_origins.entry(other.name.clone()).or_default().push(own.origins);
        }
    }
}

/// What a change may quote in its answer, and the limits on the parts of a batch.
fn change_bounds(tx: &Transaction, agent: &str, change: &CapabilityRef) -> CallConstraints {
    let ledger = tx.ledger;
    let paths = |capability: &Capability, limits: &[&Constraint]| {
        let mut own = CallConstraints::default();
        limits.iter().for_each(|limit| limit.add_to(&mut own, capability));
        own.paths
    };
    let (source, mut bounds) = (&change.source, CallConstraints::default());
    // A vault's reads leave out the names that start with a dot.
    let shows_all = |other: &Source| {
        other.root().is_some_and(|root| source.root() == Some(root))
            && (other.excludable() == Some(Excludable::Folder)
                || source.excludable() == Some(Excludable::Vault))
    };
    for grant in tx.live_grants_of(agent) {
        let (id, granted) = (&grant.subject.capability, Authorization::Standing(grant));
        let Some(read) = ledger.offered_to(agent, id).filter(|it| it.reads_file) else { continue };
        let limits =
            Vec::from_iter(granted.constraints().chain(ledger.owner_constraint(agent, id)));
        if shows_all(&read.source) && limits.iter().all(|limit| limit.only_limits_paths(&read)) {
            bounds.readable.push(paths(&read, &limits));
        }
    }
    if change.several_paths.is_some_and(|it| it.batch.is_some()) {
        for op in &source.kind.capabilities {
            let limit = ledger.owner_constraint(agent, &format!("{}.{}", source.id(), op.name));
            bounds.paths_by_op.insert(op.name.clone(), paths(op, limit.as_slice()));
        }
    }
    bounds
}

/// A limit counts even while its read is out of the subset, or taking a read away would widen a
/// search.
pub fn listing_bounds(ledger: &Ledger, agent: &str, source: &Source) -> CallConstraints {
    let mut bounds = CallConstraints::default();
    for (id, limit) in ledger.agents.get(agent).into_iter().flat_map(|agent| &agent.constraints) {
        let name = id.strip_prefix(source.id()).and_then(|rest| rest.strip_prefix('.'));
        let mut reads = source.kind.capabilities.iter().filter(|it| !it.verb.has_effect());
        if let Some(read) = reads.find(|read| Some(&*read.name) == name) {
            limit.narrow_listings(&mut bounds, read);
        }
    }
    bounds
}

/// Refuses a constraint of the owner's that no call could meet.
pub fn satisfiable(
    id: &str,
    capability: &Capability,
    constraint: &Constraint,
) -> Result<(), Refusal> {
    constraint.check_satisfiable(capability).map_err(|cause| {
        let message = format!("The constraint on {id} can never pass: {cause}.");
        Refusal::new(Code::BadRequest, message)
    })
}

/// Refuses if the capability would ignore a constraint.
pub fn enforceable<'a>(
    capability: &Capability,
    mut constraints: impl Iterator<Item = &'a Constraint>,
) -> Result<(), Refusal> {
    if constraints.any(|constraint| constraint.is_misplaced_on(capability)) {
        let message =
            "Your grant has an `origins` constraint, which only a browser's page can meet.";
        return Err(Refusal::new(Code::GrantRequired, message));
    }
    Ok(())
}

pub fn checked_purpose(purpose: Option<String>) -> Result<Option<String>, Refusal> {
    if purpose.as_ref().is_some_and(|purpose| purpose.chars().count() > NOTE_CHARS) {
        return Err(Refusal::invalid(format!(
            "`purpose` is over the limit of {NOTE_CHARS} characters."
        )));
    }
    Ok(purpose.filter(|purpose| !purpose.trim().is_empty()))
}
