//! Every change to a source, built in or added. An edit builds a new catalog, saves it, and has the
//! authority adopt it, which ends the grants that the change voids in the same transaction.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use plexus_policy::{Catalog, Digest, Pins, Source, ToolListing, clip, operations as op};
use plexus_protocol::{
    exclusion::EXCLUDE,
    source::{Registration, SECRET_REF, Settings},
};
use plexus_wire::{Refusal, SourceConfig, SourcePatch};
use serde_json::Value;
use tokio::time::timeout;

use super::{
    logins, passwords,
    registry::{Registry, SourceDraft, check_unused_id},
    trial,
};
use crate::{
    home::{
        reserve::Reserve,
        secrets::{NewSecret, ReplacedSecret},
    },
    services::{Services, blocking},
    supervision::root::RootMessage,
};

const SAVE_RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub enum SourceEdit {
    /// A source that lists its own tools comes with its first listing, which [`apply`] fetches.
    Add(SourceConfig, Option<ToolListing>),
    /// For a built-in source, the patch may only enable or disable it.
    Reconfigure { id: String, patch: SourcePatch },
    /// For a built-in source.
    Settings { id: String, changes: Settings },
    /// Sets up the one built-in or default source of a kind, whether or not it exists yet.
    Preset { kind: String, changes: Settings },
    /// For an added source.
    Remove { id: String },
    /// The sources that name the secret take it up at once.
    SaveSecret(NewSecret),
    /// Pins tools, each by the digest that the owner saw.
    AcceptTools { id: String, tools: BTreeMap<String, Digest> },
    /// What a worker listed, with the source as it was when the worker was asked.
    ToolsListed(Arc<Source>, ToolListing),
    /// The fingerprint of the first certificate that this source's worker met.
    CertificateMet(Arc<Source>, String),
    /// The new names of things that a source excludes.
    Exclude { id: String, names: Vec<String> },
}

/// Applies an edit to the running gateway. Returns the source as it now is, unless it is gone.
pub async fn apply(
    services: &'static Services,
    mut edit: SourceEdit,
) -> Result<Option<Arc<Source>>, Refusal> {
    let secrets = edit.take_secrets().map_err(Refusal::invalid)?;
    if let SourceEdit::Add(config, listing) = &mut edit {
        *listing = trial::first_listing(services, config.clone(), secrets.clone()).await?;
    }
    let listings = trial::try_changed(services, &edit, &secrets).await?;
    let save = async move {
        let mut edited = commit(services, edit, secrets).await?;
        for (source, listing) in listings {
            // Should this fail, the source's next worker lists the same tools.
            let listed = commit(services, SourceEdit::ToolsListed(source, listing), Vec::new());
            let is_edited =
                |now: &Arc<Source>| edited.as_ref().is_some_and(|it| it.id() == now.id());
            edited = listed.await.ok().flatten().filter(is_edited).or(edited);
        }
        Ok(edited)
    };
    services.detached(save).await?
}

async fn commit(
    services: &'static Services,
    edit: SourceEdit,
    secrets: Vec<NewSecret>,
) -> Result<Option<Arc<Source>>, Refusal> {
    let editing = services.registry.editing.lock().await;
    let (registry, old) = (&services.registry, services.catalog());
    let narrows = edit.only_narrows();
    let is_discovery = matches!(
        edit,
        SourceEdit::ToolsListed(..) | SourceEdit::CertificateMet(..) | SourceEdit::Exclude { .. }
    );
    let (before, new_secrets) = (old.clone(), secrets.clone());
    let (id, new) = blocking(move || edit.applied_to(&before, registry, &new_secrets)).await??;
    let new = Arc::new(new);
    let released = passwords::released_secrets(&old, &new);
    if narrows {
        registry.released_secrets.lock().extend(released);
        let result = adopt_then_save(services, new.clone()).await;
        drop(editing);
        update_workers(services, &old, &new).await;
        result?;
    } else {
        let saved_secrets = secrets.iter().map(|secret| secret.name.as_str().to_owned()).collect();
        let catalog = new.clone();
        let replaced = blocking(move || registry.save(&catalog, &secrets)).await??;
        let adopted = if is_discovery {
            services.authority.run(op::AdoptDiscovery { catalog: new.clone() }).await
        } else {
            let has_changed = id.is_some() || new.changed_since(&old).next().is_some();
            let catalog = has_changed.then(|| new.clone());
            services.authority.run(op::EditSources { catalog, saved_secrets }).await
        };
        if let Err(refusal) = adopted {
            // If the undo fails too, the next start adopts the files and revokes what it must.
            let undo = move || {
                replaced.into_iter().for_each(ReplacedSecret::restore);
                registry.save(&old, &[])
            };
            let _ = blocking(undo).await;
            return Err(refusal);
        }
        // Only now, since the undo above could not bring one back.
        if !released.is_empty() {
            let _ = blocking(move || registry.delete_secrets(&released)).await;
        }
        update_workers(services, &old, &new).await;
    }
    Ok(id.and_then(|id| new.source(&id).cloned()))
}

