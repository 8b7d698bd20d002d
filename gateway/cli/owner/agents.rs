//! `plexus agent`.

use plexus_gateway::setup::Program;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Owner,
    grants::{self, Grant},
    pattern,
    subset::{OWN_CAPABILITIES, Subset, Terms},
};
use crate::{
    client::view,
    error::Result,
    print::{Output, Page, harmless, local_time, plain},
    shell,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Choose what an agent may use, and print its enrollment line and MCP set-up
    #[command(
        after_help = r#"Reads run at once. Each write and execute waits for you, unless named in --standing.
Connecting an id again ends its credential. Its constraints stay, and without
--window no grant is lengthened, and no read that had to ask runs at once again.
Quote patterns, or your shell may expand them.

Examples:
  plexus agent connect claude 'obsidian.*' 'workspace.*'
  plexus agent connect builder 'workspace.*' --standing workspace.write --window 1d
  plexus agent connect scribe workspace.write \
    --constraint 'workspace.write={"pathPrefix":{"field":"path","allow":["drafts"]}}'"#
    )]
    Connect {
        /// A name of your choice: letters, digits, `.`, `_` and `-`
        agent: String,
        /// Capability ids, or patterns with `*`
        #[arg(required = true, value_name = "CAPABILITY")]
        patterns: Vec<String>,
        #[command(flatten)]
        terms: Terms,
    },
    /// Show every agent and what it may use
    List,
    /// Change what an agent may use, with no new enrollment
    #[command(after_help = "\
With no flag, it shows the agent and changes nothing.

Examples:
  plexus agent edit claude --add 'workspace.*' --remove obsidian.vault.search
  plexus agent edit claude --standing workspace.write --window 2h
  plexus agent edit claude --ask workspace.write")]
    Edit(Edit),
    /// End an agent's credential, grants and waiting requests, at once
    Revoke {
        agent: String,
        /// Also drop it from the list. The audit keeps its events
        #[arg(long)]
        delete: bool,
    },
}

