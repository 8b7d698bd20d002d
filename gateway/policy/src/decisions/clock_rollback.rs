//! When the wall clock is set back, everything that expires keeps the time that it had left.

use crate::{
    AuditDetail, CallRecord, Change, EnrollmentState, Grant, SiteGrant, Transaction, prelude::*,
};

/// A smaller step back is an ordinary correction, or the time between reading two clocks.
pub const LEAST_CLOCK_ROLLBACK: Duration = Duration::from_secs(2);

pub fn shift_expiries(tx: &mut Transaction, span: Duration) {
    let ledger = tx.ledger;
    let moved = |time: Time| if time == Time::NEVER { time } else { time.earlier_by(span) };
    let moved_grant =
        |grant: &Grant| Grant { expires_at: moved(grant.expires_at), ..grant.clone() };
    tx.only_revokes();
    tx.record(tx.event(AuditDetail::ClockSetBack { seconds: span.as_secs() }));
    tx.change(Change::EndSessionsEarlierBy(span));
    for grant in ledger.grants().filter(|grant| grant.expires_at != Time::NEVER) {
        tx.change(Change::PutGrant(moved_grant(grant).into()));
    }
    for grant in ledger.site_grants() {
        let expires_at = moved(grant.expires_at);
        tx.change(Change::PutSiteGrant(SiteGrant { expires_at, ..grant.clone() }));
    }
    for call in ledger.calls.all() {
        let (changed_at, expires_at) = (moved(call.changed_at), moved(call.expires_at));
        tx.change(Change::PutCall(CallRecord { changed_at, expires_at, ..call.clone() }.into()));
    }
    for mut agent in ledger.agents.values().cloned() {
        if let EnrollmentState::Pending { expires_at, .. } = &mut agent.enrollment {
            *expires_at = moved(*expires_at);
        }
        agent.former_grants.values_mut().flatten().for_each(|grant| *grant = moved_grant(grant));
        tx.change(Change::PutAgent(agent));
    }
}
