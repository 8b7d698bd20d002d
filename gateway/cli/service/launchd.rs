//! A launchd user agent.

use std::{path::Path, thread, time::Duration};

use nix::unistd::getuid;
use plist::{Dictionary, Value};

use super::{
    job::ServiceJob,
    manager::{JobState, STOP_SECONDS, ServiceManager, wait_for},
};
use crate::{prelude::*, spawn::run_tool};

const TOOL: &str = "launchctl";
/// Also the binary's identifier, in `Info.plist` and in its signature.
pub const LABEL: &str = "local.plexus.gateway";
const BOOTSTRAP_TRIES: u32 = 5;
const BOOTSTRAP_PAUSE: Duration = Duration::from_millis(500);

pub struct Launchd {
    file: String,
    /// The login session, where apps and permission prompts are.
    domain: String,
    target: String,
}

impl Launchd {
    pub fn of_user() -> Result<Self> {
        let domain = format!("gui/{}", getuid());
        Ok(Self {
            file: environment::folder_text(&format!("~/Library/LaunchAgents/{LABEL}.plist"))?,
            target: format!("{domain}/{LABEL}"),
            domain,
        })
    }
}

impl ServiceManager for Launchd {
    fn name(&self) -> &'static str {
        "launchd"
    }

    fn needs_signature(&self) -> bool {
        true
    }

    fn file(&self) -> &Path {
        Path::new(&self.file)
    }

    fn define(&self, job: &ServiceJob) -> Result<Vec<u8>> {
        let variables = job.variables.iter().map(|(name, value)| (name, value.as_str()));
        let agent = Dictionary::from_iter::<[(&str, Value); 10]>([
            ("Label", LABEL.into()),
            ("ProgramArguments", vec![job.binary.as_str().into(), "serve".into()].into()),
            ("EnvironmentVariables", Dictionary::from_iter(variables).into()),
            ("RunAtLoad", true.into()),
            ("KeepAlive", Dictionary::from_iter([("SuccessfulExit", false)]).into()),
            // Otherwise launchd throttles the processor and the disk.
            ("ProcessType", "Interactive".into()),
            // Otherwise reading a file that iCloud has evicted fails.
            ("MaterializeDatalessFiles", true.into()),
            ("ExitTimeOut", STOP_SECONDS.into()),
            ("StandardOutPath", job.log.as_str().into()),
            ("StandardErrorPath", job.log.as_str().into()),
        ]);
        let mut xml = Vec::new();
        Value::from(agent).to_writer_xml(&mut xml).map_err(|e| Error::failed(e.to_string()))?;
        Ok(xml)
    }

    fn state(&self) -> Result<JobState> {
        let printed = run_tool(TOOL, &["print", &self.target])?;
        Ok(printed.map_or(JobState::Stopped, |text| loaded_state(&text)))
    }

    fn start(&self) -> Result {
        // A job that was once disabled cannot be loaded. If this fails, bootstrap says why.
        let _ = run_tool(TOOL, &["enable", &self.target])?;
        let mut tries = 1;
        // For a moment after `print` stops listing a job, bootstrap may still find it.
        while let Err(failure) = run_tool(TOOL, &["bootstrap", &self.domain, &self.file])? {
            if tries == BOOTSTRAP_TRIES {
                return Err(Error::failed(format!(
                    "{failure} You must be logged in at the Mac's screen, and plexus must be \
                     allowed under System Settings > General > Login Items."
                )));
            }
            tries += 1;
            thread::sleep(BOOTSTRAP_PAUSE);
        }
        Ok(())
    }

    fn stop(&self) -> Result {
        // Its status tells little: it fails if nothing is loaded, and returns before the job ends.
        let failure = run_tool(TOOL, &["bootout", &self.target])?.err().unwrap_or_default();
        wait_for(|| Ok((self.state()? == JobState::Stopped).then_some(())))?
            .ok_or_else(|| Error::failed(format!("launchd has not unloaded {LABEL}. {failure}")))
    }

    fn remove(&self, delete_file: &dyn Fn() -> Result) -> Result {
        delete_file()
    }
}

/// Apple does not promise the layout of `print`, so nothing fails if it changes.
fn loaded_state(printed: &str) -> JobState {
    let value = |key| printed.lines().find_map(|line| line.trim().strip_prefix(key));
    match (value("pid = ").and_then(|pid| pid.parse().ok()), value("state = ")) {
        (Some(pid), _) => JobState::Running(pid),
        (None, Some("not running" | "spawn scheduled")) => JobState::Restarting,
        (None, _) => JobState::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_layout_rules_no_process_out() {
        assert_eq!(loaded_state("x = {\n\tstate = running\n\tpid = 42\n}"), JobState::Running(42));
        assert_eq!(loaded_state("x = {\n\tstate = not running\n}"), JobState::Restarting);
        assert!(loaded_state("{\"process\": 42}").may_be(7));
    }
}
