//! Searching 60,000 notes.

use super::IN_STEP;
use crate::{
    Result,
    parts::{find, search},
    report::{
        Figure::{self, Bytes, Time},
        beside,
    },
};

pub fn run() -> Result {
    let measure = |notes| {
        search::measure(notes, 3).map(|found| {
            [
                ("Warm search, 60,000 notes beside 6,000", Time(found.watched.absent)),
                ("Warm, without change notifications", Time(found.unwatched.absent)),
                ("First after start", Time(found.first)),
                ("Memory of the cache", Bytes(found.watched.cache_bytes)),
                ("(rg -ilF)", Time(found.ripgrep)),
            ]
        })
    };
    compare(measure(6000)?, measure(60_000)?);
    Ok(())
}

pub fn run_find() -> Result {
    let measure = |notes| {
        find::measure(notes, 3).map(|found| {
            [
                ("Warm find, 60,000 notes beside 6,000", Time(found.watched.question)),
                ("Warm, without change notifications", Time(found.unwatched.question)),
                ("After an edit", Time(found.watched.after_edit)),
                ("First after start", Time(found.first)),
                ("Memory of the index", Bytes(found.watched.index_bytes)),
                ("(Building FTS5)", Time(found.fts5)),
            ]
        })
    };
    compare(measure(6000)?, measure(60_000)?);
    Ok(())
}

fn compare<const N: usize>(small: [(&str, Figure); N], large: [(&str, Figure); N]) {
    for ((_, small), (work, large)) in small.into_iter().zip(large) {
        beside(work, large, small, IN_STEP);
    }
}