/// Brings the sources' actors in line with a catalog that has just been adopted.
async fn update_workers(services: &Services, old: &Catalog, new: &Catalog) {
    let (before, now) = (old.clone(), new.clone());
    let _ = blocking(move || logins::delete_dropped(&before, &now)).await;
    services.root.ask(RootMessage::MatchCatalog).await;
    let changed = new.changed_since(old).flat_map(|source| services.sources.get(source.id()));
    for handle in Vec::from_iter(changed) {
        handle.refresh().await;
    }
}

/// Like a revocation, removing or disabling a source holds even if it cannot be saved.
async fn adopt_then_save(
    services: &'static Services,
    catalog: Arc<Catalog>,
) -> Result<(), Refusal> {
    let adopted = services.authority.run(op::NarrowSources { catalog }).await;
    let (registry, catalog) = (&services.registry, services.catalog());
    let (reserve, save) = (Reserve::of(&services.home), move || registry.save(&catalog, &[]));
    let saved = blocking(move || save().or_else(|_| reserve.spend(&save))).await.flatten();
    if saved.is_err() {
        services.spawn(retry_save(services));
    }
    adopted?;
    saved.map(drop).map_err(|Refusal { message, .. }| {
        Refusal::unavailable(format!(
            "This is in force, but a restart would undo it until it can be saved: {message}"
        ))
    })
}

/// Tries until it works, and a last time when the gateway stops.
async fn retry_save(services: &'static Services) {
    loop {
        let is_last = timeout(SAVE_RETRY_DELAY, services.stopped()).await.is_ok();
        let _editing = services.registry.editing.lock().await;
        let (registry, catalog) = (&services.registry, services.catalog());
        if blocking(move || registry.save(&catalog, &[])).await.flatten().is_ok() || is_last {
            return;
        }
    }
}

impl SourceEdit {
    /// Whether it removes or disables a source, and does nothing else.
    fn only_narrows(&self) -> bool {
        match self {
            Self::Remove { .. } => true,
            Self::Reconfigure { patch, .. } => only_switches_to(patch) == Some(false),
            _ => false,
        }
    }

    /// A `secretRef` may be `{name, value}`, to store the secret only if the edit is accepted. This
    /// takes the values out, and leaves the names. It does the like for a new password.
    pub(super) fn take_secrets(&mut self) -> Result<Vec<NewSecret>, String> {
        let (beside, changes) = match self {
            Self::Add(SourceConfig { settings: changes, .. }, _)
            | Self::Settings { changes, .. }
            | Self::Preset { changes, .. } => (None, changes),
            Self::Reconfigure { patch, .. } => (patch.secret_ref.as_mut(), &mut patch.settings),
            Self::SaveSecret(secret) => return Ok(vec![secret.clone()]),
            _ => return Ok(Vec::new()),
        };
        let mut secrets = Vec::from_iter(passwords::take_new(changes)?);
        let mut references = Vec::from_iter(beside);
        for (key, value) in changes {
            match value {
                value if key == SECRET_REF => references.push(value),
                Value::Object(members) => {
                    references.extend(members.values_mut().filter_map(|it| it.get_mut(SECRET_REF)));
                }
                _ => {}
            }
        }
        for given in references.into_iter().filter(|given| given.is_object()) {
            let new =
                NewSecret::parse(given["name"].as_str().unwrap_or_default(), &given["value"])?;
            *given = new.name.as_str().into();
            match secrets.iter().find(|other| other.name == new.name) {
                Some(other) if other.value == new.value => {}
                Some(_) => return Err(format!("The secret {given} is given two values.")),
                None => secrets.push(new),
            }
        }
        Ok(secrets)
    }

