//! How soon a gateway answers after its start, and after a worker's death.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use crate::{
    Result,
    gateway::{Gateway, READ, read_note},
    place::Place,
    processes::signal,
    report::{Figure::Time, note, within},
    timing::{median, timed, typical},
};

const TIMES: usize = 21;

pub fn run() -> Result {
    let place = Place::new()?;
    let pat = place.furnish()?;
    let (replies, reads): (Vec<_>, Vec<_>) =
        (0..TIMES).map(|_| start(&place, &pat)).collect::<Result<_>>()?;
    let millis = |count| Time(Duration::from_millis(count));
    within("Start to first reply, all kinds of source", Time(median(replies)), millis(30));
    note("  and on through a handshake to a first read", Time(median(reads)));

    let gateway = Gateway::start(&place)?;
    let agent = gateway.session(&pat)?;
    let recovery = typical(TIMES, || {
        // A second crash in a row would wait for its backoff.
        gateway.restart("obsidian")?;
        read_note(&agent, READ)?;
        let worker = gateway.worker("obsidian")?["pid"].as_u64().ok_or("no worker")?;
        let took = timed(|| {
            signal(worker.try_into()?, Signal::SIGKILL)?;
            read_note(&agent, READ)
        });
        ensure!(gateway.worker("obsidian")?["pid"] != worker, "the killed worker answered");
        took
    })?;
    within("Worker killed to next good reply", Time(recovery), millis(20));
    Ok(())
}

/// The times from the start of the process to its first reply, and to its first read.
pub fn start(place: &Place, pat: &str) -> Result<(Duration, Duration)> {
    let began = Instant::now();
    let gateway = Gateway::start(place)?;
    let document = gateway.stranger().get("/.well-known/plexus")?;
    let replied = began.elapsed();
    ensure!(document["gateway"]["name"] == "plexus", "discovery gave {document}");
    read_note(&gateway.session(pat)?, READ)?;
    Ok((replied, began.elapsed()))
}
