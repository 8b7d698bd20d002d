//! The life cycle of sources: each edit yields a new catalog, or a refusal that changes nothing.

use std::{collections::BTreeMap, sync::Arc};

use plexus_protocol::{
    plan::Host,
    source::{Registration, SECRET_REF, Settings, SourceKind},
};

use super::{
    Catalog, Source, Terms,
    declared::{Declared, Patch},
    folders::Protected,
    pins::{Listing, Pins},
    settings::Checker,
    sources_file::SourcesFile,
    supplied::{Supplied, Supplier},
};
use crate::{
    authority::records::SourceRecord,
    credential::Digest,
    home::{
        Home,
        secrets::{NewSecret, Replaced, SecretStore},
    },
    json::clip,
    refusal::Refusal,
};

/// Its methods resolve folders and write a file, so they run off the runtime's thread.
pub struct Registry {
    kinds: Vec<Arc<SourceKind>>,
    host: Host,
    protected: Protected,
    file: SourcesFile,
    secrets: SecretStore,
    /// The secrets of removed sources. The next save deletes those that no other source uses.
    released: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Edit {
    Add(Declared),
    /// Adds a source that lists its own tools, and pins these.
    AddListed(Declared, Listing),
    /// What the source listed while it had these terms.
    Listed {
        id: String,
        terms: Terms,
        listing: Listing,
    },
    /// The certificate that the source met first while it had these terms.
    Met {
        id: String,
        terms: Terms,
        fingerprint: String,
    },
    /// Pins tools, each by the digest that the owner saw.
    Accept {
        id: String,
        tools: BTreeMap<String, Digest>,
    },
    Reconfigure {
        id: String,
        patch: Patch,
    },
    Remove {
        id: String,
    },
    /// Of a built-in source.
    Settings {
        id: String,
        changes: Settings,
    },
    /// Sets up the one built-in or default source of a kind, whether or not it exists yet.
    Preset {
        kind: String,
        changes: Settings,
    },
}

impl Edit {
    /// Whether it removes or disables a source, and does nothing else.
    pub fn only_narrows(&self) -> bool {
        match self {
            Self::Remove { .. } => true,
            Self::Reconfigure { patch, .. } => patch.only_switches_to() == Some(false),
            _ => false,
        }
    }

    /// `secretRef` may be `{name, value}`, to store the secret only if the edit is accepted. This
    /// takes the value out, and leaves the name.
    pub fn take_secret(&mut self) -> Result<Option<NewSecret>, String> {
        let given = match self {
            Self::Add(Declared { route: changes, .. })
            | Self::Settings { changes, .. }
            | Self::Preset { changes, .. } => changes.get_mut(SECRET_REF),
            Self::Reconfigure { patch, .. } => {
                patch.secret_ref.as_mut().or(patch.route.get_mut(SECRET_REF))
            }
            Self::AddListed(..)
            | Self::Listed { .. }
            | Self::Met { .. }
            | Self::Accept { .. }
            | Self::Remove { .. } => None,
        };
        let Some(given) = given.filter(|given| given.is_object()) else { return Ok(None) };
        let secret = NewSecret::parse(given["name"].as_str().unwrap_or_default(), &given["value"])?;
        *given = secret.name.as_str().into();
        Ok(Some(secret))
    }
}

impl Registry {
    /// `stored` holds what the database knows of each source.
    pub fn open(
        home: &Home,
        kinds: Vec<SourceKind>,
        host: Host,
        protected: Protected,
        stored: &BTreeMap<String, SourceRecord>,
    ) -> Result<(Self, Catalog), String> {
        let (file, managed) = SourcesFile::open(home)?;
        let kinds = kinds.into_iter().map(Arc::new).collect();
        let secrets = SecretStore::open(home).map_err(|error| error.to_string())?;
        let registry = Self { kinds, host, protected, file, secrets, released: Vec::new() };
        let mut catalog = Catalog::default();
        for kind in registry.kinds.iter().filter(|kind| kind.registration == Registration::BuiltIn)
        {
            let record = stored.get(kind.name);
            let saved = record.map(|record| record.settings.clone()).unwrap_or_default();
            let enabled = !record.is_some_and(|record| record.is_disabled);
            let declared = Declared { enabled, ..Declared::new(kind.name, kind.name, saved) };
            catalog = catalog.with(registry.build(kind, declared, &Settings::new())?);
        }
        for (number, declared) in (1..).zip(managed) {
            let source = registry
                .managed(declared, &Settings::new())
                .map(|source| registry.resolved_if_typed(source, stored))
                .and_then(|source| unclaimed(&catalog, source))
                .map_err(|cause| registry.file.unusable(&format!("source {number}: {cause}")))?;
            let pins = stored.get(source.id()).map(|record| record.pins.clone());
            catalog = catalog.with(source.with_pins(pins.unwrap_or_default()));
        }
        let catalog = registry.resupplied(&catalog, None);
        Ok((registry, catalog))
    }

