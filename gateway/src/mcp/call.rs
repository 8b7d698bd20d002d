//! One `tools/call`: what it asks for, and its answer as a tool result.

use std::{pin::pin, time::Duration};

use plexus_policy::{
    CallMetadata, Caller, CapabilityRef, Digest, Invocation, OwnerDecision, Via, clip,
    operations as op,
};
use plexus_protocol::limits::SITE_GRANT_LIFE;
use plexus_wire::Refusal;
use rmcp::{
    ErrorData, RoleServer,
    model::{CallToolRequestParams, CallToolResult, ContentBlock, ProgressNotificationParam},
    service::RequestContext,
};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use super::{
    McpHandler,
    cancel::CANCEL_RACE_WINDOW,
    names,
    options::CallOptions,
    parts,
    results::{self, OutputFormat},
    server::REFUSED,
    tools::ToolTarget,
};
use crate::{
    calls::{
        self, AuthenticatedAgent, CallProgress, CallUpdate, Submission, WaitLimits, refuse_early,
    },
    clock,
    services::internal_fault,
};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

impl McpHandler {
    pub(super) async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResult, ErrorData> {
        let capability = match self.tools.find(&request.name) {
            Some(ToolTarget::Capability(capability)) => capability,
            Some(ToolTarget::Skill { source, skill }) => {
                let text = self.tools.guide(source, skill);
                return Ok(CallToolResult::success(vec![ContentBlock::text(text)]));
            }
            None if request.name == parts::MORE => {
                return Ok(Box::pin(self.more(request.arguments)).await);
            }
            None => return Err(Box::pin(self.unknown(request)).await),
        };
        let (mut submitted, limit) = match self.submission(capability, request, context).await {
            Ok((submission, limit)) => (calls::submit(submission), limit),
            Err(refusal) => return Ok(self.refuse(capability.id(), refusal).await),
        };
        let (mut client_left, began) = (pin!(self.client_left(context)), Instant::now());
        let mut last: Option<CallUpdate> = None;
        loop {
            tokio::select! {
                biased;
                is_cancelled = &mut client_left => {
                    if is_cancelled {
                        submitted.withdraw();
                    } else {
                        drop(submitted);
                        Box::pin(self.withdraw_if_cancelled_soon(last, context)).await;
                    }
                    return Err(ErrorData::new(REFUSED, "The request was cancelled.", None));
                }
                update = submitted.next() => match update {
                    Some(update) => last = Some(update),
                    None => break,
                },
                () = sleep(PROGRESS_INTERVAL) => {}
            }
            let message = match last.as_ref().map(|update| &update.stage) {
                Some(CallProgress::Answered(_)) => break,
                Some(CallProgress::Waiting { .. }) => "Waiting for the owner's approval",
                Some(CallProgress::Running) | None => "Running",
            };
            report_progress(context, began, message).await;
        }
        let Some(last) = last else { return Ok(results::refused(&internal_fault())) };
        let mut result = result(capability, &last);
        if let CallProgress::Answered(answer) = &last.stage
            && let Some(rest) = parts::cut(&mut result, capability, limit)
        {
            let audit = (answer.audit_id.clone(), answer.seen_later.clone().unwrap_or_default());
            result = Box::pin(self.keep_rest(result, rest, capability, audit)).await;
        }
        Ok(with_origin(with_site(result, capability, &last), capability, &last))
    }

    /// Some clients close the connection first, and then send their cancellation.
    async fn withdraw_if_cancelled_soon(
        &self,
        last: Option<CallUpdate>,
        context: &RequestContext<RoleServer>,
    ) {
        let Some(CallUpdate { stage: CallProgress::Waiting { .. }, record: Some(record), .. }) =
            last
        else {
            return;
        };
        let cancelled = self.services.mcp_cancellations.of(self.client, &context.id);
        if timeout(CANCEL_RACE_WINDOW, cancelled).await.is_ok() {
            // Nobody is left to hear of a failure.
            let _ = self.who().withdraw(&record.id).await;
        }
    }

    fn who(&self) -> AuthenticatedAgent {
        let (agent, caller) = (self.tools.agent.clone(), Caller::Pat(self.tools.pat));
        AuthenticatedAgent { services: self.services, agent, caller, via: Via::Mcp }
    }

