//! Reads of the vault while the workspace's worker is frozen, or killed as soon as it serves.

use std::{
    thread,
    time::{Duration, Instant},
};

use nix::sys::signal::Signal;

use crate::{
    Result,
    client::Client,
    gateway::{Gateway, OTHER_READ, read_note},
    load::{Load, Sample},
    place::Place,
    processes::{freeze, signal},
    report::{Figure::Time, Goal, beside, note},
    timing::median,
};

const ROUNDS: usize = 5;
/// Shorter than the gateway takes to replace a frozen worker, and as long as a whole crash loop.
const ROUND: Duration = Duration::from_millis(1500);
const CONNECTIONS: usize = 8;
const STUCK_CALLS: usize = 32;

pub fn run() -> Result {
    let place = Place::new()?;
    let gateway = Gateway::start(&place)?;
    let other = gateway.agent("other")?;
    let reads = Load::reads(&gateway, &gateway.agent("reader")?)?;
    let round = || reads.run(CONNECTIONS, ROUND);
    let (mut calm, mut frozen, mut looping) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        gateway.restart("workspace")?;
        read_note(&other, OTHER_READ)?;
        calm.push(round()?);
        frozen.push(while_frozen(&gateway, &other, round)?);
        looping.push(while_crashing(&gateway, &other, round)?);
    }
    let of = |rounds: &[Sample], percent| Time(median(rounds.iter().map(|r| r.latency(percent))));
    beside("Read p99, another source frozen", of(&frozen, 99), of(&calm, 99), Goal::AtMost(2.0));
    beside("Read p99, another crash-looping", of(&looping, 99), of(&calm, 99), Goal::AtMost(2.0));
    // Too few reads meet a crash for a stall to show in the p99.
    note("  the slowest of a round", of(&looping, 100));
    note("  the slowest, undisturbed", of(&calm, 100));
    Ok(())
}

fn while_frozen<T>(gateway: &Gateway, other: &Client, work: impl Fn() -> Result<T>) -> Result<T> {
    let worker = gateway.tree().worker("workspace")?;
    freeze(worker)?;
    thread::scope(|scope| {
        let stuck: Vec<_> =
            (0..STUCK_CALLS).map(|_| scope.spawn(|| read_note(other, OTHER_READ))).collect();
        let figure = work();
        ensure!(!stuck.iter().any(|call| call.is_finished()), "a frozen source answered");
        signal(worker, Signal::SIGCONT)?;
        stuck.into_iter().try_for_each(|call| call.join().map_err(|_| "a caller panicked")?)?;
        figure
    })
}

fn while_crashing<T>(gateway: &Gateway, other: &Client, work: impl Fn() -> Result<T>) -> Result<T> {
    let until = Instant::now() + ROUND;
    let kill_each_worker = || -> Result {
        // Each read waits out the backoff, and is refused once the source counts as failed.
        while Instant::now() < until && read_note(other, OTHER_READ).is_ok() {
            signal(gateway.tree().worker("workspace")?, Signal::SIGKILL)?;
        }
        let worker = gateway.worker("workspace")?;
        ensure!(worker["lastExit"].to_string().contains("SIGKILL"), "no crash: {worker}");
        Ok(())
    };
    thread::scope(|scope| {
        let killer = scope.spawn(kill_each_worker);
        let figure = work();
        killer.join().map_err(|_| "the killer panicked")?.and(figure)
    })
}
