//! Reads a result's outline as an agent would.

use crate::support::Value;

/// The outline of a result, or its changes.
#[track_caller]
pub fn shown(result: &Value) -> &str {
    let text = result["outline"].as_str().or(result["changes"].as_str());
    text.unwrap_or_else(|| panic!("the result shows nothing of the page: {result}"))
}

/// The reference of the control that has `control` in its brackets, on the line that has `line`.
#[track_caller]
pub fn reference_in(result: &Value, line: &str, control: &str) -> String {
    let lines = shown(result).lines().filter(|it| it.contains(line) && !it.starts_with("- "));
    let controls = lines.flat_map(|line| line.split('[').skip(1));
    let found = controls.filter_map(|it| it.split(']').next()?.split_once(' '));
    let found = Vec::from_iter(found.filter(|(_, words)| words.contains(control)));
    let [(reference, _)] = found[..] else { panic!("{control} is {found:?} in {}", shown(result)) };
    reference.into()
}

#[track_caller]
pub fn reference(result: &Value, control: &str) -> String {
    reference_in(result, "", control)
}

/// With `@` in place of each reference, which differs from run to run.
#[track_caller]
pub fn without_references(result: &Value) -> String {
    let pieces = shown(result).split('[').map(|piece| match piece.split_once(' ') {
        Some((first, rest)) if is_reference(first) => format!("@ {rest}"),
        _ => piece.into(),
    });
    Vec::from_iter(pieces).join("[")
}

fn is_reference(word: &str) -> bool {
    let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
    (3..word.len()).contains(&letters.len()) && !letters.contains(['a', 'e', 'i', 'o', 'u'])
}
