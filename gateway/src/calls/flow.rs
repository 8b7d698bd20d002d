//! One caller's submission, from the first question to the authority to its last update.

use std::{
    future::pending,
    sync::{Arc, atomic::AtomicBool},
};

use plexus_protocol::{call::Bounds, failure::Reason, frame::Request};
use serde_json::{json, value::RawValue};
use tokio::{sync::mpsc, time::Instant};

use super::{
    Answer, Identified, Patience, Stage, Update,
    dispatch::{self, agent_key, dispatch, worker_call},
    previews, status,
    watch::Watched,
};
use crate::{
    audit::event::Outcome,
    authority::{
        admit::{Admission, Findings, Invocation, admit},
        calls::{
            CallRecord, Via, delivery,
            running::{self, Ticket},
        },
    },
    catalog::Offer,
    clock::Time,
    input_budget::Share,
    refusal::{Code, Refusal},
    services::{Services, internal_fault},
    supervision::handle::{Order, Place, Reply},
};

pub(super) struct CallFlow {
    pub services: Arc<Services>,
    pub who: Identified,
    pub via: Via,
    pub share: Share,
    pub patience: Patience,
    pub began: Instant,
    /// Closed once the caller has gone.
    pub updates: mpsc::UnboundedSender<Box<Update>>,
    /// Set before it goes, if it takes its call back.
    pub withdraws: Arc<AtomicBool>,
}

enum Admitted {
    Run(Box<Ticket>, Place),
    Watch(Watched),
    Answered(Box<Update>),
}

impl CallFlow {
    /// Goes on to the call's audit row even if the caller leaves.
    pub async fn run(self, follow: Option<String>, call: Option<Arc<Invocation>>) {
        let mut only_collects = false;
        // The rare steps are boxed, or every granted read would copy their large futures.
        if let Some(id) = follow {
            match status::find(&self.services, &self.who, &id).await {
                // A stored answer is checked against its target, as for a repeat.
                Ok(record) if call.is_some() && delivery::is_due(&record) => only_collects = true,
                Ok(record) if call.is_some() || record.in_background => {
                    if !Box::pin(self.watch(Watched { record, joined: false }, None)).await {
                        return;
                    }
                }
                Ok(_) => return self.send(Answer::refused(delivery::unknown(), None)),
                Err(refusal) => return self.send(Answer::refused(refusal, None)),
            }
        }
        let Some(call) = call else { return self.send(Answer::refused(delivery::unknown(), None)) };
        loop {
            match self.admit(&call, only_collects).await {
                Ok(Admitted::Run(ticket, place)) => {
                    return self.run_here(&call, *ticket, place).await;
                }
                Ok(Admitted::Answered(update)) => return self.send(*update),
                Ok(Admitted::Watch(watched)) => {
                    if !Box::pin(self.watch(watched, Some(&call))).await {
                        return;
                    }
                }
                Err(refusal) => {
                    let audit_id = Box::pin(self.audit_refusal(&call, &refusal, None)).await;
                    return self.send(Answer::refused(refusal, audit_id));
                }
            }
        }
    }

    pub fn send(&self, update: impl Into<Update>) {
        // An error only means that the caller has gone.
        let _ = self.updates.send(Box::new(update.into()));
    }

    /// Asks the authority, doing between turns what it must not wait for. Each turn judges afresh.
    async fn admit(
        &self,
        call: &Arc<Invocation>,
        only_collects: bool,
    ) -> Result<Admitted, Refusal> {
        let services = &self.services;
        let mut findings = Findings {
            audit_is_failing: services.audit.is_failing(),
            only_collects,
            ..Findings::default()
        };
        let (mut place, mut late_preview, mut output) = (None, None, None);
        loop {
            let (caller, sent, known) = (self.who.caller, call.clone(), findings.clone());
            match services.authority.decide(move |turn| admit(turn, caller, &sent, &known)).await? {
                Admission::Run(ticket, record) => {
                    // A call with an intent took its place before anything was spent.
                    let place = match place {
                        Some(place) => place,
                        None => self.take_place(&ticket.offer).await?,
                    };
                    let Some(record) = record else { return Ok(Admitted::Run(ticket, place)) };
                    let running = dispatch::on_record(
                        services.clone(),
                        (call.clone(), self.share.clone()),
                        *ticket,
                        place,
                    );
                    services.spawn(Box::pin(running));
                    return Ok(Admitted::Watch(Watched { record, joined: false }));
                }
                Admission::Watch { record, joined } => {
                    late_preview.into_iter().for_each(previews::Late::forward);
                    return Ok(Admitted::Watch(Watched { record, joined }));
                }
                Admission::Answer { record, is_stored } => {
                    let stage = match record.end() {
                        Some(_) if is_stored && call.takes_run_id => Stage::Running,
                        Some(_) => Stage::Answered(status::answer_with(&record, output)),
                        None => Stage::Answered(Box::pin(self.denial(call, &record)).await),
                    };
                    let update = Update { stage, record: Some(record), joined: false, is_stored };
                    return Ok(Admitted::Answered(update.into()));
                }
                Admission::Outdated { record, failure, audit_id } => {
                    let answer = Answer::refused(failure.into(), Some(audit_id));
                    let update = Update { record: Some(record), is_stored: true, ..answer.into() };
                    return Ok(Admitted::Answered(update.into()));
                }
                Admission::CheckSource(offer) => {
                    drop(place.take());
                    place = Some(self.take_place(&offer).await?);
                    Box::pin(dispatch::wake(services, &offer)).await?;
                    findings.source_is_ready = true;
                }
                Admission::Preview(offer, bounds) => {
                    let card =
                        previews::prepare(services, &self.who.agent, offer, &call.input, bounds);
                    let (card, late) = Box::pin(card).await?;
                    (findings.card, late_preview) = (Some(card), late);
                }
                Admission::Recheck(record, offer, bounds) => {
                    let holds;
                    (output, holds) = Box::pin(self.recheck(call, &record, &offer, bounds)).await?;
                    findings.recheck = Some((record.id, holds));
                }
            }
        }
    }

