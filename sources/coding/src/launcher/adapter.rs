//! How one CLI is started and signed in, and how its output is read.

use std::path::{Path, PathBuf};

use plexus_launch::programs::ProgramOutput;
use plexus_protocol::cancel::Cancel;

use super::{
    diagnosis::mock_model::MockModel,
    login::{LoginError, RunCredentials},
    provider::{ModelAccess, Provider},
};
use crate::messages::LoginLocation;

pub struct CliAdapter {
    /// Set for every run, unless the owner's `env` overrides them.
    pub variables: &'static [(&'static str, &'static str)],
    /// The variable that moves the CLI's temporary files. It is pointed into the run's home.
    pub temp_variable: &'static str,
    /// If the owner's `env` has one of these, the owner's login is not used.
    pub account_variables: &'static [&'static str],
    /// The owner's `args` go between these two. The prompt is never an argument.
    pub leading_args: &'static [&'static str],
    pub trailing_args: &'static [&'static str],
    /// Written to the standard input before the prompt.
    pub prompt_prefix: &'static str,
    /// The variables that carry a stored key.
    pub key_variables: fn(key: &str) -> &'static [&'static str],
    /// Reads the part of the owner's login that a run may have.
    pub read_login: fn(&LoginLocation, &Cancel) -> Result<RunCredentials, LoginError>,
    /// The file of the config folder that holds the login. No jail shows it.
    pub login_file: &'static str,
    /// A key in one of these is relayed, or else withheld from the run.
    pub api_key_variables: &'static [&'static str],
    /// A subscription's token in one of these is withheld, unless the run signs in with it.
    pub login_variables: &'static [&'static str],
    pub provider: fn(&RunCredentials, args: &[String]) -> Provider,
    /// The paths under the provider's URL that the relay serves.
    pub inference_routes: &'static [&'static str],
    pub use_relay: fn(&Provider, url: &str, &mut ModelAccess),
    /// The arguments that make it read the instructions in the folders from the top down to `cwd`.
    pub instruction_args: fn(top: &Path, cwd: &Path) -> Vec<String>,
    pub installed_with: fn(program: &Path) -> Installation,
    pub parse_output: fn(&ProgramOutput, input: &str) -> CliOutput,
    pub mock_model: MockModel,
}

pub struct CliOutput {
    pub text: String,
    /// The CLI reported a failure, whatever its exit status.
    pub failed: bool,
    /// What to show if the run turns out to have failed.
    pub error_text: String,
}

#[derive(Default)]
pub struct Installation {
    /// The files around the program that it needs.
    pub files: Vec<PathBuf>,
    /// Says which of them is missing.
    pub problem: Option<&'static str>,
}
