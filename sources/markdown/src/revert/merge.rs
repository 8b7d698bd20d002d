//! Merges by lines, and by words where both sides changed the same lines. The base is the agent's
//! text: one diff leads back to the old text, and the other on to the person's.

use std::{collections::HashSet, ops::Range, time::Instant};

use super::hunks::{Diff, Hunk};
use crate::lines::{is_blank, line_end, lines, split_end};

/// Bounds the memory that lines or words take.
const MAX_ITEMS: usize = 2_000_000;

pub fn merge(old: &str, new: &str, current: &str, deadline: Instant) -> Option<String> {
    let end = line_end(if current.contains(['\n', '\r']) { current } else { old });
    let is_converted = new.contains(['\n', '\r']) && line_end(new) != end;
    let old_lines = Items::lines(old, end, is_converted)?;
    let new_lines = Items::lines(new, end, false)?;
    let current_lines = Items::lines(current, end, false)?;
    let mut undo = Diff::new(&new_lines.texts, &old_lines.texts, deadline)?;
    let mut typed = Diff::new(&new_lines.texts, &current_lines.texts, deadline)?;
    let (base, side) = (undo.base, undo.side);
    undo.slide_until(|hunk| {
        is_undone(hunk, base, side, &typed, deadline) || !overlaps_any(hunk, &typed)
    });
    let (done, pending): (Vec<Hunk>, Vec<Hunk>) =
        undo.hunks.iter().cloned().partition(|hunk| is_undone(hunk, base, side, &typed, deadline));
    if pending.is_empty() && !done.is_empty() {
        return Some(current.to_owned());
    }
    let done = Diff { base, side, hunks: done };
    undo.hunks = pending;
    typed.slide_until(|hunk| !overlaps_any(hunk, &undo) || overlaps_any(hunk, &done));

    let (mut merged, mut copied) = (String::new(), 0);
    for region in regions(&undo.hunks, &typed.hunks) {
        join(&mut merged, current_lines.parts(copied..region.current.start));
        copied = region.current.end;
        if let ([hunk], true) = (region.undo, region.is_untouched) {
            join(&mut merged, old_lines.parts(hunk.side.clone()));
            continue;
        }
        let (mut undone, mut at) = (Vec::new(), region.base.start);
        for hunk in region.undo {
            undone.extend(
                new_lines.pairs(at..hunk.base.start).chain(old_lines.pairs(hunk.side.clone())),
            );
            at = hunk.base.end;
        }
        undone.extend(new_lines.pairs(at..region.base.end));
        let words = merge_words(
            &Items::words(undone.into_iter())?,
            &Items::words(new_lines.pairs(region.base))?,
            &Items::words(current_lines.pairs(region.current))?,
            deadline,
        )?;
        join(&mut merged, [&*words]);
    }
    join(&mut merged, current_lines.parts(copied..current_lines.texts.len()));

    // Every line has an end by now. The last keeps it unless the side that decides had none.
    let is_open = |text: &str| !text.is_empty() && !text.ends_with(['\n', '\r']);
    let typed_last = typed
        .hunks
        .last()
        .is_some_and(|hunk| !hunk.side.is_empty() && hunk.side.end == current_lines.texts.len());
    let decides = if typed_last || is_open(new) != is_open(current) { current } else { old };
    if is_open(decides)
        && let Some((last, end)) = lines(&merged).last().map(split_end)
        && !last.is_empty()
    {
        merged.truncate(merged.len() - end.len());
    }
    (Instant::now() < deadline).then_some(merged)
}

/// An empty line that ends in LF gets CRLF after a lone CR, with which the LF would make one line end.
fn join<'a>(text: &mut String, parts: impl IntoIterator<Item = &'a str>) {
    for part in parts {
        text.extend((text.ends_with('\r') && part.starts_with('\n')).then_some('\r'));
        text.push_str(part);
    }
}

fn overlaps_any(hunk: &Hunk, diff: &Diff) -> bool {
    diff.near(&hunk.base).iter().any(|other| other.overlaps(&hunk.base))
}

/// Whether the person has taken this hunk back, alone or as part of a larger change.
fn is_undone(hunk: &Hunk, base: &[&str], old: &[&str], typed: &Diff, deadline: Instant) -> bool {
    let (added, restored) = (&base[hunk.base.clone()], &old[hunk.side.clone()]);
    let covers =
        |other: &&Hunk| other.base.start <= hunk.base.start && hunk.base.end <= other.base.end;
    typed.near(&hunk.base).iter().filter(covers).any(|other| {
        let theirs = &typed.side[other.side.clone()];
        if theirs == restored && (other.base == hunk.base || restored.is_empty()) {
            return true;
        }
        if restored.iter().all(|line| is_blank(line)) || Instant::now() > deadline {
            return false;
        }
        let theirs: HashSet<&str> = theirs.iter().copied().collect();
        restored.iter().all(|line| theirs.contains(line))
            && added.iter().all(|line| !theirs.contains(line) || is_blank(line))
    })
}

