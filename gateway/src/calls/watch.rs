//! The one place where a caller waits for its call's record to change.

use std::{future::pending, sync::atomic::Ordering};

use tokio::time::{Instant, sleep_until};

use super::{
    Answer, Stage, Update,
    flow::{CallFlow, approval_required},
    status,
    watchers::Watcher,
};
use crate::{
    authority::{
        admit::Invocation,
        calls::{CallRecord, State},
    },
    refusal::Refusal,
};

pub(super) struct Watched {
    pub record: Box<CallRecord>,
    pub joined: bool,
}

impl CallFlow {
    /// Returns true if the owner has allowed one later call, so that it is time to send it.
    /// `call` is the one that has just been admitted.
    pub async fn watch(&self, watched: Watched, call: Option<&Invocation>) -> bool {
        let mut audit_id = None;
        if let Some(call) = call.filter(|_| watched.record.is_waiting()) {
            let request = watched.record.request.as_ref();
            audit_id = self.audit_refusal(call, &approval_required(), request).await;
        }
        self.wait(watched, audit_id).await.unwrap_or_else(|refusal| {
            self.send(Answer::refused(refusal, None));
            false
        })
    }

    async fn wait(&self, watched: Watched, audit_id: Option<String>) -> Result<bool, Refusal> {
        let (services, Watched { mut record, joined }) = (&self.services, watched);
        let is_stored = record.is_settled();
        let (mut watcher, mut told) = (None::<Watcher>, None);
        let update = |stage, record| Update { stage, record: Some(record), joined, is_stored };
        loop {
            let (stage, patience) = match record.state {
                State::Waiting => {
                    (Stage::Waiting { audit_id: audit_id.clone() }, self.patience.for_owner)
                }
                State::Approved => (Stage::Running, self.patience.for_run),
                State::Running => {
                    (Stage::Running, self.patience.for_run.filter(|_| record.in_background))
                }
                State::Allowed | State::Spent => return Ok(true),
                _ => {
                    let answer = match &watcher {
                        Some(watcher) => watcher.answer(services, &record).await?,
                        None => status::answer(services, &record).await?,
                    };
                    if !self.updates.is_closed() {
                        status::deliver(services, &record).await;
                        let answer = Answer { audit_id: answer.audit_id.or(audit_id), ..answer };
                        self.send(update(Stage::Answered(answer), record));
                    }
                    return Ok(false);
                }
            };
            let deadline = patience.map(|patience| self.began + patience);
            let stays = deadline.is_none_or(|deadline| Instant::now() < deadline);
            // It counts as waiting before its caller hears that it does.
            if stays && watcher.is_none() {
                watcher = Some(Watcher::enter(
                    services,
                    &self.who.agent,
                    &record.id,
                    record.request.clone(),
                )?);
            }
            if told.replace(record.is_waiting()) != Some(record.is_waiting()) {
                self.send(update(stage, record.clone()));
            }
            let Some(own) = watcher.as_mut().filter(|_| stays) else { return Ok(false) };
            // A stop of the gateway ends a call in the foreground, and its caller is told how.
            let is_held = record.state == State::Running && !record.in_background;
            tokio::select! {
                () = own.changed() => {}
                () = until(deadline) => {}
                () = services.stopped(), if !is_held => return Ok(false),
                () = self.updates.closed() => {
                    if self.withdraws.load(Ordering::Relaxed) {
                        drop(watcher.take());
                        status::withdraw(services, &self.who, &record.id, self.via).await?;
                    }
                    return Ok(false);
                }
            }
            record = status::find(services, &self.who, &record.id).await?;
        }
    }
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => pending().await,
    }
}
