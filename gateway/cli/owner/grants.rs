//! `plexus grants`.

use std::collections::BTreeSet;

use plexus_wire::{GrantList, GrantView, RevokeRequest, RunList, RunView, SiteGrantView};
use serde::de::IgnoredAny;

use super::{OwnerClient, pattern, time};
use crate::prelude::*;

#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  plexus grants --agent claude
  plexus grants revoke claude workspace.write
  plexus grants revoke claude --site https://book.example.com"
)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Show one agent's grants
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// End grants now, tokens and background runs included. The agent's next call asks you again
    Revoke {
        agent: String,
        /// Capability ids, or patterns with `*`
        #[arg(required_unless_present = "site", value_name = "CAPABILITY")]
        patterns: Vec<String>,
        /// End the grant for this site, as `plexus grants` lists it
        #[arg(long, value_name = "ORIGIN", conflicts_with = "patterns")]
        site: Option<String>,
    },
}

pub fn run(args: Args, output: Printer) -> Result {
    let owner = OwnerClient::connect()?;
    match args.command {
        Some(Command::Revoke { agent, site: Some(site), .. }) => {
            revoke_site(&owner, &agent, &site, output)
        }
        Some(Command::Revoke { agent, patterns, .. }) => revoke(&owner, &agent, &patterns, output),
        None => list(&owner, args.agent.as_deref(), output),
    }
}

/// Of one agent, or of all.
pub fn fetch(owner: &OwnerClient, agent: Option<&str>) -> Result<GrantList> {
    let GrantList { mut grants, mut sites } = owner.get("/grants")?;
    grants.retain(|grant| agent.is_none_or(|agent| grant.agent_id == agent));
    sites.retain(|grant| agent.is_none_or(|agent| grant.agent_id == agent));
    Ok(GrantList { grants, sites })
}

/// The capabilities for which the agent has a grant of any kind.
pub fn granted_ids(owner: &OwnerClient, agent: &str) -> Result<BTreeSet<String>> {
    let GrantList { grants, sites } = fetch(owner, Some(agent))?;
    let on_sites = sites.into_iter().flat_map(|site| site.capabilities);
    Ok(grants.into_iter().map(|grant| grant.capability_id).chain(on_sites).collect())
}

fn fetch_runs(owner: &OwnerClient, agent: Option<&str>) -> Result<Vec<RunView>> {
    let RunList { mut runs } = owner.get("/runs")?;
    runs.retain(|run| agent.is_none_or(|agent| run.agent_id == agent));
    Ok(runs)
}

fn list(owner: &OwnerClient, agent: Option<&str>, output: Printer) -> Result {
    let (runs, GrantList { grants, sites }) = (fetch_runs(owner, agent)?, fetch(owner, agent)?);
    output.show(&json!({"grants": grants, "sites": sites, "runs": runs}), |page| {
        if !runs.is_empty() {
            page.table(&["AGENT", "RUNNING", "SINCE"], runs.into_iter().map(run_row));
            page.blank();
        }
        if grants.is_empty() && sites.is_empty() {
            page.line("There are no grants.");
        }
        if !grants.is_empty() {
            let headers = ["AGENT", "CAPABILITY", "VERB", "WINDOW", "EXPIRES", "CONSTRAINT"];
            page.table(&headers, grants.into_iter().map(row));
        }
        draw_sites(&sites, page);
    })
}

pub fn draw_sites(sites: &[SiteGrantView], page: &mut TextPage) {
    let row = |site: &SiteGrantView| {
        let covers = Vec::from_iter(site.capabilities.iter().cloned()).join(" ");
        [site.agent_id.clone(), site.origin.clone(), time::left_until(site.expires_at), covers]
    };
    if !sites.is_empty() {
        page.blank();
        page.table(&["AGENT", "SITE", "LEFT", "COVERS"], sites.iter().map(row));
    }
}

fn row(grant: GrantView) -> [String; 6] {
    [
        grant.agent_id,
        grant.capability_id,
        json_name(grant.verbs[0]),
        time::window_in_words(grant.trust_window),
        local_time(grant.expires_at),
        plain(&grant.constraint.unwrap_or_default()),
    ]
}

fn run_row(run: RunView) -> [String; 3] {
    [run.agent_id, run.capability_id, local_time(run.started_at)]
}

fn revoke(owner: &OwnerClient, agent: &str, patterns: &[String], output: Printer) -> Result {
    // A run on a spent approval has no grant left to find it by.
    let granted = granted_ids(owner, agent)?.into_iter();
    let running = fetch_runs(owner, Some(agent))?.into_iter().map(|run| run.capability_id);
    let ids = granted.chain(running).collect();
    let chosen = pattern::expand(patterns, &ids, &format!("the grants of `{agent}`"))?;
    for id in &chosen {
        revoke_one(owner, agent, id)?;
    }
    output.show(&json!({"ok": true, "agentId": agent, "revoked": chosen}), |page| {
        chosen.iter().for_each(|id| page.line(format!("{agent} must now ask before {id}.")));
    })
}

fn revoke_site(owner: &OwnerClient, agent: &str, origin: &str, output: Printer) -> Result {
    let (agent_id, site) = (Some(agent.into()), Some(origin.into()));
    owner.post::<IgnoredAny>(
        "/revoke",
        &RevokeRequest { agent_id, site, ..RevokeRequest::default() },
    )?;
    output.show(&json!({"ok": true, "agentId": agent, "site": origin}), |page| {
        page.line(format!("The grant of {agent} for {origin} has ended."));
    })
}

pub fn revoke_one(owner: &OwnerClient, agent: &str, capability: &str) -> Result {
    let (agent_id, capability_id) = (Some(agent.into()), Some(capability.into()));
    owner.post::<IgnoredAny>(
        "/revoke",
        &RevokeRequest { agent_id, capability_id, ..RevokeRequest::default() },
    )?;
    Ok(())
}
