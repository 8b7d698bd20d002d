//! Tests of the built `plexus` binary, from outside: over HTTP, through files and with signals.

#![cfg(test)]

mod support;

mod agents;
mod approvals;
mod audit;
mod cli;
mod confinement;
mod consent;
mod constraints;
mod discovery;
mod durability;
mod events;
mod files;
mod grants;
mod guards;
mod limits;
mod sources;
mod supervision;
mod tokens;
mod worker;
