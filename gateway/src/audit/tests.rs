//! Queries through the summaries, held to what reading every event gives.

use plexus_policy::{CALL, Event, Outcome, Row, Table};
use plexus_protocol::limits::AUDIT_RETENTION;
use plexus_wire::Time;
use proptest::prelude::*;
use rusqlite::Connection;
use serde_json::json;
use tempfile::TempDir;
use tokio::sync::oneshot;

use super::{
    AuditWriter, Commit, UnwrittenCommits, blocks,
    chain::ChainHead,
    chart::Chart,
    filter::{Column, Filter, OutcomeFilter},
    new_event,
    query::{self, Cursor},
    retention, seen,
    size_limit::SizeLimit,
    verify::verify,
    writer::Maintenance,
};
use crate::{clock, home::Home, store};

/// Of many kinds, so that both ways of finding summaries are used. The clock is set back once.
fn events(count: i64) -> Vec<Event> {
    let event = |n: i64| {
        let at = Time::from_millis(if (900..1000).contains(&n) { n - 700 } else { n });
        let agent = if n % 500 == 7 { "rare".into() } else { format!("agent-{}", n % 2) };
        let outcome = match n % 7 {
            0 => Outcome::Denied,
            1 => Outcome::Error,
            _ => Outcome::Ok,
        };
        let event = new_event(if n % 11 == 0 { "other" } else { CALL }, at);
        event.agent(&agent).capability(&format!("tool-{}", n % 13)).outcome(outcome)
    };
    (1..=count).map(event).collect()
}

fn stored(events: &[Event]) -> (TempDir, Connection) {
    let folder = tempfile::tempdir().unwrap();
    let mut db = store::open_writer(&Home::at(folder.path().into())).unwrap();
    let change = db.transaction().unwrap();
    let mut head = ChainHead::empty();
    for event in events {
        head.append(&change, event).unwrap();
    }
    change.commit().unwrap();
    (folder, db)
}

fn summarised(events: &[Event]) -> (TempDir, Connection) {
    let (folder, mut db) = stored(events);
    while blocks::catch_up(&mut db).unwrap() {}
    (folder, db)
}

fn passes(filter: &Filter, event: &Event) -> bool {
    (filter.agent_id.is_none() || filter.agent_id == event.agent_id)
        && (filter.capability_id.is_none() || filter.capability_id == event.capability_id)
        && filter.outcome.is_none_or(|outcome| json!(outcome) == json!(event.outcome))
        && filter.since.is_none_or(|since| event.at >= since)
        && filter.until.is_none_or(|until| event.at < until)
        && (!filter.calls || event.kind == CALL)
}

fn filters() -> impl Strategy<Value = Filter> {
    use proptest::option::of;
    let time = || of((0..2700_i64).prop_map(Time::from_millis));
    let outcome = of(prop_oneof![Just(OutcomeFilter::Ok), Just(OutcomeFilter::Denied)]);
    (of("rare|agent-0|nobody"), of("tool-[0-9]"), outcome, time(), time(), any::<bool>()).prop_map(
        |(agent_id, capability_id, outcome, since, until, calls)| Filter {
            agent_id,
            capability_id,
            outcome,
            since,
            until,
            calls,
            ..Filter::default()
        },
    )
}

