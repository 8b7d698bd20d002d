//! The links from a file, and those to it.

use std::{borrow::Cow, collections::HashSet};

use plexus_kit::prelude::*;
use plexus_markdown::{
    documents::searchable_text,
    lines::{lines, start_of_line},
    links::{Link, find_links, holds_links, key_of, link_keys},
};
use plexus_source_files::{
    self as files, FileError, OpenRoot, PathTarget, Skipped, link_scan::ScannedFile,
    search::line_around, text,
};

use super::{
    Vault, check_path,
    names::{self, NamedFile},
};

pub const LINKS: CapabilityInfo = CapabilityInfo {
    name: "vault.links",
    label: "List a note's links",
    describe: "Lists the files that a note links to, the notes that link to it, and its links that \
               lead nowhere.",
};

const MAX_LINKS: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
pub struct LinksInput {
    /// A note or attachment, such as `Projects/Plan.md` or `[[Plan]]`.
    #[schemars(with = "String")]
    path: RelativePath,
    #[serde(default)]
    cursor: Cursor,
}

impl Input for LinksInput {
    const PATH: Option<&'static str> = Some("path");

    fn check(&self) -> Result<(), Failure> {
        check_path(&self.path)
    }
}

/// Each list names a file once, with the line of the first link.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LinksOutput {
    relative_path: String,
    outgoing: Vec<Outgoing>,
    backlinks: Vec<Backlink>,
    unresolved: Vec<Unresolved>,
    truncated: bool,
    #[serde(flatten)]
    skipped: Skipped,
    #[serde(flatten)]
    next: NextPage,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Outgoing {
    relative_path: String,
    line: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Backlink {
    relative_path: String,
    /// In that note.
    line: usize,
    snippet: String,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Unresolved {
    /// The name or path in the link.
    link: String,
    line: usize,
}

/// The three lists are paged as one.
#[derive(Clone, Serialize)]
#[serde(untagged)]
enum Row {
    Outgoing(Outgoing),
    Unresolved(Unresolved),
    Backlink(Backlink),
}

pub fn links(vault: &Vault, input: LinksInput, context: &Context) -> Result<LinksOutput, Failure> {
    let tree = vault.root.open(context)?;
    let NamedFile { path, .. } = NamedFile::find(&tree, &input.path, context.cancel)?;
    let mut skipped = Skipped::default();
    let (path, text) = open(&tree, &path, &mut skipped).map_err(|error| error.at(&path))?;
    let tree = tree.without_downloads();
    let all = tree.scan_links(true, context.cancel)?;

    let mut output =
        LinksOutput { relative_path: path.to_string(), skipped, ..LinksOutput::default() };
    let mut rows = outgoing(&tree, &all, (&path, &text));
    rows.extend(backlinks(&tree, &all, &path, &mut output.skipped).into_iter().map(Row::Backlink));
    let page;
    (page, output.next) =
        context
            .pager(input.cursor, &output)
            .list(&rows, MAX_LINKS, Row::name, |row| Ok(row.clone()))?;
    output.truncated = output.next.exists();
    context.saw(path.as_str());
    for row in page {
        if !matches!(row, Row::Unresolved(_)) {
            context.saw(row.name());
        }
        match row {
            Row::Outgoing(link) => output.outgoing.push(link),
            Row::Unresolved(link) => output.unresolved.push(link),
            Row::Backlink(link) => output.backlinks.push(link),
        }
    }
    Ok(output)
}

impl Row {
    fn name(&self) -> &str {
        match self {
            Self::Outgoing(Outgoing { relative_path, .. })
            | Self::Backlink(Backlink { relative_path, .. }) => relative_path,
            Self::Unresolved(Unresolved { link, .. }) => link,
        }
    }
}

/// The file's real path, and its text if it can hold links.
fn open(
    tree: &OpenRoot,
    path: &RelativePath,
    skipped: &mut Skipped,
) -> Result<(RelativePath, String), FileError> {
    // A limit on the source's other reads holds here too, and is checked before any look-alike.
    tree.resolve_listed(path)?;
    let resolved = tree.resolve_listed(&tree.resolve(path)?.spelled)?;
    let text = match resolved.target {
        PathTarget::File(_) if !holds_links(resolved.path.as_str()) => String::new(),
        _ => text_of(&resolved.path, &files::load(&resolved)?, skipped),
    };
    Ok((resolved.path, text))
}

/// As far as it decodes. A link may be in the rest, so the note is then also skipped.
fn text_of(path: &RelativePath, bytes: &[u8], skipped: &mut Skipped) -> String {
    let decoded = text::decode(bytes, None);
    if !decoded.is_valid_text() {
        skipped.add(path, FileError::Encoding);
    }
    decoded.text.into_owned()
}

fn outgoing(tree: &OpenRoot, all: &[ScannedFile], (path, text): (&RelativePath, &str)) -> Vec<Row> {
    let names = names::with_keys(tree, all, &link_keys(path.as_str(), text).into_iter().collect());
    let row = |link: Link| match names.resolve(&link, path.as_str()) {
        Some(target) => Row::Outgoing(Outgoing { relative_path: target.path, line: link.line }),
        None => Row::Unresolved(Unresolved {
            link: format!("{:.500}", link.destination()),
            line: link.line,
        }),
    };
    let mut named = HashSet::from([path.to_string()]);
    find_links(path.as_str(), text)
        .into_iter()
        .map(row)
        .filter(|row| named.insert(row.name().into()))
        .collect()
}

fn backlinks(
    tree: &OpenRoot,
    all: &[ScannedFile],
    to: &RelativePath,
    skipped: &mut Skipped,
) -> Vec<Backlink> {
    let key = key_of(to.as_str());
    // `[[a.png]]` leads to `a.png.md` only if there is no `a.png`, and `[[a.md]]` likewise.
    let names = names::with_keys(tree, all, &HashSet::from([key.clone(), key_of(&key)]));
    let may_link = |file: &&ScannedFile| file.keys.as_ref().is_none_or(|keys| keys.contains(&key));
    let mut others = Vec::from_iter(all.iter().filter(may_link).filter(|file| file.path != *to));
    others.sort_unstable_by_key(|file| &file.path);
    let mut found = Vec::new();
    for ScannedFile { path, is_folder, .. } in others {
        if *is_folder {
            if tree.lists(path, true) {
                skipped.add(path, "could not be listed");
            }
            continue;
        }
        let bytes = tree.resolve_listed(path).and_then(|resolved| files::load(&resolved));
        match bytes {
            Ok(bytes) => {
                let text = text_of(path, &bytes, skipped);
                let leads_here = |link: &Link| {
                    names.resolve(link, path.as_str()).is_some_and(|it| it.path == to.as_str())
                };
                let link = find_links(path.as_str(), &text).into_iter().find(leads_here);
                found.extend(link.map(|link| backlink(path, &text, &link)));
            }
            // It is excluded, or has just been deleted.
            Err(FileError::Missing | FileError::OutOfBounds) => {}
            Err(error) => skipped.add(path, error),
        }
    }
    found
}

fn backlink(path: &RelativePath, text: &str, link: &Link) -> Backlink {
    let shown = searchable_text(path.as_str(), text);
    let line = lines(&shown).nth(link.line - 1).unwrap_or_default();
    let column = match shown {
        Cow::Borrowed(_) => link.offset() - start_of_line(text, link.offset()),
        Cow::Owned(_) => line.find(link.destination()).unwrap_or(0),
    };
    Backlink {
        relative_path: path.to_string(),
        line: link.line,
        snippet: line_around(line, column).into(),
    }
}
