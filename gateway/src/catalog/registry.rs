//! Building sources from their configuration, and saving that configuration.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use plexus_policy::{
    Catalog, KindInfo, Pins, Source, SourceRecord, Supplied, check_source_names, clip,
};
use plexus_protocol::{
    exclusion::EXCLUDE,
    import::{ImportContext, ImportInput, ImportPlan},
    install::{Installed, OwnFolder},
    plan::HostEnv,
    source::{Registration, Settings, SourceKind},
};
use plexus_wire::{Refusal, SourceConfig};

use super::{
    folders::{Protected, of_sources},
    install::folders::{FolderClaims, read_records},
    kinds::Kinds,
    labels, logins,
    settings::{SettingsChecker, home_of},
    sources_file::SourcesFile,
    typed_path::{typed_exclusion, typed_path},
};
use crate::home::{
    Home,
    secrets::{NewSecret, ReplacedSecret, SecretName, SecretStore},
};

/// Its methods resolve folders and read and write files, so they run on a blocking thread.
pub struct Registry {
    pub kinds: Kinds,
    /// Held for the whole of an edit, so that each edit starts from the result of the last.
    pub(super) editing: tokio::sync::Mutex<()>,
    home: Home,
    host: HostEnv,
    protected: Protected,
    file: Mutex<SourcesFile>,
    secrets: SecretStore,
    /// The secrets of removed sources. The next save deletes those that no other source uses.
    pub(super) released_secrets: Mutex<Vec<String>>,
    pub(super) claims: FolderClaims,
}

/// A source with checked settings, before its secrets are read and its plan is made.
pub(super) struct SourceDraft {
    pub kind: Arc<KindInfo>,
    pub config: SourceConfig,
    pub own_settings: Settings,
    pub pins: Pins,
}

impl SourceDraft {
    pub fn of(Source { kind, config, own_settings, pins, .. }: &Source) -> Self {
        let (kind, config, own_settings) = (kind.clone(), config.clone(), own_settings.clone());
        Self { kind, config, own_settings, pins: pins.clone() }
    }
}

impl Registry {
    /// A built-in source is configured by its record in `stored`, and any other by `sources.json`.
    pub fn open(
        home: &Home,
        kinds: Vec<SourceKind>,
        host: HostEnv,
        protected: Protected,
        stored: &BTreeMap<String, SourceRecord>,
    ) -> Result<(Self, Catalog), String> {
        let (file, added) = SourcesFile::open(home)?;
        let registry = Self {
            kinds: Kinds::new(kinds),
            editing: Default::default(),
            home: home.clone(),
            host,
            protected,
            file: file.into(),
            secrets: SecretStore::open(home).map_err(|error| error.to_string())?,
            released_secrets: Default::default(),
            claims: FolderClaims::default(),
        };
        let mut catalog = Catalog::default();
        for kind in registry.kinds.iter().filter(|kind| kind.registration == Registration::BuiltIn)
        {
            let record = stored.get(kind.name);
            let saved = record.map(|record| record.settings.clone()).unwrap_or_default();
            let enabled = !record.is_some_and(|record| record.is_disabled);
            let config = SourceConfig { enabled, ..SourceConfig::new(kind.name, kind.name, saved) };
            let source =
                registry.build(registry.draft(kind, config, &Settings::new())?, &catalog, &[]);
            catalog = catalog.with(source);
        }
        for (number, config) in (1..).zip(added) {
            let source = registry.load_added(config, &catalog, stored);
            let unusable =
                |cause| registry.file.lock().unusable(&format!("source {number}: {cause}"));
            catalog = catalog.with(source.map_err(unusable)?);
        }
        let catalog = registry.resupply(catalog, &[]);
        logins::delete_unused(&registry.host.state_folder, &catalog);
        Ok((registry, catalog))
    }

