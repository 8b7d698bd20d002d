//! A folder in which agents may read and, with the owner's approval, write.

mod capabilities;

use std::time::Duration;

use plexus_kit::prelude::*;
use plexus_protocol::limits::FILE_DEADLINE;

use crate::{
    DotNames, EXCLUDE_HELP, FolderSetting,
    change::{
        Append, Delete, Edit, Editable, EditableConfig, EditableFolder, Move, OperationEntry,
    },
    search::{SearchedFiles, TextSearch},
};

const fn folder(key: &'static str) -> Setting {
    let help = "The folder that agents may read and write";
    Setting::new(key, help, SettingType::Folder, OnChange::EndsGrants)
}

const BUILT_IN_FOLDER: FolderSetting = FolderSetting {
    setting: Setting { variable: Some("PLEXUS_WORKSPACE_DIR"), ..folder("authorizedDir") },
    writable: true,
    command: "plexus source reconfigure workspace --authorized-dir DIR",
};

const ADDED_FOLDER: FolderSetting = FolderSetting {
    setting: Setting { required: true, ..folder("path") },
    writable: true,
    command: "plexus source reconfigure ID --path DIR",
};

/// The one built-in workspace or, if `ADDED`, one of the further folders that the owner may add.
pub struct Workspace<const ADDED: bool>(EditableFolder, TextSearch);

impl<const ADDED: bool> Workspace<ADDED> {
    const FOLDER: FolderSetting = if ADDED { ADDED_FOLDER } else { BUILT_IN_FOLDER };
}

impl<const ADDED: bool> Kind for Workspace<ADDED> {
    const NAME: &'static str = if ADDED { "workspace-dir" } else { "workspace" };
    const LABEL: &'static str = if ADDED { "Folder" } else { "Workspace" };
    const REGISTRATION: Registration = if ADDED {
        Registration::Managed { default_id: Self::NAME }
    } else {
        Registration::BuiltIn
    };
    const SETTINGS: &'static [Setting] =
        &[Self::FOLDER.setting, Excludable::Folder.setting(EXCLUDE_HELP)];
    const DEADLINE: Duration = FILE_DEADLINE;
    const SKILLS: &'static [Skill] = &[Skill {
        name: "how-to-use",
        label: "How to work in this folder",
        describe: "How to list, read and change files here, and what the owner must approve.",
        markdown: include_str!("how-to-use.md"),
    }];

    type Config = EditableConfig;

    fn capabilities() -> Vec<CapabilityDef<Self>> {
        capabilities::all()
    }

    fn plan(settings: &Settings, host: &HostEnv) -> Plan {
        Self::FOLDER.plan(settings, host)
    }

    fn open(config: EditableConfig, _: &SourceInit) -> Result<Self, Failure> {
        Ok(Self(EditableFolder::new(config, DotNames::Shown), TextSearch::new(SearchedFiles::All)))
    }

    fn items(&self, inside: &str, context: &Context) -> Result<Vec<Item>, Failure> {
        self.0.root.items(inside, context)
    }

    fn items_with_ids(&self, ids: &[&str], context: &Context) -> Result<Vec<Item>, Failure> {
        self.0.root.items_with_ids(ids, context)
    }

    fn history(&self, request: &HistoryRequest, cancel: &Cancel) -> Result<Json, Failure> {
        self.0.serve(request, cancel)
    }
}

impl<const ADDED: bool> Editable for Workspace<ADDED> {
    const OPERATIONS: &'static [OperationEntry<Self>] = &[
        OperationEntry::of::<Edit>(),
        OperationEntry::of::<Append>(),
        OperationEntry::of::<Move>(),
        OperationEntry::of::<Delete>(),
    ];

    fn folder(&self) -> &EditableFolder {
        &self.0
    }
}
