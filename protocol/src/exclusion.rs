//! What the owner keeps private: how an exclusion is written, and the form in which a worker gets it.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
};

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use url::Url;

use crate::{
    failure::Failure,
    limits::EXCLUSION_CHARS,
    path::RelativePath,
    source::{OnChange, Setting, SettingType},
    text::trim_pasted,
};

/// The key of the setting that holds a source's exclusions.
pub const EXCLUDE: &str = "exclude";

/// For [`ItemQuery::Inside`]: the notes whose tags cannot be told, which any excluded tag hides.
pub const UNPARSED_NOTES: &str = "#?";

/// What a kind of source lets the owner exclude.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Excludable {
    /// Paths inside the source's folder, and the tags of notes.
    Folder,
    /// As `Folder`, where the folder is an Obsidian vault. Its place on disk may be unknown.
    Vault,
    /// Things that an app knows by name, such as calendars.
    Names,
    Domains,
}

/// The exclusions that hold for one call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exclusions {
    /// Absolute paths of files and folders.
    pub paths: Vec<String>,
    /// The path and the [`file_identity`] of each excluded file or folder that exists. A jail hides
    /// these very files, and not others that take their names later.
    pub identities: Vec<(String, String)>,
    /// Files and folders inside any vault. They stand in where a vault's place on disk is unknown.
    pub vault_paths: Vec<RelativePath>,
    pub tags: Vec<ExcludedTag>,
    pub names: Vec<ExcludedName>,
    /// Each covers its subdomains.
    pub domains: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExcludedTag {
    /// Without the `#`.
    pub name: String,
    /// The absolute path of the folder in which it counts. `None` is any vault.
    pub folder: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExcludedName {
    pub what: String,
    /// The ids of the items that had this name at the last look. If others have it now, the worker
    /// fails with [`Reason::ExclusionsChanged`](crate::failure::Reason::ExclusionsChanged).
    pub ids: Vec<String>,
}

/// Something that the owner can exclude.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    /// The exclusion that names it, such as `Projects/Garden` or `#health`.
    pub what: String,
    /// The last part of `what`. In an app it may hold a slash.
    pub name: String,
    /// A noun in lower case: `folder`, `file`, `tag`, `calendar`.
    pub kind: String,
    /// In an app, it stays the same when the item is renamed, if the app allows. Otherwise `what`.
    pub id: String,
    /// The `id` of the item that holds it.
    pub parent: Option<String>,
    /// Whether the items inside it take a query of their own.
    pub is_expandable: bool,
}

/// A question about a source's items. Only the owner sees the answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ItemQuery {
    /// Those at the top, or inside the expandable item with this `what`.
    Inside(String),
    /// Those that this exclusion names.
    Named(String),
    /// Those that the owner may have meant by an exclusion that names none, best first.
    Near(String),
    /// Those with this id. On disk, an id is a [`file_identity`], which hard links share.
    WithId(String),
    /// A few files from all over this folder, and the folders in it that were listed to find them.
    Samples(String),
}

pub type ItemAnswer = Result<Vec<Item>, Failure>;

impl Exclusions {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Item {
    /// An item at the top.
    pub fn new(kind: &str, id: &str, name: &str) -> Self {
        let (what, name, kind, id) = (name.into(), name.into(), kind.into(), id.into());
        Self { what, name, kind, id, parent: None, is_expandable: false }
    }

    pub fn inside(self, parent: &Self) -> Self {
        let what = format!("{}/{}", parent.what, self.name);
        Self { what, parent: Some(parent.id.clone()), ..self }
    }
}

/// Tells a file from any other, across renames. Inode numbers are reused at once, hence the time of
/// birth. The device's number is left out, since it may change with each boot.
pub fn file_identity(metadata: &std::fs::Metadata) -> String {
    use std::{os::unix::fs::MetadataExt, time::UNIX_EPOCH};
    match metadata.created().ok().and_then(|born| born.duration_since(UNIX_EPOCH).ok()) {
        Some(born) => format!("{}@{}", metadata.ino(), born.as_nanos()),
        None => metadata.ino().to_string(),
    }
}

/// The [`file_identity`] of what is at the path. It follows no final symlink.
pub fn identity_at(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().map(|metadata| file_identity(&metadata))
}

impl Excludable {
    pub const fn setting(self, help: &'static str) -> Setting {
        Setting::new(EXCLUDE, help, SettingType::Exclusions(self), OnChange::EndsNothing)
    }

    /// What a kind with these settings can exclude, if anything.
    pub fn of(settings: &[Setting]) -> Option<Self> {
        settings.iter().find_map(|setting| match setting.shape {
            SettingType::Exclusions(kind) => Some(kind),
            _ => None,
        })
    }

    pub fn is_files(self) -> bool {
        matches!(self, Self::Folder | Self::Vault)
    }

    /// The tag that a normalized exclusion names, if it names one.
    pub fn tag(self, what: &str) -> Option<&str> {
        what.strip_prefix('#').filter(|_| self.is_files())
    }

