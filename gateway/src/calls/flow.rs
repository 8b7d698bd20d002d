//! One caller's submission, from its admission to its last update.

use std::{
    future::pending,
    sync::{Arc, atomic::AtomicBool},
};

use plexus_policy::{
    Admission, CallRecord, CapabilityRef, Invocation, Preflight, Ticket, Validation,
    granted_record, is_still_current, operations as op, unknown_run,
};
use plexus_protocol::call::CallConstraints;
use plexus_wire::{Code, Refusal};
use serde_json::value::RawValue;
use tokio::{sync::mpsc, time::Instant};

use super::{
    AuthenticatedAgent, CallAnswer, CallProgress, CallUpdate, WaitLimits,
    dispatch::{self, dispatch},
    previews, refusals,
    request::{CallRequest, Purpose},
    status,
    watch::WatchTarget,
};
use crate::{
    clock,
    input_budget::InputReservation,
    random::OsRandom,
    services::{Services, internal_fault},
    supervision::handle::{JobReply, QueuePermit},
};

pub(super) struct CallFlow {
    pub services: &'static Services,
    pub who: AuthenticatedAgent,
    pub reservation: InputReservation,
    pub wait: WaitLimits,
    pub began: Instant,
    /// Closed once the caller has gone.
    pub updates: mpsc::UnboundedSender<Box<CallUpdate>>,
    /// Set before the caller goes, if it withdraws its call.
    pub withdraws: Arc<AtomicBool>,
}

enum Admitted {
    Run(Box<Ticket>, QueuePermit),
    Watch(WatchTarget),
    Answered(Box<CallUpdate>),
}

impl CallFlow {
    /// Runs until the call is audited, even if the caller disconnects.
    pub async fn run(self, follow: Option<String>, call: Option<Arc<Invocation>>) {
        let (mut only_collects, mut must_ask) = (false, false);
        // The rare steps are boxed, or every granted read would copy their large futures.
        if let Some(id) = follow {
            match self.who.find(&id).await {
                // A stored answer is checked against its target, as for a repeat.
                Ok(record) if call.is_some() && record.has_undelivered_answer() => {
                    only_collects = true
                }
                Ok(record) if call.is_some() || record.in_background => {
                    if !Box::pin(self.watch(WatchTarget { record, joined: false }, None)).await {
                        return;
                    }
                }
                Ok(_) => return self.send(CallAnswer::refused(unknown_run(), None)),
                Err(refusal) => return self.send(CallAnswer::refused(refusal, None)),
            }
        }
        let Some(call) = call else { return self.send(CallAnswer::refused(unknown_run(), None)) };
        loop {
            match self.admit(&call, only_collects, must_ask).await {
                Ok(Admitted::Run(ticket, permit)) => {
                    match self.run_here(&call, *ticket, permit).await {
                        Some(answer) if !must_ask && answer.needs_approval() => must_ask = true,
                        Some(answer) => return self.send(answer),
                        None => return,
                    }
                }
                Ok(Admitted::Answered(update)) => return self.send(*update),
                Ok(Admitted::Watch(watched)) => {
                    if !Box::pin(self.watch(watched, Some(&call))).await {
                        return;
                    }
                }
                Err(refusal) => {
                    let audit_id = Box::pin(self.audit_refusal(&call, &refusal, None)).await;
                    return self.send(CallAnswer::refused(refusal, audit_id));
                }
            }
        }
    }

    pub fn send(&self, update: impl Into<CallUpdate>) {
        // An error only means that the caller has gone.
        let _ = self.updates.send(Box::new(update.into()));
    }