    /// Blocks, and saves nothing. Returns the id of the edited source and the new catalog.
    pub fn applied_to(
        self,
        catalog: &Catalog,
        registry: &Registry,
        secrets: &[NewSecret],
    ) -> Result<(Option<String>, Catalog), Refusal> {
        let changed = || Refusal::unavailable("The source changed meanwhile. Try again.");
        let unchanged = |then: &Source| {
            let now = find_added(catalog, then.id())?;
            (now.settings_digest == then.settings_digest).then_some(now).ok_or_else(changed)
        };
        let with_pins = |source, pins| Ok(SourceDraft { pins, ..SourceDraft::of(source) });
        let setting = |settings| SourcePatch { settings, ..SourcePatch::default() };
        let draft = match self {
            Self::Add(config, None) => added(registry, catalog, config),
            Self::Add(config, Some(listing)) => {
                added(registry, catalog, config).and_then(|draft| {
                    check_unused_id(catalog, &draft.config.id)?;
                    Ok(SourceDraft { pins: Pins::accepting_all(listing), ..draft })
                })
            }
            Self::Reconfigure { id, patch } if only_switches_to(&patch).is_some() => {
                patched(registry, find_source(catalog, &id)?, patch)
            }
            Self::Reconfigure { id, patch } => patched(registry, find_added(catalog, &id)?, patch),
            Self::Settings { id, changes } => {
                patched(registry, find_built_in(catalog, &id)?, setting(changes))
            }
            Self::Preset { kind, changes } => preset(registry, catalog, &kind, changes),
            Self::AcceptTools { id, tools } => {
                let source = find_added(catalog, &id)?;
                with_pins(source, source.pins.accepting(&tools)?)
            }
            Self::ToolsListed(then, listing) => {
                let source = unchanged(&then)?;
                with_pins(source, source.pins.with_listing(listing))
            }
            Self::CertificateMet(then, fingerprint) => {
                let source = unchanged(&then)?;
                let key = source.unset_fingerprint().ok_or_else(changed)?;
                patched(
                    registry,
                    source,
                    setting(Settings::from_iter([(key.into(), fingerprint.into())])),
                )
            }
            Self::Exclude { id, names } => {
                let source = find_source(catalog, &id)?;
                let all = source.excluded().chain(names.iter().map(String::as_str)).collect();
                patched(registry, source, setting(Settings::from_iter([(EXCLUDE.into(), all)])))
            }
            Self::Remove { id } => {
                find_added(catalog, &id)?;
                return Ok((None, registry.resupply(catalog.clone().without(&id), &[])));
            }
            Self::SaveSecret(_) => return Ok((None, registry.resupply(catalog.clone(), secrets))),
        };
        let source = registry.build(draft.map_err(Refusal::invalid)?, catalog, secrets);
        check_named_tools(registry, &source, catalog.source(source.id()))?;
        for NewSecret { name, .. } in secrets {
            passwords::check_name_is_free(catalog, &source, name.as_str())
                .map_err(Refusal::invalid)?;
        }
        Ok((Some(source.id().to_owned()), registry.resupply(catalog.clone().with(source), secrets)))
    }
}

/// Whether the patch enables or disables the source, if it does nothing else.
fn only_switches_to(patch: &SourcePatch) -> Option<bool> {
    let is_bare = patch.label.is_none() && patch.secret_ref.is_none() && patch.settings.is_empty();
    patch.enabled.filter(|_| is_bare)
}

