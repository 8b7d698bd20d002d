//! `plexus capabilities`, `hide` and `expose`.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Owner, pattern};
use crate::{
    client::{escaped, view},
    error::Result,
    print::Output,
};

pub const EVERY_CAPABILITY: &str = "the ids that `plexus capabilities` lists";

#[derive(clap::Args)]
#[command(after_help = "\
A hidden capability looks to every agent as if it did not exist.

Examples:
  plexus hide workspace.write
  plexus expose 'workspace.*'")]
pub struct Args {
    /// Capability ids, or patterns with `*`
    #[arg(required = true, value_name = "CAPABILITY")]
    patterns: Vec<String>,
}

#[derive(Deserialize)]
struct Exposure {
    id: String,
    label: String,
    enabled: bool,
}

pub fn list(output: Output) -> Result {
    let owner = Owner::connect()?;
    let reply = owner.get("/exposure")?;
    let capabilities: Vec<Exposure> = view(&reply["capabilities"])?;
    let entries: Vec<Value> = view(&owner.get("/capabilities")?["entries"])?;
    let row = |Exposure { id, label, enabled }: Exposure| {
        let entry = entries.iter().find(|entry| entry["id"] == id);
        let verb = entry.and_then(|entry| entry["grants"][0].as_str()).unwrap_or("skill");
        [id, verb.into(), if enabled { "yes" } else { "no" }.into(), label]
    };
    output.show(&reply, |page| {
        page.table(&["ID", "KIND", "EXPOSED", "WHAT"], capabilities.into_iter().map(row));
    })
}

pub fn switch(args: &Args, enabled: bool, output: Output) -> Result {
    let owner = Owner::connect()?;
    let capabilities: Vec<Exposure> = view(&owner.get("/exposure")?["capabilities"])?;
    let ids: BTreeSet<String> = capabilities.into_iter().map(|exposure| exposure.id).collect();
    let chosen = pattern::expand(&args.patterns, &ids, EVERY_CAPABILITY)?;
    for id in &chosen {
        owner.post(&format!("/exposure/{}", escaped(id)), &json!({"enabled": enabled}))?;
    }
    output.show(&json!({"ok": true, "enabled": enabled, "capabilities": chosen}), |page| {
        let state = if enabled { "exposed" } else { "hidden from every agent" };
        chosen.iter().for_each(|id| page.line(format!("{id} is {state}.")));
    })
}
