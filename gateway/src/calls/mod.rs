//! The life of a call, outside the authority. Every route [`submit`]s a call and passes on its
//! [`CallUpdate`]s. No route has a waiting loop or any state of its own.

pub mod approved;
mod dispatch;
mod flow;
pub mod previews;
pub mod readings;
mod refusals;
mod request;
pub mod status;
mod watch;
mod watchers;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use jiff::Timestamp;
use plexus_policy::{CallRecord, Caller, Invocation, Via};
use plexus_protocol::{failure::Reason, limits::CAPABILITIES_PER_REQUEST, seen::Seen};
use plexus_wire::{Refusal, Time};
use serde_json::value::RawValue;
use tokio::{sync::mpsc, time::Instant};

use self::flow::CallFlow;
use crate::{
    conversion,
    input_budget::InputReservation,
    services::{Services, internal_fault},
};

pub use self::{
    flow::approval_required,
    refusals::{audit_refused_call, early_refusal, refuse_early},
    watchers::Watchers,
};

/// An agent whose credential was valid when its request began.
pub struct AuthenticatedAgent {
    pub services: &'static Services,
    pub agent: String,
    pub caller: Caller,
    pub via: Via,
}

pub struct Submission {
    pub who: AuthenticatedAgent,
    /// The id of a record to watch. `call` is then sent only if that record allows a later call.
    pub follow: Option<String>,
    pub call: Option<Invocation>,
    /// What the call's input takes of the budget.
    pub reservation: InputReservation,
    pub wait: WaitLimits,
}

/// How long the caller waits, counted from the submission. `None` is without a timeout.
#[derive(Clone, Copy)]
pub struct WaitLimits {
    pub for_owner: Option<Duration>,
    /// For a background run, or a call queued behind others. Any other is awaited to its end.
    pub for_run: Option<Duration>,
    /// Whether a full queue at the source delays the call, rather than refusing it.
    pub for_room: bool,
}

/// Where a call stands. The last update is the caller's reply.
pub struct CallUpdate {
    pub stage: CallProgress,
    /// Unless the call ran or was refused without one.
    pub record: Option<Box<CallRecord>>,
    /// An identical call came first, and this caller shares it.
    pub joined: bool,
    /// The call had ended before this caller came.
    pub is_stored: bool,
}

pub enum CallProgress {
    Waiting { audit_id: Option<String> },
    Running,
    Answered(CallAnswer),
}

pub struct CallAnswer {
    pub result: Result<Box<RawValue>, Refusal>,
    pub audit_id: Option<String>,
    /// If a read's output is over the caller's limit: the items that its audit row has left out.
    pub seen_later: Option<Seen>,
}

/// Dropping it stops nothing: the call goes on, and its answer is kept for the identical call.
pub struct CallHandle {
    updates: mpsc::UnboundedReceiver<Box<CallUpdate>>,
    withdraws: Arc<AtomicBool>,
}

pub fn submit(Submission { who, follow, mut call, reservation, wait }: Submission) -> CallHandle {
    let services = who.services;
    if let Some(call) = &mut call {
        convert_input(services, &call.id, &mut call.input);
    }
    let (sender, updates) = mpsc::unbounded_channel();
    let handle = CallHandle { updates, withdraws: Arc::default() };
    let (began, withdraws) = (Instant::now(), handle.withdraws.clone());
    let flow = CallFlow { services, who, reservation, wait, began, updates: sender, withdraws };
    services.spawn(Box::pin(flow.run(follow, call.map(Arc::new))));
    handle
}

/// See [`conversion`]. The input of an unknown capability stays as it is.
pub fn convert_input(services: &Services, id: &str, input: &mut serde_json::Value) {
    if let Some(capability) = services.catalog().capability(id) {
        conversion::convert(input, &capability.input_schema);
    }
}

impl CallHandle {
    pub async fn next(&mut self) -> Option<CallUpdate> {
        self.updates.recv().await.map(|update| *update)
    }

    pub async fn last(mut self) -> CallUpdate {
        let mut last = None;
        while let Some(update) = self.next().await {
            last = Some(update);
        }
        last.unwrap_or_else(|| CallAnswer::refused(internal_fault(), None).into())
    }

    /// Takes the call back if it waits for the owner, and no other caller waits for it.
    pub fn withdraw(self) {
        self.withdraws.store(true, Ordering::Relaxed);
    }
}

impl CallUpdate {
    /// When the call ran, if this is a stored answer of one that did.
    pub fn stored_run(&self) -> Option<Time> {
        Some(self.record.as_ref().filter(|_| self.is_stored)?.run.as_ref()?.started_at)
    }
}

impl From<CallAnswer> for CallUpdate {
    fn from(answer: CallAnswer) -> Self {
        Self {
            stage: CallProgress::Answered(answer),
            record: None,
            joined: false,
            is_stored: false,
        }
    }
}

impl CallAnswer {
    pub fn refused(refusal: Refusal, audit_id: Option<String>) -> Self {
        Self { result: Err(refusal), audit_id, seen_later: None }
    }

    fn needs_approval(&self) -> bool {
        self.result.as_ref().is_err_and(|refusal| refusal.reason == Some(Reason::NeedsApproval))
    }
}

/// Leaves a number for each call of a `PUT /grants`.
const ORDER_STEP: u64 = CAPABILITIES_PER_REQUEST as u64;

/// The next value of [`CallRecord::order`]. It follows the clock, so it also rises across restarts.
pub fn next_order() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_max(micros_now() * ORDER_STEP, Ordering::Relaxed);
    LAST.fetch_add(ORDER_STEP, Ordering::Relaxed)
}

/// The order of a call that its client received at this time, clamped to the last minute.
pub fn order_at(micros: u64) -> u64 {
    let now = micros_now();
    micros.clamp(now.saturating_sub(60_000_000), now) * ORDER_STEP
}

fn micros_now() -> u64 {
    Timestamp::now().as_microsecond().unsigned_abs()
}
