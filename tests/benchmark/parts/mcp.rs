//! The same read through `plexus mcp`, beside the official filesystem server.

use crate::{
    Result,
    gateway::Gateway,
    place::Place,
    report::{Figure::Time, Goal, beside},
    stdio::{NoteReader, compare},
};

pub fn run() -> Result {
    let place = Place::new()?;
    let gateway = Gateway::start(&place)?;
    let pat = gateway.enroll("reader")?;
    let ours = NoteReader::plexus(&place, &gateway, &pat)?;
    let (ours, theirs) = compare(ours, NoteReader::official(&place)?)?;
    beside("Read over stdio, median", Time(ours), Time(theirs), Goal::AtMost(0.7));
    Ok(())
}
