//! Reads front matter into values, each with its place in the text.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use plexus_kit::format::shorten;
use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput};
use serde_json::{Map, Value};

use super::scalar;
use crate::{
    EditError,
    lines::{is_blank, lines, number_of_line, start_of_line, start_of_next_line},
};

pub const MAX_DEPTH: usize = 32;
pub const MAX_BYTES: usize = 1 << 20;
/// About how many bytes the values may take, since aliases can blow a small note up.
const MAX_WEIGHT: usize = 32 << 20;
const NODE_WEIGHT: usize = 128;
/// Unassigned characters, two bytes long like the braces that they stand in for.
const MASKS: [(&str, &str); 2] = [("{{", "\u{7fb}"), ("}}", "\u{7fc}")];

/// One property. Offsets are within the YAML.
pub struct Entry {
    pub key: String,
    /// Whole lines, without the comments and blank lines that follow.
    pub lines: Range<usize>,
    pub after_colon: usize,
    pub node: Node,
}

pub struct Node {
    pub value: Value,
    pub style: Style,
    pub range: Range<usize>,
    /// Of a list.
    pub items: Vec<Node>,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Style {
    Scalar(ScalarStyle),
    Alias,
    Flow,
    Block,
}

pub fn values(entries: &[Entry]) -> Map<String, Value> {
    entries.iter().map(|entry| (entry.key.clone(), entry.node.value.clone())).collect()
}

pub fn entries(yaml: &str) -> Result<Vec<Entry>, EditError> {
    if yaml.len() > MAX_BYTES {
        return Err(refusal("is larger than 1 MiB"));
    }
    let masked = mask_variables(yaml);
    let mut reader = Reader {
        yaml,
        parser: Parser::new_from_str(&masked),
        offsets: masked.char_indices().map(|(at, _)| at).collect(),
        is_masked: masked != yaml,
        anchors: HashMap::new(),
        weight: 0,
    };
    let mut entries = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(entries.unwrap_or_default()),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (Event::MappingStart(..), range) if entries.is_none() => {
                let pairs = reader.pairs(0)?.0;
                if yaml[range].starts_with('{') && !pairs.is_empty() {
                    return Err(refusal("is written in braces, not with one property to a line"));
                }
                entries = Some(pairs.into_iter().map(|pair| entry(yaml, pair)).collect());
            }
            _ => return Err(refusal("is not a set of `name: value` properties")),
        }
    }
}

fn entry(yaml: &str, (key, key_range, node): (String, Range<usize>, Node)) -> Entry {
    let rest = yaml[key_range.end..].trim_start();
    let after_colon = rest.strip_prefix(':').map_or(key_range.end, |rest| yaml.len() - rest.len());
    let mut end = start_of_next_line(yaml, node.range.end.max(after_colon));
    // An empty item at the end of a list has no text of its own to mark the end.
    let mut at = end;
    for line in lines(&yaml[end..]) {
        at += line.len();
        match line.split_whitespace().next() {
            Some("-") => end = at,
            Some(word) if !word.starts_with('#') => break,
            _ => {}
        }
    }
    Entry { key, lines: start_of_line(yaml, key_range.start)..end, after_colon, node }
}

/// Makes plain text of a template's `{{date}}`, which YAML would take for a mapping.
fn mask_variables(yaml: &str) -> String {
    if MASKS.iter().any(|(_, mask)| yaml.contains(mask)) {
        return yaml.to_owned();
    }
    let mut parts = yaml.split("{{");
    let mut masked = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_name = |name: &str| !name.contains(['{', '}', '\n', '\r']) && !name.contains(": ");
        match part.split_once("}}").filter(|(name, _)| is_name(name)) {
            Some((name, rest)) => masked.extend([MASKS[0].1, name, MASKS[1].1, rest]),
            None => masked.extend(["{{", part]),
        }
    }
    masked
}

fn refusal(cause: &str) -> EditError {
    EditError::invalid(format!(
        "The note's front matter {cause}. Read the note, and change the front matter by replacing \
         its text."
    ))
}

type Pairs = Vec<(String, Range<usize>, Node)>;

