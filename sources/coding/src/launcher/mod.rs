//! Runs the CLI in its jail. From the worker it accepts only a prompt, a folder inside the source's
//! own, a timeout that it caps, paths to hide, and requests about the history.

mod adapter;
mod claude_code;
mod codex;
mod codex_log;
mod diagnosis;
mod folder_lock;
mod history;
mod home;
mod login;
mod provider;
mod redact;
mod snapshot;
#[cfg(test)]
mod tests;

use std::{
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use plexus_kit::{
    exclude::{FileFilter, FileRoot},
    operations::{parse_data, parse_settings, unknown_operation},
    prelude::*,
};
use plexus_launch::{
    jail::{
        Jail, autorun_files,
        exposure::{self, ExposureWatch},
    },
    programs::{ProgramEnd, ProgramExt},
};
use plexus_protocol::{call::CallConstraints, exclusion::Exclusions};
use plexus_source_files::{DotNames, PathTarget, RootFolder};

pub use self::{adapter::CliAdapter, claude_code::CLAUDE_CODE, codex::CODEX};
use self::{
    folder_lock::FolderLock,
    history::RunHistory,
    home::{TEMP_FOLDER, TempHome},
    login::{LoginError, RunCredentials},
    provider::ModelAccess,
    redact::Redactor,
    snapshot::FolderSnapshot,
};
use crate::messages::{
    CliInfo, CliRunEnd, CliRunReport, CliRunRequest, CodingLauncherSettings, DIAGNOSE, HISTORY,
    MAX_RUN_MS, OUTLOOK, OUTPUT_BYTES, RUN,
};

const ERROR_TEXT_BYTES: usize = 2000;
const EXPOSURE_CHECK: Duration = Duration::from_millis(100);
const EXPOSED: &str = "It was stopped part-way, because its folder was changed from outside. Look at the folder before you run it again.";

struct CliLauncher {
    settings: CodingLauncherSettings,
    history: RunHistory,
    scratch: PathBuf,
    cli: &'static CliInfo,
    adapter: &'static CliAdapter,
}

pub fn open(
    init: &LauncherStart,
    cli: &'static CliInfo,
    adapter: &'static CliAdapter,
) -> Result<Box<dyn Launcher>, Failure> {
    let mut settings: CodingLauncherSettings = parse_settings(init)?;
    // The gateway's `PATH` may lead into the folder, as under npm or direnv.
    settings.jail_config.tool.avoid(&settings.folder);
    settings.login_location.security.avoid(&settings.folder);
    let history = RunHistory::new(settings.folder.clone(), settings.history.clone(), cli.label);
    Ok(Box::new(CliLauncher { settings, history, scratch: init.scratch.clone(), cli, adapter }))
}

impl Launcher for CliLauncher {
    fn perform(&self, operation: &str, data: &Json, cancel: &Cancel) -> Result<Json, Failure> {
        let reply = match operation {
            RUN => json!(self.run(&parse_data(data)?, cancel)?),
            OUTLOOK => json!(self.history.outlook(&parse_data(data)?, cancel)?),
            HISTORY => return self.history.serve(&parse_data(data)?, cancel),
            DIAGNOSE => json!(self.diagnose(cancel)),
            _ => return Err(unknown_operation()),
        };
        Ok(Json::from(&reply))
    }
}

impl CliLauncher {
    fn run(&self, request: &CliRunRequest, cancel: &Cancel) -> Result<CliRunReport, Failure> {
        let CodingLauncherSettings { folder, jail_config, real_launch, .. } = &self.settings;
        // The worker has checked this too, but the launcher does not trust it.
        if !real_launch {
            return Err(Failure::new(Reason::PermissionDenied, "Real launch is off."));
        }
        let timeout = request.timeout.min(Duration::from_millis(MAX_RUN_MS as u64));
        let _lock = FolderLock::acquire(folder, Instant::now() + timeout, cancel)?;
        // The wait for the lock may have been long.
        require_in_place(&request.exclusions)?;
        // A jail cannot hide a tag.
        let exclusions = Exclusions { tags: Vec::new(), ..request.exclusions.clone() };
        let cwd = folder_inside(folder, &request.cwd, &exclusions)?;
        let mut kept =
            self.history.begin((&request.intent, &exclusions), request.required, cancel)?;
        // So may the copying.
        require_in_place(&request.exclusions)?;
        // Some providers need no login, so a missing one is only mentioned if the run fails.
        let credentials = self.credentials(cancel);
        let login_error = credentials.as_ref().err().copied();
        let access =
            ModelAccess::open(&self.settings, self.adapter, credentials.unwrap_or_default())?;
        let home = self.home(&access.credentials)?;
        let jail = self
            .run_jail(&home, cwd, &access)?
            .excluding(&exclusions)
            .with_git_identity(jail_config);
        let (jailed, before) = (jail.command(jail_config)?, FolderSnapshot::of(folder));
        let (command_line, refusals) = (jailed.command_line.clone(), jailed.refusals.clone());
        cancel.check()?;
        let input = format!("{}{}", self.adapter.prompt_prefix, request.prompt);
        let (ran, was_exposed) = unless_exposed(ExposureWatch::of(&jail), cancel, |stop| {
            jailed.run(input.as_bytes(), Instant::now() + timeout, stop)
        });
        let (ran, kept) = (ran?, kept.as_mut().and_then(|run| run.finish()));
        // The owner may have changed an excluded file meanwhile.
        let filter = FileFilter::new(&exclusions, FileRoot { path: Some(folder), is_vault: false });
        let changes = before.diff(&FolderSnapshot::of(folder), |path| filter.hides_path(path));

        let parsed = (self.adapter.parse_output)(&ran, &input);
        let redactor = self.redactor(&jail, &access.credentials);
        let (output, truncated) = truncate(redactor.redact(&parsed.text), OUTPUT_BYTES);
        // It may have read the file in its last moments.
        let output = if was_exposed { String::new() } else { output };
        let end = match ran.ending {
            _ if was_exposed => CliRunEnd::Failed { exit_code: None, error_text: EXPOSED.into() },
            ProgramEnd::Exited(status) if status.success() && !parsed.failed => {
                CliRunEnd::Succeeded
            }
            ProgramEnd::Exited(status) => {
                let printed =
                    truncate(redactor.redact(&last_lines(&parsed.error_text)), ERROR_TEXT_BYTES).0;
                let hint = login_error.map(|error| error.message(self.cli)).unwrap_or_default();
                CliRunEnd::Failed {
                    exit_code: status.code(),
                    error_text: format!("{printed}\n{hint}"),
                }
            }
            ProgramEnd::TimedOut => CliRunEnd::TimedOut,
            ProgramEnd::Cancelled => CliRunEnd::Cancelled,
            ProgramEnd::TooMuchOutput => CliRunEnd::TooMuchOutput,
        };
        let folder = jail.cwd.display().to_string();
        // A host's name could carry what it read, too.
        let refused = refusals.within(Duration::MAX).filter(|_| !was_exposed);
        let refused = refused.map(|text| redactor.redact(&text));
        Ok(CliRunReport {
            end,
            output,
            truncated,
            changes,
            kept,
            refused,
            folder,
            jail: command_line,
        })
    }

    fn run_jail(
        &self,
        home: &TempHome,
        cwd: PathBuf,
        access: &ModelAccess,
    ) -> Result<Jail, Failure> {
        let CodingLauncherSettings { folder, read, login_location, .. } = &self.settings;
        let CliAdapter { leading_args, trailing_args, login_file, .. } = self.adapter;
        let instructions = (self.adapter.instruction_args)(folder, &cwd);
        let chosen = access.args.iter().chain(&instructions).map(String::as_str);
        let arguments =
            leading_args.iter().copied().chain(chosen).chain(trailing_args.iter().copied());
        let jail =
            self.minimal_jail(home.path(), &Vec::from_iter(arguments), &access.credentials)?;
        login_location.home.iter().for_each(|own| home.link(read, own, self.cli.config_folder));
        Ok(Jail {
            cwd,
            read: [&jail.read[..], read].concat(),
            write: vec![folder.clone()],
            protected: autorun_files::existing(folder),
            hidden: login_location.folder.iter().map(|config| config.join(login_file)).collect(),
            network: access.network.clone(),
            ..jail
        })
    }

    fn credentials(&self, cancel: &Cancel) -> Result<RunCredentials, LoginError> {
        let CodingLauncherSettings { key, env, login_location, .. } = &self.settings;
        match key {
            Some(key) => Ok(RunCredentials::in_variables((self.adapter.key_variables)(key), key)),
            None if self.adapter.account_variables.iter().any(|name| env.contains_key(*name)) => {
                Ok(RunCredentials::default())
            }
            None => (self.adapter.read_login)(login_location, cancel),
        }
    }

    fn home(&self, credentials: &RunCredentials) -> Result<TempHome, Failure> {
        TempHome::new(&self.scratch, self.cli.config_folder, credentials).map_err(|error| {
            let message =
                format!("The run's home could not be made: {}. Nothing ran.", error.kind());
            Failure::new(Reason::Io, message)
        })
    }

    fn minimal_jail(
        &self,
        home: &Path,
        arguments: &[&str],
        credentials: &RunCredentials,
    ) -> Result<Jail, Failure> {
        let missing = || unavailable(self.cli.not_installed());
        let fixed = self.adapter.variables.iter().map(|&(name, value)| (name.into(), value.into()));
        let temp_folder = home.join(TEMP_FOLDER).display().to_string();
        let fixed = fixed.chain([(self.adapter.temp_variable.into(), temp_folder)]);
        let mut chosen = credentials.variables.clone();
        chosen.remove(self.cli.config_variable);
        let program =
            PathBuf::from(self.settings.program.command().ok_or_else(missing)?.get_program());
        Ok(Jail {
            read: (self.adapter.installed_with)(&program).files,
            program,
            args: arguments.iter().map(Into::into).collect(),
            cwd: home.into(),
            home: home.into(),
            environment: fixed.chain(chosen).collect(),
            ..Jail::default()
        })
    }

    fn redactor(&self, jail: &Jail, credentials: &RunCredentials) -> Redactor {
        let mut folders = vec![(self.settings.folder.as_path(), "."), (&jail.home, "~")];
        folders.extend(self.settings.login_location.home.as_deref().map(|home| (home, "~")));
        Redactor::new(&folders, &jail.environment, &credentials.secrets)
    }
}

/// If something excluded has moved, the gateway follows the rename and asks again.
fn require_in_place(exclusions: &Exclusions) -> Result<(), Failure> {
    if !exposure::are_in_place(exclusions) {
        return Err(Failure::new(Reason::ExclusionsChanged, "The folder has changed."));
    }
    Ok(())
}

/// Cancels `run` as soon as the jail fails to hide something, and says whether it did fail.
fn unless_exposed<T>(
    mut watch: ExposureWatch,
    cancel: &Cancel,
    run: impl FnOnce(&Cancel) -> T,
) -> (T, bool) {
    let stop = Cancel::default();
    let _linked = cancel.on_cancel({
        let stop = stop.clone();
        move || stop.set()
    });
    thread::scope(|scope| {
        let watching = scope.spawn(|| {
            loop {
                let (has_ended, is_exposed) =
                    (stop.sleep(EXPOSURE_CHECK).is_err(), watch.is_exposed());
                if has_ended || is_exposed {
                    stop.set();
                    return is_exposed;
                }
            }
        });
        let result = run(&stop);
        stop.set();
        (result, watching.join().unwrap_or(true))
    })
}

/// Where `cwd` leads, with symlinks resolved, if that is a folder inside `top`.
fn folder_inside(
    top: &Path,
    cwd: &RelativePath,
    exclusions: &Exclusions,
) -> Result<PathBuf, Failure> {
    let bounds = CallConstraints { exclusions: exclusions.clone(), ..CallConstraints::default() };
    let root = RootFolder::new(top.into(), DotNames::Shown);
    let tree = root.open_within(&bounds)?;
    let resolved = tree.resolve(cwd).map_err(|error| refused("cwd", error.at(cwd)))?;
    let (reason, problem) = match resolved.target {
        PathTarget::Folder if !resolved.is_excluded => {
            return Ok(top.iter().chain(Path::new(resolved.path.as_str())).collect());
        }
        PathTarget::Folder | PathTarget::Missing(_) => {
            (Reason::NotFound, "There is no such folder. Nothing ran.")
        }
        _ => (Reason::WrongKind, "It is not a folder. Nothing ran."),
    };
    Err(refused("cwd", Failure::new(reason, problem)))
}

/// The last lines of what a program printed, which say why it failed.
fn last_lines(text: &str) -> String {
    let mut lines = Vec::from_iter(text.lines().rev().filter(|l| !l.trim().is_empty()).take(5));
    lines.reverse();
    lines.join("\n")
}

fn truncate(mut text: String, bytes: usize) -> (String, bool) {
    let is_long = text.len() > bytes;
    text.truncate(text.floor_char_boundary(bytes));
    (text, is_long)
}