    /// Asks the authority until it has all that it needs, doing in between what it must not wait
    /// for. Each round decides afresh.
    async fn admit(
        &self,
        call: &Arc<Invocation>,
        only_collects: bool,
        must_ask: bool,
    ) -> Result<Admitted, Refusal> {
        let services = self.services;
        let capability = services.catalog.borrow().capability(&call.id);
        let is_read = capability.as_ref().is_some_and(|it| !it.verb.has_effect());
        let mut preflight = Preflight {
            validation: capability.and_then(|it| self.validate_early(&it, call)),
            audit_is_failing: services.audit.is_failing(),
            only_collects,
            must_ask,
            ..Preflight::default()
        };
        let (mut permit, mut late_preview, mut output) = (None, None, None);
        loop {
            let caller = self.who.caller;
            let admit = || op::Admit { caller, call: call.clone(), preflight: preflight.clone() };
            let admission = match is_read {
                true => services.authority.run_at_once(admit).await,
                false => services.authority.run(admit()).await,
            };
            match admission? {
                Admission::Run(ticket, record) => {
                    // A call with an intent has held its permit since `CheckSource`.
                    let permit = match permit {
                        Some(permit) => permit,
                        None => self.queue_permit(&ticket.capability).await?,
                    };
                    let Some(record) = record else { return Ok(Admitted::Run(ticket, permit)) };
                    let input = (call.clone(), self.reservation.clone());
                    let running = dispatch::on_record(services, input, *ticket, permit);
                    services.spawn(Box::pin(running));
                    return Ok(Admitted::Watch(WatchTarget { record, joined: false }));
                }
                Admission::Watch { record, joined } => {
                    late_preview.into_iter().for_each(previews::PendingPreview::forward);
                    return Ok(Admitted::Watch(WatchTarget { record, joined }));
                }
                Admission::Answer { record, is_stored } => {
                    let stage = match record.end() {
                        Some(_) if is_stored && call.takes_run_id => CallProgress::Running,
                        Some(_) => CallProgress::Answered(status::answer_with(&record, output)),
                        None => CallProgress::Answered(Box::pin(self.denial(call, &record)).await),
                    };
                    let update =
                        CallUpdate { stage, record: Some(record), joined: false, is_stored };
                    return Ok(Admitted::Answered(update.into()));
                }
                Admission::Outdated { record, failure, audit_id } => {
                    let answer = CallAnswer::refused(failure.into(), Some(audit_id));
                    let update =
                        CallUpdate { record: Some(record), is_stored: true, ..answer.into() };
                    return Ok(Admitted::Answered(update.into()));
                }
                Admission::Validate(capability) => {
                    preflight.validation =
                        Some(services.registry.kinds.validate(&capability, &call.input));
                }
                Admission::CheckSource(capability) => {
                    drop(permit.take());
                    permit = Some(self.queue_permit(&capability).await?);
                    Box::pin(dispatch::ensure_ready(services, &capability)).await?;
                    preflight.source_is_ready = true;
                }
                Admission::Preview(capability, bounds, made_for) => {
                    let (agent, input) = (&self.who.agent, &call.input);
                    let card =
                        previews::prepare(services, agent, capability, input, bounds, made_for);
                    let (card, late) = Box::pin(card).await?;
                    (preflight.card, late_preview) = (Some(card), late);
                }
                Admission::Recheck(record, capability, bounds) => {
                    let holds;
                    (output, holds) =
                        Box::pin(self.recheck(call, &record, &capability, bounds)).await?;
                    preflight.recheck = Some((record.id, holds));
                }
            }
        }
    }

    /// Saves the round in which the authority would ask for this. A source's validator never sees
    /// the input of an agent that does not have the capability.
    fn validate_early(&self, capability: &CapabilityRef, call: &Invocation) -> Option<Validation> {
        let Services { roster, registry, .. } = self.services;
        let is_own = roster.borrow().has_in_subset(&self.who.agent, &call.id);
        is_own.then(|| registry.kinds.validate(capability, &call.input))
    }

