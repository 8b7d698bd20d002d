//! How a decided request stands, in the owner's words.

use serde::Deserialize;

use crate::print::Page;

/// One item of a decision's `results`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decided {
    pub pending_id: String,
    #[serde(default)]
    pub by_window: bool,
    pub outcome: Outcome,
}

#[derive(Deserialize)]
pub struct Outcome {
    pub state: String,
    message: Option<String>,
}

impl Decided {
    /// `what` names the call, and may hold an agent's text.
    pub fn draw(&self, what: &str, page: &mut Page) {
        let words = match self.outcome.state.as_str() {
            "done" => "Approved and done",
            "allowed" => "Approved, for the agent to call",
            "running" => "Approved and running",
            "queued" => "Approved, and next in line",
            "failed" => "FAILED",
            "unknown" => "OUTCOME UNKNOWN",
            "denied" => "Denied",
            "withdrawn" => "Withdrawn by the agent",
            "waiting" => "Waiting",
            _ => "Ended without running",
        };
        page.line(format!("{words}: {}  {what}", self.pending_id));
        self.outcome.message.iter().for_each(|message| page.quote(message));
    }
}
