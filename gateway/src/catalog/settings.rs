//! Checking settings against what their kind of source declares.

use std::path::{self, Path, PathBuf};

use plexus_policy::{KindInfo, WITHHELD, clip};
use plexus_protocol::{
    exclusion::{EXCLUDE, Excludable},
    limits::EXCLUSIONS,
    loopback::LoopbackUrl,
    network::{DOMAINS_KEY, NETWORK_KEY},
    plan::HostEnv,
    source::{Setting, SettingType, Settings},
};
use serde_json::Value;

use super::{
    folders::{Protected, deadline::within_deadline},
    passwords, remote, shapes,
    typed_path::{typed_exclusion, typed_path},
};
use crate::home::secrets::SecretName;

const FOLDERS: usize = 64;

pub struct SettingsChecker<'a> {
    pub kind: &'a KindInfo,
    pub host: &'a HostEnv,
    pub protected: &'a Protected,
}

impl SettingsChecker<'_> {
    /// Applies the owner's changes to saved settings. A folder given now must be usable now.
    pub fn merge(&self, mut saved: Settings, changes: &Settings) -> Result<Settings, String> {
        let address_before = self.address(&saved);
        for (key, value) in changes {
            let setting = self.setting(key)?;
            let value = match (value, setting.shape) {
                (Value::Null, _) => {
                    saved.shift_remove(key);
                    continue;
                }
                (_, SettingType::Folder) => self.usable_folder(key, value, &saved)?,
                (_, SettingType::Folders) => {
                    each(key, value, |one| self.usable_folder(key, one, &saved))?
                }
                (_, SettingType::Program) => {
                    self.checked(key, setting.shape, &self.as_meant(key, value)?)?
                }
                (_, SettingType::LoopbackUrl { .. }) => self.usable_url(key, value)?,
                (_, SettingType::ServerUrl) => {
                    remote::usable_url(value, saved.get(key), self.host.gateway_port)
                        .map_err(|cause| format!("`{key}`: {cause}."))?
                }
                (
                    _,
                    shape @ (SettingType::Variables
                    | SettingType::Environment
                    | SettingType::Headers),
                ) => with_saved_values(key, self.checked(key, shape, value)?, &saved)?,
                // They are checked against the folder, which may change in the same edit.
                (_, SettingType::Exclusions(_)) => value.clone(),
                (_, shape) => self.checked(key, shape, value)?,
            };
            saved.insert(key.clone(), value);
        }
        if let Some(key) = self.kind.fingerprint_key().filter(|key| !changes.contains_key(*key))
            && self.address(&saved) != address_before
        {
            saved.shift_remove(key);
        }
        if changes.contains_key(EXCLUDE) {
            self.read_pasted_exclusions(&mut saved);
        }
        Ok(saved)
    }

    fn read_pasted_exclusions(&self, saved: &mut Settings) {
        let Some(typed) = saved.get_mut(EXCLUDE).map(Value::take) else { return };
        let others = self.effective(saved).unwrap_or_default();
        let is_files = Excludable::of(&self.kind.settings).is_some_and(Excludable::is_files);
        let root = self.kind.folders(&others).next().filter(|_| is_files).map(Path::new);
        let read = |one: Value| match root.zip(one.as_str()) {
            Some((root, text)) => typed_exclusion(text, root, home_of(self.host)).into(),
            None => one,
        };
        let all = match typed {
            Value::Array(all) if all.len() <= EXCLUSIONS => all.into_iter().map(read).collect(),
            other => read(other),
        };
        saved.insert(EXCLUDE.into(), all);
    }

    /// The URL of the server that the source connects to, if it has one.
    fn address(&self, saved: &Settings) -> Option<Value> {
        self.kind.settings.iter().find_map(|setting| match setting.shape {
            SettingType::LoopbackUrl { default } => {
                Some(saved.get(setting.key).cloned().unwrap_or(default.into()))
            }
            _ => None,
        })
    }

    /// The values in force. A saved folder is not resolved again: if it is missing, or a symlink has
    /// taken its place, health says so.
    pub fn effective(&self, saved: &Settings) -> Result<Settings, String> {
        saved.keys().try_for_each(|key| self.setting(key).map(drop))?;
        let mut settings = Settings::new();
        for setting in &self.kind.settings {
            let value = match saved.get(setting.key).filter(|value| !value.is_null()) {
                Some(value) if let SettingType::Exclusions(kind) = setting.shape => {
                    Some(shapes::exclusions(value, kind, self.kind.folders(&settings).next())?)
                }
                Some(value) => Some(self.checked(setting.key, setting.shape, value)?),
                None => self.variable(setting)?.or(setting.shape.default_text().map(Value::from)),
            };
            if value.is_none() && setting.required {
                return Err(format!("`{}` is required. {}", setting.key, setting.help));
            }
            settings.extend(value.map(|value| (setting.key.to_owned(), value)));
        }
        let lists_domains = settings.get(DOMAINS_KEY).is_some_and(|list| !list[0].is_null());
        if lists_domains && settings.get(NETWORK_KEY).is_some_and(|on| on == true) {
            return Err(format!(
                "`{NETWORK_KEY}` allows every host, so `{DOMAINS_KEY}` would limit nothing. Turn \
                 the first off, or clear the second."
            ));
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

    fn checked(&self, name: &str, shape: SettingType, value: &Value) -> Result<Value, String> {
        let named = |cause| format!("`{name}`: {cause}.");
        match shape {
            SettingType::Folder => path_value(name, &self.folder_path(name, value)?),
            SettingType::Folders => {
                each(name, value, |one| self.checked(name, SettingType::Folder, one))
            }
            SettingType::Program => shapes::program(value).map_err(named),
            SettingType::Environment => shapes::environment(value).map_err(named),
            SettingType::Choice(words)
                if value.as_str().is_some_and(|word| words.contains(&word)) =>
            {
                Ok(value.clone())
            }
            SettingType::Choice(words) => {
                Err(format!("`{name}` must be one of: {}.", words.join(", ")))
            }
            SettingType::ServerUrl => remote::url(value).map_err(named),
            SettingType::Headers => remote::headers(value).map_err(named),
            SettingType::Text => remote::text(value).map_err(named),
            SettingType::Origins => shapes::origins(value).map_err(named),
            SettingType::Variables => shapes::variables(value).map_err(named),
            SettingType::Exclusions(kind) => shapes::exclusions(value, kind, None),
            SettingType::Passwords => passwords::checked(value).map_err(named),
            SettingType::Strings => shapes::words(value).map_err(named),
            SettingType::Fingerprint => shapes::fingerprint(value).map_err(named),
            SettingType::LoopbackUrl { .. } => Ok(url(name, value)?.to_string().into()),
            SettingType::Secret => match SecretName::parse(value.as_str().unwrap_or_default()) {
                Ok(_) => Ok(value.clone()),
                Err(rule) => Err(format!("`{name}` must name a secret. {rule}")),
            },
            SettingType::Flag if value.is_boolean() => Ok(value.clone()),
            SettingType::Flag => Err(format!("`{name}` must be true or false.")),
        }
    }

    fn variable(&self, setting: &Setting) -> Result<Option<Value>, String> {
        let Some(name) = setting.variable else { return Ok(None) };
        let Some(text) = self.host.variables.get(name).filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        let value = match (setting.shape, text.as_str()) {
            (SettingType::Flag, "1" | "true") => true.into(),
            (SettingType::Flag, "0" | "false") => false.into(),
            (SettingType::Flag, _) => return Err(format!("{name} must be 1 or 0.")),
            (
                SettingType::Variables
                | SettingType::Environment
                | SettingType::Strings
                | SettingType::Folders,
                text,
            ) => serde_json::from_str(text).map_err(|_| format!("{name} must be JSON."))?,
            (SettingType::Folder, _) => {
                let path = match self.folder_path(name, &text.as_str().into()) {
                    Ok(path) => path,
                    Err(_) => path::absolute(text).map_err(|cause| format!("{name}: {cause}."))?,
                };
                let real = within_deadline(&path, |path| path.canonicalize().ok());
                path_value(name, &real.flatten().unwrap_or(path))?
            }
            (_, text) => text.into(),
        };
        self.checked(name, setting.shape, &value).map(Some)
    }

    fn usable_folder(&self, key: &str, value: &Value, saved: &Settings) -> Result<Value, String> {
        let path = self.folder_path(key, &self.as_meant(key, value)?)?;
        let is_saved =
            saved.get(key).and_then(Value::as_str).is_some_and(|it| path == Path::new(it));
        match self.protected.resolve(&path) {
            Ok(real) => path_value(key, &real),
            // `plexus serve --vault DIR` must start while a prompt waits. Health reports it.
            Err(fault) if is_saved && fault.is_of_access() => path_value(key, &path),
            Err(fault) => {
                let next =
                    if fault.is_of_access() { "Then try again" } else { "Choose another folder" };
                Err(format!("`{key}`: {} {fault}. {next}.", clip(&path.to_string_lossy(), 500)))
            }
        }
    }

    /// For a path that the owner gives now, and may have pasted.
    fn as_meant(&self, key: &str, value: &Value) -> Result<Value, String> {
        path_value(key, &typed_path(value.as_str().unwrap_or_default(), home_of(self.host)))
    }

    fn usable_url(&self, key: &str, value: &Value) -> Result<Value, String> {
        let url = url(key, value)?;
        if url.port() == self.host.gateway_port {
            return Err(format!("`{key}`: port {} is the gateway's own.", url.port()));
        }
        Ok(url.to_string().into())
    }

    fn folder_path(&self, name: &str, value: &Value) -> Result<PathBuf, String> {
        let path = Path::new(value.as_str().unwrap_or_default());
        match (path.strip_prefix("~"), home_of(self.host)) {
            (Ok(rest), Some(home)) => Ok(home.join(rest)),
            _ if path.is_absolute() => Ok(path.to_owned()),
            _ => Err(format!("`{name}` must be the absolute path of a folder.")),
        }
    }
}

pub fn home_of(host: &HostEnv) -> Option<&Path> {
    host.path("HOME")
}

fn with_saved_values(key: &str, mut variables: Value, saved: &Settings) -> Result<Value, String> {
    let all = variables.as_object_mut().into_iter().flatten();
    for (name, value) in all.filter(|(_, value)| *value == WITHHELD) {
        *value = saved.get(key).and_then(|saved| saved.get(name)).cloned().ok_or_else(|| {
            format!(
                "`{key}`: {WITHHELD} stands for a saved value, and {name} has none. Give its value."
            )
        })?;
    }
    Ok(variables)
}

fn each(
    name: &str,
    list: &Value,
    check: impl Fn(&Value) -> Result<Value, String>,
) -> Result<Value, String> {
    let folders = list.as_array().filter(|folders| folders.len() <= FOLDERS);
    let folders =
        folders.ok_or_else(|| format!("`{name}` must be a list of at most {FOLDERS} folders."))?;
    folders.iter().map(check).collect()
}

fn url(name: &str, value: &Value) -> Result<LoopbackUrl, String> {
    LoopbackUrl::parse(value.as_str().unwrap_or_default())
        .map_err(|cause| format!("`{name}`: {cause}."))
}

fn path_value(name: &str, path: &Path) -> Result<Value, String> {
    let text =
        path.to_str().ok_or_else(|| format!("`{name}` leads to a path that is not UTF-8."))?;
    Ok(text.into())
}
