//! Removes host paths and keys from what a CLI printed. It stops accidents, not a model that
//! reveals them on purpose.

use std::{cmp::Reverse, collections::BTreeMap, path::Path};

use plexus_kit::format::replace_path;
use plexus_protocol::mask::SECRET;

/// Shorter values would match ordinary words.
const MIN_KEY_BYTES: usize = 8;
const KEY_WORDS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "HEADERS"];

pub struct Redactor {
    /// Both lists have the longest first, since one may lie inside another.
    keys: Vec<String>,
    folders: Vec<(String, &'static str)>,
}

impl Redactor {
    /// `folders` pairs each path with its replacement. Of `variables`, those named like keys are
    /// redacted, and so are the user and password in a URL.
    pub fn new(
        folders: &[(&Path, &'static str)],
        variables: &BTreeMap<String, String>,
        credentials: &[String],
    ) -> Self {
        let is_key = |name: &str| KEY_WORDS.iter().any(|word| name.to_uppercase().contains(word));
        let values = variables.iter().filter(|(name, _)| is_key(name)).map(|(_, value)| value);
        let in_urls =
            variables.values().filter_map(|url| Some(url.split_once("://")?.1.rsplit_once('@')?.0));
        let keys = values.chain(credentials).map(String::as_str).chain(in_urls);
        let keys = keys.filter(|key| key.len() >= MIN_KEY_BYTES);
        // As part of a host's name, a key is in lower case.
        let mut keys = Vec::from_iter(keys.flat_map(|key| [key.into(), key.to_ascii_lowercase()]));
        keys.sort_by_key(|key| Reverse(key.len()));
        let named = folders.iter().filter(|(path, _)| path.parent().is_some());
        let mut folders = Vec::from_iter(named.map(|&(path, short)| {
            (path.to_string_lossy().trim_end_matches('/').to_owned(), short)
        }));
        folders.sort_by_key(|(path, _)| Reverse(path.len()));
        Self { keys, folders }
    }

    pub fn redact(&self, text: &str) -> String {
        let text = self.keys.iter().fold(text.to_owned(), |text, key| text.replace(key, SECRET));
        self.folders.iter().fold(text, |text, (path, short)| replace_path(&text, path, short))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_paths_and_keys_are_redacted_and_other_text_stays() {
        let variables = [("A_KEY", "sk-made-up"), ("MODEL", "long-model"), ("MAX_TOKENS", "4")];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        let folders =
            [("/me/", "~"), ("/me/work", "."), ("/", "!")].map(|(p, s)| (Path::new(p), s));
        let redactor =
            Redactor::new(&folders, &variables, &["Lent-Token".into(), "sk-made-up-too".into()]);
        assert_eq!(
            redactor.redact(
                "/me/work/a in /me/work. /me/workshop a/me/b sk-made-up lent-token Lent-Token"
            ),
            "./a in .. ~/workshop a/me/b [secret] [secret] [secret]"
        );
        assert_eq!(redactor.redact("sk-made-up-too"), "[secret]");
        assert_eq!(redactor.redact("long-model 4 a/b /menu"), "long-model 4 a/b /menu");
    }

    #[test]
    fn the_password_of_a_proxy_is_redacted() {
        let url = "http://me:made-up@proxy.example:3128";
        let redactor = Redactor::new(&[], &[("HTTPS_PROXY".into(), url.into())].into(), &[]);
        assert_eq!(redactor.redact(url), "http://[secret]@proxy.example:3128");
    }
}
