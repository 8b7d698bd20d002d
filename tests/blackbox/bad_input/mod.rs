//! Input that is too large, too slow, of the wrong shape, or typed by hand.

mod clients;
mod counts;
mod shapes;
mod sign_in;
mod sizes;
mod typed;

use crate::support::*;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// A gateway that dies if it takes 1 GiB of memory, and that sets no pace.
fn capped() -> Setup {
    Setup::default().ulimit(&format!("-d {MIB}")).variable("PLEXUS_RATE_LIMIT", "0")
}

fn mcp(gateway: &Gateway, agent: &Agent) -> Client {
    gateway.anonymous().bearer(&agent.pat).header("Accept", "application/json, text/event-stream")
}
