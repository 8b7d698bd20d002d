//! Ranked search over a vault's notes, with filters.

mod conditions;
mod filter;
mod index;
mod note;
mod property;
mod since;
mod snippet;

use std::{borrow::Cow, cmp::Reverse};

use plexus_fulltext::{Query, Ranking};
use plexus_kit::{fold::fold_case, prelude::*};
use plexus_markdown::documents::searchable_text;
use plexus_source_files::{self as files, FileError, OpenRoot, Skipped, text};

pub use self::index::NoteIndexer;
use self::{
    conditions::PropertyFilter,
    filter::NoteFilter,
    index::{View, VisibleNote, fault},
    since::Since,
    snippet::Snippet,
};
use super::Vault;

pub const FIND: CapabilityInfo = CapabilityInfo {
    name: "vault.find",
    label: "Find notes",
    describe: "Finds the notes that best answer a question or match a few words, each with its best \
               passage. Start here. Without `query`, lists the notes that pass the filters, newest first.",
};

const MAX_QUERY_CHARS: usize = 4000;
const MAX_FILTER_CHARS: usize = 1000;
const MAX_HITS: usize = 500;

/// How many hits a call gets by default, and how many characters of each.
const RANKED: (usize, usize) = (10, 360);
const LISTED: (usize, usize) = (50, 120);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FindInput {
    /// Plain words, with no operators. Not all need occur.
    query: Option<String>,
    /// Only in this folder and below.
    #[serde(default, skip_serializing_if = "RelativePath::is_root")]
    #[schemars(with = "String")]
    folder: RelativePath,
    /// Only with this tag, or one nested in it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    tag: String,
    /// Front matter, such as `rating >= 7 and genre = drama or comedy`, `due < 2026-03-06`, `author contains lee`.
    #[serde(default)]
    property: PropertyFilter,
    /// Such as `2026-03-06`, `7d` or `today`.
    modified_since: Option<Since>,
    /// 10 with a query and 50 without. Capped at 500.
    limit: Option<Positive>,
    #[serde(default)]
    cursor: Cursor,
}

impl FindInput {
    /// Some models fill every optional text with an empty one, or with a star.
    fn query(&self) -> Result<Option<Query>, Failure> {
        let Some(text) = self.query.as_deref().filter(|text| !matches!(text.trim(), "" | "*"))
        else {
            return Ok(None);
        };
        let problem = "has no letter or digit. To look for symbols, use `vault.search`";
        Query::new(text).map(Some).ok_or_else(|| invalid("query", problem))
    }
}

impl Input for FindInput {
    fn check(&self) -> Result<(), Failure> {
        check_length("query", self.query.as_deref().unwrap_or_default(), MAX_QUERY_CHARS)?;
        check_length("tag", &self.tag, MAX_FILTER_CHARS)
    }
}

#[derive(Default, Serialize, JsonSchema)]
pub struct FindOutput {
    /// Best first, or newest first without a query.
    hits: Vec<Hit>,
    /// How many notes pass the filters and hold any word of the query.
    total: usize,
    truncated: bool,
    /// Why nothing was found, if no note has the tag, the property or its value.
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(flatten)]
    skipped: Skipped,
    #[serde(flatten)]
    next: NextPage,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Hit {
    relative_path: String,
    /// The heading above the snippet, as `vault.read` takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    heading: Option<String>,
    /// Where the snippet starts, counted from 1.
    line: usize,
    snippet: String,
    modified_at: String,
}

pub fn find(vault: &Vault, input: FindInput, context: &Context) -> Result<FindOutput, Failure> {
    let tree = vault.root.open(context)?.without_downloads();
    let (query, filter) = (input.query()?, NoteFilter::new(&input, &tree)?);
    let view = vault.notes.with(&vault.root, NoteIndexer::new, context.cancel, |index| {
        View::of(index, &tree, &context.call.bounds)
    })?;

    let mut output = FindOutput { skipped: view.skipped.clone(), ..FindOutput::default() };
    let evicted = view.evicted.iter().filter(|path| filter.covers(path));
    for path in best_named_first(evicted.collect(), input.query.as_deref().unwrap_or_default()) {
        output.skipped.add(path, FileError::Evicted);
    }
    let mut is_wanted = |place: usize| {
        filter.accepts(&view.notes[place]).unwrap_or_else(|cause| {
            output.skipped.add(&view.notes[place].path, cause);
            false
        })
    };
    let ranking = query.as_ref().map(|query| Ranking::new(&view.collection, query, &mut is_wanted));
    let ranking = ranking.transpose().map_err(fault)?;
    let places = match &ranking {
        Some(ranking) => ranking.places(),
        None => (0..view.notes.len()).filter(|&place| is_wanted(place)).collect(),
    };
    // The words may be in the bytes that could not be decoded.
    for visible in view.undecodable.iter().map(|&place| &view.notes[place]) {
        if query.is_some() && filter.accepts(visible) == Ok(true) {
            output.skipped.add(&visible.path, FileError::Encoding);
        }
    }
    output.total = places.len();
    output.hint = places.is_empty().then(|| filter.hint(&view.notes)).flatten();

    let (default_limit, chars) = if query.is_some() { RANKED } else { LISTED };
    let limit = input.limit.map_or(default_limit, Positive::get).min(MAX_HITS);
    let show = |&place: &usize| {
        context.cancel.check()?;
        let visible = &view.notes[place];
        let offset = match &ranking {
            Some(ranking) => ranking.passage(place).map_err(fault)?,
            None => filter.property_offset(&visible.note),
        };
        Ok(hit(&tree, visible, offset, chars))
    };
    let path = |&place: &usize| view.notes[place].path.as_str();
    let pager = context.pager(input.cursor, &output);
    (output.hits, output.next) = pager.list(&places, limit, path, show)?;
    output.truncated = output.next.exists();
    output.hits.iter().for_each(|hit| context.saw(&hit.relative_path));
    Ok(output)
}

/// Only the first few of the skipped notes are named, so those should be the likely ones.
fn best_named_first<'a>(mut paths: Vec<&'a RelativePath>, query: &str) -> Vec<&'a RelativePath> {
    let query = fold_case(query);
    let words = Vec::from_iter(query.split(|c: char| !c.is_alphanumeric()));
    paths.sort_by_cached_key(|path| {
        let path = fold_case(path.as_str());
        Reverse(words.iter().filter(|word| path.contains(**word)).map(|it| it.len()).sum::<usize>())
    });
    paths
}

/// The text comes from the disk, under the call's bounds. A note that has just gone shows none.
fn hit(tree: &OpenRoot, visible: &VisibleNote, offset: Option<usize>, chars: usize) -> Hit {
    let VisibleNote { path, modified, note } = visible;
    let bytes = tree.resolve_listed(path).and_then(|it| files::load(&it)).unwrap_or_default();
    let decoded = text::decode(&bytes, None);
    let text = searchable_text(path.as_str(), &decoded.text);
    let mut snippet = Snippet::of(&text, offset, chars);
    snippet.end_at_any(note.headings_after(offset.unwrap_or(snippet.start)));
    // Each card of a canvas is on one line.
    if let Cow::Owned(_) = text {
        snippet.text = snippet.text.lines().next().unwrap_or_default();
    }
    Hit {
        relative_path: path.to_string(),
        heading: offset.and_then(|offset| note.heading_at(&text, offset)),
        line: snippet.line,
        snippet: snippet.text.into(),
        modified_at: format!("{modified:.3}"),
    }
}