/// `events` are those from the row `first` on.
fn assert_queries_hold(db: &Connection, events: &[Event], first: i64) {
    proptest!(ProptestConfig::with_cases(60), |(filter in filters(), from in 0..2700_i64)| {
        let matching = (first..).zip(events).filter(|(_, event)| passes(&filter, event));
        let seqs: Vec<_> = matching.map(|(seq, _)| seq).collect();
        let page = |cursor| {
            let rows = query::page(db, &filter, cursor, 150).unwrap();
            rows.iter().map(|row| row.seq).collect::<Vec<_>>()
        };
        let before = seqs.iter().copied().rev().filter(|&seq| seq < from).take(150);
        assert_eq!(page(Cursor::Before(from)), before.collect::<Vec<_>>());
        let after = seqs.iter().copied().filter(|&seq| seq > from).take(150);
        assert_eq!(page(Cursor::After(from)), after.collect::<Vec<_>>());

        let edge = |n: i64| Time::from_millis(from / 2 + 400 * n);
        let of_calls = Filter { ends: true, ..filter.clone() };
        let chart = Chart::count(db, &of_calls, Column::RESULT, (edge(0), edge(3)), 3).unwrap();
        for (n, bucket) in (0..).zip(chart.buckets) {
            let (since, until) = (Some(edge(n)), Some(edge(n + 1)));
            let within = Filter { since, until, calls: true, ..filter.clone() };
            let calls = || events.iter().filter(|event| passes(&within, event));
            let ended = |outcome| calls().filter(|event| event.outcome == Some(outcome)).count();
            let counted = |result| bucket.counts.get(result).map_or(0, |count| *count as usize);
            assert_eq!(
                ["done", "refused", "failed"].map(counted),
                [Outcome::Ok, Outcome::Denied, Outcome::Error].map(ended)
            );
        }
    });
    for event in events.iter().step_by(97) {
        let found = query::by_id(db, &event.id).unwrap().unwrap();
        assert_eq!(serde_json::from_str::<Event>(&found.event).unwrap(), *event);
    }
    assert_eq!(verify(db, None).unwrap().problem, None);
}

#[test]
fn queries_hold_with_no_summaries_with_some_and_with_all() {
    let events = events(2600);
    let (_folder, mut db) = stored(&events);
    assert_queries_hold(&db, &events, 1);
    for (more, tail) in [(true, 2048), (false, 2560)] {
        assert_eq!(blocks::catch_up(&mut db), Ok(more));
        assert_eq!(*blocks::tail(&db).unwrap().start(), tail);
        assert_queries_hold(&db, &events, 1);
    }
}

#[test]
fn queries_hold_once_retention_has_cut_into_a_block() {
    let mut events = events(1500);
    let (_folder, db) = summarised(&events);
    retention::drop_start(&db, 300, 1000, clock::now()).unwrap();
    let newest = query::page(&db, &Filter::default(), Cursor::Before(i64::MAX), 1).unwrap();
    events.push(serde_json::from_str(&newest[0].event).unwrap());
    assert_queries_hold(&db, &events[300..], 301);
}

/// Thins until the audit fits in this share of its present size, and returns what is left.
fn thinned(db: &mut Connection, percent: i64) -> Vec<Event> {
    let mut size_limit = SizeLimit::new(store::used_bytes(db).unwrap() * percent / 100);
    while blocks::catch_up(db).unwrap() || size_limit.make_room(db, clock::now()).unwrap() {}
    assert_eq!(verify(db, None).unwrap().problem, None);
    let rows = query::page(db, &Filter::default(), Cursor::After(0), usize::MAX).unwrap();
    rows.iter().map(|row| serde_json::from_str(&row.event).unwrap()).collect()
}

/// Every tenth is a decision, and the others are refusals.
fn mostly_minor(count: i64) -> Vec<Event> {
    let event = |n| {
        let event =
            new_event(if n % 10 == 0 { "grant.approved" } else { CALL }, Time::from_millis(n));
        event.outcome(Outcome::Denied).detail(json!({ "message": "x".repeat(400) }))
    };
    (1..=count).map(event).collect()
}

#[test]
fn a_full_audit_drops_every_minor_event_before_any_decision() {
    let (_folder, mut db) = summarised(&mostly_minor(10_000));
    let count = |events: &[Event], kind| events.iter().filter(|event| event.kind == kind).count();
    let left = thinned(&mut db, 60);
    assert_eq!(count(&left, "grant.approved"), 1000);
    assert!((3000..6000).contains(&count(&left, CALL)));
    let left = thinned(&mut db, 20);
    assert!((100..1000).contains(&count(&left, "grant.approved")));
    assert!(count(&left, CALL) < 128);
}

