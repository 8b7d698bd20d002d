//! The database's format version, and the steps from each version to the next.

use std::path::Path;

use plexus_policy::Table;
use rusqlite::Connection;

use super::{StoreError, damaged};

/// Step `n` takes version `n` to `n + 1`. A released step is never edited: add another.
pub const STEPS: &[&str] = &[
    include_str!("schema_1.sql"),
    include_str!("schema_2.sql"),
    include_str!("schema_3.sql"),
    include_str!("schema_4.sql"),
    include_str!("schema_5.sql"),
    include_str!("schema_6.sql"),
];

/// Each step commits together with its version, so a crash leaves a whole version behind.
pub fn apply(db: &mut Connection, steps: &[&str]) -> rusqlite::Result<()> {
    let found = version(db)?;
    for (target, step) in (1..).zip(steps).filter(|&(target, _)| target > found) {
        let change = db.transaction()?;
        change.execute_batch(step)?;
        change.pragma_update(None, "user_version", target)?;
        change.commit()?;
    }
    Ok(())
}

pub fn is_due(db: &Connection) -> bool {
    version(db).is_ok_and(|found| (found as usize) < STEPS.len())
}

fn version(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub fn check_version(db: &Connection, path: &Path) -> Result<(), StoreError> {
    let known = u32::try_from(STEPS.len()).unwrap_or(u32::MAX);
    match version(db).map_err(|cause| damaged(path, cause))? {
        0 => Err(damaged(path, "it is empty or not a Plexus database")),
        found if found > known => Err(StoreError::Newer { path: path.to_owned(), found, known }),
        _ => Ok(()),
    }
}

/// Checks the tables that hold authority. The audit can be huge, and has its own verification.
pub fn check(db: &Connection, path: &Path) -> Result<(), StoreError> {
    check_version(db, path)?;
    // SQLite would read the lost end of a truncated page as zeros. The WAL may still hold that page whole.
    let has_log = path.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > 0);
    let page: u32 = db.pragma_query_value(None, "page_size", |row| row.get(0))?;
    let length = path.metadata()?.len();
    if !has_log && !length.is_multiple_of(page.into()) {
        return Err(damaged(path, "it ends in the middle of a page"));
    }
    // After a crash, only reading it all tells whether the WAL holds each page that the file lacks.
    let pages: u32 = db
        .pragma_query_value(None, "page_count", |row| row.get(0))
        .map_err(|cause| damaged(path, cause))?;
    if length < u64::from(pages) * u64::from(page) {
        quick_check(db, path, "1")?;
    }
    let present = tables(db).map_err(|cause| damaged(path, cause))?;
    // An older version lacks the tables of later steps.
    let mut model = Connection::open_in_memory()?;
    apply(&mut model, &STEPS[..version(db)? as usize])?;
    if let Some(lost) = tables(&model)?.iter().find(|table| !present.contains(table)) {
        return Err(damaged(path, format!("it lacks the table `{lost}`")));
    }
    for table in
        Table::LOADED.map(Table::name).iter().filter(|name| present.iter().any(|p| p == *name))
    {
        quick_check(db, path, table)?;
    }
    Ok(())
}

/// `scope` is a table, or for the whole database the number of errors to stop at.
fn quick_check(db: &Connection, path: &Path, scope: &str) -> Result<(), StoreError> {
    let result: String = db
        .query_row(&format!("PRAGMA quick_check({scope})"), [], |row| row.get(0))
        .map_err(|cause| damaged(path, cause))?;
    if result == "ok" { Ok(()) } else { Err(damaged(path, result)) }
}

fn tables(db: &Connection) -> rusqlite::Result<Vec<String>> {
    let mut select = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?;
    select.query_map([], |row| row.get(0))?.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE t (a); INSERT INTO t VALUES (7);";

    #[test]
    fn a_cut_into_the_audit_is_found_though_a_crash_left_a_log() {
        let folder = tempfile::tempdir().unwrap();
        let home = crate::home::Home::at(folder.path().into());
        let crashed = crate::store::open_writer(&home).unwrap();
        let row = "INSERT INTO audit (event, hash) VALUES ('{}', hex(zeroblob(50000)))";
        crashed.execute_batch(&format!("{row}; PRAGMA wal_checkpoint(TRUNCATE); {row}")).unwrap();
        crate::store::open_writer(&home).unwrap();

        let file = std::fs::File::options().write(true).open(home.file("plexus.db")).unwrap();
        file.set_len(file.metadata().unwrap().len() - 8192).unwrap();
        assert!(matches!(crate::store::open_writer(&home), Err(StoreError::Damaged { .. })));
    }

    #[test]
    fn later_steps_run_once_and_keep_the_data() {
        let mut db = Connection::open_in_memory().unwrap();
        apply(&mut db, &[FIRST]).unwrap();
        for _ in 0..2 {
            apply(&mut db, &[FIRST, "UPDATE t SET a = a + 1;"]).unwrap();
        }
        assert_eq!(db.query_row("SELECT a FROM t", [], |row| row.get(0)), Ok(8));
        assert_eq!(version(&db), Ok(2));
    }

    #[test]
    fn a_failed_step_leaves_the_version_before_it() {
        let mut db = Connection::open_in_memory().unwrap();
        assert!(apply(&mut db, &[FIRST, "DELETE FROM t; nonsense;"]).is_err());
        assert_eq!(db.query_row("SELECT a FROM t", [], |row| row.get(0)), Ok(7));
        assert_eq!(version(&db), Ok(1));
    }
}