    async fn take_place(&self, offer: &Offer) -> Result<Place, Refusal> {
        let handle = self.services.sources.get(offer.source.id())?;
        match handle.take_place() {
            Err(_) if self.patience.for_room => {
                let _seat = self.services.limits.seat_for_long_poll(&self.who.agent)?;
                handle.wait_for_place().await
            }
            place => place,
        }
    }

    /// A stored output, and whether its target is still as the call left it.
    async fn recheck(
        &self,
        call: &Invocation,
        record: &CallRecord,
        offer: &Offer,
        bounds: Bounds,
    ) -> Result<(Option<Box<RawValue>>, bool), Refusal> {
        let output = status::read_output(&self.services, record).await?;
        if !offer.capability().needs_recheck {
            return Ok((output, true));
        }
        let key = agent_key(&self.services, &self.who.agent);
        let request = Request::Recheck(worker_call(key, offer, (&call.input).into(), bounds));
        let order = Order { request, deadline: offer.capability().deadline, has_effect: false };
        let failure = match self.take_place(offer).await?.run(&offer.source, order).await {
            Reply::Rechecked(holds) => return Ok((output, holds)),
            Reply::Failed(failure) => failure,
            _ => return Err(internal_fault()),
        };
        use Reason::{Cancelled, Timeout, Unavailable, Upstream, WorkerExited};
        if !matches!(failure.reason, Cancelled | Timeout | Unavailable | Upstream | WorkerExited) {
            return Ok((output, false));
        }
        Err(Refusal::unavailable(format!(
            "This call ran at {} and succeeded, but its target cannot be checked now. Sending it again gets its answer and runs nothing. {}",
            record.started_at(),
            failure.message
        )))
    }

    /// Runs a granted call, which has no record while its caller stays. If the caller of a write
    /// or execute leaves, it gets one, so that the retry does not run it again.
    async fn run_here(&self, call: &Invocation, ticket: Ticket, place: Place) {
        let services = &self.services;
        if !ticket.offer.capability().verb.has_effect() {
            return self.send(dispatch(services, call, &ticket, place, pending()).await);
        }
        let (ticket, record) = (Arc::new(ticket), std::sync::OnceLock::new());
        let started_at = Time::now();
        let adopt = async || {
            let record = record.get_or_init(|| running::granted_record(&ticket, call, started_at));
            let (caller, new, ticket) = (self.who.caller, record.clone(), ticket.clone());
            let adopted =
                services.authority.decide(move |turn| running::adopt(turn, caller, new, &ticket));
            adopted.await.ok().map(|()| record.id.clone())
        };
        let stop = async {
            self.updates.closed().await;
            match adopt().await {
                Some(id) => dispatch::until_stopped(services, &id).await,
                None => pending().await,
            }
        };
        let answer = dispatch(services, call, &ticket, place, Box::pin(stop)).await;
        if !self.updates.is_closed() {
            self.send(answer);
        } else if let Some(id) = Box::pin(adopt()).await {
            Box::pin(dispatch::save_end(services, &id, answer)).await;
        }
    }

    /// The repeat of a denied call is a refusal in the audit, as any other is.
    async fn denial(&self, call: &Invocation, record: &CallRecord) -> Answer {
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
        let offer = self.services.catalog().offer(&call.id);
        let end = (Outcome::Denied, Some(refusal));
        let detail = json!({ "pendingId": request });
        let event = dispatch::event(&self.who.agent, call, offer.as_ref(), end, detail);
        self.services.audit.record(event).await.ok()
    }
}

pub fn approval_required() -> Refusal {
    Refusal::new(
        Code::ApprovalRequired,
        "This call waits for the owner. GET `grantStatusUrl` with your session (add `&wait=60` to hold), and once it is approved send the same call again for its answer. It runs once.",
    )
}
