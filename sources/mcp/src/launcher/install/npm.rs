//! Installs from npm: downloads with scripts off, then runs the scripts without the credentials.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use plexus_protocol::limits::MIB;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Outcome, no_such_program,
    owner_settings::{OwnerSettings, Variables, folder_or, is_credential, read_ini, read_text},
    step::{Installation, Step, cannot_write, find, names_in},
};
use crate::{
    messages::PackageLaunch,
    package::{npm_name_in, without_logins},
};

const REMEDY: &str = "Install Node.js, or give the full path of its `npx`.";
const VARIABLE_PREFIX: &str = "npm_config_";
const PROGRAMS: &str = "node_modules/.bin";
const LOCK_FILES: [&str; 2] = ["package-lock.json", "node_modules/.package-lock.json"];
/// On the command line, so that they outrank the owner's settings.
const FIXED_OPTIONS: &str = "--global=false --save --package-lock --bin-links --no-audit \
    --no-fund --no-update-notifier --no-progress --color=false --loglevel=http";
/// They name places outside the jail, or a way of installing that is not ours.
const IGNORED_KEYS: [&str; 10] = [
    "prefix",
    "cache",
    "userconfig",
    "globalconfig",
    "logs-dir",
    "location",
    "local-prefix",
    "global-prefix",
    "script-shell",
    "offline",
];
/// Ends npm if it starts any program. It does that only for a package from git, which some of its
/// versions build even while scripts are off.
const NO_PROGRAMS: &str = r"require('child_process').ChildProcess.prototype.spawn = () => {
  require('fs').writeSync(2, 'MESSAGE\n');
  process.kill(process.pid, 'SIGKILL');
};";
const NEEDS_GIT: &str = "It needs a package from git, and is installed without your npm login";
const MANIFEST_BYTES: usize = 4 * MIB;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    name: String,
    version: String,
    bin: Value,
    dependencies: Value,
}

pub fn install(installation: &Installation) -> Result<Outcome, String> {
    let Installation { settings, folder, .. } = installation;
    let npm = find(&settings.installer, "npm", REMEDY)?;
    let node = find(&settings.runtime, "node", REMEDY)?;
    let config = npm_config(&settings.variables, &node, &settings.package.options);
    let settings_with = |is_kept| jail_settings(&settings.variables, &config, is_kept);
    let tools = [node];
    let run = |words: &str, requirements: &[String], owner: &OwnerSettings| {
        let options = words.split(' ').chain(FIXED_OPTIONS.split(' ')).map(String::from);
        let place = [format!("--prefix={}", folder.display()), "--".into()];
        let args = options.chain(place).chain(requirements.iter().cloned()).collect();
        installation.run(Step { program: &npm, args, tools: &tools, owner, describe })
    };
    let (requirements, project) = (&settings.package.requirements, folder.join("package.json"));
    fs::write(&project, "{}").map_err(cannot_write)?;

    let mut private = settings_with(|_| true);
    private.files.insert("no-programs.cjs", NO_PROGRAMS.replace("MESSAGE", NEEDS_GIT));
    private.variables.insert("NODE_OPTIONS".into(), "--require ./no-programs.cjs".into());
    match run("install --ignore-scripts", requirements, &private) {
        Err(cause) if cause.contains(NEEDS_GIT) => {
            let _ = fs::remove_dir_all(folder.join("node_modules"));
            let public = settings_with(|key| !is_login(key)).without_credentials(|_| false);
            run("install", requirements, &public)?;
            return outcome(installation);
        }
        downloaded => downloaded?,
    }
    let outcome = outcome(installation)?;
    // The URLs in these files may hold a login.
    LOCK_FILES.iter().for_each(|name| drop(fs::remove_file(folder.join(name))));
    let asked_for = read_text(&project).unwrap_or_default();
    fs::write(&project, without_logins(&asked_for)).map_err(cannot_write)?;
    installation.say("Running its install scripts");
    // A registry's URL may have a token in its path, and scripts need none.
    let public = settings_with(|key| !is_login(key) && !key.ends_with("registry"));
    run("rebuild", &[], &public.without_credentials(|_| false))?;
    Ok(outcome)
}

fn outcome(Installation { settings, folder, .. }: &Installation) -> Result<Outcome, String> {
    let name = match npm_name_in(&settings.package.requirements[0]) {
        Some(name) => name.to_owned(),
        None => {
            let Manifest { dependencies, .. } = manifest(folder, folder)?;
            let named =
                Vec::from_iter(settings.package.requirements.iter().map(|r| npm_name_in(r)));
            let mut names = dependencies.as_object().into_iter().flat_map(|all| all.keys());
            names.find(|name| !named.contains(&Some(name))).cloned().unwrap_or_default()
        }
    };
    let Manifest { name, version, bin, .. } =
        manifest(&folder.join("node_modules").join(name), folder)?;
    let unscoped = name.rsplit('/').next().unwrap_or_default();
    let own = bin.as_object().cloned().unwrap_or_default();
    // As npx chooses: the only program, under whatever names, or else that of the package's name.
    let only = own.iter().next().filter(|(_, first)| own.values().all(|file| file == *first));
    let wanted = settings.package.program.as_deref().or(only.map(|(name, _)| name.as_str()));
    let wanted = wanted.unwrap_or(unscoped);
    if !names_in(&folder.join(PROGRAMS)).iter().any(|found| found == wanted) {
        return Err(no_such_program(wanted, own.keys().cloned().collect()));
    }
    let launch = PackageLaunch { program: Path::new(PROGRAMS).join(wanted), python: None };
    Ok(Outcome { package: name, version, launch })
}