    /// An exclusion as it is stored. `folder` is the source's own, if it has one.
    pub fn normalize(self, typed: &str, folder: Option<&str>) -> Result<String, String> {
        let text: String = trim_pasted(typed).nfc().collect();
        let shown: String = text.escape_debug().take(100).collect();
        let normalized = match self {
            _ if text.chars().count() > EXCLUSION_CHARS => {
                Err(format!("is over the limit of {EXCLUSION_CHARS} characters"))
            }
            Self::Folder | Self::Vault => match text.strip_prefix('#') {
                Some(name) => tag(name),
                None => path(&text, folder),
            },
            Self::Names => Ok(text.trim_end_matches('/').to_owned()),
            Self::Domains => domain(&text),
        };
        match normalized {
            Ok(what) if what.is_empty() => {
                Err("An exclusion must name something inside the source.".into())
            }
            other => other.map_err(|cause| format!("The exclusion `{shown}` {cause}.")),
        }
    }
}

/// Leaves out each exclusion that differs from another only in letter case, since lifting one of
/// the two would lift nothing. Those in `stored` stay, and otherwise the first does.
pub fn without_respellings(all: Vec<String>, stored: &BTreeSet<String>) -> BTreeSet<String> {
    let caseless = |what: &String| (what.to_lowercase(), what.to_uppercase());
    let (old, new): (Vec<_>, Vec<_>) = all.into_iter().partition(|what| stored.contains(what));
    let mut seen = HashSet::<_>::from_iter(old.iter().map(caseless));
    new.into_iter().filter(|what| seen.insert(caseless(what))).chain(old).collect()
}

/// Whether a tag's name may hold this character. As in Obsidian, that is all but spaces and
/// punctuation.
pub fn is_tag_char(c: char) -> bool {
    match c {
        '_' | '-' | '/' => true,
        '\u{2000}'..='\u{206f}' | '\u{2e00}'..='\u{2e7f}' => false,
        _ => !(c.is_ascii_punctuation() || c.is_whitespace() || c.is_control()),
    }
}

fn tag(name: &str) -> Result<String, String> {
    match name.trim_end_matches('/') {
        name if !name.is_empty() && name.chars().all(is_tag_char) => Ok(format!("#{name}")),
        _ => Err("is no tag: a tag has letters, digits, `_`, `-` and `/`. Put `./` before a \
                  file's name that starts with `#`"
            .into()),
    }
}

/// A name that could be taken for a tag, or lose a space when trimmed, keeps a `./` or `/.` around it.
pub fn path_exclusion(path: &str) -> String {
    let before = if path.starts_with(|c: char| c == '#' || c.is_whitespace()) { "./" } else { "" };
    let after = if path.ends_with(char::is_whitespace) { "/." } else { "" };
    format!("{before}{path}{after}")
}

fn path(text: &str, folder: Option<&str>) -> Result<String, String> {
    let folder = folder.map(|folder| folder.nfc().collect::<String>());
    let inside = folder.and_then(|folder| text.strip_prefix(&folder));
    let inside = inside.filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let mut relative = inside.map_or(text, |rest| rest.trim_start_matches('/'));
    // `Diary/*` means the folder.
    while let Some((folder, "" | "." | "*" | "**")) = relative.rsplit_once('/') {
        relative = folder;
    }
    match RelativePath::parse(relative) {
        Ok(path) if !text.starts_with("~/") => Ok(path_exclusion(path.as_str())),
        _ => Err("is not inside the source's folder. Give a path such as `Journal/2026`".into()),
    }
}

/// A pasted address stands for its host.
fn domain(text: &str) -> Result<String, String> {
    let address = text.split_once("://").map_or(text, |(_, rest)| rest);
    let url = Url::parse(&format!("https://{}", address.trim_start_matches(['*', '.']))).ok();
    let host = url.as_ref().and_then(Url::host_str).map(|host| host.trim_start_matches('.'));
    let host = host.filter(|host| !host.contains("..")).map(|host| host.trim_end_matches('.'));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.[]:".contains(c);
    let host = host.filter(|host| host.chars().all(is_plain));
    host.map(String::from).ok_or_else(|| "is not a domain, such as example.com".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exclusion_is_stored_in_one_form_however_it_was_typed() {
        for (kind, typed, stored) in [
            (Excludable::Vault, " ./Diary//2026/\r\n", "Diary/2026"),
            (Excludable::Vault, "Cafe\u{301}/", "Caf\u{e9}"),
            (Excludable::Vault, "/home/vault/Diary", "Diary"),
            (Excludable::Vault, "Diary/**", "Diary"),
            (Excludable::Vault, "Diary/**/*/", "Diary"),
            (Excludable::Vault, "#health/", "#health"),
            (Excludable::Folder, "./#inbox", "./#inbox"),
            (Excludable::Folder, "Spaced /", "Spaced /."),
            (Excludable::Names, "\u{feff}Work/Life/", "Work/Life"),
            (Excludable::Domains, "HTTPS://Bank.Example:8443/login?x", "bank.example"),
            (Excludable::Domains, "\u{3002}bank.example", "bank.example"),
            (Excludable::Domains, "*.b\u{fc}cher.example.", "xn--bcher-kva.example"),
        ] {
            assert_eq!(kind.normalize(typed, Some("/home/vault")).as_deref(), Ok(stored));
            assert_eq!(kind.normalize(stored, Some("/home/vault")).as_deref(), Ok(stored));
        }
    }

    #[test]
    fn what_could_never_match_is_refused_with_its_cause() {
        for (kind, typed, cause) in [
            (Excludable::Vault, "../Diary", "not inside"),
            (Excludable::Vault, "/home/vault2/Diary", "not inside"),
            (Excludable::Vault, "~/vault/Diary", "not inside"),
            (Excludable::Vault, "/home/vault", "must name something"),
            (Excludable::Vault, "#two words", "is no tag"),
            (Excludable::Vault, "#", "is no tag"),
            (Excludable::Names, " ", "must name something"),
            (Excludable::Domains, "bank..example", "not a domain"),
            (Excludable::Domains, "my bank", "not a domain"),
            (Excludable::Domains, "a.example,b.example", "not a domain"),
        ] {
            let error = kind.normalize(typed, Some("/home/vault")).unwrap_err();
            assert!(error.contains(cause), "{typed}: {error}");
        }
    }
}
