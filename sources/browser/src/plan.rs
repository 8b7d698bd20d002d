//! Where the browsers keep their profiles. Only the launcher may look there.

use plexus_kit::{
    prelude::*,
    providers::{ProviderConfig, fake_plan},
    scripting::OsascriptSettings,
};

use crate::messages::{BrowserApp, BrowserLauncherSettings, ProfileRoot};

const FAKE_SWITCH: &str = "PLEXUS_FAKE_BROWSER";
const SAFARI: &str = "Library/Safari";
const SAFARI_PROFILES: &str = "Library/Containers/com.apple.Safari/Data/Library/Safari/Profiles";

pub fn plan(host: &HostEnv) -> Plan {
    let config = ProviderConfig::new(FAKE_SWITCH, host);
    if config.fake {
        return fake_plan(FAKE_SWITCH, json!(config));
    }
    let roots = profile_roots(host);
    let candidates: Vec<_> = roots.iter().map(|root| root.path.clone()).collect();
    let remedy = "No profile of Safari, Chrome or Chromium was found. Open one of them once.";
    let settings = BrowserLauncherSettings { roots, osascript: OsascriptSettings::new(host) };
    Plan {
        config: json!(config),
        data_folders: candidates.clone(),
        prerequisites: vec![Prerequisite::AnyPath { candidates, remedy: remedy.into() }],
        launcher: Some(json!(settings)),
        ..Plan::default()
    }
}

fn profile_roots(host: &HostEnv) -> Vec<ProfileRoot> {
    let Some(home) = host.path("HOME") else { return Vec::new() };
    let root = |app, label: &str, path, holds_profiles| ProfileRoot {
        app,
        label: label.into(),
        path,
        holds_profiles,
    };
    let chrome = |label, path| root(BrowserApp::Chrome, label, path, true);
    let mut roots = vec![
        root(BrowserApp::Safari, "Safari", home.join(SAFARI), false),
        root(BrowserApp::Safari, "Safari", home.join(SAFARI_PROFILES), true),
    ];
    if cfg!(target_os = "macos") {
        let support = home.join("Library/Application Support");
        roots.push(chrome("Chrome", support.join("Google/Chrome")));
        roots.push(chrome("Chromium", support.join("Chromium")));
    } else {
        let config = host.path("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), Into::into);
        roots.push(chrome("Chrome", config.join("google-chrome")));
        roots.push(chrome("Chromium", config.join("chromium")));
        roots.push(chrome("Chromium snap", home.join("snap/chromium/common/chromium")));
    }
    roots
}
