//! Searching a Chromium history of 500,000 visits.

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use super::{IN_STEP, Row, compare};
use crate::{
    Result,
    client::rows,
    gateway::{Gateway, HISTORY},
    place::Place,
    report::Figure::{Bytes, Time},
    timing::{timed, typical},
    vault::{RARE, Writer},
};

const VISITS_PER_PAGE: u32 = 4;
/// The start of 2024, in Chromium's microseconds since 1601.
const FIRST_VISIT: i64 = 13_348_540_800_000_000;

pub fn run() -> Result {
    compare(&measure(50_000)?, &measure(500_000)?);
    Ok(())
}

fn measure(visits: u32) -> Result<Vec<Row>> {
    let place = Place::new()?;
    write_history(&place, visits)?;
    let gateway = Gateway::start(&place)?;
    let agent = gateway.agent("reader")?;
    let search = || {
        let output = agent.invoke(HISTORY, json!({ "query": RARE }))?;
        ensure!(rows(&output["visits"])?.len() == 1, "the history gave {output}");
        Ok(())
    };
    Ok(vec![
        ("Search, 500,000 visits beside 50,000", Time(typical(5, || timed(search))?), IN_STEP),
        ("Peak memory (RSS)", Bytes(gateway.tree().peak_memory()?), IN_STEP),
    ])
}

fn write_history(place: &Place, visits: u32) -> Result {
    let profile = place.path("home/.config/chromium/Default");
    fs::create_dir_all(&profile)?;
    let db = Connection::open(profile.join("History"))?;
    db.execute_batch(
        "BEGIN;
         CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT, title TEXT, hidden INTEGER);
         CREATE TABLE visits (id INTEGER PRIMARY KEY, url INTEGER, visit_time INTEGER);
         CREATE INDEX urls_url_index ON urls (url);
         CREATE INDEX visits_url_index ON visits (url);
         CREATE INDEX visits_time_index ON visits (visit_time);",
    )?;
    let (pages, mut writer) = (visits / VISITS_PER_PAGE, Writer::new());
    let mut add_page = db.prepare("INSERT INTO urls VALUES (?, ?, ?, 0)")?;
    for page in 0..pages {
        let title = if page == 0 { RARE.into() } else { writer.sentence(page as usize) };
        add_page.execute((page, format!("https://site-{}.example/{page}", page % 500), title))?;
    }
    let mut add_visit = db.prepare("INSERT INTO visits (url, visit_time) VALUES (?, ?)")?;
    for visit in 0..visits {
        add_visit.execute((visit % pages, FIRST_VISIT + i64::from(visit) * 60_000_000))?;
    }
    Ok(db.execute_batch("COMMIT")?)
}
