//! Calls and audit pages at a million rows, all of them written by real calls.

use std::time::Duration;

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

pub fn run() -> Result {
    let place = Place::new()?;
    let gateway = Gateway::start(&place)?;
    let pat = gateway.enroll("reader")?;
    // The rare rows are the oldest, so a filter has the whole audit to get past.
    let rare = gateway.agent("rare")?;
    for _ in 0..REFUSALS {
        ensure!(read_note(&rare, "no.such.capability").is_err(), "an unknown call ran");
    }
    drop(gateway);
    compare(&measure(&place, &pat, 100_000)?, &measure(&place, &pat, 1_000_000)?);
    Ok(())
}

fn measure(place: &Place, pat: &str, size: usize) -> Result<Vec<Row>> {
    let gateway = Gateway::start(place)?;
    let agent = gateway.session(pat)?;
    let reads = Load::reads(&gateway, &agent)?;
    let mut written = usize::try_from(gateway.audited()?)?;
    while written < size {
        written += reads.run(32, Duration::from_millis(200))?.latencies.len();
    }
    let page = |query: &str, events| {
        let get = || {
            let page = gateway.owner.get(&format!("/audit?{query}"))?;
            ensure!(rows(&page["events"])?.len() == events, "?{query} gave {page}");
            Ok(())
        };
        typical(101, || timed(get)).map(Time)
    };
    let early = gateway.owner.get("/audit?before=1000&limit=1")?["events"][0]["at"].take();
    let read = typical(3001, || timed(|| read_note(&agent, READ)))?;
    let mut figures = vec![
        ("Read, 1,000,000 audit rows beside 100,000", Time(read), UNCHANGED),
        ("Newest page", page("", 100)?, UNCHANGED),
        ("Oldest page", page("before=200", 100)?, UNCHANGED),
        ("Page of a busy agent's calls", page("agentId=reader&calls=true", 100)?, UNCHANGED),
        ("Page of old refusals", page("outcome=denied&calls=true", REFUSALS)?, UNCHANGED),
        ("Page before an early time", page(&format!("until={}", text(&early)?), 100)?, UNCHANGED),
        ("Memory (PSS)", Bytes(gateway.tree().pss()?), UNCHANGED),
    ];
    let chart = || gateway.owner.get("/audit/activity").map(drop);
    figures.push(("Chart that counts every row", Time(typical(5, || timed(chart))?), IN_STEP));
    let verify = || gateway.audited().map(drop);
    figures.push(("Verifying the chain", Time(typical(3, || timed(verify))?), IN_STEP));
    drop(gateway);
    figures.push(("Start to first reply", Time(starts(place, pat)?.0), UNCHANGED));
    Ok(figures)
}
