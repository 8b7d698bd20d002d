//! `plexus source tools`.

use std::collections::BTreeMap;

use plexus_policy::source_of;
use plexus_protocol::capability::Verb;
use plexus_wire::{
    AcceptToolsRequest, AgentList, EntryList, GrantList, SubsetView, ToolList, ToolView,
};
use serde_json::Value;
use similar::TextDiff;

use super::{OwnerClient, subset};
use crate::{client::GatewayClient, prelude::*};

#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// Accept a tool as you saw it. The listing prints this for you. May be repeated
    #[arg(long, value_name = "TOOL=DIGEST")]
    accept: Vec<String>,
}

pub fn run(owner: &OwnerClient, args: &Args, output: Printer) -> Result {
    let route = format!("/sources/{}/tools", url_encode(&args.id));
    if !args.accept.is_empty() {
        let request = AcceptToolsRequest { tools: digests(args)? };
        let owner = owner.unlock(&format!("accept these tools of {}", args.id), output)?;
        let reply: ToolList = owner.post(&format!("{route}/accept"), &request)?;
        let lapsed = LapsedReads::of(&owner, &args.id)?;
        return output.show(&reply, |page| {
            page.line("Accepted. Grants that had ended stay ended.");
            lapsed.draw(page);
        });
    }
    let reply: ToolList = owner.get(&route)?;
    output.show(&reply, |page| {
        if let Some(cause) = &reply.stale {
            page.warning("These are the tools as last listed.");
            page.message(format!("  {cause}"));
        }
        let row = |tool: &ToolView| {
            [
                tool.name.clone(),
                if tool.read { "read" } else { "write" }.into(),
                json_name(tool.state),
            ]
        };
        page.table(&["TOOL", "COUNTS AS", "STATE"], reply.tools.iter().map(row));
        reply.tools.iter().for_each(|tool| draw_change(page, &args.id, tool));
    })
}

/// By agent, the reads of one source that it has, but must ask for.
#[derive(Default)]
pub struct LapsedReads(BTreeMap<String, Vec<String>>);

impl LapsedReads {
    pub fn of(owner: &GatewayClient, source: &str) -> Result<Self> {
        let EntryList { entries, .. } = owner.get("/capabilities")?;
        let GrantList { grants, .. } = owner.get("/grants")?;
        let reads =
            entries.iter().filter(|it| source_of(&it.id) == source && it.grants == [Verb::Read]);
        let mut lapsed = BTreeMap::<_, Vec<_>>::new();
        for agent in owner.get::<AgentList>("/agents/enrollments")?.agents {
            let subset: SubsetView = owner.get(&subset::route(&agent.agent_id))?;
            let is_granted = |id: &str| {
                grants.iter().any(|it| it.agent_id == agent.agent_id && it.capability_id == id)
            };
            for read in reads
                .clone()
                .filter(|it| subset.capabilities.contains(&it.id) && !is_granted(&it.id))
            {
                lapsed
                    .entry(agent.agent_id.clone())
                    .or_default()
                    .push(format!("--add={}", read.id));
            }
        }
        Ok(Self(lapsed))
    }

    pub fn draw(&self, page: &mut TextPage) {
        for (agent, flags) in &self.0 {
            page.line(format!(
                "{agent} must still ask for its reads. To let it call them without asking:"
            ));
            page.command(format!(
                "{} agent edit {} {}",
                shell::program(),
                shell::quote(agent),
                flags.join(" ")
            ));
        }
    }
}

fn digests(args: &Args) -> Result<BTreeMap<String, &str>> {
    let pairs = args.accept.iter().map(|pair| pair.split_once('='));
    let pairs = pairs.map(|pair| pair.map(|(name, digest)| (name.to_owned(), digest)));
    pairs.collect::<Option<_>>().ok_or_else(|| {
        Error::usage(format!(
            "--accept takes TOOL=DIGEST. `plexus source tools {}` shows each change with its digest.",
            args.id
        ))
    })
}

fn draw_change(page: &mut TextPage, id: &str, tool: &ToolView) {
    let Some(digest) = &tool.digest else { return };
    let text = |definition: &Option<Value>| {
        definition.as_ref().map(|definition| format!("{definition:#}\n")).unwrap_or_default()
    };
    let (pinned, current) = (text(&tool.pinned), text(&tool.current));
    page.blank();
    page.heading(format!("{} is {}, and withheld", tool.name, json_name(tool.state)));
    let diff = TextDiff::from_lines(&pinned, &current);
    page.diff(&diff.unified_diff().header("pinned", "current").to_string());
    page.line("To accept this:");
    let accept = shell::quote(&format!("--accept={}={digest}", tool.name));
    page.command(format!("{} source tools {} {accept}", shell::program(), shell::quote(id)));
}
