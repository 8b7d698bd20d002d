//! Opening a request: one card for the owner, with one call or several.

use plexus_protocol::limits::{PENDING_LIFE, PENDING_PER_AGENT};

use super::{delivery, previews::PreparedCard, update};
use crate::{
    AuditDetail, CallRecord, CapabilityRef, Card, Constraint, GrantSubject, Ledger, Transaction,
    decisions::checks::CallMetadata, prelude::*,
};

/// One call that the owner is to be asked about.
pub struct NewCall<'a> {
    pub capability: CapabilityRef,
    /// `None` if the agent did not say what it will send.
    pub card: Option<&'a PreparedCard>,
    pub constraint: Option<Constraint>,
    pub in_background: bool,
}

/// Refuses if the agent may have no further card.
pub fn check_room(ledger: &Ledger, agent: &str) -> Result<(), Refusal> {
    if ledger.calls.of_agent(agent).filter(|call| call.is_waiting()).count() < PENDING_PER_AGENT {
        return Ok(());
    }
    let message = format!(
        "You have reached the limit of {PENDING_PER_AGENT} pending approvals. Wait for the owner to decide some."
    );
    Err(Refusal::new(Code::RateLimited, message))
}

/// Makes one card of these calls, and returns their records.
pub fn open(
    tx: &mut Transaction,
    agent: &str,
    calls: Vec<NewCall>,
    metadata: &CallMetadata,
) -> Result<Vec<CallRecord>, Refusal> {
    check_room(tx.ledger, agent)?;
    delivery::make_room(tx, agent, calls.len());
    let request = tx.random.id("pend");
    let record = |(order, call): (u64, NewCall)| {
        let preview = call.card.and_then(|card| card.preview.clone());
        CallRecord {
            expires_at: tx.now + PENDING_LIFE,
            input_digest: call.card.map(|card| card.key.input),
            in_background: call.in_background,
            request: Some(request.clone()),
            purpose: metadata.purpose.clone(),
            requested_window: metadata.window,
            constraint: call.constraint,
            fingerprint: preview.clone().and_then(|shown| shown.ok()?.fingerprint.clone()),
            card: call.card.map(|prepared| Card {
                input: prepared.input.clone(),
                preview: preview.map(|shown| shown.map(|shown| shown.preview.clone().into())),
            }),
            ..CallRecord::new(
                tx.random.id("run"),
                agent,
                GrantSubject::of(&call.capability),
                order,
                tx.now,
            )
        }
    };
    let records: Vec<_> = (metadata.order..).zip(calls).map(record).collect();
    let detail = AuditDetail::Requested { purpose: metadata.purpose.as_deref() };
    tx.record_request(detail, &Vec::from_iter(&records));
    update::announce_pending(tx, &request, agent);
    records.iter().for_each(|record| update::put(tx, record.clone()));
    Ok(records)
}
