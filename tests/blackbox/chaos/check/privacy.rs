//! Secrets, host paths and excluded texts stay where they belong.

use super::{Case, Rule};
use crate::support::Value;

pub fn check(case: &mut Case) {
    let history = case.history;
    let mut replies = String::new();
    for call in &history.calls {
        let reply = call.reply.iter().map(Value::to_string).collect::<String>() + &call.heard;
        for exclusion in history.exclusions.iter().filter(|it| !call.input.contains(&it.text)) {
            let is_bound = exclusion.agent.is_none_or(|agent| agent == call.asked.agent);
            if is_bound && exclusion.since <= call.time.start && reply.contains(&exclusion.text) {
                case.blame(Rule::ExcludedTextShown, call);
            }
        }
        replies += &reply;
    }
    for reply in &history.refused_exclusions {
        case.report(Rule::ExclusionRefused, reply.to_string());
    }
    let audit: String = history.audit.iter().map(Value::to_string).collect();
    let arguments: String = history.arguments.iter().map(String::as_str).collect();
    for (place, text) in [
        ("a reply", &replies),
        ("the audit", &audit),
        ("the log", &history.log),
        ("a command line", &arguments),
    ] {
        for secret in history.secrets.iter().filter(|secret| text.contains(*secret)) {
            case.report(Rule::Leak, format!("{place} holds {secret}"));
        }
    }
    if let Some((_, rest)) = replies.split_once(&history.root) {
        case.report(Rule::Leak, format!("a reply holds a host path: {}{rest:.200}", history.root));
    }
}
