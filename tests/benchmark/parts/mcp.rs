//! The same read through `plexus mcp`, beside the official filesystem server.

use crate::{
    Result,
    gateway::Gateway,
    place::Place,
    report::{Figure::Time, Goal, beside},
    stdio::NoteReader,
    timing::{median, typical},
};

const ROUNDS: usize = 7;
const CALLS: usize = 1000;
/// Node compiles its hot code only after many calls.
const WARM_UP_CALLS: usize = 5000;

pub fn run() -> Result {
    let place = Place::new()?;
    let gateway = Gateway::start(&place)?;
    let mut ours = NoteReader::plexus(&place, &gateway, &gateway.enroll("reader")?)?;
    let mut theirs = NoteReader::official(&place)?;
    let mut round =
        |calls| Ok((typical(calls, || ours.read())?, typical(calls, || theirs.read())?));
    round(WARM_UP_CALLS)?;
    let (ours, theirs): (Vec<_>, Vec<_>) =
        (0..ROUNDS).map(|_| round(CALLS)).collect::<Result<_>>()?;
    beside("Read over stdio, median", Time(median(ours)), Time(median(theirs)), Goal::AtMost(1.0));
    Ok(())
}
