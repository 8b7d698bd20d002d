//! Starts our own Chrome.

use std::{ffi::OsString, path::Path};

use nix::unistd::geteuid;
use plexus_kit::prelude::*;
use plexus_launch::programs::ProgramExt;
use plexus_protocol::snap::is_snap;

use super::{inbox::CdpInbox, link::BrowserLink, pipe::PipeLink, profile::TempProfile};
use crate::messages::ChromeSettings;

const FLAGS: [&str; 16] = [
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--window-size=1280,900",
    // No prompts, and no network traffic of its own.
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-search-engine-choice-screen",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-sync",
    // A throwaway profile must not touch the owner's keychain.
    "--password-store=basic",
    "--use-mock-keychain",
    // An agent's tab is not throttled while another is in front.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
];

/// With a proxy, nothing may bypass it: neither loopback, which does by default, nor WebRTC.
const PROXY_FLAGS: [&str; 3] = [
    "--proxy-bypass-list=<-loopback>",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
];

/// For one browser context, or else the default one. Id 0 is free: the worker's ids start at 1.
pub fn deny_downloads(context: Option<&Value>) -> String {
    let mut params = json!({ "behavior": "deny" });
    if let Some(context) = context {
        params["browserContextId"] = context.clone();
    }
    json!({ "id": 0, "method": "Browser.setDownloadBehavior", "params": params }).to_string()
}

impl ChromeSettings {
    pub fn launch(
        &self,
        scratch: &Path,
        proxy_port: Option<u16>,
        inbox: CdpInbox,
    ) -> Result<Box<dyn BrowserLink>, Failure> {
        let failed = |error: std::io::Error| {
            unavailable(format!("Chrome could not be started: {}.", error.kind()))
        };
        let mut program = self.program.clone();
        program.candidates.retain(|path| !is_snap(path));
        let mut command = program.command().ok_or_else(|| unavailable(&self.remedy))?;
        let temporary = command.get_envs().find(|(name, _)| *name == "TMPDIR");
        let temporary = temporary.and_then(|(_, value)| value).map(Path::new);
        let profile = TempProfile::create(scratch, temporary.filter(|root| root.is_absolute()));
        let profile = profile.map_err(failed)?;
        let folder = profile.folder.path();
        command.env("TMPDIR", &profile.temporary);
        // A crash report holds pages' memory, and would go into the folder of the owner's Chrome.
        command.env("BREAKPAD_DUMP_LOCATION", folder.join("Crash Reports"));
        command.envs(&self.desktop).args(self.arguments(folder, geteuid().is_root()));
        if let Some(port) = proxy_port {
            command.arg(format!("--proxy-server=socks5://127.0.0.1:{port}")).args(PROXY_FLAGS);
        }
        let link = PipeLink::spawn(command, profile, inbox).map_err(failed)?;
        // If Chrome has ended already, the worker learns that from the inbox.
        let _ = link.send(&deny_downloads(None));
        Ok(Box::new(link))
    }

    fn arguments(&self, profile: &Path, is_root: bool) -> Vec<OsString> {
        let mut user_data = OsString::from("--user-data-dir=");
        user_data.push(profile);
        // Chrome's own sandbox refuses to start as root.
        let chosen = [self.is_headless.then_some("--headless"), is_root.then_some("--no-sandbox")];
        let flags = FLAGS.into_iter().chain(chosen.into_iter().flatten());
        flags.map(OsString::from).chain([user_data]).collect()
    }
}

#[cfg(test)]
mod tests {
    use plexus_kit::program::Program;

    use super::*;

    fn has_flag(is_headless: bool, is_root: bool, flag: &str) -> bool {
        let program = Program { candidates: Vec::new(), environment: [].into() };
        let chrome =
            ChromeSettings { program, remedy: String::new(), is_headless, desktop: [].into() };
        chrome.arguments(Path::new("/profile"), is_root).contains(&flag.into())
    }

    #[test]
    fn only_root_goes_without_the_sandbox() {
        assert!(has_flag(false, true, "--no-sandbox"));
        assert!(!has_flag(false, false, "--no-sandbox"));
    }

    #[test]
    fn only_a_headless_chrome_has_no_window() {
        assert!(has_flag(true, false, "--headless") && !has_flag(false, false, "--headless"));
    }
}
