//! The arguments of `npx` and its relatives.

use super::{
    Package, Registry,
    options::{self, Known},
};

const PACKAGE: Known = (&["--package", "-p"], true);
const PASSED_ON: &[Known] = &[
    (&["--registry"], true),
    (&["--before"], true),
    (&["--ignore-scripts"], false),
    (&["--legacy-peer-deps"], false),
];
/// They concern prompts, logs or the cache.
const IGNORED: &[Known] = &[
    (&["--yes", "-y", "--quiet", "-q", "--silent", "-s"], false),
    (&["--prefer-online", "--prefer-offline", "--no-update-notifier", "--no-fund"], false),
    (&["--loglevel", "--cache"], true),
];

pub fn parse(runner: &str, words: &[&str]) -> Result<Package, String> {
    let read = options::read(runner, &[&[PACKAGE], PASSED_ON, IGNORED].concat(), words)?;
    let mut requirements = Vec::from_iter(read.values("--package").map(String::from));
    let program = (!requirements.is_empty()).then(|| read.first_word.to_owned());
    if program.is_none() {
        requirements.push(read.first_word.into());
    }
    let options = read.only(PASSED_ON);
    Ok(Package { registry: Registry::Npm, requirements, program, options, args: read.args })
}

/// `npm exec` takes a `--` after the package for its own.
pub fn parse_exec(words: &[&str]) -> Result<Package, String> {
    let mut package = parse("npm exec", words)?;
    if package.args.first().is_some_and(|first| first == "--") {
        package.args.remove(0);
    }
    Ok(package)
}

/// The name in `NAME` or `NAME@VERSION`. A URL or a repository has none.
pub fn name_in(requirement: &str) -> Option<&str> {
    let version = requirement.match_indices('@').find(|(at, _)| *at > 0);
    let name = &requirement[..version.map_or(requirement.len(), |(at, _)| at)];
    let slashes = usize::from(name.starts_with('@'));
    (name.matches('/').count() == slashes && !name.contains(':')).then_some(name)
}
