//! 100 agents, each with its grants and a session.

use super::{IN_STEP, Row, UNCHANGED, compare};
use crate::{
    Result,
    client::rows,
    gateway::{Gateway, READ, read_note},
    parts::start::starts,
    place::Place,
    report::Figure::{Bytes, Time},
    stdio::NoteReader,
    timing::{timed, typical},
};

pub fn run() -> Result {
    compare(&measure(10)?, &measure(100)?);
    Ok(())
}

fn measure(agents: usize) -> Result<Vec<Row>> {
    let place = Place::new()?;
    let gateway = Gateway::start(&place)?;
    for number in 1..agents {
        read_note(&gateway.agent(&format!("agent-{number}"))?, READ)?;
    }
    // Its name sorts last, so any scan passes all the others.
    let pat = gateway.enroll("reader")?;
    let agent = gateway.session(&pat)?;
    let read = typical(5001, || timed(|| read_note(&agent, READ)))?;
    let mut tool = NoteReader::plexus(&place, &gateway, &pat)?;
    let over_mcp = typical(5001, || tool.read())?;
    drop(tool);
    let list = || {
        let listed = gateway.owner.get("/grants")?;
        ensure!(rows(&listed["grants"])?.len() == 5 * agents, "grants are missing");
        Ok(())
    };
    let (listing, memory) = (typical(101, || timed(list))?, gateway.tree().pss()?);
    drop(gateway);
    Ok(vec![
        ("Read, 100 agents beside 10", Time(read), UNCHANGED),
        ("Read over MCP stdio", Time(over_mcp), UNCHANGED),
        ("Listing all grants", Time(listing), IN_STEP),
        ("Memory (PSS)", Bytes(memory), IN_STEP),
        ("Start to first reply", Time(starts(&place, &pat)?.0), IN_STEP),
    ])
}
