//! The measurements at ordinary size, each beside its baseline or its bound.

pub mod browser;
pub mod edit;
pub mod exclusions;
pub mod find;
pub mod idle;
pub mod isolation;
pub mod mcp;
pub mod ranking;
pub mod read;
pub mod search;
pub mod soak;
pub mod start;
pub mod syncs;
pub mod tools;
pub mod wrapped;
