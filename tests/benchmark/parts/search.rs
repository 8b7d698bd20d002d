//! A search that finds nothing, beside `rg -ilF`.

use std::{fs, process::Command, time::Duration};

use serde_json::json;

use crate::{
    Result,
    client::{Client, rows},
    gateway::{Gateway, READ, SEARCH, read_note},
    place::Place,
    report::{
        Figure::{Bytes, Time},
        Goal, beside, note,
    },
    timing::{median, timed, typical},
    vault::{self, ABSENT, RARE, RARE_NOTES, SHORT},
};

pub struct Searches {
    pub note_bytes: u64,
    pub ripgrep: Duration,
    /// It includes the start of the worker.
    pub first: Duration,
    pub watched: Warm,
    pub unwatched: Warm,
}

pub struct Warm {
    /// It makes the filters that later searches use.
    pub second: Duration,
    pub absent: Duration,
    pub rare: Duration,
    /// Too short for those filters.
    pub short: Duration,
    pub cache_bytes: u64,
}

pub fn run() -> Result {
    let found = measure(6000, 5)?;
    let ripgrep = Time(found.ripgrep);
    let (warm, unwatched) = (found.watched, Time(found.unwatched.absent));
    beside("Warm", Time(warm.absent), ripgrep, Goal::Faster(10.0));
    note("  with three hits", Time(warm.rare));
    note("  for three letters", Time(warm.short));
    beside("Warm, without change notifications", unwatched, ripgrep, Goal::Faster(2.5));
    beside("First after start", Time(found.first), ripgrep, Goal::AtMost(3.0));
    note("  the second", Time(warm.second));
    let (cache, notes) = (Bytes(warm.cache_bytes), Bytes(found.note_bytes));
    beside("Memory of the cache, beside the notes' size", cache, notes, Goal::AtMost(1.5));
    Ok(())
}

pub fn measure(notes: usize, starts: usize) -> Result<Searches> {
    let place = Place::new()?;
    let note_bytes = vault::fill(&place.path("vault"), notes)?;
    let pat = Gateway::start(&place)?.enroll("searcher")?;
    run_ripgrep(&place, RARE, RARE_NOTES)?;
    let ripgrep = typical(3 * starts, || timed(|| run_ripgrep(&place, ABSENT, 0)))?;

    let first_search = |_| {
        let gateway = Gateway::start(&place)?;
        let agent = gateway.session(&pat)?;
        timed(|| search(&agent, ABSENT, 0))
    };
    let first = median((0..starts).map(first_search).collect::<Result<Vec<_>>>()?);
    let warm_search = |variables| -> Result<_> {
        let gateway = Gateway::start_with(&place, variables)?;
        let agent = gateway.session(&pat)?;
        read_note(&agent, READ)?;
        let before = gateway.tree().pss()?;
        search(&agent, RARE, RARE_NOTES)?;
        let second = timed(|| search(&agent, ABSENT, 0))?;
        let warm = |query, hits| typical(10 * starts, || timed(|| search(&agent, query, hits)));
        let (absent, rare, short) = (warm(ABSENT, 0)?, warm(RARE, RARE_NOTES)?, warm(SHORT, 0)?);
        let cache_bytes = gateway.tree().pss()?.saturating_sub(before);
        see_an_edit(&place, &agent)?;
        Ok(Warm { second, absent, rare, short, cache_bytes })
    };
    let watched = warm_search(&[])?;
    let unwatched = warm_search(&[("PLEXUS_WATCH_FILES", "0")])?;
    Ok(Searches { note_bytes, ripgrep, first, watched, unwatched })
}

pub fn search(agent: &Client, query: &str, hits: usize) -> Result {
    let output = agent.invoke(SEARCH, json!({ "query": query }))?;
    ensure!(rows(&output["hits"])?.len() == hits, "a search for {hits} notes gave {output}");
    Ok(())
}

pub fn see_an_edit(place: &Place, agent: &Client) -> Result {
    let note = place.path("vault/Inbox/New.md");
    fs::write(&note, ABSENT)?;
    search(agent, ABSENT, 1)?;
    fs::remove_file(note)?;
    search(agent, ABSENT, 0)
}

pub fn run_ripgrep(place: &Place, query: &str, hits: usize) -> Result {
    let mut command = Command::new("rg");
    // The vault lies in a Git checkout, whose ignore rules would cost ripgrep time.
    command.args(["--no-config", "--no-ignore", "-ilF", query]).arg(place.path("vault"));
    let output = command.output()?;
    let found = String::from_utf8_lossy(&output.stdout).lines().count();
    ensure!(found == hits && output.stderr.is_empty(), "rg gave {output:?}");
    Ok(())
}