    pub fn kinds(&self) -> impl Iterator<Item = &SourceKind> {
        self.kinds.iter().map(Arc::as_ref)
    }

    /// The id of the source that the edit is about, and the catalog after it. That catalog is
    /// whole only once it is [`resupplied`](Self::resupplied).
    pub fn edited(&self, catalog: &Catalog, edit: Edit) -> Result<(String, Catalog), Refusal> {
        let changed = || Refusal::unavailable("The source changed meanwhile. Try again.");
        let mut pins = None;
        // A source that lists its own tools has none yet.
        let is_trial = matches!(edit, Edit::Add(_));
        let source = match edit {
            Edit::Add(declared) => self.added(catalog, declared),
            Edit::AddListed(declared, listing) => {
                pins = Some(Pins::accepting_all(listing));
                self.added(catalog, declared).and_then(|source| unclaimed(catalog, source))
            }
            Edit::Listed { id, terms, listing } => {
                let source = find(catalog, &id, false)?;
                if source.terms != terms {
                    return Err(changed());
                }
                pins = Some(source.pins.after(listing));
                Ok(self.renewed(source, source.supplied.clone()))
            }
            Edit::Accept { id, tools } => {
                let source = find(catalog, &id, false)?;
                pins = Some(source.pins.accepting(&tools)?);
                Ok(self.renewed(source, source.supplied.clone()))
            }
            Edit::Met { id, terms, fingerprint } => {
                let source = find(catalog, &id, false)?;
                let key = source.unset_fingerprint().filter(|_| source.terms == terms);
                let route =
                    Settings::from_iter([(key.ok_or_else(changed)?.into(), fingerprint.into())]);
                self.patched(source, Patch { route, ..Patch::default() })
            }
            Edit::Reconfigure { id, patch } => {
                let switched = catalog.source(&id).filter(|_| patch.only_switches_to().is_some());
                let source = switched.map_or_else(|| find(catalog, &id, false), |any| Ok(any))?;
                self.patched(source, patch)
            }
            Edit::Settings { id, changes } => self
                .patched(find(catalog, &id, true)?, Patch { route: changes, ..Patch::default() }),
            Edit::Preset { kind, changes } => self.preset(catalog, &kind, changes),
            Edit::Remove { id } => {
                find(catalog, &id, false)?;
                return Ok((id.clone(), catalog.clone().without(&id)));
            }
        };
        let source = source.map_err(Refusal::invalid)?;
        let pins = pins.or_else(|| Some(catalog.source(source.id())?.pins.clone()));
        let source = source.with_pins(pins.unwrap_or_default());
        if !is_trial {
            source.check_named_tools(catalog.source(source.id())).map_err(Refusal::invalid)?;
        }
        Ok((source.id().to_owned(), catalog.clone().with(source)))
    }

    /// Brings each source up to date with the secrets that it names and the settings that it follows.
    pub fn resupplied(&self, catalog: &Catalog, new_secret: Option<&NewSecret>) -> Catalog {
        let supplier = Supplier { catalog, store: &self.secrets, new_secret };
        let renewed = catalog.sources().filter_map(|source| {
            let supplied = supplier.supply(&source.kind, &source.own);
            (supplied != source.supplied)
                .then(|| self.renewed(source, supplied).with_pins(source.pins.clone()))
        });
        renewed.fold(catalog.clone(), Catalog::with)
    }

    fn renewed(&self, source: &Source, supplied: Supplied) -> Source {
        let (kind, declared) = (source.kind.clone(), source.declared.clone());
        Source::new(kind, declared, source.own.clone(), supplied, &self.host)
    }

    /// Saves both or neither. Returns what the secret replaced.
    pub fn save(
        &mut self,
        catalog: &Catalog,
        secret: Option<&NewSecret>,
    ) -> Result<Option<Replaced>, Refusal> {
        let replaced = secret.map(|secret| self.secrets.save(secret)).transpose();
        let replaced = replaced
            .map_err(|cause| Refusal::unavailable(format!("Nothing was changed: {cause}.")))?;
        if let Err(cause) = self.file.save(catalog) {
            replaced.into_iter().for_each(Replaced::restore);
            return Err(Refusal::unavailable(cause));
        }
        let is_used =
            |name: &String| catalog.sources().any(|s| s.supplied.secrets.contains_key(name));
        let is_new = |name: &String| secret.is_some_and(|new| new.name.as_str() == name);
        for name in self.released.drain(..).filter(|name| !is_used(name) && !is_new(name)) {
            self.secrets.delete(&name);
        }
        Ok(replaced)
    }

