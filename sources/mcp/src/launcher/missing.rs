//! Which folder a server that has failed may have missed in its jail.

use std::{
    fs,
    path::{Path, PathBuf},
};

use plexus_kit::jail_config::JailConfig;
use plexus_launch::{
    jail::Jail,
    programs::{Resolved, resolve},
};
use plexus_protocol::folders::paths_in;

/// How programs say that a path is not there. Under Seatbelt it is there, but refused.
const NOT_FOUND: [&str; 5] =
    ["No such file", "not found", "Cannot find", "ENOENT", "not permitted"];
const NO_MODULE: &str = "No module named";
const MAX_FOLDERS: usize = 3;

/// A sentence for the owner, since it holds host paths.
pub fn advice(printed: &str, jail: &Jail, config: &JailConfig) -> Option<String> {
    let view = jail.view(config).ok()?;
    let mut wanted = Vec::new();
    if NOT_FOUND.iter().any(|words| printed.contains(words)) {
        let args = jail.args.iter().filter_map(|arg| arg.to_str());
        let given = args.flat_map(|arg| [arg, arg.split_once('=').map_or(arg, |(_, value)| value)]);
        wanted.extend(given.filter(|it| printed.contains(it)).map(PathBuf::from));
        // The server chooses what it prints, and could ask for `~/.ssh` in this way.
        let named = printed.split(['\'', '"', '\n']).chain(printed.split([' ', ':', '\n']));
        wanted.extend(named.map(PathBuf::from).filter(|path| !is_hidden_in_home(path, config)));
    }
    if printed.contains(NO_MODULE) {
        let libraries = Vec::from_iter(view.paths.keys().flat_map(|path| site_packages(path)));
        let installed = libraries.iter().filter(|folder| !jail.could_redirect(folder));
        wanted.extend(installed.flat_map(|folder| editable_projects(folder)));
        // A virtual environment takes nothing from `pip install --user`.
        if !view.paths.keys().any(|path| path.ends_with("pyvenv.cfg")) {
            let bases = config.owner_home.iter().flat_map(|home| user_bases(home));
            wanted.extend(bases.flat_map(|base| site_packages(&base.join("lib"))));
        }
    }
    let wanted = wanted.iter().filter(|it| it.is_absolute() && !jail.could_redirect(it));
    let existing = wanted.flat_map(|it| it.canonicalize());
    let hidden = existing.filter(|real| !view.is_visible(real));
    let folders =
        hidden.filter_map(|real| Some(real.ancestors().find(|it| it.is_dir())?.to_owned()));
    let may_be_given = |folder: &PathBuf| {
        let mut private = config.owner_home.iter().chain([&config.state_folder]);
        !folder.starts_with(&config.state_folder) && !private.any(|it| it.starts_with(folder))
    };
    let mut folders = Vec::from_iter(folders.filter(may_be_given));
    folders.sort();
    folders.dedup();
    let folders = folders.iter().take(MAX_FOLDERS).map(|it| format!("`{}`", it.display()));
    let list = Vec::from_iter(folders).join(" or ");
    (!list.is_empty())
        .then(|| format!("Its jail does not show {list}. If it needs that, add it to `read`."))
}

/// Whether it lies under a name with a leading dot or in macOS's `Library`, on any step of its way.
fn is_hidden_in_home(path: &Path, config: &JailConfig) -> bool {
    let Some(home) = config.owner_home.as_ref().filter(|_| path.is_absolute()) else {
        return false;
    };
    let (home, Resolved { links, target, .. }) = (resolve(home).target, resolve(path));
    let steps = links.iter().map(|(link, _)| link).chain([&target]);
    steps.flat_map(|step| step.strip_prefix(&home)).any(|inner| {
        inner.starts_with("Library")
            || inner.iter().any(|it| it.as_encoded_bytes().starts_with(b"."))
    })
}

/// Where `pip install --user` may have put things: on Linux, and for each of macOS's Pythons.
pub fn user_bases(home: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    [home.join(".local")].into_iter().chain(paths_in(&home.join("Library/Python")))
}

/// Those of every Python in a folder named `lib`.
pub fn site_packages(lib: &Path) -> Vec<PathBuf> {
    let pythons = lib.ends_with("lib").then(|| paths_in(lib)).into_iter().flatten();
    pythons.map(|python| python.join("site-packages")).filter(|path| path.is_dir()).collect()
}

/// Each is named by a `direct_url.json`, as PEP 610 has it.
fn editable_projects(site_packages: &Path) -> impl Iterator<Item = PathBuf> {
    paths_in(site_packages).filter_map(|package| {
        let file = Some(package.join("direct_url.json")).filter(|file| file.is_file())?;
        let origin: serde_json::Value = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
        let url = origin["url"].as_str().filter(|_| origin["dir_info"]["editable"] == true)?;
        url::Url::parse(url).ok()?.to_file_path().ok()
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use plexus_protocol::plan::HostEnv;

    use super::*;

    #[test]
    fn a_hidden_folder_is_advised_only_if_the_owner_named_it() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let at = |path: &str| top.join(path).display().to_string();
        for path in ["own", "me/.ssh", "me/notes", "me/keys", "me/Library/Mail"] {
            fs::create_dir_all(at(path)).unwrap();
        }
        for (link, to) in [("own/data", "me/.ssh"), ("me/ssh", "me/.ssh"), ("me/.aws", "me/keys")] {
            symlink(at(to), at(link)).unwrap();
        }
        let variables = [("HOME".into(), at("me"))].into();
        let host = HostEnv { variables, state_folder: top.join("state"), ..HostEnv::default() };
        for (path, is_argument, is_advised) in [
            ("me/notes", false, true),
            ("me/.ssh", true, true),
            ("me/.ssh", false, false),
            ("me/ssh", false, false),
            ("me/.aws", false, false),
            ("me/Library/Mail", false, false),
            ("own/data", true, false),
        ] {
            let jail = Jail {
                program: "/bin/sh".into(),
                args: Vec::from_iter(is_argument.then(|| format!("--in={}", at(path)).into())),
                cwd: top.join("own"),
                home: top.join("own"),
                ..Jail::default()
            };
            let advice = advice(&format!("ENOENT '{}'", at(path)), &jail, &JailConfig::of(&host));
            assert_eq!(advice.is_some(), is_advised, "{path}: {advice:?}");
        }
    }
}
