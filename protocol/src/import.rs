//! Sources that another program's configuration describes, proposed for the owner to add.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{plan::HostEnv, source::Settings};

/// Runs in the gateway, at the owner's request. It reads files, and starts nothing.
pub type Importer = fn(&ImportInput, &ImportContext) -> ImportPlan;

/// With neither `path` nor `text`, the clients' usual files are read.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ImportInput {
    pub path: Option<PathBuf>,
    pub text: Option<String>,
    /// For `${NAME}`. They come before the gateway's own.
    pub variables: BTreeMap<String, String>,
}

pub struct ImportContext<'a> {
    pub host: &'a HostEnv,
    /// The saved settings of every source, by id.
    pub sources: BTreeMap<&'a str, &'a Settings>,
    /// The stored secrets that those sources use, by name.
    pub secrets: BTreeMap<&'a str, &'a str>,
    /// A folder's real path, or why no source may have it.
    pub resolve_folder: &'a dyn Fn(&Path) -> Result<PathBuf, String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct ImportPlan {
    /// The files that were read.
    pub files: Vec<String>,
    pub proposals: Vec<Proposal>,
    pub skipped: Vec<SkippedEntry>,
}

/// One entry of one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConfigEntry {
    /// Empty for a file that could not be read.
    pub key: String,
    pub file: String,
    /// The words of the client's own command that removes the entry, if it has one.
    pub removal: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SkippedEntry {
    pub entry: ConfigEntry,
    pub cause: String,
    /// False if there is nothing to mend, as for an entry that is disabled.
    pub is_fault: bool,
    /// The variables that would mend it.
    pub missing: Vec<String>,
}

/// It shows no secret and no variable's value.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    pub id: String,
    /// Several, if the clients share a server.
    pub entries: Vec<ConfigEntry>,
    /// The program and its arguments. Empty for a remote server.
    pub command: Vec<String>,
    pub address: Option<String>,
    /// What would be downloaded and installed.
    pub package: Option<String>,
    /// The variables and headers that would be stored as secrets, and those that would not.
    pub secrets: Vec<String>,
    pub variables: Vec<String>,
    pub folders: Vec<ProposedFolder>,
    pub domains: Vec<String>,
    pub tools: ToolChoice,
    pub notes: Vec<String>,
    /// The gateway fills it in. It covers all of this, and the settings.
    pub digest: String,
    /// Without the folders.
    #[serde(skip)]
    pub settings: Settings,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProposedFolder {
    pub path: PathBuf,
    /// The key of the setting that it would join.
    pub setting: String,
    /// It follows the folder's name, as "is named in its arguments" does.
    pub reason: String,
    /// The entry may not mean that the server is to have it, so only the owner can pick it.
    pub is_guess: bool,
}

/// The tools that the owner has switched on or off in the client.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolChoice {
    pub only: Option<Vec<String>>,
    pub off: Vec<String>,
}

impl ToolChoice {
    pub fn is_off(&self, tool: &str) -> bool {
        let is_in = |names: &Vec<String>| names.iter().any(|name| name == tool);
        is_in(&self.off) || !self.only.as_ref().is_none_or(is_in)
    }
}

impl Proposal {
    /// The settings, with those of the proposed folders that the owner chose.
    pub fn settings_with(&self, chosen: &[PathBuf]) -> Settings {
        let mut settings = self.settings.clone();
        for folder in self.folders.iter().filter(|folder| chosen.contains(&folder.path)) {
            let list = settings.entry(&folder.setting).or_insert(Value::Array(Vec::new()));
            if let Value::Array(list) = list {
                list.push(folder.path.to_string_lossy().into());
            }
        }
        settings
    }
}