    /// See [`Self::released`].
    pub fn release_secrets_of(&mut self, source: &Source) {
        self.released.extend(source.supplied.secrets.keys().cloned());
    }

    /// A target that the database does not know was typed into the file, so its links are unresolved.
    fn resolved_if_typed(&self, source: Source, stored: &BTreeMap<String, SourceRecord>) -> Source {
        if stored.get(source.id()).is_some_and(|record| record.terms.target == source.terms.target)
        {
            return source;
        }
        self.managed(source.declared.clone(), &source.declared.route).unwrap_or(source)
    }

    fn added(&self, catalog: &Catalog, mut declared: Declared) -> Result<Source, String> {
        let route = std::mem::take(&mut declared.route);
        let source = self.managed(declared, &route)?;
        match catalog.source(source.id()) {
            Some(same) if same.is_declared_as(&source.declared) => {
                Ok(self.renewed(same, same.supplied.clone()))
            }
            _ => unclaimed(catalog, source),
        }
    }

    fn patched(&self, source: &Source, mut patch: Patch) -> Result<Source, String> {
        if patch.kind.is_some_and(|kind| kind != source.kind.name) {
            return Err("A source's `kind` cannot change. Remove it and add another.".into());
        }
        let old = source.declared.clone();
        let enabled = patch.enabled.unwrap_or(old.enabled);
        let declared = Declared { label: patch.label.or(old.label), enabled, ..old };
        patch.route.extend(patch.secret_ref.map(|name| (SECRET_REF.to_owned(), name)));
        self.build(&source.kind, declared, &patch.route)
    }

    fn preset(&self, catalog: &Catalog, kind: &str, route: Settings) -> Result<Source, String> {
        let id = match self.kinds.iter().find(|k| k.name == kind).map(|kind| kind.registration) {
            Some(Registration::Managed { default_id }) => default_id,
            _ => kind,
        };
        match catalog.source(id) {
            Some(source) => {
                self.patched(source, Patch { kind: Some(kind.into()), route, ..Patch::default() })
            }
            None => self.added(catalog, Declared::new(id, kind, route)),
        }
    }

    fn managed(&self, mut declared: Declared, changes: &Settings) -> Result<Source, String> {
        let managed = self.kinds.iter().filter_map(|kind| match kind.registration {
            Registration::Managed { default_id } => Some((kind, default_id)),
            Registration::BuiltIn => None,
        });
        let Some((kind, default_id)) = managed.clone().find(|(kind, _)| kind.name == declared.kind)
        else {
            let known = managed.map(|(kind, _)| kind.name).collect::<Vec<_>>().join(", ");
            return Err(format!(
                "`{}` is no kind of source. Use one of: {known}.",
                clip(&declared.kind, 80)
            ));
        };
        if declared.id.is_empty() {
            default_id.clone_into(&mut declared.id);
        }
        self.build(kind, declared, changes)
    }

    fn build(
        &self,
        kind: &Arc<SourceKind>,
        mut declared: Declared,
        changes: &Settings,
    ) -> Result<Source, String> {
        declared.check_names()?;
        let checker = Checker { kind, host: &self.host, protected: &self.protected };
        declared.route = checker.merge(declared.route, changes)?;
        let own = checker.effective(&declared.route)?;
        let alone =
            Supplier { catalog: &Catalog::default(), store: &self.secrets, new_secret: None };
        let supplied = alone.supply(kind, &own);
        Ok(Source::new(kind.clone(), declared, own, supplied, &self.host))
    }
}

fn unclaimed(catalog: &Catalog, source: Source) -> Result<Source, String> {
    match catalog.source(source.id()) {
        None => Ok(source),
        Some(other) => Err(format!(
            "The source `{}` already exists. Give this one another id, or reconfigure that one.",
            other.id()
        )),
    }
}

fn find<'a>(catalog: &'a Catalog, id: &str, built_in: bool) -> Result<&'a Source, Refusal> {
    match catalog.source(id) {
        Some(source) if source.is_built_in() == built_in => Ok(source),
        Some(_) if built_in => Err(Refusal::invalid(format!(
            "`{id}` is a managed source. Change it through /admin/api/sources/{id}/reconfigure."
        ))),
        Some(_) => Err(Refusal::invalid(format!(
            "`{id}` is built in: it has settings, and can be disabled, but it stays."
        ))),
        None => Err(unknown_source(id)),
    }
}

pub fn unknown_source(id: &str) -> Refusal {
    Refusal::not_found(format!("There is no source `{}`. See `plexus source list`.", clip(id, 80)))
}
