//! Dropping old events. Only the start of the chain is ever dropped, and an event in the chain
//! says where it now begins, so a start cut by anyone else fails verification.

use plexus_protocol::limits::AUDIT_RETENTION;
use rusqlite::{Connection, OptionalExtension};
use serde_json::json;

use super::{blocks, chain::Head, event::Event};
use crate::clock::Time;

const PRUNED: &str = "audit.pruned";
/// Calls wait while a batch is dropped.
const BATCH_ROWS: usize = 2000;

/// Drops one batch, and says whether more may remain.
pub fn prune(db: &mut Connection, now: Time) -> rusqlite::Result<bool> {
    let cutoff = now.earlier_by(AUDIT_RETENTION).to_string();
    let change = db.transaction()?;
    let (mut count, mut last) = (0, None);
    {
        let mut select = change.prepare_cached("SELECT seq, hash, at FROM audit ORDER BY seq")?;
        let mut rows = select.query([])?;
        while count < BATCH_ROWS
            && let Some(row) = rows.next()?
            && row.get::<_, String>(2)? < cutoff
        {
            (count, last) = (count + 1, Some(Head::from_row(row)?));
        }
    }
    let Some(last) = last else { return Ok(false) };
    let detail = json!({ "events": count, "throughSeq": last.seq, "throughHash": last.hash });
    Head::read(&change)?.append(&change, &Event::new(PRUNED, now).detail(detail))?;
    change.execute("DELETE FROM audit WHERE seq <= ?", [last.seq])?;
    blocks::forget_through(&change, last.seq)?;
    change.commit()?;
    Ok(count == BATCH_ROWS)
}

/// The last event that retention dropped, from which the stored chain goes on.
pub fn dropped_head(db: &Connection) -> rusqlite::Result<Head> {
    // Spares a search of the whole audit.
    if db.prepare("SELECT 1 FROM audit WHERE seq = 1")?.exists([])? {
        return Ok(Head::empty());
    }
    db.query_row(
        "SELECT event ->> '$.detail.throughSeq', event ->> '$.detail.throughHash'
         FROM audit WHERE json_valid(event) AND type = ? ORDER BY seq DESC LIMIT 1",
        [PRUNED],
        Head::from_row,
    )
    .optional()
    .map(|head| head.unwrap_or_else(Head::empty))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{audit::chain::verify, home::Home, store};

    fn day(n: u64) -> Time {
        Time::from_millis(0) + Duration::from_secs(n * 86_400)
    }

    fn audit_of(days: &[u64]) -> (tempfile::TempDir, Connection) {
        let folder = tempfile::tempdir().unwrap();
        let db = store::open_writer(&Home::at(folder.path().into())).unwrap();
        let mut head = Head::empty();
        for &n in days {
            head.append(&db, &Event::new("invoke", day(n))).unwrap();
        }
        (folder, db)
    }

    #[test]
    fn events_past_ninety_days_go_and_the_chain_still_verifies() {
        let (_folder, mut db) = audit_of(&[1, 9, 11, 50]);
        prune(&mut db, day(100)).unwrap();
        let verdict = verify(&db, None).unwrap();
        assert_eq!((verdict.ok, verdict.events), (true, 3));
        prune(&mut db, day(1000)).unwrap();
        let verdict = verify(&db, None).unwrap();
        assert_eq!((verdict.ok, verdict.events), (true, 1));
    }

    #[test]
    fn a_start_cut_by_hand_is_found() {
        let (_folder, mut db) = audit_of(&[1, 11, 50]);
        prune(&mut db, day(100)).unwrap();
        db.execute("DELETE FROM audit WHERE seq = 2", []).unwrap();
        assert_eq!(verify(&db, None).unwrap().problem.unwrap(), "Audit row 2 is missing.");
    }

    #[test]
    fn a_cut_tail_shows_only_against_a_kept_head() {
        let (_folder, db) = audit_of(&[1, 2]);
        let kept = verify(&db, None).unwrap().head;
        assert!(verify(&db, Some(&kept)).unwrap().ok);
        db.execute("DELETE FROM audit WHERE seq = 2", []).unwrap();
        assert!(verify(&db, None).unwrap().ok);
        assert!(!verify(&db, Some(&kept)).unwrap().ok);
    }
}
