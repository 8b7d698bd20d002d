//! Checking settings against what their kind of source declares.

use std::path::{self, Path, PathBuf};

use plexus_protocol::{
    origin::Entry,
    plan::Host,
    source::{Setting, Settings, Shape, SourceKind},
};
use serde_json::Value;

use super::folders::Protected;
use crate::json::clip;

pub struct Checker<'a> {
    pub kind: &'a SourceKind,
    pub host: &'a Host,
    pub protected: &'a Protected,
}

impl Checker<'_> {
    /// Applies the owner's changes to saved settings. A folder given now must be usable now.
    pub fn merge(&self, mut saved: Settings, changes: &Settings) -> Result<Settings, String> {
        for (key, value) in changes {
            let setting = self.setting(key)?;
            match (value, setting.shape) {
                (Value::Null, _) => saved.shift_remove(key),
                (_, Shape::Folder) => saved.insert(key.clone(), self.usable_folder(key, value)?),
                (_, shape) => saved.insert(key.clone(), self.checked(key, shape, value)?),
            };
        }
        Ok(saved)
    }

    /// The values in force. A saved folder is not resolved again: if it is away, or a link has
    /// taken its place, health says so.
    pub fn effective(&self, saved: &Settings) -> Result<Settings, String> {
        saved.keys().try_for_each(|key| self.setting(key).map(drop))?;
        let mut settings = Settings::new();
        for setting in &self.kind.settings {
            let value = match saved.get(setting.key).filter(|value| !value.is_null()) {
                Some(value) => self.checked(setting.key, setting.shape, value)?,
                None => match self.variable(setting)? {
                    Some(value) => value,
                    None if setting.required => {
                        return Err(format!("`{}` is required. {}", setting.key, setting.help));
                    }
                    None => match setting.shape {
                        Shape::Choice([default, ..]) => (*default).into(),
                        _ => continue,
                    },
                },
            };
            settings.insert(setting.key.to_owned(), value);
        }
        Ok(settings)
    }

    fn setting(&self, key: &str) -> Result<&Setting, String> {
        self.kind.settings.iter().find(|setting| setting.key == key).ok_or_else(|| {
            let known: Vec<_> = self.kind.settings.iter().map(|setting| setting.key).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            format!(
                "`{}` has no setting `{}`. Its settings: {known}.",
                self.kind.name,
                clip(key, 80)
            )
        })
    }

    fn checked(&self, name: &str, shape: Shape, value: &Value) -> Result<Value, String> {
        match shape {
            Shape::Folder => path_value(name, &self.folder_path(name, value)?),
            Shape::Choice(words) if value.as_str().is_some_and(|word| words.contains(&word)) => {
                Ok(value.clone())
            }
            Shape::Choice(words) => Err(format!("`{name}` must be one of: {}.", words.join(", "))),
            Shape::Origins => origins(value).map_err(|cause| format!("`{name}`: {cause}.")),
            Shape::Flag if value.is_boolean() => Ok(value.clone()),
            Shape::Flag => Err(format!("`{name}` must be true or false.")),
        }
    }

    fn variable(&self, setting: &Setting) -> Result<Option<Value>, String> {
        let Some(name) = setting.variable else { return Ok(None) };
        let Some(text) = self.host.variables.get(name).filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        let value = match (setting.shape, text.as_str()) {
            (Shape::Flag, "1" | "true") => true.into(),
            (Shape::Flag, "0" | "false") => false.into(),
            (Shape::Flag, _) => return Err(format!("{name} must be 1 or 0.")),
            (Shape::Choice(_) | Shape::Origins, text) => text.into(),
            (Shape::Folder, _) => {
                let path = match self.folder_path(name, &text.as_str().into()) {
                    Ok(path) => path,
                    Err(_) => path::absolute(text).map_err(|cause| format!("{name}: {cause}."))?,
                };
                path_value(name, &path.canonicalize().unwrap_or(path))?
            }
        };
        self.checked(name, setting.shape, &value).map(Some)
    }

    fn usable_folder(&self, key: &str, value: &Value) -> Result<Value, String> {
        let path = self.folder_path(key, value)?;
        let real = self.protected.resolve(&path).map_err(|fault| {
            format!(
                "`{key}`: {} {fault}. Choose another folder.",
                clip(&path.to_string_lossy(), 500)
            )
        })?;
        path_value(key, &real)
    }

    fn folder_path(&self, name: &str, value: &Value) -> Result<PathBuf, String> {
        let path = Path::new(value.as_str().unwrap_or_default());
        match (path.strip_prefix("~"), self.host.variables.get("HOME")) {
            (Ok(rest), Some(home)) if home.starts_with('/') => Ok(Path::new(home).join(rest)),
            _ if path.is_absolute() => Ok(path.to_owned()),
            _ => Err(format!("`{name}` must be the absolute path of a folder.")),
        }
    }
}

fn path_value(name: &str, path: &Path) -> Result<Value, String> {
    let text =
        path.to_str().ok_or_else(|| format!("`{name}` leads to a path that is not UTF-8."))?;
    Ok(text.into())
}

fn origins(value: &Value) -> Result<Value, String> {
    let texts = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let mut entries = Vec::new();
    for text in texts {
        let lines = text.as_str().ok_or("expected a list of domains")?.split([',', '\n', '\r']);
        for line in lines.filter(|line| !line.trim_start_matches('\u{feff}').trim().is_empty()) {
            let entry = Value::from(Entry::parse(line)?.to_string());
            if !entries.contains(&entry) {
                entries.push(entry);
            }
        }
    }
    Ok(entries.into())
}
