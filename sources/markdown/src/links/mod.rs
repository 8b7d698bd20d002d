//! Links between the files of a vault: where they are, where they lead, and how they follow a move.
//!
//! Paths are relative to the root of the vault and separated by `/`.

mod canvas;
mod destination;
mod file_names;
mod keys;
mod markdown;
pub(crate) mod paths;
mod quoting;
mod retarget;
#[cfg(test)]
mod tests;
mod wiki;
mod yaml;

use std::ops::Range;

pub use file_names::{FileNames, Target};
pub use keys::{key_of, link_keys};
pub use retarget::{UnlinkableName, retarget};

use crate::{front_matter, lines::lines};
use quoting::Quoting;

/// A link to a file, which may not exist.
#[derive(Clone, Debug)]
pub struct Link {
    /// From 1.
    pub line: usize,
    range: Range<usize>,
    /// Without the heading, and with all escapes decoded.
    path: Part,
    alias: Option<Part>,
    syntax: Syntax,
    quoting: Quoting,
    in_invalid_yaml: bool,
}

/// A part of a link that a move may change.
#[derive(Clone, Debug)]
struct Part {
    range: Range<usize>,
    value: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Syntax {
    Wiki,
    Markdown(destination::Style),
    /// A canvas names a file by its whole path.
    CanvasPath,
}

impl Link {
    fn new(syntax: Syntax, range: Range<usize>, path: Part, alias: Option<Part>) -> Self {
        Self { line: 0, range, path, alias, syntax, quoting: Quoting::None, in_invalid_yaml: false }
    }

    /// The whole link as it was typed in `text`, where it was found.
    pub fn written<'a>(&self, text: &'a str) -> &'a str {
        text.get(self.range.clone()).unwrap_or_default()
    }

    /// The name or path that it leads to, without any heading.
    pub fn destination(&self) -> &str {
        &self.path.value
    }

    /// Where it starts in the text.
    pub fn offset(&self) -> usize {
        self.range.start
    }

    /// Turns offsets in a piece of a file into offsets in what surrounds it.
    fn map_offsets(mut self, map: impl Fn(usize) -> usize) -> Self {
        let alias = self.alias.as_mut().map(|alias| &mut alias.range);
        for range in [&mut self.range, &mut self.path.range].into_iter().chain(alias) {
            *range = map(range.start)..map(range.end);
        }
        self
    }
}

/// Whether the file is a note or a canvas.
pub fn holds_links(path: &str) -> bool {
    paths::is_note(path) || paths::is_canvas(path)
}

/// In order. URLs, and links to a heading of the same note, are left out.
pub fn find_links(path: &str, text: &str) -> Vec<Link> {
    if !holds_links(path) {
        return Vec::new();
    }
    let mut links = parse(text, paths::is_canvas(path));
    let (mut lines, mut line, mut line_end) = (lines(text), 0, 0);
    for link in &mut links {
        while line_end <= link.range.start
            && let Some(next) = lines.next()
        {
            line += 1;
            line_end += next.len();
        }
        link.line = line;
    }
    links
}

/// In order, without line numbers.
fn parse(text: &str, is_canvas: bool) -> Vec<Link> {
    let mut links = if is_canvas { canvas::find(text) } else { in_note(text) };
    links.sort_by_key(|link| link.range.start);
    links
}

fn in_note(note: &str) -> Vec<Link> {
    let Some(front) = front_matter::find(note) else { return markdown::find(note) };
    let properties = shifted(yaml::find(&note[front.yaml.clone()]), front.yaml.start);
    properties.chain(shifted(markdown::find(&note[front.body..]), front.body)).collect()
}

fn shifted(links: Vec<Link>, by: usize) -> impl Iterator<Item = Link> {
    links.into_iter().map(move |link| link.map_offsets(|at| at + by))
}

/// Whether an odd number of backslashes comes before this offset.
fn is_escaped(text: &str, at: usize) -> bool {
    text[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}
