//! Searching 60,000 notes.

use super::IN_STEP;
use crate::{
    Result,
    parts::search,
    report::{
        Figure::{Bytes, Time},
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
    for ((_, small), (work, large)) in measure(6000)?.into_iter().zip(measure(60_000)?) {
        beside(work, large, small, IN_STEP);
    }
    Ok(())
}
