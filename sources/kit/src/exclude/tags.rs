//! A note's tags, by Obsidian's rules: in its front matter, and in its text outside code.

use std::{cell::LazyCell, ops::Range};

use plexus_protocol::exclusion::is_tag_char;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use saphyr_parser::Event as YamlEvent;

use crate::{
    commonmark::{OPTIONS, without_lone_carriage_returns},
    fold::fold_case,
};

/// The tags without their `#`, or `None` if the front matter cannot be parsed.
pub fn of(note: &str) -> Option<Vec<String>> {
    let mut tags = in_front_matter(note)?;
    tags.extend(in_text(note).map(String::from));
    Some(tags)
}

/// Whether the note has one of these folded tags or one nested in it, or its tags cannot be told.
pub(super) fn may_have_any(note: &str, excluded: &[&str]) -> bool {
    let is_excluded = |tag: &str| is_any_of(tag, excluded);
    // Finding the code takes far longer than finding the tags, and is seldom needed.
    in_front_matter(note).is_none_or(|tags| tags.iter().any(|tag| is_excluded(tag)))
        || (hashtags(note).any(|(_, tag)| is_excluded(tag)) && in_text(note).any(is_excluded))
}

/// Whether it is one of these folded tags, or nested in one.
pub fn is_any_of(tag: &str, names: &[&str]) -> bool {
    let tag = fold_case(tag);
    // What follows may be a nested tag, or a mark such as `。` that Obsidian takes into the name.
    let ends = |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || "_-".contains(c));
    names.iter().any(|name| tag.strip_prefix(name).is_some_and(ends))
}

/// The front matter counts as text too: to YAML, `tags: #health` is a comment.
fn in_text(note: &str) -> impl Iterator<Item = &str> {
    let code = LazyCell::new(|| code_ranges(note));
    let is_code = move |at: usize| {
        code.get(code.partition_point(|range| range.end <= at)).is_some_and(|r| r.contains(&at))
    };
    hashtags(note).filter(move |&(at, _)| !is_code(at)).map(|(_, tag)| tag)
}

/// Each with its offset. The `#` of an address, an entity or a link to a heading starts none.
fn hashtags(note: &str) -> impl Iterator<Item = (usize, &str)> {
    memchr::memchr_iter(b'#', note.as_bytes()).filter_map(|at| {
        let (before, after) = (&note[..at], &note[at + 1..]);
        let is_joined = before.ends_with(|c: char| c.is_alphanumeric() || "/\\&#".contains(c))
            || before.ends_with("[[")
            || before.ends_with("](");
        let name = after.split(|c| !is_tag_char(c)).next().unwrap_or_default();
        // A closing `_` is emphasis if one opened it.
        let name = if before.ends_with('_') { name.trim_end_matches('_') } else { name };
        (!is_joined && !name.bytes().all(|byte| byte.is_ascii_digit())).then_some((at, name))
    })
}

/// In order. An indented block is not counted, since people indent text by accident.
fn code_ranges(note: &str) -> Vec<Range<usize>> {
    let start = front_matter(note).map_or(0, |(_, body)| note.len() - body.len());
    let body = without_lone_carriage_returns(&note[start..]);
    let code = Parser::new_ext(&body, OPTIONS).into_offset_iter().filter(|(event, _)| {
        matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))))
    });
    code.map(|(_, range)| start + range.start..start + range.end).collect()
}

/// The YAML, and the text after it.
fn front_matter(note: &str) -> Option<(&str, &str)> {
    let rest = after_opening_line(note)?;
    let mut end = 0;
    let closing = rest.split_inclusive(['\n', '\r']).find(|line| {
        end += line.len();
        line.trim_end() == "---"
    })?;
    Some((&rest[..end - closing.len()], &rest[end..]))
}

fn after_opening_line(note: &str) -> Option<&str> {
    let rest = note.trim_start_matches('\u{feff}').trim_start().strip_prefix("---")?;
    let (rest_of_line, after) = rest.split_once(['\n', '\r'])?;
    rest_of_line.trim().is_empty().then_some(after)
}

