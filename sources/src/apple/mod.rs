//! What the sources that script a Mac's apps share.
//!
//! Apple's apps refuse events from a sandboxed sender. So the worker ([`Scripts`]) sends only a
//! script's name and its data, and the launcher ([`Osascript`]) runs the script that is compiled in.

pub mod dates;
mod osascript;
pub mod period;
mod trouble;
mod turn;
mod wire;

use std::sync::Arc;

use plexus_protocol::{
    call::{Cancel, Opening},
    codec::Json,
    failure::Failure,
    launch::{Launcher, LauncherOpening},
    plan::{Host, Plan},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

pub use self::osascript::Osascript;
use crate::{
    failures::internal,
    providers::{fake_plan, launcher_of},
};

const FAKE_SWITCH: &str = "PLEXUS_FAKE_APPLE";

#[derive(Clone, Copy, Debug)]
pub struct App {
    pub name: &'static str,
    pub bundle_id: &'static str,
    pub permission: Permission,
}

/// What macOS asks the owner for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// To send Apple events to the app, which must be open.
    Automation,
    /// To use EventKit. No app is opened.
    Calendars,
}

/// A fixed script. It defines `main(input)`, and may use what `prelude.js` defines.
#[derive(Clone, Copy, Debug)]
pub struct Script {
    /// The operation that the worker asks its launcher for.
    pub name: &'static str,
    pub text: &'static str,
    /// It changes something, so it never runs twice for one call.
    pub has_effect: bool,
}

/// The worker's settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub fake: bool,
    /// The gateway's `TZ`, for [`dates::zone`].
    pub zone: Option<String>,
}

pub fn plan(app: &App, host: &Host) -> Plan {
    let fake = host.is_on(FAKE_SWITCH);
    let config = json!(Config { fake, zone: host.variables.get("TZ").cloned() });
    if fake {
        return Plan { holds_state: true, ..fake_plan(FAKE_SWITCH, config) };
    }
    Plan {
        config,
        prerequisites: vec![Osascript::prerequisite(app, host)],
        launcher: Some(Osascript::settings(host)),
        ..Plan::default()
    }
}

/// A launcher whose operations are `scripts`, by name.
pub fn launcher(
    app: &'static App,
    scripts: &'static [Script],
    opening: &LauncherOpening,
) -> Result<Box<dyn Launcher>, Failure> {
    Ok(Box::new(Operations { app, scripts, osascript: Osascript::new(&opening.settings)? }))
}

struct Operations {
    app: &'static App,
    scripts: &'static [Script],
    osascript: Osascript,
}

impl Launcher for Operations {
    fn perform(&self, operation: &str, data: &Json, cancel: &Cancel) -> Result<Json, Failure> {
        let script = self.scripts.iter().find(|script| script.name == operation);
        let script = script.ok_or_else(|| internal("The launcher has no such operation."))?;
        let data = data.parse().map_err(|_| internal("The operation's data is not JSON."))?;
        Ok(Json::from(&self.osascript.run(self.app, script, &data, cancel)?))
    }
}

/// The worker's way to its scripts.
#[derive(Clone)]
pub struct Scripts(Arc<dyn Launcher>);

impl Scripts {
    pub fn new(opening: &Opening) -> Result<Self, Failure> {
        launcher_of(opening).map(Self)
    }

    pub fn run<T: DeserializeOwned>(
        &self,
        script: &Script,
        input: &impl Serialize,
        cancel: &Cancel,
    ) -> Result<T, Failure> {
        let data =
            serde_json::to_vec(input).map_err(|_| internal("A script's input is not JSON."))?;
        let answer = self.0.perform(script.name, &Json(data), cancel)?;
        // The parser's own words could quote the owner's data.
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(&answer.0))
            .map_err(|error| trouble::misshapen(script, &error.path().to_string()))
    }
}