    fn load_added(
        &self,
        config: SourceConfig,
        catalog: &Catalog,
        stored: &BTreeMap<String, SourceRecord>,
    ) -> Result<Source, String> {
        let draft = self.draft_added(config, &Settings::new())?;
        check_unused_id(catalog, &draft.config.id)?;
        let record = stored.get(&draft.config.id);
        let pins = record.map(|record| record.pins.clone()).unwrap_or_default();
        let build = |draft| self.build(SourceDraft { pins: pins.clone(), ..draft }, catalog, &[]);
        let source = build(draft);
        if record.is_some_and(|r| r.settings_digest.target == source.settings_digest.target) {
            return Ok(source);
        }
        // A target that the database does not know was typed into the file, and may have symlinks.
        Ok(self.draft_added(source.config.clone(), &source.config.settings).map_or(source, build))
    }

    /// Like [`Self::draft`], for a kind that the owner adds. An empty id becomes the kind's default.
    pub(super) fn draft_added(
        &self,
        mut config: SourceConfig,
        changes: &Settings,
    ) -> Result<SourceDraft, String> {
        let addable = self.kinds.iter().filter_map(|kind| match kind.registration {
            Registration::Managed { default_id } => Some((kind, default_id)),
            Registration::BuiltIn => None,
        });
        let Some((kind, default_id)) = addable.clone().find(|(kind, _)| kind.name == config.kind)
        else {
            let known = addable.map(|(kind, _)| kind.name).collect::<Vec<_>>().join(", ");
            let kind = clip(&config.kind, 80);
            return Err(format!("`{kind}` is no kind of source. Use one of: {known}."));
        };
        if config.id.is_empty() {
            default_id.clone_into(&mut config.id);
        }
        self.draft(kind, config, changes)
    }

    /// Applies `changes` to the saved settings, and checks the result.
    pub(super) fn draft(
        &self,
        kind: &Arc<KindInfo>,
        mut config: SourceConfig,
        changes: &Settings,
    ) -> Result<SourceDraft, String> {
        check_source_names(&config)?;
        config.label = config.label.as_deref().and_then(labels::tidied);
        let checker = SettingsChecker { kind, host: &self.host, protected: &self.protected };
        config.settings = checker.merge(config.settings, changes)?;
        let own_settings = checker.effective(&config.settings)?;
        if let Some(stored) = own_settings.get(EXCLUDE).filter(|_| changes.contains_key(EXCLUDE)) {
            config.settings.insert(EXCLUDE.into(), stored.clone());
        }
        Ok(SourceDraft { kind: kind.clone(), config, own_settings, pins: Pins::default() })
    }

    /// `new_secrets` count as stored, though they will be only if the whole edit is accepted.
    pub(super) fn build(
        &self,
        draft: SourceDraft,
        catalog: &Catalog,
        new_secrets: &[NewSecret],
    ) -> Source {
        let SourceDraft { kind, config, own_settings, pins } = draft;
        let supplied = self.supply((&kind, &config), &own_settings, catalog, new_secrets);
        let source = Source { pins, ..Source::new(kind, config, own_settings, supplied) };
        self.kinds.complete(source, &self.host)
    }

    /// The source with the plan for a step of the owner's sign-in.
    pub fn for_sign_in(&self, source: &Source) -> Source {
        let SourceDraft { kind, config, own_settings, .. } = SourceDraft::of(source);
        let source = Source::new(kind, config, own_settings, source.supplied.clone());
        self.kinds.complete(source, &HostEnv { is_signing_in: true, ..self.host.clone() })
    }

    /// The source as it would be with an install that is not recorded yet.
    pub(super) fn with_install(&self, source: &Source, key: &str, installed: Installed) -> Source {
        let SourceDraft { kind, config, own_settings, .. } = SourceDraft::of(source);
        let installs = BTreeMap::from([(key.to_owned(), installed)]);
        let supplied = Supplied { installs, ..source.supplied.clone() };
        self.kinds.complete(Source::new(kind, config, own_settings, supplied), &self.host)
    }

    /// Rebuilds each source whose label, secrets, installs or fallback settings have changed.
    pub(super) fn resupply(&self, catalog: Catalog, new_secrets: &[NewSecret]) -> Catalog {
        let is_stale = |source: &&Arc<Source>| {
            self.supply((&source.kind, &source.config), &source.own_settings, &catalog, new_secrets)
                != source.supplied
        };
        let rebuild =
            |source: &Arc<Source>| self.build(SourceDraft::of(source), &catalog, new_secrets);
        catalog.sources().filter(is_stale).map(rebuild).fold(catalog.clone(), Catalog::with)
    }

