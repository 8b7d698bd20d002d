//! The `PLEXUS_*` variables and the folders that people type.

use std::{
    env,
    path::{self, Path, PathBuf},
    str::FromStr,
};

pub use plexus_gateway::setup::DEFAULT_PORT;
use plexus_gateway::typed_path;
use plexus_protocol::plan::HostEnv;

use crate::error::{Error, Result};

/// Each replaces some sources' providers with fakes.
pub const FAKE_SWITCHES: [&str; 4] =
    ["PLEXUS_FAKE_APPLE", "PLEXUS_FAKE_BROWSER", "PLEXUS_FAKE_CODING", "PLEXUS_FAKE_SHORTCUTS"];

/// An empty variable counts as unset.
pub fn text(name: &str) -> Result<Option<String>> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    let unreadable = |_| Error::usage(format!("{name} is not valid UTF-8."));
    value.map(|value| value.into_string().map_err(unreadable)).transpose()
}

pub fn parsed<T: FromStr>(name: &str, expected: &str) -> Result<Option<T>> {
    let parse = |value: String| {
        value
            .parse()
            .map_err(|_| Error::usage(format!("{name} must be {expected}, not `{value}`.")))
    };
    text(name)?.map(parse).transpose()
}

pub fn switch(name: &str) -> Result<bool> {
    switch_or(name, false)
}

pub fn switch_or(name: &str, default: bool) -> Result<bool> {
    match text(name)?.as_deref() {
        None => Ok(default),
        Some("0") => Ok(false),
        Some("1") => Ok(true),
        Some(other) => Err(Error::usage(format!("{name} must be 1 or 0, not `{other}`."))),
    }
}

pub fn state_folder() -> Result<PathBuf> {
    folder(text("PLEXUS_HOME")?.as_deref().unwrap_or("~/.plexus"))
}

pub fn agent_folder() -> Result<PathBuf> {
    folder(text("PLEXUS_AGENT_HOME")?.as_deref().unwrap_or("~/.plexus-agent"))
}

pub fn port() -> Result<Option<u16>> {
    parsed("PLEXUS_PORT", "a port from 0 to 65535")
}

/// Expands `~` and makes the path absolute, since the gateway runs in another directory.
pub fn folder(typed: &str) -> Result<PathBuf> {
    let expanded = match Path::new(typed).strip_prefix("~") {
        Ok(rest) => {
            let homeless = || Error::usage(format!("HOME is not set, so `{typed}` names nothing."));
            env::home_dir().ok_or_else(homeless)?.join(rest)
        }
        Err(_) => PathBuf::from(typed),
    };
    path::absolute(expanded)
        .map_err(|cause| Error::usage(format!("`{typed}` cannot name a folder: {cause}.")))
}

/// A [`folder`] as a setting holds it.
pub fn folder_text(typed: &str) -> Result<String> {
    let unreadable = |_| Error::usage(format!("The full path of `{typed}` is not valid UTF-8."));
    folder(typed)?.into_os_string().into_string().map_err(unreadable)
}

/// The absolute path of a file that should exist, from text that may have been pasted.
pub fn pasted_path(typed: &str) -> Result<String> {
    folder_text(&typed_path(typed, env::home_dir().as_deref()).to_string_lossy())
}

/// The environment, without the variables that are not UTF-8.
pub fn host() -> HostEnv {
    let text = env::vars_os().map(|(name, value)| (name.into_string(), value.into_string()));
    HostEnv {
        variables: text.filter_map(|(name, value)| name.ok().zip(value.ok())).collect(),
        ..HostEnv::default()
    }
}

/// Without the owner's own `PLEXUS_*` settings, which could point a source at real data.
pub fn host_without_settings() -> HostEnv {
    let mut host = host();
    host.variables.retain(|name, _| !name.starts_with("PLEXUS_"));
    host
}

/// [`host_without_settings`], with every fake switched on.
pub fn host_with_fakes() -> HostEnv {
    let mut host = host_without_settings();
    host.variables.extend(FAKE_SWITCHES.map(|name| (name.into(), "1".into())));
    host
}

pub fn current_exe() -> Result<PathBuf> {
    env::current_exe()
        .map_err(|cause| Error::failed(format!("This binary cannot be found: {cause}.")))
}