#[test]
fn a_gap_passes_only_if_it_is_named_and_a_head_kept_before_it_says_so() {
    let (_folder, mut db) = summarised(&mostly_minor(3000));
    let before = verify(&db, None).unwrap().head;
    thinned(&mut db, 80);
    let after = verify(&db, None).unwrap().head;
    assert!(verify(&db, Some(&after)).unwrap().ok);
    assert!(verify(&db, Some(&before)).unwrap().problem.unwrap().contains("audit was full"));
    db.execute("DELETE FROM audit WHERE seq = 20", []).unwrap();
    assert_eq!(verify(&db, None).unwrap().problem.unwrap(), "Audit row 20 is missing.");
}

#[test]
fn a_full_block_is_summarised_and_only_full_maintenance_drops_old_events() {
    let (folder, db) = stored(&[]);
    let mut writer =
        AuditWriter::open(&Home::at(folder.path().into()), UnwrittenCommits::default(), i64::MAX)
            .unwrap();
    assert!(writer.write(&[Commit { events: events(200), ..Commit::default() }])[0].is_ok());
    for _ in 0..2 {
        retention::mark(&db, AUDIT_RETENTION).unwrap();
    }
    let due = writer.take_maintenance();
    writer.maintain(due, clock::now());
    assert_eq!(*blocks::tail(&db).unwrap().start(), 128);
    assert_eq!(verify(&db, None).unwrap().events, 200);
    writer.maintain(Maintenance::All, clock::now());
    assert_eq!(verify(&db, None).unwrap().events, 1);
}