    fn supply(
        &self,
        (kind, config): (&KindInfo, &SourceConfig),
        own: &Settings,
        catalog: &Catalog,
        new_secrets: &[NewSecret],
    ) -> Supplied {
        let unset = kind.fallbacks.iter().filter(|fallback| !own.contains_key(fallback.key));
        let fallbacks = unset.filter_map(|fallback| {
            let value = catalog.source(fallback.source)?.own_settings.get(fallback.from)?;
            Some((fallback.key.to_owned(), value.clone()))
        });
        let names =
            kind.settings.iter().filter_map(|s| Some(s.shape.secret_names(own.get(s.key)?)));
        let secrets = names.flatten().filter_map(|name| {
            let name = SecretName::parse(name).ok()?;
            let secret = match new_secrets.iter().find(|new| new.name == name) {
                Some(new) => new.value.clone(),
                None => self.secrets.read(&name)?,
            };
            let digest = self.secrets.digest(&secret);
            Some((name.as_str().to_owned(), (secret, digest)))
        });
        let installs = read_records(&OwnFolder::of(self.home.path(), &config.id));
        let label = Some(labels::label_of(kind, config, catalog));
        Supplied { fallbacks: fallbacks.collect(), secrets: secrets.collect(), installs, label }
    }

    /// The sources that other programs' configurations describe, and their kind.
    pub fn import(
        &self,
        input: &ImportInput,
        catalog: &Catalog,
    ) -> Result<(&'static str, ImportPlan), Refusal> {
        let context = ImportContext {
            host: &self.host,
            sources: catalog.sources().map(|it| (it.id(), &it.config.settings)).collect(),
            secrets: (catalog.sources().flat_map(|it| &it.supplied.secrets))
                .map(|(name, (value, _))| (name.as_str(), value.expose()))
                .collect(),
            resolve_folder: &|path| self.protected.resolve(path).map_err(|fault| fault.to_string()),
        };
        self.kinds
            .import(input, &context)
            .ok_or_else(|| Refusal::not_found("No kind of source can be imported."))
    }

    /// The variable from the gateway's environment.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.host.variables.get(name).map(String::as_str)
    }

    /// See [`typed_path`].
    pub fn typed_path(&self, typed: &str) -> PathBuf {
        typed_path(typed, home_of(&self.host))
    }

    /// See [`typed_exclusion`].
    pub fn typed_exclusion(&self, typed: &str, root: &str) -> String {
        typed_exclusion(typed, root.as_ref(), home_of(&self.host))
    }

    pub(super) fn delete_secrets(&self, names: &[String]) {
        names.iter().for_each(|name| self.secrets.delete(name));
    }

    /// Saves all or nothing. Returns what the secrets replaced.
    pub fn save(
        &self,
        catalog: &Catalog,
        secrets: &[NewSecret],
    ) -> Result<Vec<ReplacedSecret>, Refusal> {
        let mut replaced = Vec::new();
        let stored =
            secrets.iter().try_for_each(|new| self.secrets.save(new).map(|was| replaced.push(was)));
        let stored = stored.map_err(|cause| format!("Nothing was changed: {cause}."));
        if let Err(cause) = stored.and_then(|()| self.file.lock().save(catalog)) {
            replaced.into_iter().for_each(ReplacedSecret::restore);
            return Err(Refusal::unavailable(cause));
        }
        of_sources::record(&self.home, catalog);
        let is_used = |name: &String| {
            catalog.sources().any(|source| source.supplied.secrets.contains_key(name))
                || secrets.iter().any(|new| new.name.as_str() == name)
        };
        for name in self.released_secrets.lock().drain(..).filter(|name| !is_used(name)) {
            self.secrets.delete(&name);
        }
        Ok(replaced)
    }
}

pub(super) fn check_unused_id(catalog: &Catalog, id: &str) -> Result<(), String> {
    match catalog.source(id) {
        None => Ok(()),
        Some(_) => Err(format!(
            "The source `{id}` already exists. Give this one another id, or reconfigure that one."
        )),
    }
}
