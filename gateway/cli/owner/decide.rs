//! `plexus approve` and `deny`.

use std::io;

use serde_json::{Value, json};

use super::{Owner, approvals, card::Card, outcome::Decided, time};
use crate::{
    client::{escaped, view},
    error::{Error, Exit, Result},
    print::{Output, Page, count},
};

/// How long `approve` stays for its calls to end. They go on without it.
const WAIT_SECONDS: u32 = 30;

#[derive(clap::Args)]
#[command(after_help = "\
Without --window, exactly the calls that `plexus approvals` showed run, once and in this order.
A longer window lets the agent use the capability with any input until it ends, and also
runs its other waiting requests for that capability.

Examples:
  plexus approve 3fa9 77c0
  plexus approve --all --agent claude
  plexus approve 3fa9 --window 1h")]
pub struct Approve {
    #[command(flatten)]
    which: Which,
    /// once, until-revoked, or a length such as 15m, 1h or 7d [default: once]
    #[arg(long, value_parser = time::window)]
    window: Option<Value>,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  plexus deny 3fa9 --reason 'Put it under drafts/ instead.'
  plexus deny --all --agent claude")]
pub struct Deny {
    #[command(flatten)]
    which: Which,
    /// Words for the agent
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(clap::Args)]
struct Which {
    /// Each request's id, or enough of its start to tell it apart
    #[arg(value_name = "REQUEST", required_unless_present = "all")]
    requests: Vec<String>,
    /// Show every waiting request, and ask once for all of them
    #[arg(long, conflicts_with = "requests")]
    all: bool,
    /// With --all: only this agent's requests
    #[arg(long, value_name = "NAME", conflicts_with = "requests")]
    agent: Option<String>,
    /// With --all: do not ask
    #[arg(long, short)]
    yes: bool,
    /// With --all: show whole inputs too
    #[arg(long, conflicts_with = "requests")]
    full: bool,
}

pub fn approve(args: &Approve, output: Output) -> Result {
    let (owner, which) = (Owner::connect()?, &args.which);
    let waiting = which.waiting(&owner)?;
    let chosen = which.choose(&waiting, output)?.into_iter().collect::<Result<Vec<_>>>()?;
    let (cards, barred): (Vec<_>, Vec<_>) =
        chosen.into_iter().partition(|card| !which.all || card.can_be_approved());
    if let (None, Some(card)) = (cards.first(), barred.first()) {
        return Err(Error::failed(format!("Nothing can be approved. {}", card.obstacle())));
    }
    if !barred.is_empty() {
        let left = count(barred.len(), "request");
        output.aside(|page| page.warning(format!("{left} cannot run, and will go on waiting.")))?;
    }
    let mut decision = which.decision("approve", &cards);
    let window = args.window.as_ref().filter(|window| window["kind"] != "once");
    if let Some(window) = window.filter(|_| !cards.is_empty()) {
        decision["trustWindow"] = window.clone();
        explain_window(&owner, &decision, &cards, &waiting, output)?;
    }
    decision["wait"] = WAIT_SECONDS.into();
    which.send(&owner, "Approve and run", &decision, &waiting, output)
}

/// A request that no longer waits does not hold up the refusal of the others.
pub fn deny(args: &Deny, output: Output) -> Result {
    let (owner, which) = (Owner::connect()?, &args.which);
    let waiting = which.waiting(&owner)?;
    let chosen = which.choose(&waiting, output)?;
    let cards: Vec<_> = chosen.iter().flatten().copied().collect();
    for error in chosen.into_iter().filter_map(Result::err) {
        if cards.is_empty() || error.exit == Exit::Usage {
            return Err(error);
        }
        output.note(|page| page.warning(error.message));
    }
    let mut decision = which.decision("deny", &cards);
    decision["reason"] = json!(args.reason);
    which.send(&owner, "Deny", &decision, &waiting, output)
}

/// Says what the window covers, and which other cards it will settle.
fn explain_window(
    owner: &Owner,
    decision: &Value,
    named: &[&Card],
    waiting: &[Card],
    output: Output,
) -> Result {
    let mut trial = decision.clone();
    (trial["dryRun"], trial["wait"]) = (true.into(), 0.into());
    let mut covered: Vec<Decided> = view(&owner.post("/decisions", &trial)?["results"])?;
    covered.retain(|result| result.by_window);
    let mut extents: Vec<_> = named.iter().flat_map(|card| card.window_extents()).collect();
    extents.sort();
    extents.dedup();
    let length = time::window_in_words(&decision["trustWindow"]);
    output.aside(|page| {
        extents
            .iter()
            .for_each(|extent| page.line(format!("Without asking ({length}), {extent}.")));
        if !covered.is_empty() {
            page.line(format!("That also runs {}:", count(covered.len(), "other waiting request")));
        }
        for Decided { pending_id, .. } in &covered {
            page.line(format!("  {pending_id}  {}", summary_of(pending_id, waiting)));
        }
    })
}

fn summary_of(id: &str, waiting: &[Card]) -> String {
    let card = waiting.iter().find(|card| card.pending_id == id);
    card.map_or_else(|| "It came in meanwhile.".into(), Card::summary)
}

impl Which {
    fn waiting(&self, owner: &Owner) -> Result<Vec<Card>> {
        if let Some(agent) = &self.agent {
            // An unknown name is an error, and not an empty list.
            owner.get(&format!("/agents/{}/subset", escaped(agent)))?;
        }
        if self.all {
            approvals::preview_again(owner)?;
        }
        approvals::waiting(owner, false)
    }

