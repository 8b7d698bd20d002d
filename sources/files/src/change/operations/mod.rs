//! The changes that every folder offers.

pub mod append;
pub mod delete;
pub mod edit;
pub mod rename;

use plexus_kit::prelude::*;
use plexus_markdown::EditError;
use plexus_protocol::text::count;

use super::{Planner, links::LinkIndex};
use crate::{
    FileError, error::reason_of, escape_controls, path_as_subject, text::valid_text, walk::NodeKind,
};

/// Refuses text that would make its file binary.
pub fn check_text(field: &str, text: &str) -> Result<(), Failure> {
    if text.contains('\0') { Err(invalid(field, "must not hold a NUL character")) } else { Ok(()) }
}

/// It quotes the file, after the first line, only to an agent that may read it.
pub fn edit_failure(planner: &Planner, path: &RelativePath, error: &EditError) -> Failure {
    let excerpt = error.excerpt().filter(|_| planner.is_readable).map(|text| format!("\n{text}"));
    let subject = path_as_subject(path);
    Failure::new(
        reason_of(error),
        format!("{subject} was not changed. {error}{}", excerpt.unwrap_or_default()),
    )
}

/// A file or folder that is to be moved or deleted, with all that is inside it.
struct Subtree {
    top: RelativePath,
    entries: Vec<(RelativePath, NodeKind)>,
    /// A folder inside it that the source never opens.
    closed: Option<RelativePath>,
}

impl Subtree {
    /// `consequence` tells the owner what happens to something excluded that is inside.
    fn find(
        planner: &mut Planner,
        path: &RelativePath,
        consequence: &str,
    ) -> Result<Self, Failure> {
        let (top, kind) =
            planner.locate_entry(path).map_err(|error| planner.failure(error, path))?;
        if top.is_root() {
            return Err(FileError::IsFolder.at(path));
        }
        let entries = planner.draft.walk(&top, kind).map_err(|error| error.at(path))?;
        let hidden = entries.iter().filter(|(path, kind)| is_hidden(planner, path, *kind));
        let hidden = Vec::from_iter(hidden.map(|(path, _)| path));
        if let Some(first) = hidden.first() {
            let (shown, first) = (escape_controls(&top), escape_controls(first));
            let all = count(hidden.len(), "excluded item");
            planner.always_ask(
                "exclusion",
                format!("{shown} holds {all}, such as {first}. {consequence}"),
            );
        }
        let mut folders =
            entries.iter().filter(|(_, kind)| *kind == NodeKind::Folder).map(|(path, _)| path);
        let closed = folders.find(|path| planner.tree.dot_names.hides(path.name())).cloned();
        if let Some(closed) = &closed {
            let (shown, closed) = (escape_controls(&top), escape_controls(closed));
            planner.always_ask(
                "closed",
                format!("{shown} holds {closed}, which is closed to agents."),
            );
        }
        planner.rest_on([u8::from(kind == NodeKind::Folder)]);
        Ok(Self { top, entries, closed })
    }

    fn is_folder(&self) -> bool {
        self.entries[0].1 == NodeKind::Folder
    }

    fn files(&self) -> impl Iterator<Item = &RelativePath> + Clone {
        self.entries.iter().filter(|(_, kind)| *kind != NodeKind::Folder).map(|(path, _)| path)
    }

    /// Warns of the bases and the vault's settings that name it, since those are not updated.
    fn warn_of_mentions(&self, planner: &mut Planner, index: &LinkIndex, loses_name: bool) {
        let path = self.top.as_str();
        let name = self.top.name().strip_suffix(".md").unwrap_or(self.top.name());
        let mut forms = vec![
            format!("\"{path}\""),
            format!("\"{path}/"),
            format!("\"{}\"", path.trim_end_matches(".md")),
        ];
        if loses_name && !self.is_folder() {
            forms.extend([format!("\"{name}\""), format!("[[{name}]]")]);
        }
        let naming =
            index.not_updated.iter().filter(|(_, text)| forms.iter().any(|it| text.contains(it)));
        for (file, _) in naming.filter(|(file, _)| !file.is_within(&self.top)) {
            let (file, shown) = (escape_controls(file), escape_controls(&self.top));
            planner.warn(format!("{file} names {shown}, and is not updated."));
        }
    }

    /// As the object of a summary.
    fn in_words(&self) -> String {
        let prefix = if self.is_folder() { "the folder " } else { "" };
        format!("{prefix}{}", escape_controls(&self.top))
    }
}

/// Whether it is excluded, where it is now or where it was.
fn is_hidden(planner: &Planner, path: &RelativePath, kind: NodeKind) -> bool {
    let (filter, draft) = (&planner.tree.filter, &planner.draft);
    if filter.is_empty() || draft.is_new(path) {
        return false;
    }
    let has_tag = |at: &RelativePath| {
        let content = draft.read_unless_evicted(path).ok().map(|(content, _)| content);
        filter.hides_note(at, content.as_deref().and_then(valid_text).as_deref())
    };
    let is_hidden_at = |at: &RelativePath| {
        filter.hides_path(at)
            || (kind == NodeKind::File && filter.depends_on_tags(at) && has_tag(at))
    };
    is_hidden_at(path)
        || draft.path_on_disk(path).is_some_and(|it| it != *path && is_hidden_at(&it))
}

/// Takes the index out of the planner, and makes it first if need be. Put it back after use.
fn take_links(planner: &mut Planner) -> Result<LinkIndex, Failure> {
    if let Some(index) = planner.links.take() {
        return Ok(index);
    }
    let index = LinkIndex::of(&planner.draft, planner.context.cancel)?;
    if let Some(first) = index.unreadable.first() {
        let (all, first) = (count(index.unreadable.len(), "item"), escape_controls(first));
        planner.warn(format!("The links in {all} were not looked at. {first} cannot be read."));
    }
    if let Some(first) = index.evicted.first() {
        let (all, first) = (count(index.evicted.len(), "note"), escape_controls(first));
        planner.warn(format!(
            "The links in {all} were not looked at. {first} is in iCloud and not downloaded."
        ));
    }
    Ok(index)
}
