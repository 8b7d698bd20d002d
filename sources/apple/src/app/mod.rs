//! The one [`Kind`] behind every scripted app. Each app fills in an [`AppDef`].

pub mod diagnosis;
pub mod exclusion;
pub mod fake;
pub mod period;
mod scripts;
pub mod slices;

use std::path::PathBuf;

use jiff::tz::TimeZone;
use plexus_kit::{
    prelude::*,
    providers::{ProviderConfig, fake_plan, parse_fixture},
    scripting::{MacApp, OsascriptSettings},
};

use self::diagnosis::DiagnosisSteps;
use crate::{
    launcher::{self, AppScripts},
    messages::AppLauncherSettings,
};

const FAKE_SWITCH: &str = "PLEXUS_FAKE_APPLE";

/// A worker's state.
pub struct AppSource<A> {
    /// The launcher, or a fake of it.
    scripts: OperationClient,
    pub zone: TimeZone,
    pub app: A,
}

/// The implementing type holds whatever else the app's handlers keep.
pub trait ScriptedApp: Default + Send + Sync + 'static {
    const DEF: &'static AppDef<Self>;
    const SETTINGS: &'static [Setting] = &[];

    /// See [`Kind::items`].
    fn items(_: &AppSource<Self>, _: &Context) -> Result<Vec<Item>, Failure> {
        Ok(Vec::new())
    }
}

/// Everything in which one scripted app differs from the others.
pub struct AppDef<A> {
    pub name: &'static str,
    pub label: &'static str,
    pub app: MacApp,
    pub skills: &'static [Skill],
    /// The name of its folder among the gateway's exports, if it exports files.
    pub export_folder: Option<&'static str>,
    pub capabilities: fn() -> Vec<CapabilityDef<AppSource<A>>>,
    pub scripts: &'static AppScripts,
    /// The sample data that `fake` is given, as JSON.
    pub fixture: &'static str,
    pub fake: fn(Value, &AppConfig) -> OperationClient,
    /// It stops at the first step that fails.
    pub diagnose: fn(&AppSource<A>, &mut DiagnosisSteps, &Cancel) -> Option<()>,
}

#[derive(Serialize, Deserialize)]
pub struct AppConfig {
    pub provider: ProviderConfig,
    pub exports: Option<PathBuf>,
}

impl<A: ScriptedApp> Kind for AppSource<A> {
    const NAME: &'static str = A::DEF.name;
    const LABEL: &'static str = A::DEF.label;
    const SETTINGS: &'static [Setting] = A::SETTINGS;
    const SKILLS: &'static [Skill] = A::DEF.skills;

    type Config = AppConfig;

    fn capabilities() -> Vec<CapabilityDef<Self>> {
        (A::DEF.capabilities)()
    }

    fn plan(_: &Settings, host: &HostEnv) -> Plan {
        plan(&A::DEF.app, A::DEF.export_folder.map(|name| host.exports.join(name)), host)
    }

    fn open(config: AppConfig, init: &SourceInit) -> Result<Self, Failure> {
        let scripts = if config.provider.fake {
            (A::DEF.fake)(parse_fixture(A::DEF.fixture)?, &config)
        } else {
            OperationClient::new(init)?
        };
        Ok(Self { scripts, zone: config.provider.zone(), app: A::default() })
    }

    fn open_launcher(init: &LauncherStart) -> Result<Box<dyn Launcher>, Failure> {
        launcher::open(&A::DEF.app, A::DEF.scripts, init)
    }

    fn items(&self, _: &str, context: &Context) -> Result<Vec<Item>, Failure> {
        A::items(self, context)
    }

    fn diagnose(&self, cancel: &Cancel) -> Vec<Finding> {
        let mut diagnosis = DiagnosisSteps(Vec::new());
        (A::DEF.diagnose)(self, &mut diagnosis, cancel);
        diagnosis.0
    }
}

fn plan(app: &MacApp, export_folder: Option<PathBuf>, host: &HostEnv) -> Plan {
    // JSON cannot hold a path that is not UTF-8.
    let exports = export_folder.as_ref().map(|path| path.to_string_lossy().into_owned().into());
    let config = AppConfig { provider: ProviderConfig::new(FAKE_SWITCH, host), exports };
    let mut plan = if config.provider.fake {
        Plan { holds_state: true, ..fake_plan(FAKE_SWITCH, json!(config)) }
    } else {
        let osascript = OsascriptSettings::new(host);
        Plan {
            config: json!(config),
            prerequisites: vec![osascript.prerequisite(app, host)],
            launcher: Some(json!(AppLauncherSettings { osascript, exports: config.exports })),
            ..Plan::default()
        }
    };
    plan.sandbox.write.extend(export_folder.clone());
    Plan { export_folder, ..plan }
}
