//! Calls and audit pages at a million rows, all of them written by real calls.

use std::{thread, time::Duration};

use super::{IN_STEP, Row, UNCHANGED, compare};
use crate::{
    Result,
    client::{rows, text},
    gateway::{Gateway, READ, read_note},
    load::Load,
    parts::start::starts,
    place::Place,
    report::Figure::{Bytes, Time},
    timing::{timed, typical},
};

const REFUSALS: usize = 20;
const BUSY_AGENTS: [&str; 4] = ["reader", "second", "third", "fourth"];

pub fn run() -> Result {
    let place = Place::new()?;
    let gateway = Gateway::start(&place)?;
    let pats = BUSY_AGENTS.iter().map(|id| gateway.enroll(id)).collect::<Result<Vec<_>>>()?;
    // The rare rows are the oldest, so a filter has the whole audit to get past.
    let rare = gateway.agent("rare")?;
    for _ in 0..REFUSALS {
        ensure!(read_note(&rare, "no.such.capability").is_err(), "an unknown call ran");
    }
    drop(gateway);
    compare(&measure(&place, &pats, 100_000)?, &measure(&place, &pats, 1_000_000)?);
    Ok(())
}

fn measure(place: &Place, pats: &[String], size: usize) -> Result<Vec<Row>> {
    let gateway = Gateway::start(place)?;
    fill(&gateway, pats, size)?;
    let agent = gateway.session(&pats[0])?;
    let page = |query: &str, events| {
        let get = || {
            let page = gateway.owner.get(&format!("/audit?{query}"))?;
            ensure!(rows(&page["events"])?.len() == events, "?{query} gave {page}");
            Ok(())
        };
        typical(101, || timed(get)).map(Time)
    };
    let early = gateway.owner.get("/audit?before=1000&limit=1")?["events"][0]["at"].take();
    let middle = gateway.owner.get(&format!("/audit?before={}&limit=1", size / 2))?;
    let middle = &middle["events"][0];
    let until = |time| page(&format!("until={}", text(time)?), 100);
    let since_middle = format!("since={}&before={}", text(&middle["at"])?, size / 2 + 100);
    let by_id = || {
        let found = gateway.owner.get(&format!("/audit/{}", text(&middle["id"])?))?;
        ensure!(found["event"] == *middle, "an id gave {found}");
        Ok(())
    };
    let read = typical(3001, || timed(|| read_note(&agent, READ)))?;
    let mut figures = vec![
        ("Read, 1,000,000 audit rows beside 100,000", Time(read), UNCHANGED),
        ("Newest page", page("", 100)?, UNCHANGED),
        ("Oldest page", page("before=200", 100)?, UNCHANGED),
        ("Page of a busy agent's calls", page("agentId=reader&calls=true", 100)?, UNCHANGED),
        ("Page of old refusals", page("outcome=denied&calls=true", REFUSALS)?, UNCHANGED),
        ("Page before an early time", until(&early)?, UNCHANGED),
        ("Page before a time in the middle", until(&middle["at"])?, UNCHANGED),
        ("Last page since that time", page(&since_middle, 100)?, UNCHANGED),
        ("An event in the middle, by id", Time(typical(101, || timed(by_id))?), UNCHANGED),
        ("Memory (PSS)", Bytes(gateway.tree().pss()?), UNCHANGED),
    ];
    let chart = || {
        let chart = gateway.owner.get("/audit/activity")?;
        let calls: u64 = rows(&chart["buckets"])?.iter().filter_map(|b| b["calls"].as_u64()).sum();
        ensure!(calls >= size as u64, "the chart counts {calls} calls");
        Ok(())
    };
    figures.push(("Chart that counts every row", Time(typical(21, || timed(chart))?), IN_STEP));
    let verify = || gateway.audited().map(drop);
    figures.push(("Verifying the chain", Time(typical(3, || timed(verify))?), IN_STEP));
    drop(gateway);
    figures.push(("Start to first reply", Time(starts(place, &pats[0])?.0), UNCHANGED));
    Ok(figures)
}

/// The agents call at once, so that their rows are mixed.
fn fill(gateway: &Gateway, pats: &[String], size: usize) -> Result {
    let loads = pats.iter().map(|pat| Load::reads(gateway, &gateway.session(pat)?));
    let loads = loads.collect::<Result<Vec<_>>>()?;
    let mut written = usize::try_from(gateway.audited()?)?;
    while written < size {
        thread::scope(|scope| -> Result {
            let press = |load| scope.spawn(move || Load::run(load, 8, Duration::from_millis(200)));
            for running in loads.iter().map(press).collect::<Vec<_>>() {
                written += running.join().map_err(|_| "a load panicked")??.latencies.len();
            }
            Ok(())
        })?;
    }
    Ok(())
}
