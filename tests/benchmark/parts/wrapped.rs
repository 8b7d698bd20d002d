//! A read from the official filesystem server, added as a source, beside that server called directly.

use std::time::Duration;

use serde_json::json;

use crate::{
    Result,
    gateway::Gateway,
    place::{Place, filesystem_server},
    report::{Figure::Time, note, within},
    stdio::{NoteReader, compare},
    timing::{timed, typical},
    vault::{NOTE, NOTE_PATH},
};

const TOOL: &str = "files.read_text_file";
const CALLS: usize = 3000;
const MOST_EXTRA: Duration = Duration::from_micros(500);

pub fn run() -> Result {
    let place = Place::new()?;
    let (gateway, vault) = (Gateway::start(&place)?, place.path("vault"));
    let route = json!({ "command": filesystem_server(), "args": [vault], "read": [vault], "readTools": ["read_text_file"] });
    gateway.owner.post("/sources", &json!({ "id": "files", "kind": "mcp", "route": route }))?;
    let pat = gateway.enroll_with("reader", &[TOOL], &[])?;
    let wrapped = NoteReader::through(&place, &gateway, &pat, (TOOL, &vault.join(NOTE_PATH)))?;
    let (ours, theirs) = compare(wrapped, NoteReader::official(&place)?)?;
    let (agent, input) = (gateway.session(&pat)?, json!({ "path": vault.join(NOTE_PATH) }));
    let invoke = || {
        let output = agent.invoke(TOOL, input.clone())?;
        ensure!(output["structuredContent"]["content"] == *NOTE, "a tool gave {output}");
        Ok(())
    };
    let invoked = typical(CALLS, || timed(invoke))?;
    note("Directly, median", Time(theirs));
    for (door, time) in [("  more through `plexus mcp`", ours), ("  more through /invoke", invoked)]
    {
        within(door, Time(time.saturating_sub(theirs)), Time(MOST_EXTRA));
    }
    Ok(())
}
