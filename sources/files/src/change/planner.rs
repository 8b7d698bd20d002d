//! An agent's changes to a draft: held to its limits and exclusions, and noted for the owner's card.

use std::iter::successors;

use plexus_kit::{autorun::autorun_reason, fold::fold_case, prelude::*};
use sha2::{Digest, Sha256};

use super::{disk::Disk, draft::Draft, links::LinkIndex, renames::Origin};
use crate::{
    ContentKind, FileError, OpenRoot, classify, escape_controls,
    history::{Content, needs_approval},
    path_as_subject,
    spelling::respell,
    text::TextFile,
    walk::NodeKind,
};

pub struct Planner<'a> {
    pub(super) tree: &'a OpenRoot<'a>,
    pub(super) context: &'a Context<'a>,
    pub(super) draft: Draft<'a>,
    pub(super) links: Option<LinkIndex>,
    /// The capability whose change is being planned.
    pub(super) op: &'static str,
    /// The summary and the diff are added at the end.
    pub(super) card: Preview,
    /// Of what the owner's approval rests on.
    pub(super) fingerprint: Sha256,
    /// `1` for each thing that was there, and `0` for each that the call would make.
    pub(super) presence: String,
    /// Whether the agent may read each file on which the plan so far depends.
    pub(super) is_readable: bool,
    /// A failure that shows something excluded. Planning goes on as if there were no such thing, so
    /// that the agent's answer is the same.
    pub(super) hidden_failure: Option<Failure>,
}

/// Where a path leads in the draft.
pub struct Located {
    pub path: RelativePath,
    pub(super) kind: Option<NodeKind>,
    is_excluded: bool,
}

/// A file's text, or none where there is no file.
pub struct OpenText {
    pub path: RelativePath,
    old: Option<(Content, TextFile)>,
    is_executable: bool,
}

impl OpenText {
    pub fn text(&self) -> Option<&str> {
        self.old.as_ref().map(|(_, file)| file.text.as_str())
    }
}

impl<'a> Planner<'a> {
    pub(super) fn new(tree: &'a OpenRoot<'a>, context: &'a Context<'a>) -> Self {
        Self {
            tree,
            context,
            draft: Draft::new(Disk(&tree.folder)),
            links: None,
            op: "",
            card: Preview::default(),
            fingerprint: Sha256::new(),
            presence: String::new(),
            is_readable: true,
            hidden_failure: None,
        }
    }

    /// The approval holds only while this stays the same.
    pub fn rest_on(&mut self, part: impl AsRef<[u8]>) {
        self.fingerprint.update(part.as_ref().len().to_le_bytes());
        self.fingerprint.update(part);
    }

    /// The approval holds if the thing appears meanwhile, as by an earlier card, but not if it goes.
    pub(super) fn rest_on_presence(&mut self, is_there: bool) {
        self.presence.push(if is_there { '1' } else { '0' });
    }

    pub fn warn(&mut self, warning: String) {
        self.card.warnings.push(warning);
    }

    /// No standing grant covers the call, for the reason that the warning gives.
    pub(super) fn always_ask(&mut self, kind: &str, warning: String) {
        self.rest_on(kind);
        self.card.always_asks = true;
        self.card.warnings.insert(0, warning);
    }

    /// The text of a file that must exist.
    pub fn open(&mut self, path: &RelativePath) -> Result<OpenText, Failure> {
        let found = self.spelled(path).and_then(|path| self.locate(&path));
        let opened = found.and_then(|found| self.read_text(found));
        let missing = || Err(FileError::Missing);
        let opened = opened.and_then(|file| if file.old.is_some() { Ok(file) } else { missing() });
        opened.map_err(|error| self.failure(error, path))
    }

    /// The text of a file that is made if it is missing.
    pub fn open_or_new(&mut self, path: &RelativePath) -> Result<OpenText, Failure> {
        let opened = self.locate_to_make(path).and_then(|found| self.read_text(found));
        opened.map_err(|error| self.failure(error, path))
    }

    /// A file for which nothing may have the name yet.
    pub fn new_file(&mut self, path: &RelativePath) -> Result<OpenText, Failure> {
        let found = self.locate_to_make(path).map_err(|error| self.failure(error, path))?;
        match found.kind {
            Some(_) => Err(FileError::Exists.at(path)),
            None => Ok(OpenText { path: found.path, old: None, is_executable: false }),
        }
    }

    /// Saves the text in the file's own encoding. Returns whether that changes anything.
    pub fn save(
        &mut self,
        OpenText { path, old, is_executable }: OpenText,
        text: &str,
    ) -> Result<bool, Failure> {
        let filter = &self.tree.filter;
        if filter.depends_on_tags(&path) && filter.hides_note(&path, Some(text)) {
            self.hidden_failure.get_or_insert(FileError::WouldBeExcluded.at(&path));
        }
        self.warn_if_autorun(&path);
        let saved = match &old {
            Some((content, file)) => {
                if is_executable {
                    self.warn(format!("{} is executable, and stays so.", escape_controls(&path)));
                }
                self.draft.replace(&path, content, Some(file.encode(text).into()))
            }
            None => {
                self.links.iter_mut().for_each(|index| index.add(&path));
                self.draft.create(&path, text.as_bytes().to_vec().into(), None)
            }
        };
        saved.map_err(|error| error.at(&path))?;
        Ok(old.is_none_or(|(_, file)| file.text != text))
    }

