//! What an edit would change. It saves nothing, and starts no program.

use std::{path::Path, sync::Arc};

use plexus_policy::Source;
use plexus_protocol::{
    network::DOMAINS_KEY,
    origin::OriginPattern,
    source::{Setting, SettingType, Settings},
};
use plexus_wire::Refusal;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{edit::SourceEdit, registry::Registry};
use crate::{
    services::{Services, blocking, internal_fault},
    supervision::prerequisites::PrerequisiteChecker,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EditPreview {
    label: String,
    /// The values that would be in force, redacted.
    settings: Settings,
    /// The keys of those that would differ.
    changed: Vec<&'static str>,
    ends: Option<Ended>,
    /// For each list of domains, the entries that cover no subdomain.
    exact_hosts: Settings,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Ended {
    Grants,
    Standing,
    Approvals,
}

pub async fn preview(
    services: &'static Services,
    mut edit: SourceEdit,
) -> Result<EditPreview, Refusal> {
    let secrets = edit.take_secrets().map_err(Refusal::invalid)?;
    let (registry, catalog) = (&services.registry, services.catalog());
    let build = move || {
        let (id, new) = edit.applied_to(&catalog, registry, &secrets)?;
        let new = id.and_then(|id| new.source(&id).cloned()).ok_or_else(internal_fault)?;
        let preview = compare(catalog.source(new.id()).map(Arc::as_ref), &new, registry);
        Ok::<_, Refusal>((new, preview))
    };
    let (source, preview) = blocking(build).await??;
    let is_new_program = |it: &Setting| {
        matches!(it.shape, SettingType::Program) && preview.changed.contains(&it.key)
    };
    // A package's program is not there until it is installed.
    if source.kind.settings.iter().any(is_new_program)
        && source.config.enabled
        && source.plan.install.is_none()
    {
        let checker = PrerequisiteChecker::new(services.spawn.protected.clone());
        checker.check(&source).await.map_err(Refusal::invalid)?;
    }
    Ok(preview)
}

fn compare(old: Option<&Source>, new: &Source, registry: &Registry) -> EditPreview {
    let is_changed = |it: &&Setting| old.and_then(|old| value_of(old, it)) != value_of(new, it);
    let changed = Vec::from_iter(new.kind.settings.iter().filter(is_changed).map(|it| it.key));
    let (mut settings, mut exact) = (new.redacted(&new.settings), Settings::new());
    for Setting { key, shape, .. } in &new.kind.settings {
        match (shape, settings.get_mut(*key)) {
            (SettingType::Origins, Some(list)) => {
                exact.insert((*key).into(), exact_hosts(list, *key == DOMAINS_KEY));
            }
            (SettingType::Strings, Some(Value::Array(words))) if changed.contains(key) => {
                for word in words {
                    if let Some(path) = word.as_str().and_then(|it| pasted_path(it, new, registry))
                    {
                        *word = path.into();
                    }
                }
            }
            _ => {}
        }
    }
    let ends = old.and_then(|old| ended(old, new));
    EditPreview { label: new.label().into(), settings, changed, ends, exact_hosts: exact }
}

/// With the digests of its secrets, which can change under the same name.
fn value_of<'a>(source: &'a Source, setting: &Setting) -> Option<impl PartialEq + use<'a>> {
    let value = source.settings.get(setting.key)?;
    let names = setting.shape.secret_names(value).into_iter();
    let digests = names.map(|name| source.supplied.secrets.get(name).map(|(_, digest)| *digest));
    Some((value, Vec::from_iter(digests)))
}

fn ended(old: &Source, new: &Source) -> Option<Ended> {
    if old.settings_digest.target != new.settings_digest.target {
        Some(Ended::Grants)
    } else if new.has_grant_ending_flag() && !old.has_grant_ending_flag() {
        Some(Ended::Standing)
    } else {
        (old.settings_digest != new.settings_digest).then_some(Ended::Approvals)
    }
}

/// A jail reaches a private address only by the very name that is listed.
fn exact_hosts(list: &Value, is_for_jail: bool) -> Value {
    let is_exact = |entry: &OriginPattern| {
        (is_for_jail && entry.is_local())
            || !entry.covers_text(&entry.to_string().replacen("://", "://sub.", 1))
    };
    let entries = Vec::<OriginPattern>::deserialize(list).unwrap_or_default();
    entries.into_iter().filter(is_exact).map(String::from).collect()
}

/// The file that a program's argument names, if a shell would have passed on its path. To a server,
/// `~` is its own folder, so that stays unless the owner's file is in a folder that it is given.
fn pasted_path(word: &str, source: &Source, registry: &Registry) -> Option<String> {
    let path = registry.typed_path(word);
    let is_given = |folder| path.starts_with(Path::new(folder));
    let is_meant = path.is_absolute()
        && !word.trim_start().starts_with("file:")
        && source.folders().any(is_given);
    path.to_str().filter(|_| is_meant).map(String::from)
}
