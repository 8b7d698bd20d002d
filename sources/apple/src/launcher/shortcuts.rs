//! The `shortcuts` program, run from the launcher. A sandboxed sender could not give it input.

use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::File,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use plexus_kit::{
    operations::{parse_data, parse_settings, unknown_operation},
    prelude::*,
};
use plexus_launch::programs::{self, ProgramEnd, ProgramExt, ProgramOutput};
use tempfile::TempPath;

use crate::shortcuts::messages::*;

/// For a whole listing, however many folders it looks into.
const LIST_TIMEOUT: Duration = Duration::from_secs(60);

pub fn open(init: &LauncherStart) -> Result<Box<dyn Launcher>, Failure> {
    let (settings, scratch) = (parse_settings(init)?, init.scratch.clone());
    Ok(Box::new(ShortcutsLauncher { settings, scratch, inputs_written: AtomicU64::new(0) }))
}

struct ShortcutsLauncher {
    settings: ShortcutsLauncherSettings,
    scratch: PathBuf,
    inputs_written: AtomicU64,
}

impl Launcher for ShortcutsLauncher {
    fn perform(&self, operation: &str, data: &Json, cancel: &Cancel) -> Result<Json, Failure> {
        let deadline = Instant::now() + LIST_TIMEOUT;
        let reply = match operation {
            NAMES => json!(self.list(&["list"], deadline, cancel)?),
            LIBRARY => json!(self.library(deadline, cancel)?),
            RUN => json!(self.run(&parse_data(data)?, cancel)?),
            _ => return Err(unknown_operation()),
        };
        Ok(Json::from(&reply))
    }
}

impl ShortcutsLauncher {
    fn library(&self, deadline: Instant, cancel: &Cancel) -> Result<ShortcutLibrary, Failure> {
        let folders = self.list(&["list", "--folders"], deadline, cancel)?;
        let mut folders_by_name = HashMap::<String, Vec<String>>::new();
        // The program takes the name `none` to mean no folder.
        for folder in folders.iter().filter(|folder| *folder != "none") {
            for name in
                self.list(&["list", &format!("--folder-name={folder}")], deadline, cancel)?
            {
                folders_by_name.entry(name).or_default().push(folder.clone());
            }
        }
        let shortcuts = self.list(&["list"], deadline, cancel)?.into_iter().map(|name| {
            let folder = folders_by_name.get_mut(&name).and_then(Vec::pop);
            Shortcut { name, folder }
        });
        Ok(ShortcutLibrary { shortcuts: shortcuts.collect(), folders })
    }

    fn list(
        &self,
        arguments: &[&str],
        deadline: Instant,
        cancel: &Cancel,
    ) -> Result<Vec<String>, Failure> {
        let ran = self.start(arguments, deadline, cancel)?;
        let (reason, what) = match ran.ending {
            ProgramEnd::Exited(status) if status.success() => {
                let text = String::from_utf8_lossy(&ran.stdout);
                return Ok(text.lines().filter(|l| !l.is_empty()).map(String::from).collect());
            }
            ProgramEnd::Exited(_) => (
                Reason::Upstream,
                format!("failed: {}", self.without_host_paths(ran.stderr.trim())),
            ),
            ProgramEnd::TimedOut => (Reason::Timeout, "got no answer. Is the Mac locked?".into()),
            ProgramEnd::Cancelled => (Reason::Cancelled, "was cancelled.".into()),
            ProgramEnd::TooMuchOutput => (Reason::TooLarge, "printed too much.".into()),
        };
        Err(Failure::new(reason, format!("Listing the shortcuts {what}")))
    }

