//! The life of a call. Every front door ends in [`invoke`].

use std::{future::pending, sync::Arc};

use plexus_protocol::{
    call::{Bounds, Call},
    failure::{Failure, Reason},
    frame::Request,
    limits::PREVIEW_DEADLINE,
    preview::UNSEEN,
};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use tokio::time::{Instant, timeout};

use crate::{
    audit::{
        Event, NotRecorded, audited_input,
        event::{CALL, Outcome},
    },
    authority::{
        admit::{Admission, Findings, Invocation, Prepared, Ticket, admit},
        records::{Card, Run},
        sessions::Caller,
    },
    catalog::Offer,
    clock::Time,
    refusal::{Code, Refusal},
    runs::attend,
    services::{Services, internal_fault},
    supervision::handle::{Order, Place, Reply},
};

/// A caller whose credential held when its request began.
#[derive(Clone, Debug)]
pub struct Identified {
    pub agent: String,
    pub caller: Caller,
}

pub enum Answer {
    Done(Invoked),
    /// A call in the background was admitted. [`crate::runs`] tells how it ends.
    Started(Run),
}

pub struct Invoked {
    pub result: Result<Box<RawValue>, Refusal>,
    /// The request that waits for the owner, if the call pended.
    pub pending_id: Option<String>,
    pub audit_id: Option<String>,
}

impl Invoked {
    pub fn refused(refusal: Refusal, audit_id: Option<String>) -> Self {
        Self { result: Err(refusal), pending_id: None, audit_id }
    }
}

/// Goes on to the call's audit row even if the client disconnects.
pub async fn invoke(services: &Arc<Services>, who: Identified, call: Invocation) -> Answer {
    let life = Life { services: services.clone(), who, call: Arc::new(call) };
    let answer = services.detached(Box::pin(life.run())).await;
    answer.unwrap_or_else(|fault| Answer::Done(Invoked::refused(fault, None)))
}

/// Audits a known agent's call that ended before it could be judged. The message may quote the
/// body, so it is left out.
pub async fn refuse_unjudged(
    services: &Services,
    agent: &str,
    id: &str,
    refusal: Refusal,
) -> Invoked {
    let mut event = Event::new(CALL, Time::now()).agent(agent).outcome(Outcome::Denied);
    event.capability_id = Some(id.to_owned()).filter(|id| !id.is_empty());
    let recorded = services.audit.record(event.detail(json!({ "code": refusal.code.on_wire().0 })));
    Invoked::refused(refusal, recorded.await.ok())
}

struct Life {
    services: Arc<Services>,
    who: Identified,
    call: Arc<Invocation>,
}

enum Cleared {
    Run(Box<Ticket>, Place),
    Pending(String),
}

impl Life {
    async fn run(self) -> Answer {
        Answer::Done(match self.clear().await {
            Ok(Cleared::Run(ticket, place)) => match ticket.run.clone() {
                Some(run) => {
                    self.services.clone().spawn(self.in_background(run.clone(), *ticket, place));
                    return Answer::Started(run);
                }
                None => self.dispatch(*ticket, place, pending()).await,
            },
            Ok(Cleared::Pending(id)) => {
                let refusal = Refusal::new(
                    Code::ApprovalRequired,
                    "This call waits for the owner. GET `grantStatusUrl` with your session (add `&wait=60` to hold), and once it is approved send the same call again.",
                );
                Box::pin(self.refuse(refusal, Some(id))).await
            }
            Err(refusal) => Box::pin(self.refuse(refusal, None)).await,
        })
    }

    async fn in_background(self, run: Run, ticket: Ticket, place: Place) {
        let stop = attend::until_stopped(&self.services, &run);
        let invoked = self.dispatch(ticket, place, stop).await;
        attend::save_end(&self.services, &run, invoked).await;
    }

