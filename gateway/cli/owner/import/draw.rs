//! What an import shows: each proposal, what became of it, and what is left to do.

use std::collections::BTreeMap;

use plexus_protocol::import::{ConfigEntry, ImportPlan, Proposal, ProposedFolder};

use super::Outcome;
use crate::{owner::offer::ConnectedAgents, prelude::*};

pub fn files(page: &mut TextPage, plan: &ImportPlan) {
    plan.files.iter().for_each(|file| page.line(format!("Read {file}")));
    for skipped in &plan.skipped {
        let ConfigEntry { key, file, .. } = &skipped.entry;
        let what = if key.is_empty() { file.clone() } else { format!("{key} in {file}") };
        let line = format!("Left out {what}. {}", skipped.cause);
        if skipped.is_fault { page.warning(line) } else { page.line(format!("  {line}")) }
    }
    if plan.proposals.is_empty() {
        page.line("There is no server to add.");
    }
}

pub fn access(folder: &ProposedFolder) -> &'static str {
    if folder.setting == "read" { "read" } else { "read and change" }
}

pub fn proposal(page: &mut TextPage, proposal: &Proposal) {
    page.blank();
    page.heading(&proposal.id);
    let mut row = |name: &str, text: String| {
        if !text.is_empty() {
            page.line(format!("  {name:<12}{text}"));
        }
    };
    row("Runs", words(&proposal.command));
    row("Connects to", proposal.address.clone().unwrap_or_default());
    row("Installs", proposal.package.clone().unwrap_or_default());
    row("Secrets", proposal.secrets.join(", "));
    row(
        if proposal.address.is_some() { "Headers" } else { "Variables" },
        proposal.variables.join(", "),
    );
    for folder in &proposal.folders {
        let (name, path) = (if folder.is_guess { "Could" } else { "May" }, folder.path.display());
        let only = if folder.is_guess { "; only if you say so" } else { "" };
        row(name, format!("{} {path}, which {}{only}", access(folder), folder.reason));
    }
    if proposal.address.is_none() {
        let domains = Some(proposal.domains.join(", ")).filter(|all| !all.is_empty());
        row("Reaches", domains.unwrap_or("no host, until you allow one".into()));
    }
    row("Only tools", proposal.tools.only.clone().unwrap_or_default().join(", "));
    row("Tools off", proposal.tools.off.join(", "));
    proposal.notes.iter().for_each(|note| row("Note", note.clone()));
}

pub fn outcome(page: &mut TextPage, outcome: &Outcome) {
    let (id, program) = (outcome.id, shell::program());
    match &outcome.error {
        Some(error) => page.message(format!("{id}: {error}")),
        None if outcome.needs_sign_in => {
            page.line(format!("Added {id}. It has tools once you sign in."))
        }
        None => {
            page.line(format!("Added {id}, with {}.", count(outcome.capabilities.len(), "tool")))
        }
    }
    outcome.warnings.iter().for_each(|warning| page.warning(warning));
    let all = &outcome.proposal.folders;
    let Some(left) = all.iter().find(|folder| !outcome.folders.contains(&folder.path)) else {
        return;
    };
    let path = left.path.display();
    if outcome.error.is_some() {
        return page.line(format!(
            "It may need {path}. Import it in a terminal, without --yes, to give it that."
        ));
    }
    // The values given for a list replace all that it held.
    let same = all.iter().filter(|it| {
        it.setting == left.setting && (*it == left || outcome.folders.contains(&it.path))
    });
    let flags =
        same.map(|it| format!("--{} {}", it.setting, shell::quote(&it.path.to_string_lossy())));
    page.line(format!("It was not given {path}, which {}. To give it that:", left.reason));
    page.command(format!("{program} source reconfigure {id} {}", Vec::from_iter(flags).join(" ")));
}

pub fn hints(page: &mut TextPage, outcome: &Outcome) {
    page.blank();
    page.line(format!("{} says that these tools only read. Plexus cannot check that:", outcome.id));
    page.line(format!("  {}", outcome.hinted_reads.join(", ")));
}

pub fn next_steps(page: &mut TextPage, outcomes: &[Outcome], agents: &ConnectedAgents) {
    let added = Vec::from_iter(outcomes.iter().filter(|outcome| outcome.error.is_none()));
    if added.is_empty() {
        return;
    }
    let program = shell::program();
    let mut step = |title: &str, commands: Vec<String>| {
        if !commands.is_empty() {
            page.blank();
            page.line(title);
            commands.iter().for_each(|command| page.command(format!("{program} {command}")));
        }
    };
    let sign_in =
        added.iter().filter(|it| it.needs_sign_in).map(|it| format!("source sign-in {}", it.id));
    step("Sign in:", sign_in.collect());
    let hinted = added.iter().filter(|it| !it.hinted_reads.is_empty()).map(|it| {
        let flags: String =
            it.hinted_reads.iter().map(|name| format!(" --read-tool={name}")).collect();
        format!("source reconfigure {}{flags}", it.id)
    });
    step(
        "Every tool waits for you. These say that they only read, so if you believe them:",
        hinted.collect(),
    );
    let with_tools = added.iter().filter(|it| !it.capabilities.is_empty());
    let patterns = Vec::from_iter(with_tools.map(|it| format!("{}.*", it.id)));
    let connect =
        (!patterns.is_empty()).then(|| format!("agent connect NAME {}", words(&patterns)));
    step(
        "Connect each client that is not yet an agent. This prints the one entry that it needs:",
        Vec::from_iter(connect),
    );
    if !patterns.is_empty() {
        agents.draw_edits(&patterns, page);
    }
    removals(page, &added);
}

fn removals(page: &mut TextPage, added: &[&Outcome]) {
    page.blank();
    page.line("Then remove the old entries, or the client still reaches them unchecked. No file was changed.");
    let mut by_file = BTreeMap::<&str, Vec<&str>>::new();
    for entry in added.iter().flat_map(|outcome| &outcome.proposal.entries) {
        match entry.removal.is_empty() {
            true => by_file.entry(&entry.file).or_default().push(&entry.key),
            false => page.command(words(&entry.removal)),
        }
    }
    for (file, keys) in by_file {
        page.line(format!("  Delete {} from {file}", keys.join(", ")));
    }
}

fn words(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| shell::quote_visibly(word))).join(" ")
}
