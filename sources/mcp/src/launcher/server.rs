//! What a server's jail runs, and where: its program or its installed package, in its own folder.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::File,
    path::{Path, PathBuf},
};

use plexus_kit::{jail_config::JailConfig, prelude::*};
use plexus_launch::{jail::Jail, programs::ProgramExt};

use super::missing::{site_packages, user_bases};
use crate::messages::{InstalledServer, McpLauncherSettings};

/// A jail shows what its program links to, or names as its interpreter. A package could choose
/// both, so a shell starts it.
const START_PACKAGE: &str = r#"PATH="${0%/*}:$PATH" exec "$0" "$@""#;
/// The reference memory server writes beside its own code, unless this variable names a file.
pub const MEMORY_SERVER: [&str; 3] = ["mcp-server-memory", "MEMORY_FILE_PATH", "~/memory.jsonl"];

/// While the returned file is open, the gateway does not delete the package.
pub fn jail_for(settings: &mut McpLauncherSettings) -> Result<(Jail, Option<File>), Failure> {
    for folder in &settings.write {
        settings.jail.tool.avoid(folder);
        settings.program.avoid(folder);
    }
    let found = settings.program.command().map(|command| PathBuf::from(command.get_program()));
    let home = settings.own_folder.home();
    let mut jail = Jail {
        cwd: home.clone(),
        home,
        own_folder: Some(settings.own_folder.0.clone()),
        read: settings.read.clone(),
        write: settings.write.clone(),
        ..Jail::default()
    };
    let mut in_use = None;
    let program = match &settings.installed {
        Some(InstalledServer { folder, program }) => {
            in_use = File::open(folder).ok().filter(|folder| folder.lock_shared().is_ok());
            jail.program = "/bin/sh".into();
            jail.args = vec!["-c".into(), START_PACKAGE.into(), program.into()];
            jail.read.push(folder.clone());
            jail.tools.extend(found);
            program.clone()
        }
        None => {
            jail.program = found.ok_or_else(|| {
                unavailable(
                    "The server's program is missing, or lies in a folder that the server may \
                     write. Install it elsewhere.",
                )
            })?;
            jail.program.clone()
        }
    };
    let mut env = settings.env.clone();
    if let [name, variable, file] = MEMORY_SERVER
        && program.ends_with(name)
    {
        env.entry(variable.into()).or_insert(file.into());
    }
    if let Some(base) = python_user_base(&program, settings) {
        env.entry("PYTHONUSERBASE".into()).or_insert(base.display().to_string());
    }
    prefer_on_path(&jail.tools, &mut env, &settings.jail);
    let expand = |text: &String| with_home(text, settings);
    jail.args.extend(settings.args.iter().map(expand).map(OsString::from));
    jail.environment =
        BTreeMap::from_iter(env.iter().map(|(name, text)| (name.clone(), expand(text))));
    Ok((jail, in_use))
}

/// Puts the first interpreter's folder first, since a full path to `npx` chooses its Node too.
pub fn prefer_on_path(
    interpreters: &[PathBuf],
    env: &mut BTreeMap<String, String>,
    jail: &JailConfig,
) {
    if let Some(folder) = interpreters.first().and_then(|interpreter| interpreter.parent()) {
        let rest = env.get("PATH").unwrap_or(&jail.owner_path);
        env.insert("PATH".into(), format!("{}:{rest}", folder.display()));
    }
}

/// Python looks for what `pip install --user` installed under `HOME`, which is not the owner's.
fn python_user_base(program: &Path, settings: &McpLauncherSettings) -> Option<PathBuf> {
    user_bases(settings.jail.owner_home.as_deref()?).find(|base| {
        let is_given = |site: &PathBuf| {
            let real = site.canonicalize().unwrap_or_default();
            program.starts_with(base) || settings.read.iter().any(|it| real.starts_with(it))
        };
        site_packages(&base.join("lib")).iter().any(is_given)
    })
}

/// Expands the `~` of `~/PATH` and `--option=~/PATH`: to the owner's home if the server is given
/// that path, and otherwise to the server's own folder.
fn with_home(text: &str, settings: &McpLauncherSettings) -> String {
    let value_at = text.find('=').filter(|_| text.starts_with('-')).map_or(0, |at| at + 1);
    let (option, value) = text.split_at(value_at);
    let is_secret = || settings.secrets.iter().any(|secret| secret == text);
    let Some(rest) = value.strip_prefix("~/").filter(|_| !is_secret()) else { return text.into() };
    let is_given = |path: &PathBuf| {
        let real = path.ancestors().find_map(|existing| existing.canonicalize().ok());
        let mut folders = settings.read.iter().chain(&settings.write);
        folders.any(|folder| real.as_deref().is_some_and(|real: &Path| real.starts_with(folder)))
    };
    let owners = settings.jail.owner_home.as_ref().map(|home| home.join(rest)).filter(is_given);
    let path = owners.unwrap_or_else(|| settings.own_folder.home().join(rest));
    format!("{option}{}", path.display())
}