#[derive(clap::Args)]
pub struct Edit {
    agent: String,
    /// Add these capabilities, or grant these reads afresh. May be repeated
    #[arg(long, value_name = "CAPABILITY")]
    add: Vec<String>,
    /// Take these capabilities away. May be repeated
    #[arg(long, value_name = "CAPABILITY")]
    remove: Vec<String>,
    /// Make these ask you on each call again. May be repeated
    #[arg(long, value_name = "CAPABILITY")]
    ask: Vec<String>,
    #[command(flatten)]
    terms: Terms,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Enrollment {
    agent_id: String,
    pub status: String,
    issued_at: String,
}

pub fn run(command: Command, output: Output) -> Result {
    let owner = Owner::connect()?;
    match command {
        Command::Connect { agent, patterns, terms } => {
            let program = shell::agent_program()?;
            let reply = connect(&owner, &agent, &patterns, &terms)?;
            announce(&owner, &agent, &program, reply, output)
        }
        Command::List => list(&owner, output),
        Command::Edit(args) => edit(&owner, &args, output),
        Command::Revoke { agent, delete } => {
            let reply =
                owner.post("/agents/revoke", &json!({"agentId": agent, "delete": delete}))?;
            output.show(&reply, |page| page.line(format!("{agent} can no longer do anything.")))
        }
    }
}

pub fn enrollments(owner: &Owner) -> Result<Vec<Enrollment>> {
    view(&owner.get("/agents/enrollments")?["agents"])
}

pub fn connect(owner: &Owner, agent: &str, patterns: &[String], terms: &Terms) -> Result<Value> {
    let mut subset = Subset::default();
    subset.add(owner, patterns)?;
    let mut body = subset.on_terms(terms)?;
    body["agentId"] = agent.into();
    owner.post("/agents/connect", &body)
}

fn announce(
    owner: &Owner,
    agent: &str,
    program: &Program,
    mut reply: Value,
    output: Output,
) -> Result {
    // This terminal's `PATH` and variables tell more than those of a gateway run as a service.
    let setup = program.setup(agent, &plain(&reply["code"]), owner.address().port());
    reply["command"] = setup.enroll.as_str().into();
    reply["setup"] = json!(setup);
    let access = Access::of(owner, agent)?;
    output.show(&reply, |page| {
        access.draw(page);
        page.blank();
        let expiry = local_time(&plain(&reply["expiresAt"]));
        page.line(format!("Have {agent} run this line. It works once, until {expiry}."));
        page.command(&setup.enroll);
        page.blank();
        page.line("Then, for MCP, add Plexus to its client. These hold no secret.");
        page.line("Claude Code:");
        page.command(&setup.claude_code);
        page.line("Codex:");
        page.command(&setup.codex);
        page.line("Another client's JSON config:");
        page.command(harmless::json(&setup.json.to_string()));
    })
}

fn list(owner: &Owner, output: Output) -> Result {
    let (mut agents, mut rows) = (Vec::new(), Vec::new());
    for enrollment in enrollments(owner)? {
        let subset: Subset = view(&owner.get(&Subset::route(&enrollment.agent_id))?)?;
        let mut agent = json!(enrollment);
        agent["capabilities"] = json!(subset.capabilities);
        agent["standing"] = json!(subset.standing);
        agents.push(agent);
        let Enrollment { agent_id, status, issued_at } = enrollment;
        let capabilities = Vec::from_iter(subset.capabilities).join(" ");
        rows.push([agent_id, status, local_time(&issued_at), capabilities]);
    }
    output.show(&json!({"agents": agents}), |page| {
        if rows.is_empty() {
            return page.line("No agent is connected. `plexus agent connect --help` shows how.");
        }
        page.table(&["AGENT", "STATUS", "CONNECTED", "CAPABILITIES"], rows.into_iter());
    })
}

fn edit(owner: &Owner, args: &Edit, output: Output) -> Result {
    let route = Subset::route(&args.agent);
    let mut subset: Subset = view(&owner.get(&route)?)?;
    let before = json!(subset);
    subset.add(owner, &args.add)?;
    let added = pattern::expand(&args.add, &subset.capabilities, OWN_CAPABILITIES)?;
    subset.remove(&args.remove)?;
    let asking = pattern::expand(&args.ask, &subset.capabilities, OWN_CAPABILITIES)?;
    subset.standing.retain(|id| !asking.contains(id));
    let mut renew = pattern::expand(args.terms.standing(), &subset.capabilities, OWN_CAPABILITIES)?;
    // Adding a write again must not widen the standing grant that an approval gave it.
    renew.extend(added.into_iter().filter(|id| !subset.standing.contains(id)));
    let mut body = subset.on_terms(&args.terms)?;
    if body != before || !renew.is_empty() {
        body["renew"] = json!(renew);
        owner.put(&route, &body)?;
    }
    // A read, or a write approved for a window, holds a grant that the subset does not list.
    let grants: Vec<Grant> = view(&grants::held(owner, Some(&args.agent))?)?;
    for grant in grants.iter().filter(|grant| asking.contains(&grant.capability_id)) {
        owner.post(
            "/revoke",
            &json!({"agentId": args.agent, "capabilityId": grant.capability_id}),
        )?;
    }
    let access = Access::of(owner, &args.agent)?;
    output.show(&owner.get(&route)?, |page| access.draw(page))
}

/// What the gateway now holds for an agent.
struct Access {
    subset: Subset,
    grants: Vec<Grant>,
}

impl Access {
    fn of(owner: &Owner, agent: &str) -> Result<Self> {
        let subset = view(&owner.get(&Subset::route(agent))?)?;
        Ok(Self { subset, grants: view(&grants::held(owner, Some(agent))?)? })
    }

    fn draw(&self, page: &mut Page) {
        let row = |id: &String| {
            let grant =
                self.grants.iter().find(|grant| grant.standing && grant.capability_id == *id);
            let mut runs = match grant.map(|grant| local_time(&grant.expires_at)) {
                None => "asks you each time".into(),
                Some(end) if end == "never" => "at once".into(),
                Some(end) => format!("at once, until {end}"),
            };
            if let Some(constraint) = self.subset.constraints.get(id) {
                runs.push_str(&format!(", within {constraint}"));
            }
            [id.clone(), runs]
        };
        page.table(&["CAPABILITY", "RUNS"], self.subset.capabilities.iter().map(row));
    }
}