    /// A file of the vault's own, such as its settings, whatever the agent's limits.
    pub fn vault_setting(&self, path: &RelativePath) -> Result<Option<String>, Failure> {
        let content = self.draft.disk.content(path).map_err(|error| error.at(path))?;
        let decoded =
            |bytes: Content| TextFile::decode(&bytes).ok_or(FileError::NotUnicode.at(path));
        Ok(content.map(decoded).transpose()?.map(|file| file.text))
    }

    /// A note that the vault's settings name. The agent's limits do not hold for it, but what is
    /// excluded is missing.
    pub fn vault_note(&mut self, path: &RelativePath) -> Result<Option<String>, Failure> {
        self.is_readable &= self.tree.bounds.may_read(path);
        let read = self.locate_within(path, |_| true).and_then(|found| self.read_text(found));
        Ok(read.map_err(|error| error.at(path))?.old.map(|(_, file)| file.text))
    }

    /// The gateway has checked the paths in the input, so a limit that fails here is met by a
    /// symlink or by a path that the call chose. If it is only a grant's, the owner can be asked.
    pub(super) fn failure(&self, error: FileError, path: &RelativePath) -> Failure {
        match error {
            FileError::OutOfBounds if self.is_granted() && !self.allows(path) => needs_approval(),
            FileError::Missing if self.is_link(path) => link_as_path(Reason::NotFound, path),
            FileError::Missing => {
                let is_known = |it: &RelativePath, _| {
                    self.allows(it)
                        && self.tree.bounds.may_read(it)
                        && self.draft.kind(it).is_ok_and(|kind| kind.is_some())
                };
                self.tree.missing(path, is_known).at(path)
            }
            error => error.at(path),
        }
    }

    fn is_link(&self, path: &RelativePath) -> bool {
        self.tree.is_vault_source() && path.as_link().is_some()
    }

    /// Otherwise this is a preview.
    pub(super) fn is_running(&self) -> bool {
        self.context.call.intent.is_some()
    }

    /// Whether the call runs with no card.
    pub(super) fn is_granted(&self) -> bool {
        self.is_running() && self.context.call.fingerprint.is_none()
    }

    /// Otherwise it is part of a batch.
    pub(super) fn is_alone(&self) -> bool {
        self.context.call.capability == self.op
    }

    /// Obsidian would not show a file with no ending, and its author nearly always means a note.
    pub fn check_new_name(&self, path: &RelativePath) -> Result<(), Failure> {
        if self.is_link(path) {
            return Err(link_as_path(Reason::InvalidInput, path));
        }
        let ending = path.name().rsplit_once('.').map(|(_, ending)| ending);
        let is_ending = |it: &str| {
            it.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && it.bytes().any(|byte| byte.is_ascii_alphabetic())
        };
        if self.tree.is_vault_source() && !ending.is_some_and(is_ending) {
            let subject = path_as_subject(path);
            let message = format!("{subject} has no ending. For a note, add `.md` to the path.");
            return Err(Failure::new(Reason::InvalidInput, message));
        }
        Ok(())
    }

    /// A failure whose cause is something excluded, which only a card may name.
    pub(super) fn fail_for_owner(&mut self, failure: Failure) {
        let vague = "It cannot be done, and nothing was changed. Ask again to show the owner why.";
        let failure = match () {
            () if self.is_granted() => needs_approval(),
            () if self.is_running() => Failure::new(Reason::PermissionDenied, vague),
            () => failure,
        };
        self.hidden_failure.get_or_insert(failure);
    }

    pub(super) fn allows(&self, path: &RelativePath) -> bool {
        self.tree.bounds.allows_change(self.op, path)
    }

    pub(super) fn warn_if_autorun(&mut self, path: &RelativePath) {
        if let Some(why) = autorun_reason(path) {
            self.warn(format!("{} can act later, outside any jail: {why}.", escape_controls(path)));
        }
    }

    pub(super) fn locate_to_make(&mut self, path: &RelativePath) -> Result<Located, FileError> {
        self.locate_exactly_to_make(&self.spelled(path)?)
    }

    /// As [`Self::locate_to_make`], but no look-alike is taken for the path.
    pub(super) fn locate_exactly_to_make(
        &mut self,
        path: &RelativePath,
    ) -> Result<Located, FileError> {
        let found = self.locate(path)?;
        if !found.is_excluded {
            return Ok(found);
        }
        let is_excluded =
            |it: &RelativePath| self.locate_within(it, |_| true).is_ok_and(|it| it.is_excluded);
        let above = successors(Some(found.path.clone()), |it| Some(it.parent()));
        let top = above.take_while(|it| !it.is_root() && is_excluded(it)).last();
        top.inspect(|top| self.draft.forget(top));
        self.hidden_failure.get_or_insert(FileError::Excluded.at(path));
        Ok(found)
    }

