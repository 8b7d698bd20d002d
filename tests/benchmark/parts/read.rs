//! A granted read of a 2 KB note, beside a bare axum echo.

use std::{
    env,
    process::{Command, Stdio},
    time::Duration,
};

use crate::{
    Result,
    gateway::Gateway,
    load::{Load, Sample},
    place::Place,
    processes::Running,
    report::{
        Figure::{PerSecond, Time},
        Goal, beside, note,
    },
    timing::{median, percentile},
};

/// The two servers take turns, so that a slow spell of the machine meets both.
const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(1);

pub fn run() -> Result {
    let place = Place::new()?;
    let gateway = Gateway::start(&place)?;
    let agent = gateway.agent("reader")?;
    let mut echo = Command::new(env::current_exe()?);
    let mut echo = Running(echo.arg("--echo").stdout(Stdio::piped()).spawn()?);
    let url = echo.announced_url()?;
    let (reads, echoes) = (Load::reads(&gateway, &agent)?, Load::echoes(&url, &agent));
    let mut calls = reads.run(32, ROUND)?.latencies.len();
    for (work, connections, share) in [("32 connections", 32, 0.3), ("1 connection", 1, 0.4)] {
        let round = |_| Ok((reads.run(connections, ROUND)?, echoes.run(connections, ROUND)?));
        let (ours, theirs): (Vec<_>, Vec<_>) = (0..ROUNDS).map(round).collect::<Result<_>>()?;
        let rate = |rounds: &[Sample]| PerSecond(median(rounds.iter().map(|r| r.per_second)));
        beside(work, rate(&ours), rate(&theirs), Goal::AtLeast(share));
        let latencies = || ours.iter().flat_map(|round| &round.latencies).copied();
        let latency = |percent| Time(percentile(latencies(), percent));
        if connections == 1 {
            note("  median", latency(50));
        } else {
            beside("  p99, beside the median", latency(99), latency(50), Goal::AtMost(5.0));
        }
        calls += latencies().count();
    }
    let (worker, audited) = (gateway.worker("obsidian")?, gateway.audited()?);
    ensure!(worker["confinement"].to_string().contains("seccomp"), "not confined: {worker}");
    ensure!(audited > calls as u64, "{calls} calls left {audited} audit rows");
    Ok(())
}
