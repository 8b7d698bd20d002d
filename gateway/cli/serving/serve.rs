//! `plexus serve`.

use std::{num::NonZeroU32, process};

use plexus_gateway::{Config, Preset};
use plexus_protocol::{
    limits::{AUDIT_MIB, CALLS_PER_SECOND},
    plan::HostEnv,
    source::{SettingType, Settings, SourceKind},
};
use tracing::Level;

use super::{log, log_file, runner::GatewayRunner};
use crate::{
    environment::{self, DEFAULT_PORT, FAKE_SWITCHES},
    prelude::*,
};

pub const VAULT_KIND: &str = "obsidian-fs";
/// Also the default id of a source of this kind.
pub const EDITING_KIND: &str = "obsidian-edit";
pub const VAULT_SETTING: &str = "vaultPath";
const WORKSPACE_SETTING: &str = "authorizedDir";

#[derive(clap::Args)]
#[command(after_help = "\
The folders and --edit are saved, so later starts need no flags. Another --vault without
--edit switches editing off, as `plexus source disable obsidian-edit` does. The state
lives in PLEXUS_HOME (default ~/.plexus). The log goes to standard error. Ctrl-C stops it.

Example:
  plexus serve --vault ~/Documents/MyVault --edit --workspace ~/Drafts")]
pub struct Args {
    /// An Obsidian vault to offer, read-only, as the source `obsidian`
    #[arg(long, value_name = "DIR")]
    vault: Option<String>,
    /// Also offer edits to that vault, as the source `obsidian-edit`. No agent has it until you say so
    #[arg(long, requires = "vault")]
    edit: bool,
    /// The folder that the source `workspace` reads and writes
    #[arg(long, value_name = "DIR")]
    workspace: Option<String>,
    /// The port on 127.0.0.1; 0 picks a free one [default: PLEXUS_PORT, or 7077]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub fn run(args: &Args, output: Printer) -> Result {
    let presets = presets(args.vault.as_deref(), args.edit, args.workspace.as_deref())?;
    let config = Config { presets, ..config(args.port)? };
    log::start(Level::INFO, Some(log_file::path_in(&config.home)))?;
    plexus_worker::return_large_allocations();
    let home = config.home.to_string_lossy().into_owned();
    GatewayRunner::begin(&[])?
        .serve(config, move |url| {
            output.show(&json!({"url": url, "pid": process::id(), "home": home}), |page| {
                page.line(format!("Plexus runs at {url} on {home}."));
                page.line("To open the console, from another terminal:");
                page.command(format!("{} console", shell::program()));
                page.line("Or, to connect an agent from the command line:");
                page.command(format!("{} agent connect --help", shell::program()));
            })
        })
        .map_err(|mut error| {
            for (key, flag) in [(VAULT_SETTING, "--vault"), (WORKSPACE_SETTING, "--workspace")] {
                error.message = error.message.replace(&format!("`{key}`: "), &format!("{flag}: "));
            }
            error
        })
}

/// The configuration that the environment variables give. Each is checked here, before anything starts.
pub fn config(port: Option<u16>) -> Result<Config> {
    let port = match port {
        Some(port) => Some(port),
        None => environment::port()?,
    };
    let rate = environment::parsed("PLEXUS_RATE_LIMIT", "calls a second, or 0 for no limit")?;
    let audit_mib = environment::parsed("PLEXUS_AUDIT_MIB", "a whole number of MiB, at least 1")?;
    for name in ["PLEXUS_APPLE_TIMEOUT", "PLEXUS_OBSIDIAN_TIMEOUT"] {
        environment::parsed::<u64>(name, "a whole number of seconds")?;
    }
    log::level()?;
    let kinds = plexus_sources::kinds();
    Ok(Config {
        home: environment::state_folder()?,
        port: port.unwrap_or(DEFAULT_PORT),
        host: host(&kinds)?,
        kinds,
        calls_per_second: rate.unwrap_or(CALLS_PER_SECOND),
        audit_bytes: i64::from(audit_mib.map_or(AUDIT_MIB, NonZeroU32::get)) << 20,
        cannot_confine: plexus_worker::cannot_confine(),
        allow_unconfined: environment::switch("PLEXUS_ALLOW_UNCONFINED")?,
        notify: environment::switch_or("PLEXUS_NOTIFY", true)?,
        owner_lock_off: is_owner_lock_off()?,
        presets: Vec::new(),
        program: shell::agent_program()?,
    })
}

fn is_owner_lock_off() -> Result<bool> {
    match environment::text("PLEXUS_OWNER_LOCK")?.as_deref() {
        None | Some("on") => Ok(false),
        Some("off") => Ok(true),
        Some(other) => {
            Err(Error::usage(format!("PLEXUS_OWNER_LOCK must be on or off, not `{other}`.")))
        }
    }
}

pub fn presets(vault: Option<&str>, edit: bool, workspace: Option<&str>) -> Result<Vec<Preset>> {
    let preset = |kind: &str, key: &str, folder| -> Result<Preset> {
        let settings =
            Settings::from_iter([(key.into(), environment::pasted_path(folder)?.into())]);
        Ok(Preset { kind: kind.into(), settings, enables: false, companion: None })
    };
    let mut presets = Vec::new();
    if let Some(vault) = vault {
        let companion = (!edit).then_some(EDITING_KIND);
        presets.push(Preset { companion, ..preset(VAULT_KIND, VAULT_SETTING, vault)? });
        if edit {
            presets.push(Preset { enables: true, ..preset(EDITING_KIND, VAULT_SETTING, vault)? });
        }
    }
    if let Some(workspace) = workspace {
        presets.push(preset("workspace", WORKSPACE_SETTING, workspace)?);
    }
    Ok(presets)
}

fn host(kinds: &[SourceKind]) -> Result<HostEnv> {
    // A misspelt value must not leave the real provider on.
    FAKE_SWITCHES.into_iter().try_for_each(|name| environment::switch(name).map(drop))?;
    let mut host = environment::host();
    for setting in kinds.iter().flat_map(|kind| &kind.settings) {
        let Some(name) = setting.variable else { continue };
        match (environment::text(name)?, setting.shape) {
            (None, _) => drop(host.variables.remove(name)),
            (Some(_), SettingType::Flag) => drop(environment::switch(name)?),
            (Some(typed), SettingType::Folder) => {
                host.variables.insert(name.into(), environment::pasted_path(&typed)?);
            }
            (Some(_), _) => {}
        }
    }
    Ok(host)
}
