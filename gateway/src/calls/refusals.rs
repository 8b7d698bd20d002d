//! The audit row of a refused call, which is the same whichever route the call came by.

use plexus_policy::{
    AuditDetail, CallDetail, Event, Invocation, Outcome, RefusalCause, operations as op,
};
use plexus_wire::{Code, Refusal};

use super::{CallAnswer, dispatch};
use crate::{audit, services::Services};

/// Returns the id of the row. `request` is the one that the call waits on, or was denied in.
pub async fn audit_refused_call(
    services: &Services,
    agent: &str,
    call: &Invocation,
    refusal: &Refusal,
    request: Option<&String>,
) -> Option<String> {
    let cause = match refusal.code {
        Code::Paused => Some(RefusalCause::Paused),
        Code::NotFound | Code::CapabilityUnexposed | Code::GrantRequired => {
            let (id, input) = (call.id.clone(), call.input.clone());
            let explain = op::ExplainRefusal { agent: agent.into(), id, input };
            services.authority.run(explain).await.ok().flatten()
        }
        _ => None,
    };
    let capability = services.catalog().capability(&call.id);
    let (pending_id, purpose) = (request.map(String::as_str), call.metadata.purpose.as_deref());
    let detail = CallDetail { pending_id, purpose, cause, ..CallDetail::default() };
    let event = dispatch::call_event(agent, call, capability.as_deref(), Some(refusal), detail);
    services.audit.record(event.outcome(Outcome::Denied)).await.ok()
}

/// Audits a known agent's call that was refused before it reached the policy.
pub async fn refuse_early(
    services: &Services,
    agent: &str,
    id: &str,
    refusal: Refusal,
) -> CallAnswer {
    let event = early_refusal(services, (agent, id), &refusal, None);
    CallAnswer::refused(refusal, services.audit.record(event).await.ok())
}

/// The refusal's message may quote the body, so it is left out.
pub fn early_refusal(
    services: &Services,
    (agent, id): (&str, &str),
    refusal: &Refusal,
    cause: Option<RefusalCause>,
) -> Event {
    let code = Some(refusal.code.on_wire().0);
    let detail = CallDetail { code, cause, ..CallDetail::default() };
    Event {
        capability_id: Some(id.to_owned()).filter(|id| !id.is_empty()),
        verbs: services.catalog().capability(id).map(|capability| [capability.verb]),
        ..audit::event(AuditDetail::Call(detail)).agent(agent).outcome(Outcome::Denied)
    }
}
