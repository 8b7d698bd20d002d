//! Moving a file or a folder, and making the links follow.

use std::collections::{BTreeSet, HashMap};

use plexus_kit::{
    autorun::autorun_reason,
    fold::{fold, fold_case},
    prelude::*,
};
use plexus_markdown::links::{FileNames, holds_links, key_of, retarget};
use plexus_protocol::{capability::SeveralPaths, text::count};

use super::{Subtree, is_hidden, take_links};
use crate::{
    EntryPath, FileError,
    change::{ChangeOutput, Operation, Planned, Planner, links::LinkedNote},
    escape_controls,
    history::{RENAMING_NAME, Step, needs_approval},
    is_note, path_as_subject,
    text::valid_text,
    walk::NodeKind,
};

#[derive(Deserialize, JsonSchema)]
pub struct Move {
    /// The file or folder, such as `Inbox/Idea.md`.
    from: EntryPath,
    /// Its whole new path, such as `Projects/Garden.md`. Missing folders are made.
    to: EntryPath,
}

impl Input for Move {
    fn check(&self) -> Result<(), Failure> {
        let (from, to) = (&self.from.0, &self.to.0);
        match () {
            () if from == to => Err(invalid("to", "is the same as `from`")),
            () if to.parent().is_within(from) => Err(invalid("to", "lies inside `from`")),
            () => Ok(()),
        }
    }
}

impl Operation for Move {
    const INFO: CapabilityInfo = CapabilityInfo {
        name: "move",
        label: "Move or rename",
        describe: "Moves or renames a file or a folder, and updates every link to it in Markdown \
                   files and canvases. Use it in place of copying and deleting. It never replaces \
                   anything. The owner can undo it.",
    };
    const SEVERAL_PATHS: Option<SeveralPaths> =
        Some(SeveralPaths { inputs: &["from", "to"], batch: None });

    fn plan(&self, planner: &mut Planner) -> Result<Planned, Failure> {
        let moved = Subtree::find(planner, &self.from.0, "They move with it.")?;
        let to = self.destination(planner, &moved)?;
        if !moved.is_folder() && holds_links(moved.top.as_str()) {
            // This downloads an evicted note, whose own links may have to change. If it fails, the
            // index of links says so.
            let _ = planner.draft.read(&moved.top);
        }
        let new_path = |path: &RelativePath| path.rebased(&moved.top, &to);
        let new_paths = Vec::from_iter(moved.files().filter_map(new_path));
        for (old, new) in moved.files().zip(&new_paths) {
            check_arrival(planner, old, new);
        }
        // A Mac adds `.DS_Store` to a folder that is only looked at.
        let inside = new_paths.iter().filter(|path| !path.name().starts_with('.'));
        inside.for_each(|path| planner.rest_on(path.as_str()));
        let mut index = take_links(planner)?;
        let evicted = std::mem::take(&mut index.evicted);
        let skipped = evicted.iter().filter(|it| !is_hidden(planner, it, NodeKind::File)).count();
        if !evicted.is_empty() {
            let warning = "Links in notes that are only in iCloud are not updated, and may break. \
                           To have them updated, download the folder first.";
            planner.always_ask("evicted", warning.into());
        }
        moved.warn_of_mentions(planner, &index, moved.top.name() != to.name());
        let notes =
            index.notes_about(&planner.draft, moved.files().chain(&new_paths), moved.files());
        let hidden = notes.iter().map(|note| is_hidden(planner, &note.path, NodeKind::File));
        let hidden = Vec::from_iter(hidden);
        rename(planner, &moved.top, &to).map_err(|error| error.at(&self.to.0))?;
        moved.files().for_each(|path| index.names.remove(path.as_str()));
        new_paths.iter().for_each(|path| index.add(path));

        let files = moved.files().zip(&new_paths);
        let files = HashMap::from_iter(files.map(|(old, new)| (old.as_str(), new)));
        let mut mender = LinkMender { names: &index.names, files, totals: Totals::default() };
        for (note, is_hidden) in notes.into_iter().zip(hidden) {
            mender.mend(planner, note, is_hidden)?;
        }
        let Totals { links, notes, in_hidden, for_agent, claimed } = mender.totals;
        planner.draft.claim(claimed);
        planner.links = Some(index);

        if in_hidden > 0 {
            let notes = count(in_hidden, "excluded note");
            planner.warn(format!("Links are also updated in {notes}. The agent is not told."));
        }
        if planner.is_alone() {
            let inside = moved.is_folder().then(|| fact("Inside", count(new_paths.len(), "file")));
            let links = format!("{} in {}", count(links, "link"), count(notes, "note"));
            planner.card.facts.extend(inside.into_iter().chain([fact("Links updated", links)]));
        }
        let summary = format!("Move {} to {}", moved.in_words(), escape_controls(&to));
        let output = ChangeOutput {
            links_updated: Some(for_agent),
            notes_skipped: (skipped > 0).then_some(skipped),
            ..ChangeOutput::of(&to)
        };
        Ok(Planned { summary, output })
    }
}

