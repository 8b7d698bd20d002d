//! The process that holds authority: supervisor, grants, audit, store and HTTP routes.
//!
//! It names no source and touches no source's data. Sources reach it as [`Config::kinds`].

#![forbid(unsafe_code)]

mod actor_slot;
mod audit;
mod authority;
mod calls;
mod catalog;

mod clock;
mod console;
mod conversion;

mod exclusions;
mod history;
mod home;
mod http;
mod input_budget;
mod json;
mod lock;
mod maintenance;
mod mcp;
mod notice;
mod random;
mod services;
pub mod setup;
mod sign_in;
mod start;
mod store;
mod supervision;
mod throttle;

pub mod words;

pub use audit::verify::{AuditVerification, verify_audit};
pub use catalog::folders::{
    excluded::{ExcludedFiles, excluded_files},
    lies_in,
    of_sources::{SourceFolders, source_folders},
};
pub use catalog::typed_path::typed_path;
pub use home::{Home, HomeError, RunningGateway};
pub use start::{Config, Gateway, Preset, StartError};
pub use store::StoreError;
