//! What a server on this machine needs, as follows from its settings.

use std::{collections::BTreeMap, path::PathBuf};

use plexus_kit::{
    jail_config::JailConfig,
    prelude::*,
    program::{Program, on_path},
};
use plexus_protocol::{plan::JailUse, sandbox::SandboxPolicy, source::SECRET_REF};
use serde_json::Map;

use crate::{
    messages::McpLauncherSettings,
    settings::{ARGS, COMMAND, ENV, NETWORK, READ, WRITE},
};

pub fn plan(settings: &Settings, host: &HostEnv) -> Plan {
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
