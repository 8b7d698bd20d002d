//! The preview of a change to a file, bounded in time and in size.

use std::time::Duration;

use plexus_kit::{format, prelude::*};
use plexus_protocol::limits::{FILE_BYTES, KIB, format_size};
use similar::TextDiff;

use super::{
    content::{ContentKind, classify},
    error::escape_controls,
    text::{self, DecodedText},
    version::OldContent,
};

pub(crate) const SHOWN_BYTES: usize = 256 * KIB;
pub(crate) const CONTEXT_LINES: usize = 3;
const NO_FILE: &str = "/dev/null";
const COMPARED_LINES: usize = 100_000;
/// After this time the diff is still correct, but no longer minimal.
const COMPARE_TIME: Duration = Duration::from_millis(500);

/// What the owner sees of putting `new` in the place of `old`.
pub fn describe(path: &RelativePath, old: OldContent, new: &[u8]) -> Preview {
    let name = escape_controls(path);
    let is_new = matches!(old, OldContent::Absent);
    let verb = if is_new { "Create" } else { "Replace" };
    let size = match old {
        OldContent::Bytes(bytes) => {
            format!("{}, was {}", format::size(new.len()), format::size(bytes.len()))
        }
        OldContent::Absent | OldContent::TooLarge => format::size(new.len()),
    };
    let mut preview = Preview {
        summary: format!("{verb} {name}"),
        facts: vec![fact("Size", size)],
        ..Preview::default()
    };
    let Some(new) = str::from_utf8(new).ok().filter(|text| !text.contains('\0')) else {
        let loss = if is_new { "" } else { " All that the file holds is replaced." };
        preview.warnings.push(format!("The new content is binary, so it cannot be shown.{loss}"));
        return preview;
    };
    let compared = match old {
        OldContent::Absent => unified((NO_FILE, &format!("b/{name}")), "", new, CONTEXT_LINES),
        OldContent::TooLarge => Err(format!("The file is over {}", format_size(FILE_BYTES))),
        OldContent::Bytes(bytes) => match classify(bytes, path, None) {
            Ok(ContentKind::Text(old)) => {
                preview.warnings = invisible_changes(&old, bytes, new);
                if bytes == new.as_bytes() {
                    preview.facts.push(fact("Content", "The same as now"));
                }
                unified((&format!("a/{name}"), &format!("b/{name}")), &old.text, new, CONTEXT_LINES)
            }
            Ok(ContentKind::Binary) => Err("The file is binary".into()),
            Err(_) => Err("The file is not valid UTF-8".into()),
        },
    };
    match compared {
        Ok(diff) if diff.is_empty() => {}
        Ok(diff) => {
            preview.diff = Some(truncate_with_warning(&diff, "diff", &mut preview.warnings))
        }
        Err(cause) => {
            let loss = if is_new { "" } else { " All that it holds is replaced." };
            preview.warnings.push(format!("{cause}, so there is no diff.{loss}"));
            preview.text = Some(truncate_with_warning(new, "new content", &mut preview.warnings));
            preview.text_label = Some("New content".into());
        }
    }
    preview
}

/// The diff of two states of a file, where `None` is no file, or else why there is none.
pub(crate) fn between(
    path: &RelativePath,
    old: Option<&[u8]>,
    new: Option<&[u8]>,
    context_lines: usize,
) -> Result<String, String> {
    let side = |prefix: &str, bytes: Option<&[u8]>| match bytes {
        None => Ok((NO_FILE.into(), String::new())),
        Some(bytes) if text::TextFile::decode_any(bytes).is_none() => Err("The file is binary"),
        Some(bytes) => Ok((
            format!("{prefix}/{}", escape_controls(path)),
            text::decode(bytes, None).text.into_owned(),
        )),
    };
    let ((old_name, old), (new_name, new)) = (side("a", old)?, side("b", new)?);
    unified((&old_name, &new_name), &old, &new, context_lines)
}

/// As much of the diff as is shown, and a note if that is not all.
pub(crate) fn of_file(
    path: &RelativePath,
    old: Option<&[u8]>,
    new: Option<&[u8]>,
) -> (Option<String>, Option<String>) {
    let mut notes = Vec::new();
    match between(path, old, new, CONTEXT_LINES) {
        Ok(diff) if diff.is_empty() => (None, None),
        Ok(diff) => (Some(truncate_with_warning(&diff, "diff", &mut notes)), notes.pop()),
        Err(cause) => (None, Some(format!("{cause}, so there is no diff."))),
    }
}

/// The text, if it is short enough to show whole.
pub(crate) fn shown_text(bytes: &[u8]) -> Option<String> {
    text::valid_text(bytes).filter(|text| text.len() <= SHOWN_BYTES).map(String::from)
}

/// The diff, or why there is none.
fn unified(
    names: (&str, &str),
    old: &str,
    new: &str,
    context_lines: usize,
) -> Result<String, String> {
    if [old, new].iter().any(|text| text::lines(text).nth(COMPARED_LINES).is_some()) {
        return Err(format!("The file has or would have over {COMPARED_LINES} lines"));
    }
    let diff = TextDiff::configure().timeout(COMPARE_TIME).diff_lines(old, new);
    Ok(diff.unified_diff().context_radius(context_lines).header(names.0, names.1).to_string())
}

/// Changes that the lines of a diff do not show.
fn invisible_changes(old: &DecodedText, old_bytes: &[u8], new: &str) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(encoding) = old.non_utf8_encoding() {
        warnings.push(format!("The encoding changes from {encoding} to UTF-8."));
    } else if old_bytes.starts_with("\u{feff}".as_bytes()) && !new.starts_with('\u{feff}') {
        warnings.push("The byte order mark is dropped.".into());
    }
    if let (Some(before), Some(after)) = (line_end(&old.text), line_end(new))
        && before != after
    {
        warnings.push(format!("Line ends change from {before} to {after}."));
    }
    warnings
}

fn line_end(text: &str) -> Option<&'static str> {
    match text::lines(text).next()?.as_bytes() {
        [.., b'\r', b'\n'] => Some("CRLF"),
        [.., b'\n'] => Some("LF"),
        [.., b'\r'] => Some("CR"),
        _ => None,
    }
}

pub fn truncate_with_warning(text: &str, what: &str, warnings: &mut Vec<String>) -> String {
    let shown = &text[..text.floor_char_boundary(SHOWN_BYTES)];
    if shown.len() < text.len() {
        let (limit, hidden) = (format_size(SHOWN_BYTES), format::size(text.len() - shown.len()));
        warnings.push(format!("The {what} is cut at {limit}, which leaves {hidden} not shown."));
    }
    shown.into()
}
