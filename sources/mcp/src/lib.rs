//! Any stdio MCP server as a source. The launcher runs the server in a jail and relays its bytes,
//! and the confined worker parses them. When a server fails its worker exits too, so the gateway
//! restarts both, and shows the owner what the server printed.

#![forbid(unsafe_code)]

mod client;
mod input;
mod launcher;
mod listing;
mod messages;
mod source;
mod transport;

use std::{collections::BTreeMap, path::PathBuf};

use plexus_kit::{
    jail_config::JailConfig,
    prelude::*,
    program::{Program, on_path},
};
use plexus_protocol::{
    capability::Capability,
    limits::APP_DEADLINE,
    plan::JailUse,
    sandbox::SandboxPolicy,
    source::{SECRET_REF, SourceKind},
    tools::Discovery,
};
use serde_json::Map;

use self::messages::McpLauncherSettings;

pub static KINDS: &[RegistryEntry] = &[RegistryEntry {
    name: NAME,
    outline: kind,
    capabilities: Vec::new,
    open: source::open,
    open_launcher: launcher::open,
}];

const NAME: &str = "mcp";

const COMMAND: &str = "command";
const ARGS: &str = "args";
const ENV: &str = "env";
const READ: &str = "read";
const WRITE: &str = "write";
const NETWORK: &str = "network";
const READ_TOOLS: &str = "readTools";

const LABEL_CHARS: usize = 100;

fn kind() -> SourceKind {
    use SettingType::*;
    let of = |key, help, shape| Setting::new(key, help, shape, OnChange::EndsGrants);
    let command = of(COMMAND, "The server's program: a full path, or a name on the PATH", Program);
    let reads = of(READ_TOOLS, "The tools that count as reads, and run unasked", Strings);
    SourceKind {
        name: NAME,
        label: "MCP server",
        registration: Registration::Managed { default_id: NAME },
        capabilities: Vec::new(),
        // Validating against a server's schema can take any time, so that is the worker's job.
        validators: Vec::new(),
        discovery: Some(Discovery { transport: NAME, describe, named: read_tools }),
        skills: Vec::new(),
        settings: vec![
            Setting { required: true, ..command },
            of(ARGS, "The program's arguments", Strings),
            of(ENV, "Variables for the server, each a text or a secret", Environment),
            of(READ, "Folders that the server may read", Folders),
            of(WRITE, "Folders that the server may read and change", Folders),
            of(NETWORK, "Let the server use the network, this machine's included", Flag),
            Setting { on_change: OnChange::EndsApprovals, ..reads },
        ],
        fallbacks: &[],
        plan,
    }
}

fn read_tools(settings: &Settings) -> Vec<String> {
    setting(settings, READ_TOOLS)
}

fn describe(name: &str, definition: &Value, settings: &Settings) -> Capability {
    let is_read = read_tools(settings).iter().any(|listed| listed == name);
    let title = definition["title"].as_str().or(definition["annotations"]["title"].as_str());
    Capability {
        name: name.into(),
        label: title.unwrap_or(name).chars().take(LABEL_CHARS).collect(),
        describe: definition["description"].as_str().unwrap_or(name).into(),
        verb: if is_read { Verb::Read } else { Verb::Write },
        input_schema: definition["inputSchema"].clone(),
        output_schema: definition.get("outputSchema").cloned().unwrap_or_else(|| json!({})),
        deadline: APP_DEADLINE,
        long_running: false,
        path_input: None,
        takes_links: false,
        several_paths: None,
        reads_file: false,
        shows_images: false,
        may_need_approval: false,
        finds_paths: false,
        sends_out: true,
        checks_origins: false,
        covered_by_site: false,
        needs_recheck: false,
        changes_file: false,
        password_input: None,
        target_input: (!is_read).then_some("path"),
        window_covers: None,
        private_inputs: Vec::new(),
    }
}

fn plan(settings: &Settings, host: &HostEnv) -> Plan {
    let command: String = setting(settings, COMMAND);
    if command.is_empty() {
        return Plan::default();
    }
    let candidates = if command.starts_with('/') {
        vec![command.into()]
    } else {
        on_path(&command, host).collect()
    };
    let (program, jail) = (Program::at(candidates, host), JailConfig::of(host));
    let (read, write): (Vec<PathBuf>, Vec<PathBuf>) =
        (setting(settings, READ), setting(settings, WRITE));
    let missing = "The server's program is not executable, or not on the gateway's PATH. The \
                   owner can install it, or give its full path.";
    let mut prerequisites = vec![program.prerequisite(missing), jail.prerequisite()];
    prerequisites.extend(read.iter().chain(&write).map(|path| Prerequisite::Folder {
        path: path.clone(),
        remedy: "The owner can restore it, or reconfigure the source.".into(),
    }));
    let mut env = BTreeMap::new();
    for (name, given) in setting::<Map<String, Value>>(settings, ENV) {
        let secret = given[SECRET_REF].as_str().unwrap_or_default();
        match given.as_str().or(host.secrets.get(secret).map(|secret| secret.expose())) {
            Some(text) => drop(env.insert(name, text.to_owned())),
            None => prerequisites.push(Prerequisite::Unmet {
                remedy: format!(
                    "The secret `{secret}` is not stored. The owner can pipe it to `plexus source \
                     secret {secret}`."
                ),
            }),
        }
    }
    let tracked = read.iter().chain(&write).cloned().collect();
    let launcher = McpLauncherSettings {
        program,
        jail,
        args: setting(settings, ARGS),
        env,
        secrets: host.secrets.values().map(|secret| secret.expose().to_owned()).collect(),
        read,
        write,
        network: setting(settings, NETWORK),
    };
    Plan {
        sandbox: SandboxPolicy { tracked, ..SandboxPolicy::default() },
        prerequisites,
        launcher: Some(json!(launcher)),
        holds_state: true,
        jail: Some(JailUse::Shared),
        ..Plan::default()
    }
}
