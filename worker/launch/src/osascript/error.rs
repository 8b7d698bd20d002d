//! How a script can fail, and the error that an agent gets for each case.

use std::time::Duration;

use plexus_kit::scripting::{MAY_HAVE_HAPPENED, MacApp, MacPermission, REPORT_BUG};
use plexus_protocol::{
    failure::{Failure, Reason},
    limits::format_size,
};

use crate::programs::STDOUT_BYTES;

const NOT_RUNNING: i32 = -600;
const CONNECTION_INVALID: i32 = -609;
const EVENT_TIMED_OUT: i32 = -1712;
const NOT_PERMITTED: i32 = -1743;
const NOT_ASKED: i32 = -1744;
const WRONG_TYPE: i32 = -1700;
const NOT_UNDERSTOOD: i32 = -1708;
pub const SCRIPT_THREW: i32 = -2700;
const PRIVILEGE_VIOLATION: i32 = -10004;
const LAUNCH_FAILED: i32 = -10810;
const APP_NOT_FOUND: i32 = -10814;

const CONSENT_HINT: &str = "A consent prompt may be waiting on the Mac's screen: macOS asks on first \
                       use, and consent is needed again after an upgrade of Plexus.";

#[derive(Debug, PartialEq, Eq)]
pub enum ScriptError {
    /// The deadline passed while the script waited in the app's queue.
    Busy,
    /// Too little time was left for a write, so it did not start.
    TooLate,
    CancelledEarly,
    /// osascript itself did not start.
    NotStarted,
    /// The app is not installed.
    Missing,
    /// The app is not running, so the script sent nothing.
    Closed,
    /// The script called `fail`.
    Refused(Failure),
    Number(i32),
    TimedOut,
    Cancelled,
    TooMuchOutput,
    /// osascript crashed, or printed something else.
    NoResult,
}

impl ScriptError {
    /// The app was not there to answer an event.
    pub fn is_app_gone(&self) -> bool {
        matches!(self, Self::Number(NOT_RUNNING | CONNECTION_INVALID))
    }

    pub fn into_failure(self, app: &MacApp, has_effect: bool, timeout: Duration) -> Failure {
        use ScriptError::{Cancelled, NoResult, Number, TimedOut, TooMuchOutput};
        let was_interrupted = self.is_app_gone()
            || matches!(
                self,
                TimedOut | Cancelled | TooMuchOutput | NoResult | Number(EVENT_TIMED_OUT)
            );
        let is_numbered = matches!(self, Number(_));
        let (reason, cause) = self.cause(app, timeout.as_secs());
        if has_effect && was_interrupted {
            return Failure::new(Reason::OutcomeUnknown, format!("{cause} {MAY_HAVE_HAPPENED}"));
        }
        // The event that failed may have come after the one that made the change.
        if has_effect && is_numbered && matches!(reason, Reason::Upstream | Reason::Internal) {
            return Failure::new(reason, format!("{cause} {MAY_HAVE_HAPPENED}"));
        }
        Failure::new(reason, cause)
    }

    fn cause(self, app: &MacApp, seconds: u64) -> (Reason, String) {
        let name = app.name;
        match self {
            Self::Busy => (
                Reason::Timeout,
                format!(
                    "{name} was busy with earlier calls for {seconds} s, so this one did not \
                     start. {CONSENT_HINT}"
                ),
            ),
            Self::TooLate => (
                Reason::Timeout,
                format!("{name} was not ready in time, so nothing was changed. Try again."),
            ),
            Self::TimedOut => (
                Reason::Timeout,
                format!("{name} did not answer within {seconds} s. {CONSENT_HINT}"),
            ),
            Self::Cancelled | Self::CancelledEarly => {
                (Reason::Cancelled, "The call was cancelled.".into())
            }
            Self::NotStarted => (
                Reason::Unavailable,
                format!("osascript could not be started. {}", app.needs_macos()),
            ),
            Self::Missing => (Reason::Unavailable, format!("{name} is not installed.")),
            Self::Closed => (
                Reason::Unavailable,
                format!("{name} is closed and did not open. Ask the owner to open it."),
            ),
            Self::Refused(Failure { reason: Reason::PermissionDenied, message, .. }) => (
                Reason::PermissionDenied,
                format!("{message} {}", permission_advice(app)).trim_start().into(),
            ),
            Self::Refused(Failure { reason, message, .. }) => (reason, message),
            Self::TooMuchOutput => (
                Reason::TooLarge,
                format!("{name} answered with more than {}.", format_size(STDOUT_BYTES)),
            ),
            Self::NoResult => {
                (Reason::Upstream, format!("The script for {name} ended without a result."))
            }
            Self::Number(number) => describe_error_number(app, number),
        }
    }
}

