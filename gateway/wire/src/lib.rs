//! The JSON of `docs/protocol.md` as types, shared by the gateway and the command line.
//!
//! Fields are declared in the order in which they are sent. A body that only the gateway parses is
//! declared beside its route. A type parameter stands for a part that the two sides hold in
//! different forms, such as a constraint, which only the gateway checks.
//!
//! This crate does no I/O, reads no clock and decides nothing.

#![forbid(unsafe_code)]

mod activity;
mod agents;
mod calls;
mod cards;
mod changes;
mod decisions;
mod entries;
mod exclusions;
mod grants;
mod health;
mod lock;
mod notice;
mod owner;
mod refusal;
mod seen;
mod sources;
mod time;
mod window;

use serde::{Deserialize, Deserializer};

pub use self::{
    activity::*, agents::*, calls::*, cards::*, changes::*, decisions::*, entries::*,
    exclusions::*, grants::*, health::*, lock::*, notice::*, owner::*, refusal::*, seen::*,
    sources::*, time::*, window::*,
};

pub mod header {
    pub const OWNER_KEY: &str = "X-Plexus-Connection-Key";
    /// The ticket that shows that the owner is present.
    pub const UNLOCK: &str = "X-Plexus-Unlock";
    pub const SESSION: &str = "X-Plexus-Session";
    /// When `plexus mcp` read a message. It sends several at once, so they may arrive in any order.
    pub const READ_AT: &str = "X-Plexus-Read-At";
    /// With its value. Only the audit's `via` depends on it.
    pub const FROM_CLI: (&str, &str) = ("X-Plexus-Client", "cli");
    /// With its value. Asks to be delayed, rather than refused, when over the rate limit.
    pub const WAIT_OVER_LIMIT: (&str, &str) = ("X-Plexus-Over-Limit", "wait");
}

/// Tells a `null` from an absent field, which serde's `Option` does not.
fn some<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

fn is_false(flag: &bool) -> bool {
    !flag
}
