//! An Obsidian vault, read straight from its folder. Nothing here can change it.

mod read;
mod search;
mod snippet;

use std::{path::PathBuf, time::Duration};

use parking_lot::Mutex;
use plexus_kit::{prelude::*, queue::KeyedQueue};
use plexus_protocol::limits::FILE_DEADLINE;
use plexus_source_files::{DotNames, EXCLUDE_HELP, FolderSetting, RootFolder, SearchIndex};

/// `.obsidian` holds the keys of plugins, and Obsidian itself shows no name that starts with a dot.
pub const DOT_NAMES: DotNames = DotNames::Hidden;

const WATCH_SWITCH: &str = "PLEXUS_WATCH_FILES";

pub const FOLDER: FolderSetting = FolderSetting {
    setting: Setting {
        required: true,
        ..Setting::new("vaultPath", "The vault's folder", SettingType::Folder, OnChange::EndsGrants)
    },
    writable: false,
    command: "plexus source reconfigure ID --vault-path DIR",
};

pub struct Vault {
    root: RootFolder,
    /// Made by the first search.
    index: Mutex<Option<SearchIndex>>,
    /// The first search can take seconds, and a search that waits behind it can be cancelled.
    index_queue: KeyedQueue,
}

impl Kind for Vault {
    const NAME: &'static str = "obsidian-fs";
    const LABEL: &'static str = "Obsidian vault";
    const REGISTRATION: Registration = Registration::Managed { default_id: "obsidian" };
    const SETTINGS: &'static [Setting] = &[FOLDER.setting, Excludable::Vault.setting(EXCLUDE_HELP)];
    const DEADLINE: Duration = FILE_DEADLINE;
    const SKILLS: &'static [Skill] = &[Skill {
        name: "vault.how-to-cite",
        label: "How to find and cite notes",
        describe: "How to search the vault, follow its links and cite what you found.",
        markdown: include_str!("how-to-cite.md"),
    }];

    type Config = PathBuf;

    fn capabilities() -> Vec<CapabilityDef<Self>> {
        vec![
            CapabilityDef::read(read::READ, read::read).reading_file().showing_images(),
            CapabilityDef::read(search::SEARCH, search::search).finding_paths(),
        ]
    }

    fn plan(settings: &Settings, host: &HostEnv) -> Plan {
        let mut plan = FOLDER.plan(settings, host);
        plan.sandbox.watches = !host.is_off(WATCH_SWITCH);
        plan
    }

    fn open(root: PathBuf, _: &SourceInit) -> Result<Self, Failure> {
        let root = RootFolder::new(root, DOT_NAMES);
        Ok(Self { root, index: Mutex::default(), index_queue: KeyedQueue::default() })
    }

    fn items(&self, inside: &str, context: &Context) -> Result<Vec<Item>, Failure> {
        self.root.items(inside, context)
    }

    fn items_with_ids(&self, ids: &[&str], context: &Context) -> Result<Vec<Item>, Failure> {
        self.root.items_with_ids(ids, context)
    }
}
