//! What goes wrong with a tab, in words that an agent can act on.

use plexus_protocol::{
    failure::{Failure, Reason},
    origin::OriginError,
};

use super::values::truncated;
use crate::connection::CdpError;

pub const PDF: &str = "This is a PDF, and Chrome lets no extension into its viewer, so ask the \
                       owner for its text. Use page.navigate to go on.";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TabError {
    #[error("The call was cancelled.")]
    Cancelled,
    #[error("The connection to the browser was lost. Use page.navigate to start again.")]
    Lost,
    #[error("The tab was closed, or the owner took it back. Use page.navigate to go on.")]
    Closed,
    #[error("The tab has crashed. Use page.navigate to load a page in it again.")]
    Crashed,
    #[error("The page was replaced by another during the call. Look at it again.")]
    Replaced,
    #[error("A script did not end in time and was stopped. The page can be used again.")]
    EndlessScript,
    #[error("No answer came in time: a promise may never settle. The page can be used again.")]
    NoAnswer,
    #[error("The tab is stuck. Use page.navigate without `targetId` to get one that works.")]
    Frozen,
    #[error("The site did not answer in time, so loading was stopped.")]
    SlowSite,
    #[error("The browser's answer is over the limit of a reply. Ask for less.")]
    TooLarge,
    #[error("{PDF}")]
    Pdf,
    #[error(
        "The tab shows a PDF, or a frame of another extension such as a password manager, and \
         Chrome lets no extension into either."
    )]
    OtherExtension,
    #[error("The browser refused: {0}.")]
    Refused(String),
}

impl TabError {
    /// For a command that may have changed something.
    pub fn after_side_effect(self) -> Failure {
        if matches!(self, Self::Refused(_) | Self::TooLarge | Self::Pdf) {
            return self.into();
        }
        let message = format!("{self} The action may have happened: check before you repeat it.");
        Failure::new(Reason::OutcomeUnknown, message)
    }
}

impl From<TabError> for Failure {
    fn from(error: TabError) -> Self {
        let reason = match error {
            TabError::Cancelled => Reason::Cancelled,
            TabError::Lost | TabError::Crashed | TabError::Refused(_) => Reason::Upstream,
            TabError::Closed | TabError::Replaced => Reason::NotFound,
            TabError::EndlessScript
            | TabError::NoAnswer
            | TabError::Frozen
            | TabError::SlowSite => Reason::Timeout,
            TabError::Pdf | TabError::OtherExtension => Reason::WrongKind,
            TabError::TooLarge => Reason::TooLarge,
        };
        Self::new(reason, error.to_string())
    }
}

impl From<CdpError> for TabError {
    fn from(error: CdpError) -> Self {
        const REPLACED: [&str; 4] = [
            "Execution context was destroyed",
            "Inspected target navigated or closed",
            "uniqueContextId not found",
            "Cannot find context with specified id",
        ];
        match error {
            CdpError::Refused(message) if REPLACED.iter().any(|it| message.contains(it)) => {
                Self::Replaced
            }
            CdpError::Refused(message) if message.contains("Execution was terminated") => {
                Self::EndlessScript
            }
            CdpError::Refused(message) => Self::Refused(truncated(message.trim_end_matches('.'))),
            CdpError::Lost => Self::Lost,
            CdpError::TooLarge => Self::TooLarge,
        }
    }
}

/// The same for a target that does not exist, is another agent's or is forbidden.
pub fn missing(target_id: Option<&str>) -> Failure {
    let message = if target_id.is_some() {
        "No tab or frame that you may use has that `targetId`. See tabs.list and frames.list."
    } else {
        "You have no tab: none was opened, or it was closed, or the browser has ended. \
         Use page.navigate to open one, or give a `targetId` from tabs.list."
    };
    Failure::new(Reason::NotFound, message)
}

pub fn forbidden(why: OriginError) -> Failure {
    let message = format!("The page {why}. Use page.navigate to go to an allowed one.");
    Failure::new(Reason::OriginForbidden, message)
}