/// Adding a source again with the same configuration changes nothing.
pub(super) fn added(
    registry: &Registry,
    catalog: &Catalog,
    mut config: SourceConfig,
) -> Result<SourceDraft, String> {
    let settings = std::mem::take(&mut config.settings);
    let draft = registry.draft_added(config, &settings)?;
    match catalog.source(&draft.config.id) {
        Some(same) if same.has_config(&draft.config) => Ok(SourceDraft::of(same)),
        _ => check_unused_id(catalog, &draft.config.id).map(|()| draft),
    }
}

pub(super) fn patched(
    registry: &Registry,
    source: &Source,
    mut patch: SourcePatch,
) -> Result<SourceDraft, String> {
    if patch.kind.is_some_and(|kind| kind != source.kind.name) {
        return Err("A source's `kind` cannot change. Remove it and add another.".into());
    }
    let old = source.config.clone();
    let enabled = patch.enabled.unwrap_or(old.enabled);
    let config = SourceConfig { label: patch.label.or(old.label), enabled, ..old };
    patch.settings.extend(patch.secret_ref.map(|name| (SECRET_REF.to_owned(), name)));
    Ok(SourceDraft {
        pins: source.pins.clone(),
        ..registry.draft(&source.kind, config, &patch.settings)?
    })
}

fn preset(
    registry: &Registry,
    catalog: &Catalog,
    kind: &str,
    settings: Settings,
) -> Result<SourceDraft, String> {
    let id = match registry.kinds.iter().find(|k| k.name == kind).map(|kind| kind.registration) {
        Some(Registration::Managed { default_id }) => default_id,
        _ => kind,
    };
    match catalog.source(id) {
        Some(source) => {
            let patch = SourcePatch { kind: Some(kind.into()), settings, ..SourcePatch::default() };
            patched(registry, source, patch)
        }
        None => added(registry, catalog, SourceConfig::new(id, kind, settings)),
    }
}

/// Refuses a typo in a tool's name. A tool that the settings named before may have gone since.
fn check_named_tools(
    registry: &Registry,
    new: &Source,
    old: Option<&Arc<Source>>,
) -> Result<(), Refusal> {
    if new.pins.is_empty() && logins::is_needed(new) {
        return Ok(());
    }
    let named_before = old.map(|old| registry.kinds.named_tools(old)).unwrap_or_default();
    let known: Vec<_> = new.pins.all().map(|pin| pin.name).collect();
    let mut named = registry.kinds.named_tools(new).into_iter();
    match named.find(|name| !named_before.contains(name) && !known.contains(&name.as_str())) {
        Some(name) if known.is_empty() => Err(Refusal::invalid(format!(
            "There is no tool `{}`. The source has none that Plexus can use. Add it without naming one, and `plexus doctor` says why.",
            clip(&name, 200)
        ))),
        Some(name) => Err(Refusal::invalid(format!(
            "There is no tool `{}`. The source has: {}.",
            clip(&name, 200),
            clip(&known.join(", "), 2000)
        ))),
        None => Ok(()),
    }
}

pub fn find_source<'a>(catalog: &'a Catalog, id: &str) -> Result<&'a Arc<Source>, Refusal> {
    let unknown = || format!("There is no source `{}`. See `plexus source list`.", clip(id, 80));
    catalog.source(id).ok_or_else(|| Refusal::not_found(unknown()))
}

fn find_added<'a>(catalog: &'a Catalog, id: &str) -> Result<&'a Source, Refusal> {
    match find_source(catalog, id)? {
        source if source.is_built_in() => Err(Refusal::invalid(format!(
            "`{id}` is built in: it has settings, and can be disabled, but it stays."
        ))),
        source => Ok(source),
    }
}

fn find_built_in<'a>(catalog: &'a Catalog, id: &str) -> Result<&'a Source, Refusal> {
    match find_source(catalog, id)? {
        source if source.is_built_in() => Ok(source),
        _ => Err(Refusal::invalid(format!(
            "`{id}` is a managed source. Change it through /admin/api/sources/{id}/reconfigure."
        ))),
    }
}
