//! What one agent may use, and the flags that shape it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Owner, exposure::EVERY_CAPABILITY, pattern, time};
use crate::{
    client::{escaped, view},
    error::Result,
};

pub const OWN_CAPABILITIES: &str = "this agent's capabilities";

#[derive(Default, Serialize, Deserialize)]
pub struct Subset {
    pub capabilities: BTreeSet<String>,
    pub standing: BTreeSet<String>,
    #[serde(default)]
    pub constraints: Map<String, Value>,
}

#[derive(Default, clap::Args)]
pub struct Terms {
    /// Let these writes and executes run without asking you. May be repeated
    #[arg(long, value_name = "CAPABILITY")]
    standing: Vec<String>,
    /// How long the standing grants last, such as 1h or 7d [default: until-revoked, or
    /// for an agent that is connected again, as long as they had left]
    #[arg(long, value_parser = time::window)]
    window: Option<Value>,
    /// Refuse calls outside this constraint; `null` lifts it. May be repeated
    #[arg(long, value_name = "CAPABILITY=JSON", value_parser = constraint)]
    constraint: Vec<(String, Value)>,
}

impl Subset {
    pub fn route(agent: &str) -> String {
        format!("/agents/{}/subset", escaped(agent))
    }

    pub fn add(&mut self, owner: &Owner, patterns: &[String]) -> Result {
        let entries: Vec<Value> = view(&owner.get("/capabilities")?["entries"])?;
        let ids = entries.iter().filter_map(|entry| entry["id"].as_str()).map(String::from);
        self.capabilities.extend(pattern::expand(patterns, &ids.collect(), EVERY_CAPABILITY)?);
        Ok(())
    }

    pub fn remove(&mut self, patterns: &[String]) -> Result {
        for id in pattern::expand(patterns, &self.capabilities, OWN_CAPABILITIES)? {
            self.capabilities.remove(&id);
            self.standing.remove(&id);
        }
        Ok(())
    }

    /// The body of a connect or an edit.
    pub fn on_terms(mut self, terms: &Terms) -> Result<Value> {
        let own = |patterns| pattern::expand(patterns, &self.capabilities, OWN_CAPABILITIES);
        self.standing.extend(own(&terms.standing)?);
        for (pattern, constraint) in &terms.constraint {
            for id in own(std::slice::from_ref(pattern))? {
                self.constraints.insert(id, constraint.clone());
            }
        }
        let mut body = serde_json::json!(self);
        if let Some(window) = &terms.window {
            body["trustWindow"] = window.clone();
        }
        Ok(body)
    }
}

fn constraint(typed: &str) -> std::result::Result<(String, Value), String> {
    let (pattern, json) = typed.split_once('=').ok_or("give a capability, `=` and JSON")?;
    let parsed = serde_json::from_str(json).map_err(|cause| format!("it is not JSON: {cause}"))?;
    Ok((pattern.into(), parsed))
}

impl Terms {
    pub fn standing(&self) -> &[String] {
        &self.standing
    }
}
