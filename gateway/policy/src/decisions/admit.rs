//! Whether one call runs, waits, gets a stored answer or is refused. Every route asks here.

use plexus_protocol::{
    call::CallConstraints,
    failure::{Failure, Reason},
};

use super::{
    authorization::{self, Authorization, CallLookup, Constrained},
    calls::{
        delivery::{self, unknown_run},
        ending,
        previews::{self, PreparedCard, PreviewUse},
        running::{self, Ticket},
        update,
        waiting::{self, NewCall},
    },
    checks::{self, Invocation, Validation},
    identity::{self, Caller},
    sites,
};
use crate::{
    AuditDetail, CallRecord, CallState, CapabilityRef, Constraint, RepeatDetail, ScopedToken,
    Transaction, bounds, prelude::*,
};

/// What the gateway has found out about a call. The policy cannot wait or do I/O, so it names what
/// it lacks in an [`Admission`], and the gateway asks again with that filled in.
#[derive(Clone, Default)]
pub struct Preflight {
    pub validation: Option<Validation>,
    /// A read is audited after it has run, so while the audit fails it needs an intent as well.
    pub audit_is_failing: bool,
    pub source_is_ready: bool,
    pub card: Option<PreparedCard>,
    /// The caller has come back for a stored answer, and wants no new call if that has gone.
    pub only_collects: bool,
    /// The source has found that only the owner's approval of this very call will do.
    pub must_ask: bool,
    /// The id of a record with a stored success, and whether its target is still as it was left.
    pub recheck: Option<(String, bool)>,
}

pub enum Admission {
    /// With the call's record, if it runs on one.
    Run(Box<Ticket>, Option<Box<CallRecord>>),
    /// The call waits or is under way.
    Watch { record: Box<CallRecord>, joined: bool },
    /// The record's answer goes to this caller, and counts as delivered.
    Answer { record: Box<CallRecord>, is_stored: bool },
    /// The stored success is withheld, because its target has changed since.
    Outdated { record: Box<CallRecord>, failure: Failure, audit_id: String },
    /// Ask again with the result of the source's validator.
    Validate(CapabilityRef),
    /// Ask again once the source is known to be ready, so that no approval is spent in vain.
    CheckSource(CapabilityRef),
    /// Ask again with a card.
    Preview(CapabilityRef, CallConstraints, PreviewUse),
    /// Ask again with the stored output in hand, and a recheck of its target.
    Recheck(Box<CallRecord>, CapabilityRef, CallConstraints),
}

pub fn admit(
    tx: &mut Transaction,
    caller: Caller,
    call: &Invocation,
    preflight: &Preflight,
) -> Result<Admission, Refusal> {
    let (agent, token) = identity::identify(tx, caller)?;
    let capability = checks::offered(tx.ledger, agent, token, &call.id)?;
    match checks::valid_input(&capability, &call.input, preflight.validation.as_ref()) {
        Some(result) => result?,
        None => return Ok(Admission::Validate(capability)),
    }
    let owner_constraint = tx.ledger.owner_constraint(agent, &call.id);
    checks::within_owner_constraint(tx.ledger, agent, &capability, &call.input)?;
    let checked = CheckedCall { agent, token, capability, call, owner_constraint, preflight };
    match authorization::look_up(tx, agent, &call.id, Some(&call.input)) {
        CallLookup::New { .. } if preflight.only_collects => Err(unknown_run()),
        CallLookup::New { mut found, is_held } => {
            let must_ask =
                preflight.must_ask || checked.prepared().is_some_and(PreparedCard::always_asks);
            if must_ask {
                found.retain(|authorization| authorization.is_bound_to_an_input());
            }
            match found.into_iter().find_map(|c| checked.within_token(c)) {
                Some(authorization) => checked.run(tx, authorization),
                None if token.is_some() => Err(outside_token()),
                None if must_ask || is_held => checked.ask_owner(tx),
                None => checked.run_on_site_or_ask(tx),
            }
        }
        CallLookup::Waiting(_) if token.is_some() => Err(outside_token()),
        CallLookup::Waiting(record) => Ok(checked.join_waiting(tx, record)),
        CallLookup::UnderWay(record) | CallLookup::Answered(record)
            if checked.within_token(Authorization::Once(record)).is_none() =>
        {
            Err(outside_token())
        }
        CallLookup::UnderWay(record) => Ok(checked.join_under_way(tx, record)),
        CallLookup::Answered(record) => Ok(checked.collect(tx, record)),
    }
}

/// One call that has passed the checks which need no grant.
struct CheckedCall<'a> {
    agent: &'a str,
    token: Option<&'a ScopedToken>,
    capability: CapabilityRef,
    call: &'a Invocation,
    owner_constraint: Option<&'a Constraint>,
    preflight: &'a Preflight,
}

