//! Commands that download a package and run it, such as `npx` and `uvx`. Plexus never runs them: it
//! reads which package they ask for, and installs that once.

mod npm;
mod options;
mod plan;
mod pypi;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

pub use self::npm::name_in as npm_name_in;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    pub registry: Registry,
    /// What is installed, as the installer takes it. The first is the server's own package.
    pub requirements: Vec<String>,
    /// The program to run. `None` stands for the package's own.
    pub program: Option<String>,
    /// The installer's options, each as `--name` or `--name=value`.
    pub options: Vec<String>,
    /// The server's own arguments.
    pub args: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Registry {
    Npm,
    PyPi,
}

/// `None` for a command that runs no package. The error holds no path and no option's value.
pub fn package_of(command: &str, args: &[String]) -> Result<Option<Package>, String> {
    let program = Path::new(command).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let words = Vec::from_iter(args.iter().map(String::as_str));
    let package = match (program, words.as_slice()) {
        ("npx" | "pnpx" | "bunx", rest) => npm::parse(program, rest),
        ("pnpm" | "yarn", ["dlx", rest @ ..]) | ("bun", ["x", rest @ ..]) => {
            npm::parse(program, rest)
        }
        ("npm", ["exec" | "x", rest @ ..]) => npm::parse_exec(rest),
        ("uvx", rest) | ("uv", ["tool", "run", rest @ ..]) | ("pipx", ["run", rest @ ..]) => {
            pypi::parse(program, rest)
        }
        _ => return Ok(None),
    }?;
    if package.requirements.iter().any(|it| it.is_empty() || it.starts_with('-')) {
        return Err(format!("`{program}` is given an empty or malformed package. Correct `args`."));
    }
    if package.requirements.iter().any(|it| is_local(it)) {
        return Err(format!(
            "`{program}` is given a path, and Plexus installs only from a registry or a URL. Give \
             the server's own program as the command, and add its folder to `read`."
        ));
    }
    Ok(Some(package))
}

fn is_local(requirement: &str) -> bool {
    let mut parts = requirement.split('@').map(str::trim);
    parts.any(|part| {
        part.starts_with(['/', '.']) || part.starts_with("~/") || part.contains("file:")
    })
}

impl Package {
    /// With each requirement and option of the installer rewritten.
    pub(crate) fn with_words(&self, rewrite: impl Fn(&str) -> String) -> Self {
        let all = |words: &[String]| words.iter().map(|word| rewrite(word)).collect();
        Self { requirements: all(&self.requirements), options: all(&self.options), ..self.clone() }
    }

    /// Everything that is asked for, to show to the owner. It holds no URL's password.
    pub fn spec(&self) -> String {
        Vec::from_iter(self.requirements.iter().map(|it| without_logins(it))).join(", ")
    }

    /// Such as "left-pad@latest from npm".
    pub fn description(&self) -> String {
        let is_url = |it: &String| it.contains(':') || (it.contains('/') && !it.starts_with('@'));
        if self.requirements.iter().any(is_url) {
            return self.spec();
        }
        format!("{} from {}", self.spec(), self.registry.name())
    }

    /// The server's arguments do not count, so changing them installs nothing.
    pub fn key(&self) -> String {
        let asked = json!([self.registry, self.requirements, self.program, self.options]);
        hex::encode(&Sha256::digest(asked.to_string())[..12])
    }
}

impl Registry {
    pub fn name(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::PyPi => "PyPI",
        }
    }
}

/// Takes `user:password@` out of every URL in the text. SSH's `git@` is no secret, and stays.
pub fn without_logins(text: &str) -> String {
    let mut parts = text.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for (before, part) in text.split("://").zip(parts) {
        // A password may hold an apostrophe, unless one has opened the URL.
        let is_quoted = before.lines().last().is_some_and(|line| line.contains('\''));
        let ends_host =
            |c: char| c.is_whitespace() || "/\"".contains(c) || (is_quoted && c == '\'');
        let authority = part.split(ends_host).next().unwrap_or_default();
        let login = authority.rfind('@').filter(|at| &authority[..*at] != "git");
        clean.extend(["://", &part[login.map_or(0, |at| at + 1)..]]);
    }
    clean
}
