//! The commands of an agent. Nothing here reads the state folder.

mod background;
pub mod call;
pub mod enroll;
mod help;
pub mod identity;
mod input;
pub mod list;
pub mod mcp;
pub mod result;
mod schema;
pub mod session;
mod wait;
