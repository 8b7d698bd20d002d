//! `plexus agent`.

use std::{
    collections::BTreeSet,
    io::{self, IsTerminal},
};

use plexus_wire::{
    Ack, AgentList, AgentStatus, ConnectReply, GrantList, LockState, RevokeAgentRequest,
    SubsetRequest, SubsetView, Time,
};

use super::{
    OwnerClient, connected, exclusions, grants, prompt,
    subset::{self, GrantOptions},
    view,
};
use crate::prelude::*;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Choose what an agent may use, and print its enrollment line and MCP set-up
    #[command(
        after_help = r#"Reads run at once. Each write and execute waits for you, unless named in --standing.
Connecting an id again ends its credential, and on a terminal asks first. Its constraints
and exclusions stay, and without --window no grant is lengthened, and no read that had to
ask runs at once again. To change an agent and keep its credential, use `agent edit`.
Quote patterns, or your shell may expand them.

Examples:
  plexus agent connect claude 'obsidian.*' 'workspace.*'
  plexus agent connect claude 'obsidian.*' --exclude obsidian=Diary --exclude 'obsidian=#health'
  plexus agent connect claude 'obsidian.*' 'obsidian-edit.*' --standing obsidian-edit.daily
  plexus agent connect builder 'workspace.*' --standing workspace.write --window 1d
  plexus agent connect scribe 'obsidian-edit.*' \
    --constraint 'obsidian-edit.*={"pathPrefix":{"field":"path","allow":["Inbox"]}}'"#
    )]
    Connect {
        /// A name of your choice: letters, digits, `.`, `_` and `-`
        agent: String,
        /// Capability ids, or patterns with `*`
        #[arg(required = true, value_name = "CAPABILITY")]
        patterns: Vec<String>,
        #[command(flatten)]
        options: GrantOptions,
        /// Replace an agent of that name without asking
        #[arg(long, short)]
        yes: bool,
    },
    /// Show every agent and what it may use
    List,
    /// Change what an agent may use, with no new enrollment
    #[command(after_help = "\
With no flag, it shows the agent and changes nothing. Without --add and --standing,
--window sets the end of all that runs without asking.

Examples:
  plexus agent edit claude --add 'workspace.*' --remove obsidian.vault.search
  plexus agent edit claude --standing workspace.write --window 2h
  plexus agent edit claude --exclude apple-calendar=Therapy --include obsidian=Diary
  plexus agent edit claude --ask workspace.write")]
    Edit(EditArgs),
    /// Show a source as an agent sees it, without what is excluded
    View(view::Args),
    /// End an agent's credential, grants and waiting requests, at once
    Revoke {
        agent: String,
        /// Also drop it from the list. The audit keeps its events
        #[arg(long)]
        delete: bool,
    },
}

#[derive(clap::Args)]
pub struct EditArgs {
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
    options: GrantOptions,
}

pub fn run(command: Command, output: Printer) -> Result {
    let owner = OwnerClient::connect()?;
    match command {
        Command::Connect { agent, patterns, options, yes } => {
            let program = shell::agent_program()?;
            if !yes {
                confirm_replacing(&owner, &agent, output)?;
            }
            let reply = connect(&owner, &agent, &patterns, &options, output)?;
            connected::print(&owner, &program, reply, output)
        }
        Command::List => list(&owner, output),
        Command::Edit(args) => edit(&owner, &args, output),
        Command::View(args) => view::run(&owner, &args, output),
        Command::Revoke { agent, delete } => {
            let reply = revoke(&owner, &agent, delete, output)?;
            output.show(&reply, |page| page.line(format!("{agent} can no longer do anything.")))
        }
    }
}

pub fn connect(
    owner: &OwnerClient,
    agent: &str,
    patterns: &[String],
    options: &GrantOptions,
    output: Printer,
) -> Result<ConnectReply> {
    let mut subset = SubsetView { agent_id: agent.into(), ..SubsetView::default() };
    // The list of a source that is named takes the place of the one that the agent had.
    if options.sets_exclusions() && status_of(owner, agent)?.is_some() {
        subset.exclude = subset::fetch(owner, agent)?.exclude;
    }
    subset::add(&mut subset, owner, patterns)?;
    options.apply_to(&mut subset)?;
    let terms = |page: &mut TextPage| options.draw_request(&subset, |_| true, page);
    let owner = owner.unlock_for(&format!("connect {agent} with these"), terms, output)?;
    owner.post("/agents/connect", &options.request(subset, BTreeSet::new()))
}

fn status_of(owner: &OwnerClient, agent: &str) -> Result<Option<AgentStatus>> {
    let AgentList { agents } = owner.get("/agents/enrollments")?;
    Ok(agents.iter().find(|it| it.agent_id == agent).map(|it| it.status))
}

/// A script cannot be asked, and connects an agent again to get a new code. It gets a warning.
fn confirm_replacing(owner: &OwnerClient, agent: &str, output: Printer) -> Result {
    let loss = match status_of(owner, agent)? {
        None | Some(AgentStatus::Revoked) => return Ok(()),
        Some(AgentStatus::Pending) => "the enrollment line that it was given",
        Some(AgentStatus::Active) => "its credential, so it must enroll again",
    };
    output.note(|page| {
        page.warning(format!("{agent} is connected already. Replacing it ends {loss}."));
        page.line("`plexus agent edit` changes what it may use, without that.");
    });
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Ok(());
    }
    match prompt::is_yes(&format!("Replace {agent}? [y/N]"), output) {
        true => Ok(()),
        false => Err(Error::failed(format!("{agent} stays as it was."))),
    }
}

