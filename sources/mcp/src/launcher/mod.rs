//! Runs the server in its jail, and relays bytes to and from it. This process is unconfined, so it
//! parses none of them.

pub mod import;
mod install;
mod missing;
mod server;

use std::{
    fs::File,
    io::{Read, Write},
    path::PathBuf,
    process::{ChildStderr, ChildStdin, ChildStdout},
    sync::OnceLock,
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use plexus_kit::{
    jail_config::JailConfig,
    operations::{parse_data, parse_settings, unknown_operation},
    prelude::*,
};
use plexus_launch::{
    jail::{Jail, JailedChild, autorun_files, exposure::ExposureWatch},
    network::refusals::Refusals,
    programs::wait_timeout,
};
use plexus_protocol::{
    cancel::Monitor,
    limits::{KIB, SECRET_BYTES},
    mask,
};

use crate::{
    messages::{McpLauncherSettings, RECEIVE, REFUSED, SEND, STOP, TRY_JAIL},
    read_only,
};

const CHUNK_BYTES: usize = 64 * KIB;
/// Together with the cause, this fits in what the gateway keeps of a worker's error output.
const REPORTED_BYTES: usize = 700;
/// More than is reported, so that a secret that straddles the cut is whole and can be masked.
const KEPT_BYTES: usize = REPORTED_BYTES + SECRET_BYTES;
/// How long a server has to exit by itself once its input is closed.
const EXIT_TIMEOUT: Duration = Duration::from_millis(300);
/// A host that was refused this shortly before a server ended may be why it did.
const REFUSED_BEFORE_EXIT: Duration = Duration::from_secs(60);
const STDERR_THROTTLE: Duration = Duration::from_millis(2);
const EXPOSED: &str = "It was stopped, because its folder was changed from outside.";

struct StdioRelay {
    stdin: Mutex<Option<ChildStdin>>,
    stdout: Mutex<ChildStdout>,
    server: Mutex<Option<JailedChild>>,
    /// `None` once the jail has failed to hide something. Nothing is relayed after that.
    watch: Mutex<Option<ExposureWatch>>,
    stderr: Monitor<StderrTail>,
    secrets: Vec<String>,
    refusals: Refusals,
    exit_report: OnceLock<String>,
    jail: (Jail, JailConfig),
    scratch: PathBuf,
    _package_lock: Option<File>,
}

#[derive(Default)]
struct StderrTail {
    bytes: Vec<u8>,
    is_closed: bool,
}

pub fn open(init: &LauncherStart) -> Result<Box<dyn Launcher>, Failure> {
    if let Ok(start) = init.settings.parse() {
        return Ok(install::open(start, init));
    }
    let mut settings: McpLauncherSettings = parse_settings(init)?;
    let (jail, package_lock) = server::jail_for(&mut settings)?;
    let folders = settings.read.iter().chain(&settings.write);
    let jail = Jail {
        protected: folders.flat_map(|folder| autorun_files::existing(folder)).collect(),
        network: settings.network,
        ..jail
    }
    .excluding(&init.exclusions)
    .with_git_identity(&settings.jail);
    let watch = ExposureWatch::of(&jail);
    let command = jail.command(&settings.jail)?;
    let (refusals, mut server) = (command.refusals.clone(), command.spawn()?);
    let pipes = server.child.stdout.take().zip(server.child.stderr.take());
    let (stdout, stderr) = pipes.ok_or_else(|| internal("The server has no pipes."))?;
    let tail = Monitor::<StderrTail>::default();
    let writer = tail.clone();
    thread::spawn(move || keep_tail(stderr, &writer));
    Ok(Box::new(StdioRelay {
        stdin: Mutex::new(server.child.stdin.take()),
        stdout: Mutex::new(stdout),
        server: Mutex::new(Some(server)),
        watch: Mutex::new(Some(watch)),
        stderr: tail,
        secrets: settings.secrets,
        refusals,
        exit_report: OnceLock::new(),
        jail: (jail, settings.jail),
        scratch: init.scratch.clone(),
        _package_lock: package_lock,
    }))
}

impl Launcher for StdioRelay {
    fn perform(&self, operation: &str, data: &Json, cancel: &Cancel) -> Result<Json, Failure> {
        match operation {
            SEND if self.is_exposed() => Err(Failure::new(Reason::Io, EXPOSED)),
            SEND => match self.stdin.lock().as_mut().map(|stdin| stdin.write_all(&data.0)) {
                Some(Ok(())) => Ok(Json(Vec::new())),
                _ => Err(Failure::new(Reason::Io, "The server takes no more input.")),
            },
            RECEIVE => {
                let mut chunk = vec![0; CHUNK_BYTES];
                let count = self.stdout.lock().read(&mut chunk).unwrap_or(0);
                chunk.truncate(if self.is_exposed() { 0 } else { count });
                Ok(Json(chunk))
            }
            REFUSED => Ok(Json(self.refusals.within(parse_data(data)?).unwrap_or_default().into())),
            TRY_JAIL => {
                let (jail, config) = &self.jail;
                Ok(Json::from(&json!(jail.try_out(config, &self.scratch, cancel))))
            }
            STOP => Ok(Json(self.exit_report.get_or_init(|| self.stop()).clone().into())),
            _ => Err(unknown_operation()),
        }
    }
}

impl StdioRelay {
    /// If so, it ends the server, and the next one gets a new jail.
    fn is_exposed(&self) -> bool {
        let mut watch = self.watch.lock();
        if watch.take_if(ExposureWatch::is_exposed).is_some() {
            drop(self.server.lock().take());
        }
        watch.is_none()
    }

    fn stop(&self) -> String {
        let Some(mut server) = self.server.lock().take() else { return EXPOSED.into() };
        // The lock is held by any write that is blocked because the server does not read.
        drop(self.stdin.try_lock().map(|mut stdin| stdin.take()));
        let status = wait_timeout(&mut server.child, EXIT_TIMEOUT);
        let ending = status.map_or("It was killed".into(), |status| format!("Its {status}"));
        drop(server);
        let refused = self.refusals.within(REFUSED_BEFORE_EXIT).map(|text| format!(" {text}"));
        let ending = format!("{ending}.{}", refused.unwrap_or_default());
        let deadline = Some(Instant::now() + EXIT_TIMEOUT);
        let _ = self.stderr.wait_for(&Cancel::default(), deadline, |it| it.is_closed.then_some(()));
        let printed = self.stderr.lock().bytes.clone();
        let (text, (jail, config)) = (String::from_utf8_lossy(&printed), &self.jail);
        let advice = read_only::advice(&text).map(String::from);
        let advice = advice.or_else(|| missing::advice(&text, jail, config));
        let advice = advice.map(|advice| format!("\n{advice}")).unwrap_or_default();
        match masked_tail(&printed, &self.secrets) {
            end if end.is_empty() => ending,
            end => format!("{ending} Its error output ends:\n{end}{advice}"),
        }
    }
}

fn keep_tail(mut stderr: ChildStderr, tail: &Monitor<StderrTail>) {
    let mut chunk = vec![0; CHUNK_BYTES];
    while let Ok(count @ 1..) = stderr.read(&mut chunk) {
        tail.update(|StderrTail { bytes, .. }| {
            bytes.extend_from_slice(&chunk[..count]);
            bytes.drain(..bytes.len().saturating_sub(KEPT_BYTES));
        });
        // Throttles a server that floods its error output, which would otherwise cost a core here.
        thread::sleep(STDERR_THROTTLE);
    }
    tail.update(|tail| tail.is_closed = true);
}

/// The gateway masks secrets too, but cannot recognize one that was cut in two.
fn masked_tail(printed: &[u8], secrets: &[String]) -> String {
    // Node's own stack frames would crowd out its error. A full buffer may begin inside a secret,
    // which must stay out of reach.
    let is_noise = |line: &str| {
        printed.len() < KEPT_BYTES && line.starts_with("    at ") && line.contains("node:internal/")
    };
    let text = String::from_utf8_lossy(printed);
    let text = String::from_iter(text.split_inclusive('\n').filter(|line| !is_noise(line)));
    let text = text.trim();
    let start = text.ceil_char_boundary(text.len().saturating_sub(REPORTED_BYTES));
    let lower = text.to_ascii_lowercase();
    let secrets = Vec::from_iter(secrets.iter().map(|secret| secret.trim().to_ascii_lowercase()));
    let places = secrets.iter().flat_map(|secret| lower.match_indices(secret));
    let spans = places.map(|(at, secret)| at..at + secret.len());
    match spans.filter(|span| span.start < start && start < span.end).map(|span| span.end).max() {
        Some(end) => format!("{}{}", mask::SECRET, &text[end..]),
        None => text[start..].to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_leaves_no_half_of_a_secret() {
        let rest = "é".repeat(REPORTED_BYTES / 2 - 2);
        let printed = format!("key=hush-hush{rest}\n");
        assert_eq!(
            masked_tail(printed.as_bytes(), &["Hush-HUSH".into()]),
            format!("[secret]{rest}")
        );
        assert_eq!(masked_tail(printed.as_bytes(), &[]), format!("hush{rest}"));
    }
}
