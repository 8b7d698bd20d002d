//! Reading the audit: by id, and by filter in pages that cost the same at any depth.

use rusqlite::{Connection, OptionalExtension, params_from_iter, types::Value as Sql};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::event::{CALL, Event};
use crate::clock::Time;

const FEW_ROWS: usize = 5000;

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
    let index = best_index(db, &tests, &values)?;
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

/// Through a column's own index SQLite parses each event for the other tests, which pays only if
/// that index leaves few. Otherwise it walks the index that has every answer ready.
fn best_index(db: &Connection, tests: &[&str], values: &[Sql]) -> rusqlite::Result<String> {
    let is_time = |test: &&str| test.starts_with("at ");
    if tests.len() <= 1 && !tests.iter().any(is_time) {
        return Ok(String::new());
    }
    let tests = || tests.iter().copied().zip(values);
    for column in ["at", "outcome", "agent", "capability", "type"] {
        let (own, values): (Vec<_>, Vec<_>) =
            tests().filter(|(test, _)| test.starts_with(column)).unzip();
        let (index, own) = (format!("INDEXED BY audit_{column}"), own.join(" AND "));
        let many = format!("SELECT 1 FROM audit {index} WHERE {own} LIMIT 1 OFFSET {FEW_ROWS}");
        if !own.is_empty() && !db.prepare(&many)?.exists(params_from_iter(values))? {
            return Ok(index);
        }
    }
    Ok("INDEXED BY audit_filters".into())
}

pub fn by_id(db: &Connection, id: &str) -> rusqlite::Result<Option<String>> {
    let Some(at) = Event::time_of(id) else { return Ok(None) };
    let sql = "SELECT event FROM audit WHERE at = ? AND event ->> 'id' = ?";
    db.query_row(sql, (at.to_string(), id), |row| row.get(0)).optional()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{audit::chain::Head, home::Home, store};

    #[test]
    fn a_page_is_the_same_through_every_index_and_the_rarest_test_chooses_it() {
        let folder = tempfile::tempdir().unwrap();
        let mut db = store::open_writer(&Home::at(folder.path().into())).unwrap();
        let (db, mut head) = (db.transaction().unwrap(), Head::empty());
        for seq in 1..=5100 {
            let agent = if seq <= 3 { "rare" } else { "busy" };
            head.append(&db, &Event::new(CALL, Time::from_millis(seq)).agent(agent)).unwrap();
        }
        let at = |millis| Some(Time::from_millis(millis));
        for (agent, until, index, newest) in [
            ("rare", None, "audit_agent", [3, 2]),
            ("busy", None, "audit_filters", [5100, 5099]),
            ("busy", at(9), "audit_at", [8, 7]),
        ] {
            let filter =
                Filter { agent_id: Some(agent.into()), until, calls: true, ..Filter::default() };
            let (tests, values) = filter.tests();
            assert_eq!(best_index(&db, &tests, &values).unwrap(), format!("INDEXED BY {index}"));
            let rows = page(&db, &filter, Cursor::Before(i64::MAX), 2).unwrap();
            assert_eq!(rows.iter().map(|row| row.seq).collect::<Vec<_>>(), newest);
        }
    }
}
