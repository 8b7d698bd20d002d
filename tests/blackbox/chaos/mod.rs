//! Agents work on every source while the owner interferes, a person edits the same notes and
//! processes die. A checker then holds the replies, the audit and the real side effects against the
//! promises of `docs/security.md`.
//!
//! A seed fixes the plan: each call, decision and fault. It cannot fix how the threads interleave.

mod agents;
mod check;
mod doors;
mod faults;
mod figures;
mod history;
mod notes;
mod observe;
mod operations;
mod owner;
mod person;
mod plan;
mod processes;
mod remote;
mod roles;
mod scenes;
mod world;

use std::{collections::BTreeMap, env};

use self::{plan::Plan, world::World};

const SEED: &str = "PLEXUS_CHAOS_SEED";
const FAULTS: &str = "PLEXUS_CHAOS_FAULTS";

fn number(variable: &str, default: u64) -> u64 {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{variable} is no number"));
    env::var(variable).map_or(default, parse)
}

#[test]
fn the_promises_hold_under_faults() {
    let (seed, faults) = (number(SEED, 1), number(FAULTS, 100));
    eprintln!("Replay: {SEED}={seed} {FAULTS}={faults} tests/run --test blackbox chaos::the_");
    let world = World::start();
    for (number, round) in Plan::new(seed, world.site.port).enumerate() {
        world.history().touched.push(round.victims.clone());
        scenes::play(&world, number, &round);
        owner::put_right(&world, &round.victims);
        observe::descriptors(&world);
        let history = world.history();
        if history.faults.len() as u64 >= faults || !history.leftovers.is_empty() {
            break;
        }
    }
    let history = observe::finish(&world);
    eprintln!("{}", figures::of(&history));
    let breaches = check::breaches(&history);
    let mut counts = BTreeMap::new();
    for breach in &breaches {
        if *counts.entry(breach.rule).and_modify(|count| *count += 1).or_insert(1) <= 5 {
            eprintln!("{:?}: {}", breach.rule, breach.evidence);
        }
    }
    assert!(breaches.is_empty(), "breaches with seed {seed}: {counts:?}");
    let gaps = check::gaps(&history);
    assert!(gaps.is_empty(), "seed {seed} has {gaps:?}");
}
