//! `plexus grants`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Owner, pattern, time};
use crate::{
    client::view,
    error::Result,
    print::{Output, local_time, plain},
};

#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  plexus grants --agent claude
  plexus grants revoke claude workspace.write"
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
    /// End grants now, tokens included. The agent's next call asks you again
    Revoke {
        agent: String,
        /// Capability ids, or patterns with `*`
        #[arg(required = true, value_name = "CAPABILITY")]
        patterns: Vec<String>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub capability_id: String,
    pub expires_at: String,
    pub standing: bool,
    agent_id: String,
    verbs: Vec<String>,
    trust_window: Value,
    #[serde(default)]
    constraint: Value,
}

pub fn run(args: Args, output: Output) -> Result {
    let owner = Owner::connect()?;
    match args.command {
        Some(Command::Revoke { agent, patterns }) => revoke(&owner, &agent, &patterns, output),
        None => list(&owner, args.agent.as_deref(), output),
    }
}

/// As the gateway lists them, of one agent or of all.
pub fn held(owner: &Owner, agent: Option<&str>) -> Result<Value> {
    let mut grants: Vec<Value> = view(&owner.get("/grants")?["grants"])?;
    grants.retain(|grant| agent.is_none_or(|agent| grant["agentId"] == agent));
    Ok(grants.into())
}

fn list(owner: &Owner, agent: Option<&str>, output: Output) -> Result {
    let report = json!({"grants": held(owner, agent)?});
    let grants: Vec<Grant> = view(&report["grants"])?;
    output.show(&report, |page| {
        if grants.is_empty() {
            return page.line("There are no grants.");
        }
        let headers = ["AGENT", "CAPABILITY", "VERB", "WINDOW", "EXPIRES", "CONSTRAINT"];
        page.table(&headers, grants.into_iter().map(row));
    })
}

fn row(grant: Grant) -> [String; 6] {
    [
        grant.agent_id,
        grant.capability_id,
        grant.verbs.join(","),
        time::window_in_words(&grant.trust_window),
        local_time(&grant.expires_at),
        plain(&grant.constraint),
    ]
}

fn revoke(owner: &Owner, agent: &str, patterns: &[String], output: Output) -> Result {
    let grants: Vec<Grant> = view(&held(owner, Some(agent))?)?;
    let ids = grants.into_iter().map(|grant| grant.capability_id).collect();
    let chosen = pattern::expand(patterns, &ids, &format!("the grants of `{agent}`"))?;
    for id in &chosen {
        owner.post("/revoke", &json!({"agentId": agent, "capabilityId": id}))?;
    }
    output.show(&json!({"ok": true, "agentId": agent, "revoked": chosen}), |page| {
        chosen.iter().for_each(|id| page.line(format!("{agent} must now ask before {id}.")));
    })
}
