//! One `tools/call`: what it asks for, and its wait for the answer.

use std::pin::pin;

use rmcp::{
    ErrorData, RoleServer,
    model::{CallToolRequestParams, CallToolResult, ContentBlock},
    service::RequestContext,
};
use tokio::time::{sleep, timeout};

use super::{
    Server,
    drive::Errand,
    flights::{End, Key, Stage},
    names,
    progress::{PROGRESS_EVERY, Progress, with_progress},
    results,
    tools::Item,
    wishes::Wishes,
};
use crate::{
    authority::{self, sessions::Caller},
    clock::Time,
    invoke::{Answer, Identified, refuse_unjudged},
    json::{canonical_digest, clip},
    refusal::Refusal,
    runs,
    services::internal_fault,
};

/// Of a name that is only echoed.
const NAME_CHARS: usize = 200;

impl Server {
    pub(super) async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResult, ErrorData> {
        let (offer, is_standing) = match self.toolbox.find(&request.name) {
            Some(Item::Capability { offer, is_standing }) => (offer, *is_standing),
            Some(Item::Skill { source, skill }) => {
                let text = skill.markdown.replace("{source}", source);
                return Ok(CallToolResult::success(vec![ContentBlock::text(text)]));
            }
            None => return Err(self.unknown(&request.name).await),
        };
        let mut input = request.arguments.unwrap_or_default();
        let wishes = match Wishes::take(offer, &mut input, &context.meta) {
            Ok(wishes) => wishes,
            Err(refusal) => return Ok(self.refuse(offer.id(), refusal).await),
        };
        let errand = Errand {
            services: self.services.clone(),
            who: Identified {
                agent: self.toolbox.agent.clone(),
                caller: Caller::Pat(self.toolbox.pat),
            },
            offer: offer.clone(),
            input: input.into(),
            purpose: wishes.purpose.clone(),
        };
        let capability = offer.capability();
        // A granted read joins nothing, since an earlier call's result could be out of date.
        if is_standing && !capability.verb.has_effect() && !capability.long_running {
            match with_progress(context, errand.invoke()).await {
                Answer::Done(read) if read.pending_id.is_none() => return Ok(errand.result(&read)),
                _ => {}
            }
        }
        Ok(match Box::pin(self.wait(errand, &wishes, context)).await {
            Ok(result) => result,
            Err(refusal) => self.refuse(offer.id(), refusal).await,
        })
    }

    async fn wait(
        &self,
        errand: Errand,
        wishes: &Wishes,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResult, Refusal> {
        let services = &self.services;
        let _seat = services.limits.seat_for_long_poll(&self.toolbox.agent)?;
        let (capability, input) = (errand.offer.id(), canonical_digest(&errand.input));
        let key = Key { pat: self.toolbox.pat, capability, input };
        let came_at = Time::now();
        if wishes.stops_run {
            let none = || Refusal::not_found("No run with this input is under way.");
            let run = errand.unheard_run(&key).await?.ok_or_else(none)?;
            runs::cancel(services, &errand.who, &run).await?;
        }
        let start = |flight| drop(tokio::spawn(errand.drive(flight)));
        let (flight, mut stages) = services.mcp.flights.join(key, start);
        let mut time_is_up = pin!(timeout(wishes.wait, services.stopped()));
        let (mut is_late, progress) = (false, Progress::new(context));
        loop {
            let stage = stages.borrow_and_update().clone();
            match &stage {
                Stage::Ended(end) => {
                    self.mark_heard(end).await;
                    services.mcp.flights.close(&flight);
                    return Ok(told(end, came_at));
                }
                Stage::Pending(id) if is_late => return Ok(still_pending(id)),
                Stage::Running(id) if is_late => return Ok(still_running(id)),
                Stage::Pending(_) => progress.say("Waiting for the owner's approval").await,
                Stage::Running(_) => progress.say("Running").await,
                // A restart would forget this call, so it is never answered with "call again".
                Stage::Calling => {}
            }
            tokio::select! {
                changed = stages.changed() => changed.map_err(|_| internal_fault())?,
                _ = &mut time_is_up, if !is_late => is_late = true,
                () = sleep(PROGRESS_EVERY) => {
                    if matches!(stage, Stage::Calling) {
                        progress.say("Running").await;
                    }
                }
            }
        }
    }

    async fn mark_heard(&self, end: &End) {
        let Some(run) = end.run.clone() else { return };
        let agent = self.toolbox.agent.clone();
        let marked = self.services.authority.decide(move |turn| {
            authority::runs::set_unheard(turn, (&agent, &run), None);
            Ok(())
        });
        // At worst the next identical call gets this result again.
        let _ = marked.await;
    }

    /// The same words for a tool that is unknown, hidden or outside the subset.
    async fn unknown(&self, name: &str) -> ErrorData {
        let (catalog, name) = (self.services.catalog(), clip(name, NAME_CHARS));
        let mut ids = catalog.sources().flat_map(|source| source.offers()).map(|offer| offer.id());
        let meant = ids.find(|id| names::plain(id) == name);
        let message = format!("No tool named `{name}` is offered to you. List the tools again.");
        self.refuse(meant.unwrap_or(name), Refusal::not_found("")).await;
        ErrorData::invalid_params(message, None)
    }

    async fn refuse(&self, id: String, refusal: Refusal) -> CallToolResult {
        let result = results::refused(&refusal);
        refuse_unjudged(&self.services, &self.toolbox.agent, &id, refusal).await;
        result
    }
}

/// A caller that came after the end may have meant a new call, so it is told what it gets.
fn told(end: &End, came_at: Time) -> CallToolResult {
    let mut result = end.result.clone();
    if end.at < came_at {
        let seconds = came_at.since(end.at).as_secs();
        result.content.push(ContentBlock::text(format!(
            "This is the answer to your identical earlier call, which ended {seconds} s ago. Nothing ran again; one more call would be a new one."
        )));
    }
    result
}

fn still_pending(id: &str) -> CallToolResult {
    let message = format!(
        "Nothing has run yet: request {id} waits for the owner, who decides in the Plexus console or with `plexus approvals`. To keep waiting, call this tool again with the same arguments. That joins the same request, and the call runs at most once."
    );
    results::noting(results::failed("approval_required", &message), "pendingId", id)
}

fn still_running(id: &str) -> CallToolResult {
    let message = format!(
        "The call has begun as {id}, and goes on. To keep waiting for its result, call this tool again with the same arguments. That joins the same run, and starts no other."
    );
    results::noting(results::failed("still_running", &message), "runId", id)
}
