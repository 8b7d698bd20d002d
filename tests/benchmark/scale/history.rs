//! Searching a Chromium history of 500,000 visits.

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use super::{IN_STEP, Sizes};
use crate::{
    Result,
    client::{Client, rows},
    gateway::{Gateway, HISTORY},
    place::Place,
    timing::timed,
    vault::{RARE, Writer},
};

const VISITS_PER_PAGE: u32 = 4;
/// The start of 2024, in Chromium's microseconds since 1601.
const FIRST_VISIT: i64 = 13_348_540_800_000_000;

pub fn run() -> Result {
    let places = Sizes { small: 50_000, large: 500_000 }.map(|visits| {
        let place = Place::new()?;
        write_history(&place, visits).map(|()| place)
    })?;
    let gateways = places.as_ref().map(Gateway::start)?;
    let mut agents = gateways.as_ref().map(|gateway| gateway.agent("reader"))?;
    agents.time(("Search, 500,000 visits beside 50,000", IN_STEP), 5, |a| timed(|| search(a)))?;
    gateways.weigh(("Peak memory (RSS)", IN_STEP), |gateway| gateway.tree().peak_memory())
}

fn search(agent: &Client) -> Result {
    let output = agent.invoke(HISTORY, json!({ "query": RARE }))?;
    ensure!(rows(&output["visits"])?.len() == 1, "the history gave {output}");
    Ok(())
}

fn write_history(place: &Place, visits: u32) -> Result {
    let profile = place.path("home/.config/chromium/Default");
    fs::create_dir_all(&profile)?;
    let db = Connection::open(profile.join("History"))?;
    db.execute_batch(
        "BEGIN;
         CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT, title TEXT, hidden INTEGER);
         CREATE TABLE visits (id INTEGER PRIMARY KEY, url INTEGER, visit_time INTEGER,
             transition INTEGER DEFAULT 0x30000000);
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
