//! Tests of the built `plexus` binary, from outside: over HTTP, through files and with signals.

#![expect(clippy::disallowed_methods, reason = "it drives real programs")]
#![cfg(test)]

mod support;

mod agents;
mod apple_calendar;
mod apple_contacts;
mod apple_mail;
mod apple_notes;
mod apple_photos;
mod apple_reminders;
mod approvals;
mod audit;
mod bad_input;
mod browser;
mod browser_control;
#[cfg(target_os = "linux")]
mod chaos;
mod cli;
mod coding;
mod confinement;
mod consent;
mod console;
mod constraints;
mod decisions;
mod discovery;
mod doctor;
mod doctor_jails;
mod durability;
mod edit_sequences;
mod editing;
mod events;
mod exclusions;
mod faults;
#[cfg(target_os = "linux")]
mod fence;
mod files;
mod finding;
mod grants;
mod guards;
mod jailed_agent;
#[cfg(not(target_os = "macos"))]
mod javascriptcore;
mod launcher;
mod limits;
#[cfg_attr(target_os = "macos", expect(dead_code, reason = "a Mac has no use for stand-ins"))]
mod mac;
#[cfg(target_os = "linux")]
mod mac_disk;
mod mcp_source;
mod narrowed;
mod obsidian_rest;
mod owner_lock;
mod passwords;
mod runs;
mod service;
mod settings;
mod setup;
mod shortcuts;
mod sources;
mod supervision;
mod tokens;
mod worker;
