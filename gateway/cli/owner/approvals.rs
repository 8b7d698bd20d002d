//! `plexus approvals`.

use serde_json::{Value, json};

use super::{Owner, card::Card, pause};
use crate::{
    client::view,
    error::Result,
    print::{Output, count},
    shell,
};

#[derive(clap::Args)]
pub struct List {
    /// Also show an input that its preview stands for, such as a file's whole new content
    #[arg(long)]
    full: bool,
    /// Show what would be typed into a password field
    #[arg(long)]
    reveal: bool,
}

/// The gateway takes each card that it lists here as seen, so all of them are shown.
pub fn list(args: &List, output: Output) -> Result {
    let owner = Owner::connect()?;
    preview_again(&owner)?;
    let reply = owner.get(&format!("/pending?reveal={}", args.reveal))?;
    let cards = cards_in(&reply)?;
    let program = shell::program();
    output.show(&reply, |page| {
        if cards.is_empty() {
            page.line("Nothing waits for you.");
        }
        // The newest comes last, next to the prompt.
        for (index, card) in cards.iter().enumerate() {
            if index > 0 {
                page.blank();
            }
            card.draw(page, args.full);
            match card.obstacle_code() {
                None => {
                    page.line("To run this once, or to refuse:");
                    page.command(format!("{program} approve {}", card.pending_id));
                }
                Some("preview_pending" | "preview_failed") => {
                    page.line("Listing it again tries again. To refuse:");
                }
                Some(_) => page.line("To refuse:"),
            }
            page.command(format!("{program} deny {}", card.pending_id));
        }
        let ready = cards.iter().filter(|card| card.obstacle_code().is_none()).count();
        if ready > 1 {
            page.blank();
            page.line(format!(
                "To run the {} that can run, in this order:",
                count(ready, "request")
            ));
            page.command(format!("{program} approve --all"));
        }
        if reply["paused"] == true {
            pause::draw(page);
        }
    })
}

/// So that a card says if it can no longer run, and a failed preview gets another try.
pub fn preview_again(owner: &Owner) -> Result {
    owner.post("/previews", &json!({})).map(drop)
}

/// Oldest first. This marks none of them as seen.
pub fn waiting(owner: &Owner, brief: bool) -> Result<Vec<Card>> {
    cards_in(&owner.get(&format!("/pending?seen=false&brief={brief}"))?)
}

fn cards_in(listing: &Value) -> Result<Vec<Card>> {
    let mut cards: Vec<Card> = view(&listing["pending"])?;
    cards.reverse();
    Card::note_rivals(&mut cards);
    Ok(cards)
}
