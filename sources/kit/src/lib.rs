//! How a source is declared, and what sources share.

#![forbid(unsafe_code)]

pub mod autorun;
pub mod ca_bundle;
pub mod commonmark;
pub mod dates;
mod declare;
pub mod exclude;
pub mod failures;
pub mod fence;
pub mod fold;
pub mod format;
pub mod images;
pub mod jail_config;
pub mod look_alike;
pub mod operations;
pub mod paging;
pub mod prelude;
pub mod program;
pub mod providers;
pub mod queue;
pub mod scripting;
pub mod surrogates;

pub use self::declare::*;
