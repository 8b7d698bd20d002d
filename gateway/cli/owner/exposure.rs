//! `plexus capabilities`, `hide` and `expose`.

use plexus_wire::{Ack, EntryList, ExposureList, ExposureRequest, ExposureView};

use super::{OwnerClient, pattern};
use crate::prelude::*;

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

pub fn list(output: Printer) -> Result {
    let owner = OwnerClient::connect()?;
    let reply: ExposureList = owner.get("/exposure")?;
    let EntryList { entries, .. } = owner.get("/capabilities")?;
    let row = |ExposureView { id, label, enabled, .. }: &ExposureView| {
        let entry = entries.iter().find(|entry| entry.id == *id);
        let verb = entry.and_then(|entry| entry.grants.first()).map_or("skill", |v| v.as_str());
        [id.as_str(), verb, if *enabled { "yes" } else { "no" }, label].map(String::from)
    };
    output.show(&reply, |page| {
        page.table(&["ID", "KIND", "EXPOSED", "WHAT"], reply.capabilities.iter().map(row));
    })
}

pub fn switch(args: &Args, enabled: bool, output: Printer) -> Result {
    let owner = OwnerClient::connect()?;
    let ExposureList { capabilities } = owner.get("/exposure")?;
    let ids = capabilities.into_iter().map(|exposure| exposure.id).collect();
    let chosen = pattern::expand(&args.patterns, &ids, EVERY_CAPABILITY)?;
    let list = |page: &mut TextPage| chosen.iter().for_each(|id| page.line(format!("  {id}")));
    let unlocked = enabled.then(|| owner.unlock_for("expose these", list, output)).transpose()?;
    for id in &chosen {
        (unlocked.as_deref().unwrap_or(&owner))
            .post::<Ack>(&format!("/exposure/{}", url_encode(id)), &ExposureRequest { enabled })?;
    }
    output.show(&json!({"ok": true, "enabled": enabled, "capabilities": chosen}), |page| {
        let state = if enabled { "exposed" } else { "hidden from every agent" };
        chosen.iter().for_each(|id| page.line(format!("{id} is {state}.")));
    })
}
