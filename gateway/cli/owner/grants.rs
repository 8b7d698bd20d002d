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
    /// End grants now, tokens and background runs included. The agent's next call asks you again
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
    listed(owner, "grants", agent).map(Value::from)
}

fn listed(owner: &Owner, kind: &str, agent: Option<&str>) -> Result<Vec<Value>> {
    let mut items: Vec<Value> = view(&owner.get(&format!("/{kind}"))?[kind])?;
    items.retain(|item| agent.is_none_or(|agent| item["agentId"] == agent));
    Ok(items)
}

fn list(owner: &Owner, agent: Option<&str>, output: Output) -> Result {
    let runs = listed(owner, "runs", agent)?;
    let report = json!({"grants": held(owner, agent)?, "runs": runs});
    let grants: Vec<Grant> = view(&report["grants"])?;
    output.show(&report, |page| {
        if !runs.is_empty() {
            page.table(&["AGENT", "RUNNING", "SINCE"], runs.iter().map(run_row));
            page.blank();
        }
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

fn run_row(run: &Value) -> [String; 3] {
    [plain(&run["agentId"]), plain(&run["capabilityId"]), local_time(&plain(&run["startedAt"]))]
}

fn revoke(owner: &Owner, agent: &str, patterns: &[String], output: Output) -> Result {
    // A run on a spent approval has no grant left to find it by.
    let holds = [listed(owner, "grants", Some(agent))?, listed(owner, "runs", Some(agent))?];
    let ids = holds.iter().flatten().map(|held| plain(&held["capabilityId"])).collect();
    let chosen = pattern::expand(patterns, &ids, &format!("the grants of `{agent}`"))?;
    for id in &chosen {
        owner.post("/revoke", &json!({"agentId": agent, "capabilityId": id}))?;
    }
    output.show(&json!({"ok": true, "agentId": agent, "revoked": chosen}), |page| {
        chosen.iter().for_each(|id| page.line(format!("{agent} must now ask before {id}.")));
    })
}
