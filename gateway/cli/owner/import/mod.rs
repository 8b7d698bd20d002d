//! `plexus source import`.

mod draw;

use std::{
    env, fs,
    io::{self, IsTerminal},
    path::PathBuf,
};

use plexus_protocol::{
    import::{ImportInput, ImportPlan, Proposal},
    source::Settings,
};
use plexus_wire::{Ack, ExposureRequest, ImportRequest, SourceChangeReply, SourcePatch, ToolList};
use serde::Serialize;

use super::{
    OwnerClient, install::post_with_progress, offer::ConnectedAgents, prompt, sign_in,
    unlock::UnlockedClient,
};
use crate::prelude::*;

#[derive(clap::Args)]
pub struct Args {
    /// A client's config [default: those of Claude Desktop, Claude Code, Codex, Cursor and VS Code]
    file: Option<String>,
    /// Add every server, with its package and the folders that its entry names. No tool counts as a read
    #[arg(long, short)]
    yes: bool,
}

/// What became of one proposal that the owner took.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome<'a> {
    id: &'a str,
    #[serde(skip)]
    proposal: &'a Proposal,
    folders: Vec<PathBuf>,
    capabilities: Vec<String>,
    needs_sign_in: bool,
    /// The tools that say that they only read, and that do not count as reads.
    hinted_reads: Vec<String>,
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub fn run(owner: &OwnerClient, args: &Args, output: Printer) -> Result {
    let asks = !args.yes && io::stdin().is_terminal();
    let mut input = input_of(args)?;
    let owner = owner.unlock("import MCP servers", output)?;
    let mut plan: ImportPlan = owner.post("/import/preview", &input)?;
    if asks && ask_for_missing(&plan, &mut input, output) {
        plan = owner.post("/import/preview", &input)?;
    }
    if plan.files.is_empty() {
        return Err(Error::failed(
            "No config of Claude Desktop, Claude Code, Codex, Cursor or VS Code was found. Give the file: `plexus source import FILE`.",
        ));
    }
    output.aside(|page| draw::files(page, &plan))?;
    let mut chosen = Vec::new();
    for proposal in &plan.proposals {
        output.aside(|page| draw::proposal(page, proposal))?;
        let named = proposal.folders.iter().filter(|it| !it.is_guess).map(|it| it.path.clone());
        let folders = if asks { ask_to_add(proposal, output) } else { Some(named.collect()) };
        chosen.extend(folders.map(|folders| (proposal, folders)));
    }
    if !asks && !args.yes && !chosen.is_empty() {
        let message = "Nothing was added. Run this in a terminal to be asked, or add --yes.";
        return Err(Error::usage(message).with_reply(&plan));
    }
    let mut outcomes = Vec::new();
    for (proposal, folders) in chosen {
        output.aside(TextPage::blank)?;
        let outcome = add(&owner, &input, proposal, folders, output);
        output.aside(|page| draw::outcome(page, &outcome))?;
        outcomes.push(outcome);
    }
    for outcome in outcomes.iter_mut().filter(|it| asks && !output.json && it.needs_sign_in) {
        output.aside(|page| page.line(format!("{} needs you to sign in.", outcome.id)))?;
        if let Err(error) = sign_in::offer(&owner, outcome.id, output) {
            output.note(|page| page.warning(error.message));
        }
        outcome.look_at_tools(&owner)?;
    }
    for outcome in outcomes.iter_mut().filter(|it| asks && !it.hinted_reads.is_empty()) {
        ask_about_reads(&owner, outcome, output)?;
    }
    let failures = outcomes.iter().filter(|it| it.error.is_some()).count()
        + plan.skipped.iter().filter(|it| it.is_fault).count();
    let report = json!({ "ok": failures == 0, "sources": outcomes, "skipped": plan.skipped });
    let agents = ConnectedAgents::find(&owner);
    if failures == 0 {
        return output.show(&report, |page| draw::next_steps(page, &outcomes, &agents));
    }
    if !output.json {
        output.aside(|page| draw::next_steps(page, &outcomes, &agents))?;
    }
    let added = count(outcomes.iter().filter(|it| it.error.is_none()).count(), "server");
    Err(Error::failed(format!("Added {added}. {failures} more could not be added, as said above."))
        .with_reply(&report))
}

/// The shell's variables go along, since the service has few of them.
fn input_of(args: &Args) -> Result<ImportInput> {
    let variables = env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let input = ImportInput { variables: variables.collect(), ..ImportInput::default() };
    let Some(file) = &args.file else { return Ok(input) };
    let unreadable = |cause| Error::usage(format!("{file} cannot be read: {cause}."));
    let path = PathBuf::from(environment::pasted_path(file)?);
    // The gateway cannot open this command's pipe.
    if path.starts_with("/dev") || !path.metadata().map_err(unreadable)?.is_file() {
        return Ok(ImportInput {
            text: Some(fs::read_to_string(&path).map_err(unreadable)?),
            ..input
        });
    }
    Ok(ImportInput { path: Some(path), ..input })
}

