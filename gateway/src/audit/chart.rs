//! Counting calls over time.

use std::collections::BTreeMap;

use plexus_wire::Time;
use rusqlite::Connection;

use super::{
    blocks,
    filter::{Column, Filter},
};

pub struct Bucket {
    pub at: Time,
    /// By the value of the column that is counted.
    pub counts: BTreeMap<String, u32>,
}

/// A period in equal parts.
pub struct Chart {
    pub buckets: Vec<Bucket>,
    /// As the audit writes times. The last is the period's end.
    edges: Vec<String>,
}

impl Chart {
    /// Counts the matching events by `column`. Only blocks that cross an edge are read, or all of
    /// them for a search.
    pub fn count(
        db: &Connection,
        filter: &Filter,
        column: Column,
        (since, until): (Time, Time),
        buckets: u32,
    ) -> rusqlite::Result<Self> {
        let edge = |n| since + until.since(since) * n / buckets;
        let mut chart = Self {
            buckets: (0..buckets)
                .map(|n| Bucket { at: edge(n), counts: BTreeMap::new() })
                .collect(),
            edges: (0..=buckets).map(|n| edge(n).to_string()).collect(),
        };
        let filter = Filter { since: Some(since), until: Some(until), ..filter.clone() };
        let (db, sql) = (db.unchecked_transaction()?, filter.to_sql());
        let mut to_read = vec![blocks::tail(&db)?];
        let mut select = db.prepare(&format!(
            "SELECT min(first_seq), max(last_seq), min(first_at), max(last_at),
                    json_group_array(json_array(coalesce({}, ''), events))
             FROM {} GROUP BY block",
            column.summary,
            sql.summaries(&db)?
        ))?;
        let mut summaries = select.query(sql.parameters(&filter.blocks(&db)?))?;
        while let Some(block) = summaries.next()? {
            let (first, last): (String, String) = (block.get(2)?, block.get(3)?);
            let is_in_one = chart.place(&first) == chart.place(&last) && filter.search.is_empty();
            match serde_json::from_str::<Vec<(String, u32)>>(block.get_ref(4)?.as_str()?) {
                Ok(counts) if is_in_one => {
                    counts.iter().for_each(|(value, events)| chart.add(&first, value, *events))
                }
                _ => to_read.push(block.get(0)?..=block.get(1)?),
            }
        }
        let mut select = db.prepare(&format!(
            "SELECT at, coalesce({}, ''), event FROM {}",
            column.row,
            sql.rows()
        ))?;
        for span in to_read {
            let mut rows = select.query(sql.parameters(&[*span.start(), *span.end()]))?;
            while let Some(row) = rows.next()? {
                let [at, value, event] = [0, 1, 2].map(|column| row.get_ref_unwrap(column));
                if filter.search.matches(event.as_str()?) {
                    chart.add(at.as_str()?, value.as_str()?, 1);
                }
            }
        }
        Ok(chart)
    }

    /// Does nothing for a time outside the period.
    pub fn add(&mut self, at: &str, value: &str, events: u32) {
        if let Some(bucket) = self.place(at).checked_sub(1).and_then(|n| self.buckets.get_mut(n)) {
            *bucket.counts.entry(value.to_owned()).or_default() += events;
        }
    }

    /// How many edges lie at or before this time.
    fn place(&self, at: &str) -> usize {
        self.edges.partition_point(|edge| edge.as_str() <= at)
    }
}
