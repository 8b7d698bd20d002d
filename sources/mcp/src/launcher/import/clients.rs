//! Where MCP clients keep their servers.

use std::path::{Path, PathBuf};

use super::variables::Variables;

/// The owner's own files. A project's files are left out: they come with its repository, so the
/// owner must name one.
pub fn usual_files(variables: &Variables) -> Vec<PathBuf> {
    let Some(home) = variables.home() else { return Vec::new() };
    let folder = |name, usual: PathBuf| {
        variables.get(name).map(PathBuf::from).filter(|path| path.is_absolute()).unwrap_or(usual)
    };
    let apps = if cfg!(target_os = "macos") {
        home.join("Library/Application Support")
    } else {
        folder("XDG_CONFIG_HOME", home.join(".config"))
    };
    let editors = ["Code", "Code - Insiders"].map(|name| apps.join(name).join("User"));
    let mut files = vec![
        apps.join("Claude/claude_desktop_config.json"),
        folder("CLAUDE_CONFIG_DIR", home.to_owned()).join(".claude.json"),
        folder("CODEX_HOME", home.join(".codex")).join("config.toml"),
        home.join(".cursor/mcp.json"),
    ];
    files.extend(editors.iter().flat_map(|it| [it.join("mcp.json"), it.join("settings.json")]));
    files.retain(|path| path.exists());
    files
}

/// The folder that a project's file stands for, as in `${workspaceFolder}`.
pub fn project_of(file: &Path, home: Option<&Path>) -> Option<PathBuf> {
    let folder = file.parent()?;
    let is_hidden = [".vscode", ".cursor", ".codex"].iter().any(|name| folder.ends_with(name));
    let project = if is_hidden { folder.parent()? } else { folder };
    ((is_hidden || file.ends_with(".mcp.json")) && Some(project) != home).then(|| project.into())
}

/// For the clients that rewrite their own file, which is therefore better not edited by hand.
pub fn removal(file: &Path, key: &str, is_in_project: bool) -> Vec<String> {
    let words: &[&str] = match file.file_name().and_then(|name| name.to_str()) {
        _ if is_in_project => &[],
        Some(".claude.json") => &["claude", "mcp", "remove", "--scope", "user", "--", key],
        Some("config.toml") => &["codex", "mcp", "remove", "--", key],
        _ => &[],
    };
    words.iter().map(|&word| word.into()).collect()
}
