//! The vault as one call may see it. Every capability reaches the plugin through this.

use plexus_kit::{
    exclude::{FileFilter, FileRoot},
    prelude::*,
};
use plexus_source_files::{
    FileError, TagSurvey, file_item, is_note,
    spelling::{look_alike, respell},
    text, with_tag_group,
};

use super::{RestVault, client::PluginClient, path::check_bounds, vault};

pub struct VisibleVault<'a> {
    pub client: PluginClient,
    filter: FileFilter<'a>,
    context: &'a Context<'a>,
}

impl<'a> VisibleVault<'a> {
    pub fn new(
        source: &'a RestVault,
        client: PluginClient,
        context: &'a Context,
    ) -> Result<Self, Failure> {
        context.check_paths_unchanged(&|inside| items_in(inside, |it| vault::list(&client, it)))?;
        let root = FileRoot { path: source.endpoint.folder.as_deref(), is_vault: true };
        Ok(Self { client, filter: context.file_filter(root), context })
    }

    /// The path that `typed` means, held to the call's bounds. See [`respell`].
    pub fn spelled(&self, typed: &RelativePath) -> Result<RelativePath, Failure> {
        check_bounds(typed, self.context)?;
        let may_guess = |path: &RelativePath| self.context.call.bounds.may_guess(path);
        let spelled = respell(typed, may_guess, |folder, name| self.names_like(folder, name))?;
        spelled.map_err(|error| error.at(typed))
    }

    /// The path of the note that `typed` means, and its bytes if it is there.
    pub fn find(&self, typed: &RelativePath) -> Result<(RelativePath, Option<Vec<u8>>), Failure> {
        check_bounds(typed, self.context)?;
        if let Some(bytes) = self.fetch(typed)? {
            return Ok((typed.clone(), Some(bytes)));
        }
        let note = self.spelled(typed)?;
        let bytes = if note == *typed { None } else { self.fetch(&note)? };
        Ok((note, bytes))
    }

    fn names_like(&self, folder: &RelativePath, name: &str) -> Result<Vec<String>, Failure> {
        let listed = match self.names_in(folder) {
            Err(failure) if failure.reason == Reason::WrongKind => Vec::new(),
            listed => listed?,
        };
        let mut names = Vec::new();
        for entry in &listed {
            let other = entry.trim_end_matches('/');
            if look_alike(other, name)
                && !self.is_excluded(&child(folder, other)?, entry.ends_with('/'))?
            {
                names.push(other.into());
            }
        }
        Ok(names)
    }

    /// As [`vault::list`].
    pub fn list(&self, folder: &RelativePath) -> Result<Vec<String>, Failure> {
        if !self.context.call.bounds.lists(folder, true) {
            return Err(FileError::OutOfBounds.at(folder));
        }
        let mut names = Vec::new();
        for name in self.names_in(folder)? {
            if self.shows(&child(folder, &name)?, name.ends_with('/'))? {
                names.push(name);
            }
        }
        if names.is_empty() && !folder.is_root() {
            Err(vault::no_folder(folder))
        } else {
            Ok(names)
        }
    }

    /// As [`vault::fetch`].
    pub fn fetch(&self, note: &RelativePath) -> Result<Option<Vec<u8>>, Failure> {
        if self.is_under_hidden(note)? {
            return Ok(None);
        }
        match vault::fetch(&self.client, note) {
            Ok(bytes) => Ok(bytes.filter(|bytes| !self.hides_note(note, bytes))),
            Err(failure) if self.filter.is_empty() => Err(failure),
            Err(failure) => match failure.reason {
                Reason::TooLarge if self.filter.depends_on_tags(note) => Ok(None),
                // Obsidian knows of no folder that holds nothing.
                Reason::WrongKind if self.is_hollow(note)? => Ok(None),
                _ => Err(failure),
            },
        }
    }

    /// As [`Self::find`], for a change, which must not make what only seems to be missing.
    pub fn find_for_change(
        &self,
        typed: &RelativePath,
    ) -> Result<(RelativePath, Option<Vec<u8>>), Failure> {
        let (note, old) = self.find(typed)?;
        if old.is_some() {
            vault::require_exact_spelling(&self.client, &note)?;
        } else if !self.filter.is_empty()
            && (self.is_under_hidden(&note)? || vault::fetch(&self.client, &note)?.is_some())
        {
            return Err(FileError::Excluded.at(typed));
        }
        Ok((note, old))
    }