    /// Asks the authority, doing between turns what it must not wait for. Each turn judges afresh.
    async fn clear(&self) -> Result<Cleared, Refusal> {
        let services = &self.services;
        let mut findings =
            Findings { audit_is_failing: services.audit.is_failing(), ..Findings::default() };
        let mut place = None;
        loop {
            let (caller, call, known) = (self.who.caller, self.call.clone(), findings.clone());
            match services.authority.decide(move |turn| admit(turn, caller, &call, &known)).await? {
                Admission::Pending(id) => return Ok(Cleared::Pending(id)),
                Admission::Run(ticket) => {
                    // A call with an intent took its place before anything was spent.
                    let take = || services.sources.get(ticket.offer.source.id())?.take_place();
                    let place = place.map_or_else(take, Ok)?;
                    return Ok(Cleared::Run(ticket, place));
                }
                Admission::CheckSource(offer) => {
                    let handle = services.sources.get(offer.source.id())?;
                    place = Some(handle.take_place()?);
                    // Boxed, as below, or every granted read would copy these large futures.
                    Box::pin(handle.ensure_available(&offer.source)).await?;
                    Box::pin(handle.wake(offer.capability().deadline)).await?;
                    findings.source_is_ready = true;
                }
                Admission::Preview(offer, bounds) => {
                    let card =
                        prepare_card(services, &self.who.agent, offer, &self.call.input, bounds);
                    findings.card = Some(Box::pin(card).await?);
                }
            }
        }
    }

    /// If `stop` resolves, with the cause, the call is cancelled.
    async fn dispatch(
        &self,
        ticket: Ticket,
        place: Place,
        stop: impl Future<Output = String>,
    ) -> Invoked {
        let Ticket { offer, bounds, fingerprint, intent_id, basis: mut detail, .. } = ticket;
        let capability = offer.capability();
        let has_effect = capability.verb.has_effect();
        let fingerprint = offer.pinned().map(|tool| tool.fingerprint.clone()).or(fingerprint);
        let call =
            Call { fingerprint, ..worker_call(&self.who.agent, &offer, &self.call.input, bounds) };
        let order =
            Order { request: Request::Call(call), deadline: capability.deadline, has_effect };
        let began = Instant::now();
        let mut stopped_by = None;
        let stop = async { stopped_by = Some(stop.await) };
        let reply = place.run_until(&offer.source, order, stop).await;
        detail["ms"] = json!(began.elapsed().as_millis());
        let result = match reply {
            Reply::Output { value, audit } => {
                detail["source"] = json!(audit);
                Ok(value)
            }
            Reply::Failed(failure) => {
                detail["source"] =
                    json!(failure.audit.as_ref().and_then(|facts| facts.parse::<Value>().ok()));
                Err(Refusal::from(failure))
            }
            _ => Err(internal_fault()),
        };
        let result = result.map_err(|refusal| match stopped_by {
            Some(cause) => Refusal { message: format!("{cause} {}", refusal.message), ..refusal },
            None => refusal,
        });
        let outcome = match result.as_ref().map_err(|refusal| refusal.reason) {
            Ok(_) => Outcome::Ok,
            Err(Some(Reason::OutcomeUnknown)) => Outcome::Unknown,
            Err(_) => Outcome::Error,
        };
        let event =
            Event { intent_id, ..self.event(Some(&offer), outcome, result.as_ref().err(), detail) };
        let audit_id = Some(event.id.clone());
        match self.services.audit.record(event).await {
            Ok(_) => Invoked { result, pending_id: None, audit_id },
            // The row is owed, so it reaches the disk before the run's end can.
            Err(NotRecorded) if self.call.in_background => {
                Invoked { result, pending_id: None, audit_id }
            }
            Err(NotRecorded) if has_effect => {
                let message = "The call was sent to its source, but the gateway cannot record how it ended. Check before you send it again.";
                Invoked::refused(Failure::new(Reason::OutcomeUnknown, message).into(), None)
            }
            // What the audit does not hold, the agent does not get.
            Err(fault) => Invoked::refused(fault.into(), None),
        }
    }

