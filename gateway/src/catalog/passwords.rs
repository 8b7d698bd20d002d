//! A passwords setting: checking its entries, and which secrets come and go with them.

use plexus_policy::{Catalog, Source};
use plexus_protocol::{
    passwords::{ORIGIN, PASSWORDS, VALUE, origin_of},
    source::{SettingType, Settings},
};
use serde_json::Value;

use crate::home::secrets::{NewSecret, SecretName};

/// Each reply of the source's worker is searched for each of them.
const MAX_ENTRIES: usize = 256;

pub fn checked(value: &Value) -> Result<Value, String> {
    let entries = value.as_object().ok_or("expected an object of names and their sites")?;
    if entries.len() > MAX_ENTRIES {
        return Err(format!("it is over the limit of {MAX_ENTRIES} passwords"));
    }
    let entry = |(name, site): (&String, &Value)| {
        SecretName::parse(name).map_err(|rule| rule.trim_end_matches('.').to_owned())?;
        let origin = match site {
            Value::String(site) => origin_of(site),
            Value::Object(_) => Err("must be text, since a change can store only one password"),
            _ => Err("must be one address, as text"),
        };
        Ok((name.clone(), origin.map_err(|cause| format!("the site of `{name}` {cause}"))?))
    };
    entries.iter().map(entry).collect()
}

/// Takes the password out of an entry given as `{origin, value}`, and leaves its origin.
pub fn take_new(changes: &mut Settings) -> Result<Option<NewSecret>, String> {
    let mut entries =
        changes.get_mut(PASSWORDS).and_then(Value::as_object_mut).into_iter().flatten();
    let Some((name, given)) = entries.find(|(_, given)| given.get(ORIGIN).is_some()) else {
        return Ok(None);
    };
    let secret = NewSecret::parse(name, &given[VALUE])?;
    *given = given[ORIGIN].take();
    Ok(Some(secret))
}

/// A new password must not replace the key of another source, nor reach one.
pub fn check_name_is_free(catalog: &Catalog, source: &Source, name: &str) -> Result<(), String> {
    if !names(source).any(|own| own == name) {
        return Ok(());
    }
    let mut others = catalog.sources().filter(|other| other.id() != source.id());
    match others.find(|other| secret_names(other, |_| true).any(|used| used == name)) {
        Some(other) => Err(format!(
            "The source `{}` uses a secret named `{name}`. Give the password another name.",
            other.id()
        )),
        None => Ok(()),
    }
}

/// The secrets that go with an edit: a removed source's, and removed passwords. One that a source
/// still names stays.
pub fn released_secrets(old: &Catalog, new: &Catalog) -> Vec<String> {
    let is_used = |name: &str| new.sources().any(|it| it.supplied.secrets.contains_key(name));
    let released = old.sources().flat_map(|source| {
        let is_removed = new.source(source.id()).is_none();
        let stored = source.supplied.secrets.keys();
        stored.filter(move |name| is_removed || names(source).any(|it| it == *name))
    });
    released.filter(|name| !is_used(name)).cloned().collect()
}

fn names(source: &Source) -> impl Iterator<Item = &str> {
    secret_names(source, |shape| matches!(shape, SettingType::Passwords))
}

fn secret_names(source: &Source, is_wanted: fn(SettingType) -> bool) -> impl Iterator<Item = &str> {
    let settings = source.kind.settings.iter().filter(move |setting| is_wanted(setting.shape));
    settings.filter_map(|s| Some(s.shape.secret_names(source.own_settings.get(s.key)?))).flatten()
}
