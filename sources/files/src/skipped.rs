//! The paths that a listing or a search had to leave out.

use std::fmt::Display;

use plexus_kit::prelude::*;

const MAX_SKIPPED: usize = 50;

/// What a listing or a search had to leave out. It adds no field to a reply if nothing was.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Skipped {
    /// The first of the things that had to be left out, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<SkippedPath>,
    /// How many were left out in all.
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped_count: Option<usize>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SkippedPath {
    relative_path: String,
    reason: String,
}

impl Skipped {
    /// `error` ends a sentence whose subject is the path.
    pub fn add(&mut self, path: &RelativePath, error: impl Display) {
        *self.skipped_count.get_or_insert(0) += 1;
        if self.skipped.len() < MAX_SKIPPED {
            self.skipped.push(SkippedPath {
                relative_path: path.to_string(),
                reason: format!("It {error}."),
            });
        }
    }
}
