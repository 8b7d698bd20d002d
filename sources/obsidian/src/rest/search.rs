//! Obsidian's own search. The plugin sends every match of every note, so the worker applies the
//! limits.

use std::fmt;

use plexus_kit::{prelude::*, surrogates};
use serde::{Deserializer, de};
use ureq::http::Method;

use super::{
    RestVault,
    client::{PluginReply, RequestBody},
    error::PluginError,
    path,
};

/// Encoded, it must fit the 16 KiB that Node allows the head of a request.
const QUERY_CHARS: usize = 1000;
const MATCHES_PER_HIT: usize = 5;
/// What a context may hold besides the characters on each side.
const MATCH_CHARS: usize = 200;

const SEARCH: CapabilityInfo = CapabilityInfo {
    name: "vault.search",
    label: "Search the notes",
    describe: "Runs Obsidian's own search over the names and text of the owner's notes. Use it \
               when you do not know a note's path. It gives the best notes first, each with its \
               first matches.",
};

pub fn capabilities() -> [CapabilityDef<RestVault>; 1] {
    [CapabilityDef::read(SEARCH, search).finding_paths()]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SearchInput {
    /// The words to look for, with spaces between them.
    query: NonBlank,
    /// How many characters to show on each side of a match.
    #[serde(default)]
    context_length: Limit<100, 500>,
    /// The most notes to return.
    #[serde(default)]
    limit: Limit<20, 100>,
}

impl Input for SearchInput {
    fn check(&self) -> Result<(), Failure> {
        check_length("query", self.query.as_str(), QUERY_CHARS)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PluginHit {
    /// The note's path inside the vault.
    filename: String,
    /// Higher is better. It may be negative.
    #[serde(default)]
    score: f64,
    /// The first matches in this note.
    matches: Vec<PluginMatch>,
    /// How many matches the note has in all.
    #[serde(default)]
    match_count: usize,
    /// Whether more notes match than this list holds. The same in every hit.
    #[serde(default)]
    truncated: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct PluginMatch {
    context: String,
    #[serde(rename = "match")]
    span: MatchSpan,
}

/// UTF-16 offsets in the whole note or in its name, not in `context`.
#[derive(Serialize, Deserialize, JsonSchema)]
struct MatchSpan {
    start: u64,
    end: u64,
    /// `content` or `filename`.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

fn search(
    source: &RestVault,
    input: SearchInput,
    context: &Context,
) -> Result<Vec<PluginHit>, Failure> {
    let (query, sides) = (path::encode(input.query.as_str()), input.context_length.get());
    let target = format!("/search/simple/?query={query}&contextLength={sides}");
    let empty = RequestBody { media_type: "text/plain", bytes: &[] };
    let vault = source.open_for(context)?;
    let reply = vault.client.send(Method::POST, &target, Some(empty))?;
    let (mut truncated, mut hits) = (reply.is_truncated, Vec::new());
    for hit in best_first(reply, 2 * sides + MATCH_CHARS)? {
        if !vault.shows(&RelativePath::parse(&hit.filename)?, false)? {
            continue;
        }
        if hits.len() == input.limit.get() {
            truncated = true;
            break;
        }
        context.saw(&hit.filename);
        hits.push(hit);
    }
    Ok(hits.into_iter().map(|hit| PluginHit { truncated, ..hit }).collect())
}

/// Plugins before 4.0.0 send the worst first. Only from one that sends the best first are the whole
/// hits at the start of an oversized reply still an answer.
fn best_first(mut reply: PluginReply, context_chars: usize) -> Result<Vec<PluginHit>, PluginError> {
    if reply.status != 200 {
        return Err(reply.error());
    }
    surrogates::repair(&mut reply.bytes);
    let mut all = HitCollector { hits: Vec::new(), context_chars };
    let parsed = serde_json::Deserializer::from_slice(&reply.bytes).deserialize_seq(&mut all);
    let mut hits = all.hits;
    let is_best_first = !hits.is_empty() && hits.is_sorted_by(|a, b| a.score >= b.score);
    match parsed {
        Err(_) if !reply.is_truncated => return Err(PluginError::MalformedReply),
        Err(_) if !is_best_first => return Err(PluginError::TooLarge),
        _ => {}
    }
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(hits)
}

/// Keeps what it has read even if the rest does not parse.
struct HitCollector {
    hits: Vec<PluginHit>,
    context_chars: usize,
}

impl<'de> de::Visitor<'de> for &mut HitCollector {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of hits")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut hits: A) -> Result<(), A::Error> {
        while let Some(hit) = hits.next_element::<PluginHit>()? {
            if path::is_visible(&hit.filename) {
                self.hits.push(shorten(hit, self.context_chars));
            }
        }
        Ok(())
    }
}

fn shorten(mut hit: PluginHit, context_chars: usize) -> PluginHit {
    hit.match_count = hit.matches.len();
    hit.matches.truncate(MATCHES_PER_HIT);
    for PluginMatch { context, .. } in &mut hit.matches {
        // The plugin cuts by UTF-16 unit, which can leave half an emoji at either end.
        *context = context.trim_matches('\u{fffd}').chars().take(context_chars).collect();
    }
    hit
}