    /// The agent could neither read nor mend such a note afterwards.
    pub fn check_stays_visible(&self, note: &RelativePath, new: &[u8]) -> Result<(), Failure> {
        if self.hides_note(note, new) { Err(FileError::WouldBeExcluded.at(note)) } else { Ok(()) }
    }

    /// Whether a listing or a search may name it.
    pub fn shows(&self, path: &RelativePath, is_folder: bool) -> Result<bool, Failure> {
        self.context.cancel.check()?;
        Ok(self.context.call.bounds.lists(path, is_folder) && !self.is_excluded(path, is_folder)?)
    }

    fn is_excluded(&self, path: &RelativePath, is_folder: bool) -> Result<bool, Failure> {
        Ok(match is_folder {
            _ if self.filter.is_empty() => false,
            _ if self.filter.hides_path(path) => true,
            true => self.is_hollow(path)?,
            false => self.filter.depends_on_tags(path) && self.fetch(path)?.is_none(),
        })
    }

    /// See [`Kind::items`].
    pub fn items(&self, inside: &str) -> Result<Vec<Item>, Failure> {
        let Some(mut notes) = TagSurvey::for_query(inside) else {
            return items_in(inside, |folder| self.list(folder));
        };
        let mut folders = vec![RelativePath::default()];
        while let Some(folder) = folders.pop() {
            for name in or_empty(self.list(&folder))? {
                let path = child(&folder, &name)?;
                if name.ends_with('/') {
                    folders.push(path);
                } else if is_note(&path) {
                    notes.add(&path, self.fetch(&path)?.as_deref());
                }
            }
        }
        Ok(notes.into_items())
    }

    /// None for a folder that is hidden, or that has the path of a hidden note.
    fn names_in(&self, folder: &RelativePath) -> Result<Vec<String>, Failure> {
        if self.is_under_hidden(folder)? || self.is_hidden_note(folder)? {
            return Ok(Vec::new());
        }
        or_empty(vault::list(&self.client, folder))
    }

    /// Whether it is a folder in which nothing is shown.
    fn is_hollow(&self, folder: &RelativePath) -> Result<bool, Failure> {
        let names = match self.names_in(folder) {
            Err(failure) if failure.reason == Reason::WrongKind => return Ok(false),
            names => names?,
        };
        for name in names {
            if self.shows(&child(folder, &name)?, name.ends_with('/'))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the path is hidden, or goes on after the name of a note that is.
    fn is_under_hidden(&self, path: &RelativePath) -> Result<bool, Failure> {
        if self.filter.is_empty() || self.filter.hides_path(path) {
            return Ok(!self.filter.is_empty());
        }
        for (end, _) in path.as_str().match_indices('/') {
            if self.is_hidden_note(&RelativePath::parse(&path.as_str()[..end])?)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_hidden_note(&self, path: &RelativePath) -> Result<bool, Failure> {
        if !self.filter.depends_on_tags(path) {
            return Ok(false);
        }
        match vault::fetch(&self.client, path) {
            Ok(bytes) => Ok(bytes.is_some_and(|bytes| self.hides_note(path, &bytes))),
            Err(failure) if failure.reason == Reason::TooLarge => Ok(true),
            Err(failure) if failure.reason == Reason::WrongKind => Ok(false),
            Err(failure) => Err(failure),
        }
    }

    fn hides_note(&self, path: &RelativePath, bytes: &[u8]) -> bool {
        self.filter.depends_on_tags(path)
            && self.filter.hides_note(path, text::valid_text(bytes).as_deref())
    }
}

fn items_in(
    inside: &str,
    list: impl Fn(&RelativePath) -> Result<Vec<String>, Failure>,
) -> Result<Vec<Item>, Failure> {
    let folder = RelativePath::parse(inside)?;
    let item = |name: &String| Some(file_item(&child(&folder, name).ok()?, name.ends_with('/')));
    Ok(with_tag_group(&folder, or_empty(list(&folder))?.iter().filter_map(item)))
}

fn or_empty(names: Result<Vec<String>, Failure>) -> Result<Vec<String>, Failure> {
    names.or_else(|it| if it.reason == Reason::NotFound { Ok(Vec::new()) } else { Err(it) })
}

fn child(folder: &RelativePath, name: &str) -> Result<RelativePath, Failure> {
    RelativePath::parse(&format!("./{folder}/{name}"))
}
