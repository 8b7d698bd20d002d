//! Where a match only looks like `old`, the note keeps its own quotes, dashes and spaces in all that
//! `old` and `new` share.

use std::{iter, ops::Range};

use plexus_kit::look_alike::{composed, plain, plain_form};
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::search::is_stable;
use crate::{EditError, lines::with_line_ends};

/// Of `old` and `new` together, since comparing them may take quadratic time. A deadline would let a
/// run differ from its preview.
const MAX_TOKENS: usize = 20_000;

/// Both texts have LF.
pub struct SharedText {
    old: String,
    new: String,
    /// In order: a range of `old`, and where `new` has the same text.
    runs: Vec<(Range<usize>, usize)>,
}

impl SharedText {
    pub fn of(old: &str, new: &str) -> Result<Self, EditError> {
        let (old, new) = (with_line_ends(old, "\n"), with_line_ends(new, "\n"));
        let (from, to) = (tokens(&old), tokens(&new));
        if from.len() + to.len() > MAX_TOKENS {
            return Err(EditError::invalid(
                "The file has other quotes, dashes or spaces than the text to replace, and the edit \
                 is too long to keep them. Quote the text exactly, or make several smaller edits.",
            ));
        }
        let (old_at, new_at) = (offsets(&from), offsets(&to));
        let run = |op| match op {
            DiffOp::Equal { old_index, new_index, len } => {
                Some((old_at[old_index]..old_at[old_index + len], new_at[new_index]))
            }
            _ => None,
        };
        let runs = capture_diff_slices(Algorithm::Myers, &from, &to).into_iter().filter_map(run);
        Ok(Self { runs: runs.collect(), old, new })
    }

    /// `new`, for the match `found`.
    pub fn spelled_as_in(&self, found: &str) -> String {
        let found = with_line_ends(found, "\n");
        let (mut result, mut copied) = (String::new(), 0);
        for (typed, own) in differences(&self.old, &found) {
            let run = self.runs.get(self.runs.partition_point(|(run, _)| run.end < typed.end));
            if let Some((run, in_new)) = run.filter(|(run, _)| run.start <= typed.start) {
                let start = in_new + (typed.start - run.start);
                result.extend([&self.new[copied..start], own]);
                copied = start + typed.len();
            }
        }
        result + &self.new[copied..]
    }
}

/// Each shortest part of `old` that `found` spells otherwise, with that spelling.
fn differences<'a>(old: &str, found: &'a str) -> Vec<(Range<usize>, &'a str)> {
    let normal = |text: &str| composed(&plain(text));
    let (mut typed, mut own) = (letters(old), letters(found));
    let (mut in_old, mut in_found, mut all) = (0..0, 0..0, Vec::new());
    // How far each side has come, in bytes of the normal form.
    let (mut old_length, mut found_length) = (0, 0);
    loop {
        let (side, range, length) = match old_length <= found_length {
            true => (&mut typed, &mut in_old, &mut old_length),
            false => (&mut own, &mut in_found, &mut found_length),
        };
        let Some(letter) = side.next() else { return all };
        range.end += letter.len();
        *length += if letter.is_ascii() { letter.len() } else { normal(letter).len() };
        if old_length == found_length && !in_found.is_empty() {
            let (one, other) = (&old[in_old.clone()], &found[in_found.clone()]);
            if one != other && normal(one) == normal(other) {
                all.push((in_old.clone(), other));
            }
            (in_old.start, in_found.start) = (in_old.end, in_found.end);
        }
    }
}

/// Each character, with the accents and invisible characters after it.
fn letters(text: &str) -> impl Iterator<Item = &str> {
    split(text, |_, next| !is_stable(next) || plain_form(next) == Some(""))
}

/// Each word, and each character between words.
fn tokens(text: &str) -> Vec<&str> {
    split(text, |first, next| first.is_alphanumeric() && next.is_alphanumeric()).collect()
}

/// `continues` is given a part's first character and a later one.
fn split(mut rest: &str, continues: fn(char, char) -> bool) -> impl Iterator<Item = &str> {
    iter::from_fn(move || {
        let first = rest.chars().next()?;
        let end = rest.char_indices().skip(1).find(|&(_, next)| !continues(first, next));
        let part;
        (part, rest) = rest.split_at(end.map_or(rest.len(), |(at, _)| at));
        Some(part)
    })
}

/// Where each part starts, and where the last one ends.
fn offsets(parts: &[&str]) -> Vec<usize> {
    let ends = parts.iter().scan(0, |end, part| {
        *end += part.len();
        Some(*end)
    });
    iter::once(0).chain(ends).collect()
}
