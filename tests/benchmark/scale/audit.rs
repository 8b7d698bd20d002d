//! Calls, audit pages and Activity at a million rows, all of them written by real calls.

use std::{thread, time::Duration};

use serde_json::Value;

use super::{IN_STEP, Sizes, UNCHANGED};
use crate::{
    Result,
    client::{Client, rows, text},
    gateway::{Gateway, READ, read_note},
    load::Load,
    parts::start::start,
    place::Place,
    report::Goal,
    timing::timed,
};

const REFUSALS: usize = 20;
const BUSY_AGENTS: [&str; 4] = ["reader", "second", "third", "fourth"];

/// A name, a query and the number of events that it finds. [`Filled::page`] fills in the capitals.
const PAGES: [(&str, &str, usize); 7] = [
    ("Newest page", "", 100),
    ("Oldest page", "before=200", 100),
    ("Page of a busy agent's calls", "agentId=reader&calls=true", 100),
    ("Page of old refusals", "outcome=denied&calls=true", REFUSALS),
    ("Page before an early time", "until=EARLY", 100),
    ("Page before a time in the middle", "until=MIDDLE", 100),
    ("Empty page of a period in the middle", "since=MIDDLE&until=MIDDLE", 0),
];

/// The same for Activity's list of calls. No call has the word that is searched for last.
const CALL_PAGES: [(&str, &str, usize, Goal); 4] = [
    ("Activity: newest calls", "", 100, UNCHANGED),
    ("Activity: old refused calls", "result=refused", REFUSALS, UNCHANGED),
    ("Activity: search for a common word", "search=inbox", 100, UNCHANGED),
    ("Activity: search that reads every row", "search=absent", 0, IN_STEP),
];

struct Filled {
    gateway: Gateway,
    place: Place,
    size: usize,
    pat: String,
    reader: Client,
    early: Value,
    middle: Value,
}

pub fn run() -> Result {
    let mut audits = Sizes { small: 100_000, large: 1_000_000 }.map(Filled::to)?;
    audits.time(("Read, 1,000,000 audit rows beside 100,000", UNCHANGED), 3001, |audit| {
        timed(|| read_note(&audit.reader, READ))
    })?;
    for (work, query, events) in PAGES {
        audits.time((work, UNCHANGED), 101, |audit| timed(|| audit.page(query, events)))?;
    }
    audits.time(("An event in the middle, by id", UNCHANGED), 101, |a| timed(|| a.by_id()))?;
    for (work, query, calls, goal) in CALL_PAGES {
        let times = if calls == 0 { 3 } else { 101 };
        audits.time((work, goal), times, |audit| timed(|| audit.calls(query, calls)))?;
    }
    audits.time(("Activity: chart", IN_STEP), 21, |audit| {
        timed(|| audit.chart("/activity/chart", "/results/done"))
    })?;
    audits.weigh(("Memory not mapped from files", UNCHANGED), |a| a.gateway.tree().own_pss())?;
    audits.time(("Chart that counts every row", IN_STEP), 21, |audit| {
        timed(|| audit.chart("/audit/activity", "/calls"))
    })?;
    audits
        .time(("Verifying the chain", IN_STEP), 3, |a| timed(|| a.gateway.audited().map(drop)))?;
    let mut stopped = audits.map(|Filled { place, pat, .. }| Ok((place, pat)))?;
    stopped.time(("Start to first reply", UNCHANGED), 21, |(place, pat)| Ok(start(place, pat)?.0))
}

impl Filled {
    fn to(size: usize) -> Result<Self> {
        let place = Place::new()?;
        let gateway = Gateway::start(&place)?;
        let pats = BUSY_AGENTS.iter().map(|id| gateway.enroll(id)).collect::<Result<Vec<_>>>()?;
        // The rare rows are the oldest, so a filter has the whole audit to get past.
        let rare = gateway.agent("rare")?;
        for _ in 0..REFUSALS {
            ensure!(read_note(&rare, "no.such.capability").is_err(), "an unknown call ran");
        }
        fill(&gateway, &pats, size)?;
        let event = |before: usize| -> Result<Value> {
            Ok(gateway.owner.get(&format!("/audit?before={before}&limit=1"))?["events"][0].take())
        };
        let (early, middle, pat) = (event(1000)?, event(size / 2)?, pats[0].clone());
        Ok(Self { reader: gateway.session(&pat)?, gateway, place, size, pat, early, middle })
    }

    fn page(&self, query: &str, events: usize) -> Result {
        let query = query.replace("EARLY", text(&self.early["at"])?);
        let query = query.replace("MIDDLE", text(&self.middle["at"])?);
        let page = self.gateway.owner.get(&format!("/audit?{query}"))?;
        ensure!(rows(&page["events"])?.len() == events, "?{query} gave {page}");
        Ok(())
    }

    fn calls(&self, query: &str, calls: usize) -> Result {
        let page = self.gateway.owner.get(&format!("/activity/calls?limit=100&{query}"))?;
        ensure!(rows(&page["calls"])?.len() == calls, "?{query} gave {page}");
        Ok(())
    }

    fn by_id(&self) -> Result {
        let found = self.gateway.owner.get(&format!("/audit/{}", text(&self.middle["id"])?))?;
        ensure!(found["event"] == self.middle, "an id gave {found}");
        Ok(())
    }

    /// `count` points to a bucket's number of calls.
    fn chart(&self, route: &str, count: &str) -> Result {
        let chart = self.gateway.owner.get(route)?;
        let buckets = rows(&chart["buckets"])?.iter();
        let calls: u64 = buckets.filter_map(|bucket| bucket.pointer(count)?.as_u64()).sum();
        ensure!(calls >= self.size as u64, "the chart counts {calls} calls");
        Ok(())
    }
}

/// The agents call at once, so that their rows are mixed.
fn fill(gateway: &Gateway, pats: &[String], size: usize) -> Result {
    let loads = pats.iter().map(|pat| Load::reads(gateway, &gateway.session(pat)?));
    let loads = loads.collect::<Result<Vec<_>>>()?;
    let mut written = 0;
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
