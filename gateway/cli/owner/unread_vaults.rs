//! A vault is read and edited through two sources, and a change to one can part them.

use std::{collections::BTreeMap, fs, path::PathBuf};

use plexus_wire::{SourceConfig, SourceList};

use super::OwnerClient;
use crate::{
    prelude::*,
    serving::serve::{EDITING_KIND, VAULT_KIND, VAULT_SETTING},
};

/// The folders that can be edited and not read, by the id of the source that edits each.
pub struct UnreadVaults(BTreeMap<String, PathBuf>);

impl UnreadVaults {
    /// It only serves a warning, so it finds none if the gateway does not answer.
    pub fn find(owner: &OwnerClient) -> Self {
        let list = owner.get::<SourceList<SourceConfig>>("/sources");
        let sources = list.map(|list| list.sources).unwrap_or_default();
        let folders = |kind: &str| -> BTreeMap<String, PathBuf> {
            let folder = |source: &SourceConfig| {
                let path = source.settings.get(VAULT_SETTING)?.as_str()?;
                Some((source.id.clone(), path.into()))
            };
            sources.iter().filter(|it| it.enabled && it.kind == kind).filter_map(folder).collect()
        };
        let (read, mut edited) = (folders(VAULT_KIND), folders(EDITING_KIND));
        // A look at the disk may block behind a permission prompt, so equal paths get none.
        edited.retain(|_, folder| !read.values().any(|read| read == folder));
        edited.retain(|_, folder| {
            let mut read = read.values().flat_map(fs::canonicalize);
            fs::canonicalize(folder).is_ok_and(|real| !read.any(|read| read == real))
        });
        Self(edited)
    }

    pub fn warn_of_new(&self, owner: &OwnerClient, output: Printer) {
        for (id, folder) in Self::find(owner).0 {
            if self.0.get(&id) == Some(&folder) {
                continue;
            }
            output.note(|page| {
                page.warning(format!(
                    "{id} edits {}, which no {VAULT_KIND} source reads. To stop that:",
                    folder.display()
                ));
                page.command(format!("{} source disable {id}", shell::program()));
            });
        }
    }
}
