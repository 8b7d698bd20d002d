//! Finds the heading under which an agent adds text, or the place for it.

use crate::{
    EditError,
    headings::{MAX_LEVEL, NAME_FORMS, find, headings, split_query, without_closing_hashes},
    outline::Block,
};

pub struct Section {
    /// Where the next heading starts, or the text ends.
    pub end: usize,
    /// The headings to add there, as Markdown with LF. Empty if the heading exists.
    pub missing: String,
}

pub fn find_section(text: &str, blocks: &[Block], query: &str) -> Result<Section, EditError> {
    let (level, name) = split_query(query)?;
    let headings = headings(text, blocks);
    let end_after = |index: usize, level: usize| {
        let next = headings[index + 1..].iter().find(|next| next.level <= level);
        next.map_or(text.len(), |next| next.start)
    };
    if let Some(index) = find(text, &headings, (level, name), &NAME_FORMS)? {
        return Ok(Section { end: end_after(index, MAX_LEVEL), missing: String::new() });
    }

    // A new child goes under its parent, where the same path will find it next time.
    let separators = name.match_indices('#').map(|(at, _)| at).filter(|&at| at + 1 < name.len());
    for at in separators.take(MAX_LEVEL).collect::<Vec<_>>().into_iter().rev() {
        if is_separator(name, at)
            && let Some(parent) = find(text, &headings, (None, &name[..at]), &NAME_FORMS)?
        {
            let above = headings[parent].level;
            let level = level.unwrap_or_default().max(above + 1);
            let missing = new_headings(&name[at + 1..], level)?;
            return Ok(Section { end: end_after(parent, above), missing });
        }
    }
    Ok(Section { end: text.len(), missing: new_headings(name, level.unwrap_or(2))? })
}

/// The `#` of "C# notes" or "Bug #12" is part of a name.
fn is_separator(path: &str, at: usize) -> bool {
    path[..at].ends_with(|c: char| !c.is_whitespace())
        && path[at + 1..].starts_with(|c: char| !c.is_whitespace() && !"#/,)".contains(c))
}

fn new_headings(path: &str, level: usize) -> Result<String, EditError> {
    let ends = path.match_indices('#').map(|(at, _)| at).filter(|&at| is_separator(path, at));
    let (mut markdown, mut start) = (String::new(), 0);
    for (level, end) in (level..).zip(ends.chain([path.len()])) {
        if level > MAX_LEVEL {
            return Err(EditError::invalid(
                "The heading is missing, and adding it would need more than six levels. Name a \
                 heading that is nested less deeply.",
            ));
        }
        let name = &path[start..end];
        // Markdown drops a last word of hashes, so give it another to drop.
        let closing = if without_closing_hashes(name) == name { "" } else { " #" };
        markdown += &format!("{} {name}{closing}\n", "#".repeat(level));
        start = end + 1;
    }
    Ok(markdown)
}
