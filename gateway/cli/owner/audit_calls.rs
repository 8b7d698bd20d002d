//! `plexus audit calls`.

use jiff::Timestamp;
use plexus_policy::clip;
use plexus_wire::{CallDecision, CallEntry, CallPage, CallResult, Window};

use super::{
    OwnerClient,
    audit::{DETAIL_CHARS, cell, query_string},
    time,
};
use crate::prelude::*;

const RESULTS: [&str; 12] = [
    "waiting",
    "running",
    "done",
    "recorded",
    "failed",
    "stopped",
    "unknown",
    "refused",
    "denied",
    "withdrawn",
    "expired",
    "allowed",
];

#[derive(clap::Args)]
pub struct Args {
    /// Only calls that hold all these words, such as part of a file's name
    words: Vec<String>,
    /// Only this agent's calls
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Only calls to this source
    #[arg(long, value_name = "ID")]
    source: Option<String>,
    /// Only reads, or only writes and executes
    #[arg(long, value_parser = ["read", "write"])]
    verb: Option<String>,
    /// Only what you approved or denied, or what did not ask you
    #[arg(long, value_parser = ["approved", "denied", "unasked"])]
    decision: Option<String>,
    /// Only calls that ended this way. You deny a call, and Plexus refuses one
    #[arg(long, value_parser = RESULTS)]
    result: Option<String>,
    /// From this moment: 2h (ago), 2026-03-01 or 2026-03-01T09:30
    #[arg(long, value_name = "WHEN", value_parser = time::moment)]
    since: Option<Timestamp>,
    /// Up to this moment
    #[arg(long, value_name = "WHEN", value_parser = time::moment)]
    until: Option<Timestamp>,
    /// How many of the newest calls to show, besides those that have not ended
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Go on from the cursor that the last page gave
    #[arg(long, value_name = "CURSOR")]
    before: Option<String>,
}

pub fn run(args: &Args, output: Printer) -> Result {
    let query = query_string(&[
        ("search", Some(args.words.join(" "))),
        ("agentId", args.agent.clone()),
        ("source", args.source.clone()),
        ("verb", args.verb.clone()),
        ("decision", args.decision.clone()),
        ("result", args.result.clone()),
        ("since", args.since.map(|at| at.to_string())),
        ("until", args.until.map(|at| at.to_string())),
        ("limit", Some(args.limit.to_string())),
        ("before", args.before.clone()),
    ]);
    let reply: CallPage = OwnerClient::connect()?.get(&format!("/activity/calls?{query}"))?;
    output.show(&reply, |page| {
        if reply.calls.is_empty() {
            return page.line("No call matches.");
        }
        let headers = ["TIME", "AGENT", "CALL", "ABOUT", "YOU", "RESULT"];
        page.table(&headers, reply.calls.iter().map(row));
        if let Some(next) = &reply.next {
            page.line(format!("For older calls, add: --before {next}"));
        }
    })
}

fn row(call: &CallEntry) -> [String; 6] {
    let result = match (call.result, &call.why) {
        (CallResult::Recorded, _) => "recorded, not run".into(),
        (result, Some(why)) => format!("{}: {}", json_name(result), clip(why, 2 * DETAIL_CHARS)),
        (result, None) => json_name(result),
    };
    let decision = cell(call.decision.as_ref().map(decision_in_words));
    let about = call.summary.clone().or_else(|| call.subject.clone());
    let [agent, capability, subject] =
        [call.agent_id.clone(), call.capability_id.clone(), about].map(cell);
    [local_time(call.at), agent, capability, subject, decision, result]
}

fn decision_in_words(decision: &CallDecision) -> String {
    match (&decision.site, decision.trust_window) {
        _ if !decision.approved => "denied".into(),
        (Some(site), _) => format!("approved, with {site}"),
        (None, window) => {
            format!("approved {}", time::window_in_words(window.unwrap_or(Window::Once)))
        }
    }
}
