//! The changes that sources have made to files. Each worker keeps its own, and the gateway looks
//! only at the names of its files.

pub mod retention;
pub mod undo;

use std::{fs, future::pending, sync::Arc};

use futures_util::future::join_all;
use plexus_policy::{Event, Source};
use plexus_protocol::{
    failure::{Failure, Reason},
    frame::{WorkerRequest, WorkerResponse},
    history::{self, ChangeFilter, FileChanges, HistoryRequest, RECORD_SUFFIX, UNFINISHED_PREFIX},
    limits::CHANGE_DEADLINE,
};
use plexus_wire::{ChangeList, ChangeView, Refusal, Time, UnavailableHistory};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::{
    audit::query,
    catalog::edit::find_source,
    services::{Services, blocking, internal_fault},
    supervision::{handle::JobReply, temporary_worker},
};

/// One page of the changes of all sources.
pub async fn list(services: &Services, mut filter: ChangeFilter) -> Result<ChangeList, Refusal> {
    let limit = filter.limit;
    // One more shows whether there is another page.
    filter.limit += 1;
    // A source may find that an unfinished change was made.
    let is_change = |it: &str| it.ends_with(RECORD_SUFFIX) || it.starts_with(UNFINISHED_PREFIX);
    let sources = with_file(services, None, is_change).await?;
    let of_source =
        |source| ask::<Vec<FileChanges>>(services, source, HistoryRequest::List(filter.clone()));
    let mut list = ChangeList::default();
    for (source, found) in sources.iter().zip(join_all(sources.iter().map(of_source)).await) {
        match found {
            Ok(changes) => list.changes.extend(changes.into_iter().map(|it| view(source, it))),
            Err(Refusal { message, .. }) => {
                list.unavailable.push(UnavailableHistory { source: source.id().into(), message });
            }
        }
    }
    list.changes.sort_by(|one, other| other.change.key.cmp(&one.change.key));
    if list.changes.len() > limit {
        list.changes.truncate(limit);
        list.next = list.changes.last().map(|last| last.change.key.clone());
    }
    Ok(list)
}

pub async fn show(services: &Services, source: &str, key: String) -> Result<ChangeView, Refusal> {
    let source = find_source(&services.catalog(), source)?.clone();
    Ok(view(&source, ask(services, &source, HistoryRequest::Show { key }).await?))
}

/// A change is filed under its intent, and an agent is told the id of the outcome.
pub async fn intent_of(services: &Services, audit_id: String) -> Result<String, Refusal> {
    let id = audit_id.clone();
    let row = services.audit.read(move |db| query::by_id(db, &id)).await?;
    let row = row.and_then(|row| serde_json::from_str::<Event>(&row.event).ok());
    Ok(row.and_then(|row| row.intent_id).unwrap_or(audit_id))
}

/// Has each source, or the one named, take back a change that a crash left half done. What fails
/// here is tried again each minute, and before the source's next change.
pub async fn recover(services: &Services, only: Option<&str>) {
    let sources = with_file(services, only, |name| name.starts_with(UNFINISHED_PREFIX)).await;
    let recover = async |source: Arc<Source>| {
        if let Err(cause) = ask::<()>(services, &source, HistoryRequest::Recover).await {
            tracing::warn!(source = source.id(), %cause, "a half-done change cannot be taken back");
        }
    };
    join_all(sources.unwrap_or_default().into_iter().map(recover)).await;
}

/// The sources whose history has such a file, so that no other worker is started.
async fn with_file(
    services: &Services,
    only: Option<&str>,
    fits: fn(&str) -> bool,
) -> Result<Vec<Arc<Source>>, Refusal> {
    let mut sources = Vec::from_iter(services.catalog().sources().cloned());
    sources.retain(|source| only.is_none_or(|id| id == source.id()));
    let has_one = move |source: &Arc<Source>| {
        let mut files = source.plan.history.iter().flat_map(fs::read_dir).flatten().flatten();
        files.any(|file| file.file_name().to_str().is_some_and(fits))
    };
    blocking(move || sources.into_iter().filter(has_one).collect()).await
}

/// An owner who has paused Plexus or switched a source off may well want to undo next, so then a
/// temporary worker serves the request.
async fn ask<T: DeserializeOwned>(
    services: &Services,
    source: &Arc<Source>,
    request: HistoryRequest,
) -> Result<T, Refusal> {
    let has_effect = matches!(request, HistoryRequest::Undo(_));
    let request = WorkerRequest::History(request);
    let answer = if source.config.enabled && !*services.paused.borrow() {
        let permit = services.sources.get(source.id())?.acquire_query_permit().await;
        match permit.run(source, request, CHANGE_DEADLINE, has_effect, pending()).await? {
            JobReply::History(answer) => answer,
            _ => return Err(internal_fault()),
        }
    } else {
        let asking = temporary_worker::ask(&services.spawn, (source, Default::default()), request);
        let late = |_| Failure::new(Reason::Timeout, "The source did not answer in time.");
        match timeout(CHANGE_DEADLINE, asking).await.map_err(late)?.map_err(Refusal::unavailable)? {
            WorkerResponse::History(answer) => answer,
            WorkerResponse::Failed(failure) => return Err(failure.into()),
            _ => return Err(internal_fault()),
        }
    };
    answer.parse().map_err(|_| internal_fault())
}

fn view(source: &Source, change: FileChanges) -> ChangeView {
    let at = Time::from_millis(history::time_of(&change.key).unwrap_or_default() / 1000);
    ChangeView { source: source.id().into(), at, change }
}
