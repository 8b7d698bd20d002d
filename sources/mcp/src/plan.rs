//! What a server on this machine needs, as follows from its settings.

use std::{collections::BTreeMap, path::PathBuf};

use plexus_kit::{
    fence::JailNetwork,
    jail_config::JailConfig,
    prelude::*,
    program::{Program, on_path},
};
use plexus_protocol::{
    install::InstallPlan, plan::JailUse, sandbox::SandboxPolicy, source::SECRET_REF,
};
use serde_json::Map;

use crate::{
    arguments::{filled_in, unfilled},
    messages::McpLauncherSettings,
    package::package_of,
    settings::{ARGS, COMMAND, ENV, READ, WRITE},
};

const NO_INTERPRETER: &str = "The Node.js or Python that the server was installed with is gone. The \
    owner can put one on the gateway's PATH, and run `plexus source update` for this source.";

pub fn plan(settings: &Settings, host: &HostEnv) -> Plan {
    let command: String = setting(settings, COMMAND);
    if command.is_empty() {
        return Plan::default();
    }
    let (env, unstored) = environment(settings, host);
    let typed: Vec<String> = setting(settings, ARGS);
    let args = Vec::from_iter(typed.iter().map(|word| filled_in(word, &env)));
    let package = match package_of(&command, &args) {
        Ok(package) => package,
        Err(remedy) => return Plan::unmet(remedy),
    };
    // A secret is in no message, and a new one needs no new install.
    let shown =
        package.as_ref().map(|package| package.with_words(|part| unfilled(part, &typed, &env)));
    let installed = shown.as_ref().and_then(|package| package.installed(&command, host));
    let (installed, interpreter) = installed.unzip();
    let candidates = if command.starts_with('/') {
        vec![PathBuf::from(&command)]
    } else {
        on_path(&command, host).collect()
    };
    let program = interpreter.unwrap_or_else(|| Program::at(candidates, host));
    let jail = JailConfig::of(host);
    let (read, write): (Vec<PathBuf>, Vec<PathBuf>) =
        (setting(settings, READ), setting(settings, WRITE));
    let missing = "The server's program is not executable, or not on the gateway's PATH. The \
                   owner can install it, or give its full path.";
    let needs_program = match &package {
        None => Some(program.prerequisite(missing)),
        Some(_) if program.candidates.is_empty() => None,
        Some(_) => Some(program.prerequisite(NO_INTERPRETER)),
    };
    let mut prerequisites = Vec::from_iter(needs_program.into_iter().chain([jail.prerequisite()]));
    prerequisites.extend(read.iter().chain(&write).map(|path| Prerequisite::Folder {
        path: path.clone(),
        remedy: "The owner can restore it, or reconfigure the source.".into(),
    }));
    prerequisites.extend(unstored);
    let tracked = read.iter().chain(&write).cloned().collect();
    let network = JailNetwork::of(settings, host);
    let install = package.as_ref().zip(shown).map(|(package, shown)| InstallPlan {
        key: shown.key(),
        description: shown.description(),
        installer: package.installer((&command, network.clone()), &env, host),
    });
    let launcher = McpLauncherSettings {
        program,
        installed,
        own_folder: host.own_folder.clone(),
        jail,
        args: package.map_or(args, |package| package.args),
        env,
        secrets: host.secrets.values().map(|secret| secret.expose().to_owned()).collect(),
        read,
        write,
        network,
    };
    Plan {
        sandbox: SandboxPolicy { tracked, ..SandboxPolicy::default() },
        prerequisites,
        launcher: Some(json!(launcher)),
        home: Some(host.own_folder.home()),
        install,
        holds_state: true,
        jail: Some(JailUse::Shared),
        ..Plan::default()
    }
}

/// The server's variables, and a prerequisite for each of their secrets that is not stored.
fn environment(
    settings: &Settings,
    host: &HostEnv,
) -> (BTreeMap<String, String>, Vec<Prerequisite>) {
    let mut unstored = Vec::new();
    let mut env = BTreeMap::new();
    for (name, given) in setting::<Map<String, Value>>(settings, ENV) {
        match text_or_secret(&given, host) {
            Ok(text) => drop(env.insert(name, text.to_owned())),
            Err(remedy) => unstored.push(Prerequisite::Unmet { remedy }),
        }
    }
    (env, unstored)
}

/// The value of a variable or a header, or what to do about a secret that is not stored.
pub fn text_or_secret<'a>(given: &'a Value, host: &'a HostEnv) -> Result<&'a str, String> {
    let name = given[SECRET_REF].as_str().unwrap_or_default();
    given.as_str().or(host.secrets.get(name).map(|secret| secret.expose())).ok_or_else(|| {
        format!(
            "The secret `{name}` is not stored. The owner can pipe it to `plexus source secret \
             {name}`."
        )
    })
}

#[cfg(test)]
mod tests {
    use plexus_protocol::plan::Secret;

    use super::*;

    #[test]
    fn a_secret_in_a_packages_address_is_only_for_the_installer() {
        let args = ["--from", "https://a.example/{env:T}/demo.whl", "demo"];
        let settings =
            json!({ "command": "uvx", "args": args, "env": { "T": { "secretRef": "t" } } });
        let [first, second] = ["hush-1", "hush-2"].map(|token| {
            let host = HostEnv {
                secrets: [("t".into(), Secret::new(token))].into(),
                ..HostEnv::default()
            };
            plan(settings.as_object().unwrap(), &host).install.unwrap()
        });
        assert_eq!((&first.key, &first.description[..]), (&second.key, args[1]));
        assert!(second.installer["package"].to_string().contains("/hush-2/demo.whl"));
    }
}
