//! The life of a call, outside the authority. Every front door [`submit`]s a call and passes on
//! its [`Update`]s; none waits, joins or remembers anything itself.

pub mod approved;
mod dispatch;
mod flow;
pub mod previews;
pub mod readings;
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
use plexus_protocol::limits::CAPABILITIES_PER_REQUEST;
use serde_json::{json, value::RawValue};
use tokio::{sync::mpsc, time::Instant};

use self::flow::CallFlow;
pub use self::{flow::approval_required, watchers::Watchers};
use crate::{
    audit::{
        Event,
        event::{CALL, Outcome},
    },
    authority::{
        admit::Invocation,
        calls::{CallRecord, Via},
        sessions::Caller,
    },
    clock::Time,
    input_budget::Share,
    refusal::Refusal,
    services::{Services, internal_fault},
};

/// A caller whose credential held when its request began.
#[derive(Clone, Debug)]
pub struct Identified {
    pub agent: String,
    pub caller: Caller,
}

pub struct Submission {
    pub who: Identified,
    pub via: Via,
    /// The id of a record to watch. `call` is then sent only if that record allows a later call.
    pub follow: Option<String>,
    pub call: Option<Invocation>,
    /// What the call's input takes of the budget.
    pub share: Share,
    pub patience: Patience,
}

/// How long the caller stays, from the submission on. `None` has no end.
#[derive(Clone, Copy)]
pub struct Patience {
    pub for_owner: Option<Duration>,
    /// For a call in the background, or in line behind others. Any other is held until it ends.
    pub for_run: Option<Duration>,
    /// Whether a full queue at the source delays the call, rather than refusing it.
    pub for_room: bool,
}

/// Where a call stands. The last update is what its caller leaves with.
pub struct Update {
    pub stage: Stage,
    /// Unless the call ran or was refused without one.
    pub record: Option<Box<CallRecord>>,
    /// An identical call came first, and this caller shares it.
    pub joined: bool,
    /// The call had ended before this caller came.
    pub is_stored: bool,
}

pub enum Stage {
    Waiting { audit_id: Option<String> },
    Running,
    Answered(Answer),
}

pub struct Answer {
    pub result: Result<Box<RawValue>, Refusal>,
    pub audit_id: Option<String>,
}

/// Dropping it stops nothing: the call goes on, and its answer is kept for the identical call.
pub struct Submitted {
    updates: mpsc::UnboundedReceiver<Box<Update>>,
    withdraws: Arc<AtomicBool>,
}

pub fn submit(services: &Arc<Services>, submission: Submission) -> Submitted {
    let Submission { who, via, follow, call, share, patience } = submission;
    let ((sender, updates), withdraws) = (mpsc::unbounded_channel(), Arc::<AtomicBool>::default());
    let flow = CallFlow {
        services: services.clone(),
        who,
        via,
        share,
        patience,
        began: Instant::now(),
        updates: sender,
        withdraws: withdraws.clone(),
    };
    services.spawn(Box::pin(flow.run(follow, call.map(Arc::new))));
    Submitted { updates, withdraws }
}

impl Submitted {
    pub async fn next(&mut self) -> Option<Update> {
        self.updates.recv().await.map(|update| *update)
    }

    pub async fn last(mut self) -> Update {
        let mut last = None;
        while let Some(update) = self.next().await {
            last = Some(update);
        }
        last.unwrap_or_else(|| Answer::refused(internal_fault(), None).into())
    }

    /// Takes the call back if it waits for the owner, and no other caller waits for it.
    pub fn withdraw(self) {
        self.withdraws.store(true, Ordering::Relaxed);
    }
}

impl Update {
    /// When the call ran, if this is a stored answer of one that did.
    pub fn stored_run(&self) -> Option<Time> {
        Some(self.record.as_ref().filter(|_| self.is_stored)?.run.as_ref()?.started_at)
    }
}

impl From<Answer> for Update {
    fn from(answer: Answer) -> Self {
        Self { stage: Stage::Answered(answer), record: None, joined: false, is_stored: false }
    }
}

impl Answer {
    pub fn refused(refusal: Refusal, audit_id: Option<String>) -> Self {
        Self { result: Err(refusal), audit_id }
    }
}

/// Leaves room in the order for each call of a `PUT /grants`.
const ORDER_STEP: u64 = CAPABILITIES_PER_REQUEST as u64;

/// A call's [place in the order](CallRecord::order). It follows the clock, so it also rises from
/// one start to the next.
pub fn next_order() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_max(micros_now() * ORDER_STEP, Ordering::Relaxed);
    LAST.fetch_add(ORDER_STEP, Ordering::Relaxed)
}

/// The place of a call that a client says it had at this time, which counts within a minute.
pub fn order_at(micros: u64) -> u64 {
    let now = micros_now();
    micros.clamp(now.saturating_sub(60_000_000), now) * ORDER_STEP
}

fn micros_now() -> u64 {
    Timestamp::now().as_microsecond().unsigned_abs()
}

/// Audits a known agent's call that ended before it could be judged. The message may quote the
/// body, so it is left out.
pub async fn refuse_unjudged(
    services: &Services,
    agent: &str,
    id: &str,
    refusal: Refusal,
) -> Answer {
    let mut event = Event::new(CALL, Time::now()).agent(agent).outcome(Outcome::Denied);
    event.capability_id = Some(id.to_owned()).filter(|id| !id.is_empty());
    let recorded = services.audit.record(event.detail(json!({ "code": refusal.code.on_wire().0 })));
    Answer::refused(refusal, recorded.await.ok())
}
