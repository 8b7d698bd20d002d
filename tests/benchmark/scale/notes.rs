//! Searching 60,000 notes.

use super::{IN_STEP, Row, compare};
use crate::{
    Result,
    parts::search,
    report::Figure::{Bytes, Time},
};

pub fn run() -> Result {
    compare(&measure(6000)?, &measure(60_000)?);
    Ok(())
}

fn measure(notes: usize) -> Result<Vec<Row>> {
    let found = search::measure(notes, 3)?;
    Ok(vec![
        ("Warm search, 60,000 notes beside 6,000", Time(found.watched.absent), IN_STEP),
        ("Warm, without change notifications", Time(found.unwatched.absent), IN_STEP),
        ("First after start", Time(found.first), IN_STEP),
        ("Memory of the cache", Bytes(found.watched.cache_bytes), IN_STEP),
        ("(rg -ilF)", Time(found.ripgrep), IN_STEP),
    ])
}
