//! Finds the entries in a client's file, whichever client's it is.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use plexus_protocol::limits::{MIB, format_size};
use serde_json::{Map, Value};

/// Claude Code's file also holds its history.
const FILE_BYTES: usize = 256 * MIB;
const SERVER_LISTS: [&str; 5] =
    ["/mcpServers", "/servers", "/mcp_servers", "/mcp/servers", "/mcp.servers"];

pub struct RawEntry {
    pub key: String,
    pub value: Value,
    /// Set for an entry that Claude Code keeps for one project.
    pub project: Option<PathBuf>,
    pub is_disabled: bool,
}

pub fn read_text(path: &Path) -> Result<String, String> {
    let unreadable = |cause| format!("It cannot be read: {cause}.");
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Err("It is not a file.".into());
    }
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(unreadable)?;
    file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() > FILE_BYTES {
        return Err(format!("It is over the limit of {}.", format_size(FILE_BYTES)));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err("It is not UTF-8. Save it as that.".into()),
    }
}

/// The error quotes nothing, since the line may hold a key.
pub fn entries(text: &str, is_toml: bool, is_named: bool) -> Result<Vec<RawEntry>, String> {
    let text = text.trim_start_matches('\u{feff}');
    let has_table = text.lines().any(|line| line.trim_start().starts_with("[mcp_servers"));
    let config = if is_toml || has_table { parse_toml(text)? } else { parse_json(text)? };
    let mut found = Vec::new();
    let lists = SERVER_LISTS.iter().filter_map(|pointer| config.pointer(pointer));
    for list in lists.filter(|list| !list.is_null()) {
        let servers = list.as_object().ok_or("Its servers are not an object, by name.")?;
        found.extend(listed(servers, None));
    }
    for (folder, project) in config["projects"].as_object().into_iter().flatten() {
        let servers = project["mcpServers"].as_object().into_iter();
        found.extend(servers.flat_map(|servers| listed(servers, Some((folder, project)))));
    }
    // As a server's README shows it, without the object around it.
    if let Some(servers) = config.as_object().filter(|_| is_named && found.is_empty()) {
        let is_server =
            |entry: &RawEntry| ["command", "url"].iter().any(|k| entry.value[k].is_string());
        found.extend(listed(servers, None).filter(is_server));
    }
    Ok(found)
}

fn listed<'a>(
    servers: &'a Map<String, Value>,
    project: Option<(&'a String, &'a Value)>,
) -> impl Iterator<Item = RawEntry> + 'a {
    let disabled = project.and_then(|(_, project)| project["disabledMcpServers"].as_array());
    servers.iter().map(move |(key, value)| RawEntry {
        key: key.clone(),
        value: value.clone(),
        project: project.map(|(folder, _)| folder.into()),
        is_disabled: value["disabled"] == true
            || value["enabled"] == false
            || disabled.is_some_and(|names| names.iter().any(|name| name == key)),
    })
}

fn parse_json(text: &str) -> Result<Value, String> {
    // People copy an entry out of its file, without the braces around it.
    let is_fragment = text.trim_start().starts_with('"');
    let text = &if is_fragment { format!("{{{text}\n}}") } else { text.to_owned() };
    jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| {
        let line = text.lines().nth(error.line_display() - 1).unwrap_or_default();
        let quotes = " It has curly quotes, where JSON needs straight ones.";
        let hint = if line.contains(['“', '”']) { quotes } else { "" };
        format!(
            "It is not JSON: see line {}, column {}.{hint}",
            error.line_display(),
            error.column_display()
        )
    })
}

fn parse_toml(text: &str) -> Result<Value, String> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("It is not TOML: see line {} ({}).", before.split('\n').count(), error.message())
    })
}
