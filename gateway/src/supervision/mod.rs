//! The supervision tree: a root over the audit actor, the authority actor and one actor per source.

mod backoff;
mod connection;
pub mod handle;
mod health;
mod hidden_files;
pub mod installer;
mod job;
mod permit;
pub mod prerequisites;
pub mod process;
pub mod refused_hosts;
pub mod root;
mod scrub;
mod source_actor;
mod spellings;
mod status_publisher;
pub mod temporary_worker;
#[cfg(test)]
mod tests;
mod worker;
