//! The source's settings, and the plan that follows from them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use plexus_kit::{
    prelude::*,
    program::{Program, on_path},
};
use plexus_protocol::{origin::Allowlist, passwords, sandbox::SandboxPolicy};
use serde::de::DeserializeOwned;

use crate::messages::{
    AttachSettings, BrowserMode, ChromeSettings, RelaySettings, TransportSettings,
};

const MODE: Setting = Setting {
    key: "mode",
    help: "Which browser: a new, empty Chrome (launch), or your own (attach or extension)",
    shape: SettingType::Choice(&["launch", "attach", "extension"]),
    required: false,
    on_change: OnChange::EndsGrants,
    variable: Some("PLEXUS_BROWSER_CONTROL_MODE"),
};

const ORIGINS: Setting = Setting {
    key: "origins",
    help: "The allowed domains. None means the public web in launch mode, and nothing otherwise",
    shape: SettingType::Origins,
    required: false,
    on_change: OnChange::EndsNothing,
    variable: Some("PLEXUS_BROWSER_CONTROL_ORIGINS"),
};

const TRUSTED_ORIGINS: Setting = Setting::new(
    "trustedOrigins",
    "In your own browser, the domains whose cards offer to allow the whole site for 15 minutes",
    SettingType::Origins,
    OnChange::EndsNothing,
);

const UPLOAD_FOLDER: Setting = Setting {
    key: "uploadDir",
    help: "The one folder whose files may be uploaded. Without it, every upload is refused",
    shape: SettingType::Folder,
    required: false,
    on_change: OnChange::EndsApprovals,
    variable: Some("PLEXUS_BROWSER_CONTROL_UPLOAD_DIR"),
};

const PASSWORDS: Setting = Setting::new(
    passwords::PASSWORDS,
    "The stored secrets that agents may fill in as passwords, each on one site",
    SettingType::Passwords,
    OnChange::EndsApprovals,
);

pub const SETTINGS: &[Setting] = &[MODE, ORIGINS, UPLOAD_FOLDER, TRUSTED_ORIGINS, PASSWORDS];

const BINARY: &str = "PLEXUS_BROWSER_CONTROL_BINARY";
const HEADLESS: &str = "PLEXUS_BROWSER_CONTROL_HEADLESS";

const NAMES: [&str; 4] = ["google-chrome", "google-chrome-stable", "chromium", "chromium-browser"];
/// The least likely to be the owner's everyday browser comes first, since macOS may hand a link or
/// an Apple event to any running copy of an app.
const MACOS_APPS: [&str; 6] = [
    "Google Chrome for Testing",
    "Chromium",
    "Google Chrome Canary",
    "Google Chrome Dev",
    "Google Chrome Beta",
    "Google Chrome",
];
const SNAP: &str = "Chromium from a snap is not supported in launch mode, since it cannot see the \
    profile that Plexus makes. The owner can install Google Chrome, or another package of Chromium.";
const SNAP_PORT_FILE: &str = "snap/chromium/common/chromium/DevToolsActivePort";
const DISPLAYS: [&str; 2] = ["DISPLAY", "WAYLAND_DISPLAY"];
/// With [`DISPLAYS`], what Chrome gets of the environment beyond what any [`Program`] does.
const DESKTOP: [&str; 4] = ["XAUTHORITY", "XDG_RUNTIME_DIR", "LANG", "LC_ALL"];

const PORT: &str = "PLEXUS_BROWSER_CONTROL_ATTACH_PORT";

#[derive(Serialize, Deserialize)]
pub struct BrowserControlConfig {
    pub mode: BrowserMode,
    pub upload_folder: Option<PathBuf>,
    pub passwords: Vec<StoredPassword>,
}

/// It has no `Debug`, so that no log can show the value.
#[derive(Serialize, Deserialize)]
pub struct StoredPassword {
    pub name: String,
    pub origin: String,
    pub value: String,
}

/// The settings that reach a running worker.
#[derive(Serialize, Deserialize)]
pub struct LiveSettings {
    pub allowlist: Allowlist,
    /// Where one decision may cover a whole site.
    pub trusted: Allowlist,
}

