//! The one way by which a call reaches a worker. It gets its exclusions and its read receipt here.

use std::pin::pin;

use futures_util::{FutureExt, future::FusedFuture};
use plexus_policy::{CapabilityRef, PreviewUse};
use plexus_protocol::{
    call::{Call, CallConstraints},
    codec::Json,
    failure::{Failure, Reason},
    frame::WorkerRequest,
    history::Intent,
};

use super::readings;
use crate::{
    exclusions::ExclusionGuard,
    services::Services,
    supervision::handle::{JobReply, QueuePermit},
};

const NARROWED: &str = "The owner changed what this call may reach.";

pub(super) struct CallRequest<'a> {
    pub services: &'static Services,
    pub permit: &'a QueuePermit,
    pub agent: &'a str,
    /// See [`Call::agent`].
    pub agent_key: &'a str,
    pub capability: &'a CapabilityRef,
    pub bounds: &'a CallConstraints,
    pub fingerprint: Option<&'a String>,
    /// See [`Call::intent`].
    pub intent_id: Option<&'a String>,
    /// See [`Call::result_bytes`].
    pub result_bytes: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Run,
    Preview(PreviewUse),
    Recheck,
}

/// A worker's reply, and whether the agent had read the file that the call changes.
pub(super) type CallReply = (Result<JobReply, Failure>, bool);

impl CallRequest<'_> {
    /// `stop` cancels the call.
    pub async fn send(
        &self,
        purpose: Purpose,
        input: impl Fn() -> Json,
        stop: impl Future<Output = ()>,
    ) -> Result<CallReply, Failure> {
        let &Self { services, permit, agent, capability, .. } = self;
        let mut guard = ExclusionGuard::new(services, Some(agent), &capability.source);
        let has_effect = purpose == Purpose::Run && capability.verb.has_effect();
        let mut stop = pin!(stop.fuse());
        loop {
            let call = Call {
                capability: capability.name.clone(),
                agent: self.agent_key.to_owned(),
                bounds: CallConstraints {
                    exclusions: guard.rules(has_effect).await?,
                    ..self.bounds.clone()
                },
                input: input(),
                fingerprint: self.fingerprint.cloned(),
                last_read: None,
                result_bytes: self.result_bytes,
                wants_picture: purpose == Purpose::Preview(PreviewUse::Card),
                intent: (self.intent_id)
                    .map(|id| Intent { audit_id: id.clone(), agent: agent.into() }.into()),
            };
            let call = readings::attach(services, permit, (agent, capability), call).await?;
            let has_read = call.last_read.is_some();
            let request = match purpose {
                Purpose::Run => WorkerRequest::Call(call),
                Purpose::Preview(_) => WorkerRequest::Preview(call),
                Purpose::Recheck => WorkerRequest::Recheck(call),
            };
            let (source, deadline) = (&capability.source, capability.deadline);
            // A jail hides only what was excluded when it began. A read is checked afterwards.
            let (is_jailed, mut is_narrowed) = (has_effect && source.plan.jail.is_some(), false);
            let stop_or_narrowed = async {
                tokio::select! {
                    () = &mut stop => {}
                    () = guard.until_more_is_excluded(), if is_jailed => is_narrowed = true,
                }
            };
            let mut reply =
                permit.run(source, request, deadline, has_effect, stop_or_narrowed).await;
            if is_narrowed && let Err(failure) = &mut reply {
                failure.message = format!("{NARROWED} {}", failure.message);
            }
            if !guard.must_repeat(&reply, has_effect).await? {
                return Ok((reply, has_read));
            }
            if stop.is_terminated() {
                return Err(Failure::new(Reason::Cancelled, "Nothing was changed."));
            }
        }
    }
}
