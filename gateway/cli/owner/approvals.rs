//! `plexus approvals`.

use serde_json::json;

use super::{Owner, card::Card, pause};
use crate::{
    client::{escaped, view},
    error::Result,
    print::{Output, count},
    shell,
};

#[derive(clap::Args)]
pub struct List {
    /// Also show an input that its preview stands for, such as a file's whole new content
    #[arg(long)]
    full: bool,
}

/// The gateway takes each card that it lists here as seen, so all of them are shown.
pub fn list(args: &List, output: Output) -> Result {
    let owner = Owner::connect()?;
    preview_again(&owner)?;
    let reply = owner.get("/pending")?;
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
            card.draw(page, args.full);
            if card.can_be_approved() {
                page.line("To run this once, or to refuse:");
                page.command(format!("{program} approve {}", card.pending_id));
            } else {
                page.line("Listing it again tries again. To refuse:");
            }
            page.command(format!("{program} deny {}", card.pending_id));
        }
        if cards.len() > 1 {
            page.blank();
            page.line(format!("To run all {} in this order:", count(cards.len(), "request")));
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

/// The requests without their inputs and previews, oldest first. This marks none of them as seen.
pub fn waiting(owner: &Owner) -> Result<Vec<Card>> {
    let mut cards: Vec<Card> = view(&owner.get("/pending?brief=true")?["pending"])?;
    cards.reverse();
    Ok(cards)
}

/// One whole card. This does not mark it as seen either.
pub fn card(owner: &Owner, id: &str) -> Result<Card> {
    view(&owner.get(&format!("/pending/{}", escaped(id)))?)
}