impl Move {
    fn destination(&self, planner: &mut Planner, moved: &Subtree) -> Result<RelativePath, Failure> {
        let typed = &self.to.0;
        let found = planner.locate_to_make(typed).map_err(|error| planner.failure(error, typed))?;
        let respelled = moved.top.parent().join(typed.name());
        match found.kind {
            // A Mac takes a name in another case for the file itself.
            Some(_)
                if found.path == moved.top
                    && respelled != moved.top
                    && is_same_name(&respelled, &moved.top) =>
            {
                Ok(respelled)
            }
            // A look-alike of the old name is a new one, unless something excluded has it.
            Some(_)
                if found.path == moved.top
                    && respelled != moved.top
                    && fold(respelled.name()) == fold(moved.top.name()) =>
            {
                let found = planner.locate_exactly_to_make(&respelled);
                Ok(found.map_err(|error| planner.failure(error, typed))?.path)
            }
            Some(NodeKind::Folder) => {
                let example = escape_controls(&typed.join(moved.top.name()));
                let advice = format!("To move it inside, give `{example}` as `to`.");
                let exists = FileError::Exists.at(typed);
                Err(Failure { message: format!("{} {advice}", exists.message), ..exists })
            }
            Some(_) => Err(FileError::Exists.at(typed)),
            None if found.path.is_within(&moved.top) => Err(invalid("to", "lies inside `from`")),
            None if !moved.is_folder() && is_note(&moved.top) && !typed.name().contains('.') => {
                Err(invalid("to", "must be the note's whole new path, with its `.md`"))
            }
            None if moved.is_folder() => Ok(found.path),
            None => planner.check_new_name(&found.path).map(|()| found.path),
        }
    }
}

fn is_same_name(one: &RelativePath, other: &RelativePath) -> bool {
    fold_case(one.as_str()) == fold_case(other.as_str())
}

/// A change of spelling alone goes by way of a third name, as a Mac has no free one to go to.
fn rename(planner: &mut Planner, from: &RelativePath, to: &RelativePath) -> Result<(), FileError> {
    let step = |from: &RelativePath, to: &RelativePath| Step::Move {
        from: from.clone(),
        to: to.clone(),
        claimed: Vec::new(),
        identity: None,
    };
    if !(is_same_name(from, to) && planner.draft.kind(to)?.is_some() || to.is_within(from)) {
        return planner.draft.rename(step(from, to));
    }
    let between = from.parent().join(RENAMING_NAME);
    planner.draft.rename(step(from, &between))?;
    planner.draft.rename(step(&between, to))
}

