//! Reading the audit: by id, and by filter in pages that start from a cursor.

use std::{
    collections::BTreeSet,
    iter::once,
    ops::{ControlFlow, RangeInclusive},
    time::Duration,
};

use plexus_policy::Event;
use plexus_wire::{CallResult, Time};
use rusqlite::Connection;
use serde_json::Value;

use super::{blocks, columns::RESULT, filter::Filter};

/// Where a page starts, and which way it runs.
#[derive(Clone, Copy, Debug)]
pub enum Cursor {
    Before(i64),
    After(i64),
}

pub struct AuditRow {
    pub seq: i64,
    pub hash: String,
    /// A JSON object, exactly as it was hashed.
    pub event: String,
    /// If the event ends a call.
    pub result: Option<CallResult>,
}

impl AuditRow {
    fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let result = serde_json::from_value(row.get::<_, Option<String>>(3)?.into()).ok();
        Ok(Self { seq: row.get(0)?, hash: row.get(1)?, event: row.get(2)?, result })
    }
}

type SeqRanges<'a> = Box<dyn Iterator<Item = rusqlite::Result<RangeInclusive<i64>>> + 'a>;

pub fn page(
    db: &Connection,
    filter: &Filter,
    cursor: Cursor,
    rows: usize,
) -> rusqlite::Result<Vec<AuditRow>> {
    let mut page = Vec::new();
    scan(db, filter, cursor, |row| {
        page.push(row);
        if page.len() < rows { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(page)
}

/// Gives `each` the matching rows from the cursor on, until it has had enough.
pub fn scan(
    db: &Connection,
    filter: &Filter,
    cursor: Cursor,
    mut each: impl FnMut(AuditRow) -> ControlFlow<()>,
) -> rusqlite::Result<()> {
    let (least, most, order) = match cursor {
        Cursor::Before(seq) => (i64::MIN, seq.saturating_sub(1), "DESC"),
        Cursor::After(seq) => (seq.saturating_add(1), i64::MAX, "ASC"),
    };
    let (db, sql) = (db.unchecked_transaction()?, filter.to_sql());
    let (tail, summaries) = (once(blocks::tail(&db)), sql.summaries(&db)?);
    let mut select_spans = db.prepare(&format!(
        "SELECT min(first_seq), max(last_seq) FROM {summaries} GROUP BY block ORDER BY block {order}"
    ))?;
    let [first, last] = filter.blocks(&db)?;
    let within = [first.max(blocks::of(least)), last.min(blocks::of(most))];
    let summarised =
        select_spans.query_map(sql.parameters(&within), |row| Ok(row.get(0)?..=row.get(1)?))?;
    let spans: SeqRanges = match cursor {
        _ if sql.is_empty() => Box::new(once(Ok(least..=most))),
        Cursor::Before(_) => Box::new(tail.chain(summarised)),
        Cursor::After(_) => Box::new(summarised.chain(tail)),
    };
    let mut select = db.prepare(&format!(
        "SELECT seq, hash, event, iif(json_valid(event), {RESULT}, NULL) FROM {} ORDER BY seq {order}",
        sql.rows()
    ))?;
    for span in spans {
        let (first, last) = span?.into_inner();
        let mut rows = select.query(sql.parameters(&[first.max(least), last.min(most)]))?;
        while let Some(row) = rows.next()? {
            if filter.search.matches(row.get_ref(2)?.as_str()?)
                && each(AuditRow::read(row)?).is_break()
            {
                return Ok(());
            }
        }
    }
    Ok(())
}

pub fn by_id(db: &Connection, id: &str) -> rusqlite::Result<Option<AuditRow>> {
    let Some(at) = Event::time_of(id) else { return Ok(None) };
    let until = Some(at + Duration::from_millis(1));
    let filter = Filter { since: Some(at), until, ..Filter::default() };
    let is_it = |row: &AuditRow| {
        serde_json::from_str::<Value>(&row.event).is_ok_and(|event| event["id"] == id)
    };
    Ok(page(db, &filter, Cursor::After(0), usize::MAX)?.into_iter().find(is_it))
}

/// The values of a column that rows and summaries share, among the matching events.
pub fn distinct(
    db: &Connection,
    filter: &Filter,
    column: &str,
) -> rusqlite::Result<BTreeSet<String>> {
    let select = format!("DISTINCT {column}");
    Ok(from_summaries_and_tail(db, filter, [&select; 2])?.into_iter().collect())
}

/// The times of the first and the last matching event, which the clock may have put in any order.
pub fn period(db: &Connection, filter: &Filter) -> rusqlite::Result<Option<[Time; 2]>> {
    let times = |selects| -> rusqlite::Result<Vec<Time>> {
        let texts = from_summaries_and_tail(db, filter, selects)?;
        Ok(texts.into_iter().filter_map(|at| serde_json::from_value(at.into()).ok()).collect())
    };
    let first = times(["min(first_at)", "min(at)"])?.into_iter().min();
    let last = times(["max(last_at)", "max(at)"])?.into_iter().max();
    Ok(first.zip(last).map(Into::into))
}

/// Selects one text from the matching summaries, and one from the rows that have none yet.
fn from_summaries_and_tail(
    db: &Connection,
    filter: &Filter,
    [of_summaries, of_rows]: [&str; 2],
) -> rusqlite::Result<Vec<String>> {
    let (db, sql) = (db.unchecked_transaction()?, filter.to_sql());
    let (tail, mut found) = (blocks::tail(&db)?, Vec::new());
    let rows = format!("{of_rows} FROM {} AND json_valid(event)", sql.rows());
    let summaries = format!("{of_summaries} FROM {}", sql.summaries(&db)?);
    for (select, within) in [(summaries, filter.blocks(&db)?), (rows, [*tail.start(), *tail.end()])]
    {
        let mut select = db.prepare(&format!("SELECT {select}"))?;
        for text in select.query_map(sql.parameters(&within), |row| row.get::<_, Option<_>>(0))? {
            found.extend(text?);
        }
    }
    Ok(found)
}