fn manifest(package: &Path, inside: &Path) -> Result<Manifest, String> {
    let path = package.join("package.json").canonicalize().ok();
    let file = path.filter(|path| path.starts_with(inside) && path.is_file()).map(File::open);
    let mut text = String::new();
    file.and_then(|file| file.ok()?.take(MANIFEST_BYTES as u64).read_to_string(&mut text).ok());
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|_| "npm left no readable `package.json` of it.".into())
}

/// The global `npmrc`, the owner's, the variables and the command's options, in rising priority.
fn npm_config(all: &Variables, node: &Path, options: &[String]) -> Variables {
    let from_variables: Variables = (all.iter().filter(|(_, value)| !value.is_empty()))
        .filter_map(|(name, value)| Some((key_of(name)?, value.clone())))
        .collect();
    let real_node = node.canonicalize().unwrap_or_default();
    let prefix = real_node.ancestors().nth(2).unwrap_or(Path::new("/"));
    let file = |key: &str, default: PathBuf| from_variables.get(key).map_or(default, PathBuf::from);
    let files = [
        file("globalconfig", prefix.join("etc/npmrc")),
        file("userconfig", folder_or(all, "HOME", "").join(".npmrc")),
    ];
    let mut config = BTreeMap::new();
    for (_, key, value) in files.iter().flat_map(|path| read_ini(path)) {
        // A list repeats its key, as `ca[]` does.
        let earlier = config.remove(&key).filter(|_| key.ends_with("[]"));
        let earlier = earlier.map(|values| format!("{values}\n{key}=")).unwrap_or_default();
        config.insert(expand(&key, all), earlier + &expand(&value, all));
    }
    config.extend(from_variables);
    let given = options.iter().map(|option| option.trim_start_matches('-'));
    let given = given.map(|option| option.split_once('=').unwrap_or((option, "true")));
    config.extend(given.map(|(key, value)| (key.to_owned(), value.to_owned())));
    config.retain(|key, _| !IGNORED_KEYS.contains(&key.as_str()));
    config
}

fn key_of(variable: &str) -> Option<String> {
    let (prefix, key) = variable.split_at_checked(VARIABLE_PREFIX.len())?;
    let (first, rest) =
        key.split_at_checked(1).filter(|_| prefix.to_lowercase() == VARIABLE_PREFIX)?;
    let normal = || format!("{first}{}", rest.replace('_', "-")).to_lowercase();
    Some(if key.starts_with("//") { key.to_owned() } else { normal() })
}

/// Fills in `${NAME}`, since the jail gets no such variable.
fn expand(text: &str, all: &Variables) -> String {
    let fill = |text: String, (name, value): (&String, &String)| {
        text.replace(&format!("${{{name}}}"), value).replace(&format!("${{{name}?}}"), value)
    };
    if text.contains("${") { all.iter().fold(text.to_owned(), fill) } else { text.to_owned() }
}

fn is_login(key: &str) -> bool {
    key.starts_with("//") || is_credential(key) || ["key", "cert", "otp", "email"].contains(&key)
}

fn jail_settings(all: &Variables, config: &Variables, is_kept: fn(&str) -> bool) -> OwnerSettings {
    let mut settings = OwnerSettings::from_variables(all, |_| false);
    let mut npmrc = String::new();
    for (key, value) in config.iter().filter(|(key, _)| is_kept(key)) {
        npmrc += &format!("{key}={value}\n");
        if ["cafile", "certfile", "keyfile"].iter().any(|name| key.ends_with(name)) {
            settings.show(value.trim_matches('"'));
        }
    }
    settings.files.insert(".npmrc", npmrc);
    // The global file is already in the other, and npm must not find it by itself.
    settings.paths_in_home.push(("npm_config_globalconfig", "no-global-npmrc"));
    settings
}

fn describe(line: &str) -> Option<String> {
    if let Some(request) = line.strip_prefix("npm http fetch GET 200 ") {
        let name = request.split(' ').next()?.rsplit('/').next()?;
        return Some(format!("Fetched {}", name.replace("%2f", "/")));
    }
    let is_noise = line.starts_with("npm http") || line.contains("A complete log of this run");
    (!is_noise && line != "npm error").then(|| line.to_owned())
}
