//! Confinement, with one file per platform behind two functions.
//!
//! `drop_privileges` gives up what the process could do beyond its user's own files. `enter` then
//! applies the sandbox for good and names its mechanisms.

#[cfg(target_os = "linux")]
pub mod agent;
#[cfg(target_os = "linux")]
pub mod jail_mounts;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
pub mod pinned_paths;
#[cfg(target_os = "macos")]
pub mod process_table;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;

#[cfg(target_os = "linux")]
pub use linux::{ConfineError, drop_privileges, enter};
#[cfg(target_os = "macos")]
pub use macos::{ConfineError, drop_privileges, enter};
