//! Fills in `${NAME}`, in each client's spelling of it, and `~`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use plexus_protocol::limits::KIB;

/// For an entry's text, and again for the values that are filled into it, which it can repeat.
pub const ENTRY_BYTES: usize = 256 * KIB;

/// The earlier map wins.
#[derive(Clone, Copy)]
pub struct Variables<'a>(pub [&'a BTreeMap<String, String>; 2]);

impl<'a> Variables<'a> {
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find_map(|all| all.get(name)).map(String::as_str).filter(|it| !it.is_empty())
    }

    pub fn home(&self) -> Option<&'a Path> {
        self.get("HOME").map(Path::new).filter(|home| home.is_absolute())
    }
}

/// Expands the texts of one entry.
pub struct Expander<'a> {
    variables: Variables<'a>,
    project: Option<&'a Path>,
    /// The entry's own variables, which its arguments may name.
    pub own: BTreeMap<String, String>,
    pub missing: BTreeSet<String>,
    /// The name and value of each variable that was filled in.
    pub used: BTreeMap<String, String>,
    /// The bytes that may still be filled in. `None` once more were asked for.
    pub room: Option<usize>,
}

impl<'a> Expander<'a> {
    pub fn new(variables: Variables<'a>, project: Option<&'a Path>) -> Self {
        let (own, missing, used) = Default::default();
        Self { variables, project, own, missing, used, room: Some(ENTRY_BYTES) }
    }

    pub fn expand(&mut self, text: &str) -> String {
        let text = self.with_home(text);
        let is_capital = |byte: u8| byte.is_ascii_uppercase() || byte == b'_';
        if let Some(name) =
            text.strip_prefix('$').filter(|it| !it.is_empty() && it.bytes().all(is_capital))
        {
            return self.require(name);
        }
        let (mut expanded, mut rest) = (String::new(), text.as_str());
        while let Some((before, after)) = rest.split_once("${")
            && let Some((inside, after)) = after.split_once('}')
        {
            expanded.push_str(before);
            expanded.push_str(&self.placeholder(inside));
            rest = after;
        }
        expanded + rest
    }

    /// The jail has another home, so the server could not fill this in.
    fn with_home(&self, text: &str) -> String {
        let start = if text.starts_with('-') { text.find('=').map_or(0, |at| at + 1) } else { 0 };
        let (flag, path) = text.split_at(start);
        let rest = path.strip_prefix('~').or(path.strip_prefix("$HOME"));
        match (rest.filter(|rest| rest.is_empty() || rest.starts_with('/')), self.variables.home())
        {
            (Some(rest), Some(home)) => format!("{flag}{}{rest}", home.display()),
            _ => text.into(),
        }
    }

    fn placeholder(&mut self, inside: &str) -> String {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(a, b)| (a, Some(b)));
        let name = match name {
            "/" | "pathSeparator" => return "/".into(),
            "userHome" => "HOME".into(),
            _ if let Some(name) = name.strip_prefix("env:") => name.into(),
            // VS Code asks for these, and keeps the answers to itself.
            _ if let Some(id) = name.strip_prefix("input:") => variable_name(id),
            _ if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !name.is_empty() =>
            {
                name.into()
            }
            _ => return format!("${{{inside}}}"),
        };
        match default {
            Some(default) => self.find(&name).unwrap_or_else(|| default.into()),
            None => self.require(&name),
        }
    }

    pub fn find(&mut self, name: &str) -> Option<String> {
        let of_project = match name {
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => {
                self.project.map(Path::as_os_str)
            }
            "workspaceFolderBasename" => self.project.and_then(Path::file_name),
            _ => None,
        };
        let own = self.own.get(name).map(String::as_str);
        let value = of_project.and_then(|it| it.to_str()).or(own).or(self.variables.get(name))?;
        self.room = self.room.and_then(|room| room.checked_sub(value.len()));
        let value = self.room.map_or("", |_| value).to_owned();
        self.used.insert(name.into(), value.clone());
        Some(value)
    }

    /// The names of the owner's variables whose values were filled in.
    pub fn taken(&self) -> Vec<&str> {
        let is_owners = |(name, value): &(&String, &String)| {
            *name != "HOME" && self.variables.get(name) == Some(value)
        };
        self.used.iter().filter(is_owners).map(|(name, _)| name.as_str()).collect()
    }

    pub fn require(&mut self, name: &str) -> String {
        self.find(name).unwrap_or_else(|| {
            self.missing.insert(name.into());
            String::new()
        })
    }
}

/// `api-key` and `--api.key` become `API_KEY`.
pub fn variable_name(words: &str) -> String {
    let letter = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' };
    words.trim_start_matches('-').chars().map(letter).collect()
}
