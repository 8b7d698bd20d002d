//! Substring search over the paths and text of a folder's files.

mod cache;
mod folded_text;
mod snippet;

use plexus_kit::{fold::Needle, prelude::*};
use plexus_markdown::documents::searchable_text;

use self::snippet::LineMatch;
pub use self::{cache::SearchedFiles, snippet::line_around};
use crate::{
    ContentKind, FileError, OpenRoot, PathTarget, RootFolder, Skipped, classify,
    content::{is_binary_by_suffix, starts_as_binary},
    index::{IndexedFiles, Indexer, SharedIndex},
    read, text,
};

pub struct TextSearch {
    searched: SearchedFiles,
    index: SharedIndex<SearchedFiles>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchInput {
    /// The phrase to find, as plain text: there are no operators or patterns.
    query: NonBlank,
    /// The most files to return.
    #[serde(default)]
    limit: Limit<20, 100>,
}

impl Input for SearchInput {}

#[derive(Serialize, JsonSchema)]
pub struct SearchOutput {
    #[schemars(extend("enum" = ["search"]))]
    r#type: &'static str,
    query: NonBlank,
    hits: Vec<SearchHit>,
    /// True if more files match.
    truncated: bool,
    #[serde(flatten)]
    skipped: Skipped,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SearchHit {
    relative_path: String,
    /// The first line that matches, counted from 1, or 0 if only the path does.
    line: usize,
    /// That line or the path, cut to 200 characters around the match.
    snippet: String,
}

/// In the order of the hits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum HitRank {
    NameMatches,
    PathMatches,
    Other,
}

impl TextSearch {
    pub fn new(searched: SearchedFiles) -> Self {
        Self { searched, index: SharedIndex::default() }
    }

    pub fn search(
        &self,
        root: &RootFolder,
        input: SearchInput,
        context: &Context,
    ) -> Result<SearchOutput, Failure> {
        let tree = root.open(context)?.without_downloads();
        let needle = Needle::new(input.query.as_str());
        let (mut paths, others, mut skipped) = self.index.with(
            root,
            || Ok(self.searched),
            context.cancel,
            |index| {
                let IndexedFiles { files, others, skipped } = index.listed_in(&tree);
                Ok((cache::candidates(&files, &needle), others, skipped))
            },
        )?;
        for path in others {
            context.cancel.check()?;
            match leads_to_a_file(&tree, &path) {
                Ok(is_file) => {
                    paths.extend((is_file && self.searched.wants(&path, false)).then_some(path))
                }
                Err(error) => skipped.add(&path, &error),
            }
        }
        let mut paths: Vec<_> =
            paths.into_iter().map(|path| (rank(&path, &needle), path)).collect();
        paths.sort_unstable_by(|a, b| (a.0, a.1.as_str()).cmp(&(b.0, b.1.as_str())));

        let (mut hits, mut truncated) = (Vec::new(), false);
        for (rank, path) in paths {
            context.cancel.check()?;
            let in_text = match match_text(&tree, &path, &needle) {
                // It is excluded, or has just been deleted.
                Err(FileError::Missing | FileError::OutOfBounds) => continue,
                found => found.unwrap_or_else(|error| {
                    skipped.add(&path, &error);
                    None
                }),
            };
            let in_path = || {
                let found =
                    (rank != HitRank::Other).then(|| snippet::first_match(path.as_str(), &needle));
                found.flatten().map(|found| LineMatch { line: 0, ..found })
            };
            let Some(LineMatch { line, snippet }) = in_text.or_else(in_path) else { continue };
            if hits.len() == input.limit.get() {
                truncated = true;
                break;
            }
            context.saw(path.as_str());
            hits.push(SearchHit { relative_path: path.into(), line, snippet });
        }
        Ok(SearchOutput { r#type: "search", query: input.query, hits, truncated, skipped })
    }
}

fn leads_to_a_file(tree: &OpenRoot, path: &RelativePath) -> Result<bool, FileError> {
    match tree.resolve_listed(path)?.target {
        // Its files are found under their real paths, and a symlink could form a cycle.
        PathTarget::Folder => Ok(false),
        PathTarget::Missing(_) => Err(FileError::Missing),
        PathTarget::File(_) | PathTarget::Special => Ok(true),
    }
}

fn rank(path: &RelativePath, needle: &Needle) -> HitRank {
    if !needle.is_in(path.as_str()) {
        HitRank::Other
    } else if path.segments().next_back().is_some_and(|name| needle.is_in(name)) {
        HitRank::NameMatches
    } else {
        HitRank::PathMatches
    }
}

fn match_text(
    tree: &OpenRoot,
    path: &RelativePath,
    needle: &Needle,
) -> Result<Option<LineMatch>, FileError> {
    let resolved = tree.resolve_listed(path)?;
    let is_binary = match read::open(&resolved) {
        Err(FileError::Evicted) if is_binary_by_suffix(path) == Some(true) => true,
        opened => starts_as_binary(&opened?.0, path),
    };
    if is_binary {
        return Ok(None);
    }
    let bytes = read::load(&resolved)?;
    let decoded = text::decode(&bytes, None);
    if !decoded.is_valid_text() && matches!(classify(&bytes, path, None), Ok(ContentKind::Binary)) {
        return Ok(None);
    }
    match snippet::first_match(&searchable_text(path.as_str(), &decoded.text), needle) {
        // The phrase may be in the bytes that could not be decoded.
        None if !decoded.is_valid_text() => Err(FileError::Encoding),
        found => Ok(found),
    }
}
