//! The settings, and the plan that follows from them. The worker is given no folder and no key.

use std::path::{Path, PathBuf};

use plexus_kit::{
    ca_bundle::CaBundle,
    fence::{DOMAINS_SETTING, JailNetwork},
    jail_config::JailConfig,
    prelude::*,
    program::{Program, on_path},
};
use plexus_protocol::{network::NETWORK_KEY, plan::JailUse, source::Fallback};

use crate::messages::{CliInfo, CodingConfig, CodingLauncherSettings, LoginLocation};

const FAKE_SWITCH: &str = "PLEXUS_FAKE_CODING";

const REAL_LAUNCH: &str = "realLaunch";
const FOLDER: &str = "authorizedDir";
const SECRET: &str = "secretRef";
const ENV: &str = "env";
const ARGS: &str = "args";
const READ: &str = "read";

pub const FOLDER_FALLBACK: Fallback = Fallback { key: FOLDER, source: "workspace", from: FOLDER };

pub const fn settings(launch_variable: &'static str) -> [Setting; 8] {
    use OnChange::{EndsApprovals, EndsGrants, EndsGrantsWhenOn};
    use SettingType::{Flag, Folder, Folders, Secret, Strings, Variables};
    let of = Setting::new;
    let launch = "Really run approved calls, rather than only record them";
    [
        Setting {
            variable: Some(launch_variable),
            ..of(REAL_LAUNCH, launch, Flag, EndsGrantsWhenOn)
        },
        of(FOLDER, "The folder that runs work in, if not the workspace", Folder, EndsGrants),
        of(SECRET, "The stored key to use in place of your login", Secret, EndsGrants),
        of(ENV, "Variables for the CLI, such as a provider's URL", Variables, EndsApprovals),
        of(ARGS, "More arguments for the CLI, such as a model", Strings, EndsApprovals),
        of(READ, "More folders that runs may read, such as toolchains", Folders, EndsGrants),
        DOMAINS_SETTING,
        of(
            NETWORK_KEY,
            "Let runs use all of the network, this machine's included",
            Flag,
            EndsGrants,
        ),
    ]
}

pub fn plan(cli: &CliInfo, settings: &Settings, host: &HostEnv) -> Plan {
    if host.is_on(FAKE_SWITCH) {
        let note = format!("This is a fake provider that only records ({FAKE_SWITCH} is set).");
        return Plan {
            config: json!(CodingConfig::default()),
            note: Some(note),
            ..Plan::default()
        };
    }
    let real_launch: bool = setting(settings, REAL_LAUNCH);
    let (folder, key) =
        (setting::<Option<PathBuf>>(settings, FOLDER), host.secret(settings, SECRET));
    let (program, jail_config) = (program(cli, host), JailConfig::of(host));
    let mut prerequisites = vec![
        program.prerequisite(cli.not_installed()),
        jail_config.prerequisite(),
        folder_prerequisite(cli, folder.as_deref()),
    ];
    let read: Vec<PathBuf> = setting(settings, READ);
    prerequisites.extend(read.iter().map(|path| Prerequisite::Folder {
        path: path.clone(),
        remedy: "The owner can restore it, or take it out of the source's `read`.".into(),
    }));
    if settings.contains_key(SECRET) && key.is_none() {
        let remedy = format!(
            "The source's key is not stored. The owner can store it with `plexus source \
             reconfigure {} --api-key-stdin`.",
            cli.name
        );
        prerequisites.push(Prerequisite::Unmet { remedy });
    }
    let launcher = folder.map(|folder| CodingLauncherSettings {
        program,
        jail_config,
        login_location: login_location(cli, host),
        real_launch,
        history: host.history_of(&folder.to_string_lossy()),
        folder,
        key: key.map(String::from),
        env: setting(settings, ENV),
        args: setting(settings, ARGS),
        read,
        network: JailNetwork::of(settings, host),
        authorities: CaBundle::of(host),
    });
    Plan {
        config: json!(CodingConfig { real_launch, network: network_in_words(settings) }),
        prerequisites,
        jail: Some(JailUse::PerCall),
        // Only the launcher reaches it: the worker's sandbox does not name it.
        history: launcher.as_ref().map(|settings| settings.history.path.clone()),
        launcher: launcher.map(|settings| json!(settings)),
        note: (!real_launch).then(|| "Record mode: approved calls do not run.".into()),
        ..Plan::default()
    }
}

fn network_in_words(settings: &Settings) -> String {
    if setting(settings, NETWORK_KEY) {
        return "All of it".into();
    }
    let domains: Vec<String> = setting(settings, DOMAINS_SETTING.key);
    let domains = domains.iter().map(|entry| entry.trim_start_matches("https://"));
    Vec::from_iter(["The model's provider"].into_iter().chain(domains)).join(", ")
}

fn login_location(cli: &CliInfo, host: &HostEnv) -> LoginLocation {
    let path = |name| host.path(name).map(PathBuf::from);
    let (home, moved) = (path("HOME"), path(cli.config_variable));
    LoginLocation {
        moved: moved.is_some(),
        folder: moved.or_else(|| home.as_ref().map(|home| home.join(cli.config_folder))),
        home,
        security: Program::system_tool("security", host),
    }
}

/// Native installers use `~/.local/bin`, which a service's `PATH` may lack.
fn program(cli: &CliInfo, host: &HostEnv) -> Program {
    let home = host.variables.get("HOME").filter(|home| home.starts_with('/'));
    let local = home.map(|home| Path::new(home).join(".local/bin").join(cli.program));
    Program::at(on_path(cli.program, host).chain(local).collect(), host)
}

fn folder_prerequisite(cli: &CliInfo, folder: Option<&Path>) -> Prerequisite {
    let command = |id| format!("`plexus source reconfigure {id} --authorized-dir DIR`");
    match folder {
        Some(path) => Prerequisite::Folder {
            path: path.into(),
            remedy: format!(
                "The owner can restore it, or choose another with {}.",
                command(cli.name)
            ),
        },
        None => Prerequisite::Unmet {
            remedy: format!(
                "No folder is set. The owner can choose one with {}.",
                command("workspace")
            ),
        },
    }
}
