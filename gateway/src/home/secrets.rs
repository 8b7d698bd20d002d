//! Secrets that sources use, one private file each. No route reads one back.

use std::{fs, path::PathBuf};

use plexus_policy::{Digest, Random, is_plain_name};
use plexus_protocol::{
    limits::{SECRET_BYTES, format_size},
    plan::Secret,
};
use serde_json::Value;

use super::{Home, HomeError, create_private_folder, read_file, replace_file};
use crate::random::OsRandom;

const FOLDER: &str = "secrets";
/// No secret's name starts with a dot.
const SALT: &str = ".salt";
const NAME_CHARS: usize = 128;

/// Safe to use as a file name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretName(String);

impl SecretName {
    pub fn parse(name: &str) -> Result<Self, String> {
        if is_plain_name(name, NAME_CHARS) {
            return Ok(Self(name.to_owned()));
        }
        Err(format!(
            "A secret's name is 1 to {NAME_CHARS} letters, digits, `.`, `_` or `-`, and does not start with a dot."
        ))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A secret that the owner wants stored.
#[derive(Clone, Debug)]
pub struct NewSecret {
    pub name: SecretName,
    pub value: Secret,
}

impl NewSecret {
    /// The value is taken untyped, because a type error would quote it.
    pub fn parse(name: &str, value: &Value) -> Result<Self, String> {
        let name = SecretName::parse(name)?;
        let value = value.as_str().filter(|value| (1..=SECRET_BYTES).contains(&value.len()));
        let value = value.ok_or_else(|| {
            format!("`value` must be text, not empty and at most {}.", format_size(SECRET_BYTES))
        })?;
        Ok(Self { name, value: Secret::new(value) })
    }
}

pub struct SecretStore {
    folder: PathBuf,
    salt: Vec<u8>,
}

/// What a name held before [`SecretStore::save`].
pub struct ReplacedSecret(PathBuf, Option<Vec<u8>>);

impl SecretStore {
    pub fn open(home: &Home) -> Result<Self, HomeError> {
        let folder = home.file(FOLDER);
        let salt = read_file(&folder.join(SALT))?.unwrap_or_else(|| OsRandom.hex(32).into());
        let store = Self { folder, salt };
        if store.folder.is_dir() {
            store.persist_salt()?;
        }
        Ok(store)
    }

    /// A file that cannot be used counts as not stored, so it costs only the sources that name it.
    pub fn read(&self, name: &SecretName) -> Option<Secret> {
        let bytes = read_file(&self.folder.join(&name.0))
            .inspect_err(|cause| tracing::warn!(%cause, "a secret cannot be read"));
        let text = String::from_utf8(bytes.ok()??).ok();
        text.filter(|text| !text.is_empty()).map(Secret::new)
    }

    /// The salt lies beside the secrets, so a copy of the database cannot confirm a guess at one.
    pub fn digest(&self, secret: &Secret) -> Digest {
        Digest::of([&self.salt, secret.expose().as_bytes()].concat())
    }

    pub fn save(&self, secret: &NewSecret) -> Result<ReplacedSecret, HomeError> {
        create_private_folder(&self.folder)?;
        self.persist_salt()?;
        let path = self.folder.join(&secret.name.0);
        let before = read_file(&path)?;
        replace_file(&path, secret.value.expose().as_bytes())?;
        Ok(ReplacedSecret(path, before))
    }

    pub fn delete(&self, name: &str) {
        let Ok(SecretName(name)) = SecretName::parse(name) else { return };
        if let Err(cause) = fs::remove_file(self.folder.join(&name)) {
            tracing::warn!(name, %cause, "an unused secret cannot be deleted");
        }
    }

    fn persist_salt(&self) -> Result<(), HomeError> {
        let path = self.folder.join(SALT);
        if path.exists() { Ok(()) } else { replace_file(&path, &self.salt) }
    }
}

impl ReplacedSecret {
    /// If this fails, the next start sees the new value and ends the grants that depend on it.
    pub fn restore(self) {
        match self {
            Self(path, Some(before)) => drop(replace_file(&path, &before)),
            Self(path, None) => drop(fs::remove_file(path)),
        }
    }
}
