//! The lines in which two outlines differ.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use plexus_protocol::json_size::text_within;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::driver::is_reference;

/// After this the comparison goes on coarsely.
const TIMEOUT: Duration = Duration::from_secs(1);
/// Of each run of lines that have gone.
const REMOVED_LINES: usize = 3;
const QUOTED_BYTES: usize = 200;

/// New lines start with `+`, and those that have gone with `-`. A line in which only controls
/// have other states or values is given only as it is now. The line before an insertion comes with it, to say where it is.
pub fn between(before: &str, after: &str) -> String {
    let [old, new] = [before, after].map(|text| Vec::from_iter(text.lines()));
    let deadline = Some(Instant::now() + TIMEOUT);
    let mut lines = Vec::new();
    let mut last_shown = None;
    for op in capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline) {
        let (tag, removed, added) = op.as_tag_tuple();
        if tag == DiffTag::Equal {
            continue;
        }
        let previous = added.start.checked_sub(1).filter(|it| Some(*it) != last_shown);
        if let Some(previous) = previous.filter(|_| removed.is_empty()) {
            lines.push(format!("  {}", quoted(new[previous])));
        }
        let kept = BTreeSet::from_iter(new[added.clone()].iter().map(|line| without_states(line)));
        let gone =
            Vec::from_iter(old[removed].iter().filter(|it| !kept.contains(&without_states(it))));
        let shown = if gone.len() == REMOVED_LINES + 1 { gone.len() } else { REMOVED_LINES };
        lines.extend(gone.iter().take(shown).map(|line| format!("- {}", quoted(line))));
        let rest = gone.len().saturating_sub(shown);
        lines.extend((rest > 0).then(|| format!("- and {rest} more")));
        last_shown = added.end.checked_sub(1);
        lines.extend(new[added].iter().map(|line| format!("+ {line}")));
    }
    lines.join("\n")
}

/// With each control reduced to its reference.
fn without_states(line: &str) -> String {
    let reduced = |piece| {
        let (reference, rest) = str::split_once(piece, ' ').filter(|(it, _)| is_reference(it))?;
        Some([reference, rest.split_once(']')?.1].concat())
    };
    line.split('[').map(|piece| reduced(piece).unwrap_or_else(|| piece.into())).collect()
}

fn quoted(line: &str) -> String {
    match text_within(line, QUOTED_BYTES) {
        start if start.len() < line.len() => format!("{start}…"),
        whole => whole.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_differs_is_given_with_the_place_of_an_insertion() {
        for (before, after, expected) in [
            ("a\nb", "a\nb", ""),
            ("a\nb\nc", "a\nB\nc", "- b\n+ B"),
            ("[bkt1 textbox]", "[bkt1 textbox: = x]", "+ [bkt1 textbox: = x]"),
            ("a\nb\nc", "a\nb\nnew\nc", "  b\n+ new"),
            (
                "[bkt1 link: a] [bkt2 link: b]",
                "[bkt2 link: b]",
                "- [bkt1 link: a] [bkt2 link: b]\n+ [bkt2 link: b]",
            ),
            ("[bkt1 tel invalid] Wrong", "[bkt1 tel]", "- [bkt1 tel invalid] Wrong\n+ [bkt1 tel]"),
            ("a\nb\nc", "a\nc", "- b"),
            ("a\n1\n2\n3\n4\n5\nz", "a\nnone\nz", "- 1\n- 2\n- 3\n- and 2 more\n+ none"),
        ] {
            assert_eq!(between(before, after), expected, "{after:?}");
        }
    }
}