impl<'a> CheckedCall<'a> {
    /// `None` if the caller's token does not cover this authorization. Any token for the capability
    /// covers the call's own record.
    fn within_token(&self, authorization: Authorization<'a>) -> Option<Constrained<'a>> {
        let Some(token) = self.token else { return Some((authorization, None)) };
        let scope = token.scopes.iter().find(|scope| {
            scope.capability == self.call.id
                && (scope.authorization == authorization.id()
                    || authorization.is_bound_to_an_input())
                && scope.constraint.as_ref().is_none_or(|constraint| {
                    constraint.holds(&self.call.input, Some(&self.capability))
                })
        })?;
        Some((authorization, scope.constraint.as_ref()))
    }

    fn prepared(&self) -> Option<&'a PreparedCard> {
        self.preflight.card.as_ref().filter(|card| card.key.is_for(&self.capability))
    }

    fn bounds(&self, tx: &Transaction, record: Option<&CallRecord>) -> CallConstraints {
        let agent_constraint = record.and_then(|record| record.constraint.as_ref());
        let constraints = self.owner_constraint.into_iter().chain(agent_constraint);
        bounds(tx, self.agent, &self.capability, constraints)
    }

    fn preview(
        &self,
        tx: &Transaction,
        record: Option<&CallRecord>,
        made_for: PreviewUse,
    ) -> Admission {
        Admission::Preview(self.capability.clone(), self.bounds(tx, record), made_for)
    }

    fn run(
        self,
        tx: &mut Transaction,
        (authorization, agent_constraint): Constrained,
    ) -> Result<Admission, Refusal> {
        // A call in the foreground is just tried, and asked for afterwards if its source says so.
        if self.call.in_background && self.capability.may_need_approval && self.prepared().is_none()
        {
            return Ok(self.preview(tx, None, PreviewUse::Card));
        }
        let Self { agent, capability, call, owner_constraint, preflight, .. } = self;
        let constraints =
            authorization.constraints().chain(owner_constraint).chain(agent_constraint);
        checks::enforceable(&capability, constraints.clone())?;
        if call.in_background {
            running::check_room(tx.ledger, agent)?;
        }
        let needs_intent = capability.verb.has_effect()
            || !authorization.is_standing()
            || preflight.audit_is_failing
            || call.in_background;
        if needs_intent && !preflight.source_is_ready {
            return Ok(Admission::CheckSource(capability));
        }
        let mut ticket = Ticket::new(tx, agent, capability, constraints);
        match authorization {
            Authorization::Standing(grant) => ticket.grant = Some(grant.id.clone()),
            Authorization::Once(approval) => {
                ticket.request.clone_from(&approval.request);
                ticket.fingerprint.clone_from(&approval.fingerprint);
            }
        }
        let new_record = || running::granted_record(&ticket, call, tx.now, tx.random);
        let record = match authorization {
            // A write with an approval of its own runs on that record, which keeps how it ended.
            Authorization::Once(approval)
                if authorization.is_bound_to_an_input() && approval.subject.verb.has_effect() =>
            {
                let (in_background, delivered) = (call.in_background, call.takes_run_id);
                Some(CallRecord { in_background, delivered, ..approval.clone() })
            }
            Authorization::Once(approval) => {
                let record = call.in_background.then(new_record);
                update::settle(tx, approval, CallState::Spent);
                record
            }
            Authorization::Standing(_) => call.in_background.then(new_record),
        };
        ticket.record = record.as_ref().map(|record| record.id.clone());
        if needs_intent {
            running::record_intent(tx, &mut ticket, call);
        }
        let record = record.map(|record| running::put_running(tx, record, &ticket).into());
        Ok(Admission::Run(ticket.into(), record))
    }

    /// Only the worker knows which site a call is on, so it gets all that the agent has.
    fn run_on_site_or_ask(self, tx: &mut Transaction) -> Result<Admission, Refusal> {
        let origins = sites::origins_for(tx, self.agent, &self.call.id);
        if origins.is_empty() || !self.capability.covered_by_site {
            return self.ask_owner(tx);
        }
        // A background run cannot turn into a card, so its site is found out first.
        if self.call.in_background {
            match self.prepared().map(PreparedCard::site) {
                None => return Ok(self.preview(tx, None, PreviewUse::SiteCheck)),
                Some(Some(site)) if origins.contains(site) => {
                    running::check_room(tx.ledger, self.agent)?
                }
                Some(_) => return self.ask_owner(tx),
            }
        }
        let Self { agent, capability, call, owner_constraint, preflight, .. } = self;
        checks::enforceable(&capability, owner_constraint.into_iter())?;
        if !preflight.source_is_ready {
            return Ok(Admission::CheckSource(capability));
        }
        let mut ticket = Ticket::new(tx, agent, capability, owner_constraint.into_iter());
        ticket.bounds.sites = Some(origins);
        let record =
            call.in_background.then(|| running::granted_record(&ticket, call, tx.now, tx.random));
        ticket.record = record.as_ref().map(|record| record.id.clone());
        running::record_intent(tx, &mut ticket, call);
        let record = record.map(|record| running::put_running(tx, record, &ticket).into());
        Ok(Admission::Run(ticket.into(), record))
    }

