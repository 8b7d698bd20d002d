//! Plain data about scripting a Mac's apps, which plans, workers and launchers share. Only
//! `worker/launch/` runs a script.

use std::time::Duration;

use plexus_protocol::{
    failure::{Failure, Reason},
    plan::{HostEnv, Prerequisite},
};
use serde::{Deserialize, Serialize};

use crate::program::Program;

pub const MAY_HAVE_HAPPENED: &str =
    "The change may or may not have happened: look before you repeat it.";
pub const REPORT_BUG: &str =
    "This is a bug in Plexus: report it with the output of `plexus doctor`.";

const TIMEOUT_VARIABLE: &str = "PLEXUS_APPLE_TIMEOUT";
/// Less than the gateway's deadline, so that the agent gets the launcher's more exact error.
const MAX_TIMEOUT_SECONDS: u64 = 110;

pub struct MacApp {
    pub name: &'static str,
    pub bundle_id: &'static str,
    pub permission: MacPermission,
}

/// The permission that macOS asks the owner for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MacPermission {
    /// To send Apple events to the app, which must be open.
    Automation,
    /// To use EventKit's events. No app is opened.
    Calendars,
    /// To use EventKit's reminders. No app is opened.
    Reminders,
}

impl MacApp {
    /// An app that is driven by Apple events.
    pub const fn automated(name: &'static str, bundle_id: &'static str) -> Self {
        Self { name, bundle_id, permission: MacPermission::Automation }
    }

    pub fn needs_macos(&self) -> String {
        format!("{} needs macOS.", self.name)
    }
}

/// All that a worker knows of a script. Its text is in the launcher.
#[derive(Clone, Copy)]
pub struct ScriptId {
    /// The operation that the worker asks its launcher for.
    pub name: &'static str,
    /// It changes something, so it is never retried.
    pub has_effect: bool,
}

impl ScriptId {
    pub const fn read(name: &'static str) -> Self {
        Self { name, has_effect: false }
    }

    pub const fn write(name: &'static str) -> Self {
        Self { name, has_effect: true }
    }

    /// The script ran to its end, but `field` of its result has the wrong type.
    pub fn malformed_result(self, field: &str) -> Failure {
        let cause =
            format!("The script `{}` returned something unexpected at `{field}`.", self.name);
        if self.has_effect {
            return Failure::new(Reason::OutcomeUnknown, format!("{cause} {MAY_HAVE_HAPPENED}"));
        }
        Failure::new(Reason::Upstream, format!("{cause} {REPORT_BUG}"))
    }
}

/// Part of a launcher's settings.
#[derive(Serialize, Deserialize)]
pub struct OsascriptSettings {
    pub osascript: Program,
    pub open: Program,
    /// For one script, including its wait in the app's queue and for the app to open.
    pub timeout: Duration,
}

impl OsascriptSettings {
    pub fn new(host: &HostEnv) -> Self {
        Self {
            osascript: Program::system_tool("osascript", host),
            open: Program::system_tool("open", host),
            timeout: Duration::from_secs(timeout_seconds(host).unwrap_or(MAX_TIMEOUT_SECONDS)),
        }
    }

    pub fn prerequisite(&self, app: &MacApp, host: &HostEnv) -> Prerequisite {
        if timeout_seconds(host).is_none() {
            let remedy =
                format!("{TIMEOUT_VARIABLE} must be a whole number of seconds, 1 or more.");
            return Prerequisite::Unmet { remedy };
        }
        self.osascript.prerequisite(app.needs_macos())
    }
}

/// `None` if the variable is invalid.
fn timeout_seconds(host: &HostEnv) -> Option<u64> {
    let Some(text) = host.variables.get(TIMEOUT_VARIABLE) else { return Some(MAX_TIMEOUT_SECONDS) };
    text.parse().ok().filter(|seconds| *seconds > 0).map(|seconds| MAX_TIMEOUT_SECONDS.min(seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_owner_can_shorten_the_deadline_but_not_lengthen_it() {
        let set = |text: &str| {
            let variables = [(TIMEOUT_VARIABLE.into(), text.into())].into();
            timeout_seconds(&HostEnv { variables, ..HostEnv::default() })
        };
        assert_eq!(timeout_seconds(&HostEnv::default()), Some(110));
        assert_eq!(["5", "600", "0", "soon"].map(set), [Some(5), Some(110), None, None]);
    }
}
