//! `plexus agent view`: what is left of a source for one agent.

use plexus_wire::ItemList;

use super::{OwnerClient, subset};
use crate::prelude::*;

#[derive(clap::Args)]
pub struct Args {
    agent: String,
    source: String,
    /// A folder, or `#` for the tags [default: the top]
    #[arg(default_value = "", hide_default_value = true)]
    inside: String,
}

pub fn run(owner: &OwnerClient, Args { agent, source, inside }: &Args, output: Printer) -> Result {
    let capabilities = subset::fetch(owner, agent)?.capabilities;
    let has_source = capabilities.iter().any(|id| plexus_policy::source_of(id) == source);
    let owner = owner.unlock(&format!("look into {source}"), output)?;
    let [id, agent_id, inside] = [source, agent, inside].map(|text| url_encode(text));
    let list: ItemList =
        owner.get(&format!("/sources/{id}/items?agentId={agent_id}&inside={inside}"))?;
    output.show(&list, |page| {
        if !has_source {
            page.warning(format!("{agent} has nothing of {source}. With it, it would see:"));
        }
        let (tags, items): (Vec<_>, Vec<_>) = list.items.iter().partition(|it| it.kind == "tags");
        if items.is_empty() {
            page.line("It sees nothing here.");
        } else {
            page.table(
                &["KIND", "WHAT"],
                items.iter().map(|it| [it.kind.clone(), it.what.clone()]),
            );
        }
        if list.truncated {
            page.line("There are more.");
        }
        if let Some(group) = tags.first() {
            let [agent, source, group] = [agent, source, &group.what].map(|it| shell::quote(it));
            let end_of_flags = if agent.starts_with('-') { "-- " } else { "" };
            page.line("For the tags that it sees:");
            page.command(format!(
                "{} agent view {end_of_flags}{agent} {source} {group}",
                shell::program()
            ));
        }
    })
}
