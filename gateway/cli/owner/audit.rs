//! `plexus audit`.

use std::io::{BufRead, BufReader};

use jiff::Timestamp;
use plexus_gateway::{Home, verify_audit};
use plexus_policy::{Event, UNDO_INTENT, clip};
use plexus_wire::AuditPage;
use serde_json::Value;
use ureq::http::Method;

use super::{OwnerClient, audit_calls, seen, time};
use crate::{client::decode, prelude::*};

/// The table is for skimming; `--json` has each event whole.
pub const DETAIL_CHARS: usize = 61;

#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  plexus audit calls --decision approved
  plexus audit --agent claude --since 2h
  plexus audit --outcome denied --json
  plexus audit seen --agent claude
  plexus audit export --since 2026-03-01 > audit.jsonl
  plexus audit verify"
)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    filters: AuditFilterArgs,
    /// How many of the newest events to show
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Go on from the cursor that the last page gave
    #[arg(long, value_name = "CURSOR")]
    before: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show one row for each call: what was asked, what you decided and how it ended
    Calls(audit_calls::Args),
    /// Check the hash chain. It needs no running gateway
    #[command(after_help = "\
The chain alone cannot show that its newest events were cut off. Keep the head
that this prints somewhere else, and give it to a later check with --head.")]
    Verify {
        /// A head from an earlier check, which must still be in the chain
        #[arg(long, value_name = "HASH")]
        head: Option<String>,
    },
    /// Print events as JSON lines, oldest first
    Export(AuditFilterArgs),
    /// List the files, notes and other items that an agent's reads returned
    Seen(seen::Args),
}

#[derive(clap::Args)]
struct AuditFilterArgs {
    /// Only this agent's events
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Only this capability's events
    #[arg(long, value_name = "ID")]
    capability: Option<String>,
    /// Only this type, such as invoke, undo or auth.refused
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Only this outcome; a call that had to wait for you is asked, not denied
    #[arg(long, value_parser = ["ok", "error", "asked", "denied", "unknown"])]
    outcome: Option<String>,
    /// From this moment: 2h (ago), 2026-03-01 or 2026-03-01T09:30
    #[arg(long, value_name = "WHEN", value_parser = time::moment)]
    since: Option<Timestamp>,
    /// Up to this moment
    #[arg(long, value_name = "WHEN", value_parser = time::moment)]
    until: Option<Timestamp>,
}

pub fn run(args: Args, output: Printer) -> Result {
    match &args.command {
        Some(Command::Calls(args)) => audit_calls::run(args, output),
        Some(Command::Verify { head }) => verify(head.as_deref(), output),
        Some(Command::Export(filters)) => export(filters, output),
        Some(Command::Seen(args)) => seen::run(args, output),
        None => list(args, output),
    }
}

fn list(args: Args, output: Printer) -> Result {
    let paging = [("limit", Some(args.limit.to_string())), ("before", args.before)];
    let reply: AuditPage =
        OwnerClient::connect()?.get(&format!("/audit?{}", args.filters.query(&paging)))?;
    let events: Vec<Event> = reply.events.iter().map(decode).collect::<Result<_>>()?;
    output.show(&reply, |page| {
        if events.is_empty() {
            return page.line("No event matches.");
        }
        let headers = ["TIME", "TYPE", "AGENT", "CAPABILITY", "OUTCOME", "DETAIL"];
        page.table(&headers, events.into_iter().map(row));
        if let Some(next) = &reply.next {
            page.line(format!("For older events, add: --before {next}"));
        }
    })
}

fn row(event: Event) -> [String; 6] {
    let (facts, input) = (event.detail.unwrap_or_default(), event.input.unwrap_or_default());
    let cause = [&facts["reason"], &facts["code"]].into_iter().find(|v| !v.is_null());
    let summary = &facts["source"]["summary"];
    let detail = match (cause, &input) {
        _ if event.kind == UNDO_INTENT => undo_selection(&facts),
        _ if event.kind == "undo" => {
            let tried = facts["changes"].as_array().map_or(0, Vec::len);
            format!("{} of {} undone", facts["undone"], count(tried, "change"))
        }
        // The input of a change to files is mostly withheld.
        (None, _) if facts["source"]["undoable"].is_boolean() && summary.is_string() => {
            plain(summary)
        }
        (None, Value::Null) => plain(&facts),
        (None, input) => plain(input),
        (Some(cause), Value::Null) => format!("{} {}", plain(cause), plain(&facts["route"])),
        (Some(cause), input) => format!("{} {}", plain(cause), plain(input)),
    };
    let (agent, capability) = (cell(event.agent_id), cell(event.capability_id));
    let has_asked = facts["code"] == "approval_required";
    let outcome = if has_asked { "asked".into() } else { cell(event.outcome.map(json_name)) };
    [local_time(event.at), event.kind, agent, capability, outcome, clip(&detail, DETAIL_CHARS)]
}

pub fn cell(text: Option<String>) -> String {
    text.map_or_else(|| "-".into(), |text| clip(&text, DETAIL_CHARS))
}

fn undo_selection(facts: &Value) -> String {
    match decode(&facts["since"]) {
        Ok(since) => {
            format!("changes of {} since {}", plain(&facts["changesBy"]), local_time(since))
        }
        Err(_) => format!("{} {}", plain(&facts["of"]), plain(&facts["files"])),
    }
}

fn export(filters: &AuditFilterArgs, output: Printer) -> Result {
    let (owner, route) = (OwnerClient::connect()?, format!("/audit/export?{}", filters.query(&[])));
    let response = owner.open(Method::GET, &route, None, None)?;
    if !response.status().is_success() {
        return Err(owner.refusal(response)?);
    }
    for line in BufReader::new(response.into_body().into_reader()).lines() {
        let cut = |cause| Error::failed(format!("The export is incomplete: {cause}."));
        if !output.json_line(&line.map_err(cut)?)? {
            break;
        }
    }
    Ok(())
}

fn verify(kept_head: Option<&str>, output: Printer) -> Result {
    let home = Home::at(environment::state_folder()?);
    let verdict = verify_audit(&home, kept_head).map_err(|e| Error::failed(e.to_string()))?;
    if !verdict.ok {
        let problem = verdict.problem.as_deref().unwrap_or_default();
        let message = format!("The audit fails its check: {problem}");
        return Err(Error::failed(message).with_reply(&verdict));
    }
    output.show(&verdict, |page| {
        page.line(format!("The audit is intact. Events: {}.", verdict.events));
        page.line("Keep this head elsewhere, and give it to a later check with --head:");
        page.command(&verdict.head);
    })
}

impl AuditFilterArgs {
    fn query(&self, more: &[(&str, Option<String>)]) -> String {
        let own = [
            ("agentId", self.agent.clone()),
            ("capabilityId", self.capability.clone()),
            ("type", self.kind.clone()),
            ("outcome", self.outcome.clone()),
            ("since", self.since.map(|at| at.to_string())),
            ("until", self.until.map(|at| at.to_string())),
        ];
        query_string(&[&own, more].concat())
    }
}

/// Of the values that are given.
pub fn query_string(pairs: &[(&str, Option<String>)]) -> String {
    let pair = |(key, value): &(&str, Option<String>)| {
        Some(format!("{key}={}", url_encode(value.as_ref()?)))
    };
    pairs.iter().filter_map(pair).collect::<Vec<_>>().join("&")
}
