//! The settings with which Claude Code and Codex keep themselves out of Plexus's folders. They stand
//! in for `plexus run` where a client's own sandbox cannot start inside a jail.

use std::path::{Path, PathBuf};

use plexus_wire::{StartKind, StartSetup};
use serde_json::json;

use crate::catalog::folders::deadline::within_deadline;

/// All are absolute.
pub struct PrivatePaths {
    /// The owner's home, which is not denied as a whole.
    pub home: PathBuf,
    pub state: PathBuf,
    pub agents: PathBuf,
    pub sources: Vec<PathBuf>,
}

/// An MCP server runs outside its client's sandbox, so `plexus mcp` still finds its credential.
pub fn client_settings(paths: &PrivatePaths) -> StartSetup {
    // A browser that is not installed would only lengthen the list.
    let exists = |path: &Path| path.try_exists().unwrap_or(true);
    let sources = paths.sources.iter().filter(|path| within_deadline(path, exists).unwrap_or(true));
    let all = [&paths.state, &paths.agents].into_iter().chain(sources);
    let denied: Vec<_> = all.map(PathBuf::as_path).collect();
    StartSetup {
        kind: StartKind::Settings,
        claude_code: claude_code(&denied),
        codex: codex(&denied),
    }
}

/// The sandbox holds only shell commands. The permission rules hold its own file tools.
fn claude_code(denied: &[&Path]) -> String {
    let folders: Vec<_> = denied.iter().map(|path| path.to_string_lossy()).collect();
    let rules = folders.iter().flat_map(|folder| {
        // A rule is a pattern, in which `//` starts an absolute path.
        let pattern = escaped(folder, &['\\', '*', '?', '[', ']']);
        let pattern = escaped(&pattern, &['\\', '(', ')']);
        ["Read", "Edit"].map(|tool| format!("{tool}(/{pattern}/**)"))
    });
    let settings = json!({
        "sandbox": {
            "enabled": true,
            "failIfUnavailable": true,
            "allowUnsandboxedCommands": false,
            "filesystem": { "denyRead": folders, "denyWrite": folders },
        },
        "permissions": { "deny": Vec::from_iter(rules) },
    });
    format!("{settings:#}\n")
}

fn codex(denied: &[&Path]) -> String {
    // A JSON string is a TOML string too, but for a bare DEL.
    let key = |path: &Path| json!(path_or_glob(path)).to_string().replace('\x7f', "\\u007f");
    let rules: String = denied.iter().map(|path| format!("{} = \"deny\"\n", key(path))).collect();
    format!(
        "# This line goes above every [table], in place of any sandbox_mode.\n\
         default_permissions = \"plexus\"\n\n\
         [permissions.plexus]\nextends = \":workspace\"\n\n\
         [permissions.plexus.filesystem]\n{rules}"
    )
}

/// Codex takes a path with one of these for a pattern of files, and has no escape for them.
fn path_or_glob(folder: &Path) -> String {
    let (path, special) = (folder.to_string_lossy(), ['*', '?', '[', ']']);
    if !path.contains(special) {
        return path.into_owned();
    }
    path.replace(special, "?").replace(['{', '}', '\\'], "?") + "/**"
}

fn escaped(text: &str, special: &[char]) -> String {
    let escape =
        |character| special.contains(&character).then_some('\\').into_iter().chain([character]);
    text.chars().flat_map(escape).collect()
}
