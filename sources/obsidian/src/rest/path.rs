//! The paths that may reach the plugin, and their form in a URL. The plugin itself would serve and
//! overwrite `.obsidian`, which holds its key and code that Obsidian runs.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use plexus_kit::{fold::fold_case, prelude::*};
use plexus_protocol::read_receipt::FileId;
use plexus_source_files::{DotNames, FileError, spelling::earlier_spellings};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// After a file's name, these address a part of it.
const PART_NAMES: [&str; 3] = ["heading", "block", "frontmatter"];

/// Checks the input field `path`. [`RelativePath`] has already ruled out `.` and `..`.
pub fn check(path: &RelativePath) -> Result<(), Failure> {
    if path.segments().any(|name| DotNames::Hidden.hides(name)) {
        return Err(refused("path", FileError::DotName.at(path)));
    }
    if path.as_str().contains('\\') {
        let message = "It holds a backslash, which Obsidian takes for a slash. Use `/`.";
        return Err(refused("path", Failure::new(Reason::PathConfinement, message)));
    }
    Ok(())
}

/// Whether a name that the plugin gave may be shown.
pub fn is_visible(name: &str) -> bool {
    RelativePath::parse(name).is_ok_and(|path| !path.is_root() && check(&path).is_ok())
}

pub fn check_bounds(path: &RelativePath, context: &Context) -> Result<(), Failure> {
    let is_admitted = context.call.bounds.allows_path(path);
    if is_admitted { Ok(()) } else { Err(FileError::OutOfBounds.at(path)) }
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn target(path: &RelativePath) -> String {
    path.segments().fold("/vault".into(), |target, name| format!("{target}/{}", encode(name)))
}

/// The id of `note`, which `typed` led to.
pub fn id_of(base_url: &str, typed: &RelativePath, note: &RelativePath) -> FileId {
    let earlier = earlier_spellings(typed, note);
    let typed_as = earlier.iter().map(|path| id_at(base_url, path)).collect();
    FileId { typed_as, ..id_at(base_url, note) }
}

/// Folded, since on a Mac every spelling reads the same note.
fn id_at(base_url: &str, note: &RelativePath) -> FileId {
    let folded = fold_case(note.as_str());
    FileId {
        location: format!("{base_url}/{folded}"),
        in_vault: Some(folded),
        typed_as: Vec::new(),
    }
}

pub fn is_part_name(name: &str) -> bool {
    PART_NAMES.contains(&name)
}

/// The prefixes of `path` that, if one is a file, make the plugin take the rest for a part of it.
pub fn possible_file_prefixes(path: &RelativePath) -> Vec<RelativePath> {
    let names: Vec<&str> = path.segments().collect();
    let ends = (1..names.len()).filter(|&end| is_part_name(names[end]));
    ends.filter_map(|end| RelativePath::parse(&names[..end].join("/")).ok()).collect()
}
