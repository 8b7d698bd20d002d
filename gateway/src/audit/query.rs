//! Reading the audit: by id, and by filter in pages that cost the same at any depth.

use rusqlite::{Connection, OptionalExtension, params_from_iter, types::Value as Sql};
use serde::Deserialize;
use serde_json::json;

use super::event::{Event, Outcome};
use crate::clock::Time;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    pub agent_id: Option<String>,
    pub capability_id: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub outcome: Option<Outcome>,
    pub since: Option<Time>,
    /// Not included.
    pub until: Option<Time>,
}

/// Where a page starts, and which way it runs.
#[derive(Clone, Copy, Debug)]
pub enum Cursor {
    Before(i64),
    After(i64),
}

pub struct Stored {
    pub seq: i64,
    pub hash: String,
    /// A JSON object, exactly as it was hashed.
    pub event: String,
}

pub fn page(
    db: &Connection,
    filter: &Filter,
    cursor: Cursor,
    rows: usize,
) -> rusqlite::Result<Vec<Stored>> {
    let (bound, order, seq) = match cursor {
        Cursor::Before(seq) => ("seq < ?", "DESC", seq),
        Cursor::After(seq) => ("seq > ?", "ASC", seq),
    };
    let outcome = filter.outcome.and_then(|outcome| json!(outcome).as_str().map(str::to_owned));
    let tests = [
        ("agent = ?", filter.agent_id.clone()),
        ("capability = ?", filter.capability_id.clone()),
        ("type = ?", filter.kind.clone()),
        ("outcome = ?", outcome),
        ("at >= ?", filter.since.map(|time| time.to_string())),
        ("at < ?", filter.until.map(|time| time.to_string())),
    ];
    let (tests, values): (Vec<&str>, Vec<Sql>) = tests
        .into_iter()
        .filter_map(|(test, value)| Some((test, Sql::Text(value?))))
        .chain([(bound, Sql::Integer(seq))])
        .unzip();
    let tests = tests.join(" AND ");
    db.prepare(&format!(
        "SELECT seq, hash, event FROM audit WHERE {tests} ORDER BY seq {order} LIMIT {rows}"
    ))?
    .query_map(params_from_iter(values), |row| {
        Ok(Stored { seq: row.get(0)?, hash: row.get(1)?, event: row.get(2)? })
    })?
    .collect()
}

pub fn by_id(db: &Connection, id: &str) -> rusqlite::Result<Option<String>> {
    let Some(at) = Event::time_of(id) else { return Ok(None) };
    let sql = "SELECT event FROM audit WHERE at = ? AND event ->> 'id' = ?";
    db.query_row(sql, (at.to_string(), id), |row| row.get(0)).optional()
}
