//! What an agent is shown of the note when its text matches nowhere, or more than once.

use std::ops::Range;

use plexus_kit::format::shorten;

use crate::{
    error::EXCERPT_CHARS,
    lines::{lines, number_of_line, split_end, start_of_line},
};

pub const MAX_MATCHES: usize = 20;

pub fn matches(text: &str, shown: &[Range<usize>], more: usize) -> String {
    let width = EXCERPT_CHARS / shown.len().max(1) - "\nLine 1000: ……".len();
    let mut excerpt = "The matches start on these lines.".to_owned();
    let (mut counted, mut number) = (0, 1);
    for found in shown {
        let start = start_of_line(text, found.start);
        number += lines(&text[counted..start]).count();
        counted = start;
        let line = lines(&text[start..]).next().unwrap_or_default();
        excerpt += &numbered(number, line, found.start - start, width);
    }
    match more {
        0 => excerpt,
        1 => excerpt + "\nThere is 1 more.",
        _ => format!("{excerpt}\nThere are {more} more."),
    }
}

/// The lines most like `old`, if any are much like it.
pub fn nearest(text: &str, old: &str) -> Option<String> {
    let found = most_similar(text, old)?;
    let mut excerpt = "This is the nearest text. Compare its spaces, tabs and quotes.".to_owned();
    let mut start = start_of_line(text, found.start);
    for (number, line) in (number_of_line(text, start)..).zip(lines(&text[start..])) {
        let room = EXCERPT_CHARS.saturating_sub(excerpt.chars().count());
        if start >= found.end || room < 80 {
            break;
        }
        excerpt += &numbered(number, line, found.start.saturating_sub(start), room);
        start += line.len();
    }
    Some(excerpt)
}

/// A line longer than `width` is cut to the part around `at`.
fn numbered(number: usize, line: &str, at: usize, width: usize) -> String {
    let line = split_end(line).0;
    let is_long = line.chars().nth(width).is_some();
    let before = line[..at.min(line.len())].char_indices().nth_back(width / 3);
    match before.filter(|&(start, _)| is_long && start > 0) {
        Some((start, _)) => format!("\nLine {number}: …{}", shorten(&line[start..], width)),
        None => format!("\nLine {number}: {}", shorten(line, width)),
    }
}

/// Slides a window as long as `old` over the text, and counts the trigrams that the two share.
fn most_similar(text: &str, old: &str) -> Option<Range<usize>> {
    let mut missing = vec![0_i64; 1 << 16];
    let length = trigrams(old).inspect(|&(_, hash)| missing[hash] += 1).count();
    let wanted = missing.clone();
    let mut leaving = trigrams(text);
    let (mut shared, mut best, mut best_start) = (0, 0, 0);
    for (index, (_, hash)) in trigrams(text).enumerate() {
        shared += usize::from(missing[hash] > 0);
        missing[hash] -= 1;
        if index >= length {
            let (_, hash) = leaving.next()?;
            missing[hash] += 1;
            shared -= usize::from(missing[hash] > 0);
        }
        if shared > best {
            (best, best_start) = (shared, (index + 1).saturating_sub(length));
        }
    }
    if best * 3 < length {
        return None;
    }
    let window = trigrams(text).skip(best_start).take(length);
    let hits = window.filter(|&(_, hash)| wanted[hash] > 0).map(|(range, _)| range);
    hits.reduce(|first, last| first.start..last.end)
}

/// Each run of three characters as a 16-bit hash, ignoring white space, case and typography.
fn trigrams(text: &str) -> impl Iterator<Item = (Range<usize>, usize)> {
    let mut last = [(0, 0_u32); 3];
    let visible = text.char_indices().filter(|(_, c)| !c.is_whitespace());
    let all = visible.map(move |(at, c)| {
        let plain = match c {
            '\u{2018}' | '\u{2019}' => '\'',
            '\u{201c}' | '\u{201d}' => '"',
            '\u{2010}'..='\u{2015}' => '-',
            _ => c.to_lowercase().next().unwrap_or(c),
        };
        last = [last[1], last[2], (at, plain.into())];
        let hash = last.iter().fold(0_u32, |hash, (_, c)| (hash ^ c).wrapping_mul(0x9e37_79b1));
        (last[0].0..at + c.len_utf8(), (hash >> 16) as usize)
    });
    all.enumerate().filter(|(index, _)| *index >= 2).map(|(_, trigram)| trigram)
}
