//! The visits in a copy of a browser's history database.

use std::path::Path;

use plexus_protocol::call::Cancel;
use rusqlite::{Connection, OpenFlags, Row, types::ValueRef};

use super::provider::{App, Period, Visit};

/// Seconds since 2001. The title belongs to the visit.
const SAFARI: &str = "
    SELECT url, title, CAST(round((visit_time + 978307200) * 1000) AS INTEGER) AS millis
    FROM history_visits JOIN history_items ON history_items.id = history_item
    WHERE millis BETWEEN ?1 AND ?2";

/// Microseconds since 1601, where 0 means never. Hidden addresses are those of embedded frames.
const CHROME: &str = "
    SELECT urls.url, urls.title, visit_time / 1000 - 11644473600000 AS millis
    FROM visits JOIN urls ON urls.id = visits.url
    WHERE visit_time > 0 AND NOT urls.hidden AND millis BETWEEN ?1 AND ?2";

/// Stops early if the call is cancelled.
pub fn read(
    app: App,
    copy: &Path,
    period: &Period,
    cancel: &Cancel,
) -> rusqlite::Result<Vec<Visit>> {
    // For writing, so that SQLite can take in the `-wal` file or roll back the `-journal`.
    let database = Connection::open_with_flags(copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // No shared memory, no temporary file outside the sandbox, and no syncing of a mere copy.
    database.execute_batch(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY; PRAGMA synchronous = OFF",
    )?;
    let mut query = database.prepare(match app {
        App::Safari => SAFARI,
        App::Chrome => CHROME,
    })?;
    let visits = query.query_map([period.start(), period.end()], |row| {
        Ok(Visit { url: text(row, 0)?, title: text(row, 1)?, millis: row.get(2)? })
    })?;
    visits.take_while(|_| !cancel.is_set()).collect()
}

/// One missing or ill-formed title must not cost the whole history.
fn text(row: &Row, column: usize) -> rusqlite::Result<String> {
    Ok(match row.get_ref(column)? {
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        _ => String::new(),
    })
}
