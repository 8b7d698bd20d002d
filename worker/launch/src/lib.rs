//! Starting outside programs, and the jail. This crate runs in launchers and in `plexus run`, which
//! are unconfined. Only `jail/session/init.rs`, `jail/fence/listen.rs` and `jail/trial/inside.rs`
//! run inside a jail.

#![expect(clippy::disallowed_methods, reason = "starting programs is its job")]
#![forbid(unsafe_code)]

pub mod atomic_file;
pub mod jail;
pub mod network;
pub mod osascript;
pub mod programs;
