//! Guessing at credentials.

use std::{thread, time::Instant};

use super::capped;
use crate::support::*;

const DOORS: [(&str, &str); 8] = [
    ("POST", "/agents/enroll"),
    ("POST", "/link/handshake"),
    ("GET", "/manifest"),
    ("PUT", "/grants"),
    ("POST", "/invoke"),
    ("POST", "/mcp"),
    ("GET", "/admin/api/health"),
    ("POST", "/admin/api/console/session"),
];

#[test]
fn a_flood_of_guesses_is_slowed_takes_few_audit_rows_and_locks_nobody_out() {
    let began = Instant::now();
    let gateway = capped().start();
    let owner = gateway.owner();
    let guesser = (gateway.anonymous().bearer("plx_agent_guess"))
        .header("X-Plexus-Session", "sess_guess")
        .header("X-Plexus-Connection-Key", "plx_live_guess");
    let guess = |(method, path): (&str, &str)| {
        let sent = Instant::now();
        guesser.send(method, path, r#"{"code": "plx_enroll_guess"}"#).with_status(401);
        sent.elapsed()
    };
    let rows = || owner.audit("type=auth.refused&limit=1000");
    for door in DOORS {
        guess(door);
        assert_eq!(rows()[0]["detail"]["route"], door.1);
    }

    thread::scope(|scope| {
        let guessers = Vec::from_iter((0..64).map(|_| scope.spawn(|| DOORS.map(guess))));
        wait_until("the flood", || rows().items().iter().any(|row| row["detail"]["flood"] == true));
        gateway.agent("a", &[LIST]).invoke(LIST, json!({})).output();
        owner.post("/console/session", json!({})).ok();

        // A slow machine only lengthens the times, and with them the allowance.
        let times = Vec::from_iter(guessers.into_iter().flat_map(|one| one.join().unwrap()));
        let allowed = 61 + usize::try_from(began.elapsed().as_secs()).unwrap();
        assert!(times.iter().filter(|time| time.as_millis() < 250).count() <= allowed);
        assert!(rows().items().len() <= 2 * allowed, "{} rows", rows().items().len());
    });
    assert!(!rows().to_string().contains("guess"));
}
