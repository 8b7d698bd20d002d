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

/// Opens a sign-in link, unless it could land in a browser that agents drive.
pub fn open_in_browser(url: &str) -> io::Result<()> {
    // macOS hands a link to any running copy of the default browser. On Linux it goes by profile.
    if cfg!(target_os = "macos") && is_automated_browser_running()? {
        return Err(io::Error::other(
            "it could open in the Chrome that agents use, so paste it into your own browser",
        ));
    }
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

fn is_automated_browser_running() -> io::Result<bool> {
    let listed = Command::new("/bin/ps").args(["-Aww", "-o", "args="]).output()?;
    if !listed.status.success() {
        return Err(io::Error::other(format!("`ps` failed ({})", listed.status)));
    }
    let arguments = String::from_utf8_lossy(&listed.stdout);
    Ok(arguments.split_whitespace().any(|word| word == "--remote-debugging-pipe"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_with_the_launched_chromes_flag_is_noticed() {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "read -r _", &"x".repeat(500), "--remote-debugging-pipe"]);
        let mut browser = shell.stdin(Stdio::piped()).spawn().unwrap();
        let is_noticed = is_automated_browser_running();
        browser.wait().unwrap();
        assert!(is_noticed.unwrap());
    }
}
