//! Counting calls over time, for the console's chart.

use std::time::Duration;

use rusqlite::{Connection, params_from_iter, types::Value as Sql};
use serde::Serialize;

use super::query::Filter;
use crate::clock::Time;

/// `calls` counts them all, whatever their outcome.
#[derive(Serialize)]
pub struct Bucket {
    at: Time,
    calls: u32,
    refusals: u32,
    errors: u32,
    asked: u32,
}

/// Splits the time from `since` to `until` evenly. Each part is one walk along an index.
pub fn count(
    db: &Connection,
    filter: Filter,
    (since, until): (Time, Time),
    buckets: u32,
) -> rusqlite::Result<Vec<Bucket>> {
    let (tests, values) = Filter { calls: true, since: None, until: None, ..filter }.tests();
    let mut select = db.prepare(&format!(
        "SELECT count(*),
                count(*) FILTER (WHERE outcome = 'denied'),
                count(*) FILTER (WHERE outcome IN ('error', 'unknown')),
                count(*) FILTER (WHERE outcome = 'asked')
         FROM audit INDEXED BY audit_at WHERE {} AND at >= ? AND at < ?",
        tests.join(" AND ")
    ))?;
    let span: Duration = until.since(since);
    let edge = |n| since + span * n / buckets;
    let bucket = |n| {
        let edges = [edge(n), edge(n + 1)].map(|time| Sql::Text(time.to_string()));
        select.query_row(params_from_iter(values.iter().chain(&edges)), |row| {
            Ok(Bucket {
                at: edge(n),
                calls: row.get(0)?,
                refusals: row.get(1)?,
                errors: row.get(2)?,
                asked: row.get(3)?,
            })
        })
    };
    (0..buckets).map(bucket).collect()
}