#[test]
fn maintenance_erases_a_deleted_record_from_the_files_once_no_reader_needs_it() {
    let (folder, reader) = stored(&[]);
    let mut writer =
        AuditWriter::open(&Home::at(folder.path().into()), UnwrittenCommits::default(), i64::MAX)
            .unwrap();
    writer.maintain(Maintenance::All, clock::now());
    let put = |writer: &mut AuditWriter, record: Option<&str>| {
        let row = Row { table: Table::Calls, key: "a".into(), record: record.map(Into::into) };
        assert!(writer.write(&[Commit { rows: vec![row], ..Commit::default() }])[0].is_ok());
    };
    let is_on_disk = || {
        let read = |name| std::fs::read(folder.path().join(name)).unwrap();
        String::from_utf8_lossy(&["plexus.db", "plexus.db-wal"].map(read).concat())
            .contains("Dear diary")
    };
    put(&mut writer, Some(r#""Dear diary""#));
    reader.execute_batch("BEGIN; SELECT * FROM calls").unwrap();
    put(&mut writer, None);
    writer.maintain(Maintenance::All, clock::now());
    assert!(is_on_disk());
    reader.execute_batch("COMMIT").unwrap();
    writer.maintain(Maintenance::All, clock::now());
    assert!(!is_on_disk());
}

#[test]
fn edited_summaries_fail_verification_and_emptied_ones_are_made_again() {
    let events = events(600);
    for edit in [
        "DELETE FROM audit_blocks WHERE agent = 'rare'",
        "DELETE FROM audit_blocks WHERE block = 0",
        "UPDATE audit_blocks SET outcome = 'ok' WHERE outcome = 'denied' AND block = 2",
        "UPDATE audit_blocks SET result = NULL WHERE result = 'refused' AND block = 2",
        "INSERT INTO audit_blocks SELECT * FROM audit_blocks LIMIT 1",
        "UPDATE audit_blocks SET block = 9223372036854775807 WHERE agent = 'rare'",
    ] {
        let (_folder, mut db) = summarised(&events);
        assert!(db.execute(edit, []).unwrap() > 0);
        assert!(verify(&db, None).unwrap().problem.unwrap().contains("audit_blocks"), "{edit}");
        db.execute("DELETE FROM audit_blocks", []).unwrap();
        blocks::catch_up(&mut db).unwrap();
        assert!(verify(&db, None).unwrap().ok);
    }
}

#[test]
fn rows_that_follow_a_cut_end_are_found() {
    let mut events = events(600);
    let (_folder, mut db) = summarised(&events);
    db.execute("DELETE FROM audit WHERE seq > 300", []).unwrap();
    blocks::catch_up(&mut db).unwrap();
    events.truncate(300);
    events.push(new_event(CALL, Time::from_millis(2000)).agent("nobody"));
    ChainHead::read(&db).unwrap().append(&db, &events[300]).unwrap();
    assert_queries_hold(&db, &events, 1);
}

#[test]
fn a_damaged_row_fails_verification_and_hides_no_other() {
    let events = events(300);
    let (folder, db) = stored(&events);
    drop(db);
    let path = folder.path().join("plexus.db");
    let mut bytes = std::fs::read(&path).unwrap();
    let start = format!(r#"{{"id":"{}""#, events[59].id);
    let found: Vec<_> =
        (0..bytes.len()).filter(|&at| bytes[at..].starts_with(start.as_bytes())).collect();
    found.into_iter().for_each(|at| bytes[at] = b'x');
    std::fs::write(&path, bytes).unwrap();

    let mut db = store::open_writer(&Home::at(folder.path().into())).unwrap();
    for _ in 0..2 {
        let since = Filter { since: Some(Time::from_millis(0)), ..Filter::default() };
        assert_eq!(query::page(&db, &since, Cursor::After(0), 1000).unwrap().len(), 299);
        assert_eq!(verify(&db, None).unwrap().problem.unwrap(), "Audit row 60 was changed.");
        blocks::catch_up(&mut db).unwrap();
    }
}

fn read_of(capability: &str, item: Option<&str>, at: i64) -> Event {
    let event = new_event(CALL, Time::from_millis(at)).agent("a").capability(capability);
    let mut event = event.outcome(Outcome::Ok);
    item.iter().for_each(|id| event.seen.add(id, None));
    event
}

#[test]
fn a_flood_of_reads_pushes_no_source_off_a_card() {
    let mut events = vec![
        read_of("old.read", Some("old"), 1),
        read_of("vault.read", Some("Diary.md"), 10),
        read_of("mail.search", Some("letter"), 11),
        read_of("clock.now", None, 12),
    ];
    events.extend((0..3000).map(|_| read_of("mail.search", None, 20)));
    events.extend((0..3000).map(|n| read_of("files.read", Some(&n.to_string()), 30)));
    let since = Time::from_millis(10);
    for (_folder, db) in [stored(&events), summarised(&events)] {
        let read = seen::by_source(&db, "a", since, str::to_uppercase).unwrap();
        let counts = Vec::from_iter(read.sources.iter().map(|it| (&*it.label, it.count)));
        assert_eq!(counts, [("FILES", 1000), ("VAULT", 1), ("MAIL", 0)]);
        assert_eq!(read.sources[0].examples, ["2999", "2998", "2997"]);
        assert!(read.truncated);

        let list = seen::list(&db, "a", since, 5000).unwrap();
        assert_eq!((list.items.len(), list.truncated), (3002, false));
        assert_eq!(list.items[3001].id, "Diary.md");
    }
}

#[tokio::test]
async fn a_query_that_nobody_waits_for_is_interrupted() {
    let (folder, _db) = stored(&[]);
    let audit =
        super::Audit::new(Home::at(folder.path().into()), Default::default(), Default::default());
    let ((began, has_begun), (ended, has_ended)) = (oneshot::channel(), oneshot::channel());
    let query = audit.read(move |db| {
        let long =
            "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1e8) SELECT i FROM n";
        let mut select = db.prepare(long)?;
        let mut rows = select.query_map([], |_| Ok(()))?;
        rows.next();
        began.send(()).unwrap();
        ended.send(rows.find_map(|row| row.err()?.sqlite_error_code())).unwrap();
        Ok(())
    });
    tokio::select! {
        _ = has_begun => {}
        ended = query => panic!("{ended:?}"),
    }
    assert_eq!(has_ended.await, Ok(Some(rusqlite::ErrorCode::OperationInterrupted)));
}
