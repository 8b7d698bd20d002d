//! `plexus approve` and `deny`.

use std::collections::BTreeSet;

use plexus_wire::{
    Action, CardResult, CardView, ChosenCard, DecisionReply, DecisionRequest, ObstacleCode,
    OutcomeState, SiteOffer, Window,
};
use serde_json::Value;

use super::{OwnerClient, approvals, card, prompt, subset, time};
use crate::prelude::*;

/// How long `approve` waits for its calls to end. They go on without it.
const WAIT_SECONDS: f64 = 30.0;

#[derive(clap::Args)]
#[command(after_help = "\
Without --window, exactly the calls that `plexus approvals` showed run, once and in this order.
A longer window lets the agent use the capability with any input until it ends, and also
runs its other waiting requests for that capability. --site does that for one web site,
if the card offers it, and for all that the card lists.

Examples:
  plexus approve 3fa9 77c0
  plexus approve --all --agent claude
  plexus approve 3fa9 --window 1h
  plexus approve 3fa9 --site")]
pub struct ApproveArgs {
    #[command(flatten)]
    selection: CardArgs,
    /// once, until-revoked, or a length such as 15m, 1h or 7d [default: once]
    #[arg(long, value_parser = time::window)]
    window: Option<Window>,
    /// Also allow the card's site for 15 minutes
    #[arg(long, conflicts_with = "window")]
    site: bool,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  plexus deny 3fa9 --reason 'Put it under drafts/ instead.'
  plexus deny --all --agent claude")]
pub struct DenyArgs {
    #[command(flatten)]
    selection: CardArgs,
    /// Words for the agent
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(clap::Args)]
struct CardArgs {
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

pub fn approve(args: &ApproveArgs, output: Printer) -> Result {
    let (owner, selection) = (OwnerClient::connect()?, &args.selection);
    let waiting = selection.waiting(&owner)?;
    let chosen = selection.choose(&waiting, output)?.into_iter().collect::<Result<Vec<_>>>()?;
    let (cards, blocked): (Vec<_>, Vec<_>) =
        chosen.into_iter().partition(|card| !selection.all || blocker(card).is_none());
    if let (None, Some(cause)) = (cards.first(), blocked.first().and_then(|card| blocker(card))) {
        return Err(Error::failed(format!("Nothing can be approved. {cause}")));
    }
    if !blocked.is_empty() {
        let left = count(blocked.len(), "request");
        output.aside(|page| page.warning(format!("{left} cannot run, and will go on waiting.")))?;
    }
    let mut decision = selection.decision(Action::Approve, &cards);
    if let Some(window) = args.window.filter(|window| *window != Window::Once && !cards.is_empty())
    {
        decision.trust_window = Some(window);
        explain(&owner, &decision, &window_terms(window, &cards), &waiting, output)?;
    }
    if args.site && !cards.is_empty() {
        decision.site = true;
        explain(&owner, &decision, &site_terms(&cards), &waiting, output)?;
    }
    selection.send(&owner, "Approve and run", &decision, &waiting, output)
}

/// Why a card cannot be approved. One whose target has changed can be: the call is checked again
/// when it runs, and its agent is told.
pub fn blocker(card: &CardView) -> Option<&str> {
    let obstacle = card.obstacle.as_ref()?;
    let blocks = !matches!(obstacle.code, ObstacleCode::Changed | ObstacleCode::CannotRun);
    blocks.then_some(&obstacle.message)
}

/// A request that no longer waits does not hold up the refusal of the others.
pub fn deny(args: &DenyArgs, output: Printer) -> Result {
    let (owner, selection) = (OwnerClient::connect()?, &args.selection);
    let waiting = selection.waiting(&owner)?;
    let chosen = selection.choose(&waiting, output)?;
    let cards: Vec<_> = chosen.iter().flatten().copied().collect();
    for error in chosen.into_iter().filter_map(Result::err) {
        if cards.is_empty() || error.exit == Exit::Usage {
            return Err(error);
        }
        output.note(|page| page.warning(error.message));
    }
    let reason = args.reason.clone();
    let decision = DecisionRequest { reason, ..selection.decision(Action::Deny, &cards) };
    selection.send(&owner, "Deny", &decision, &waiting, output)
}

fn window_terms(window: Window, named: &[&CardView]) -> BTreeSet<String> {
    let (length, mut lines) = (time::window_in_words(window), BTreeSet::new());
    for CardView { agent_id, pending_narration, .. } in named {
        lines.extend(pending_narration.iter().map(|call| {
            let inputs = call.window_covers.as_deref().unwrap_or("any input");
            format!("Without asking ({length}), {agent_id} may use {} for {inputs}.", call.id)
        }));
    }
    lines
}

fn site_terms(named: &[&CardView]) -> BTreeSet<String> {
    let line = |card: &&CardView| {
        let SiteOffer { origin, minutes, terms, .. } = card.site_offer.as_ref()?;
        Some(format!(
            "For {minutes} minutes, {} may act on {origin} without asking. {terms}",
            card.agent_id
        ))
    };
    named.iter().filter_map(line).collect()
}

/// Says what a window or a site covers, and which other cards it will settle.
fn explain(
    owner: &OwnerClient,
    decision: &DecisionRequest<()>,
    terms: &BTreeSet<String>,
    waiting: &[CardView],
    output: Printer,
) -> Result {
    let dry_run = DecisionRequest { dry_run: true, wait: Some(0.0), ..decision.clone() };
    let mut covered = owner.post::<DecisionReply>("/decisions", &dry_run)?.results;
    covered.retain(|result| result.by_window);
    output.aside(|page| {
        terms.iter().for_each(|line| page.line(line));
        if !covered.is_empty() {
            page.line(format!("That also runs {}:", count(covered.len(), "other waiting request")));
        }
        for CardResult { pending_id, .. } in &covered {
            page.line(format!("  {pending_id}  {}", summary_of(pending_id, waiting)));
        }
    })
}

fn summary_of(id: &str, waiting: &[CardView]) -> String {
    let card = waiting.iter().find(|card| card.pending_id == id);
    card.map_or_else(|| "It came in meanwhile.".into(), card::summary)
}

impl CardArgs {
    fn waiting(&self, owner: &OwnerClient) -> Result<Vec<CardView>> {
        if let Some(agent) = &self.agent {
            // An unknown name is an error, and not an empty list.
            subset::fetch(owner, agent)?;
        }
        if self.all {
            approvals::preview_again(owner)?;
        }
        approvals::waiting(owner, false)
    }

