//! One run of an installer in a jail that can write only the new folder and a home of its own.

use std::{
    collections::VecDeque,
    fs,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError, SyncSender},
    thread,
    time::{Duration, Instant},
};

use plexus_kit::{
    fence::{Fence, JailNetwork},
    program::Program,
};
use plexus_launch::{
    jail::Jail,
    programs::{ProgramExt, wait_timeout},
};
use plexus_protocol::{
    install::{InstallEvent, InstallStart},
    origin::OriginPattern,
};

use super::owner_settings::OwnerSettings;
use crate::{
    launcher::server::prefer_on_path, messages::InstallerSettings, package::without_logins,
};

const TIME_LIMIT: Duration = Duration::from_hours(1);
/// The least time between two lines of an installer's output that are shown.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);
const LINE_BYTES: u64 = 2000;
const REPORTED_LINES: usize = 14;

pub struct Installation {
    pub settings: InstallerSettings,
    pub folder: PathBuf,
    scratch: PathBuf,
    events: SyncSender<InstallEvent>,
    deadline: Instant,
}

pub struct Step<'a> {
    pub program: &'a Path,
    pub args: Vec<String>,
    /// More programs that it may run.
    pub tools: &'a [PathBuf],
    pub owner: &'a OwnerSettings,
    /// Rewrites a line of output for the owner, or leaves it out.
    pub describe: fn(&str) -> Option<String>,
}

impl Installation {
    pub fn new(
        InstallStart { install_into, installer }: InstallStart<InstallerSettings>,
        scratch: PathBuf,
        events: SyncSender<InstallEvent>,
    ) -> Self {
        let deadline = Instant::now() + TIME_LIMIT;
        Self { settings: installer, folder: install_into, scratch, events, deadline }
    }

    pub fn say(&self, line: impl Into<String>) {
        let _ = self.events.send(InstallEvent::Progress(line.into()));
    }

    /// Each step gets a new home, so none finds the settings, cache or logs of another.
    pub fn run(&self, Step { program, args, tools, owner, describe }: Step) -> Result<(), String> {
        let home = tempfile::tempdir_in(&self.scratch).map_err(cannot_write)?;
        for (name, text) in &owner.files {
            let path = home.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path)).map_err(cannot_write)?;
            fs::write(path, text).map_err(cannot_write)?;
        }
        let mut environment = owner.variables.clone();
        let in_home = |(name, file): &(&str, &str)| {
            ((*name).to_owned(), home.path().join(file).display().to_string())
        };
        environment.extend(owner.paths_in_home.iter().map(in_home));
        prefer_on_path(tools, &mut environment, &self.settings.jail);
        let network = self.network(owner, &args);
        let jail = Jail {
            program: program.into(),
            args: args.into_iter().map(Into::into).collect(),
            cwd: home.path().into(),
            home: home.path().into(),
            read: owner.read.clone(),
            write: vec![self.folder.clone()],
            own_folder: Some(self.settings.own_folder.0.clone()),
            tools: tools.into(),
            network,
            environment,
            ..Jail::default()
        };
        let command = jail.command(&self.settings.jail).map_err(|failure| failure.message)?;
        let refusals = command.refusals.clone();
        let mut running = command.spawn().map_err(|failure| failure.message)?;
        drop(running.child.stdin.take());
        let (sender, lines) = mpsc::sync_channel(REPORTED_LINES);
        forward_lines(running.child.stdout.take(), sender.clone());
        forward_lines(running.child.stderr.take(), sender);
        let (mut tail, mut shown_at) = (VecDeque::new(), None::<Instant>);
        while Instant::now() < self.deadline {
            let line = match lines.recv_timeout(PROGRESS_INTERVAL) {
                Ok(line) => describe(&without_logins(&line)),
                // On macOS, what the installer left running would hold the pipes open.
                Err(RecvTimeoutError::Timeout) if matches!(running.child.try_wait(), Ok(None)) => {
                    continue;
                }
                Err(_) => break,
            };
            let Some(line) = line.filter(|line| !line.trim().is_empty()) else { continue };
            if shown_at.is_none_or(|at| at.elapsed() >= PROGRESS_INTERVAL) {
                shown_at = Some(Instant::now());
                self.say(format!("  {}", line.trim()));
            }
            tail.push_back(line);
            tail.drain(..tail.len().saturating_sub(REPORTED_LINES));
        }
        let left = self.deadline.saturating_duration_since(Instant::now());
        let name = program.file_name().unwrap_or_default().display();
        let ending = match wait_timeout(&mut running.child, left) {
            Some(status) if status.success() => return Ok(()),
            Some(_) => "failed",
            None => "did not finish within an hour",
        };
        let refused = refusals.within(TIME_LIMIT).map(|it| format!(" {it}")).unwrap_or_default();
        Err(format!("`{name}` {ending}.{refused} Its output ends:\n{}", Vec::from(tail).join("\n")))
    }

    /// What the server gets, every public address, and the servers that the owner's settings name.
    fn network(&self, owner: &OwnerSettings, args: &[String]) -> JailNetwork {
        match &self.settings.network {
            // A fence's proxy cannot pass connections on to another.
            JailNetwork::Fenced(fence) if !owner.has_proxy() => {
                let servers =
                    owner.urls(args).filter_map(|url| OriginPattern::of_url(url.as_str()));
                JailNetwork::Fenced(Fence {
                    any_public: true,
                    servers: servers.collect(),
                    ..fence.clone()
                })
            }
            _ => JailNetwork::Open,
        }
    }
}

fn forward_lines(pipe: Option<impl Read + Send + 'static>, lines: SyncSender<String>) {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return };
    thread::spawn(move || {
        let mut line = Vec::new();
        while let Ok(1..) = pipe.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line)
            && lines.send(String::from_utf8_lossy(&line).trim_end().to_owned()).is_ok()
        {
            line.clear();
        }
    });
}

pub fn find(program: &Program, name: &str, remedy: &str) -> Result<PathBuf, String> {
    let missing = || format!("It needs `{name}`, which is not on the gateway's PATH. {remedy}");
    program.command().map(|command| command.get_program().into()).ok_or_else(missing)
}

pub fn cannot_write(cause: io::Error) -> String {
    format!("A file cannot be written: {cause}.")
}

/// The names in a folder that a package may have written. A symlink in its place has none.
pub fn names_in(folder: &Path) -> Vec<String> {
    let is_real = folder.canonicalize().is_ok_and(|real| real == folder);
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().filter(|_| is_real);
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}
