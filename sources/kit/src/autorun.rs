//! Autorun files: those that another program runs later, outside any jail, or takes instructions
//! from.

use caseless::default_case_fold_str;
pub use plexus_protocol::folders::VAULT_SETTINGS;
use plexus_protocol::path::RelativePath;

const CLAUDE: &str = "Claude Code takes commands and instructions from it";
const CODEX: &str = "Codex takes commands and instructions from it";
const AGENTS: &str = "coding agents take instructions from it";
const SHELL: &str = "a shell can run it";
const GIT: &str = "Git runs the commands that it names";

/// A file, or a folder with all that it holds, in lower case.
const NAMES: &[(&str, &str)] = &[
    (".claude", CLAUDE),
    (".claude.json", CLAUDE),
    (".mcp.json", "coding agents start the servers that it names"),
    (".codex", CODEX),
    (".agents", AGENTS),
    ("agents.md", AGENTS),
    ("agents.override.md", AGENTS),
    ("claude.md", AGENTS),
    ("claude.local.md", AGENTS),
    (VAULT_SETTINGS, "Obsidian runs the plugins in it"),
    (".vscode", "the editor runs tasks from it"),
    (".envrc", "direnv runs it"),
    (".bashrc", SHELL),
    (".bash_profile", SHELL),
    (".profile", SHELL),
    (".zprofile", SHELL),
    (".zshenv", SHELL),
    (".zshrc", SHELL),
    (".gitconfig", GIT),
    (".githooks", GIT),
    (".husky", GIT),
];

/// Those that act as soon as they appear at the top of a project, as their readers spell them.
pub const AT_PROJECT_TOP: [&str; 11] = [
    ".agents",
    ".claude",
    ".codex",
    ".envrc",
    ".git",
    ".mcp.json",
    ".vscode",
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.local.md",
    "CLAUDE.md",
];

/// Inside `.git`, at any depth for the sake of submodules. The rest stays open for commits.
const IN_GIT: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];
/// Below these, a name is a branch or a hash, even if it is `config`.
const GIT_DATA: [&str; 3] = ["logs", "objects", "refs"];

/// Why the file at this path is an autorun file, as a clause: "direnv runs it".
pub fn autorun_reason(path: &RelativePath) -> Option<&'static str> {
    let names: Vec<String> = path.segments().map(default_case_fold_str).collect();
    // A file of that name points Git at any other folder.
    reason_for_names(&names).or_else(|| (names.last()? == ".git").then_some(GIT))
}

/// The same for the case-folded names of a path, without the rule for a file named `.git`.
pub fn reason_for_names(names: &[String]) -> Option<&'static str> {
    let is = |name: &str, listed| {
        name == listed || (listed == VAULT_SETTINGS && name.starts_with(listed))
    };
    let listed = names.iter().find_map(|name| NAMES.iter().find(|(listed, _)| is(name, *listed)));
    let in_git = || names.iter().skip_while(|name| *name != ".git").skip(1).map(String::as_str);
    let mut settings = in_git().take_while(|name| !GIT_DATA.contains(name));
    listed
        .map(|(_, why)| *why)
        .or_else(|| settings.any(|name| IN_GIT.contains(&name)).then_some(GIT))
}
