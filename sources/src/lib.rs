//! The registry of the sources that Plexus offers to agents.
//!
//! Each family of sources is a crate beside this one. Adding a source takes one folder in its
//! family, and one line in that family's `KINDS`.

#![forbid(unsafe_code)]

#[cfg(test)]
mod tests;

use plexus_kit::RegistryEntry;
use plexus_protocol::{
    call::{RunningSource, SourceInit},
    failure::{Failure, Reason},
    launch::{Launcher, LauncherStart},
    source::SourceKind,
};
pub use plexus_source_browser_control::native_host;
pub use plexus_source_mcp::package::{Package, package_of};

fn registry() -> impl Iterator<Item = &'static RegistryEntry> {
    let families = [
        plexus_source_obsidian::KINDS,
        plexus_source_files::KINDS,
        plexus_source_apple::KINDS,
        plexus_source_browser::KINDS,
        plexus_source_browser_control::KINDS,
        plexus_source_coding::KINDS,
        plexus_source_mcp::KINDS,
    ];
    families.into_iter().flatten()
}

/// Every kind of source, as the gateway knows it.
pub fn kinds() -> Vec<SourceKind> {
    let whole = |kind: &RegistryEntry| {
        let (capabilities, validators) = (kind.capabilities)().into_iter().unzip();
        SourceKind { capabilities, validators, ..(kind.outline)() }
    };
    registry().map(whole).collect()
}

/// [`kinds`] without their capabilities. It is quick, for what every command does at its start.
pub fn outlines() -> Vec<SourceKind> {
    registry().map(|kind| (kind.outline)()).collect()
}

/// Builds a source inside its worker.
pub fn open(init: SourceInit) -> Result<Box<dyn RunningSource>, Failure> {
    (find(&init.kind)?.open)(&init)
}

/// Builds a source's operations inside its launcher.
pub fn open_launcher(init: LauncherStart) -> Result<Box<dyn Launcher>, Failure> {
    (find(&init.kind)?.open_launcher)(&init)
}

fn find(kind: &str) -> Result<&'static RegistryEntry, Failure> {
    let unknown =
        || Failure::new(Reason::Internal, format!("There is no kind of source named `{kind}`."));
    registry().find(|registered| registered.name == kind).ok_or_else(unknown)
}
