//! Finds the range of blocks that can hold the events of a period.
//!
//! Times are not sorted, because the clock can be set back, so a binary search would miss rows.
//! Instead each group of 128 blocks is checked with one index lookup. The schema calls a group an era.

use plexus_wire::Time;
use rusqlite::{Connection, OptionalExtension};

/// SQLite uses an expression index only if the query spells the expression exactly as it does.
const GROUP: &str = "block >> 7";

/// A search for the outermost block at one end of a period.
struct BoundarySearch {
    time: &'static str,
    inside: &'static str,
    outermost: &'static str,
    /// Groups are tried from this one, in this order.
    start: i64,
    next: &'static str,
    order: &'static str,
}

const SINCE: BoundarySearch = BoundarySearch {
    time: "last_at",
    inside: ">=",
    outermost: "min",
    start: i64::MIN,
    next: ">",
    order: "ASC",
};
const UNTIL: BoundarySearch = BoundarySearch {
    time: "first_at",
    inside: "<",
    outermost: "max",
    start: i64::MAX,
    next: "<",
    order: "DESC",
};

/// The first and the last summarised block that may hold a time of the period. If none does, the
/// first is the greater.
pub fn blocks_of(
    db: &Connection,
    (since, until): (Option<Time>, Option<Time>),
) -> rusqlite::Result<[i64; 2]> {
    Ok([SINCE.block(db, since)?.unwrap_or(i64::MAX), UNTIL.block(db, until)?.unwrap_or(i64::MIN)])
}

impl BoundarySearch {
    fn block(&self, db: &Connection, at: Option<Time>) -> rusqlite::Result<Option<i64>> {
        let Self { time, inside, outermost, start, next, order } = *self;
        let Some(at) = at.map(|at| at.to_string()) else { return Ok(Some(start)) };
        let table = format!("audit_blocks INDEXED BY audit_blocks_era_{time}");
        let mut next_group = db.prepare(&format!(
            "SELECT {GROUP} FROM {table} WHERE {GROUP} {next} ? ORDER BY {GROUP} {order} LIMIT 1"
        ))?;
        let mut within = db.prepare(&format!(
            "SELECT {outermost}(block) FROM {table} WHERE {GROUP} = ? AND {time} {inside} ?"
        ))?;
        let mut tried = start;
        while let Some(group) = next_group.query_row([tried], |row| row.get(0)).optional()? {
            if let Some(block) = within.query_row((group, &at), |row| row.get(0))? {
                return Ok(Some(block));
            }
            tried = group;
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{home::Home, store};

    #[test]
    fn a_period_is_bounded_exactly_even_where_the_clock_jumped() {
        let folder = tempfile::tempdir().unwrap();
        let db = store::open_writer(&Home::at(folder.path().into())).unwrap();
        db.pragma_update(None, "synchronous", "OFF").unwrap();
        let at = Time::from_millis;
        for block in 50..700 {
            let first = match block {
                300 => 6000,
                520 => 1000,
                _ => 10 * block,
            };
            let insert =
                "INSERT INTO audit_blocks VALUES (?, '', '', '', '', 1, 0, 0, ?, ?, '', '', 0)";
            db.execute(insert, (block, at(first).to_string(), at(first + 9).to_string())).unwrap();
        }
        for (since, until, blocks) in [
            (None, None, [i64::MIN, i64::MAX]),
            (Some(609), Some(1000), [60, 99]),
            (Some(610), Some(1001), [61, 520]),
            (Some(6009), Some(6400), [300, 639]),
            (Some(6010), Some(6401), [601, 640]),
            (Some(7000), Some(500), [i64::MAX, i64::MIN]),
        ] {
            assert_eq!(blocks_of(&db, (since.map(at), until.map(at))), Ok(blocks));
        }
    }
}