fn describe_error_number(app: &MacApp, number: i32) -> (Reason, String) {
    let name = app.name;
    let (reason, cause, advice) = match number {
        NOT_PERMITTED => (
            Reason::PermissionDenied,
            format!("macOS refused access to {name}"),
            permission_advice(app),
        ),
        NOT_ASKED => (
            Reason::PermissionDenied,
            format!("The owner has not yet been asked for access to {name}"),
            format!(
                "Running `plexus doctor` at the Mac raises the prompt. {}",
                permission_advice(app)
            ),
        ),
        EVENT_TIMED_OUT => {
            (Reason::Timeout, format!("{name} did not answer in time"), CONSENT_HINT.into())
        }
        NOT_RUNNING | CONNECTION_INVALID | LAUNCH_FAILED | APP_NOT_FOUND => (
            Reason::Unavailable,
            format!("{name} is not running"),
            "Ask the owner to open it.".into(),
        ),
        PRIVILEGE_VIOLATION => (
            Reason::Internal,
            format!("{name} refused a sandboxed sender"),
            "No setting helps: the gateway must be started outside any sandbox.".into(),
        ),
        WRONG_TYPE | NOT_UNDERSTOOD | SCRIPT_THREW => {
            (Reason::Internal, format!("The script for {name} failed"), REPORT_BUG.into())
        }
        _ => (
            Reason::Upstream,
            format!("{name} reported a fault"),
            "If it lasts, ask the owner to restart the app.".into(),
        ),
    };
    (reason, format!("{cause} (error {number}). {advice}"))
}

/// macOS prompts only once, so the owner needs the exact pane of System Settings.
fn permission_advice(app: &MacApp) -> String {
    const PRIVACY: &str = "System Settings > Privacy & Security";
    const ROW: &str = "Plexus, or the terminal that started it";
    match app.permission {
        MacPermission::Automation => {
            format!(
                "The owner must open {PRIVACY} > Automation and turn on {} under {ROW}.",
                app.name
            )
        }
        MacPermission::Calendars => {
            format!("The owner must open {PRIVACY} > Calendars and give Full Access to {ROW}.")
        }
        MacPermission::Reminders => {
            format!("The owner must open {PRIVACY} > Reminders and turn on {ROW}.")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_is_unknown_exactly_when_it_was_cut_short() {
        use Reason::{OutcomeUnknown, PermissionDenied, Timeout, Unavailable, Upstream};
        let app = MacApp::automated("Notes", "");
        let reasons = |error: fn() -> ScriptError| {
            [false, true].map(|effect| error().into_failure(&app, effect, Duration::ZERO).reason)
        };
        assert_eq!(reasons(|| ScriptError::TimedOut), [Timeout, OutcomeUnknown]);
        assert_eq!(reasons(|| ScriptError::Number(-1712)), [Timeout, OutcomeUnknown]);
        assert_eq!(reasons(|| ScriptError::Number(-609)), [Unavailable, OutcomeUnknown]);
        assert_eq!(reasons(|| ScriptError::NoResult), [Upstream, OutcomeUnknown]);
        assert_eq!(reasons(|| ScriptError::Cancelled), [Reason::Cancelled, OutcomeUnknown]);
        assert_eq!(reasons(|| ScriptError::CancelledEarly), [Reason::Cancelled; 2]);
        assert_eq!(reasons(|| ScriptError::TooLate), [Timeout; 2]);
        assert_eq!(reasons(|| ScriptError::Busy), [Timeout; 2]);
        assert_eq!(reasons(|| ScriptError::Closed), [Unavailable; 2]);
        assert_eq!(reasons(|| ScriptError::Number(-1743)), [PermissionDenied; 2]);
        assert_eq!(reasons(|| ScriptError::Number(-1728)), [Upstream; 2]);
    }
}
