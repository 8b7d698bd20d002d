//! Reading the audit: by id, and by filter in pages that cost the same at any depth.

use rusqlite::{Connection, OptionalExtension, params_from_iter, types::Value as Sql};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::event::{CALL, Event};
use crate::clock::Time;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    pub agent_id: Option<String>,
    pub capability_id: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub outcome: Option<Ending>,
    pub since: Option<Time>,
    /// Not included.
    pub until: Option<Time>,
    /// Leaves out the bookkeeping.
    #[serde(default)]
    pub calls: bool,
}

/// An event's outcome, with the calls that had to ask told apart from the other `denied`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Ok,
    Error,
    Asked,
    Denied,
    Unknown,
}

impl Filter {
    /// Conditions in SQL, and the value of each.
    pub(super) fn tests(&self) -> (Vec<&'static str>, Vec<Sql>) {
        let outcome = self.outcome.and_then(|outcome| json!(outcome).as_str().map(str::to_owned));
        let tests = [
            ("agent = ?", self.agent_id.clone()),
            ("capability = ?", self.capability_id.clone()),
            ("type = ?", self.kind.clone()),
            ("type = ?", self.calls.then(|| CALL.to_owned())),
            ("outcome = ?", outcome),
            ("at >= ?", self.since.map(|time| time.to_string())),
            ("at < ?", self.until.map(|time| time.to_string())),
        ];
        tests.into_iter().filter_map(|(test, value)| Some((test, Sql::Text(value?)))).unzip()
    }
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
    let (mut tests, mut values) = filter.tests();
    // A column's own index answers one equality. With more to test, SQLite would parse every
    // event that it passes, where this index has each answer ready.
    let mixed = tests.len() > 1 || filter.since.or(filter.until).is_some();
    let index = if mixed { "INDEXED BY audit_filters" } else { "" };
    tests.push(bound);
    values.push(Sql::Integer(seq));
    let tests = tests.join(" AND ");
    db.prepare(&format!(
        "SELECT seq, hash, event FROM audit {index} WHERE {tests} ORDER BY seq {order} LIMIT {rows}"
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
