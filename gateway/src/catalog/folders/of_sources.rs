//! Which folders hold the sources' data. `plexus run` asks, whether or not a gateway runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use plexus_policy::{Catalog, ExclusionKey, KindInfo, SourceRecord, Table, excluded_by};
use plexus_protocol::{
    exclusion::Excludable,
    plan::{HostEnv, JailUse, Plan},
    source::{Registration, Settings, SourceKind},
};
use plexus_wire::SourceConfig;
use serde::{Deserialize, Serialize};

use super::Protected;
use crate::{
    catalog::{kinds::Kinds, settings::SettingsChecker, sources_file::SourcesFile},
    home::{Home, read_file, replace_file},
    store::{self, StoreError},
};

/// What the newest gateway served. Only it knew its own variables.
const FILE: &str = "source-folders.json";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SourceFolders {
    /// Each folder, which may be missing, with the id of a source that has it.
    pub folders: BTreeMap<PathBuf, String>,
    /// The kinds of the sources.
    pub kinds: BTreeSet<String>,
    /// For each source of files, the folder that its exclusions are relative to.
    #[serde(default)]
    pub(super) roots: BTreeMap<String, (Excludable, Option<String>)>,
    /// Those that the sources have for every agent.
    #[serde(skip)]
    pub(super) exclusions: Vec<ExclusionKey>,
}

impl SourceFolders {
    pub(crate) fn of(catalog: &Catalog) -> Self {
        let mut found = Self::default();
        for source in catalog.sources() {
            found.add(&source.config.id, &source.kind, &source.own_settings, &source.plan);
        }
        found
    }

    fn add(&mut self, id: &str, kind: &KindInfo, settings: &Settings, plan: &Plan) {
        // What a run may only read is its toolchains, which `plexus run` may show too.
        let mut own = settings.clone();
        own.retain(|_, value| plan.jail != Some(JailUse::PerCall) || !value.is_array());
        // A server's `node_modules` holds programs, and the agent's own client may be among them.
        let is_packages =
            |folder: &PathBuf| plan.jail.is_some() && folder.ends_with("node_modules");
        let named = kind.folders(&own).map(PathBuf::from).filter(|folder| !is_packages(folder));
        for folder in named.chain(plan.data_folders.iter().cloned()) {
            self.folders.entry(folder).or_insert_with(|| id.to_owned());
        }
        if let Some(excludable) = Excludable::of(&kind.settings).filter(|it| it.is_files()) {
            let (_, root) = self.roots.entry(id.to_owned()).or_insert((excludable, None));
            *root = kind.folders(settings).next().map(String::from).or(root.take());
            self.exclusions.extend(excluded_by(settings).map(|what| ExclusionKey::new(id, what)));
        }
        self.kinds.insert(kind.name.to_owned());
    }
}

/// The folders that the newest gateway served, and those that a gateway started with `host` would.
/// A disabled source counts. It fails rather than leave a source out.
pub fn source_folders(
    home: &Home,
    kinds: Vec<SourceKind>,
    host: &HostEnv,
) -> Result<SourceFolders, String> {
    let mut found = recorded(home)?;
    let (file, mut configs) = SourcesFile::open(home)?;
    let (kinds, mut saved) = (Kinds::new(kinds), saved_settings(home)?);
    for kind in kinds.iter().filter(|kind| kind.registration == Registration::BuiltIn) {
        let settings = saved.remove(kind.name).unwrap_or_default();
        configs.push(SourceConfig::new(kind.name, kind.name, settings));
    }
    // Only a change of settings is checked against it.
    let protected = Protected { state: home.path().into(), scratch: home.path().into() };
    for config in configs {
        let kind = kinds.iter().find(|kind| kind.name == config.kind);
        let kind =
            kind.ok_or_else(|| file.unusable(&format!("`{}` is no kind of source", config.kind)))?;
        let id = if config.id.is_empty() { &config.kind } else { &config.id };
        let settings = SettingsChecker { kind, host, protected: &protected }
            .effective(&config.settings)
            .map_err(|cause| format!("The source `{id}`: {cause}"))?;
        found.add(id, kind, &settings, &kinds.plan(kind, &settings, host));
    }
    Ok(found)
}

/// A failure must not stop an edit: what the owner saved is also read from where it is saved.
pub(in crate::catalog) fn record(home: &Home, catalog: &Catalog) {
    let path = home.file(FILE);
    let write = || -> Result<(), Box<dyn std::error::Error>> {
        let bytes = serde_json::to_vec_pretty(&SourceFolders::of(catalog))?;
        if read_file(&path)?.as_ref() != Some(&bytes) {
            replace_file(&path, &bytes)?;
        }
        Ok(())
    };
    if let Err(cause) = write() {
        tracing::warn!("The list of the sources' folders was not saved: {cause}");
    }
}

fn recorded(home: &Home) -> Result<SourceFolders, String> {
    let path = home.file(FILE);
    let Some(bytes) = read_file(&path).map_err(|error| error.to_string())? else {
        return Ok(SourceFolders::default());
    };
    serde_json::from_slice(&bytes).map_err(|cause| {
        format!("{} is damaged: {cause}. Starting the gateway writes it anew.", path.display())
    })
}

fn saved_settings(home: &Home) -> Result<BTreeMap<String, Settings>, String> {
    let mut saved = BTreeMap::new();
    let read = store::read_records(home, &[Table::Sources], |_, record| {
        let SourceRecord { id, settings, .. } = serde_json::from_str(record)?;
        saved.insert(id, settings);
        Ok(())
    });
    match read {
        Ok(()) | Err(StoreError::Missing(_)) => Ok(saved),
        Err(error) => Err(format!("The sources' settings cannot be read: {error}.")),
    }
}
