//! Why a call ended as it did, in a sentence for the owner. The audit keeps the words that the
//! agent was told, which address the agent and leave out what it must not learn.

use plexus_policy::{Event, RefusalCause};
use plexus_wire::CallResult;
use serde::Deserialize;
use serde_json::Value;

use super::entry::detail;

pub fn why(event: &Event, result: CallResult) -> Option<String> {
    let detail = detail(event);
    let text = |key: &str| detail[key].as_str().map(String::from);
    match result {
        CallResult::Waiting | CallResult::Running | CallResult::Done => None,
        CallResult::Recorded => Some("Real launch is off, so nothing ran.".into()),
        CallResult::Denied => text("reason").map(|reason| format!("Your reason: {reason}")),
        CallResult::Withdrawn => Some("The agent took it back before you decided.".into()),
        CallResult::Expired if detail["reason"] == "changed_since_approval" => {
            Some("Its target changed while it waited, so nothing ran.".into())
        }
        CallResult::Expired | CallResult::Allowed => text("reason"),
        CallResult::Refused => refusal(detail).map(String::from).or_else(|| text("message")),
        CallResult::Failed | CallResult::Stopped | CallResult::Unknown => {
            let cause = detail["cause"].is_string().then(|| refusal(detail)).flatten();
            let said = cause.map(String::from).or_else(|| text("message"));
            said.or_else(|| Some(program_failure(&detail["source"])))
        }
    }
}

fn refusal(detail: &Value) -> Option<&'static str> {
    Some(match RefusalCause::deserialize(&detail["cause"]) {
        Ok(RefusalCause::NoSuchCapability) => "There is no such capability.",
        Ok(RefusalCause::SourceOff) => "Its source is switched off.",
        Ok(RefusalCause::Hidden) => "You have switched this capability off for every agent.",
        Ok(RefusalCause::NotGiven) => "You have not given the agent this capability.",
        Ok(RefusalCause::OutsideLimits) => "It is outside the limits that you set for the agent.",
        Ok(RefusalCause::Excluded) => {
            "You keep it private, so the agent was told that it does not exist."
        }
        Ok(RefusalCause::PerhapsExcluded) => {
            "It does not exist, or you keep it private from this agent."
        }
        Ok(RefusalCause::Paused) => "Plexus was paused.",
        Ok(RefusalCause::AgentRevoked) => "You have revoked this agent.",
        Ok(RefusalCause::OldCredential) => {
            "You have connected this agent again, and it sent its old credential."
        }
        Err(_) => match detail["code"].as_str()? {
            "unknown_capability" => "The agent was not offered this capability.",
            "token_expired" => "The agent's token had expired.",
            "token_revoked" => "The agent's token was revoked.",
            _ if detail["message"].is_string() => return None,
            _ => "The call was not in a form that Plexus accepts.",
        },
    })
}

fn program_failure(facts: &Value) -> String {
    match facts["exitCode"].as_i64() {
        _ if facts["timedOut"] == true => "The program ran out of time.".into(),
        Some(code) if code != 0 => format!("The program ended with exit code {code}."),
        _ => "It reported an error to the agent.".into(),
    }
}
