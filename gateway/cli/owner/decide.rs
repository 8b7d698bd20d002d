//! `plexus approve` and `deny`.

use std::{collections::HashMap, io};

use serde_json::{Value, json};

use super::{Owner, approvals, card::Card, outcome::Decided, time};
use crate::{
    client::{escaped, view},
    error::{Error, Result},
    print::{Output, count},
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
    let owner = Owner::connect()?;
    let (mut cards, barred): (Vec<_>, Vec<_>) = (args.which.cards(&owner, output)?.into_iter())
        .partition(|card| !args.which.all || card.can_be_approved());
    if let (None, Some(card)) = (cards.first(), barred.first()) {
        return Err(Error::failed(format!("Nothing can be approved. {}", card.obstacle())));
    }
    if !barred.is_empty() {
        let left = count(barred.len(), "request");
        output.aside(|page| page.warning(format!("{left} cannot run, and will go on waiting.")))?;
    }
    let mut decision = args.which.decision("approve", &cards);
    let window = args.window.as_ref().filter(|window| window["kind"] != "once");
    if let Some(window) = window.filter(|_| !cards.is_empty()) {
        decision["trustWindow"] = window.clone();
        let covered = explain_window(&owner, &decision, &cards, output)?;
        cards.extend(covered);
    }
    decision["wait"] = WAIT_SECONDS.into();
    args.which.send(&owner, "Approve and run", &decision, &cards, output)
}

pub fn deny(args: &Deny, output: Output) -> Result {
    let owner = Owner::connect()?;
    let cards = args.which.cards(&owner, output)?;
    let mut decision = args.which.decision("deny", &cards);
    decision["reason"] = json!(args.reason);
    args.which.send(&owner, "Deny", &decision, &cards, output)
}

/// Says what the window covers, and returns the other cards that it will settle.
fn explain_window(
    owner: &Owner,
    decision: &Value,
    named: &[Card],
    output: Output,
) -> Result<Vec<Card>> {
    let mut trial = decision.clone();
    trial["dryRun"] = true.into();
    let results: Vec<Decided> = view(&owner.post("/decisions", &trial)?["results"])?;
    let covered = results.iter().filter(|result| result.by_window);
    let covered = covered.map(|result| approvals::card(owner, &result.pending_id));
    let covered = covered.collect::<Result<Vec<_>>>()?;
    let mut extents: Vec<_> = named.iter().flat_map(Card::window_extents).collect();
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
        covered
            .iter()
            .for_each(|card| page.line(format!("  {}  {}", card.pending_id, card.summary())));
    })?;
    Ok(covered)
}

impl Which {
    /// The cards that are meant. With `--all`, they are shown.
    fn cards(&self, owner: &Owner, output: Output) -> Result<Vec<Card>> {
        if !self.all {
            let waiting = approvals::waiting(owner)?;
            let named = |typed: &String| approvals::card(owner, id_starting(typed, &waiting)?);
            return self.requests.iter().map(named).collect();
        }
        if let Some(agent) = &self.agent {
            // An unknown name is an error, and not an empty list.
            owner.get(&format!("/agents/{}/subset", escaped(agent)))?;
        }
        approvals::preview_again(owner)?;
        let mut waiting = approvals::waiting(owner)?;
        waiting.retain(|card| self.agent.as_ref().is_none_or(|agent| *agent == card.agent_id));
        let whole = waiting.iter().map(|card| approvals::card(owner, &card.pending_id));
        let cards = whole.collect::<Result<Vec<_>>>()?;
        output.aside(|page| {
            for card in &cards {
                card.draw(page, self.full);
                page.blank();
            }
        })?;
        Ok(cards)
    }

    /// A card that was named by its id counts as it was last listed.
    fn decision(&self, action: &str, cards: &[Card]) -> Value {
        let request = |card: &Card| json!({"pendingId": card.pending_id, "revision": self.all.then_some(card.revision)});
        json!({"action": action, "requests": cards.iter().map(request).collect::<Vec<_>>()})
    }

    fn send(
        &self,
        owner: &Owner,
        verb: &str,
        decision: &Value,
        cards: &[Card],
        output: Output,
    ) -> Result {
        if cards.is_empty() {
            let reply = json!({"ok": true, "action": decision["action"], "results": []});
            return output.show(&reply, |page| page.line("Nothing waits for you."));
        }
        if self.all && !self.yes {
            confirm(&format!("{verb} {}?", count(cards.len(), "request")), output)?;
        }
        let mut reply = owner.post("/decisions", decision)?;
        reply["pendingId"] = cards[0].pending_id.as_str().into();
        let results: Vec<Decided> = view(&reply["results"])?;
        let summaries: HashMap<_, _> = cards.iter().map(|c| (&c.pending_id, c.summary())).collect();
        output.show(&reply, |page| {
            for result in &results {
                let what = summaries.get(&result.pending_id);
                result.draw(what.map_or("It came in meanwhile.", String::as_str), page);
            }
            let is_bad = |result: &&Decided| matches!(&*result.outcome.state, "failed" | "unknown");
            let failed = results.iter().filter(is_bad).count();
            if failed > 0 && results.len() > 1 {
                page.warning(format!("{failed} of {} did not succeed.", results.len()));
            }
        })
    }
}

fn id_starting<'a>(typed: &str, waiting: &'a [Card]) -> Result<&'a str> {
    let start = typed.strip_prefix("pend_").unwrap_or(typed);
    if start.is_empty() {
        return Err(Error::usage("Give a request's id, as `plexus approvals` shows it."));
    }
    let start = format!("pend_{start}");
    let mut matching = waiting.iter().filter(|card| card.pending_id.starts_with(&start));
    match (matching.next(), matching.next()) {
        (Some(card), None) => Ok(&card.pending_id),
        (Some(_), Some(_)) => {
            Err(Error::usage(format!("Several ids start with `{typed}`. Give more of it.")))
        }
        (None, _) => Err(Error::failed(format!(
            "No waiting request has the id `{typed}`, so nothing was decided. It may be settled already; `plexus approvals` shows what waits."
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
