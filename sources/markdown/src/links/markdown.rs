//! The links in Markdown text. Those in `%%` comments count, as they do in Obsidian.

use std::ops::Range;

use plexus_kit::commonmark::{OPTIONS, without_lone_carriage_returns};
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::{Link, Part, Syntax, destination, is_escaped, wiki};

/// Longer text is no file's name, and nested images would each copy it.
const MAX_ALIAS_BYTES: usize = 512;

/// In no order.
pub fn find(text: &str) -> Vec<Link> {
    if !(may_have_inline_links(text) || text.contains("]:")) {
        return Vec::new();
    }
    let text = without_lone_carriage_returns(text);
    let parser = Parser::new_ext(&text, OPTIONS);
    let definitions = parser.reference_definitions().iter();
    let mut links: Vec<_> =
        definitions.filter_map(|(_, found)| definition(&text, found.span.clone())).collect();
    links.extend(inline_links(&text, parser));
    links
}

/// For the value of a property, which defines no references.
pub fn find_inline(text: &str) -> Vec<Link> {
    if !may_have_inline_links(text) {
        return Vec::new();
    }
    let text = without_lone_carriage_returns(text);
    inline_links(&text, Parser::new_ext(&text, OPTIONS))
}

pub fn count_formulas(text: &str) -> usize {
    let events = Parser::new_ext(text, OPTIONS | Options::ENABLE_MATH);
    events.filter(|event| matches!(event, Event::InlineMath(_) | Event::DisplayMath(_))).count()
}

fn may_have_inline_links(text: &str) -> bool {
    text.contains("[[") || text.contains("](")
}

fn inline_links(text: &str, parser: Parser) -> Vec<Link> {
    // Where brackets make no wiki link, in order.
    let mut verbatim: Vec<Range<usize>> = Vec::new();
    let (mut links, mut open_links, mut list_depth) = (Vec::new(), Vec::new(), 0);
    // The parser does not tell where a link's text ends, only where the last thing in it does.
    let mut last_end = 0;
    for (event, range) in parser.into_offset_iter() {
        match event {
            Event::Start(Tag::Link { link_type, .. } | Tag::Image { link_type, .. }) => {
                open_links.push(link_type);
                last_end = range.start;
                continue;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => match open_links.pop() {
                Some(LinkType::Inline) => {
                    if let Some(at) = text.get(last_end..range.end).and_then(|end| end.find("](")) {
                        links.extend(inline_link(text, range.clone(), last_end + at));
                        verbatim.push(last_end + at + 1..range.end);
                    }
                }
                Some(LinkType::Autolink) => verbatim.push(range.clone()),
                _ => {}
            },
            Event::Start(Tag::List(_)) => list_depth += 1,
            Event::End(TagEnd::List(_)) => list_depth -= 1,
            // An item that was indented by a tab too many is not meant as code.
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
                if list_depth > 0 && text[range.clone()].trim_start().starts_with("- ") => {}
            Event::Start(Tag::HtmlBlock) if !is_verbatim_html(&text[range.clone()]) => {}
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock)
            | Event::Code(_)
            | Event::InlineHtml(_) => verbatim.push(range.clone()),
            _ => {}
        }
        last_end = range.end;
    }
    let is_verbatim = |at: usize| {
        let next = verbatim.get(verbatim.partition_point(|range| range.end <= at));
        next.is_some_and(|range| range.contains(&at))
    };
    let outside = |link: &Link| !is_verbatim(link.range.start) && !is_verbatim(link.range.end - 1);
    let wiki_links = wiki::find(text).into_iter().filter(outside);
    links.extend(wiki_links.map(|link| wiki::with_embed_mark(link, text)));
    links
}

fn is_verbatim_html(block: &str) -> bool {
    let starts = ["<!--", "<pre", "<code", "<script", "<style"];
    starts.iter().any(|start| block.trim_start().starts_with(start))
}

fn inline_link(text: &str, range: Range<usize>, text_end: usize) -> Option<Link> {
    let (path, style) = destination::read(text, destination::locate(text, text_end + 2))?;
    let text_start = range.start + if text[range.start..].starts_with('!') { 2 } else { 1 };
    let alias = text.get(text_start..text_end).filter(|alias| alias.len() <= MAX_ALIAS_BYTES);
    let alias = alias
        .map(|alias| Part { range: text_start..text_end, value: destination::unescape(alias) });
    Some(Link::new(Syntax::Markdown(style), range, path, alias))
}

fn definition(text: &str, range: Range<usize>) -> Option<Link> {
    let written = &text[range.clone()];
    let (label_end, _) = written.match_indices("]:").find(|&(at, _)| !is_escaped(written, at))?;
    let (path, style) =
        destination::read(text, destination::locate(text, range.start + label_end + 2))?;
    // `[source]: [[Note]]` is meant as a wiki link.
    let is_wiki_link = text[path.range.clone()].contains("[[");
    (!is_wiki_link).then(|| Link::new(Syntax::Markdown(style), range, path, None))
}
