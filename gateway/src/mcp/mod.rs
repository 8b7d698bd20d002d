//! The MCP server: an agent's subset as tools, each call of which is [`submit`]ted.
//!
//! No session is kept. Every request authenticates with its PAT and gets a [`McpHandler`] of its own, so
//! a revocation holds at once and a restart costs a client nothing.
//!
//! [`submit`]: crate::calls::submit

mod call;
pub mod cancel;
pub mod changes;
mod guide;
pub mod names;
mod options;
pub mod parts;
mod results;
mod schemas;
mod server;
mod tools;

pub use self::{
    server::McpHandler,
    tools::{AgentTools, ToolCache},
};
