//! What an owner pastes to connect an agent: the enrollment line, its MCP client's set-up, and how
//! to start it.

mod sandbox_settings;

use std::{collections::BTreeMap, path::Path};

use plexus_wire::{AgentSetup, ClientSetup, StartKind, StartSetup};
use serde_json::json;

pub use self::sandbox_settings::{PrivatePaths, client_settings};

pub const DEFAULT_PORT: u16 = 7077;
/// Clients put it in front of each tool's name, so it is short.
const SERVER_NAME: &str = "plexus";
const AGENT_HOME: &str = "PLEXUS_AGENT_HOME";

/// How an agent on this machine starts the binary.
#[derive(Clone, Debug)]
pub struct CliProgram {
    /// As typed in a terminal, which may be the bare name.
    pub name: String,
    /// For an MCP client, which may run with another `PATH`.
    pub path: String,
    /// Where agents keep their credentials, unless that is the default folder.
    pub agent_home: Option<String>,
}

impl CliProgram {
    pub fn setup(&self, agent: &str, code: &str, port: u16, paths: &PrivatePaths) -> AgentSetup {
        AgentSetup { enroll: self.enroll(code, port), client: self.client_setup(agent, paths) }
    }

    pub fn client_setup(&self, agent: &str, paths: &PrivatePaths) -> ClientSetup {
        // Codex passes few of its own variables on to a server, so all that it needs are named here.
        let mut variables = BTreeMap::from([("PLEXUS_AGENT_ID", agent)]);
        variables.extend(self.agent_home.as_deref().map(|folder| (AGENT_HOME, folder)));
        let flag = |(name, value): (&&str, &&str)| format!("--env {name}={} ", quote(value));
        let flags: String = variables.iter().map(flag).collect();
        let server = format!("{flags}-- {} mcp", quote(&self.path));
        let entry = json!({ "command": self.path, "args": ["mcp"], "env": variables });
        let (home, name) = (self.agent_home_prefix(), quote(&self.name));
        ClientSetup {
            call: format!("{home}PLEXUS_AGENT_ID={} {name}", quote(agent)),
            claude_code: format!("claude mcp add {SERVER_NAME} --scope user {server}"),
            codex: format!("codex mcp add {SERVER_NAME} {server}"),
            json: json!({ "mcpServers": { SERVER_NAME: entry } }),
            start: self.start(agent, paths),
        }
    }

    fn start(&self, agent: &str, paths: &PrivatePaths) -> StartSetup {
        // One Seatbelt sandbox cannot start inside another.
        if cfg!(target_os = "macos") {
            return client_settings(paths);
        }
        // The jail must know the state folder, to hide it and the sources that it names.
        let is_moved = !is_default_state(&paths.home, &paths.state);
        let state =
            is_moved.then(|| format!("PLEXUS_HOME={} ", quote(&paths.state.to_string_lossy())));
        let (state, home) = (state.unwrap_or_default(), self.agent_home_prefix());
        let flag = if agent.starts_with('-') { "--agent=" } else { "--agent " };
        let line = |client| {
            format!("{state}{home}{} run {flag}{} -- {client}", quote(&self.name), quote(agent))
        };
        StartSetup { kind: StartKind::Command, claude_code: line("claude"), codex: line("codex") }
    }

    fn agent_home_prefix(&self) -> String {
        let prefix = self.agent_home.as_ref().map(|home| format!("{AGENT_HOME}={} ", quote(home)));
        prefix.unwrap_or_default()
    }

    fn enroll(&self, code: &str, port: u16) -> String {
        let gateway = (port != DEFAULT_PORT).then(|| format!(" --gateway http://127.0.0.1:{port}"));
        let (home, gateway) = (self.agent_home_prefix(), gateway.unwrap_or_default());
        format!("{home}{} enroll {}{gateway}", quote(&self.name), quote(code))
    }
}

/// Whether commands find this state folder without `PLEXUS_HOME`.
pub fn is_default_state(home: &Path, state: &Path) -> bool {
    let default = home.join(".plexus");
    state == default.canonicalize().unwrap_or(default)
}

/// Quotes one word for a POSIX shell.
pub fn quote(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).expect("only a NUL is refused").into_owned()
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "a test starts a program")]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_shell_reads_a_quoted_word_back_unchanged() {
        for word in ["plain", "", "two words", "it's", "$HOME `id` * ~", "a\nb"] {
            let script = format!("printf '[%s]' {}", quote(word));
            let printed = Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
            assert_eq!(String::from_utf8(printed).unwrap(), format!("[{word}]"));
        }
    }

    #[test]
    fn an_ordinary_install_gets_short_lines() {
        let program =
            CliProgram { name: "plexus".into(), path: "/opt/bin/plexus".into(), agent_home: None };
        let server = "--env PLEXUS_AGENT_ID=ada -- /opt/bin/plexus mcp";
        let env = json!({ "PLEXUS_AGENT_ID": "ada" });
        let entry = json!({ "command": "/opt/bin/plexus", "args": ["mcp"], "env": env });
        let paths = PrivatePaths {
            home: "/home/ada".into(),
            state: "/home/ada/.plexus".into(),
            agents: "/home/ada/.plexus-agent".into(),
            sources: Vec::new(),
        };
        let start = json!({
            "kind": "command",
            "claudeCode": "plexus run --agent ada -- claude",
            "codex": "plexus run --agent ada -- codex",
        });
        let expected = json!({
            "enroll": "plexus enroll plx_enroll_1",
            "call": "PLEXUS_AGENT_ID=ada plexus",
            "claudeCode": format!("claude mcp add plexus --scope user {server}"),
            "codex": format!("codex mcp add plexus {server}"),
            "json": { "mcpServers": { "plexus": entry } },
            "start": if cfg!(target_os = "macos") { json!(client_settings(&paths)) } else { start },
        });
        assert_eq!(json!(program.setup("ada", "plx_enroll_1", DEFAULT_PORT, &paths)), expected);
    }
}
