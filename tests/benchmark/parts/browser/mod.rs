//! One task on `fixtures/booking-site`, over MCP, beside Playwright MCP and Chrome DevTools MCP.
//!
//! Each player knows the task and the names of the controls that it needs. It takes every
//! reference to an element from a result, and runs no JavaScript.
//!
//! Bytes are those of the results' text, without tool lists or Plexus's skill. The peers keep their
//! default output, and reading a file that a result names counts as a call.

mod devtools;
mod player;
mod playwright;
mod plexus;
mod site;
mod task;

use self::{player::Cost, playwright::Looking};
use crate::{
    Result,
    report::{
        Figure::{Count, Time},
        Goal, beside, note, within,
    },
};

pub fn run() -> Result {
    let origin = site::serve()?;
    let peers = [
        ("Playwright MCP, reading pages", playwright::play(&origin, Looking::AtWholePages)?),
        ("Playwright MCP, searching pages", playwright::play(&origin, Looking::ByFinding)?),
        ("Chrome DevTools MCP", devtools::play(&origin)?),
    ];
    for (peer, Cost { calls, bytes, time }) in peers {
        note(&format!("{peer}: calls"), Count(calls));
        note("  Bytes of results", Count(bytes));
        note("  Time", Time(time));
    }
    let (own, decisions) = plexus::play(&origin)?;
    within("Plexus: calls", Count(own.calls), Count(9));
    within("  Bytes of results", Count(own.bytes), Count(6000));
    within("  The owner's decisions", Count(decisions), Count(2));
    note("  Time", Time(own.time));
    let least =
        |of: fn(&Cost) -> u64| Count(peers.iter().map(|it| of(&it.1)).fold(u64::MAX, u64::min));
    beside(
        "Calls, beside the fewest of a peer",
        Count(own.calls),
        least(|it| it.calls),
        Goal::AtMost(1.0),
    );
    beside(
        "Bytes, beside the fewest of a peer",
        Count(own.bytes),
        least(|it| it.bytes),
        Goal::AtMost(1.0),
    );
    Ok(())
}
