//! Installs from PyPI with `uv tool install`. Building a package runs its code, so an install that
//! has the owner's credentials takes only wheels.

use std::{
    fs,
    path::{Path, PathBuf},
};

use plexus_launch::programs::{is_executable, is_script};

use super::{
    Outcome, no_such_program,
    owner_settings::{OwnerSettings, Variables, folder_or, read_ini, read_text},
    step::{Installation, Step, cannot_write, find, names_in},
};
use crate::{messages::PackageLaunch, package::without_logins};

const REMEDY: &str = "Install uv, or give the full path of its `uvx`.";
/// Where uv puts the environment, the links to its programs, and any Python that it downloads.
const FOLDERS: [(&str, &str); 3] =
    [("UV_TOOL_DIR", "tools"), ("UV_TOOL_BIN_DIR", "bin"), ("UV_PYTHON_INSTALL_DIR", "python")];
/// Compiling would start a Python that loads the packages' `.pth` files.
const FIXED_ARGS: &str =
    "tool install --no-compile-bytecode --link-mode=copy --color=never --no-progress";
const IGNORED_VARIABLES: [&str; 6] = [
    "UV_CACHE_DIR",
    "UV_CONFIG_FILE",
    "UV_CREDENTIALS_DIR",
    "UV_OFFLINE",
    "UV_PUBLISH_",
    "UV_WORKING_DIR",
];
const CONFIG: &str = ".config/uv/uv.toml";
const SYSTEM_CONFIG: &str = "etc/uv/uv.toml";
const NETRC: &str = ".netrc";
const CREDENTIALS: &str = ".local/share/uv/credentials/credentials.toml";
/// pip's settings, and the variables by which uv takes them. uv reads none of pip's by itself.
const FROM_PIP: [(&str, &str); 6] = [
    ("index-url", "UV_INDEX_URL"),
    ("extra-index-url", "UV_EXTRA_INDEX_URL"),
    ("find-links", "UV_FIND_LINKS"),
    ("trusted-host", "UV_INSECURE_HOST"),
    ("cert", "SSL_CERT_FILE"),
    ("proxy", "ALL_PROXY"),
];

pub fn install(installation: &Installation) -> Result<Outcome, String> {
    let Installation { settings, folder, .. } = installation;
    let uv = find(&settings.installer, "uv", REMEDY)?;
    // A version manager's shim is a script that needs the owner's home.
    let pythons =
        settings.runtime.candidates.iter().filter(|it| is_executable(it) && !is_script(it));
    let pythons = Vec::from_iter(pythons.cloned());
    let package = &settings.package;
    let (own, others) = package.requirements.split_first().ok_or("It names no package.")?;
    let others = others.iter().map(|other| format!("--with={other}"));
    let given = Vec::from_iter(package.options.iter().cloned().chain(others));
    let given = [given, vec!["--".into(), own.clone()]].concat();
    let mut private = uv_settings(&settings.variables, &given);
    let places = FOLDERS.map(|(name, part)| (name.into(), folder.join(part).display().to_string()));
    private.variables.extend(places);
    let mut public = private.without_credentials(|name| [NETRC, CREDENTIALS].contains(&name));
    private.show(settings.variables.get("SSL_CLIENT_CERT").map_or("", String::as_str));
    let run = |given: &[String], owner: &OwnerSettings| {
        let args = FIXED_ARGS.split(' ').map(String::from).chain(given.iter().cloned()).collect();
        installation.run(Step { program: &uv, args, tools: &pythons, owner, describe })
    };

    let public_args = Vec::from_iter(given.iter().map(|word| without_logins(word)));
    // A login in the package's own URL is for that package, which could not be built without it.
    let public_args = [&public_args[..given.len() - 1], std::slice::from_ref(own)].concat();
    if private == public && given == public_args {
        run(&given, &public)?;
    } else if let Err(cause) = run(&[vec!["--no-build".into()], given].concat(), &private) {
        installation.say("Trying again without your login, in case something must be built");
        for (_, part) in &FOLDERS[..2] {
            let _ = fs::remove_dir_all(folder.join(part));
        }
        run(&public_args, &public).map_err(|second| {
            format!("With your login, which takes only wheels: {cause}\nWithout it: {second}")
        })?;
    }

    let (outcome, environment) = outcome(installation, &pythons)?;
    // It holds the indexes' URLs, which may hold a login.
    fs::remove_file(environment.join("uv-receipt.toml")).map_err(cannot_write)?;
    // The server cannot write its bytecode, and would compile everything at each start.
    installation.say("Compiling");
    public.files.clear();
    public.variables.clear();
    let compile = r#"exec "$0/bin/python" -m compileall -qq -j0 "$0/lib""#;
    let args = vec!["-c".into(), compile.into(), environment.display().to_string()];
    let (program, describe) = (Path::new("/bin/sh"), |_: &str| None);
    let _ = installation.run(Step { program, args, tools: &pythons, owner: &public, describe });
    Ok(outcome)
}

