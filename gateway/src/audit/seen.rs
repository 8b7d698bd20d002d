//! Gathering the items that an agent's reads returned, from their rows.

use std::collections::{BTreeMap, HashMap};

use plexus_policy::source_of;
use plexus_protocol::seen::SeenItem;
use plexus_wire::{RecentlyRead, SeenItemView, SeenList, SourceRead, Time};
use rusqlite::Connection;
use serde::Deserialize;

use super::{
    filter::{Filter, OutcomeFilter},
    query::{self, Cursor},
};

const PAGE_ROWS: usize = 200;
/// The bytes of rows that one list reads. This bounds its time.
const LIST_BYTES: usize = 32 << 20;
/// The same for each capability on a card, so that a flood of one cannot hide another.
const CARD_BYTES: usize = 256 << 10;
/// The different items that a card counts for one source.
const CARD_ITEMS: usize = 1000;
const EXAMPLES: usize = 3;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReadRow {
    at: Time,
    capability_id: String,
    #[serde(default)]
    detail: ReadDetail,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReadDetail {
    seen: Vec<SeenItem>,
    seen_count: usize,
}

/// Takes rows newest first, and keeps the first `limit` different items.
#[derive(Default)]
struct Tally {
    list: SeenList,
    limit: usize,
    /// Each item's place in the list, by source and id.
    places: HashMap<(String, String), usize>,
}

impl Tally {
    fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    fn add(&mut self, ReadRow { at, capability_id, detail }: ReadRow) {
        let (list, source) = (&mut self.list, source_of(&capability_id));
        list.unnamed =
            list.unnamed.saturating_add(detail.seen_count.saturating_sub(detail.seen.len()));
        for SeenItem { id, title } in detail.seen {
            let key = (source.to_owned(), id);
            if let Some(item) = self.places.get(&key).map(|place| &mut list.items[*place]) {
                item.count += 1;
                item.title = item.title.take().or(title);
                if let Err(place) = item.capabilities.binary_search(&capability_id) {
                    item.capabilities.insert(place, capability_id.clone());
                }
            } else if list.items.len() < self.limit {
                self.places.insert(key.clone(), list.items.len());
                let ((source, id), capabilities) = (key, vec![capability_id.clone()]);
                let item = SeenItemView { source, id, title, capabilities, count: 1, last_at: at };
                list.items.push(item);
            } else {
                list.truncated = true;
            }
        }
    }
}

fn successful_calls(agent: &str, since: Time) -> Filter {
    let (agent_id, outcome) = (Some(agent.into()), Some(OutcomeFilter::Ok));
    Filter { agent_id, outcome, since: Some(since), calls: true, ..Filter::default() }
}

/// Gives `each` the matching rows with their `seq`, newest first, until it has read `bytes`.
/// Returns whether those were all.
fn scan(
    db: &Connection,
    filter: &Filter,
    mut bytes: usize,
    mut each: impl FnMut(i64, ReadRow),
) -> rusqlite::Result<bool> {
    let (mut before, mut is_whole) = (i64::MAX, true);
    loop {
        let rows = query::page(db, filter, Cursor::Before(before), PAGE_ROWS)?;
        for row in &rows {
            let Some(left) = bytes.checked_sub(row.event.len()) else { return Ok(false) };
            (bytes, before) = (left, row.seq);
            match serde_json::from_str(&row.event) {
                Ok(read) => each(row.seq, read),
                Err(_) => is_whole = false,
            }
        }
        if rows.len() < PAGE_ROWS {
            return Ok(is_whole);
        }
    }
}

pub fn list(db: &Connection, agent: &str, since: Time, limit: usize) -> rusqlite::Result<SeenList> {
    let mut tally = Tally::new(limit);
    let is_whole = scan(db, &successful_calls(agent, since), LIST_BYTES, |_, row| tally.add(row))?;
    tally.list.truncated |= !is_whole;
    Ok(tally.list)
}

pub fn has_rows_of(db: &Connection, agent: &str) -> rusqlite::Result<bool> {
    let filter = Filter { agent_id: Some(agent.into()), ..Filter::default() };
    Ok(!query::page(db, &filter, Cursor::Before(i64::MAX), 1)?.is_empty())
}

/// What a card says. `label` names a source by its id.
pub fn by_source(
    db: &Connection,
    agent: &str,
    since: Time,
    label: impl Fn(&str) -> String,
) -> rusqlite::Result<RecentlyRead> {
    let filter = successful_calls(agent, since);
    let mut capabilities = BTreeMap::<_, Vec<_>>::new();
    // From the audit, not the catalog, which forgets a source that was removed.
    for id in query::distinct(db, &filter, "capability")? {
        capabilities.entry(source_of(&id).to_owned()).or_default().push(id);
    }
    let (mut sources, mut truncated) = (Vec::new(), false);
    for (source, ids) in capabilities {
        let (mut rows, mut is_whole) = (Vec::new(), true);
        for id in ids {
            let filter = Filter { capability_id: Some(id), ..filter.clone() };
            is_whole &= scan(db, &filter, CARD_BYTES, |seq, row| rows.push((seq, row)))?;
        }
        rows.retain(|(_, row)| row.detail.seen_count > 0);
        // Calls that returned nothing may have buried one that did, so the source stays.
        if rows.is_empty() && is_whole {
            continue;
        }
        rows.sort_unstable_by_key(|(seq, _)| std::cmp::Reverse(*seq));
        let newest = rows.first().map(|(seq, _)| *seq);
        let largest = rows.iter().map(|(_, row)| row.detail.seen_count).max().unwrap_or(0);
        let mut tally = Tally::new(CARD_ITEMS);
        rows.into_iter().for_each(|(_, row)| tally.add(row));
        let SeenList { items, unnamed, truncated: has_more } = tally.list;
        truncated |= !is_whole || has_more || unnamed > 0;
        let count = items.len().max(largest);
        let examples = items.into_iter().take(EXAMPLES).map(|it| it.title.unwrap_or(it.id));
        let read =
            SourceRead { label: label(&source), source, count, examples: examples.collect() };
        sources.push((newest, read));
    }
    sources.sort_by_key(|(newest, _)| std::cmp::Reverse(*newest));
    let sources = sources.into_iter().map(|(_, read)| read).collect();
    Ok(RecentlyRead { since, sources, truncated })
}
