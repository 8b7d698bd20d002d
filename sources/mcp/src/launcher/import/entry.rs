//! One entry of a client's file, read into the one shape that they all come to.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use plexus_protocol::{import::ToolChoice, json_size::size_within, limits::format_size};
use serde_json::Value;

use super::{
    config::read_text,
    variables::{ENTRY_BYTES, Expander},
};

#[derive(Default)]
pub struct Server {
    /// The program and its arguments. Empty for a remote server.
    pub words: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub client_id: Option<String>,
    pub tools: ToolChoice,
    pub notes: Vec<String>,
}

/// The error quotes no value, which may be a key.
pub fn read(
    entry: &Value,
    project: Option<&Path>,
    expander: &mut Expander,
) -> Result<Server, String> {
    if !entry.is_object() {
        return Err("It is not an object with a `command` or a `url`.".into());
    }
    let too_large = || format!("It is over the limit of {}.", format_size(ENTRY_BYTES));
    size_within(entry, ENTRY_BYTES).ok_or_else(too_large)?;
    let off = [list(entry, "disabled_tools")?, list(entry, "disabledTools")?].concat();
    let only = entry.get("enabled_tools").map(|_| list(entry, "enabled_tools")).transpose()?;
    let server = Server { tools: ToolChoice { only, off }, ..Server::default() };
    let url = ["url", "serverUrl", "httpUrl"].iter().find_map(|key| text(entry, key).transpose());
    let server = match (text(entry, "command")?, url.transpose()?) {
        (Some(command), None) => local(server, &command, entry, project, expander),
        (None, Some(url)) => remote(server, &url, entry, expander),
        (Some(_), Some(_)) => Err("It has both a `command` and a `url`. Keep one.".into()),
        (None, None) => Err("It has neither a `command` nor a `url`.".into()),
    };
    expander.room.ok_or_else(too_large).and(server)
}

fn local(
    mut server: Server,
    command: &str,
    entry: &Value,
    project: Option<&Path>,
    expander: &mut Expander,
) -> Result<Server, String> {
    let in_project = |path: String| project.unwrap_or(Path::new("")).join(path);
    if let Some(file) = text(entry, "envFile")? {
        server.env = read_env_file(&in_project(expander.expand(&file)))?;
    }
    for name in list(entry, "env_vars")? {
        server.env.extend(expander.find(&name).map(|value| (name, value)));
    }
    for (name, value) in object(entry, "env")? {
        server.env.insert(name, expander.expand(&value));
    }
    expander.own = server.env.clone();
    let cwd = text(entry, "cwd")?.map(|cwd| in_project(expander.expand(&cwd)));
    server.cwd = cwd.filter(|cwd| cwd.is_absolute()).or(project.map(Path::to_owned));
    let program = expander.expand(command);
    let is_program = server.cwd.as_deref().unwrap_or(Path::new("/")).join(&program).is_file();
    // Cursor takes a whole command line as the command.
    let words =
        if is_program { None } else { shlex::split(command).filter(|words| words.len() > 1) };
    let is_lost_path = program.starts_with('/')
        && words.as_ref().is_some_and(|words| !Path::new(&words[0]).is_file());
    server.words = match words.filter(|_| !is_lost_path) {
        Some(words) => words.iter().map(|word| expander.expand(word)).collect(),
        None => vec![program],
    };
    server.words.extend(list(entry, "args")?.iter().map(|word| expander.expand(word)));
    Ok(server)
}

fn remote(
    mut server: Server,
    url: &str,
    entry: &Value,
    expander: &mut Expander,
) -> Result<Server, String> {
    server.url = Some(expander.expand(url));
    for (name, value) in [object(entry, "headers")?, object(entry, "http_headers")?].concat() {
        server.headers.insert(name, expander.expand(&value));
    }
    for (name, variable) in object(entry, "env_http_headers")? {
        server.headers.extend(expander.find(&variable).map(|value| (name, value)));
    }
    let token = text(entry, "bearer_token_env_var")?.map(|name| expander.require(&name));
    if let Some(token) = token.or(text(entry, "bearer_token")?) {
        server.headers.insert("Authorization".into(), format!("Bearer {token}"));
    }
    let client_id = ["/oauth/clientId", "/oauth/client_id", "/auth/CLIENT_ID"]
        .iter()
        .find_map(|at| entry.pointer(at)?.as_str());
    server.client_id = client_id.map(|id| expander.expand(id));
    if entry.get("headersHelper").is_some() {
        server.notes.push("Its `headersHelper` is not run. Give the header as a secret.".into());
    }
    Ok(server)
}

fn read_env_file(path: &Path) -> Result<BTreeMap<String, String>, String> {
    let named = |cause: &str| format!("Its `envFile` is {}. {cause}", path.display());
    let text = read_text(path).map_err(|cause| named(&cause))?;
    let pairs = dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>();
    pairs.map_err(|_| named("A line of it is not NAME=value."))
}

/// People write `"PORT": 3000`, and some clients take it.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn text(entry: &Value, key: &str) -> Result<Option<String>, String> {
    match &entry[key] {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
        _ => Err(format!("Its `{key}` is not a text.")),
    }
}

fn list(entry: &Value, key: &str) -> Result<Vec<String>, String> {
    let texts = match &entry[key] {
        Value::Null => Some(Vec::new()),
        Value::Array(items) => items.iter().map(scalar).collect(),
        _ => None,
    };
    texts.ok_or_else(|| format!("Its `{key}` is not a list of texts."))
}

fn object(entry: &Value, key: &str) -> Result<Vec<(String, String)>, String> {
    let pairs = match &entry[key] {
        Value::Null => Some(Vec::new()),
        Value::Object(members) => (members.iter().filter(|(_, value)| !value.is_null()))
            .map(|(name, value)| Some((name.clone(), scalar(value)?)))
            .collect(),
        _ => None,
    };
    pairs.ok_or_else(|| format!("Its `{key}` is not an object of names and texts."))
}
