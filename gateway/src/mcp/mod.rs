//! The MCP front door: an agent's subset as tools, each call of which ends in [`invoke`].
//!
//! No session is kept. Every request proves its PAT afresh and gets a [`Server`] of its own, so
//! a revocation holds at once and a restart costs a client nothing.
//!
//! [`invoke`]: crate::invoke::invoke

mod call;
pub mod cancel;
pub mod changes;
mod drive;
mod flights;
mod names;
mod progress;
mod results;
mod server;
mod tools;
mod wishes;

pub use self::{server::Server, tools::Toolbox};

/// What outlasts a request.
#[derive(Default)]
pub struct Door {
    flights: flights::Flights,
    pub cancellations: cancel::Cancellations,
}