    /// The card that each id means. With `--all`, the cards are shown.
    fn choose<'a>(&self, waiting: &'a [Card], output: Output) -> Result<Vec<Result<&'a Card>>> {
        if !self.all {
            return Ok(self.requests.iter().map(|typed| starting(typed, waiting)).collect());
        }
        let is_meant = |card: &&Card| self.agent.as_ref().is_none_or(|name| *name == card.agent_id);
        output.aside(|page| {
            for card in waiting.iter().filter(is_meant) {
                card.draw(page, self.full);
                page.blank();
            }
        })?;
        Ok(waiting.iter().filter(is_meant).map(Ok).collect())
    }

    /// A card that was named by its id counts as it was last listed.
    fn decision(&self, action: &str, cards: &[&Card]) -> Value {
        let request = |card: &&Card| json!({"pendingId": card.pending_id, "revision": self.all.then_some(card.revision)});
        json!({"action": action, "requests": cards.iter().map(request).collect::<Vec<_>>()})
    }

    /// Fails if a call that the owner chose has failed.
    fn send(
        &self,
        owner: &Owner,
        verb: &str,
        decision: &Value,
        waiting: &[Card],
        output: Output,
    ) -> Result {
        let requests = decision["requests"].as_array().map_or(&[][..], Vec::as_slice);
        let Some(first) = requests.first() else {
            let reply = json!({"ok": true, "action": decision["action"], "results": []});
            return output.show(&reply, |page| page.line("Nothing waits for you."));
        };
        if self.all && !self.yes {
            confirm(&format!("{verb} {}?", count(requests.len(), "request")), output)?;
        }
        let mut reply = owner.post("/decisions", decision)?;
        reply["pendingId"] = first["pendingId"].clone();
        let results: Vec<Decided> = view(&reply["results"])?;
        let draw = |page: &mut Page| {
            results.iter().for_each(|one| one.draw(&summary_of(&one.pending_id, waiting), page));
        };
        let is_bad = |one: &&Decided| matches!(one.outcome.state.as_str(), "failed" | "unknown");
        let failed = results.iter().filter(|one| !one.by_window).filter(is_bad).count();
        if failed == 0 || decision["action"] == "deny" {
            return output.show(&reply, draw);
        }
        output.aside(draw)?;
        let message = format!("{} did not succeed.", count(failed, "approved call"));
        (reply["ok"], reply["error"]) =
            (false.into(), json!({"code": "failed", "message": message}));
        Err(Error::failed(message).with_reply(reply))
    }
}

fn starting<'a>(typed: &str, waiting: &'a [Card]) -> Result<&'a Card> {
    let start = typed.strip_prefix("pend_").unwrap_or(typed);
    if start.is_empty() {
        return Err(Error::usage("Give a request's id, as `plexus approvals` shows it."));
    }
    let start = format!("pend_{start}");
    let mut matching = waiting.iter().filter(|card| card.pending_id.starts_with(&start));
    match (matching.next(), matching.next()) {
        (Some(card), None) => Ok(card),
        (Some(_), Some(_)) => {
            Err(Error::usage(format!("Several ids start with `{typed}`. Give more of it.")))
        }
        (None, _) => Err(Error::failed(format!(
            "No waiting request has the id `{typed}`. It may be settled already; `plexus approvals` shows what waits."
        ))),
    }
}

fn confirm(question: &str, output: Output) -> Result {
    output.note(|page| page.line(format!("{question} [y/N]")));
    let answer = io::stdin().lines().next().and_then(io::Result::ok);
    match answer.map(|answer| answer.trim().to_lowercase()).as_deref() {
        Some("y" | "yes") => Ok(()),
        Some(_) => Err(Error::failed("Nothing was decided.")),
        None => Err(Error::usage("Nothing was decided: no answer came. --yes skips the question.")),
    }
}