    /// The card that each id means. With `--all`, the cards are shown.
    fn choose<'a>(
        &self,
        waiting: &'a [CardView],
        output: Printer,
    ) -> Result<Vec<Result<&'a CardView>>> {
        if !self.all {
            return Ok(self.requests.iter().map(|typed| find_by_prefix(typed, waiting)).collect());
        }
        let is_meant =
            |card: &&CardView| self.agent.as_ref().is_none_or(|name| *name == card.agent_id);
        let conflicts = card::conflicts(waiting.iter());
        output.aside(|page| {
            for card in waiting.iter().filter(is_meant) {
                card::draw(card, &conflicts, self.full, page);
                page.blank();
            }
        })?;
        Ok(waiting.iter().filter(is_meant).map(Ok).collect())
    }

    /// A card named by its id has no revision, so the gateway uses the one last listed.
    fn decision(&self, action: Action, cards: &[&CardView]) -> DecisionRequest<()> {
        let chosen = |card: &&CardView| ChosenCard {
            pending_id: card.pending_id.clone(),
            revision: self.all.then_some(card.revision),
        };
        decision(action, cards.iter().map(chosen).collect())
    }

    fn send(
        &self,
        owner: &OwnerClient,
        verb: &str,
        decision: &DecisionRequest<()>,
        waiting: &[CardView],
        output: Printer,
    ) -> Result {
        let DecisionRequest { action, requests, .. } = decision;
        let Some(first) = requests.first() else {
            let reply = DecisionReply { ok: true, action: *action, results: Vec::new() };
            return output.show(&reply, |page| page.line("Nothing waits for you."));
        };
        if self.all && !self.yes {
            confirm(&format!("{verb} {}?", count(requests.len(), "request")), output)?;
        }
        let reply: DecisionReply = match action {
            Action::Deny => owner.post("/decisions", decision)?,
            Action::Approve => {
                // An agent may have told the owner which id to approve. `--all` has shown the cards.
                let is_named = |card: &&CardView| {
                    !self.all && requests.iter().any(|named| named.pending_id == card.pending_id)
                };
                let cards = |page: &mut TextPage| {
                    let conflicts = card::conflicts(waiting.iter());
                    for card in waiting.iter().filter(is_named) {
                        card::draw(card, &conflicts, self.full, page);
                        page.blank();
                    }
                };
                let purpose = format!("approve {}", count(requests.len(), "request"));
                owner.unlock_for(&purpose, cards, output)?.post("/decisions", decision)?
            }
        };
        let json = extended(&reply, json!({"pendingId": first.pending_id}));
        // A denial may find that a call has failed already, which is not its own failure.
        let chosen = if *action == Action::Approve { reply.results.as_slice() } else { &[] };
        report(&json, chosen, output, |page| {
            for result in &reply.results {
                card::draw_result(result, &summary_of(&result.pending_id, waiting), page);
            }
        })
    }
}

pub fn decision(action: Action, requests: Vec<ChosenCard>) -> DecisionRequest<()> {
    DecisionRequest {
        action,
        requests,
        revision: None,
        trust_window: None,
        constraint: None,
        site: false,
        reason: None,
        dry_run: false,
        wait: (action == Action::Approve).then_some(WAIT_SECONDS),
    }
}

/// Shows the outcome, and fails if a call that the owner chose has failed.
pub fn report(
    json: &Value,
    results: &[CardResult],
    output: Printer,
    draw: impl FnOnce(&mut TextPage),
) -> Result {
    let states = results.iter().filter(|one| !one.by_window).map(|one| one.outcome.state);
    let failed = states.filter(|s| matches!(s, OutcomeState::Failed | OutcomeState::Unknown));
    let failed = failed.count();
    if failed == 0 {
        return output.show(json, draw);
    }
    output.aside(draw)?;
    let error = Error::failed(format!("{} did not succeed.", count(failed, "approved call")));
    let json = extended(json, json!({"ok": false, "error": error.body()}));
    Err(error.with_reply(&json))
}

fn find_by_prefix<'a>(typed: &str, waiting: &'a [CardView]) -> Result<&'a CardView> {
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

fn confirm(question: &str, output: Printer) -> Result {
    let answer = prompt::answer(&format!("{question} [y/N]"), output);
    match answer.map(|answer| answer.to_lowercase()).as_deref() {
        Some("y" | "yes") => Ok(()),
        Some(_) => Err(Error::failed("Nothing was decided.")),
        None => Err(Error::usage("Nothing was decided: no answer came. --yes skips the question.")),
    }
}