/// A file must stay as hidden or as visible as it is, and not come to act later with no warning.
fn check_arrival(planner: &mut Planner, old: &RelativePath, new: &RelativePath) {
    if autorun_reason(old) != autorun_reason(new) {
        planner.warn_if_autorun(new);
    }
    let filter = &planner.tree.filter;
    let content = (filter.depends_on_tags(old) || filter.depends_on_tags(new))
        .then(|| planner.draft.read_unless_evicted(old).ok().map(|(content, _)| content));
    let text = content.as_ref().and_then(Option::as_deref).and_then(valid_text);
    let [had_tag, has_tag] = [old, new].map(|path| filter.hides_note(path, text.as_deref()));
    if had_tag && !has_tag {
        let message = format!(
            "{} would leave the folder in which its tag excludes it.",
            path_as_subject(old)
        );
        planner.fail_for_owner(Failure::new(Reason::PermissionDenied, message));
    } else if has_tag && !had_tag {
        planner.hidden_failure.get_or_insert(FileError::WouldBeExcluded.at(new));
    } else if filter.hides_path(new) && !is_hidden(planner, old, NodeKind::File) {
        planner.hidden_failure.get_or_insert(FileError::Excluded.at(new));
    }
}

struct LinkMender<'a> {
    /// As they are after the move.
    names: &'a FileNames,
    /// The new path of each file that has moved, by its old one.
    files: HashMap<&'a str, &'a RelativePath>,
    totals: Totals,
}

#[derive(Default)]
struct Totals {
    links: usize,
    notes: usize,
    in_hidden: usize,
    /// The links in notes that the agent may know of.
    for_agent: usize,
    /// See [`Step::Move`].
    claimed: BTreeSet<String>,
}

impl LinkMender<'_> {
    fn mend(
        &mut self,
        planner: &mut Planner,
        note: LinkedNote,
        is_hidden: bool,
    ) -> Result<(), Failure> {
        let path = self.files.get(note.path.as_str()).map_or(&note.path, |new| new).clone();
        let is_readable = planner.tree.bounds.may_read(&path);
        match self.rewrite(planner, note, &path, is_hidden) {
            Ok(0) => {}
            Ok(links) => {
                self.totals.links += links;
                self.totals.notes += 1;
                self.totals.in_hidden += usize::from(is_hidden);
                self.totals.for_agent += if is_hidden { 0 } else { links };
                planner.is_readable &= is_hidden || is_readable;
            }
            Err(failure) if is_hidden => planner.fail_for_owner(failure),
            Err(_) if !is_readable && planner.is_granted() => return Err(needs_approval()),
            Err(failure) => {
                planner.is_readable &= is_readable;
                return Err(failure);
            }
        }
        Ok(())
    }

    /// `path` is where the note is now. Returns how many links were rewritten.
    fn rewrite(
        &mut self,
        planner: &mut Planner,
        LinkedNote { content, file, links, .. }: LinkedNote,
        path: &RelativePath,
        is_hidden: bool,
    ) -> Result<usize, Failure> {
        let mut wanted = Vec::new();
        for (link, target) in links {
            match target {
                Some(target) => match self.files.get(target.path.as_str()) {
                    Some(new) => wanted.push((link, target.moved_to(new.to_string()))),
                    None => wanted.push((link, target)),
                },
                None => {
                    let now = self.names.resolve(&link, path.as_str());
                    self.totals.claimed.extend(now.map(|target| key_of(&target.path)));
                }
            }
        }
        let refused = |failure: Failure| {
            let note = path_as_subject(path);
            let message = format!("{note} has a link that cannot be updated. {}", failure.message);
            Failure { message, ..failure }
        };
        let (text, rewritten) = retarget(&file.text, path.as_str(), &wanted, self.names)
            .map_err(|error| refused(Failure::new(Reason::InvalidInput, error.to_string())))?;
        if rewritten == 0 {
            return Ok(0);
        }
        if !is_hidden && !planner.allows(path) {
            return Err(refused(planner.failure(FileError::OutOfBounds, path)));
        }
        let filter = &planner.tree.filter;
        let has_tag = |text: &str| filter.hides_note(path, Some(text));
        if has_tag(&file.text) != has_tag(&text) {
            return Err(refused(invalid("to", "would change which tags that note has")));
        }
        let new = Some(file.encode(&text).into());
        planner.draft.replace(path, &content, new).map_err(|error| refused(error.at(path)))?;
        Ok(rewritten)
    }
}
