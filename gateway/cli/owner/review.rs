//! `plexus approvals --review`: the waiting requests one by one, on one passphrase.

use std::collections::HashSet;

use plexus_wire::{Ack, Action, CardResult, CardView, ChosenCard, DecisionReply, DecisionRequest};

use super::{OwnerClient, approvals, card, decide, pause, prompt, unlock::UnlockedClient};
use crate::prelude::*;

const PURPOSE: &str = "review the requests";

enum Choice {
    Approve,
    AllowSite,
    Deny(Option<String>),
    Skip,
    Quit,
}

struct Review<'a> {
    owner: &'a OwnerClient,
    unlocked: UnlockedClient,
    args: &'a approvals::Args,
    output: Printer,
    results: Vec<CardResult>,
}

/// Oldest first, and on to those that come in meanwhile.
pub fn run(owner: &OwnerClient, args: &approvals::Args, output: Printer) -> Result {
    let mut shown = HashSet::new();
    let mut unseen = || -> Result<Vec<String>> {
        let ids = approvals::waiting(owner, true)?.into_iter().map(|card| card.pending_id);
        Ok(ids.filter(|id| shown.insert(id.clone())).collect())
    };
    let (mut ids, mut results) = (unseen()?, Vec::new());
    if !ids.is_empty() {
        let unlocked = owner.unlock(PURPOSE, output)?;
        let mut review = Review { owner, unlocked, args, output, results };
        while !ids.is_empty() && review.each_of(&ids)? {
            ids = unseen()?;
        }
        results = review.results;
    }
    let (waiting, paused) = (approvals::waiting(owner, true)?.len(), pause::is_on(owner)?);
    let report = json!({"ok": true, "results": results, "waiting": waiting});
    decide::report(&report, &results, output, |page| {
        match waiting {
            0 => page.line("Nothing waits for you."),
            _ => page.line(format!("{} still waiting.", count(waiting, "request"))),
        }
        if paused {
            pause::draw(page);
        }
    })
}

impl Review<'_> {
    /// False once the owner quits.
    fn each_of(&mut self, ids: &[String]) -> Result<bool> {
        for (index, id) in ids.iter().enumerate() {
            // A site that was allowed meanwhile may have covered it.
            if self.results.iter().any(|result| result.pending_id == *id) {
                continue;
            }
            match self.one(id, ids.len() - index - 1) {
                Ok(true) => {}
                // Its agent has withdrawn it, say. The others can still be decided.
                Err(error) if error.exit == Exit::Failed => {
                    self.output.note(|page| page.warning(error.message));
                }
                stop => return stop,
            }
            self.output.aside(TextPage::blank)?;
        }
        Ok(true)
    }

    fn one(&mut self, id: &str, more: usize) -> Result<bool> {
        if self.unlocked.has_expired()? {
            self.unlocked = self.owner.unlock(PURPOSE, self.output)?;
        }
        // The call that was approved just before may have changed its target.
        self.owner.post::<Ack>("/previews", &json!({"pendingIds": [id]}))?;
        let route = format!("/pending/{}?reveal={}", url_encode(id), self.args.reveal);
        let card: CardView = self.unlocked.get(&route)?;
        self.output.aside(|page| card::draw(&card, &Default::default(), self.args.full, page))?;
        let choice = ask(&card, more, self.output);
        let site = matches!(choice, Choice::AllowSite);
        let (action, reason) = match choice {
            Choice::Approve | Choice::AllowSite => (Action::Approve, None),
            Choice::Deny(reason) => (Action::Deny, reason),
            Choice::Skip => return Ok(true),
            Choice::Quit => return Ok(false),
        };
        if action == Action::Approve && self.unlocked.has_expired()? {
            return self.one(id, more);
        }
        let chosen = ChosenCard { pending_id: id.into(), revision: Some(card.revision) };
        let decision = DecisionRequest { reason, site, ..decide::decision(action, vec![chosen]) };
        let DecisionReply { results, .. } = self.unlocked.post("/decisions", &decision)?;
        self.output.aside(|page| {
            for result in &results {
                let summary = if result.by_window {
                    "On the same site.".into()
                } else {
                    card::summary(&card)
                };
                card::draw_result(result, &summary, page);
            }
        })?;
        self.results.extend(results);
        Ok(true)
    }
}

fn ask(card: &CardView, more: usize, output: Printer) -> Choice {
    let can_approve = decide::blocker(card).is_none();
    let approve = match (can_approve, &card.obstacle) {
        (false, _) => "",
        (true, None) => "y runs it once, ",
        (true, Some(_)) => "y has it fail and tells the agent why, ",
    };
    let offer = card.site_offer.as_ref().filter(|_| card.obstacle.is_none());
    let site = offer.map(|it| format!("site also allows the site for {} minutes, ", it.minutes));
    let site = site.unwrap_or_default();
    let more = if more > 0 { format!(" {more} more after this.") } else { String::new() };
    let question = format!("{approve}{site}n [REASON] denies it, Enter skips it, q quits.{more}");
    loop {
        let Some(answer) = prompt::answer(&question, output) else { return Choice::Quit };
        let (word, rest) = answer.split_once([' ', ',', ':']).unwrap_or((&answer, ""));
        match (word.to_lowercase().as_str(), rest.trim()) {
            ("y" | "yes", "") if can_approve => return Choice::Approve,
            ("site", "") if offer.is_some() => return Choice::AllowSite,
            ("n" | "no", "") => return Choice::Deny(None),
            ("n" | "no", reason) => return Choice::Deny(Some(reason.into())),
            ("" | "s" | "skip", "") => return Choice::Skip,
            ("q" | "quit", "") => return Choice::Quit,
            _ => {}
        }
    }
}
