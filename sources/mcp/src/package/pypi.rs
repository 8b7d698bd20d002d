//! The arguments of `uvx`, `uv tool run` and `pipx run`.

use super::{
    Package, Registry,
    options::{self, Known},
};

const PACKAGES: &[Known] = &[(&["--from", "--spec"], true), (&["--with", "-w"], true)];
const PASSED_ON: &[Known] = &[
    (&["--python", "-p"], true),
    (&["--index"], true),
    (&["--default-index"], true),
    (&["--index-url", "-i"], true),
    (&["--extra-index-url"], true),
    (&["--index-strategy"], true),
    (&["--prerelease"], true),
    (&["--resolution"], true),
    (&["--exclude-newer"], true),
    (&["--python-preference"], true),
    (&["--managed-python"], false),
    (&["--no-managed-python"], false),
    (&["--no-python-downloads"], false),
    (&["--native-tls"], false),
    (&["--system-certs"], false),
    (&["--no-build"], false),
    (&["--no-config"], false),
];
/// They concern logs or the cache.
const IGNORED: &[Known] = &[
    (&["--quiet", "-q", "-qq", "--verbose", "-v", "--no-progress", "--isolated"], false),
    (&["--no-cache", "-n", "--refresh", "--reinstall", "--upgrade", "-U"], false),
    (&["--refresh-package", "--cache-dir", "--color", "--link-mode"], true),
];

pub fn parse(runner: &str, words: &[&str]) -> Result<Package, String> {
    let read = options::read(runner, &[PACKAGES, PASSED_ON, IGNORED].concat(), words)?;
    let word = read.first_word;
    let (own, program) = match read.values("--from").last() {
        Some(from) => (from, Some(word)),
        None if word.contains("://") && !word.contains(" @") => (word, None),
        None => (word, word.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next()),
    };
    let others = read.values("--with").flat_map(split_list);
    let requirements = [own].into_iter().chain(others).map(String::from).collect();
    let (program, options) = (program.map(String::from), read.only(PASSED_ON));
    Ok(Package { registry: Registry::PyPi, requirements, program, options, args: read.args })
}

/// Commas also separate a package's extras and its version's bounds, as in `a[x,y]>=1,<2`.
fn split_list(list: &str) -> Vec<&str> {
    let separates = |at: &usize| {
        let (before, after) = list.split_at(*at);
        before.matches('[').count() == before.matches(']').count()
            && after[1..].trim_start().starts_with(char::is_alphanumeric)
    };
    let ends = list.match_indices(',').map(|(at, _)| at).filter(separates).chain([list.len()]);
    ends.scan(0, |start, end| Some(list[std::mem::replace(start, end + 1)..end].trim())).collect()
}