fn in_front_matter(note: &str) -> Option<Vec<String>> {
    let names_tags = |text: &str| {
        let mut keys = text.split(['\n', '\r']).filter_map(|line| line.split_once(':'));
        keys.any(|(key, _)| is_tags_key(key.trim()))
    };
    match (front_matter(note), after_opening_line(note)) {
        (Some((yaml, _)), _) => {
            // `tags:health`, with no space, can be valid YAML and yet no key.
            let mut keys = yaml.split(['\n', '\r']).filter_map(|line| line.split_once(':'));
            let lacks_space = |value: &str| value.starts_with(|c: char| !c.is_whitespace());
            parse_yaml(yaml)
                .filter(|_| !keys.any(|(key, rest)| is_tags_key(key) && lacks_space(rest)))
        }
        // Front matter that was never closed, and not just a horizontal rule.
        (None, Some(rest)) if names_tags(rest) => None,
        (None, None)
            if note.trim_start_matches('\u{feff}').starts_with("<<<<<<<") && names_tags(note) =>
        {
            None
        }
        (None, _) => Some(Vec::new()),
    }
}

fn is_tags_key(key: &str) -> bool {
    key.eq_ignore_ascii_case("tags") || key.eq_ignore_ascii_case("tag")
}

/// Events are read, and no tree is built, so that aliases cannot blow a small note up.
fn parse_yaml(yaml: &str) -> Option<Vec<String>> {
    let (mut tags, mut depth, mut is_key, mut in_tags) = (Vec::new(), 0, true, false);
    for event in saphyr_parser::Parser::new_from_str(yaml) {
        match event.ok()?.0 {
            YamlEvent::MappingStart(..) | YamlEvent::SequenceStart(..) => {
                depth += 1;
                continue;
            }
            YamlEvent::MappingEnd | YamlEvent::SequenceEnd => depth -= 1,
            YamlEvent::Alias(_) if in_tags => return None,
            YamlEvent::Scalar(key, ..) if depth == 1 && is_key => in_tags = is_tags_key(&key),
            YamlEvent::Scalar(value, ..) if in_tags => {
                let names = value.split(|c| !is_tag_char(c)).filter(|name| !name.is_empty());
                tags.extend(names.map(String::from));
            }
            YamlEvent::Scalar(..) | YamlEvent::Alias(_) => {}
            _ => continue,
        }
        // A whole key or value of the top mapping has passed.
        if depth == 1 {
            in_tags &= is_key;
            is_key = !is_key;
        }
    }
    Some(tags)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_is_found_however_people_write_it() {
        for note in [
            "#health",
            "Text, then #HEALTH.",
            "- [ ] call **#health/teeth**",
            "_#health_",
            "(#health)",
            "\u{65e5}\u{8a18} #health\u{3002}",
            "%% #health %%",
            "Text\n\n\t#health",
            "`code` #health `more`",
            "---\ntags: [work, Health]\n---\n",
            "\u{feff}---\r\ntitle: A\r\nTags:\r\n  - \"#health\"\r\n---\r\nText",
            "---\rtag: work, health\r---",
            "\n--- \nlist: [a, {b: c}]\ntags: work health\n---",
            "---\ntags: #health\n---",
            "---\u{a0}\ntags: health\n---",
            "```\rcode\r```\r#health",
            "| Sign | Use |\n|---|---|\n| ` | #health |\n| ` | Code |",
            "---\nsign: '`'\n---\n#health `",
        ] {
            assert!(may_have_any(note, &["health"]), "{note:?}");
            assert!(of(note).is_some(), "{note:?}");
        }
    }

    #[test]
    fn what_only_looks_like_the_tag_is_not_it() {
        for note in [
            "# health",
            "#healthy #health-care #mental/health health",
            "https://a.example/#health and a.html#health, \\#health",
            "[[#health]] [[Note#health]] [see](#health)",
            "`#health`\n\n```css\n#health {}\n```",
            "---\ntitle: health\nother:\n  tags: [health]\ntags:\ncreated: {{date}}\n---",
            "---\ntitle: tags\nhealth: 1\n---",
            "---\n---\nText",
            "---\nA rule, and then text: health",
        ] {
            assert!(!may_have_any(note, &["health"]), "{note:?}");
        }
    }

    #[test]
    fn front_matter_that_cannot_be_parsed_may_hold_any_tag() {
        for note in [
            "---\ntags: [work\n---",
            "---\ntitle: a: b\n---",
            "---\ntags: [work]\nText with no closing line",
            "---\nmine: &mine [health]\ntags: *mine\n---",
            "---\ntags:health\n---",
            "<<<<<<< HEAD\n---\ntags: [health]\n---\n=======\nText\n>>>>>>> laptop",
        ] {
            assert_eq!(of(note), None, "{note:?}");
            assert!(may_have_any(note, &["health"]), "{note:?}");
        }
    }
}
