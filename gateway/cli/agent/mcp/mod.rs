//! `plexus mcp`: carries MCP messages between standard input and output and the gateway's `/mcp`.
//!
//! It decides nothing, and keeps nothing that a restart of the gateway could spoil.

mod bridge;
mod input;
mod lines;
mod link;
mod message;

use std::{sync::Arc, time::Duration};

use self::{bridge::Bridge, link::Link};
use super::identity::Identity;
use crate::{
    error::{Error, Result},
    print::Output,
};

/// How long answers may still come once the input has ended.
const LAST_ANSWERS: Duration = Duration::from_secs(10);

pub fn run() -> Result {
    let bridge = Arc::new(Bridge::new(Link::new(Identity::current()?), Output::new(false)));
    let unreadable = |cause| Error::failed(format!("Standard input cannot be read: {cause}."));
    input::serve(&bridge).map_err(unreadable)?;
    bridge.drain(LAST_ANSWERS);
    Ok(())
}
