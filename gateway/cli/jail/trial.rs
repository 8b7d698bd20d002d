//! The trial of a jail, for `plexus doctor`. [`inside`] runs in the jail.

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    path::Path,
    process::ExitCode,
    time::Instant,
};

use plexus_kit::{failures::unavailable, jail_config::JailConfig, program::Program};
pub use plexus_launch::jail::trial::ARGUMENT;
use plexus_launch::{
    jail::trial::{self, TrialTargets},
    programs::{self, ProgramExt},
};
use plexus_protocol::{call::Finding, cancel::Cancel};

use crate::prelude::*;

/// Runs the real `plexus run`, with a project and a home that are thrown away, and as no agent.
/// The error is the cure for a machine that cannot make jails.
pub fn of_plexus_run(state_folder: &Path) -> Result<Vec<Finding>, &'static str> {
    let host = environment::host();
    JailConfig::of(&host).tool.command().ok_or(JailConfig::TOOL_MISSING)?;
    let run = || {
        let targets = TrialTargets::new(&env::temp_dir(), state_folder)?;
        let missing = || unavailable("This binary cannot be found.");
        let binary = env::current_exe().map_err(|_| missing())?;
        let mut command = Program::at(vec![binary.clone()], &host).command().ok_or_else(missing)?;
        command.envs(&host.variables).env_remove("PLEXUS_AGENT_ID").env_remove("PLEXUS_PAT");
        command.env("PLEXUS_HOME", state_folder).env("PLEXUS_AGENT_HOME", targets.home());
        command.current_dir(targets.project());
        command.args(["run", "--"]).arg(binary).args(targets.arguments(true));
        programs::run(command, &[], Instant::now() + trial::TIMEOUT, &Cancel::default())
            .map_err(|cause| unavailable(format!("`plexus run` did not start: {cause}.")))
    };
    let ran = run();
    match ran.as_ref().ok().and_then(trial::missing_support) {
        Some(cure) => Err(cure),
        None => Ok(trial::findings(ran)),
    }
}

/// Prints the findings as JSON.
pub fn inside(targets: &OsString) -> ExitCode {
    let Ok(targets) = serde_json::from_slice(targets.as_encoded_bytes()) else {
        let _ = writeln!(io::stderr(), "The trial's targets are malformed.");
        return ExitCode::FAILURE;
    };
    let attempts = plexus_worker::probe_jail(&targets, Path::new("."));
    let findings = json!(trial::inside::findings(&attempts, targets.port));
    writeln!(io::stdout(), "{findings}").map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