    /// For a move or a deletion, which must not take a symlink for what it leads to.
    pub(super) fn locate_entry(
        &mut self,
        path: &RelativePath,
    ) -> Result<(RelativePath, NodeKind), FileError> {
        let path = &self.spelled(path)?;
        let found = self.locate(path)?;
        let folder = self.locate_within(&path.parent(), |_| true)?;
        match found.kind {
            _ if found.is_excluded => Err(FileError::Missing),
            _ if self.draft.kind(&folder.path.join(path.name()))? == Some(NodeKind::Symlink) => {
                Err(FileError::Symlink)
            }
            None => Err(FileError::Missing),
            Some(NodeKind::Special) => Err(FileError::Special),
            Some(kind) => Ok((found.path, kind)),
        }
    }

    /// See [`respell`]. It looks in the draft, so a batch finds what its earlier changes made.
    pub(super) fn spelled(&self, typed: &RelativePath) -> Result<RelativePath, FileError> {
        let allows = |path: &RelativePath| self.allows(path);
        let is_missing = |found: Located| found.kind.is_none();
        if !allows(typed) || !self.locate_within(typed, allows).is_ok_and(is_missing) {
            return Ok(typed.clone());
        }
        let exists =
            |path: &RelativePath| !self.locate_within(path, |_| true).is_ok_and(is_missing);
        let may_guess = |path: &RelativePath| allows(path) && self.tree.bounds.may_guess(path);
        respell(typed, may_guess, |folder, name| {
            if exists(&folder.join(name)) {
                return Ok(vec![name.into()]);
            }
            let Ok(Located { path, kind: Some(NodeKind::Folder), .. }) =
                self.locate_within(folder, |_| true)
            else {
                return Ok(Vec::new());
            };
            let found = self.draft.children_like(&path, name)?;
            let names = found.iter().map(|(path, _)| path.name());
            let names =
                names.filter(|it| !self.tree.dot_names.hides(it) && exists(&folder.join(it)));
            Ok::<_, FileError>(names.map(String::from).collect())
        })?
    }

    fn locate(&mut self, path: &RelativePath) -> Result<Located, FileError> {
        // The limit is the agent's own, so this tells it nothing of the file.
        if !self.allows(path) {
            return Err(FileError::OutOfBounds);
        }
        let bounds = self.tree.bounds;
        self.is_readable &= bounds.may_read(path);
        let found = self.locate_within(path, |real| self.allows(real))?;
        self.is_readable &= bounds.may_read(&found.path);
        if fold_case(found.path.as_str()) != fold_case(path.as_str()) {
            let (shown, target) = (escape_controls(path), escape_controls(&found.path));
            self.warn(format!("{shown} leads through a link to {target}."));
            self.warn_if_autorun(path);
        }
        self.rest_on(found.path.as_str());
        Ok(found)
    }

    fn locate_within(
        &self,
        path: &RelativePath,
        allows: impl Fn(&RelativePath) -> bool,
    ) -> Result<Located, FileError> {
        let Self { tree, draft, .. } = self;
        path.segments().try_for_each(|name| tree.dot_names.check(name))?;
        let (path, is_excluded) = match draft.origin(path) {
            Origin::Disk(on_disk) => {
                let found =
                    tree.resolve_within(&on_disk, |real| allows(&draft.present_path(real)))?;
                (draft.present_path(&found.path), found.is_excluded)
            }
            _ if !allows(path) => return Err(FileError::OutOfBounds),
            _ => (path.clone(), false),
        };
        // After a hidden failure, all that is at an excluded path is what the call has put there.
        let is_excluded =
            is_excluded || (self.hidden_failure.is_none() && tree.filter.hides_path(&path));
        let kind = if is_excluded { None } else { draft.kind(&path)? };
        Ok(Located { path, kind, is_excluded })
    }

    fn read_text(&self, Located { path, kind, .. }: Located) -> Result<OpenText, FileError> {
        let (content, mode) = match kind {
            None => return Ok(OpenText { path, old: None, is_executable: false }),
            Some(NodeKind::File) => self.draft.read(&path)?,
            Some(NodeKind::Folder) => return Err(FileError::IsFolder),
            Some(NodeKind::Special | NodeKind::Symlink) => return Err(FileError::Special),
        };
        let Some(file) = TextFile::decode(&content) else {
            let is_binary = matches!(classify(&content, &path, None), Ok(ContentKind::Binary));
            return Err(if is_binary { FileError::Binary } else { FileError::NotUnicode });
        };
        // It may have gained a tag since the path was resolved.
        let filter = &self.tree.filter;
        if self.draft.written(&path).is_none() && filter.hides_note(&path, Some(&file.text)) {
            return Err(FileError::Changed);
        }
        let is_executable = mode.unwrap_or(0) & 0o111 != 0;
        Ok(OpenText { path, old: Some((content, file)), is_executable })
    }
}

/// A link may lead to another note by the time that the change runs.
fn link_as_path(reason: Reason, link: &RelativePath) -> Failure {
    let advice = "Give the `relativePath` that a read or a find returns.";
    let message =
        format!("{} is a link, and a change takes a path. {advice}", path_as_subject(link));
    Failure::new(reason, message)
}
