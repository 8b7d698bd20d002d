//! An Obsidian vault, read straight from its folder. Nothing here can change it.

mod find;
mod links;
mod names;
mod read;

use std::{path::PathBuf, time::Duration};

use plexus_kit::prelude::*;
use plexus_protocol::limits::FILE_DEADLINE;
use plexus_source_files::{
    DotNames, EXCLUDE_HELP, FileError, FolderSetting, RootFolder,
    index::SharedIndex,
    search::{SearchInput, SearchOutput, SearchedFiles, TextSearch},
};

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

const SEARCH: CapabilityInfo = CapabilityInfo {
    name: "vault.search",
    label: "Search the notes",
    describe: "Finds the notes whose path or text holds an exact phrase, in any case. One hit per \
               note, matching names first.",
};

pub struct Vault {
    root: RootFolder,
    texts: TextSearch,
    notes: SharedIndex<find::NoteIndexer>,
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
            CapabilityDef::read(read::READ, read::read)
                .reading_file()
                .showing_images()
                .taking_links(),
            CapabilityDef::read(SEARCH, search).finding_paths(),
            CapabilityDef::read(find::FIND, find::find).finding_paths(),
            CapabilityDef::read(links::LINKS, links::links).taking_links(),
        ]
    }

    fn plan(settings: &Settings, host: &HostEnv) -> Plan {
        let mut plan = FOLDER.plan(settings, host);
        plan.sandbox.watches = !host.is_off(WATCH_SWITCH);
        plan
    }

    fn open(root: PathBuf, _: &SourceInit) -> Result<Self, Failure> {
        let root = RootFolder::new(root, DOT_NAMES);
        Ok(Self {
            root,
            texts: TextSearch::new(SearchedFiles::Documents),
            notes: SharedIndex::default(),
        })
    }

    fn items(&self, inside: &str, context: &Context) -> Result<Vec<Item>, Failure> {
        self.root.items(inside, context)
    }

    fn items_with_ids(&self, ids: &[&str], context: &Context) -> Result<Vec<Item>, Failure> {
        self.root.items_with_ids(ids, context)
    }
}

fn search(vault: &Vault, input: SearchInput, context: &Context) -> Result<SearchOutput, Failure> {
    vault.texts.search(&vault.root, input, context)
}

fn check_path(path: &RelativePath) -> Result<(), Failure> {
    if path.segments().any(|name| DOT_NAMES.hides(name)) {
        return Err(refused("path", FileError::DotName.at(path)));
    }
    Ok(())
}