/// The error tells the owner what to correct.
pub fn plan(settings: &Settings, host: &HostEnv) -> Result<Plan, String> {
    let mode = value(settings, &MODE)?.unwrap_or(BrowserMode::Launch);
    let upload_folder: Option<PathBuf> = value(settings, &UPLOAD_FOLDER)?;
    let allowlist = Allowlist {
        entries: value(settings, &ORIGINS)?.unwrap_or_default(),
        open_when_empty: mode == BrowserMode::Launch,
        gateway_port: host.gateway_port,
    };
    // Our own Chrome holds none of the owner's logins.
    let trusted = match mode {
        BrowserMode::Launch => allowlist.clone(),
        BrowserMode::Attach | BrowserMode::Extension => Allowlist {
            entries: value(settings, &TRUSTED_ORIGINS)?.unwrap_or_default(),
            ..allowlist.clone()
        },
    };
    let passwords = stored_passwords(settings, host)?;
    let mut prerequisites = Vec::new();
    let transport = match mode {
        BrowserMode::Launch => {
            let chrome = chrome(host)?;
            prerequisites.push(chrome.program.prerequisite(&chrome.remedy));
            let candidates = chrome.program.candidates.clone();
            prerequisites.push(Prerequisite::NotOnlySnaps { candidates, remedy: SNAP.into() });
            TransportSettings::Launch { chrome, is_open_web: allowlist.is_open_web() }
        }
        BrowserMode::Attach => TransportSettings::Attach(debug_port(host)?),
        BrowserMode::Extension => {
            TransportSettings::Extension { state_folder: host.state_folder.clone() }
        }
    };
    prerequisites.extend(upload_folder.clone().map(|path| Prerequisite::FolderIfPresent {
        path,
        remedy: "The owner can restore the upload folder, or change `uploadDir`.".into(),
    }));
    Ok(Plan {
        sandbox: SandboxPolicy {
            read_if_present: upload_folder.iter().cloned().collect(),
            ..SandboxPolicy::default()
        },
        config: json!(BrowserControlConfig { mode, upload_folder, passwords }),
        live: Some(json!(LiveSettings { allowlist, trusted })),
        always_on: mode == BrowserMode::Extension,
        holds_state: true,
        prerequisites,
        launcher: Some(
            serde_json::to_value(RelaySettings { transport, gateway_port: host.gateway_port })
                .map_err(|_| "The path of the state folder is not UTF-8.")?,
        ),
        ..Plan::default()
    })
}

/// An entry whose secret is not stored is left out.
fn stored_passwords(settings: &Settings, host: &HostEnv) -> Result<Vec<StoredPassword>, String> {
    let origins: BTreeMap<String, String> = value(settings, &PASSWORDS)?.unwrap_or_default();
    let stored = origins.into_iter().filter_map(|(name, origin)| {
        Some(StoredPassword { value: host.secrets.get(&name)?.expose().into(), name, origin })
    });
    Ok(stored.collect())
}

fn chrome(host: &HostEnv) -> Result<ChromeSettings, String> {
    let has_display =
        cfg!(target_os = "macos") || DISPLAYS.iter().any(|name| variable(host, name).is_some());
    let is_headless = match variable(host, HEADLESS) {
        None => !has_display,
        Some("1" | "true") => true,
        Some("0" | "false") => false,
        Some(_) => return Err(format!("{HEADLESS} must be 1 or 0.")),
    };
    let remedy = match variable(host, BINARY) {
        Some(_) => format!("Chrome was not found: {BINARY} names no executable file."),
        None => format!(
            "Chrome was not found. The owner can install Google Chrome or Chromium, or start \
             the gateway with {BINARY} set to its path."
        ),
    };
    let desktop = DISPLAYS.into_iter().chain(DESKTOP);
    let desktop = desktop.filter_map(|name| Some((name.into(), variable(host, name)?.into())));
    let program = Program::at(candidates(host)?, host);
    Ok(ChromeSettings { program, remedy, is_headless, desktop: desktop.collect() })
}

fn candidates(host: &HostEnv) -> Result<Vec<PathBuf>, String> {
    match variable(host, BINARY) {
        Some(path) if path.starts_with('/') => Ok(vec![path.into()]),
        Some(name) if !name.contains('/') => Ok(on_path(name, host).collect()),
        Some(_) => Err(format!("{BINARY} must be an absolute path, or a name on PATH.")),
        None => {
            let named = NAMES.iter().flat_map(|name| on_path(name, host));
            Ok(macos_apps(host).filter(|_| cfg!(target_os = "macos")).chain(named).collect())
        }
    }
}

fn macos_apps(host: &HostEnv) -> impl Iterator<Item = PathBuf> {
    let home = variable(host, "HOME").filter(|home| home.starts_with('/'));
    MACOS_APPS.into_iter().flat_map(move |app| {
        let program = format!("Applications/{app}.app/Contents/MacOS/{app}");
        ["/"].into_iter().chain(home).map(move |root| Path::new(root).join(&program))
    })
}

fn debug_port(host: &HostEnv) -> Result<AttachSettings, String> {
    let port = variable(host, PORT).map(|text| {
        let port = text.parse().ok().filter(|port| ![0, host.gateway_port].contains(port));
        port.ok_or(format!("{PORT} must be a port from 1 to 65535, and not the gateway's own."))
    });
    let under_home = |folder| host.path("HOME").map(|home| home.join(folder));
    let (root, browsers) = if cfg!(target_os = "macos") {
        (under_home("Library/Application Support"), ["Google/Chrome", "Chromium"])
    } else {
        let config = host.path("XDG_CONFIG_HOME").map(Path::to_owned);
        (config.or_else(|| under_home(".config")), ["google-chrome", "chromium"])
    };
    let file = |browser| Some(root.as_ref()?.join(browser).join("DevToolsActivePort"));
    Ok(AttachSettings {
        port: port.transpose()?,
        port_files: browsers
            .into_iter()
            .filter_map(file)
            .chain(under_home(SNAP_PORT_FILE))
            .collect(),
        gateway_port: host.gateway_port,
    })
}

