//! The audit's index: a summary of each full block of rows, written after the calls are answered.
//!
//! It only tells a query where to look. Rows that have no summary yet are always looked at.

use std::{collections::BTreeSet, ops::RangeInclusive, sync::LazyLock};

use rusqlite::{Connection, Row, TransactionBehavior, params_from_iter, types::Value};

use super::columns::{ASKED, RESULT, VERB};

const ROWS: i64 = 128;
/// Calls wait while a batch is summarised.
const BATCH_BLOCKS: i64 = 16;

/// Summarises one block. A damaged row must not keep the others from being summarised.
static SUMMARY: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT ?1, type, agent, capability, outcome, count(*), min(seq), max(seq), min(at), max(at),
                {RESULT}, {VERB}, {ASKED}
         FROM audit WHERE seq BETWEEN ?2 AND ?3 AND json_valid(event) GROUP BY {KEY}"
    )
});
/// The columns that tell one block's summaries apart.
const KEY: &str = "2, 3, 4, 5, 11, 12, 13";

/// The block that holds a row.
pub fn of(seq: i64) -> i64 {
    seq.div_euclid(ROWS)
}

fn rows_of(block: i64) -> RangeInclusive<i64> {
    let first = block.saturating_mul(ROWS);
    first..=first.saturating_add(ROWS - 1)
}

fn bounds(block: i64) -> [i64; 3] {
    [block, *rows_of(block).start(), *rows_of(block).end()]
}

fn query_number(
    db: &Connection,
    select: &str,
    parameters: &[i64],
) -> rusqlite::Result<Option<i64>> {
    db.prepare_cached(select)?.query_row(params_from_iter(parameters), |row| row.get(0))
}

/// The rows after the last summary.
pub fn tail(db: &Connection) -> rusqlite::Result<RangeInclusive<i64>> {
    let last = query_number(db, "SELECT max(block) FROM audit_blocks", &[])?;
    Ok(last.map_or(i64::MIN, |block| rows_of(block).end().saturating_add(1))..=i64::MAX)
}

fn first_block_from(db: &Connection, seq: i64) -> rusqlite::Result<Option<i64>> {
    Ok(query_number(db, "SELECT min(seq) FROM audit WHERE seq >= ?", &[seq])?.map(of))
}

/// Summarises one batch of the tail, and says whether more may remain.
pub fn catch_up(db: &mut Connection) -> rusqlite::Result<bool> {
    let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let open = query_number(&change, "SELECT max(seq) FROM audit", &[])?.map_or(0, of);
    // If the audit was truncated, new rows take the old numbers.
    change.prepare_cached("DELETE FROM audit_blocks WHERE block >= ?")?.execute([open])?;
    let first = first_block_from(&change, *tail(&change)?.start())?.unwrap_or(open);
    let end = open.min(first + BATCH_BLOCKS);
    let added = (first..end).map(|block| summarise(&change, block));
    let added = added.sum::<rusqlite::Result<usize>>()?;
    change.commit()?;
    Ok(added > 0 && end < open)
}

fn summarise(db: &Connection, block: i64) -> rusqlite::Result<usize> {
    db.prepare_cached(&format!("INSERT INTO audit_blocks {}", *SUMMARY))?.execute(bounds(block))
}

/// Updates the summaries after the rows up to `seq` were deleted.
pub fn forget_through(db: &Connection, seq: i64) -> rusqlite::Result<()> {
    let was_summarised = !tail(db)?.contains(&seq);
    db.execute("DELETE FROM audit_blocks WHERE block <= ?", [of(seq)])?;
    if was_summarised {
        summarise(db, of(seq))?;
    }
    Ok(())
}

/// Updates the summaries after these rows, all of them summarised, were deleted.
pub fn summarise_again(
    db: &Connection,
    deleted: impl Iterator<Item = RangeInclusive<i64>>,
) -> rusqlite::Result<()> {
    let blocks: BTreeSet<_> =
        deleted.flat_map(|rows| of(*rows.start())..=of(*rows.end())).collect();
    for block in blocks {
        db.prepare_cached("DELETE FROM audit_blocks WHERE block = ?")?.execute([block])?;
        summarise(db, block)?;
    }
    Ok(())
}

/// False if the summaries were edited, which could hide rows from a filter.
pub fn match_rows(db: &Connection) -> rusqlite::Result<bool> {
    // Those of a database before format 6 are made again when a gateway opens it.
    if !db.column_exists(None, "audit_blocks", "result")? {
        return Ok(true);
    }
    let tail = tail(db)?;
    let (mut from, mut due) = (i64::MIN, 0);
    while from < *tail.start()
        && let Some(block) = first_block_from(db, from)?
        && !tail.contains(rows_of(block).start())
    {
        let made = sorted_rows(db, &SUMMARY, &bounds(block))?;
        if made != sorted_rows(db, "SELECT * FROM audit_blocks WHERE block = ?", &[block])? {
            return Ok(false);
        }
        (from, due) = (rows_of(block).end().saturating_add(1), due + made.len());
    }
    Ok(query_number(db, "SELECT count(*) FROM audit_blocks", &[])? == due.try_into().ok())
}

fn sorted_rows(
    db: &Connection,
    select: &str,
    parameters: &[i64],
) -> rusqlite::Result<Vec<Vec<Value>>> {
    let mut select = db.prepare_cached(&format!("{select} ORDER BY {KEY}"))?;
    let columns = select.column_count();
    let values = |row: &Row| (0..columns).map(|column| row.get(column)).collect();
    select.query_map(params_from_iter(parameters), values)?.collect()
}
