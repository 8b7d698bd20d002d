//! Runs one fixed script against one of a Mac's apps.

mod error;
mod stdio;

use std::time::{Duration, Instant};

use plexus_kit::{
    queue::KeyedQueue,
    scripting::{MacApp, MacPermission, OsascriptSettings, ScriptId},
};
use plexus_protocol::{cancel::Cancel, failure::Failure};
use serde_json::Value;

use self::error::{SCRIPT_THREW, ScriptError};
use crate::programs::{self, ProgramEnd, ProgramExt};

const PRELUDE: &str = include_str!("prelude.js");
const EVENT_KIT: &str = include_str!("event-kit.js");
/// The prelude reports a closed app, so this script has nothing to do.
const IS_OPEN: AppScript = AppScript::new(ScriptId::read("is-open"), "function main() {}");

/// A write that times out has an unknown outcome, so none starts with less time left than this.
const WRITE_MARGIN: Duration = Duration::from_secs(5);
/// macOS gives no notification that an app is ready for events.
const APP_START_POLL: Duration = Duration::from_millis(200);
const LOGGED_CHARS: usize = 300;

/// A fixed script. It defines `main(input)`, and may use what `prelude.js` defines, and
/// `event-kit.js` if its app is reached through EventKit.
pub struct AppScript {
    pub id: ScriptId,
    pub text: &'static str,
    /// Counts only if it is shorter than the timeout in the settings.
    pub timeout: Duration,
    /// Whether a closed app is opened, in the background. If not, the result is `null` for an app
    /// that is closed or not installed.
    pub opens_app: bool,
}

impl AppScript {
    pub const fn new(id: ScriptId, text: &'static str) -> Self {
        Self { id, text, timeout: Duration::MAX, opens_app: true }
    }
}

pub struct Osascript {
    settings: OsascriptSettings,
    /// One script at a time for each app. An app handles its events one by one, so more scripts
    /// would only queue inside it, where they cannot be cancelled.
    apps: KeyedQueue,
}

/// One script's exclusive use of its app.
struct AppSession<'a> {
    settings: &'a OsascriptSettings,
    app: &'a MacApp,
    timeout: Duration,
    deadline: Instant,
    cancel: &'a Cancel,
}

impl Osascript {
    pub fn new(settings: OsascriptSettings) -> Self {
        Self { settings, apps: KeyedQueue::default() }
    }

    pub fn run(
        &self,
        app: &MacApp,
        script: &AppScript,
        data: &Value,
        cancel: &Cancel,
    ) -> Result<Value, Failure> {
        let settings = &self.settings;
        let timeout = settings.timeout.min(script.timeout);
        let deadline = Instant::now() + timeout;
        let result = match self.apps.lock(app.bundle_id, cancel, Some(deadline)) {
            _ if cancel.is_set() => Err(ScriptError::CancelledEarly),
            Ok(_guard) if Instant::now() < deadline => {
                AppSession { settings, app, timeout, deadline, cancel }.run(script, data)
            }
            _ => Err(ScriptError::Busy),
        };
        result.map_err(|error| error.into_failure(app, script.id.has_effect, timeout))
    }
}

impl AppSession<'_> {
    fn run(&self, script: &AppScript, data: &Value) -> Result<Value, ScriptError> {
        let mut result = self.attempt(script, data);
        if !script.opens_app {
            let is_absent = matches!(result, Err(ScriptError::Closed | ScriptError::Missing));
            return if is_absent { Ok(Value::Null) } else { result };
        }
        // The prelude stopped before `main`, so even a write has not begun.
        if result == Err(ScriptError::Closed) {
            self.open_app()?;
            result = self.attempt(script, data);
        }
        let may_retry = !script.id.has_effect && self.app.permission == MacPermission::Automation;
        if may_retry && result.as_ref().is_err_and(ScriptError::is_app_gone) {
            self.open_app()?;
            result = self.attempt(script, data);
        }
        result
    }

    fn attempt(&self, script: &AppScript, data: &Value) -> Result<Value, ScriptError> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if script.id.has_effect && is_too_late(left, self.timeout) {
            return Err(ScriptError::TooLate);
        }
        let mut command = self.settings.osascript.command().ok_or(ScriptError::NotStarted)?;
        let must_be_open = self.app.permission == MacPermission::Automation;
        let helpers = if must_be_open { "" } else { EVENT_KIT };
        // The first line tells a reader of `ps` which script this is.
        let text = format!("// {}\n{PRELUDE}\n{helpers}\n{}", script.id.name, script.text);
        command.args(["-l", "JavaScript", "-e", &text]);
        let request = stdio::request(must_be_open.then_some(self.app.bundle_id), data);
        let ran = programs::run(command, request.as_bytes(), self.deadline, self.cancel)
            .map_err(|_| ScriptError::NotStarted)?;
        let result = stdio::parse_output(&ran);
        if let Err(ScriptError::NoResult | ScriptError::Number(SCRIPT_THREW)) = result {
            let last = ran.stderr.trim_end().lines().next_back().unwrap_or_default();
            let last: String = last.escape_debug().take(LOGGED_CHARS).collect();
            eprintln!("The script `{}` failed: {last}", script.id.name);
        }
        result
    }

    /// An Apple event does not reliably start a closed app, and would bring it to the front.
    fn open_app(&self) -> Result<(), ScriptError> {
        let mut command = self.settings.open.command().ok_or(ScriptError::Closed)?;
        command.args(["-g", "-j", "-b", self.app.bundle_id]);
        let opened = programs::run(command, &[], self.deadline, self.cancel)
            .is_ok_and(|ran| matches!(ran.ending, ProgramEnd::Exited(status) if status.success()));
        while opened && Instant::now() < self.deadline {
            match self.attempt(&IS_OPEN, &Value::Null) {
                Ok(_) => return Ok(()),
                Err(ScriptError::Closed) if self.cancel.sleep(APP_START_POLL).is_ok() => {}
                Err(_) => break,
            }
        }
        Err(if self.cancel.is_set() { ScriptError::CancelledEarly } else { ScriptError::Closed })
    }
}

/// The margin shrinks with a short timeout, which would otherwise refuse every write.
fn is_too_late(left: Duration, timeout: Duration) -> bool {
    left < WRITE_MARGIN.min(timeout / 4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_needs_a_few_seconds_or_a_quarter_of_a_short_timeout() {
        let late =
            |(left, timeout)| is_too_late(Duration::from_secs(left), Duration::from_secs(timeout));
        assert_eq!([(4, 110), (5, 110), (0, 4), (1, 4)].map(late), [true, false, true, false]);
    }
}
