//! The MCP front door: an agent's subset as tools, each call of which is [`submit`]ted.
//!
//! No session is kept. Every request proves its PAT afresh and gets a [`Server`] of its own, so
//! a revocation holds at once and a restart costs a client nothing.
//!
//! [`submit`]: crate::calls::submit

mod call;
pub mod cancel;
pub mod changes;
mod names;
mod progress;
mod results;
mod server;
mod tools;
mod wishes;

pub use self::{server::Server, tools::Toolbox};
