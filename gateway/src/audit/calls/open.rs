//! The calls that wait or run, which have no last event yet.

use std::{cmp::Reverse, collections::HashMap, ops::ControlFlow};

use plexus_policy::{Event, INTENT, OpenRequest, REQUESTED};
use plexus_wire::CallResult;
use rusqlite::Connection;

use super::{Latest, entry::request_of};
use crate::audit::{
    filter::{DecisionFilter, Filter},
    query::{self, Cursor},
};

/// Those that pass the filter, newest first, each with its first event.
pub fn open_calls(
    db: &Connection,
    filter: &Filter,
    requests: &[OpenRequest],
) -> rusqlite::Result<Vec<Latest>> {
    let mut select = db.prepare("SELECT id FROM open_intents")?;
    let intents: Vec<String> = select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let results: HashMap<_, _> = requests.iter().map(|it| (it.id.as_str(), it.result)).collect();
    let starts = [
        (REQUESTED, requests.iter().map(|request| request.asked_at).min()),
        (INTENT, intents.iter().filter_map(|id| Event::time_of(id)).min()),
    ];
    let mut open = Vec::new();
    for (kind, since) in starts.into_iter().filter(|(_, since)| since.is_some()) {
        let (kind, since) = (Some(kind.to_owned()), since.max(filter.since));
        let first_events = Filter { kind, since, result: None, decision: None, ..filter.clone() };
        query::scan(db, &first_events, Cursor::Before(i64::MAX), |row| {
            let event = serde_json::from_str::<Event>(&row.event).unwrap_or_default();
            let result = match request_of(&event) {
                Some(request) if event.kind == REQUESTED => results.get(request).copied(),
                Some(_) => None,
                None => intents.contains(&event.id).then_some(CallResult::Running),
            };
            // Its decision may be anywhere after this event.
            open.extend(result.map(|result| Latest { event, result, seq: i64::MAX }));
            ControlFlow::Continue(())
        })?;
    }
    open.retain(|call| passes(call, filter));
    open.sort_by_key(|call| Reverse(call.event.at));
    Ok(open)
}

fn passes(Latest { event, result, .. }: &Latest, filter: &Filter) -> bool {
    let has_asked = event.kind == REQUESTED;
    filter.result.is_none_or(|wanted| wanted == *result)
        && filter.decision.is_none_or(|decision| match decision {
            DecisionFilter::Approved => has_asked && *result != CallResult::Waiting,
            DecisionFilter::Denied => false,
            DecisionFilter::Unasked => !has_asked,
        })
}
