//! The sources that Plexus offers to agents: what each one declares, and what its worker does.
//!
//! This crate decides nothing about who may call. Adding a source takes one folder here and one
//! line in the registry below.

#![forbid(unsafe_code)]

mod apple;
mod apple_calendar;
mod apple_contacts;
mod apple_mail;
mod apple_notes;
mod apple_photos;
mod apple_reminders;
mod browser;
mod browser_control;
mod claudecode;
mod codex;
mod coding;
mod declare;
mod failures;
mod files;
mod fold;
mod jail;
mod locks;
mod mcp;
mod obsidian_fs;
mod obsidian_rest;
mod programs;
mod providers;
mod shortcuts;
mod surrogates;
#[cfg(test)]
mod tests;
mod turns;
mod words;
mod workspace;
mod workspace_dir;

use plexus_protocol::{
    call::{Opening, Source},
    failure::{Failure, Reason},
    launch::{Launcher, LauncherOpening},
    source::SourceKind,
};

pub use crate::browser_control::host as native_host;
use crate::declare::Registered;

const REGISTRY: &[Registered] = &[
    Registered::of::<obsidian_fs::Vault>(),
    Registered::of::<obsidian_rest::RestVault>(),
    Registered::of::<workspace::Workspace>(),
    Registered::of::<workspace_dir::WorkspaceDir>(),
    Registered::of::<apple_calendar::Calendar>(),
    Registered::of::<apple_reminders::Reminders>(),
    Registered::of::<apple_notes::Notes>(),
    Registered::of::<apple_mail::Mail>(),
    Registered::of::<apple_contacts::Contacts>(),
    Registered::of::<apple_photos::Photos>(),
    Registered::of::<shortcuts::Shortcuts>(),
    Registered::of::<browser::Browser>(),
    Registered::of::<browser_control::BrowserControl>(),
    Registered::of::<coding::Coding<claudecode::ClaudeCode>>(),
    Registered::of::<coding::Coding<codex::Codex>>(),
    mcp::REGISTERED,
];

/// Every kind of source, as the gateway knows it.
pub fn kinds() -> Vec<SourceKind> {
    let whole =
        |kind: &Registered| SourceKind { capabilities: (kind.capabilities)(), ..(kind.outline)() };
    REGISTRY.iter().map(whole).collect()
}

/// [`kinds`] without their capabilities. It is quick, for what every command does at its start.
pub fn outlines() -> Vec<SourceKind> {
    REGISTRY.iter().map(|kind| (kind.outline)()).collect()
}

/// Builds a source inside its worker.
pub fn open(opening: Opening) -> Result<Box<dyn Source>, Failure> {
    (find(&opening.kind)?.open)(&opening)
}

/// Builds a source's operations inside its launcher.
pub fn open_launcher(opening: LauncherOpening) -> Result<Box<dyn Launcher>, Failure> {
    (find(&opening.kind)?.open_launcher)(&opening)
}

fn find(kind: &str) -> Result<&'static Registered, Failure> {
    let unknown =
        || Failure::new(Reason::Internal, format!("There is no kind of source named `{kind}`."));
    REGISTRY.iter().find(|registered| registered.name == kind).ok_or_else(unknown)
}
