//! Paths as people paste them: quoted or escaped by a terminal, as a `file://` URL, or with `~`.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use plexus_protocol::exclusion::path_exclusion;
use url::Url;

use super::folders::deadline::within_deadline;

const QUOTES: [(char, char); 4] = [('\'', '\''), ('"', '"'), ('‘', '’'), ('“', '”')];

/// The path that `typed` means. A file that really has such a name wins. The result may be relative
/// or missing. It may block for some seconds, but only if the text can be read in several ways.
pub fn typed_path(typed: &str, home: Option<&Path>) -> PathBuf {
    let mut paths = readings(typed, home);
    let plainest = paths.pop().unwrap_or_default();
    paths.into_iter().find(|path| may_exist(path)).unwrap_or(plainest)
}

/// The same for an exclusion in the folder `root`. One that names nothing yet stays as it was typed,
/// unless it is a full path: the apostrophes of `Ann's and Bob's` are no quotes.
pub fn typed_exclusion(typed: &str, root: &Path, home: Option<&Path>) -> String {
    let paths = readings(typed, home);
    let exists = |path: &&PathBuf| paths.len() > 1 && may_exist(&root.join(path));
    let meant = paths.iter().find(exists).or(paths.last().filter(|path| path.is_absolute()));
    let meant = meant.filter(|path| *path != Path::new(typed) && !typed.trim().starts_with('#'));
    let relative = meant.and_then(|path| path.strip_prefix(root).unwrap_or(path).to_str());
    relative.map_or_else(|| typed.to_owned(), path_exclusion)
}

/// From the most literal to the plainest.
fn readings(typed: &str, home: Option<&Path>) -> Vec<PathBuf> {
    let (line, trimmed) = (typed.trim_matches(['\n', '\r']), typed.trim());
    let unquoted =
        QUOTES.iter().find_map(|(open, close)| trimmed.strip_prefix(*open)?.strip_suffix(*close));
    // Not of the trimmed text, since the last space may be an escaped one.
    // A word after it would be lost in a comment, so that `'a' #2` is not read as `a`.
    let word = shlex::split(&format!("{line} end"))
        .filter(|words| words.last().is_some_and(|last| last == "end"))
        .and_then(|words| <[String; 2]>::try_from(words).ok());
    let word =
        word.as_ref().map(|[word, _]| word.as_str()).filter(|_| line.contains(['\\', '\'', '"']));
    let texts = [Some(typed), Some(line), Some(trimmed), unquoted, word].into_iter().flatten();
    let mut paths = Vec::from_iter(texts.map(PathBuf::from));
    paths.extend(file_url(unquoted.unwrap_or(trimmed)));
    for path in &mut paths {
        if let (Ok(rest), Some(home)) = (path.strip_prefix("~"), home) {
            *path = home.join(rest);
        }
    }
    paths.dedup();
    paths
}

fn file_url(text: &str) -> Option<PathBuf> {
    text.get(..5).filter(|scheme| scheme.eq_ignore_ascii_case("file:"))?;
    // Left to the parser, these would cut the path short, and name a folder further out.
    let text = text.replace('#', "%23").replace('?', "%3F").replace('\\', "%5C");
    Url::parse(&text).ok()?.to_file_path().ok()
}

/// A disk that refuses or does not answer may hold it.
fn may_exist(path: &Path) -> bool {
    let look = |path: &Path| match path.symlink_metadata() {
        Ok(_) => true,
        Err(cause) => cause.kind() == ErrorKind::PermissionDenied,
    };
    within_deadline(path, look).unwrap_or(true)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_pasted_path_is_read_as_meant_unless_a_folder_has_that_very_name() {
        let home = tempfile::tempdir().unwrap();
        for name in
            ["My Notes", "Bob's Notes", "it's Bob's", r"a\ b", "a b", "end ", "end", "a%20b"]
        {
            fs::create_dir(home.path().join(name)).unwrap();
        }
        for (typed, meant) in [
            ("HOME/My Notes \n", "My Notes"),
            ("'HOME/My Notes' ", "My Notes"),
            ("\"~/My Notes\"", "My Notes"),
            ("“HOME/My Notes”", "My Notes"),
            (r"~/My\ Notes ", "My Notes"),
            ("~/'My Notes'", "My Notes"),
            ("file://HOME/My%20Notes/\r\n", "My Notes"),
            ("file://localhostHOME/C#/caf%C3%A9?", "C#/café?"),
            ("HOME/Bob's Notes", "Bob's Notes"),
            ("'HOME/Bob's Notes'", "Bob's Notes"),
            (r"'HOME/Bob'\''s Notes'", "Bob's Notes"),
            ("HOME/it's Bob's", "it's Bob's"),
            (r"HOME/a\ b", r"a\ b"),
            ("HOME/a%20b", "a%20b"),
            ("HOME/end ", "end "),
            ("HOME/end \n", "end "),
            (r"HOME/end\  ", "end "),
            (r"HOME/not\ there", "not there"),
        ] {
            let typed = typed.replace("HOME", home.path().to_str().unwrap());
            assert_eq!(typed_path(&typed, Some(home.path())), home.path().join(meant), "{typed}");
        }
        assert_eq!(typed_path("'/a b' #2", None), Path::new("'/a b' #2"));
        assert_eq!(typed_path("'/a #2'", None), Path::new("/a #2"));
        assert_eq!(typed_path(r"'/it'\''s #2'", None), Path::new("/it's #2"));
        for (typed, meant) in [
            ("'My Notes'", "My Notes"),
            (r"My\ Notes", "My Notes"),
            ("“~/My Notes”", "My Notes"),
            ("'file://localhostHOME/not%20there'", "not there"),
            (r"HOME/end\ ", "end /."),
            (r"a\ b", r"a\ b"),
            ("Ann's and Bob's", "Ann's and Bob's"),
            (" #health", " #health"),
        ] {
            let typed = typed.replace("HOME", home.path().to_str().unwrap());
            assert_eq!(typed_exclusion(&typed, home.path(), Some(home.path())), meant, "{typed}");
        }
        assert_eq!(typed_path(" npx\n", None), Path::new("npx"));
    }
}
