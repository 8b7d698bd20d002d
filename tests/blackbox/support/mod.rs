//! What every black-box test starts from.
//!
//! [`Gateway::start`] serves a small vault and an empty workspace from a temporary [`Place`].
//! [`Gateway::owner`] and [`Gateway::agent`] give clients. Dropping the gateway leaves no process
//! and no file, and prints the gateway's log if the test failed.

mod agent;
pub mod command;
pub mod desktop;
mod events;
mod gateway;
mod http;
mod json;
pub mod model;
#[cfg(target_os = "linux")]
pub mod namespace;
mod owner;
mod place;
mod process;
pub mod routes;
#[cfg(target_os = "linux")]
pub mod terminal;

pub use agent::Agent;
pub use events::Events;
pub use gateway::{Gateway, Setup};
pub use http::{Client, Raw, Reply};
pub use json::ValueExt;
pub use nix::sys::signal::Signal;
pub use owner::{Owner, says};
pub use place::{Place, find_program, in_repository, system_path};
pub use process::{PATIENCE, Process, wait_for, wait_until};
pub use serde_json::{Value, json};

pub const VAULT_READ: &str = "obsidian.vault.read";
pub const VAULT_SEARCH: &str = "obsidian.vault.search";
pub const VAULT_FIND: &str = "obsidian.vault.find";
pub const VAULT_LINKS: &str = "obsidian.vault.links";
pub const LIST: &str = "workspace.list";
pub const READ: &str = "workspace.read";
pub const WRITE: &str = "workspace.write";

/// The input of [`WRITE`].
pub fn file(path: &str, content: &str) -> Value {
    json!({ "path": path, "content": content })
}
