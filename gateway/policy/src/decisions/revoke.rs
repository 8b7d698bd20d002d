//! Every way in which authority ends: revoked by the owner, given up by the agent, or expired.

use plexus_wire::RevokeReply;

use super::{
    calls::{delivery, ending, running, update},
    identity, sites, tokens,
};
use crate::{
    Audience, AuditDetail, CallEnd, CallRecord, CallState, Change, Digest, Ledger, OutputFlag,
    Transaction, prelude::*,
};

/// How much is revoked of what one agent has for one capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RevocationExtent {
    Nothing,
    /// Calls that wait, and approvals whose call has not begun.
    Requests,
    /// Calls that wait, and standing grants and site grants, since a new grant replaces them.
    /// Approved calls still run.
    Grants,
    /// All of those, and calls that run on a record.
    Everything,
}

pub struct Revoked {
    jtis: Vec<String>,
    grant_removed: bool,
}

/// Revokes what `extent(agent, capability)` selects, and the tokens that point at it. Call it once
/// in a transaction: a second call would not see what the first did to a record.
pub fn matching(
    tx: &mut Transaction,
    cause: &str,
    extent: impl Fn(&str, &str) -> RevocationExtent,
) -> Revoked {
    let ledger = tx.ledger;
    let mut ended = BTreeSet::new();
    for grant in ledger.grants() {
        if extent(&grant.agent, &grant.subject.capability) >= RevocationExtent::Grants {
            tx.change(Change::DeleteGrant { agent: grant.agent.clone(), id: grant.id.clone() });
            ended.insert(&grant.id);
        }
    }
    let is_in_site_grant = sites::narrow(tx, |agent, capability| {
        extent(agent, capability) >= RevocationExtent::Grants
    });
    let reach = |call: &CallRecord| extent(&call.agent, call.capability());
    for card in ledger.calls.cards() {
        if card.iter().any(|call| reach(call) >= RevocationExtent::Requests) {
            ending::expire(tx, &card, cause);
        }
    }
    for call in ledger.calls.all() {
        match (&call.state, reach(call)) {
            (_, RevocationExtent::Nothing) | (CallState::Approved, RevocationExtent::Grants) => {}
            (CallState::Allowed, _) => {
                ending::audit_expiry(tx, &[call], cause);
                let expired = CallState::Expired { reason: cause.to_owned() };
                update::settle(tx, call, expired);
                ended.insert(&call.id);
            }
            // It was only recorded, so under other settings a repeat must run for real.
            (CallState::Ended(CallEnd { flag: Some(OutputFlag::RecordedOnly), .. }), _) => {
                delivery::deliver(tx, call);
            }
            (CallState::Approved, _) | (_, RevocationExtent::Everything) => {
                running::stop(tx, call, cause)
            }
            _ => {}
        }
    }
    let jtis = tokens::revoke_where(tx, |token| {
        token.scopes.iter().any(|scope| {
            extent(&token.agent, &scope.capability) >= RevocationExtent::Grants
                || ended.contains(&scope.authorization)
        })
    });
    Revoked { jtis, grant_removed: is_in_site_grant || !ended.is_empty() }
}

/// Deletes or ends everything that has expired.
pub fn expired(tx: &mut Transaction) {
    let (ledger, now) = (tx.ledger, tx.now);
    tx.only_revokes();
    tx.change(Change::ForgetSessionsEndedBy(now));
    for grant in ledger.grants().filter(|grant| grant.expires_at <= now) {
        tx.change(Change::DeleteGrant { agent: grant.agent.clone(), id: grant.id.clone() });
        let event = tx.event(AuditDetail::GrantExpired { grant_id: &grant.id });
        tx.record(event.agent(&grant.agent).capability(&grant.subject.capability));
        tx.manifest_changed(Audience::Agent(grant.agent.clone()));
    }
    sites::expire_due(tx);
    ending::expire_due(tx);
}

pub fn grant(tx: &mut Transaction, agent: &str, capability: &str) -> Result<RevokeReply, Refusal> {
    let mut record = tx.ledger.agent(agent)?.clone();
    tx.only_revokes();
    let cause = "The owner revoked this capability's grant.";
    let Revoked { jtis, grant_removed } = matching(tx, cause, |a, c| {
        if (a, c) == (agent, capability) {
            RevocationExtent::Everything
        } else {
            RevocationExtent::Nothing
        }
    });
    if record.former_grants.get_mut(capability).map(Vec::clear).is_some() {
        tx.change(Change::PutAgent(record));
    }
    tx.manifest_changed(Audience::Agent(agent.to_owned()));
    let event = tx.event(AuditDetail::GrantRevoked { revoked_jtis: &jtis, grant_removed });
    let audit_id = tx.record(event.agent(agent).capability(capability));
    Ok(RevokeReply { ok: true, revoked_jtis: jtis, grant_removed, audit_id })
}

pub fn any_token(tx: &mut Transaction, jti: &str) -> Result<RevokeReply, Refusal> {
    let holder = holder_of(tx.ledger, jti);
    let holder = holder.ok_or_else(|| Refusal::not_found("No token has this `jti`."))?;
    tx.only_revokes();
    Ok(token(tx, holder, jti))
}

/// It is not marked as a revocation, which may use the disk reserve: an agent could make and give
/// up tokens until the reserve is gone.
pub fn own_token(tx: &mut Transaction, bearer: Digest, jti: &str) -> Result<RevokeReply, Refusal> {
    let agent = &identity::unrevoked_token(tx, bearer)?.agent;
    if holder_of(tx.ledger, jti) != Some(agent) {
        return Err(Refusal::new(Code::GrantRequired, "You can only give up a token of your own."));
    }
    Ok(token(tx, agent, jti))
}

fn holder_of<'a>(ledger: &'a Ledger, jti: &str) -> Option<&'a str> {
    ledger.tokens.iter().find(|(_, token)| token.jti == jti).map(|(_, token)| token.agent.as_str())
}

/// Revokes one token and leaves its grants.
fn token(tx: &mut Transaction, agent: &str, jti: &str) -> RevokeReply {
    let revoked_jtis = tokens::revoke_where(tx, |token| token.jti == jti);
    let audit_id = tx.record(tx.event(AuditDetail::TokenRevoked { jti }).agent(agent));
    RevokeReply { ok: true, revoked_jtis, grant_removed: false, audit_id }
}
