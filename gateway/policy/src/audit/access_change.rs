//! What an edit of an agent changed, for its audit event.

use serde::Serialize;

use crate::{Agent, ExclusionKey, prelude::*};

/// Lists of capabilities and of exclusions. Those that are empty are left out.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AccessChange<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    added: Vec<&'a String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    removed: Vec<&'a String>,
    /// Writes and executes that were given a standing grant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unasked: Vec<&'a String>,
    /// Those that stay, and lost it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    must_ask: Vec<&'a String>,
    /// Those that stay, and got a grant with a new end.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    renewed: Vec<&'a String>,
    /// Their constraint is new or different.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    limited: Vec<&'a String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unlimited: Vec<&'a String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    excluded: Vec<ExclusionKey>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lifted: Vec<ExclusionKey>,
}

impl<'a> AccessChange<'a> {
    /// Each agent comes with its standing writes and executes. `granted` got a new grant.
    pub(crate) fn between(
        (old, was_standing): (&'a Agent, &'a BTreeSet<String>),
        (new, standing): (&'a Agent, &'a BTreeSet<String>),
        granted: &BTreeSet<String>,
    ) -> Self {
        let unasked = Vec::from_iter(standing.difference(was_standing));
        let stays = |id: &&String| old.subset.contains(*id) && new.subset.contains(*id);
        let is_renewed = |id: &&String| granted.contains(*id) && !unasked.contains(id);
        let (before, after) = (&old.constraints, &new.constraints);
        Self {
            added: new.subset.difference(&old.subset).collect(),
            removed: old.subset.difference(&new.subset).collect(),
            must_ask: was_standing.difference(standing).filter(stays).collect(),
            renewed: new.subset.iter().filter(stays).filter(is_renewed).collect(),
            limited: after.keys().filter(|id| before.get(*id) != after.get(*id)).collect(),
            unlimited: before.keys().filter(|id| !after.contains_key(*id)).collect(),
            excluded: new.exclusions().filter(|key| !old.excludes(key)).collect(),
            lifted: old.exclusions().filter(|key| !new.excludes(key)).collect(),
            unasked,
        }
    }
}