    async fn refuse(&self, refusal: Refusal, pending_id: Option<String>) -> Invoked {
        let offer = self.services.catalog().offer(&self.call.id);
        let detail = json!({ "pendingId": pending_id });
        let event = self.event(offer.as_ref(), Outcome::Denied, Some(&refusal), detail);
        let audit_id = self.services.audit.record(event).await.ok();
        Invoked { result: Err(refusal), pending_id, audit_id }
    }

    /// Without an offer nobody knows which inputs are private, so none is kept.
    fn event(
        &self,
        offer: Option<&Offer>,
        outcome: Outcome,
        refusal: Option<&Refusal>,
        mut detail: Value,
    ) -> Event {
        let capability = offer.map(Offer::capability);
        detail["purpose"] = json!(self.call.remarks.purpose);
        if let Some(refusal) = refusal {
            detail["code"] = json!(refusal.code.on_wire().0);
            detail["reason"] = json!(refusal.reason);
            let may_quote_private_input = refusal.code == Code::Invalid
                && capability.is_some_and(|c| !c.private_inputs.is_empty());
            detail["message"] = json!((!may_quote_private_input).then_some(&refusal.message));
        }
        let event = Event::new(CALL, Time::now()).agent(&self.who.agent).capability(&self.call.id);
        Event {
            verbs: capability.map(|capability| [capability.verb]),
            input: capability.map(|capability| audited_input(capability, &self.call.input)),
            ..event.outcome(outcome).detail(detail)
        }
    }
}

fn worker_call(agent: &str, offer: &Offer, input: &Value, bounds: Bounds) -> Call {
    let capability = offer.capability().name.clone();
    Call { capability, agent: agent.to_owned(), input: input.into(), bounds, fingerprint: None }
}

/// Gets what the owner will see. A failed preview only goes on the card, or it would tell the
/// agent about data that it has no grant for. An unavailable source refuses the call.
pub async fn prepare_card(
    services: &Services,
    agent: &str,
    offer: Offer,
    input: &Value,
    bounds: Bounds,
) -> Result<Prepared, Refusal> {
    let handle = services.sources.get(offer.source.id())?;
    let place = handle.take_place()?;
    handle.ensure_available(&offer.source).await?;
    let request = Request::Preview(worker_call(agent, &offer, input, bounds));
    let order = Order { request, deadline: offer.capability().deadline, has_effect: false };
    let source = offer.source.clone();
    // A slow preview runs on unheeded: cancelling it could cost other callers the worker.
    let running = tokio::spawn(async move { place.run(&source, order).await });
    let (preview, fingerprint) = match timeout(PREVIEW_DEADLINE, running).await {
        Ok(Ok(Reply::Preview(previewed))) => (Ok(previewed.preview), previewed.fingerprint),
        Ok(Ok(Reply::Failed(failure))) if failure.reason == Reason::Unavailable => {
            return Err(failure.into());
        }
        // Only the worker applies a listed tool's schema, which the agent knows already.
        Ok(Ok(Reply::Failed(failure)))
            if failure.reason == Reason::InvalidInput && offer.pinned().is_some() =>
        {
            return Err(failure.into());
        }
        Ok(Ok(Reply::Failed(failure))) => (Err(failure.message), None),
        Ok(_) => return Err(internal_fault()),
        Err(_) => (
            Err(format!("The source gave no preview within {} s.", PREVIEW_DEADLINE.as_secs())),
            None,
        ),
    };
    // The input does not name the page, and an agent can make a page's preview fail or come late.
    let fingerprint =
        fingerprint.or_else(|| offer.capability().judges_origins.then(|| UNSEEN.into()));
    let input = to_raw_value(input).map_err(|_| internal_fault())?;
    Ok(Prepared { terms: offer.source.terms, card: Arc::new(Card { input, preview, fingerprint }) })
}
