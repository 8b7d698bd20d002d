//! The commands of an agent. Nothing here reads the state folder.

pub mod call;
pub mod enroll;
mod entries;
mod help;
pub mod identity;
mod interrupt;
pub mod list;
pub mod mcp;
pub mod result;
pub mod submit;