fn revoke(owner: &OwnerClient, agent: &str, delete: bool, output: Printer) -> Result<Ack> {
    let request = |delete| RevokeAgentRequest { agent_id: agent.into(), delete: Some(delete) };
    if !delete || owner.lock_state()? == LockState::Off {
        return owner.post("/agents/revoke", &request(delete));
    }
    // The revocation must not wait for the passphrase.
    owner.post::<Ack>("/agents/revoke", &request(false))?;
    let owner = owner.unlock(&format!("delete {agent}, which is revoked now"), output)?;
    owner.post("/agents/revoke", &request(true))
}

fn list(owner: &OwnerClient, output: Printer) -> Result {
    let (mut agents, mut rows) = (Vec::new(), Vec::new());
    for agent in owner.get::<AgentList>("/agents/enrollments")?.agents {
        let SubsetView { capabilities, standing, .. } = subset::fetch(owner, &agent.agent_id)?;
        agents.push(extended(&agent, json!({"capabilities": capabilities, "standing": standing})));
        let ids = Vec::from_iter(capabilities).join(" ");
        rows.push([agent.agent_id, json_name(agent.status), local_time(agent.issued_at), ids]);
    }
    output.show(&json!({"agents": agents}), |page| {
        if rows.is_empty() {
            return page.line("No agent is connected. `plexus agent connect --help` shows how.");
        }
        page.table(&["AGENT", "STATUS", "CONNECTED", "CAPABILITIES"], rows.into_iter());
    })
}

fn edit(owner: &OwnerClient, args: &EditArgs, output: Printer) -> Result {
    let EditArgs { agent, options, .. } = args;
    let before = subset::fetch(owner, agent)?;
    let mut subset = before.clone();
    subset::add(&mut subset, owner, &args.add)?;
    let added = subset::matching(&subset, &args.add)?;
    for id in subset::matching(&subset, &args.remove)? {
        subset.capabilities.remove(&id);
        subset.standing.remove(&id);
    }
    let asking = subset::matching(&subset, &args.ask)?;
    subset.standing.retain(|id| !asking.contains(id));
    let mut renew = subset::matching(&subset, &options.standing)?;
    // Adding a write again must not widen the standing grant that an approval gave it.
    renew.extend(added.into_iter().filter(|id| !subset.standing.contains(id)));
    options.apply_to(&mut subset)?;
    let mut retime = Vec::new();
    if options.window.is_some() && args.add.is_empty() && options.standing.is_empty() {
        retime.extend(subset.capabilities.difference(&asking).cloned());
    }
    let (mut warnings, is_retimed) = (Vec::new(), !retime.is_empty());
    if subset != before
        || options.sets_exclusions()
        || options.window.is_some()
        || !renew.is_empty()
    {
        let keeps_limits =
            before.constraints.iter().all(|(id, limit)| subset.constraints.get(id) == Some(limit));
        let widens = !args.add.is_empty()
            || !renew.is_empty()
            || !retime.is_empty()
            || !keeps_limits
            || !options.include.is_empty();
        // Near matches need the passphrase, but taking away must not wait for it to be typed.
        let has_proof = options.sets_exclusions() && prompt::piped().is_some();
        let changes = |id: &String| {
            renew.contains(id)
                || retime.contains(id)
                || !before.capabilities.contains(id)
                || before.standing.contains(id) != subset.standing.contains(id)
                || before.constraints.get(id) != subset.constraints.get(id)
        };
        let terms = |page: &mut TextPage| options.draw_request(&subset, changes, page);
        let unlock = || owner.unlock_for(&format!("let {agent} use these"), terms, output);
        let unlocked = (widens || has_proof).then(unlock).transpose()?;
        let request = SubsetRequest { retime, ..options.request(subset, renew) };
        let client = unlocked.as_deref().unwrap_or(owner);
        warnings = client.put::<SubsetView>(&subset::route(agent), &request)?.warnings;
    }
    // A read, or a write approved for a window, holds a grant that the subset does not list.
    for id in grants::granted_ids(owner, agent)?.intersection(&asking) {
        grants::revoke_one(owner, agent, id)?;
    }
    let (subset, grants) = (subset::fetch(owner, agent)?, grants::fetch(owner, Some(agent))?);
    warnings.extend(subset::uneven_limits(owner, &subset));
    if is_retimed && grants.grants.is_empty() {
        warnings.push(format!(
            "It has no grant whose end could move. To allow its reads again, name them: `{} agent edit {} --add PATTERN --window …`.",
            shell::program(),
            shell::quote(agent)
        ));
    }
    let subset = SubsetView { warnings, ..subset };
    output.show(&subset, |page| {
        draw_access(&subset, &grants, page);
        subset.warnings.iter().for_each(|warning| page.warning(warning));
    })
}

pub fn draw_access(
    subset: &SubsetView,
    GrantList { grants, sites }: &GrantList,
    page: &mut TextPage,
) {
    let row = |id: &String| {
        let grant = grants.iter().find(|grant| grant.standing && grant.capability_id == *id);
        let mut runs = match grant.map(|grant| grant.expires_at) {
            None if sites.iter().any(|site| site.capabilities.contains(id)) => {
                "asks you, except on the sites below".into()
            }
            None => "asks you each time".into(),
            Some(Time::NEVER) => "at once".into(),
            Some(end) => format!("at once, until {}", local_time(end)),
        };
        let limit = subset.constraints.get(id);
        if let Some(own) =
            grant.and_then(|it| it.constraint.as_ref()).filter(|it| Some(*it) != limit)
        {
            runs.push_str(&format!(", if within {own}, and otherwise asks you"));
        }
        if let Some(limit) = limit {
            runs.push_str(&format!(", within {limit}"));
        }
        [id.clone(), runs]
    };
    page.table(&["CAPABILITY", "RUNS"], subset.capabilities.iter().map(row));
    grants::draw_sites(sites, page);
    exclusions::draw_lists(&subset.exclude, page);
}
