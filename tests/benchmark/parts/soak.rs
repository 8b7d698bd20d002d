//! Mixed work for minutes on end. What the gateway holds late is set beside what it held early.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use nix::sys::signal::Signal;
use serde_json::json;

use super::search::see_an_edit;
use crate::{
    Result,
    gateway::{Gateway, OTHER_READ, WRITE, read_note},
    load::Load,
    place::Place,
    processes::signal,
    report::{
        Figure::{self, Bytes, Count},
        Goal, beside, note,
    },
    stdio::NoteReader,
    timing::median,
    vault,
};

const BURST: Duration = Duration::from_millis(150);
const PAUSE: Duration = Duration::from_millis(600);
/// Far enough apart that the kills are no crash loop.
const ROUNDS_PER_KILL: usize = 20;
const FLAT: Goal = Goal::AtMost(1.1);

pub fn run(length: Duration) -> Result {
    let place = Place::new()?;
    vault::fill(&place.path("vault"), 600)?;
    let gateway = Gateway::start(&place)?;
    let (pat, tree) = (gateway.enroll("worker")?, gateway.tree());
    let mut tool = NoteReader::plexus(&place, &gateway, &pat)?;
    let (mut memory, mut descriptors, mut log) = (Vec::new(), Vec::new(), Vec::new());
    let began = Instant::now();
    while began.elapsed() < length {
        let (round, agent) = (memory.len(), gateway.session(&pat)?);
        Load::reads(&gateway, &agent)?.run(32, BURST)?;
        (0..50).try_for_each(|_| tool.read().map(drop))?;
        see_an_edit(&place, &agent)?;
        agent.invoke(WRITE, json!({ "path": "round.md", "content": round.to_string() }))?;
        let written = fs::read_to_string(place.path("workspace/round.md"))?;
        ensure!(written == round.to_string(), "round {round} wrote {written}");
        ensure!(read_note(&agent, "no.such.capability").is_err(), "an unknown call ran");
        if round % ROUNDS_PER_KILL == 0 {
            signal(tree.worker("workspace")?, Signal::SIGKILL)?;
        }
        read_note(&agent, OTHER_READ)?;
        gateway.owner.get("/audit")?;
        thread::sleep(PAUSE);
        memory.push(tree.pss()?);
        descriptors.push(tree.descriptors()?);
        log.push(fs::metadata(place.path("state/plexus.db-wal"))?.len());
    }
    note(
        &format!("Audit rows in {} min, verified", length.as_secs() / 60),
        Count(gateway.audited()?),
    );
    compare("Memory (PSS)", &memory, Bytes);
    compare("Descriptors", &descriptors, Count);
    compare("Write-ahead log", &log, Bytes);
    note("  at its largest", Bytes(log.into_iter().max().unwrap_or_default()));
    Ok(())
}

/// The first fifth is left out, since caches fill in it.
fn compare(what: &str, samples: &[u64], figure: fn(u64) -> Figure) {
    let fifth = samples.len() / 5;
    let of = |nth: usize| figure(median(samples[nth * fifth..][..fifth].iter().copied()));
    beside(&format!("{what}, last fifth beside the second"), of(4), of(1), FLAT);
}
