//! 100 agents, each with its grants and a session.

use super::{IN_STEP, Sizes, UNCHANGED};
use crate::{
    Result,
    client::{Client, rows},
    gateway::{Gateway, READ, read_note},
    parts::start::start,
    place::Place,
    stdio::NoteReader,
    timing::timed,
};

struct Crowd {
    gateway: Gateway,
    place: Place,
    agents: usize,
    pat: String,
    reader: Client,
}

pub fn run() -> Result {
    let mut crowds = Sizes { small: 10, large: 100 }.map(gather)?;
    crowds.time(("Read, 100 agents beside 10", UNCHANGED), 5001, |crowd| {
        timed(|| read_note(&crowd.reader, READ))
    })?;
    let tool = |crowd: &Crowd| NoteReader::plexus(&crowd.place, &crowd.gateway, &crowd.pat);
    crowds.as_ref().map(tool)?.time(("Read over MCP stdio", UNCHANGED), 5001, NoteReader::read)?;
    crowds.time(("Listing all grants", IN_STEP), 101, |crowd| timed(|| list_grants(crowd)))?;
    crowds.weigh(("Memory not mapped from files", IN_STEP), |c| c.gateway.tree().own_pss())?;
    let mut stopped = crowds.map(|Crowd { place, pat, .. }| Ok((place, pat)))?;
    stopped.time(("Start to first reply", IN_STEP), 21, |(place, pat)| Ok(start(place, pat)?.0))
}

fn gather(agents: usize) -> Result<Crowd> {
    let place = Place::new()?;
    let gateway = Gateway::start(&place)?;
    for number in 1..agents {
        read_note(&gateway.agent(&format!("agent-{number}"))?, READ)?;
    }
    // Its name sorts last, so any scan passes all the others.
    let pat = gateway.enroll("reader")?;
    Ok(Crowd { reader: gateway.session(&pat)?, gateway, place, agents, pat })
}

fn list_grants(crowd: &Crowd) -> Result {
    let listed = crowd.gateway.owner.get("/grants")?;
    ensure!(rows(&listed["grants"])?.len() == 5 * crowd.agents, "grants are missing");
    Ok(())
}