    fn ask_owner(self, tx: &mut Transaction) -> Result<Admission, Refusal> {
        waiting::check_room(tx.ledger, self.agent)?;
        let Some(prepared) = self.prepared().filter(|it| it.made_for == PreviewUse::Card) else {
            return Ok(self.preview(tx, None, PreviewUse::Card));
        };
        if let Some(failure) = prepared.refusal() {
            return Err(failure.clone().into());
        }
        let new = NewCall {
            capability: self.capability,
            card: Some(prepared),
            constraint: None,
            in_background: self.call.in_background,
        };
        let record = waiting::open(tx, self.agent, vec![new], &self.call.metadata)?.remove(0);
        Ok(Admission::Watch { record: record.into(), joined: false })
    }

    fn join_waiting(self, tx: &mut Transaction, record: &CallRecord) -> Admission {
        if record.fingerprint.is_some() || !record.has_its_preview() {
            match self.prepared().map(|prepared| &prepared.preview) {
                None => return self.preview(tx, Some(record), PreviewUse::for_waiting(record)),
                Some(Some(found)) if previews::has_changed(record, found) => {
                    let ended = ending::fail_as_changed(tx, record);
                    delivery::deliver(tx, &ended);
                    return Admission::Answer { record: ended.into(), is_stored: false };
                }
                Some(Some(found)) => previews::apply(tx, record, found),
                Some(None) => {}
            }
        }
        Admission::Watch { record: record.clone().into(), joined: true }
    }

    fn join_under_way(self, tx: &mut Transaction, record: &CallRecord) -> Admission {
        self.audit(tx, AuditDetail::Joined(repeat_detail(record, true)));
        let joined = self.as_repeated(record);
        if self.call.takes_run_id {
            delivery::close(tx, joined.clone());
        }
        Admission::Watch { record: joined.into(), joined: true }
    }

    fn collect(self, tx: &mut Transaction, record: &CallRecord) -> Admission {
        let Some(end) = record.end() else {
            delivery::deliver(tx, record);
            return Admission::Answer { record: record.clone().into(), is_stored: true };
        };
        let is_current = match &self.preflight.recheck {
            _ if end.failure.is_some() => true,
            _ if record.is_superseded => false,
            Some((id, is_current)) if *id == record.id => *is_current,
            _ => {
                let bounds = self.bounds(tx, Some(record));
                return Admission::Recheck(record.clone().into(), self.capability, bounds);
            }
        };
        let audit_id = self.audit(tx, AuditDetail::Replayed(repeat_detail(record, is_current)));
        if is_current {
            let record = self.as_repeated(record);
            delivery::deliver(tx, &record);
            return Admission::Answer { record: record.into(), is_stored: true };
        }
        delivery::withhold(tx, record);
        let message = format!(
            "Your identical earlier call ran at {} and succeeded, but its target has changed since. Nothing ran now. Look at the target before you make a new call.",
            record.started_at()
        );
        let failure = Failure::new(Reason::ChangedSinceRun, message);
        Admission::Outdated { record: record.clone().into(), failure, audit_id }
    }

    /// A repeat that asks for a run id turns the call into a background run.
    fn as_repeated(&self, record: &CallRecord) -> CallRecord {
        let in_background = record.in_background || self.call.takes_run_id;
        CallRecord { in_background, ..record.clone() }
    }

    fn audit(&self, tx: &mut Transaction, detail: AuditDetail) -> String {
        tx.record(tx.event(detail).agent(self.agent).capability(&self.call.id))
    }
}

fn repeat_detail(record: &CallRecord, is_current: bool) -> RepeatDetail<'_> {
    RepeatDetail {
        pending_id: record.request.as_deref(),
        run_id: record.run.is_some().then_some(&record.id),
        audit_id: record.end().and_then(|end| end.audit_id.as_deref()),
        reason: (!is_current).then_some(Reason::ChangedSinceRun),
        part: None,
    }
}

fn outside_token() -> Refusal {
    Refusal::new(
        Code::GrantRequired,
        "This token does not cover the call: it is for another capability or input, or its approval is spent. Send the call with only your session to ask the owner.",
    )
}
