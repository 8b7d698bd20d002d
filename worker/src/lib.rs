//! The two processes behind a source: its confined worker, and its launcher if it has one.
//!
//! | Path | Runs in | Confined |
//! |---|---|---|
//! | `start.rs`, `confine/` | The worker, from its start until it has opened its source | From [`confine::enter`] on |
//! | `serve/` | The worker, afterwards | Yes |
//! | `confine/agent.rs` | `plexus run`, which its jail inherits it from | In part |
//! | `confine/jail_mounts.rs` | `plexus run`, outside its jail | No |
//! | `confine/process_table.rs` | A jail's watchdog | No |
//! | `serve/sandbox_probe.rs` | Also a jail that `plexus doctor` tries | Yes |
//! | `launcher/` | The launcher | No |
//! | `shared/` | Several processes, which each file names | Only in the worker |
//!
//! A worker holds no authority: it has its socket, its settings and the paths of its sandbox. It
//! confines itself before it starts a thread, opens its source or reads a request.

mod confine;
mod launcher;
mod serve;
mod shared;
mod start;

#[cfg(target_os = "macos")]
pub use confine::process_table;
#[cfg(target_os = "linux")]
pub use confine::{agent::isolate_agent, jail_mounts::JailMounts};
pub use launcher::run as run_launcher;
pub use serve::sandbox_probe::in_jail as probe_jail;
pub use shared::descriptors;
pub use shared::sandbox_support::cannot_confine;
pub use shared::{allocator::return_large_allocations, reader_handoff::ReaderHandoff};
pub use start::run;
