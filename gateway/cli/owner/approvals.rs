//! `plexus approvals`, `approve` and `deny`.

use serde_json::{Value, json};

use super::{Owner, card::Card, time};
use crate::{
    client::{escaped, view},
    error::{Error, Result},
    print::Output,
    shell,
};

#[derive(clap::Args)]
#[command(after_help = "\
Without --window, exactly the call that `plexus approvals` showed runs, once.
A longer window lets the agent use the capability with any input until it ends.

Examples:
  plexus approve 3fa9
  plexus approve 3fa9 --window 1h")]
pub struct Approve {
    /// The request's id, or enough of its start to tell it apart
    request: String,
    /// once, until-revoked, or a length such as 15m, 1h or 7d [default: once]
    #[arg(long, value_parser = time::window)]
    window: Option<Value>,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  plexus deny 3fa9 --reason 'Put it under drafts/ instead.'")]
pub struct Deny {
    /// The request's id, or enough of its start to tell it apart
    request: String,
    /// Words for the agent
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

/// The gateway takes each card that it lists here as seen, so all of them are shown.
pub fn list(output: Output) -> Result {
    let reply = Owner::connect()?.get("/pending")?;
    let cards: Vec<Card> = view(&reply["pending"])?;
    let program = shell::program();
    output.show(&reply, |page| {
        if cards.is_empty() {
            page.line("Nothing waits for you.");
        }
        // The newest comes last, next to the prompt.
        for (index, card) in cards.iter().rev().enumerate() {
            if index > 0 {
                page.blank();
            }
            card.draw(page);
            page.line(format!("To let {} do this once, or to refuse:", card.agent_id));
            page.command(format!("{program} approve {}", card.pending_id));
            page.command(format!("{program} deny {}", card.pending_id));
        }
    })
}

/// The requests without their inputs and previews. This marks none of them as seen.
pub fn waiting(owner: &Owner) -> Result<Vec<Card>> {
    view(&owner.get("/pending?brief=true")?["pending"])
}

pub fn approve(args: &Approve, output: Output) -> Result {
    let mut decision = json!({"action": "approve"});
    let mut extent = "once".into();
    if let Some(window) = args.window.as_ref().filter(|window| window["kind"] != "once") {
        decision["trustWindow"] = window.clone();
        extent = format!("without asking ({})", time::window_in_words(window));
    }
    let (card, reply) = decide(&args.request, &decision)?;
    output.show(&reply, |page| {
        let Card { pending_id, agent_id, capabilities, .. } = card;
        let capabilities = capabilities.join(", ");
        page.line(format!("Approved {pending_id}: {agent_id} may run {capabilities} {extent}."));
    })
}

pub fn deny(args: &Deny, output: Output) -> Result {
    let mut decision = json!({"action": "deny"});
    if let Some(reason) = &args.reason {
        decision["reason"] = reason.as_str().into();
    }
    let (card, reply) = decide(&args.request, &decision)?;
    output.show(&reply, |page| page.line(format!("Denied {}.", card.pending_id)))
}

fn decide(typed: &str, decision: &Value) -> Result<(Card, Value)> {
    let start = typed.strip_prefix("pend_").unwrap_or(typed);
    if start.is_empty() {
        return Err(Error::usage("Give a request's id, as `plexus approvals` shows it."));
    }
    let owner = Owner::connect()?;
    let mut cards = waiting(&owner)?;
    cards.retain(|card| card.pending_id.starts_with(&format!("pend_{start}")));
    let card = match <[Card; 1]>::try_from(cards) {
        Ok([card]) => card,
        Err(cards) if cards.is_empty() => {
            let advice = "It may be settled already; `plexus approvals` shows what waits.";
            return Err(Error::failed(format!(
                "No waiting request has the id `{typed}`. {advice}"
            )));
        }
        Err(_) => {
            return Err(Error::usage(format!(
                "Several ids start with `{typed}`. Give more of it."
            )));
        }
    };
    let mut reply = owner.post(&format!("/pending/{}", escaped(&card.pending_id)), decision)?;
    reply["pendingId"] = card.pending_id.as_str().into();
    Ok((card, reply))
}
