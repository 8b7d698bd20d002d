//! What a source gets from outside its own settings: stored secrets, and values that it follows.

use std::collections::BTreeMap;

use plexus_protocol::{
    plan::Secret,
    source::{Settings, SourceKind},
};

use super::Catalog;
use crate::{
    credential::Digest,
    home::secrets::{NewSecret, SecretName, SecretStore},
};

#[derive(Clone, Default, PartialEq)]
pub struct Supplied {
    /// By the key of each unset setting that has a fallback.
    pub followed: Settings,
    /// By name, each with the digest that stands for it in the source's terms.
    pub secrets: BTreeMap<String, (Secret, Digest)>,
}

pub struct Supplier<'a> {
    pub catalog: &'a Catalog,
    pub store: &'a SecretStore,
    /// Counts as stored, though it will be only if the whole edit is accepted.
    pub new_secret: Option<&'a NewSecret>,
}

impl Supplier<'_> {
    pub fn supply(&self, kind: &SourceKind, own: &Settings) -> Supplied {
        let unset = kind.fallbacks.iter().filter(|fallback| !own.contains_key(fallback.key));
        let followed = unset.filter_map(|fallback| {
            let value = self.catalog.source(fallback.source)?.own.get(fallback.from)?;
            Some((fallback.key.to_owned(), value.clone()))
        });
        let settings = kind.settings.iter();
        let named =
            settings.filter_map(|setting| Some(setting.shape.secret_names(own.get(setting.key)?)));
        let secrets = named.flatten().filter_map(|name| {
            let name = SecretName::parse(name).ok()?;
            let secret = match self.new_secret {
                Some(new) if new.name == name => new.value.clone(),
                _ => self.store.read(&name)?,
            };
            let digest = self.store.digest(&secret);
            Some((name.as_str().to_owned(), (secret, digest)))
        });
        Supplied { followed: followed.collect(), secrets: secrets.collect() }
    }
}
