//! Unpacks the extension, and tells Chrome how to start the native host.

use std::path::{Path, PathBuf};

use plexus_launch::atomic_file;
use plexus_protocol::folders::create_private;
use serde_json::json;

use super::socket;

/// Chrome derives it from the `key` in the extension's manifest.
pub const EXTENSION_ID: &str = "gaibjgkfgebjdckclbafpnedpdnkdolk";
const HOST_NAME: &str = "plexus.browser_control";

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../../../extension/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embedded![
    "browser.js",
    "cdp.js",
    "main.js",
    "manifest.json",
    "parts.js",
    "popup-blocker.js",
    "popups.js",
    "sessions.js",
    "targets.js",
];

pub struct InstalledHost {
    pub extension_folder: PathBuf,
    pub manifests: Vec<PathBuf>,
}

/// The user data folders of Chrome and Chromium that exist. `config` is `XDG_CONFIG_HOME`.
pub fn usual_profiles(home: &Path, config: Option<&Path>) -> Vec<PathBuf> {
    let (base, names) = if cfg!(target_os = "macos") {
        let names = ["Google/Chrome", "Google/Chrome Beta", "Google/Chrome Dev", "Chromium"];
        (home.join("Library/Application Support"), names)
    } else {
        let names = ["google-chrome", "google-chrome-beta", "google-chrome-unstable", "chromium"];
        (config.map_or_else(|| home.join(".config"), Path::to_owned), names)
    };
    names.iter().map(|name| base.join(name)).filter(|folder| folder.is_dir()).collect()
}

/// Chrome passes a host no arguments of ours, so it is given a script that runs `shell_command`.
pub fn install(
    state_folder: &Path,
    shell_command: &str,
    profiles: &[PathBuf],
) -> Result<InstalledHost, String> {
    socket::path_in(&state_folder.canonicalize().unwrap_or_else(|_| state_folder.to_owned()))?;
    let extension_folder = state_folder.join("extension");
    for (name, text) in FILES {
        replace(&extension_folder, name, text, 0o600)?;
    }
    let script = format!("#!/bin/sh\nexec {shell_command}\n");
    let script = replace(state_folder, "native-host", &script, 0o700)?;
    let manifest = json!({
        "name": HOST_NAME,
        "description": "Joins the Plexus extension to the gateway",
        "path": script.to_string_lossy(),
        "type": "stdio",
        "allowed_origins": [format!("chrome-extension://{EXTENSION_ID}/")],
    });
    let (name, manifest) = (format!("{HOST_NAME}.json"), format!("{manifest:#}\n"));
    let manifests = profiles
        .iter()
        .map(|profile| replace(&profile.join("NativeMessagingHosts"), &name, &manifest, 0o600))
        .collect::<Result<_, _>>()?;
    Ok(InstalledHost { extension_folder, manifests })
}

/// A running Chrome sees the old file or the whole new one.
fn replace(folder: &Path, name: &str, text: &str, mode: u32) -> Result<PathBuf, String> {
    let path = folder.join(name);
    create_private(folder)
        .and_then(|()| atomic_file::replace(&path, text.as_bytes(), mode))
        .map_err(|cause| format!("{} could not be written: {cause}.", path.display()))?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use base64::{Engine, engine::general_purpose::STANDARD};
    use serde_json::Value;
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn the_id_is_the_one_that_chrome_derives_from_the_key() {
        let (_, manifest) = FILES.iter().find(|(name, _)| *name == "manifest.json").unwrap();
        let manifest: Value = serde_json::from_str(manifest).unwrap();
        let digest = Sha256::digest(STANDARD.decode(manifest["key"].as_str().unwrap()).unwrap());
        let digits = digest[..16].iter().flat_map(|byte| [byte >> 4, byte & 15]);
        assert_eq!(digits.map(|digit| char::from(b'a' + digit)).collect::<String>(), EXTENSION_ID);
    }

    #[test]
    fn every_script_of_the_extension_is_embedded() {
        for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../extension")).unwrap()
        {
            let file = entry.unwrap().file_name();
            let is_embedded = FILES.iter().any(|(name, _)| file == *name);
            assert_eq!(is_embedded, file != "jsconfig.json", "{file:?}");
        }
    }
}
