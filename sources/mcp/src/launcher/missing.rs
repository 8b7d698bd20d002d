//! Which folder a server that has failed may have missed in its jail.

use std::{
    fs,
    path::{Path, PathBuf},
};

use plexus_kit::jail_config::JailConfig;
use plexus_launch::jail::Jail;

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
        let given =
            jail.args.iter().filter_map(|arg| arg.to_str()).filter(|it| printed.contains(it));
        let named = printed.split(['\'', '"', '\n']).chain(printed.split([' ', ':', '\n']));
        wanted.extend(given.chain(named).map(PathBuf::from));
    }
    if printed.contains(NO_MODULE) {
        let libraries = Vec::from_iter(view.paths.keys().flat_map(|path| site_packages(path)));
        wanted.extend(libraries.iter().flat_map(|folder| editable_projects(folder)));
        // A virtual environment takes nothing from `pip install --user`.
        if !view.paths.keys().any(|path| path.ends_with("pyvenv.cfg")) {
            let bases = config.owner_home.iter().flat_map(|home| user_bases(home));
            wanted.extend(bases.flat_map(|base| site_packages(&base.join("lib"))));
        }
    }
    let existing = wanted.iter().filter(|it| it.is_absolute()).flat_map(|it| it.canonicalize());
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

/// Where `pip install --user` may have put things: on Linux, and for each of macOS's Pythons.
pub fn user_bases(home: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    [home.join(".local")].into_iter().chain(entries(&home.join("Library/Python")))
}

/// Those of every Python in a folder named `lib`.
pub fn site_packages(lib: &Path) -> Vec<PathBuf> {
    let pythons = lib.ends_with("lib").then(|| entries(lib)).into_iter().flatten();
    pythons.map(|python| python.join("site-packages")).filter(|path| path.is_dir()).collect()
}

/// Each is named by a `direct_url.json`, as PEP 610 has it.
fn editable_projects(site_packages: &Path) -> impl Iterator<Item = PathBuf> {
    entries(site_packages).filter_map(|package| {
        let file = Some(package.join("direct_url.json")).filter(|file| file.is_file())?;
        let origin: serde_json::Value = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
        let url = origin["url"].as_str().filter(|_| origin["dir_info"]["editable"] == true)?;
        url::Url::parse(url).ok()?.to_file_path().ok()
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
