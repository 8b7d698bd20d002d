//! Claude Code and Codex as sources. Each has one capability, which runs a prompt headless in a
//! jail around one folder. Until the owner turns on Real launch, a run is only recorded.

#![forbid(unsafe_code)]

mod capability;
mod launcher;
mod messages;
mod plan;
mod undo_terms;

use std::marker::PhantomData;

use plexus_kit::prelude::*;
use plexus_protocol::source::Fallback;

use self::{
    launcher::CliAdapter,
    messages::{CliInfo, CodingConfig, DIAGNOSE, HISTORY},
};

pub static KINDS: &[RegistryEntry] =
    &[RegistryEntry::of::<Coding<ClaudeCode>>(), RegistryEntry::of::<Coding<Codex>>()];

/// How one CLI differs from the others.
pub trait CodingCli: Send + Sync + 'static {
    const INFO: &'static CliInfo;
    /// Used only in the launcher.
    const ADAPTER: &'static CliAdapter;
    /// The variable that turns on Real launch.
    const LAUNCH_VARIABLE: &'static str;
    const RUN_LABEL: &'static str;
    const RUN_DESCRIPTION: &'static str;
    const SKILL_LABEL: &'static str;
}

pub struct ClaudeCode;

impl CodingCli for ClaudeCode {
    const INFO: &'static CliInfo = &CliInfo {
        name: "claudecode",
        label: "Claude Code",
        program: "claude",
        package: "@anthropic-ai/claude-code",
        config_variable: "CLAUDE_CONFIG_DIR",
        config_folder: ".claude",
    };
    const ADAPTER: &'static CliAdapter = &launcher::CLAUDE_CODE;
    const LAUNCH_VARIABLE: &'static str = "PLEXUS_CC_HEADLESS_LAUNCH";
    const RUN_LABEL: &'static str = "Run Claude Code";
    const RUN_DESCRIPTION: &'static str = "Gives a coding task to Claude Code, which works on it alone in a jail around the \
         workspace folder, and returns its last message and the files that changed. Use it to \
         build, change or test code there. It can take minutes, may change or delete any file in \
         the folder, and uses the owner's account. Unless the owner has turned on Real launch, \
         the call is only recorded and `launched` is false.";
    const SKILL_LABEL: &'static str = "How to give Claude Code a task";
}

pub struct Codex;

impl CodingCli for Codex {
    const INFO: &'static CliInfo = &CliInfo {
        name: "codex",
        label: "Codex",
        program: "codex",
        package: "@openai/codex",
        config_variable: "CODEX_HOME",
        config_folder: ".codex",
    };
    const ADAPTER: &'static CliAdapter = &launcher::CODEX;
    const LAUNCH_VARIABLE: &'static str = "PLEXUS_CODEX_HEADLESS_LAUNCH";
    const RUN_LABEL: &'static str = "Run Codex";
    const RUN_DESCRIPTION: &'static str = "Gives a coding task to Codex, which works on it alone in a jail around the workspace \
         folder, and returns its last message and the files that changed. Use it to build, change \
         or test code there. It can take minutes, may change or delete any file in the folder, \
         and uses the owner's account. Unless the owner has turned on Real launch, the call is \
         only recorded and `launched` is false.";
    const SKILL_LABEL: &'static str = "How to give Codex a task";
}

pub struct Coding<C> {
    /// Absent for the fake.
    launcher: Option<OperationClient>,
    real_launch: bool,
    network: String,
    cli: PhantomData<C>,
}

impl<C> Coding<C> {
    fn launcher(&self) -> Result<&OperationClient, Failure> {
        self.launcher.as_ref().ok_or_else(|| internal("The source has no launcher."))
    }
}

impl<C: CodingCli> Kind for Coding<C> {
    const NAME: &'static str = C::INFO.name;
    const LABEL: &'static str = C::INFO.label;
    const SETTINGS: &'static [Setting] = &plan::settings(C::LAUNCH_VARIABLE);
    const FALLBACKS: &'static [Fallback] = &[plan::FOLDER_FALLBACK];
    const SKILLS: &'static [Skill] = &[Skill {
        name: "how-to-use",
        label: C::SKILL_LABEL,
        describe: "How to word a task, wait for it, and tell what was really done.",
        markdown: include_str!("how-to-use.md"),
    }];

    type Config = CodingConfig;

    fn capabilities() -> Vec<CapabilityDef<Self>> {
        vec![capability::definition()]
    }

    fn plan(settings: &Settings, host: &HostEnv) -> Plan {
        plan::plan(C::INFO, settings, host)
    }

    fn open(
        CodingConfig { real_launch, network }: CodingConfig,
        init: &SourceInit,
    ) -> Result<Self, Failure> {
        let launcher = init.launcher.clone().map(OperationClient);
        Ok(Self { launcher, real_launch, network, cli: PhantomData })
    }

    fn open_launcher(init: &LauncherStart) -> Result<Box<dyn Launcher>, Failure> {
        launcher::open(init, C::INFO, C::ADAPTER)
    }

    fn history(&self, request: &HistoryRequest, cancel: &Cancel) -> Result<Json, Failure> {
        Ok(Json::from(&self.launcher()?.call::<Value>(HISTORY, request, cancel)?))
    }

    fn diagnose(&self, cancel: &Cancel) -> Vec<Finding> {
        let Some(launcher) = &self.launcher else { return Vec::new() };
        launcher
            .call(DIAGNOSE, (), cancel)
            .unwrap_or_else(|failure| vec![Finding::of("ask the launcher", Err(failure))])
    }
}
