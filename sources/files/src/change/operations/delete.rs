//! Moving a file or a folder to the trash, which is `.trash` at the top, as in Obsidian.

use std::collections::HashSet;

use plexus_kit::{
    look_alike::{composed, quoted},
    prelude::*,
};
use plexus_protocol::{
    limits::{CHANGE_BYTES, format_size},
    text::count,
};

use super::{Subtree, is_hidden, take_links};
use crate::{
    EntryPath, FileError,
    change::{ChangeOutput, Operation, Planned, Planner, card::add_text, draft::Draft},
    escape_controls,
    history::{Step, TrashedCopy},
    version::version_of,
    walk::NodeKind,
};

pub const TRASH: &str = ".trash";
/// Keeps what is deleted out of a repository's next commit.
const IGNORE_FILE: &str = ".gitignore";
pub const IGNORE_ALL: &[u8] = b"*\n";
const NAME_BYTES: usize = 240;

#[derive(Deserialize, JsonSchema)]
pub struct Delete {
    /// The file or folder, such as `Inbox/Old.md`.
    path: EntryPath,
}

impl Input for Delete {
    const PATH: Option<&'static str> = Some("path");
}

impl Operation for Delete {
    const INFO: CapabilityInfo = CapabilityInfo {
        name: "delete",
        label: "Move to the trash",
        describe: "Moves a file, or a folder with all that it holds, to the trash. Links to it \
                   break, so to rename something use move. The owner can undo it.",
    };

    fn plan(&self, planner: &mut Planner) -> Result<Planned, Failure> {
        let consequence = "They go to the trash too, and agents' access is then suspended until \
                           you run `plexus exclusions`.";
        let deleted = Subtree::find(planner, &self.path.0, consequence)?;
        let at = |error: FileError| error.at(&self.path.0);
        if is_in_trash(&deleted.top) {
            return Err(invalid("path", "is in the trash already, which only the owner empties"));
        }
        // Otherwise a repeated call would delete the file, and then its look-alike.
        let spelled = planner.spelled(&self.path.0).map_err(at)?;
        if composed(spelled.as_str()) != composed(self.path.0.as_str()) {
            let (typed, real) = (quoted(self.path.0.as_str()), quoted(spelled.as_str()));
            planner.always_ask(
                "look-alike",
                format!("The agent named {typed}, which does not exist. {real} looks like it."),
            );
        }
        let copies = copies_of(planner, &deleted).unwrap_or_else(|cause| {
            let shown = escape_controls(&deleted.top);
            planner.always_ask(
                "no copy",
                format!("Once the trash is emptied, deleting {shown} cannot be undone: {cause}"),
            );
            Vec::new()
        });
        if deleted.entries.iter().any(|(path, _)| path.name().eq_ignore_ascii_case(".git")) {
            planner.warn(format!("A Git repository's history goes with {}.", deleted.in_words()));
        }
        let links_broken = Some(list_links(planner, &deleted)?);
        if deleted.is_folder() {
            let files = Vec::from_iter(deleted.files().map(escape_controls));
            add_text(
                &mut planner.card,
                &format!("To the trash, {}:\n{}", count(files.len(), "file"), files.join("\n")),
            );
        }
        let is_vault = planner.tree.is_vault();
        let to = place_in_trash(&mut planner.draft, &deleted, is_vault).map_err(at)?;
        planner.draft.rename(Step::Trash { from: deleted.top.clone(), to, copies }).map_err(at)?;
        let summary = format!("Move {} to the trash", deleted.in_words());
        Ok(Planned {
            summary,
            output: ChangeOutput { links_broken, ..ChangeOutput::of(&deleted.top) },
        })
    }
}

pub fn is_in_trash(path: &RelativePath) -> bool {
    path.segments().next() == Some(TRASH)
}

pub fn is_trash_ignore_file(path: &RelativePath) -> bool {
    path.segments().eq([TRASH, IGNORE_FILE])
}

