//! `plexus approvals`.

use plexus_wire::{Ack, CardList, CardView, ObstacleCode};

use super::{OwnerClient, card, pause, review};
use crate::prelude::*;

#[derive(clap::Args)]
pub struct Args {
    /// Also show an input that its preview stands for, such as a file's whole new content, and
    /// what the agent has lately read
    #[arg(long)]
    pub full: bool,
    /// Show what would be typed into a password field
    #[arg(long)]
    pub reveal: bool,
    /// Decide them one by one, with the passphrase asked once
    #[arg(long)]
    review: bool,
}

/// The gateway marks each card that it lists here as seen, so all of them are shown.
pub fn list(args: &Args, output: Printer) -> Result {
    let owner = OwnerClient::connect()?;
    if args.review {
        return review::run(&owner, args, output);
    }
    preview_again(&owner)?;
    let reply: CardList = match args.reveal {
        true => owner.unlock("see masked passwords", output)?.get("/pending?reveal=true")?,
        false => owner.get("/pending")?,
    };
    // The newest comes last, next to the prompt.
    let cards = Vec::from_iter(reply.pending.iter().rev());
    let conflicts = card::conflicts(cards.iter().copied());
    let program = shell::program();
    output.show(&reply, |page| {
        if cards.is_empty() {
            page.line("Nothing waits for you.");
        }
        for (index, card) in cards.iter().enumerate() {
            if index > 0 {
                page.blank();
            }
            card::draw(card, &conflicts, args.full, page);
            match card.obstacle.as_ref().map(|obstacle| obstacle.code) {
                None => {
                    page.line("To run this once, or to refuse:");
                    page.command(format!("{program} approve {}", card.pending_id));
                }
                Some(ObstacleCode::PreviewPending | ObstacleCode::PreviewFailed) => {
                    page.line("Listing it again tries again. To refuse:");
                }
                Some(_) => page.line("To refuse:"),
            }
            page.command(format!("{program} deny {}", card.pending_id));
            if let (Some(offer), None) = (&card.site_offer, &card.obstacle) {
                page.line(format!("To run it and allow the site for {} minutes:", offer.minutes));
                page.command(format!("{program} approve {} --site", card.pending_id));
            }
        }
        let ready = cards.iter().filter(|card| card::can_run(card, &conflicts)).count();
        if ready > 1 {
            page.blank();
            page.line(format!(
                "To run the {} that can run, in this order:",
                count(ready, "request")
            ));
            page.command(format!("{program} approve --all"));
            page.line("To decide them one by one:");
            page.command(format!("{program} approvals --review"));
        }
        if reply.paused {
            pause::draw(page);
        }
    })
}

/// So that a card says if it can no longer run, and a failed preview gets another try.
pub fn preview_again(owner: &OwnerClient) -> Result {
    owner.post_empty::<Ack>("/previews").map(drop)
}

/// Oldest first. This marks none of them as seen.
pub fn waiting(owner: &OwnerClient, brief: bool) -> Result<Vec<CardView>> {
    let CardList { mut pending, .. } = owner.get(&format!("/pending?seen=false&brief={brief}"))?;
    pending.reverse();
    Ok(pending)
}
