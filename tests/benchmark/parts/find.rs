//! The speed and memory of `vault.find`, beside `rg -ilF` and FTS5.
//!
//! Each question has 4 to 15 of the notes' common words, in each script in turn. The first call may
//! use several cores, where FTS5 uses one.

use std::{fs, time::Duration};

use serde_json::json;

use super::search::run_ripgrep;
use crate::{
    Result,
    client::{Client, rows},
    fts5::Fts5,
    gateway::{FIND, Gateway, READ, read_note},
    place::Place,
    report::{
        Figure::{Bytes, Time},
        Goal, beside, note,
    },
    timing::{median, percentile, timed, typical},
    vault::{self, ABSENT, Writer},
};

const QUESTIONS: usize = 240;

pub struct Finds {
    pub note_bytes: u64,
    pub ripgrep: Duration,
    pub fts5: Duration,
    /// It includes the start of the worker.
    pub first: Duration,
    pub watched: Warm,
    pub unwatched: Warm,
}

pub struct Warm {
    pub question: Duration,
    pub question_p95: Duration,
    pub newest: Duration,
    pub after_edit: Duration,
    pub index_bytes: u64,
}

pub fn run() -> Result {
    let Finds { note_bytes, ripgrep, fts5, first, watched, unwatched } = measure(6000, 5)?;
    beside("Warm, for ten hits", Time(watched.question), Time(ripgrep), Goal::Faster(10.0));
    note("  its 95th percentile", Time(watched.question_p95));
    note("  without change notifications", Time(unwatched.question));
    note("  after an edit", Time(watched.after_edit));
    note("The 50 newest notes", Time(watched.newest));
    beside("First after start, beside building FTS5", Time(first), Time(fts5), Goal::AtMost(1.0));
    note("Memory of the index", Bytes(watched.index_bytes));
    note("  the notes' size", Bytes(note_bytes));
    Ok(())
}

pub fn measure(notes: usize, starts: usize) -> Result<Finds> {
    let place = Place::new()?;
    let note_bytes = vault::fill(&place.path("vault"), notes)?;
    let pat = Gateway::start(&place)?.enroll_with("finder", &[READ, FIND], &[])?;
    let ripgrep = typical(3 * starts, || timed(|| run_ripgrep(&place, ABSENT, 0)))?;
    // Each is of 4 to 15 words that the notes are full of, in each script in turn.
    let mut writer = Writer::new();
    let questions = Vec::from_iter((0..QUESTIONS).map(|script| writer.sentence(script)));

    let (mut fts5, mut first) = (Vec::new(), Vec::new());
    for question in &questions[..starts] {
        let mut kept = None;
        fts5.push(timed(|| Fts5::of(&place.path("vault")).map(|index| kept = Some(index)))?);
        drop(kept);
        let gateway = Gateway::start(&place)?;
        let agent = gateway.session(&pat)?;
        first.push(timed(|| find(&agent, question, 10))?);
    }
    let warm = |variables| -> Result<_> {
        let gateway = Gateway::start_with(&place, variables)?;
        let agent = gateway.session(&pat)?;
        read_note(&agent, READ)?;
        let before = gateway.tree().pss()?;
        find(&agent, &questions[0], 10)?;
        let times = questions.iter().map(|question| timed(|| find(&agent, question, 10)));
        let times = times.collect::<Result<Vec<_>>>()?;
        Ok(Warm {
            question: median(times.clone()),
            question_p95: percentile(times, 95),
            newest: typical(20, || timed(|| find(&agent, "", 50)))?,
            index_bytes: gateway.tree().pss()?.saturating_sub(before),
            after_edit: see_edits(&place, &agent)?,
        })
    };
    let (watched, unwatched) = (warm(&[])?, warm(&[("PLEXUS_WATCH_FILES", "0")])?);
    Ok(Finds { note_bytes, ripgrep, fts5: median(fts5), first: median(first), watched, unwatched })
}

fn find(agent: &Client, query: &str, hits: usize) -> Result {
    let output = agent.invoke(FIND, json!({ "query": query }))?;
    ensure!(rows(&output["hits"])?.len() == hits, "a find for {hits} notes gave {output}");
    Ok(())
}

fn see_edits(place: &Place, agent: &Client) -> Result<Duration> {
    let (note, mut edits) = (place.path("vault/Inbox/New.md"), 0..);
    let time = typical(21, || {
        let word = format!("edit{}", edits.next().unwrap_or_default());
        fs::write(&note, &word)?;
        timed(|| find(agent, &word, 1))
    })?;
    fs::remove_file(note)?;
    vault::settle();
    Ok(time)
}