/// Whether the owner gave any value.
fn ask_for_missing(plan: &ImportPlan, input: &mut ImportInput, output: Printer) -> bool {
    let before = input.variables.clone();
    for skipped in &plan.skipped {
        for name in &skipped.missing {
            let question =
                format!("{} needs a value for {name}. Type it now? [y/N]", skipped.entry.key);
            if input.variables.get(name).is_none_or(String::is_empty)
                && prompt::is_yes(&question, output)
            {
                input.variables.extend(prompt::secret(name).map(|typed| (name.clone(), typed.0)));
            }
        }
    }
    input.variables != before
}

/// The folders to give it, unless it is not to be added.
fn ask_to_add(proposal: &Proposal, output: Printer) -> Option<Vec<PathBuf>> {
    let verb = if proposal.package.is_some() { "Install and add" } else { "Add" };
    let has_named = proposal.folders.iter().any(|folder| !folder.is_guess);
    let choices = if has_named { "[y/N, or c to choose its folders]" } else { "[y/N]" };
    let answer =
        prompt::answer(&format!("{verb} {}? {choices}", proposal.id), output)?.to_lowercase();
    if !["y", "yes", "c"].contains(&answer.as_str()) {
        return None;
    }
    let given = proposal.folders.iter().filter(|folder| {
        (answer != "c" && !folder.is_guess)
            || prompt::is_yes(
                &format!("Let it {} {}? [y/N]", draw::access(folder), folder.path.display()),
                output,
            )
    });
    Some(given.map(|folder| folder.path.clone()).collect())
}

fn add<'a>(
    owner: &UnlockedClient,
    input: &ImportInput,
    proposal: &'a Proposal,
    folders: Vec<PathBuf>,
    output: Printer,
) -> Outcome<'a> {
    let Proposal { id, digest, .. } = proposal;
    let request = ImportRequest {
        from: input.clone(),
        id: id.clone(),
        digest: digest.clone(),
        folders: folders.clone(),
    };
    let reply: Result<SourceChangeReply> =
        post_with_progress(owner, "/import", &json!(request), output);
    let mut outcome = Outcome {
        id,
        proposal,
        folders,
        capabilities: Vec::new(),
        needs_sign_in: false,
        hinted_reads: Vec::new(),
        warnings: Vec::new(),
        error: None,
    };
    match reply {
        Ok(reply) => {
            (outcome.capabilities, outcome.warnings) = (reply.registered, reply.warnings);
            let failure = outcome.look_at_tools(owner).err();
            outcome.warnings.extend(failure.map(|error| error.message));
        }
        Err(error) => outcome.error = Some(error.message),
    }
    outcome
}

impl Outcome<'_> {
    fn look_at_tools(&mut self, owner: &UnlockedClient) -> Result {
        let (id, was_waiting) = (self.id, self.needs_sign_in);
        self.needs_sign_in = sign_in::is_needed(owner, id)?;
        if self.needs_sign_in {
            return Ok(());
        }
        let ToolList { mut tools, .. } = owner.get(&format!("/sources/{id}/tools"))?;
        for tool in tools
            .extract_if(.., |tool| self.proposal.tools.is_off(&tool.name))
            .filter(|_| was_waiting)
        {
            owner.post::<Ack>(
                &format!("/exposure/{id}.{}", tool.name),
                &ExposureRequest { enabled: false },
            )?;
        }
        self.capabilities = tools.iter().map(|tool| format!("{}.{}", self.id, tool.name)).collect();
        tools.retain(|tool| {
            tool.pinned.as_ref().is_some_and(|it| it["annotations"]["readOnlyHint"] == true)
        });
        self.hinted_reads = tools.into_iter().map(|tool| tool.name).collect();
        Ok(())
    }
}

fn ask_about_reads(owner: &UnlockedClient, outcome: &mut Outcome, output: Printer) -> Result {
    output.aside(|page| draw::hints(page, outcome))?;
    if prompt::is_yes("Let agents call these without asking you? [y/N]", output) {
        let reads = json!(std::mem::take(&mut outcome.hinted_reads));
        let settings = Settings::from_iter([("readTools".into(), reads)]);
        let patch = SourcePatch { settings, ..SourcePatch::default() };
        owner.post::<SourceChangeReply>(&format!("/sources/{}/reconfigure", outcome.id), &patch)?;
    }
    Ok(())
}
