//! Reads from the system's log what Seatbelt has denied to Plexus's sandboxes and jails.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use plexus_kit::program::Program;
use plexus_launch::programs::{self, ProgramEnd, ProgramExt};
use plexus_protocol::{cancel::Cancel, seatbelt::DENIAL_TAG};
use serde::Serialize;
use serde_json::Value;

use crate::prelude::*;

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_LINES: usize = 40;
const LINE_CHARS: usize = 300;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Denials {
    /// Each different one, without the process's id.
    pub lines: Vec<String>,
    left_out: usize,
    /// Why the log was not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

impl Denials {
    /// `None` where there is no Seatbelt. `shorten` is applied to a line before it is cut.
    pub fn since(start: Timestamp, shorten: impl Fn(&str) -> String) -> Option<Self> {
        let host = environment::host();
        Program::system_tool("sandbox-exec", &host).command()?;
        let mut command = Program::system_tool("log", &host).command()?;
        let predicate = format!(r#"sender == "Sandbox" AND eventMessage CONTAINS "{DENIAL_TAG}""#);
        let start = start.strftime("%Y-%m-%d %H:%M:%S+0000").to_string();
        command.args(["show", "--style", "ndjson", "--start", &start, "--predicate", &predicate]);
        let cut = |text: &str| shorten(text).chars().take(LINE_CHARS).collect::<String>();
        let problem =
            match programs::run(command, &[], Instant::now() + TIMEOUT, &Cancel::default()) {
                Err(cause) => format!("`log` did not start: {cause}."),
                Ok(ran) => match ran.ending {
                    ProgramEnd::Exited(status) if status.success() => {
                        return Some(Self::read(&String::from_utf8_lossy(&ran.stdout), cut));
                    }
                    ProgramEnd::Exited(_) => format!("`log show` failed: {}", ran.stderr.trim()),
                    _ => "`log show` took too long, or printed too much.".into(),
                },
            };
        Some(Self { problem: Some(cut(&problem)), ..Self::default() })
    }

    fn read(printed: &str, cut: impl Fn(&str) -> String) -> Self {
        let events = printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let denials = events.filter_map(|event| denial(event["eventMessage"].as_str()?));
        let mut lines = Vec::from_iter(denials.map(|line| cut(&line)));
        // Doctor's own attempts are many, and must not crowd out what a program was denied.
        lines.sort_by_cached_key(|line| (line.starts_with("plexus "), line.clone()));
        lines.dedup();
        let left_out = lines.len().saturating_sub(MAX_LINES);
        lines.truncate(MAX_LINES);
        Self { lines, left_out, problem: None }
    }

    pub fn draw(&self, page: &mut TextPage) {
        page.blank();
        page.heading("Sandbox denials while doctor ran");
        match &self.problem {
            Some(problem) => page.line(format!("  They are unknown. {problem}")),
            None if self.lines.is_empty() => page.line("  The log has none."),
            None => {
                page.line("  A denial is no fault. Those of `plexus` include doctor's attempts.")
            }
        }
        self.lines.iter().for_each(|line| page.line(format!("  {line}")));
        if self.left_out > 0 {
            page.line(format!("  And {} more.", self.left_out));
        }
    }
}

/// From `Sandbox: git(12) deny(1) file-read-data /a`, which the tag follows on a line of its own.
fn denial(message: &str) -> Option<String> {
    let text = message.trim_end().strip_suffix(DENIAL_TAG)?.trim_end();
    let (process, denied) = text.split_once("Sandbox: ")?.1.split_once(") deny")?;
    Some(format!("{} deny{}", process.rsplit_once('(')?.0, denied.replace('\n', " ")))
}