struct Reader<'a> {
    yaml: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The byte offset of each character, which is what the parser counts.
    offsets: Vec<usize>,
    is_masked: bool,
    anchors: HashMap<usize, (Value, usize)>,
    weight: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), EditError> {
        match self.parser.next() {
            Some(Ok((event, Span { start, end }))) => {
                let start = self.offset(start.index());
                Ok((event, start..self.offset(end.index()).max(start)))
            }
            Some(Err(error)) => {
                let at = self.offset(error.marker().index());
                Err(self.refusal_at(at, "is not valid YAML", &shorten(error.info(), 200)))
            }
            None => Err(refusal("is not valid YAML")),
        }
    }

    fn offset(&self, index: usize) -> usize {
        self.offsets.get(index).copied().unwrap_or(self.yaml.len())
    }

    fn refusal_at(&self, at: usize, cause: &str, detail: &str) -> EditError {
        let at = at.min(self.yaml.trim_end().len());
        let line = lines(&self.yaml[start_of_line(self.yaml, at)..]).next().unwrap_or_default();
        // The opening dashes are line 1.
        let (number, line) = (number_of_line(self.yaml, at) + 1, shorten(line.trim_end(), 500));
        refusal(cause).with_excerpt(format!("The problem is: {detail}.\nLine {number}: {line}"))
    }

    /// The rest of a mapping, and the range of the event that ends it.
    fn pairs(&mut self, depth: usize) -> Result<(Pairs, Range<usize>), EditError> {
        let (mut pairs, mut seen) = (Vec::new(), HashSet::new());
        loop {
            let key = match self.next()? {
                (Event::MappingEnd, range) => return Ok((pairs, range)),
                event => self.node(event, depth + 1)?,
            };
            let name = match key.value {
                Value::String(name) => name,
                _ => self.yaml[key.range.clone()].to_owned(),
            };
            if !seen.insert(name.clone()) {
                let at = key.range.start;
                return Err(self.refusal_at(at, "has the same key twice", "a repeated key"));
            }
            let event = self.next()?;
            pairs.push((name, key.range, self.node(event, depth + 1)?));
        }
    }

    /// A node with no text of its own has the range `0..0`.
    fn node(&mut self, event: (Event<'a>, Range<usize>), depth: usize) -> Result<Node, EditError> {
        let (event, mut range) = event;
        let weight_before = self.weight;
        self.add_weight(NODE_WEIGHT)?;
        if depth > MAX_DEPTH + 1 {
            return Err(refusal("is nested too deeply"));
        }
        let source = &self.yaml[range.clone()];
        let mut style = if source.starts_with(['[', '{']) { Style::Flow } else { Style::Block };
        let mut items = Vec::new();
        let (value, anchor) = match event {
            Event::Scalar(text, scalar_style, anchor, tag) => {
                self.add_weight(text.len())?;
                style = Style::Scalar(scalar_style);
                range.end = range.start + scalar::length(source, scalar_style);
                let is_plain = scalar_style == ScalarStyle::Plain;
                if is_blank(source)
                    || (is_plain && text.is_empty())
                    || (is_plain && text == "~" && source != "~")
                {
                    range = 0..0;
                }
                let masks = MASKS.iter().filter(|_| self.is_masked);
                let text = masks.fold(text.into_owned(), |text, (to, from)| text.replace(from, to));
                let is_typed = is_plain && tag.is_none_or(|tag| tag.suffix != "str");
                (if is_typed { scalar::read_plain(&text) } else { Value::String(text) }, anchor)
            }
            Event::Alias(anchor) => {
                style = Style::Alias;
                let target = self.anchors.get(&anchor).cloned();
                let (value, weight) = target.ok_or_else(|| refusal("has an alias of itself"))?;
                self.add_weight(weight)?;
                (value, 0)
            }
            Event::SequenceStart(anchor, _) => {
                let closing = loop {
                    match self.next()? {
                        (Event::SequenceEnd, closing) => break closing,
                        event => items.push(self.node(event, depth + 1)?),
                    }
                };
                range.end = self.end(style, closing, items.iter().map(|item| item.range.end));
                (items.iter().map(|item| item.value.clone()).collect(), anchor)
            }
            Event::MappingStart(anchor, _) => {
                let (pairs, closing) = self.pairs(depth)?;
                let ends = pairs.iter().map(|(_, key, node)| key.end.max(node.range.end));
                range.end = self.end(style, closing, ends);
                (pairs.into_iter().map(|(key, _, node)| (key, node.value)).collect(), anchor)
            }
            _ => return Err(refusal("is not valid YAML")),
        };
        if anchor != 0 {
            let weight = self.weight - weight_before;
            self.add_weight(weight)?;
            self.anchors.insert(anchor, (Value::clone(&value), weight));
        }
        range.start = range.start.min(range.end);
        Ok(Node { value, style, range, items })
    }

    /// Where a list or a mapping ends: at its bracket, or else with its last child.
    fn end(&self, style: Style, closing: Range<usize>, ends: impl Iterator<Item = usize>) -> usize {
        if style == Style::Flow && self.yaml[closing.start..].starts_with([']', '}']) {
            closing.start + 1
        } else {
            ends.max().unwrap_or_default()
        }
    }

    fn add_weight(&mut self, weight: usize) -> Result<(), EditError> {
        self.weight += weight;
        if self.weight > MAX_WEIGHT { Err(refusal("has too many values")) } else { Ok(()) }
    }
}