/// Hunks to undo, with the hunks of the person's that overlap them.
struct Region<'a> {
    undo: &'a [Hunk],
    base: Range<usize>,
    current: Range<usize>,
    is_untouched: bool,
}

fn regions<'a>(mut undo: &'a [Hunk], typed: &[Hunk]) -> Vec<Region<'a>> {
    let (mut regions, mut typed) = (Vec::new(), typed.iter().peekable());
    // The end of the person's last hunk, which ties offsets in the base to theirs.
    let mut anchor = (0, 0);
    while let Some(first) = undo.first() {
        let mut base = first.base.clone();
        // Where both insert at one place, the old lines go first.
        let is_before =
            |hunk: &&Hunk| hunk.base.end <= base.start && !(base.is_empty() && hunk.base == base);
        while let Some(hunk) = typed.next_if(is_before) {
            anchor = (hunk.base.end, hunk.side.end);
        }
        let (before, mut count, mut is_untouched) = (anchor, 1, true);
        loop {
            let hunk = if let Some(hunk) = typed.next_if(|hunk| hunk.overlaps(&base)) {
                (anchor, is_untouched) = ((hunk.base.end, hunk.side.end), false);
                hunk
            } else if let Some(hunk) = undo.get(count).filter(|hunk| hunk.overlaps(&base)) {
                count += 1;
                hunk
            } else {
                break;
            };
            base = base.start.min(hunk.base.start)..base.end.max(hunk.base.end);
        }
        let current = before.1 + (base.start - before.0)..anchor.1 + (base.end - anchor.0);
        regions.push(Region { undo: &undo[..count], base, current, is_untouched });
        undo = &undo[count..];
    }
    regions
}

/// Here changes that touch conflict too.
fn merge_words(old: &Items, new: &Items, current: &Items, deadline: Instant) -> Option<String> {
    let undo = Diff::new(&new.texts, &old.texts, deadline)?;
    let typed = Diff::new(&new.texts, &current.texts, deadline)?;
    let mut pending = Vec::new();
    for hunk in &undo.hunks {
        match typed.near(&hunk.base) {
            [] => pending.push(hunk.clone()),
            [same]
                if same.base == hunk.base
                    && typed.side[same.side.clone()] == undo.side[hunk.side.clone()] => {}
            _ => return None,
        }
    }
    let (mut merged, mut copied) = (String::new(), 0);
    for region in regions(&pending, &typed.hunks) {
        join(&mut merged, current.parts(copied..region.current.start));
        join(&mut merged, region.undo.iter().flat_map(|hunk| old.parts(hunk.side.clone())));
        copied = region.current.end;
    }
    join(&mut merged, current.parts(copied..current.texts.len()));
    // A merge that lost the region's last line end would join two lines.
    (merged.is_empty() || merged.ends_with(['\n', '\r'])).then_some(merged)
}

/// Lines or words. Only `texts` are compared; among words, a line end is an empty text.
#[derive(Default)]
struct Items<'a> {
    texts: Vec<&'a str>,
    ends: Vec<&'a str>,
}

impl<'a> Items<'a> {
    /// A line gets `end` if it has none, or if `convert` is set.
    fn lines(text: &'a str, end: &'a str, convert: bool) -> Option<Self> {
        let with_end = |(line, own): (&'a str, &'a str)| {
            (line, if convert || own.is_empty() { end } else { own })
        };
        Self::collect(lines(text).map(split_end).map(with_end))
    }

    fn words(lines: impl Iterator<Item = (&'a str, &'a str)>) -> Option<Self> {
        Self::collect(
            lines.flat_map(|(line, end)| words(line).map(|word| (word, "")).chain([("", end)])),
        )
    }

    fn collect(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Option<Self> {
        let (texts, ends): (Vec<_>, _) = pairs.take(MAX_ITEMS + 1).unzip();
        (texts.len() <= MAX_ITEMS).then_some(Self { texts, ends })
    }

    fn pairs(&self, range: Range<usize>) -> impl Iterator<Item = (&'a str, &'a str)> {
        range.map(|index| (self.texts[index], self.ends[index]))
    }

    fn parts(&self, range: Range<usize>) -> impl Iterator<Item = &'a str> {
        self.pairs(range).flat_map(|(text, end)| [text, end])
    }
}

/// Only spaces, commas and brackets split words, so that no date or address is made of two
/// people's halves. Chinese and Japanese have no spaces, so each character is a word.
fn words(mut rest: &str) -> impl Iterator<Item = &str> {
    let stands_alone = |c: char| {
        c.is_whitespace()
            || matches!(c, ',' | '[' | ']' | '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ff65}')
    };
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let word;
        (word, rest) =
            rest.split_at(rest.find(stands_alone).unwrap_or(rest.len()).max(first.len_utf8()));
        Some(word)
    })
}
