//! The SQLite database. It stores rows and knows nothing of what they mean.

pub mod checkpoint;
mod migrate;

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use plexus_policy::{Row, Table};
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use crate::home::{Home, draft_of, open_private, publish_draft};

const FILE: &str = "plexus.db";
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// After a large transaction the write-ahead log is cut back to this size.
const WAL_KEPT_BYTES: i64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "the database {} cannot be used and was left as it is: {cause}. Restore it from a backup, or move it away to start without agents, grants or audit",
        path.display()
    )]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "the database {} has format version {found}, but this Plexus knows only up to {known}; use a newer Plexus",
        path.display()
    )]
    Newer { path: PathBuf, found: u32, known: u32 },
    #[error("there is no database at {}; `plexus serve` creates it", .0.display())]
    Missing(PathBuf),
    #[error("the database failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the state folder cannot be written: {0}")]
    Io(#[from] io::Error),
}

/// Opens the one connection that writes, creating or migrating the database first.
pub fn open_writer(home: &Home) -> Result<Connection, StoreError> {
    let path = home.file(FILE);
    if path.symlink_metadata().is_err() {
        create(&path)?;
    }
    // Checked read-only, because closing a writer would checkpoint the WAL into a damaged file.
    migrate::check(&connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?, &path)?;
    let mut db = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.pragma_update(None, "journal_mode", "WAL")?;
    db.pragma_update(None, "journal_size_limit", WAL_KEPT_BYTES)?;
    // Only macOS needs these, where a plain fsync stops at the drive's cache.
    db.pragma_update(None, "fullfsync", true)?;
    db.pragma_update(None, "checkpoint_fullfsync", true)?;
    migrate::apply(&mut db, migrate::STEPS)?;
    // A settled request's input must not linger in free pages. It comes after the migration, which
    // would otherwise need as much free disk as it frees.
    db.pragma_update(None, "secure_delete", true)?;
    Ok(db)
}

/// The write-ahead log of an open writer, to be synced. SQLite locks only its other two files, so
/// closing this one drops no lock.
pub fn open_wal(home: &Home) -> io::Result<fs::File> {
    fs::File::options().write(true).open(home.file(&format!("{FILE}-wal")))
}

/// False too for a database that cannot be read, which opening it reports.
pub fn is_older_format(home: &Home) -> bool {
    open_reader(home).is_ok_and(|db| migrate::is_due(&db))
}

pub fn open_reader(home: &Home) -> Result<Connection, StoreError> {
    let path = home.file(FILE);
    if !path.exists() {
        return Err(StoreError::Missing(path));
    }
    let db = connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    migrate::check_version(&db, &path)?;
    Ok(db)
}

fn connect(path: &Path, access: OpenFlags) -> Result<Connection, StoreError> {
    let db = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)
        .map_err(|cause| damaged(path, cause))?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    Ok(db)
}

/// Builds the database under a temporary name, so that an empty file always means damage.
fn create(path: &Path) -> Result<(), StoreError> {
    let draft = draft_of(path);
    let file = open_private(&draft)?;
    let mut db = connect(&draft, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.pragma_update(None, "journal_mode", "MEMORY")?;
    db.pragma_update(None, "synchronous", "OFF")?;
    migrate::apply(&mut db, migrate::STEPS)?;
    drop(db);
    file.sync_all()?;
    // The WAL of a database that was moved away must not be replayed into the new one.
    for suffix in ["-wal", "-shm"] {
        let _ = fs::remove_file(path.with_file_name(format!("{FILE}{suffix}")));
    }
    Ok(publish_draft(path)?)
}

fn damaged(path: &Path, cause: impl ToString) -> StoreError {
    StoreError::Damaged { path: path.to_owned(), cause: cause.to_string() }
}

pub fn write_row(db: &Connection, row: &Row) -> rusqlite::Result<()> {
    let table = row.table.name();
    match &row.record {
        Some(record) => db
            .prepare_cached(&format!("REPLACE INTO {table} (key, record) VALUES (?, ?)"))?
            .execute((&row.key, record)),
        None => {
            db.prepare_cached(&format!("DELETE FROM {table} WHERE key = ?"))?.execute([&row.key])
        }
    }
    .map(drop)
}

pub fn read_output(db: &Connection, call: &str) -> rusqlite::Result<Option<String>> {
    db.query_row("SELECT record FROM outputs WHERE key = ?", [call], |row| row.get(0)).optional()
}

/// The bytes that the database has in use, free pages left out.
pub fn used_bytes(db: &Connection) -> rusqlite::Result<i64> {
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    Ok((pragma("page_count")? - pragma("freelist_count")?) * pragma("page_size")?)
}

/// The bytes of all records, which is about what the database holds besides the audit.
pub fn record_bytes(db: &Connection) -> rusqlite::Result<i64> {
    let of_table = |table: Table| {
        let sum = "coalesce(sum(octet_length(key) + octet_length(record)), 0)";
        db.query_row(&format!("SELECT {sum} FROM {}", table.name()), [], |row| row.get::<_, i64>(0))
    };
    Table::LOADED.into_iter().chain([Table::Outputs, Table::Readings]).map(of_table).sum()
}

/// Passes every record to `take`. One that it cannot read makes the database damaged.
pub fn read_records(
    home: &Home,
    tables: &[Table],
    mut take: impl FnMut(Table, &str) -> serde_json::Result<()>,
) -> Result<(), StoreError> {
    let path = home.file(FILE);
    let mut db = open_reader(home)?;
    let snapshot = db.transaction()?;
    for &table in tables {
        let name = table.name();
        let mut read = || -> Result<(), Box<dyn std::error::Error>> {
            let mut select = snapshot.prepare(&format!("SELECT record FROM {name}"))?;
            for record in select.query_map([], |row| row.get::<_, String>(0))? {
                take(table, &record?)?;
            }
            Ok(())
        };
        read()
            .map_err(|cause| damaged(&path, format!("a row of `{name}` is unreadable: {cause}")))?;
    }
    Ok(())
}