    async fn queue_permit(&self, capability: &CapabilityRef) -> Result<QueuePermit, Refusal> {
        let handle = self.services.sources.get(capability.source.id())?;
        match handle.try_acquire_permit() {
            Err(_) if self.wait.for_room => {
                let _permit = self.services.limits.long_polls.take(&self.who.agent)?;
                Ok(handle.acquire_permit().await)
            }
            permit => permit,
        }
    }

    /// A stored output, and whether its target is still as the call left it.
    async fn recheck(
        &self,
        call: &Invocation,
        record: &CallRecord,
        capability: &CapabilityRef,
        bounds: CallConstraints,
    ) -> Result<(Option<Box<RawValue>>, bool), Refusal> {
        let output = status::read_output(self.services, record).await?;
        if !capability.needs_recheck {
            return Ok((output, true));
        }
        let key = self.services.roster.borrow().key_of(&self.who.agent);
        let permit = self.queue_permit(capability).await?;
        let request = CallRequest {
            services: self.services,
            permit: &permit,
            agent: &self.who.agent,
            agent_key: &key,
            capability,
            bounds: &bounds,
            fingerprint: None,
            intent_id: record.run.as_ref().map(|run| &run.intent_id),
            result_bytes: None,
        };
        let reply = request.send(Purpose::Recheck, || (&call.input).into(), pending()).await;
        let rechecked = match reply.and_then(|(reply, _)| reply) {
            Ok(JobReply::Rechecked(holds)) => Ok(holds),
            Ok(_) => return Err(internal_fault()),
            Err(failure) => Err(failure),
        };
        Ok((output, is_still_current(record, rechecked)?))
    }

    /// Runs a granted call, which has no record while its caller is connected. A write or execute
    /// gets one if its caller disconnects, so that a retry does not run it again, and then the
    /// answer goes there.
    async fn run_here(
        &self,
        call: &Invocation,
        ticket: Ticket,
        permit: QueuePermit,
    ) -> Option<CallAnswer> {
        let services = self.services;
        if !ticket.capability.verb.has_effect() {
            return Some(dispatch(services, call, &ticket, permit, pending()).await);
        }
        let (ticket, record) = (Arc::new(ticket), std::sync::OnceLock::new());
        let started_at = clock::now();
        let detach = async || {
            let record =
                record.get_or_init(|| granted_record(&ticket, call, started_at, &OsRandom));
            let (caller, ticket) = (self.who.caller, ticket.clone());
            let detach = op::DetachCall { caller, record: record.clone().into(), ticket };
            services.authority.run(detach).await.ok().map(|()| record.id.clone())
        };
        let stop = async {
            self.updates.closed().await;
            match detach().await {
                Some(id) => dispatch::until_stopped(services, &id).await,
                None => pending().await,
            }
        };
        let answer = dispatch(services, call, &ticket, permit, Box::pin(stop)).await;
        if !self.updates.is_closed() {
            return Some(answer);
        }
        let id = Box::pin(detach()).await?;
        Box::pin(dispatch::save_end(services, &id, answer)).await;
        None
    }

    /// The repeat of a denied call is audited like any other refusal.
    async fn denial(&self, call: &Invocation, record: &CallRecord) -> CallAnswer {
        let mut answer = status::answer_with(record, None);
        if let Err(refusal) = &answer.result {
            answer.audit_id = self.audit_refusal(call, refusal, record.request.as_ref()).await;
        }
        answer
    }

    /// Returns the id of the row.
    pub async fn audit_refusal(
        &self,
        call: &Invocation,
        refusal: &Refusal,
        request: Option<&String>,
    ) -> Option<String> {
        refusals::audit_refused_call(self.services, &self.who.agent, call, refusal, request).await
    }
}

pub fn approval_required() -> Refusal {
    Refusal::new(
        Code::ApprovalRequired,
        "This call waits for the owner. Only they can approve it, so ask your person to. GET `grantStatusUrl` with your session (add `&wait=60` to hold), and once it is approved send the same call again for its answer. It runs once.",
    )
}
