//! Reads of the vault while another agent writes without a pause. Each write's intent is synced.

use std::{
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{
    Result,
    gateway::{Gateway, WRITE},
    load::{Load, Sample},
    place::Place,
    report::{
        Figure::{PerSecond, Time},
        Goal, beside, note,
    },
    timing::median,
};

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(1);

pub fn run() -> Result {
    let place = Place::new()?;
    let gateway = Gateway::start(&place)?;
    let writer = gateway.agent("writer")?;
    let reads = Load::reads(&gateway, &gateway.agent("reader")?)?;
    let write_for_a_round = || -> Result<f64> {
        let (began, mut writes) = (Instant::now(), 0);
        while began.elapsed() < ROUND {
            writes += 1;
            let content = format!("{began:?} {writes}");
            writer.invoke(WRITE, json!({ "path": "written.md", "content": content }))?;
        }
        Ok(f64::from(writes) / began.elapsed().as_secs_f64())
    };
    for (work, connections) in [("Read p99, 1 connection", 1), ("Read p99, 8 connections", 8)] {
        let (mut calm, mut disturbed, mut rates) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            calm.push(reads.run(connections, ROUND)?);
            thread::scope(|scope| -> Result {
                let writing = scope.spawn(write_for_a_round);
                disturbed.push(reads.run(connections, ROUND)?);
                rates.push(writing.join().map_err(|_| "the writer panicked")??);
                Ok(())
            })?;
        }
        let p99 = |rounds: &[Sample]| Time(median(rounds.iter().map(|round| round.latency(99))));
        beside(work, p99(&disturbed), p99(&calm), Goal::AtMost(2.0));
        note("  writes meanwhile", PerSecond(median(rates)));
    }
    Ok(())
}
