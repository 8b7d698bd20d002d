//! Audits the requests that are refused for their credential or by the lock, and slows a flood of them.

use std::time::{Duration, Instant};

use plexus_policy::{AuditDetail, Caller, Event, Outcome, operations as op};
use plexus_wire::Refusal;

use crate::{audit, calls::early_refusal, services::Services, throttle::RateDecision};

/// How long each refusal is delayed during a flood. Valid credentials are never delayed.
const FLOOD_DELAY: Duration = Duration::from_millis(250);

/// Returns the audit event's id. Of a flood, only the first refusal is audited.
pub async fn audit_auth_failure(
    services: &Services,
    route: &str,
    refusal: &Refusal,
) -> Option<String> {
    audit_refused_credential(services, route, None, None, refusal).await
}

/// Like [`audit_auth_failure`], and names the agent if the owner has ended this credential. If the
/// request is such an agent's call, of the capability `called`, it gets a call's row.
pub async fn audit_refused_credential(
    services: &Services,
    route: &str,
    caller: Option<Caller>,
    called: Option<&str>,
    refusal: &Refusal,
) -> Option<String> {
    let decision = services.limits.auth_failures.check("", Instant::now());
    let mut audit_id = None;
    if decision != (RateDecision::Refused { first_of_burst: false }) {
        let flood = (decision != RateDecision::Allowed).then_some(true);
        let holder = match caller {
            Some(caller) => services.authority.run(op::FindFormerHolder { caller }).await.ok(),
            None => None,
        };
        let (agent_id, cause) = holder.flatten().unzip();
        let event = match agent_id.as_deref().zip(called).filter(|_| flood.is_none()) {
            Some(call) => early_refusal(services, call, refusal, cause),
            None => {
                let (code, reason) = (refusal.code.on_wire().0, refusal.reason_on_wire());
                let detail = AuditDetail::AuthFailure { route, code, reason, cause, flood };
                Event { agent_id, ..audit::event(detail).outcome(Outcome::Denied) }
            }
        };
        audit_id = services.audit.record(event).await.ok();
    }
    if decision != RateDecision::Allowed {
        tokio::time::sleep(FLOOD_DELAY).await;
    }
    audit_id
}

/// Returns the result of an authentication, after auditing it if it failed.
pub async fn audit_if_auth_failed<T>(
    services: &Services,
    route: &str,
    result: Result<T, Refusal>,
) -> Result<T, Refusal> {
    if let Err(refusal) = &result {
        audit_auth_failure(services, route, refusal).await;
    }
    result
}
