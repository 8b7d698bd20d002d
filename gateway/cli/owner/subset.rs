//! What one agent may use, and the flags that shape it.

use std::collections::{BTreeMap, BTreeSet};

use plexus_policy::source_of;
use plexus_protocol::capability::Verb;
use plexus_wire::{EntryList, SubsetRequest, SubsetView, Window};
use serde_json::Value;

use super::{OwnerClient, exclusions, exposure::EVERY_CAPABILITY, pattern, time};
use crate::prelude::*;

#[derive(Default, clap::Args)]
pub struct GrantOptions {
    /// Let these writes and executes run without asking you. May be repeated
    #[arg(long, value_name = "CAPABILITY")]
    pub standing: Vec<String>,
    /// How long the standing grants last, such as 1h or 7d [default: until-revoked, or
    /// for an agent that is connected again, as long as they had left]
    #[arg(long, value_parser = time::window)]
    pub window: Option<Window>,
    /// Refuse calls outside this constraint; `null` lifts it. May be repeated
    #[arg(long, value_name = "CAPABILITY=JSON", value_parser = constraint)]
    constraint: Vec<(String, Value)>,
    /// Keep a folder, file, #tag, calendar, list, mailbox, album or domain from it. May be repeated
    #[arg(long, value_name = "SOURCE=WHAT", value_parser = exclusions::pair)]
    exclude: Vec<(String, String)>,
    /// Lift an exclusion. May be repeated
    #[arg(long, value_name = "SOURCE=WHAT", value_parser = exclusions::pair)]
    pub include: Vec<(String, String)>,
}

impl GrantOptions {
    pub fn apply_to(&self, subset: &mut SubsetView) -> Result {
        subset.standing.extend(matching(subset, &self.standing)?);
        for (pattern, constraint) in &self.constraint {
            for id in matching(subset, std::slice::from_ref(pattern))? {
                subset.constraints.insert(id, constraint.clone());
            }
        }
        for (source, typed) in &self.include {
            let hint = format!(
                "`plexus source reconfigure {source} --include` lifts what is excluded for every agent."
            );
            exclusions::lift(subset.exclude.entry(source.clone()).or_default(), typed)
                .map_err(|error| Error::usage(format!("{error} {hint}")))?;
        }
        for (source, what) in &self.exclude {
            subset.exclude.entry(source.clone()).or_default().insert(what.clone());
        }
        Ok(())
    }

    pub fn sets_exclusions(&self) -> bool {
        !(self.exclude.is_empty() && self.include.is_empty())
    }

    /// What the owner is about to give, for the prompt. `shown` picks the capabilities that change.
    pub fn draw_request(
        &self,
        subset: &SubsetView,
        shown: impl Fn(&String) -> bool,
        page: &mut TextPage,
    ) {
        for id in subset.capabilities.iter().filter(|id| shown(id)) {
            let standing = if subset.standing.contains(id) { ", WITHOUT ASKING YOU" } else { "" };
            let limit = match subset.constraints.get(id) {
                None => String::new(),
                Some(Value::Null) => ", with its constraint lifted".into(),
                Some(constraint) => format!(", within {constraint}"),
            };
            page.line(format!("  {id}{standing}{limit}"));
        }
        for (source, what) in &self.include {
            page.line(format!("  {what} in {source}, NO LONGER EXCLUDED"));
        }
        for (source, what) in &self.exclude {
            page.line(format!("  but not {what} in {source}"));
        }
        if let Some(window) = self.window {
            page.line(format!(
                "  The window of the grants that this gives: {}",
                time::window_in_words(window)
            ));
        }
    }

    /// The body of a connect or an edit. The gateway checks the constraints.
    pub fn request(&self, subset: SubsetView, renew: BTreeSet<String>) -> SubsetRequest<Value> {
        let constraints = subset.constraints.into_iter().map(|(id, json)| (id, Some(json)));
        let exclude = subset.exclude.into_iter().map(|(id, all)| (id, Vec::from_iter(all)));
        SubsetRequest {
            agent_id: subset.agent_id,
            capabilities: Some(Vec::from_iter(subset.capabilities)),
            standing: Some(Vec::from_iter(subset.standing)),
            constraints: Some(constraints.collect()),
            exclude: self.sets_exclusions().then(|| exclude.collect()),
            trust_window: self.window,
            renew: Vec::from_iter(renew),
            retime: Vec::new(),
        }
    }
}

pub fn route(agent: &str) -> String {
    format!("/agents/{}/subset", url_encode(agent))
}

pub fn fetch(owner: &OwnerClient, agent: &str) -> Result<SubsetView> {
    owner.get(&route(agent))
}

pub fn add(subset: &mut SubsetView, owner: &OwnerClient, patterns: &[String]) -> Result {
    let EntryList { entries, .. } = owner.get("/capabilities")?;
    let ids = entries.into_iter().map(|entry| entry.id).collect();
    subset.capabilities.extend(pattern::expand(patterns, &ids, EVERY_CAPABILITY)?);
    Ok(())
}

/// The subset's capabilities that the patterns match.
pub fn matching(subset: &SubsetView, patterns: &[String]) -> Result<BTreeSet<String>> {
    pattern::expand(patterns, &subset.capabilities, "this agent's capabilities")
}

/// A warning for each source in which some of the agent's writes are limited to paths, and others
/// are not. Each part of a batch is held to the limit on its own capability.
pub fn uneven_limits(owner: &OwnerClient, subset: &SubsetView) -> Vec<String> {
    let is_limited =
        |id: &str| subset.constraints.get(id).is_some_and(|limit| limit["pathPrefix"].is_object());
    if !subset.capabilities.iter().any(|id| is_limited(id)) {
        return Vec::new();
    }
    let entries = owner.get::<EntryList>("/capabilities").map(|list| list.entries);
    let mut writes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for entry in entries.iter().flatten().filter(|entry| entry.grants.contains(&Verb::Write)) {
        if subset.capabilities.contains(&entry.id) && !entry.id.ends_with(".batch") {
            writes.entry(source_of(&entry.id)).or_default().push(&entry.id);
        }
    }
    let warning = |ids: Vec<&str>| {
        let (limited, free): (Vec<_>, Vec<_>) = ids.into_iter().partition(|id| is_limited(id));
        let (limited, free) = (limited.first()?, free.join(", "));
        (!free.is_empty()).then(|| format!("The path limit on {limited} does not hold for {free}."))
    };
    writes.into_values().filter_map(warning).collect()
}

fn constraint(typed: &str) -> Result<(String, Value), String> {
    let (pattern, json) = typed.split_once('=').ok_or("give a capability, `=` and JSON")?;
    let parsed = serde_json::from_str(json).map_err(|cause| format!("it is not JSON: {cause}"))?;
    Ok((pattern.into(), parsed))
}