    fn run(&self, request: &ShortcutRequest, cancel: &Cancel) -> Result<ShortcutRun, Failure> {
        // The worker checks this too, but the launcher does not trust it.
        if !self.settings.real_launch {
            return Err(Failure::new(Reason::PermissionDenied, "Real launch is off."));
        }
        let input = request.input.as_deref().map(|text| self.write_input(text)).transpose();
        let input = input.map_err(|error| {
            Failure::new(Reason::Io, format!("The input could not be saved: {error}. Nothing ran."))
        })?;
        let input_path = input.as_ref().map(|path| path.as_os_str());
        let timeout = request.timeout.min(Duration::from_millis(MAX_RUN_MS as u64));
        let arguments = run_arguments(&request.name, input_path);
        let ran = self.start(&arguments, Instant::now() + timeout, cancel)?;
        let end = match ran.ending {
            ProgramEnd::Exited(status) => match status.code() {
                Some(0) => ShortcutExit::Succeeded,
                Some(exit_code) => {
                    ShortcutExit::Failed { exit_code, stderr: self.without_host_paths(&ran.stderr) }
                }
                None => return Err(outcome_unknown("The `shortcuts` program was killed")),
            },
            ProgramEnd::TimedOut => ShortcutExit::TimedOut,
            ProgramEnd::Cancelled => return Err(outcome_unknown("The call was cancelled")),
            ProgramEnd::TooMuchOutput => {
                return Err(outcome_unknown("The shortcut printed far too much"));
            }
        };
        // More than the worker keeps, so that it can detect truncation, but still within a frame.
        let kept = &ran.stdout[..ran.stdout.len().min(2 * OUTPUT_BYTES)];
        Ok(ShortcutRun { end, output: self.without_host_paths(&String::from_utf8_lossy(kept)) })
    }

    fn start(
        &self,
        arguments: &[impl AsRef<OsStr>],
        deadline: Instant,
        cancel: &Cancel,
    ) -> Result<ProgramOutput, Failure> {
        cancel.check()?;
        let missing = || unavailable(NOT_INSTALLED);
        let mut command = self.settings.program.command().ok_or_else(missing)?;
        command.args(arguments);
        // It hangs on an open standard input, so it gets none.
        programs::run(command, &[], deadline, cancel).map_err(|error| {
            Failure::new(
                Reason::Io,
                format!("The `shortcuts` program is there, but it could not be started: {error}."),
            )
        })
    }

    /// The file is removed when the result is dropped.
    fn write_input(&self, text: &str) -> io::Result<TempPath> {
        let number = self.inputs_written.fetch_add(1, Ordering::Relaxed);
        let input = TempPath::try_from_path(self.scratch.join(format!("input-{number}.txt")))?;
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&input)?;
        file.write_all(text.as_bytes())?;
        Ok(input)
    }

    /// The program may name the input file, or its own copy of that under the home folder.
    fn without_host_paths(&self, text: &str) -> String {
        self.settings
            .program
            .without_home(&text.replace(&format!("{}/", self.scratch.display()), ""))
    }
}

fn outcome_unknown(cause: &str) -> Failure {
    let message = format!("{cause}, and the shortcut may have run. Do not simply run it again.");
    Failure::new(Reason::OutcomeUnknown, message)
}

#[cfg(test)]
mod tests {
    use plexus_kit::program::Program;
    use plexus_protocol::plan::HostEnv;

    use super::*;

    #[test]
    fn the_launcher_runs_nothing_in_record_mode_whatever_the_worker_asks() {
        let request = ShortcutRequest { name: "Any".into(), input: None, timeout: LIST_TIMEOUT };
        let run = |real_launch| {
            let program = Program::at(vec!["/bin/echo".into()], &HostEnv::default());
            let settings = json!(ShortcutsLauncherSettings { program, real_launch });
            let init = LauncherStart {
                exclusions: Default::default(),
                kind: String::new(),
                settings: Json::from(&settings),
                scratch: "/no".into(),
            };
            open(&init).unwrap().perform(RUN, &Json::from(&json!(request)), &Cancel::default())
        };
        assert_eq!(run(false).unwrap_err().reason, Reason::PermissionDenied);
        assert!(run(true).unwrap().parse::<ShortcutRun>().unwrap().output.ends_with("-- Any\n"));
    }
}
