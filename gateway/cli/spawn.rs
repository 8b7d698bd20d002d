//! The only file of the command line that starts other programs.

#![expect(clippy::disallowed_methods, reason = "it starts a browser and the system's tools")]

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Command, Output, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use crate::error::{Error, Result};

pub const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
/// `xdg-open` may last as long as the browser does, so one that has not failed by now has worked.
const OPENER_TIMEOUT: Duration = Duration::from_secs(3);

pub fn open_in_browser(url: &str) -> io::Result<()> {
    let mut command = Command::new(OPENER);
    // In a group of its own, a browser that this starts outlives the terminal's Ctrl-C.
    command.arg(url).process_group(0);
    let mut opener =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let (sender, exited) = mpsc::channel();
    thread::spawn(move || sender.send(opener.wait()));
    match exited.recv_timeout(OPENER_TIMEOUT).ok().transpose()? {
        Some(status) if !status.success() => Err(io::Error::other(status.to_string())),
        _ => Ok(()),
    }
}

pub fn tool_output(tool: &str, arguments: &[&str]) -> io::Result<Output> {
    Command::new(tool).args(arguments).stdin(Stdio::null()).output()
}

/// Runs `launchctl` or `systemctl`. The outer error means that it could not be run at all. The
/// inner result is its standard output, or a sentence that says how it failed.
pub fn run_tool(tool: &str, arguments: &[&str]) -> Result<Result<String, String>> {
    let ran = tool_output(tool, arguments).map_err(|cause| {
        Error::failed(format!(
            "`{tool}` could not be run: {cause}. Without it, run `plexus serve` yourself."
        ))
    })?;
    if ran.status.success() {
        return Ok(Ok(String::from_utf8_lossy(&ran.stdout).into_owned()));
    }
    let stderr = Vec::from_iter(String::from_utf8_lossy(&ran.stderr).lines().map(String::from));
    let (command, stderr) = (arguments.join(" "), stderr.join(" "));
    Ok(Err(format!(
        "`{tool} {command}` failed ({}): {}.",
        ran.status,
        stderr.trim_end_matches('.')
    )))
}
