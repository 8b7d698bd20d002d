//! The top-level blocks of Markdown text.

use std::ops::Range;

use plexus_kit::commonmark::{OPTIONS, without_lone_carriage_returns};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::lines::{lines, start_of_line};

pub struct Block {
    pub kind: Kind,
    /// From the start of its first line.
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Kind {
    Heading(usize),
    Paragraph,
    List,
    Table,
    FencedCode,
    Rule,
    Other,
}

/// The blocks from `start` on.
pub fn blocks(text: &str, start: usize) -> Vec<Block> {
    let source = without_lone_carriage_returns(&text[start..]);
    let (mut blocks, mut depth) = (Vec::new(), 0);
    for (event, range) in Parser::new_ext(&source, OPTIONS).into_offset_iter() {
        if depth == 0 {
            let range = start + start_of_line(&source, range.start)..start + range.end;
            blocks.push(Block { kind: kind(&event), range });
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    blocks
}

fn kind(event: &Event) -> Kind {
    match event {
        Event::Start(Tag::Heading { level, .. }) => Kind::Heading(*level as usize),
        Event::Start(Tag::Paragraph) => Kind::Paragraph,
        Event::Start(Tag::List(_)) => Kind::List,
        Event::Start(Tag::Table(_)) => Kind::Table,
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => Kind::FencedCode,
        Event::Rule => Kind::Rule,
        _ => Kind::Other,
    }
}

impl Block {
    /// The fence that would close this block, if it is code that was left open.
    pub fn missing_fence<'a>(&self, text: &'a str) -> Option<&'a str> {
        let mut lines = lines(&text[self.range.clone()]);
        let opening = lines.next().filter(|_| self.kind == Kind::FencedCode)?.trim_start();
        let mark = opening.chars().next()?;
        let fence = &opening[..opening.len() - opening.trim_start_matches(mark).len()];
        let is_closed = lines.last().is_some_and(|line| {
            let marks = line.trim_start_matches(' ');
            line.len() - marks.len() < 4
                && marks.starts_with(fence)
                && marks.trim_start_matches(mark).trim().is_empty()
        });
        (!is_closed).then_some(fence)
    }
}
