//! The blocks that a period of time can lie in.
//!
//! A clock that was set back can have put a time anywhere, so bisection would miss rows. Each era
//! of 128 blocks is asked instead, which takes one step into an index.

use rusqlite::{Connection, OptionalExtension};

use crate::clock::Time;

/// SQLite uses the indexes only for this very spelling.
const ERA: &str = "block >> 7";

/// A search for the outermost block at one end of a period.
struct Side {
    time: &'static str,
    inside: &'static str,
    outermost: &'static str,
    /// Eras are tried from this one, in this order.
    start: i64,
    next: &'static str,
    order: &'static str,
}

const SINCE: Side = Side {
    time: "last_at",
    inside: ">=",
    outermost: "min",
    start: i64::MIN,
    next: ">",
    order: "ASC",
};
const UNTIL: Side = Side {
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

impl Side {
    fn block(&self, db: &Connection, at: Option<Time>) -> rusqlite::Result<Option<i64>> {
        let Self { time, inside, outermost, start, next, order } = *self;
        let Some(at) = at.map(|at| at.to_string()) else { return Ok(Some(start)) };
        let table = format!("audit_blocks INDEXED BY audit_blocks_era_{time}");
        let mut next_era = db.prepare(&format!(
            "SELECT {ERA} FROM {table} WHERE {ERA} {next} ? ORDER BY {ERA} {order} LIMIT 1"
        ))?;
        let mut within = db.prepare(&format!(
            "SELECT {outermost}(block) FROM {table} WHERE {ERA} = ? AND {time} {inside} ?"
        ))?;
        let mut tried = start;
        while let Some(era) = next_era.query_row([tried], |row| row.get(0)).optional()? {
            if let Some(block) = within.query_row((era, &at), |row| row.get(0))? {
                return Ok(Some(block));
            }
            tried = era;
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
            let insert = "INSERT INTO audit_blocks VALUES (?, '', '', '', '', 1, 0, 0, ?, ?)";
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
