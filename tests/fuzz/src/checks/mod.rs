//! What must hold of each parser, beyond that it neither panics nor hangs. Each file is a target.

mod edits;
mod files;
mod frames;
mod growth;
mod http;
mod imports;
mod json;
mod links;
mod notes;
mod origins;
mod paths;
mod privacy;
mod properties;
mod search;
mod text;
mod words;

use std::{env, sync::LazyLock};

use plexus_markdown::lines::with_line_ends;

pub static CHOSEN: LazyLock<fn(&[u8])> =
    LazyLock::new(|| match env::var("FUZZ_TARGET").unwrap_or_default().as_str() {
        "edits" => edits::check,
        "files" => files::check,
        "frames" => frames::check,
        "growth" => growth::check,
        "http" => http::check,
        "imports" => imports::check,
        "json" => json::check,
        "links" => links::check,
        "notes" => notes::check,
        "origins" => origins::check,
        "paths" => paths::check,
        "privacy" => privacy::check,
        "properties" => properties::check,
        "search" => search::check,
        "text" => text::check,
        "words" => words::check,
        other => panic!("there is no fuzz target `{other}`"),
    });

/// The bytes as texts that are parted by `¦`. Missing ones are empty.
fn texts<const N: usize>(bytes: &[u8]) -> Option<[&str; N]> {
    let mut parts = str::from_utf8(bytes).ok()?.splitn(N, '¦');
    Some([(); N].map(|()| parts.next().unwrap_or_default()))
}

/// The text with LF, with CRLF and with CR.
fn with_each_line_end(text: &str) -> [String; 3] {
    ["\n", "\r\n", "\r"].map(|end| with_line_ends(text, end))
}

/// Whether `whole` is `part` with only insertions.
fn is_subsequence<T: PartialEq>(
    mut part: impl Iterator<Item = T>,
    mut whole: impl Iterator<Item = T>,
) -> bool {
    part.all(|item| whole.any(|other| other == item))
}
