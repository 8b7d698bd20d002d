//! `plexus exclusions`, and the flags by which other commands set them.

use std::collections::{BTreeMap, BTreeSet};

use plexus_kit::fold::fold_case;
use plexus_protocol::exclusion::Excludable;
use plexus_wire::{Ack, ConfirmGoneRequest, ExclusionList, ExclusionState, ExclusionView};

use super::OwnerClient;
use crate::prelude::*;

#[derive(clap::Args)]
#[command(after_help = "\
To set one:
  plexus agent edit claude --exclude obsidian=Diary --exclude 'obsidian=#health'
  plexus source reconfigure obsidian --exclude Diary      for every agent")]
pub struct Args {
    /// Ask each source what its exclusions name, and show near matches for those that name nothing
    #[arg(long)]
    check: bool,
    /// Confirm that something lost is gone, or all that a source has lost. This ends the
    /// suspension, and the names stay excluded
    #[arg(long, value_name = "SOURCE[=WHAT]")]
    gone: Vec<String>,
}

pub fn run(args: &Args, output: Printer) -> Result {
    let owner = OwnerClient::connect()?;
    let purpose = if args.check { "look into your sources" } else { "end the suspension" };
    let needs_proof = args.check || !args.gone.is_empty();
    let unlocked = needs_proof.then(|| owner.unlock(purpose, output)).transpose()?;
    let client = unlocked.as_deref().unwrap_or(&owner);
    for typed in &args.gone {
        for request in to_confirm(fetch(&owner)?, typed)? {
            client.post::<Ack>("/exclusions/gone", &request)?;
        }
    }
    let list: ExclusionList = match args.check {
        true => client.post_empty("/exclusions/check")?,
        false => client.get("/exclusions")?,
    };
    output.show(&list, |page| {
        if list.exclusions.is_empty() {
            return page.line("Nothing is excluded. `plexus exclusions --help` shows how.");
        }
        page.table(
            &["SOURCE", "EXCLUDED", "FOR", "STATE"],
            list.exclusions.iter().map(|view| row(view, args.check)),
        );
        draw_messages(list.exclusions.iter(), page);
    })
}

fn to_confirm(mut all: Vec<ExclusionView>, typed: &str) -> Result<Vec<ConfirmGoneRequest>> {
    let (source, what) = typed.split_once('=').map_or((typed, None), |(id, it)| (id, Some(it)));
    all.retain(|it| it.source == source && (what.is_some() || it.state == ExclusionState::Lost));
    let mut names = BTreeSet::from_iter(all.into_iter().map(|it| it.what));
    if let Some(what) = what {
        names = [stored_as(&names, what).unwrap_or_else(|| what.into())].into();
    } else if names.is_empty() {
        let message =
            format!("No source `{source}` has a lost exclusion. See `plexus exclusions`.");
        return Err(Error::usage(message));
    }
    Ok(names.into_iter().map(|what| ConfirmGoneRequest { source: source.into(), what }).collect())
}

pub fn fetch(owner: &OwnerClient) -> Result<Vec<ExclusionView>> {
    Ok(owner.get::<ExclusionList>("/exclusions")?.exclusions)
}

/// Those that suspend an access.
pub fn fetch_lost(owner: &OwnerClient) -> Result<Vec<ExclusionView>> {
    Ok(fetch(owner)?.into_iter().filter(|view| view.state == ExclusionState::Lost).collect())
}

/// Only a check learns whether any note has a tag.
fn row(view: &ExclusionView, is_checked: bool) -> [String; 4] {
    let holders = if view.for_every_agent { "every agent".into() } else { view.agents.join(" ") };
    let is_unseen = !is_checked && view.state == ExclusionState::Ok && view.what.starts_with('#');
    let state = if is_unseen { "see --check".into() } else { json_name(view.state) };
    [view.source.clone(), view.what.clone(), holders, state]
}

pub fn draw_messages<'a>(views: impl Iterator<Item = &'a ExclusionView>, page: &mut TextPage) {
    for view in views {
        view.message.iter().for_each(|message| page.warning(message));
        if view.state == ExclusionState::Lost {
            let pair = shell::quote(&format!("{}={}", view.source, view.what));
            page.command(format!("{} exclusions --gone {pair}", shell::program()));
        }
    }
}

pub fn draw_lists(exclude: &BTreeMap<String, BTreeSet<String>>, page: &mut TextPage) {
    for (source, all) in exclude {
        page.line(format!("Excluded in {source}: {}", Vec::from_iter(all.clone()).join(", ")));
    }
}

pub fn pair(typed: &str) -> Result<(String, String), String> {
    let (source, what) = typed.split_once('=').ok_or("give a source, `=` and what to exclude")?;
    Ok((source.into(), what.into()))
}

/// Takes an exclusion off a list, however it was typed this time.
pub fn lift(all: &mut BTreeSet<String>, typed: &str) -> Result {
    let Some(stored) = stored_as(all, typed) else {
        let known =
            if all.is_empty() { "nothing".into() } else { Vec::from_iter(all.clone()).join(", ") };
        return Err(Error::usage(format!("`{typed}` is not excluded there. What is: {known}.")));
    };
    all.remove(&stored);
    Ok(())
}

fn stored_as(all: &BTreeSet<String>, typed: &str) -> Option<String> {
    let kinds = [Excludable::Names, Excludable::Folder, Excludable::Domains];
    let forms = Vec::from_iter(kinds.iter().flat_map(|kind| kind.normalize(typed, None)));
    let folded = |what: &&String| forms.iter().any(|form| fold_case(form) == fold_case(what));
    // An absolute path was stored without its source's folder.
    let ends = |what: &&String| {
        typed.starts_with('/') && typed.trim_end_matches('/').ends_with(&format!("/{what}"))
    };
    let exact = all.iter().find(|what| forms.contains(what));
    exact
        .or_else(|| all.iter().find(folded))
        .or_else(|| all.iter().filter(ends).max_by_key(|it| it.len()))
        .cloned()
}
