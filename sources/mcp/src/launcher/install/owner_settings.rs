//! The owner's settings for npm and uv, as a jail gets them: whole, or without credentials.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use plexus_kit::ca_bundle;
use url::Url;

use crate::package::without_logins;

const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
/// In the name of a setting, any of these marks a credential.
const SECRET_WORDS: [&str; 8] =
    ["auth", "token", "password", "secret", "username", "keyfile", "certfile", "client_cert"];

pub type Variables = BTreeMap<String, String>;

#[derive(Clone, Default, PartialEq)]
pub struct OwnerSettings {
    pub variables: Variables,
    /// Text files, by their paths in the jail's home.
    pub files: BTreeMap<&'static str, String>,
    /// Variables that name a path in the jail's home.
    pub paths_in_home: Vec<(&'static str, &'static str)>,
    /// Certificates and folders of packages, which the settings name.
    pub read: Vec<PathBuf>,
}

impl OwnerSettings {
    /// The proxies and certificate authorities, and the variables that `is_wanted` picks.
    pub fn from_variables(all: &Variables, is_wanted: impl Fn(&str) -> bool) -> Self {
        let is_passed = |name: &str| {
            PROXY_VARIABLES.contains(&name.to_uppercase().as_str())
                || ca_bundle::variables().any(|known| known == name)
                || is_wanted(name)
        };
        let passed = all.iter().filter(|(name, _)| is_passed(name));
        let variables = passed.map(|(name, value)| (name.clone(), value.clone())).collect();
        let mut settings = Self { variables, ..Self::default() };
        let authorities = ca_bundle::variables().filter_map(|name| all.get(name));
        authorities.flat_map(|paths| paths.split(':')).for_each(|path| settings.show(path));
        settings
    }

    /// Lets the jail read a path that a setting names. A URL or a relative path is passed over.
    pub fn show(&mut self, path: &str) {
        let path = Path::new(path.strip_prefix("file://").unwrap_or(path));
        self.read.extend(path.is_absolute().then(|| path.to_owned()));
    }

    pub fn has_proxy(&self) -> bool {
        let is_proxy = |name: &str| {
            let name = name.to_uppercase().replace('-', "_");
            name == "PROXY" || (PROXY_VARIABLES.contains(&name.as_str()) && name != "NO_PROXY")
        };
        let lines = self.files.values().flat_map(|text| text.lines());
        let in_files = lines.filter_map(|line| line.split_once('='));
        let variables = self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let is_set = |value: &str| !["", "null", "false"].contains(&value.trim());
        in_files.chain(variables).any(|(name, value)| is_proxy(name.trim()) && is_set(value))
    }

    /// Every web address in the settings and in a command's arguments.
    pub fn urls<'a>(&'a self, args: &'a [String]) -> impl Iterator<Item = Url> {
        let texts = self.files.values().chain(self.variables.values()).chain(args);
        let words = texts.flat_map(|text| text.split(['"', '\'', ' ', ',', '\n']));
        words.filter_map(|word| {
            let start = word.find("https://").or(word.find("http://"))?;
            Url::parse(&word[start..]).ok()
        })
    }

    /// `is_private` picks more settings to leave out, by name.
    pub fn without_credentials(&self, is_private: impl Fn(&str) -> bool) -> Self {
        let is_kept = |name: &str| !is_credential(name) && !is_private(name);
        let kept = self.variables.iter().filter(|(name, _)| is_kept(name));
        let variables = kept.map(|(name, value)| (name.clone(), without_logins(value))).collect();
        let files = self.files.iter().filter(|(name, _)| is_kept(name));
        let files = files.map(|(name, text)| (*name, without_logins(text))).collect();
        Self { variables, files, ..self.clone() }
    }
}

pub fn is_credential(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// The settings of an INI file, as section, key and value. An indented line continues a value.
pub fn read_ini(path: &Path) -> Vec<(String, String, String)> {
    let (mut entries, mut section) = (Vec::<(String, String, String)>::new(), "");
    let text = read_text(path).unwrap_or_default();
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let is_url = |key: &str| key.contains("://");
        match (line.trim(), line.split_once('=').filter(|(key, _)| !is_url(key))) {
            (name, _) if name.starts_with('[') => section = name.trim_matches(['[', ']']),
            (_, Some((key, value))) => {
                entries.push((section.into(), key.trim().into(), value.trim().into()));
            }
            (more, None) if line.starts_with([' ', '\t']) => {
                entries.last_mut().into_iter().for_each(|last| last.2.extend([" ", more]));
            }
            _ => {}
        }
    }
    entries
}

pub fn read_text(path: &Path) -> Option<String> {
    let bytes = fs::read(Some(path).filter(|path| path.is_file())?).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// The folder that a variable names, or else this one in the owner's home.
pub fn folder_or(all: &Variables, variable: &str, in_home: &str) -> PathBuf {
    let home = Path::new(all.get("HOME").map_or("/", String::as_str));
    all.get(variable).filter(|it| !it.is_empty()).map_or_else(|| home.join(in_home), PathBuf::from)
}
