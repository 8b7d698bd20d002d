//! The audit as one entry for each call. An entry stands where the event that ended its call does,
//! so filters, pages and counts are those of events. The call's earlier events are then looked up.

mod entry;
mod explain;
mod open;

use std::{collections::HashMap, ops::ControlFlow};

use plexus_policy::{CALL, Event, INTENT, OpenRequest, REQUESTED};
use plexus_wire::{CallEntry, CallPage, CallResult};
use rusqlite::Connection;

use self::entry::{Story, request_of};
use super::{
    filter::Filter,
    query::{self, AuditRow, Cursor},
};

pub use self::open::open_calls;

/// How many events of requests one page looks through. The size limit may have dropped the first
/// event of a request, which would otherwise be sought to the audit's start.
const LOOKUP_ROWS: usize = 20_000;

/// A call's newest event, and the result that it has come to.
pub struct Latest {
    pub event: Event,
    pub result: CallResult,
    seq: i64,
}

impl Latest {
    /// `None` unless the row ends a call.
    fn ended(row: &AuditRow) -> Option<Self> {
        let event = serde_json::from_str(&row.event).ok()?;
        Some(Self { event, result: row.result?, seq: row.seq })
    }
}

/// The calls that have ended, from `cursor` on. The page at the audit's end has the open calls too.
pub fn page(
    db: &Connection,
    filter: &Filter,
    requests: &[OpenRequest],
    cursor: Cursor,
    limit: usize,
) -> rusqlite::Result<CallPage> {
    // Before the ended ones, so that a call which ends meanwhile is in both rather than in neither.
    let open = match cursor {
        Cursor::Before(i64::MAX) | Cursor::After(_) => open_calls(db, filter, requests)?,
        Cursor::Before(_) => Vec::new(),
    };
    let mut rows = query::page(db, &Filter { ends: true, ..filter.clone() }, cursor, limit + 1)?;
    let has_more = rows.len() > limit;
    rows.truncate(limit);
    let next = rows.last().filter(|_| has_more).map(|last| last.seq.to_string());
    let mut calls = entries(db, rows.iter().filter_map(Latest::ended).collect())?;
    let mut open = match cursor {
        Cursor::After(_) if has_more => Vec::new(),
        _ => entries(db, open)?,
    };
    open.retain(|call| calls.iter().all(|ended| ended.id != call.id));
    match cursor {
        Cursor::Before(_) => drop(calls.splice(..0, open)),
        Cursor::After(_) => calls.extend(open.into_iter().rev()),
    }
    Ok(CallPage { calls, next })
}

/// The call that has an event with this id.
pub fn find(
    db: &Connection,
    requests: &[OpenRequest],
    id: &str,
) -> rusqlite::Result<Option<CallEntry>> {
    let Some(row) = query::by_id(db, id)? else { return Ok(None) };
    let Ok(event) = serde_json::from_str::<Event>(&row.event) else { return Ok(None) };
    let request = request_of(&event);
    let is_it = |latest: &Latest| match request {
        Some(_) => request_of(&latest.event) == request,
        None => latest.event.intent_id.as_ref().unwrap_or(&latest.event.id) == id,
    };
    let filter = Filter {
        agent_id: event.agent_id.clone(),
        capability_id: event.capability_id.clone(),
        ..Filter::default()
    };
    let mut open = open_calls(db, &filter, requests)?.into_iter().find(is_it);
    // While a request for several is open, it has an entry beside those of its calls that ended.
    let mut found = Latest::ended(&row).or_else(|| open.take_if(|_| event.capability_id.is_none()));
    if found.is_none() && (request.is_some() || event.kind == INTENT) {
        let ends = Filter { ends: true, requests: request.is_some(), ..filter };
        query::scan(db, &ends, Cursor::After(row.seq), |row| {
            found = Latest::ended(&row).filter(is_it);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
    }
    Ok(entries(db, found.or(open).into_iter().collect())?.pop())
}

fn entries(db: &Connection, calls: Vec<Latest>) -> rusqlite::Result<Vec<CallEntry>> {
    let stories = stories(db, &calls)?;
    let entry = |latest: Latest| {
        let story = request_of(&latest.event).and_then(|request| stories.get(request));
        entry::of(latest, story)
    };
    Ok(calls.into_iter().map(entry).collect())
}

/// The earlier events of the calls that asked, by request, in one pass backwards.
fn stories(db: &Connection, calls: &[Latest]) -> rusqlite::Result<HashMap<String, Story>> {
    let asked = || calls.iter().filter_map(|call| Some((request_of(&call.event)?, call.seq)));
    let Some(last) = asked().map(|(_, seq)| seq).max() else { return Ok(HashMap::new()) };
    let mut stories: HashMap<_, _> =
        asked().map(|(id, _)| (id.to_owned(), Story::default())).collect();
    let (mut missing, mut left) = (stories.len(), LOOKUP_ROWS);
    let requests = Filter { requests: true, ..Filter::default() };
    query::scan(db, &requests, Cursor::Before(last.saturating_add(1)), |row| {
        if let Ok(event) = serde_json::from_str::<Event>(&row.event)
            && let Some(story) = request_of(&event).and_then(|id| stories.get_mut(id))
        {
            match event.kind.as_str() {
                REQUESTED => (story.request, missing) = (Some(event), missing.saturating_sub(1)),
                "grant.approved" | "grant.denied" => story.decision = Some(event),
                CALL if event.input.is_some() => story.first_try = Some(event),
                _ => {}
            }
        }
        left -= 1;
        if missing == 0 || left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(stories)
}