/// Also returns the virtual environment. It reads only names, which a build may have chosen.
fn outcome(
    Installation { settings, folder, .. }: &Installation,
    pythons: &[PathBuf],
) -> Result<(Outcome, PathBuf), String> {
    let malformed = || "uv left no environment that Plexus can read.".to_owned();
    let tools = Path::new(FOLDERS[0].1);
    let name = names_in(&folder.join(tools)).into_iter().find(|name| !name.starts_with('.'));
    let name = name.ok_or_else(malformed)?;
    let environment = folder.join(tools).join(&name);
    let normal = |name: &str| name.to_lowercase().replace(['_', '.'], "-");
    let libraries = names_in(&environment.join("lib")).into_iter();
    let mut found =
        libraries.flat_map(|it| names_in(&environment.join("lib").join(it).join("site-packages")));
    let version = found.find_map(|entry| {
        let (package, version) = entry.strip_suffix(".dist-info")?.rsplit_once('-')?;
        (normal(package) == normal(&name)).then(|| version.to_owned())
    });
    let version = version.ok_or_else(malformed)?;
    let wanted = settings.package.program.as_deref().unwrap_or(&name);
    let programs = names_in(&environment.join("bin"));
    let exact = programs.iter().find(|found| *found == wanted);
    let Some(program) = exact.or(programs.iter().find(|it| normal(it) == normal(wanted))) else {
        return Err(no_such_program(wanted, names_in(&folder.join(FOLDERS[1].1))));
    };
    // Only one that the install's jail was given, wherever the link may lead.
    let linked = environment.join("bin/python").canonicalize().ok();
    let python = pythons.iter().find(|python| python.canonicalize().ok() == linked).cloned();
    let launch = PackageLaunch { program: tools.join(&name).join("bin").join(program), python };
    Ok((Outcome { package: name, version, launch }, environment))
}

fn uv_settings(all: &Variables, args: &[String]) -> OwnerSettings {
    let is_wanted = |name: &str| {
        let is_ignored = IGNORED_VARIABLES.iter().any(|start| name.starts_with(start));
        (name.starts_with("UV_") && !is_ignored) || name == "SSL_CLIENT_CERT"
    };
    let mut settings = OwnerSettings::from_variables(all, is_wanted);
    let config = folder_or(all, "XDG_CONFIG_HOME", ".config");
    let own_file = all.get("UV_CONFIG_FILE").map_or(config.join("uv/uv.toml"), PathBuf::from);
    for (name, path) in [(CONFIG, own_file), (SYSTEM_CONFIG, Path::new("/").join(SYSTEM_CONFIG))] {
        // A comment may hold an old login.
        let text = read_text(&path).unwrap_or_default();
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        settings.files.insert(name, Vec::from_iter(lines).join("\n"));
    }
    settings.paths_in_home.extend([("XDG_CONFIG_DIRS", "etc"), ("UV_CACHE_DIR", "cache")]);
    add_pip_settings(&mut settings, all, args);
    for name in ["UV_FIND_LINKS", "UV_CONSTRAINT", "UV_OVERRIDE", "UV_BUILD_CONSTRAINT"] {
        let paths = settings.variables.get(name).cloned().unwrap_or_default();
        paths.split([',', ' ']).for_each(|path| settings.show(path));
    }
    // Most people's logins are for other hosts, and should not keep them from building a package.
    let hosts = Vec::from_iter(settings.urls(args).filter_map(|url| Some(url.host()?.to_string())));
    let stored = folder_or(all, "XDG_DATA_HOME", ".local/share").join("uv/credentials");
    let stored = all.get("UV_CREDENTIALS_DIR").map_or(stored, PathBuf::from);
    let netrc = folder_or(all, "NETRC", NETRC);
    for (name, path) in [(NETRC, netrc), (CREDENTIALS, stored.join("credentials.toml"))] {
        let text = read_text(&path).filter(|text| hosts.iter().any(|host| text.contains(host)));
        settings.files.extend(text.map(|text| (name, text)));
    }
    settings
}

/// uv's own settings outrank pip's.
fn add_pip_settings(settings: &mut OwnerSettings, all: &Variables, args: &[String]) {
    let in_home = [".pip/pip.conf", "Library/Application Support/pip/pip.conf"];
    let files = [PathBuf::from("/etc/pip.conf")]
        .into_iter()
        .chain(in_home.map(|file| folder_or(all, "HOME", "").join(file)))
        .chain([folder_or(all, "XDG_CONFIG_HOME", ".config").join("pip/pip.conf")])
        .chain(all.get("PIP_CONFIG_FILE").map(PathBuf::from));
    let entries = files.flat_map(|path| read_ini(&path));
    let pip: Variables = (entries
        .filter(|(section, ..)| ["global", "install"].contains(&&**section)))
    .map(|(_, key, value)| (key.replace('_', "-"), value))
    .collect();
    let names_index = |line: &str| {
        let line = line.trim_start_matches([' ', '-', '[']).to_lowercase().replace('_', "-");
        let line = line.trim_start_matches("uv-");
        ["index]", "index=", "index =", "index-url", "default-index"]
            .iter()
            .any(|it| line.starts_with(it))
    };
    let has_index = settings.files.values().flat_map(|text| text.lines()).any(names_index)
        || settings.variables.keys().any(|name| names_index(&format!("{name}=")))
        || args.iter().any(|arg| arg.starts_with("--") && names_index(arg));
    for (key, name) in FROM_PIP {
        let variable = format!("PIP_{}", key.to_uppercase().replace('-', "_"));
        let Some(value) = all.get(&variable).or(pip.get(key)) else { continue };
        if settings.variables.contains_key(name) || (has_index && key.ends_with("index-url")) {
            continue;
        }
        let mut values = Vec::from_iter(value.split_whitespace());
        match key {
            // pip passes over a missing folder, and uv fails.
            "find-links" => values.retain(|it| it.contains("://") || Path::new(it).exists()),
            "cert" => settings.show(value),
            _ => {}
        }
        if !values.is_empty() {
            let separator = if key == "find-links" { "," } else { " " };
            settings.variables.insert(name.into(), values.join(separator));
        }
    }
}

fn describe(line: &str) -> Option<String> {
    let is_noise = line.starts_with(" + ") || line.contains("is not on your PATH");
    (!is_noise).then(|| line.to_owned())
}