/// An empty variable counts as unset.
fn variable<'a>(host: &'a HostEnv, name: &str) -> Option<&'a str> {
    host.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
}

/// A value that cannot be read must not count as absent: no origins may mean the open web.
fn value<T: DeserializeOwned>(settings: &Settings, setting: &Setting) -> Result<Option<T>, String> {
    let value = settings.get(setting.key).map(T::deserialize).transpose();
    value.map_err(|_| format!("The setting `{}` is not valid. Set it again.", setting.key))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(variables: &[(&str, &str)]) -> HostEnv {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        HostEnv { variables: variables.collect(), gateway_port: 4000, ..HostEnv::default() }
    }

    fn plan(settings: Value, variables: &[(&str, &str)]) -> Plan {
        super::plan(settings.as_object().unwrap(), &host(variables)).unwrap_or_else(Plan::unmet)
    }

    #[test]
    fn only_the_origins_reach_a_running_worker() {
        let [plain, listed, other] = [json!([]), json!(["a.example"]), json!(["b.example"])]
            .map(|origins| plan(json!({ "origins": origins }), &[]));
        assert!(listed.fits_same_worker(&other) && listed.live != other.live);
        assert!(!plain.fits_same_worker(&listed), "Chrome takes its proxy when it starts");
        assert!(!plain.fits_same_worker(&plan(json!({ "mode": "attach" }), &[])));
        assert!(!plain.fits_same_worker(&plan(json!({ "uploadDir": "/uploads" }), &[])));
    }

    #[test]
    fn an_empty_list_opens_the_web_to_our_own_chrome_alone() {
        for (mode, is_open) in [("launch", true), ("attach", false), ("extension", false)] {
            let live = plan(json!({ "mode": mode }), &[]).live.unwrap();
            let LiveSettings { allowlist, .. } = serde_json::from_value(live).unwrap();
            assert_eq!(allowlist.check("https://example.com", &[]).is_ok(), is_open, "{mode}");
        }
    }

    #[test]
    fn the_worker_alone_gets_the_passwords_that_are_stored() {
        let settings =
            json!({ "passwords": { "a": "https://a.example", "b": "https://b.example" } });
        let secrets = [("a".into(), plexus_protocol::plan::Secret::new(" hush "))].into();
        let plan =
            super::plan(settings.as_object().unwrap(), &HostEnv { secrets, ..host(&[]) }).unwrap();
        let stored = json!([{ "name": "a", "origin": "https://a.example", "value": " hush " }]);
        assert_eq!(plan.config["passwords"], stored);
        assert!(!format!("{plan:?} {:?} {:?}", plan.launcher, plan.live).contains("hush"));
    }

    #[test]
    fn a_bad_variable_is_named_and_starts_nothing() {
        for (mode, name, value) in [
            ("launch", "PLEXUS_BROWSER_CONTROL_HEADLESS", "maybe"),
            ("launch", "PLEXUS_BROWSER_CONTROL_BINARY", "bin/chrome"),
            ("attach", "PLEXUS_BROWSER_CONTROL_ATTACH_PORT", "0"),
            ("attach", "PLEXUS_BROWSER_CONTROL_ATTACH_PORT", "65536"),
            ("attach", "PLEXUS_BROWSER_CONTROL_ATTACH_PORT", "4000"),
        ] {
            let plan = plan(json!({ "mode": mode }), &[(name, value)]);
            let [Prerequisite::Unmet { remedy }] = &plan.prerequisites[..] else {
                panic!("{value}")
            };
            assert!(remedy.contains(name) && plan.launcher.is_none(), "{remedy}");
        }
    }

    #[test]
    fn on_a_mac_any_other_chrome_comes_before_the_everyday_one() {
        let apps = Vec::from_iter(macos_apps(&host(&[("HOME", "/Users/a")])));
        let place = |path: &str| apps.iter().position(|app| app == Path::new(path)).unwrap();
        let everyday = place("/Applications/Google Chrome.app/Contents/MacOS/Google Chrome");
        assert!(place("/Users/a/Applications/Chromium.app/Contents/MacOS/Chromium") < everyday);
        assert!(apps[everyday..].iter().all(|app| app.ends_with("Google Chrome")));
    }

    #[test]
    fn the_display_decides_on_a_window_unless_the_owner_has() {
        let is_headless = |variables| chrome(&host(variables)).unwrap().is_headless;
        assert_eq!(is_headless(&[("DISPLAY", "")]), !cfg!(target_os = "macos"));
        assert!(!is_headless(&[("WAYLAND_DISPLAY", "wayland-0")]));
        assert!(is_headless(&[("DISPLAY", ":0"), (HEADLESS, "1")]));
        assert!(!is_headless(&[(HEADLESS, "0")]));
    }
}
