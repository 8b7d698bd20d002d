//! `plexus mcp`: carries MCP messages between standard input and output and the gateway's `/mcp`.
//!
//! It decides nothing, and keeps nothing that a restart of the gateway could spoil.

mod bridge;
mod lines;
mod link;
mod message;

use std::{io, sync::Arc, time::Duration};

use plexus_protocol::limits::{BODY_BYTES, size_in_words};

use self::{
    bridge::Bridge,
    lines::Line,
    link::Link,
    message::{INVALID_REQUEST, Message},
};
use super::identity::Identity;
use crate::{
    error::{Error, Result},
    print::Output,
};

/// How long answers may still come once the input has ended.
const LAST_ANSWERS: Duration = Duration::from_secs(10);

pub fn run() -> Result {
    let bridge = Arc::new(Bridge::new(Link::new(Identity::current()?), Output::new(false)));
    let mut input = io::stdin().lock();
    let unreadable = |cause| Error::failed(format!("Standard input cannot be read: {cause}."));
    while let Some(line) = lines::next(&mut input, BODY_BYTES).map_err(unreadable)? {
        match line {
            Line::Whole(bytes) if bytes.trim_ascii().is_empty() => {}
            Line::Whole(bytes) => match Message::parse(bytes) {
                Ok(message) => bridge.take(message),
                Err(error) => bridge.say(&error),
            },
            Line::TooLong { start, end } => {
                let cause =
                    format!("The message is over the limit of {}.", size_in_words(BODY_BYTES));
                bridge.say(&message::error(&message::id_in(&start, &end), INVALID_REQUEST, &cause));
            }
        }
    }
    bridge.drain(LAST_ANSWERS);
    Ok(())
}