/// The approval rests on what they hold. The error is a sentence.
fn copies_of(planner: &mut Planner, deleted: &Subtree) -> Result<Vec<TrashedCopy>, String> {
    deleted.entries.iter().for_each(|(path, _)| planner.rest_on(path.as_str()));
    if let Some(closed) = &deleted.closed {
        return Err(format!("{} is never copied.", escape_controls(closed)));
    }
    let mut copy = |(path, kind): &(RelativePath, NodeKind)| {
        let read = match kind {
            NodeKind::Folder => return Ok(TrashedCopy { path: path.clone(), file: None }),
            NodeKind::File if deleted.is_folder() => planner.draft.read_unless_evicted(path),
            NodeKind::File => planner.draft.read(path),
            NodeKind::Symlink => Err(FileError::Symlink),
            NodeKind::Special => Err(FileError::Special),
        };
        let (content, mode) = read.map_err(|error| error.at(path).message)?;
        if !planner.draft.reserve(content.len()) {
            return Err(format!("It is over the limit of {}.", format_size(CHANGE_BYTES)));
        }
        planner.rest_on(version_of(&content));
        Ok(TrashedCopy { path: path.clone(), file: Some((content, mode.unwrap_or(0o644))) })
    };
    deleted.entries.iter().map(&mut copy).collect()
}

/// Puts the links that will break on the card. Returns how many the agent may know of.
fn list_links(planner: &mut Planner, deleted: &Subtree) -> Result<usize, Failure> {
    let mut index = take_links(planner)?;
    deleted.warn_of_mentions(planner, &index, true);
    let gone = HashSet::<_>::from_iter(deleted.files().map(RelativePath::as_str));
    let (mut lines, mut for_agent) = (Vec::new(), 0);
    for note in index.notes_about(&planner.draft, deleted.files(), [].iter()) {
        let is_known = planner.tree.bounds.may_read(&note.path)
            && !is_hidden(planner, &note.path, NodeKind::File);
        for (link, target) in note.links.iter().filter(|_| !gone.contains(note.path.as_str())) {
            if target.as_ref().is_some_and(|target| gone.contains(target.path.as_str())) {
                let (path, written) = (escape_controls(&note.path), link.written(&note.file.text));
                lines.push(format!("{path}:{}: {}", link.line, written.replace(['\r', '\n'], " ")));
                for_agent += usize::from(is_known);
            }
        }
    }
    gone.iter().for_each(|path| index.names.remove(path));
    planner.links = Some(index);
    if !lines.is_empty() {
        let (links, shown) = (count(lines.len(), "link"), escape_controls(&deleted.top));
        planner.warn(format!("{links} to {shown} will break."));
        add_text(
            &mut planner.card,
            &format!("Links to {shown} that will break:\n{}", lines.join("\n")),
        );
    }
    Ok(for_agent)
}

/// A free path, with a number after the name if need be.
fn place_in_trash(
    draft: &mut Draft,
    deleted: &Subtree,
    is_vault: bool,
) -> Result<RelativePath, FileError> {
    let trash = RelativePath::default().join(TRASH);
    if !is_vault && draft.kind(&trash)?.is_none() {
        draft.create(&trash.join(IGNORE_FILE), IGNORE_ALL.to_vec().into(), None)?;
    }
    let name = deleted.top.name();
    let dot = name.rfind('.').filter(|&at| at > 0 && !deleted.is_folder());
    let (stem, ending) = name.split_at(dot.unwrap_or(name.len()));
    let stem = &stem[..stem.floor_char_boundary(NAME_BYTES.saturating_sub(ending.len()))];
    let (mut path, mut number) = (trash.join(name), 1);
    while is_trash_ignore_file(&path) || draft.kind(&path)?.is_some() {
        number += 1;
        path = trash.join(&format!("{stem} {number}{ending}"));
    }
    Ok(path)
}
