//! What `plexus doctor` tries of a coding source. Nothing here uses the owner's folder, or sends
//! anything to a provider, so it is safe in record mode too.

pub mod mock_model;

use std::{
    fs,
    time::{Duration, Instant},
};

use plexus_kit::{
    fence::{Fence, JailNetwork},
    prelude::*,
};
use plexus_launch::{jail::Jail, network::mock::MockServer, programs::ProgramEnd};
use tempfile::TempDir;

use super::{
    CliLauncher, ERROR_TEXT_BYTES,
    history::RunHistory,
    last_lines,
    login::{LoginError, RunCredentials},
    provider::{ModelAccess, Variables},
    truncate,
};
use crate::messages::CodingLauncherSettings;

const VERSION_TIMEOUT: Duration = Duration::from_secs(45);
const TURN_TIMEOUT: Duration = Duration::from_secs(45);
const MADE_UP_KEY: &str = "made-up-key-of-plexus-doctor";
const MADE_FILE: &str = "made.txt";

impl CliLauncher {
    pub(super) fn diagnose(&self, cancel: &Cancel) -> Vec<Finding> {
        let version = Finding::of("start the CLI in its jail", self.version(cancel));
        let starts = version.ok;
        let mut findings =
            vec![version, Finding::of("find a key or a login", self.account(cancel))];
        let CodingLauncherSettings { read, network, jail_config, .. } = &self.settings;
        let (read, network) = (read.clone(), network.clone());
        let jail = Jail { read, network, environment: self.path_variable(), ..Jail::default() };
        findings.extend(jail.try_out(jail_config, &self.scratch, cancel));
        if starts {
            findings.push(Finding::of("a turn with a mock model", self.mock_turn(cancel)));
        }
        findings
    }

    /// Of the owner's `env`. It may be what finds the CLI's interpreter.
    fn path_variable(&self) -> Variables {
        self.settings.env.clone().into_iter().filter(|(name, _)| name == "PATH").collect()
    }

    fn version(&self, cancel: &Cancel) -> Result<String, Failure> {
        let credentials = RunCredentials { variables: self.path_variable(), ..Default::default() };
        let home = self.home(&credentials)?;
        let jail = self.minimal_jail(home.path(), &["--version"], &credentials)?;
        let jailed = jail.command(&self.settings.jail_config)?;
        let ran = jailed.run(&[], Instant::now() + VERSION_TIMEOUT, cancel)?;
        let printed =
            |text| truncate(self.redactor(&jail, &credentials).redact(text), ERROR_TEXT_BYTES).0;
        let problem = match ran.ending {
            ProgramEnd::Exited(status) if status.success() => {
                if let Some(problem) = (self.adapter.installed_with)(&jail.program).problem {
                    return Err(unavailable(problem));
                }
                return Ok(printed(String::from_utf8_lossy(&ran.stdout).trim()));
            }
            ProgramEnd::Exited(_) => format!("failed: {}", printed(ran.stderr.trim())),
            _ => "did not end.".into(),
        };
        Err(Failure::new(Reason::Upstream, format!("`{} --version` {problem}", self.cli.program)))
    }

    fn account(&self, cancel: &Cancel) -> Result<String, Failure> {
        let CodingLauncherSettings { key, args, real_launch, .. } = &self.settings;
        let found = match self.credentials(cancel) {
            Ok(_) if key.is_some() => "The stored key will be used. It was not tried.",
            Ok(credentials) if credentials.secrets.is_empty() => {
                "The `env` setting names the account."
            }
            Ok(_) => "Your own login will be used. It was not tried.",
            Err(_) if !real_launch => "There is none to use, and record mode needs none.",
            Err(LoginError::Missing) if !args.is_empty() => {
                "There is none, so `args` must choose a provider that needs none."
            }
            Err(error) => return Err(unavailable(error.message(self.cli))),
        };
        Ok(found.into())
    }

    /// A run in an empty folder, whose fence lets it reach only the relay to a mock model.
    fn mock_turn(&self, cancel: &Cancel) -> Result<String, Failure> {
        let not_set_up = |cause: std::io::Error| {
            unavailable(format!("It could not be set up: {}.", cause.kind()))
        };
        let folder = TempDir::with_prefix_in("doctor-", &self.scratch).map_err(not_set_up)?;
        let (model, command) =
            (&self.adapter.mock_model, format!("cat >{MADE_FILE} <<END\nmade\nEND"));
        let server = MockServer::start(move |path, body| model.reply(path, body, &command));
        let server = server.map_err(not_set_up)?;
        let (mut env, args) = (model.settings)(&server.url);
        env.extend(self.path_variable());
        let settings = CodingLauncherSettings {
            folder: folder.path().canonicalize().map_err(not_set_up)?,
            key: Some(MADE_UP_KEY.into()),
            env,
            args,
            network: JailNetwork::Fenced(Fence::default()),
            ..self.settings.clone()
        };
        let history =
            RunHistory::new(settings.folder.clone(), settings.history.clone(), self.cli.label);
        Self { settings, history, scratch: self.scratch.clone(), ..*self }.run_turn(cancel)
    }

    fn run_turn(&self, cancel: &Cancel) -> Result<String, Failure> {
        let CodingLauncherSettings { folder, jail_config, .. } = &self.settings;
        let credentials = self.credentials(cancel).unwrap_or_default();
        let access = ModelAccess::open(&self.settings, self.adapter, credentials)?;
        let home = self.home(&access.credentials)?;
        let jail = self.run_jail(&home, folder.clone(), &access)?;
        let input = format!("{}Make a file.", self.adapter.prompt_prefix);
        let jailed = jail.command(jail_config)?.unreported();
        let ran = jailed.run(input.as_bytes(), Instant::now() + TURN_TIMEOUT, cancel)?;
        let parsed = (self.adapter.parse_output)(&ran, &input);
        let is_made = |file: fs::Metadata| file.is_file() && file.len() > 0;
        let problem = match ran.ending {
            ProgramEnd::Exited(status) if !status.success() || parsed.failed => "It failed.",
            ProgramEnd::Exited(_)
                if !folder.join(MADE_FILE).symlink_metadata().is_ok_and(is_made) =>
            {
                "The model's command made no file."
            }
            ProgramEnd::Exited(_) if parsed.text != mock_model::ANSWER => {
                "It did not give the model's answer."
            }
            ProgramEnd::Exited(_) => return Ok("It ran the model's command, and answered.".into()),
            _ => "It did not end.",
        };
        let printed =
            self.redactor(&jail, &access.credentials).redact(&last_lines(&parsed.error_text));
        let printed = truncate(printed, ERROR_TEXT_BYTES).0;
        Err(Failure::new(Reason::Upstream, format!("{problem} {printed}").trim_end()))
    }
}
