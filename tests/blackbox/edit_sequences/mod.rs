//! Seeded sequences of agents' changes, a person's edits, undos and `kill -9`, on a small vault.
//!
//! All text carries unique marks, so a model that shares no code with the product can tell what is
//! where. A seed fixes the choices, but not where a kill lands, so a failure also prints its steps.
//!
//! For more of them:
//! `PLEXUS_EDIT_SEED=1 PLEXUS_EDIT_SEQUENCES=3000 tests/run --test blackbox edit_sequences -- --nocapture`

mod agent;
mod check;
mod gateway;
mod links;
mod person;
mod sequence;
mod tally;
mod target;
mod vault;
mod worker;

use std::{env, ops::Range};

use self::{
    gateway::ThroughGateway, sequence::Sequence, tally::Tally, target::Target, worker::BareWorker,
};

const FIRST_SEED: &str = "PLEXUS_EDIT_SEED";
const SEQUENCES: &str = "PLEXUS_EDIT_SEQUENCES";

#[test]
fn a_worker_loses_no_edit_and_leaves_no_half_batch() {
    run::<BareWorker>(number(SEQUENCES, 100));
}

#[test]
fn a_gateway_loses_no_edit_and_leaves_no_half_batch() {
    run::<ThroughGateway>(number(SEQUENCES, 100).div_ceil(20));
}

/// A busy machine makes kills late, so it goes on until enough of them have landed mid-batch.
fn run<T: Target>(sequences: u64) {
    let (first, mut tally) = (number(FIRST_SEED, 1), Tally::default());
    let seeds: Range<u64> = first..first + sequences * 20;
    for seed in seeds {
        Sequence::<T>::new(seed, &mut tally).run();
        if tally.sequences >= sequences && tally.kills_mid_batch >= sequences / 2 {
            return eprintln!("{tally:#?}");
        }
    }
    panic!("too few kills landed mid-batch: {tally:#?}");
}

fn number(variable: &str, default: u64) -> u64 {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{variable} is no number"));
    env::var(variable).map_or(default, parse)
}