    /// With the most bytes that its result may have.
    async fn submission(
        &self,
        capability: &CapabilityRef,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<(Submission, usize), Refusal> {
        let mut input = request.arguments.unwrap_or_default();
        let CallOptions { purpose, stops_run, wait, result_bytes } =
            CallOptions::take(capability, &mut input, &context.meta)?;
        let who = self.who();
        let mut wait = WaitLimits { for_owner: Some(wait), for_run: Some(wait), for_room: true };
        let (mut input, reservation) = (Value::from(input), self.reservation.clone());
        if stops_run {
            calls::convert_input(self.services, &capability.id(), &mut input);
            let follow = Some(Box::pin(stop_run(&who, capability, &input)).await?);
            wait.for_run = None;
            return Ok((Submission { who, follow, call: None, reservation, wait }, result_bytes));
        }
        let call = Invocation {
            id: capability.id(),
            input,
            metadata: CallMetadata { purpose, window: None, order: self.order },
            in_background: capability.long_running,
            takes_run_id: false,
            result_bytes: Some(result_bytes),
        };
        Ok((Submission { who, follow: None, call: Some(call), reservation, wait }, result_bytes))
    }

    /// The same words for a tool that is unknown, hidden or outside the subset.
    async fn unknown(&self, request: CallToolRequestParams) -> ErrorData {
        let name = clip(&request.name, names::NAME_CHARS);
        let message = format!("No tool named `{name}` is offered to you. List the tools again.");
        let call = Invocation {
            id: names::id_of(&self.services.catalog(), &request.name),
            input: request.arguments.unwrap_or_default().into(),
            ..Invocation::default()
        };
        let refusal = Refusal::not_found(&message);
        calls::audit_refused_call(self.services, &self.tools.agent, &call, &refusal, None).await;
        ErrorData::invalid_params(message, None)
    }

    pub(super) async fn refuse(&self, id: String, refusal: Refusal) -> CallToolResult {
        let result = results::refused(&refusal);
        refuse_early(self.services, &self.tools.agent, &id, refusal).await;
        result
    }
}

/// Returns the id of the call with this input that the agent has had no answer to.
async fn stop_run(
    who: &AuthenticatedAgent,
    capability: &CapabilityRef,
    input: &Value,
) -> Result<String, Refusal> {
    let (caller, capability, input) = (who.caller, capability.id(), Digest::of_json(input));
    let id =
        who.services.authority.run(op::FindUnansweredRun { caller, capability, input }).await?;
    who.cancel(&id).await.map(|_| id)
}

/// Reports the seconds waited to a client that asked for progress, which keeps some from giving up.
async fn report_progress(context: &RequestContext<RoleServer>, began: Instant, message: &str) {
    let Some(token) = context.meta.get_progress_token() else { return };
    let progress = ProgressNotificationParam::new(token, began.elapsed().as_secs_f64());
    // A client that has left cancels the request.
    let _ = context.peer.notify_progress(progress.with_message(message)).await;
}

fn result(capability: &CapabilityRef, update: &CallUpdate) -> CallToolResult {
    let request = update.record.as_ref().and_then(|record| record.request.as_deref());
    let run = run_id(update);
    let (mut result, audit_id) = match &update.stage {
        CallProgress::Waiting { .. } => (still_pending(request.unwrap_or_default()), None),
        CallProgress::Running => (still_running(run.unwrap_or_default()), None),
        CallProgress::Answered(answer) => match &answer.result {
            Ok(output) => (OutputFormat::of(capability).result(output), answer.audit_id.as_deref()),
            Err(refusal) => (results::refused(refusal), answer.audit_id.as_deref()),
        },
    };
    for (key, id) in [("auditId", audit_id), ("pendingId", request), ("runId", run)] {
        result = id.into_iter().fold(result, |result, id| results::with_meta(result, key, id));
    }
    result
}

fn run_id(update: &CallUpdate) -> Option<&str> {
    let run = update.record.as_ref().filter(|record| record.run.is_some() || record.is_under_way());
    run.map(|record| record.id.as_str())
}

/// An MCP client has no list of its grants, so the answer tells of a site that came with the approval.
fn with_site(
    result: CallToolResult,
    capability: &CapabilityRef,
    update: &CallUpdate,
) -> CallToolResult {
    match update.record.as_ref().and_then(|record| record.decision.as_ref()) {
        Some(OwnerDecision { site: Some(site), at, .. })
            if clock::now() < *at + SITE_GRANT_LIFE =>
        {
            results::site_allowed(result, capability, &site.origin, *at + SITE_GRANT_LIFE)
        }
        _ => result,
    }
}

/// Says so if the answer is not this call's own.
fn with_origin(
    result: CallToolResult,
    capability: &CapabilityRef,
    update: &CallUpdate,
) -> CallToolResult {
    match (update.stored_run(), &update.stage) {
        (Some(ran_at), _) => results::stored(result, capability, ran_at),
        (None, CallProgress::Answered(_)) if update.joined && run_id(update).is_some() => {
            results::joined(result, capability)
        }
        (None, _) if update.joined => results::with_meta(result, "joined", true),
        (None, _) => result,
    }
}

fn still_pending(id: &str) -> CallToolResult {
    let message = format!(
        "Nothing has run yet: request {id} waits for the owner. Only they can approve it, so ask your person to. To keep waiting, or to get the answer later, call this tool again with the same arguments. That joins the same request, and the call runs at most once."
    );
    results::failed("approval_required", &message)
}

fn still_running(id: &str) -> CallToolResult {
    let message = format!(
        "The call is under way as {id}. To keep waiting for its result, call this tool again with the same arguments. That joins the same run, and starts no other."
    );
    results::failed("still_running", &message)
}
