//! What the whole process tree costs at rest, with every kind of source registered.

use std::{thread, time::Duration};

use crate::{
    Result,
    gateway::{Gateway, OTHER_READ, READ, read_note},
    place::Place,
    processes::Tree,
    report::{
        Figure::{Bytes, Percent},
        note, within,
    },
};

const SETTLING: Duration = Duration::from_secs(1);
const REST: Duration = Duration::from_secs(15);

pub fn run() -> Result {
    let place = Place::new()?;
    let pat = place.furnish()?;
    let gateway = Gateway::start(&place)?;
    let tree = gateway.tree();
    thread::sleep(SETTLING);
    let processes = || tree.pids().len();
    within(
        &format!("Memory (PSS), {} processes", processes()),
        Bytes(tree.pss()?),
        Bytes(19 << 20),
    );
    note("  of it not mapped from files", Bytes(tree.own_pss()?));
    let agent = gateway.session(&pat)?;
    read_note(&agent, READ)?;
    read_note(&agent, OTHER_READ)?;
    thread::sleep(SETTLING);
    let busy = share_of_a_core(tree);
    note(&format!("  after reads of two sources, {} processes", processes()), Bytes(tree.pss()?));
    note("CPU, of one core, with those processes", Percent(100.0 * busy));
    Ok(())
}

fn share_of_a_core(tree: Tree) -> f64 {
    let before = tree.cpu_times();
    thread::sleep(REST);
    let since = |(thread, time): (_, Duration)| {
        time.saturating_sub(before.get(&thread).copied().unwrap_or_default())
    };
    tree.cpu_times().into_iter().map(since).sum::<Duration>().div_duration_f64(REST)
}
