//! Which of the owner's environment variables a jailed agent gets.

use std::{collections::BTreeMap, path::PathBuf};

use plexus_kit::ca_bundle;

use super::clients::Client;
use crate::prelude::*;

const PASSED: &str = "CI COLORFGBG COLORTERM EDITOR FORCE_COLOR LANG LANGUAGE LOGNAME NO_COLOR \
    PAGER SHELL TERM TERM_PROGRAM TERM_PROGRAM_VERSION TZ USER VISUAL \
    ALL_PROXY HTTPS_PROXY HTTP_PROXY NO_PROXY all_proxy https_proxy http_proxy no_proxy \
    GIT_AUTHOR_EMAIL GIT_AUTHOR_NAME GIT_COMMITTER_EMAIL GIT_COMMITTER_NAME \
    CONDA_PREFIX GOROOT JAVA_HOME PYENV_VERSION RUSTUP_TOOLCHAIN VIRTUAL_ENV PLEXUS_GATEWAY";
/// A client's variables with these endings name a place outside the jail.
const PLACES: [&str; 5] = ["_DIR", "_HOME", "_SOCKET", "_SSE_PORT", "_TMPDIR"];
const SET_BY_JAIL: [&str; 6] =
    ["HOME", "PATH", "TMPDIR", "PLEXUS_AGENT_HOME", "PLEXUS_AGENT_ID", "PLEXUS_PAT"];

/// `named` are those of `--env`.
pub fn passed(client: Option<&Client>, named: &[String]) -> Result<BTreeMap<String, String>> {
    let mut variables = environment::host().variables;
    for name in named {
        let cause = if name.contains('=') {
            "takes only a name, since every user can see a command line. Export the value"
        } else if SET_BY_JAIL.contains(&name.as_str()) {
            "is refused: the jail has its own home, path and credential"
        } else if !variables.contains_key(name) {
            "names a variable that is not set"
        } else {
            continue;
        };
        let name = name.split('=').next().unwrap_or_default();
        return Err(Error::usage(format!("`--env {name}` {cause}.")));
    }
    let prefixes = client.map_or(&[][..], |client| client.variable_prefixes);
    variables.retain(|name, _| {
        let is_clients = prefixes.iter().any(|prefix| name.starts_with(prefix))
            && !PLACES.iter().any(|ending| name.ends_with(ending));
        let mut listed = PASSED.split_whitespace().chain(certificate_variables());
        is_clients
            || name.starts_with("LC_")
            || named.contains(name)
            || listed.any(|one| one == name)
    });
    let fixed = client.into_iter().flat_map(|client| client.fixed_variables);
    variables.extend(fixed.map(|&(name, value)| (name.into(), value.into())));
    Ok(variables)
}

pub fn certificates(variables: &BTreeMap<String, String>) -> impl Iterator<Item = PathBuf> {
    certificate_variables().filter_map(|name| variables.get(name)).map(PathBuf::from)
}

/// Each names certificates, which the jail may read.
fn certificate_variables() -> impl Iterator<Item = &'static str> {
    ca_bundle::variables().chain(["CARGO_HTTP_CAINFO"])
}
