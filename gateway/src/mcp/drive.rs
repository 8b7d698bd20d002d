//! The task behind a flight. It alone invokes, so any number of callers cause one run.

use std::{sync::Arc, time::Duration};

use rmcp::model::CallToolResult;
use serde_json::Value;
use tokio::sync::broadcast::Receiver;

use super::{
    flights::{End, Flight, Key, Stage},
    results::{self, Form},
};
use crate::{
    authority::{
        self, Ledger,
        admit::{Invocation, Remarks},
        records::State,
    },
    catalog::Offer,
    clock::Time,
    invoke::{Answer, Identified, Invoked, invoke},
    notice::Notice,
    refusal::Refusal,
    runs,
    services::Services,
};

pub struct Errand {
    pub services: Arc<Services>,
    pub who: Identified,
    pub offer: Offer,
    pub input: Value,
    pub purpose: Option<String>,
}

impl Errand {
    pub async fn drive(self, flight: Arc<Flight>) {
        let ended = self.pursue(&flight).await;
        if let Some(end) = ended.unwrap_or_else(|refusal| Some(now(results::refused(&refusal)))) {
            flight.stage.send_replace(Stage::Ended(end.into()));
        }
    }

    pub async fn invoke(&self) -> Answer {
        let call = Invocation {
            id: self.offer.id(),
            input: self.input.clone(),
            remarks: Remarks { purpose: self.purpose.clone(), window: None },
            in_background: self.offer.capability().long_running,
        };
        invoke(&self.services, self.who.clone(), call).await
    }

    pub fn result(&self, invoked: &Invoked) -> CallToolResult {
        let result = match &invoked.result {
            Ok(output) => Form::of(&self.offer).result(output),
            Err(refusal) => results::refused(refusal),
        };
        invoked.audit_id.iter().fold(result, |result, id| results::noting(result, "auditId", id))
    }

    /// The run of this call whose result the agent has yet to hear, even from before a restart.
    pub async fn unheard_run(&self, key: &Key) -> Result<Option<String>, Refusal> {
        if !self.offer.capability().long_running {
            return Ok(None);
        }
        let (agent, key) = (self.who.agent.clone(), key.clone());
        let find = move |ledger: &Ledger, _| {
            let mut runs = ledger.runs_of(&agent).filter(|run| run.capability == key.capability);
            runs.find(|run| run.unheard_input == Some(key.input)).map(|run| run.id.clone())
        };
        self.services.authority.read(find).await
    }

    /// `None` if the flight was closed with nothing to tell.
    async fn pursue(&self, flight: &Flight) -> Result<Option<End>, Refusal> {
        if let Some(run) = self.unheard_run(&flight.key).await? {
            return self.follow_run(flight, run).await.map(Some);
        }
        loop {
            let request = match self.invoke().await {
                Answer::Done(Invoked { pending_id: Some(request), .. }) => request,
                Answer::Done(invoked) => return Ok(Some(now(self.result(&invoked)))),
                Answer::Started(run) => {
                    let (id, input) = (run.id.clone(), Some(flight.key.input));
                    let marked = self.services.authority.decide(move |turn| {
                        authority::runs::set_unheard(turn, (&run.agent, &run.id), input);
                        Ok(())
                    });
                    // The run has begun either way, and until a restart the flight remembers it.
                    let _ = marked.await;
                    return self.follow_run(flight, id).await.map(Some);
                }
            };
            flight.stage.send_replace(Stage::Pending(request.clone()));
            if let Some(refused) = self.await_owner(flight, &request).await? {
                return Ok(Some(now(results::noting(refused, "pendingId", &request))));
            }
            // Nothing starts for an agent that has left. An approval keeps for its return.
            if self.services.mcp.flights.close_if_deserted(flight) {
                return Ok(None);
            }
            flight.stage.send_replace(Stage::Calling);
        }
    }

    /// `None` when the call is to be judged again: it is approved, or has been repeated, which
    /// refreshes its preview.
    async fn await_owner(
        &self,
        flight: &Flight,
        id: &str,
    ) -> Result<Option<CallToolResult>, Refusal> {
        let mut notices = self.services.notices.listen();
        let mut is_repeated = false;
        loop {
            let (caller, wanted) = (self.who.caller, id.to_owned());
            let look = move |ledger: &Ledger, now| {
                let (agent, _) = caller.identify(ledger, now)?;
                let request = ledger.requests_of(agent).find(|request| request.id == wanted);
                Ok::<_, Refusal>(request.map(|request| (request.state, request.reason.clone())))
            };
            let (state, reason) =
                self.services.authority.read(look).await??.unwrap_or((State::Expired, None));
            let (code, verdict) = match state {
                State::Pending if !is_repeated || flight.stage.is_closed() => {
                    is_repeated = tokio::select! {
                        () = news(&mut notices, "pendingId", id) => false,
                        () = flight.joined.notified() => true,
                    };
                    continue;
                }
                State::Pending | State::Approved => return Ok(None),
                State::Denied => ("denied", "The owner denied this call, so it did not run."),
                State::Expired => ("expired", "The request ended unapproved, so nothing ran."),
            };
            let reason = reason.map(|reason| format!(" Reason: {reason}")).unwrap_or_default();
            return Ok(Some(results::failed(code, &format!("{verdict}{reason}"))));
        }
    }

    async fn follow_run(&self, flight: &Flight, id: String) -> Result<End, Refusal> {
        let mut notices = self.services.notices.listen();
        loop {
            let status = runs::status(&self.services, &self.who, &id, Duration::ZERO).await?;
            if let Some((invoked, end)) = status.result.zip(status.run.end) {
                let result = results::noting(self.result(&invoked), "runId", &id);
                return Ok(End { result, at: end.at, run: Some(id) });
            }
            flight.stage.send_replace(Stage::Running(id.clone()));
            news(&mut notices, "runId", &id).await;
        }
    }
}

fn now(result: CallToolResult) -> End {
    End { result, at: Time::now(), run: None }
}

/// Resolves at a notice about this id, and after a missed one.
async fn news(notices: &mut Receiver<Arc<Notice>>, key: &str, id: &str) {
    while notices.recv().await.is_ok_and(|notice| notice.data[key] != id) {}
}
