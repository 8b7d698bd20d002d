//! What the owner sees of a change's steps.

use std::collections::HashSet;

use plexus_kit::prelude::*;

use super::operations::delete::{IGNORE_ALL, is_trash_ignore_file};
use crate::{
    diff, escape_controls,
    history::{FileWrite, Step, changed_files},
};

const MOST_WARNINGS: usize = 30;
/// With more files than this, each change is shown with less text around it.
const FEW_FILES: usize = 30;

/// Adds the diffs, and counts the files.
pub fn with_steps(mut card: Preview, mut steps: Vec<Step>) -> Preview {
    steps.retain(|step| !makes_trash_ignore_file(step));
    let mut known = HashSet::new();
    card.warnings.retain(|warning| known.insert(warning.clone()));
    if let Some(more @ 1..) = card.warnings.len().checked_sub(MOST_WARNINGS) {
        let rest = card.warnings.split_off(MOST_WARNINGS).join("\n");
        card.warnings.push(format!("{more} more warnings are in the text below."));
        add_text(&mut card, &rest);
    }
    let writes = Vec::from_iter(steps.iter().filter_map(|step| match step {
        Step::Write(write) => Some(write),
        _ => None,
    }));
    let around = if writes.len() > FEW_FILES { 1 } else { diff::CONTEXT_LINES };
    let (mut all, mut left_out) = (String::new(), Vec::new());
    for FileWrite { path, old, new, .. } in &writes {
        if all.len() > diff::SHOWN_BYTES {
            left_out.push(escape_controls(path));
            continue;
        }
        match diff::between(path, old.as_deref(), new.as_deref(), around) {
            Ok(diff) => all.push_str(&diff),
            Err(cause) => {
                card.warnings
                    .push(format!("{}: {cause}, so there is no diff.", escape_controls(path)));
            }
        }
    }
    card.diff =
        (!all.is_empty()).then(|| diff::truncate_with_warning(&all, "diff", &mut card.warnings));
    if !left_out.is_empty() {
        card.warnings.push(format!("{} more files change, with no diff shown.", left_out.len()));
        add_text(&mut card, &format!("Changed, with no diff shown:\n{}", left_out.join("\n")));
    }
    card.text =
        card.text.map(|text| diff::truncate_with_warning(&text, "text", &mut card.warnings));
    match changed_files(&steps).count() {
        0 => card.facts.push(fact("Content", "The same as now")),
        1 => {}
        files => card.facts.insert(0, fact("Files", files.to_string())),
    }
    card
}

fn makes_trash_ignore_file(step: &Step) -> bool {
    let Step::Write(FileWrite { path, old: None, new, .. }) = step else { return false };
    is_trash_ignore_file(path) && new.as_deref() == Some(IGNORE_ALL)
}

pub fn add_text(card: &mut Preview, paragraph: &str) {
    let text = card.text.get_or_insert_default();
    text.push_str(if text.is_empty() { "" } else { "\n\n" });
    text.push_str(paragraph);
}
