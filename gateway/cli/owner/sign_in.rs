//! `plexus source sign-in`.

use std::io::{self, IsTerminal};

use plexus_protocol::limits::{APP_DEADLINE, SIGN_IN_LIFE};
use plexus_wire::{SignInLink, SignInState, SignInView, SourceHealth, SourceList};

use super::{OwnerClient, prompt};
use crate::{
    client::{GatewayClient, REPLY_TIMEOUT},
    prelude::*,
    spawn::{OPENER, open_in_browser},
};

const POLL_SECONDS: u64 = 20;

#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// Print the address, and open no browser
    #[arg(long)]
    print: bool,
}

pub fn run(owner: &OwnerClient, Args { id, print }: &Args, output: Printer) -> Result {
    let unlocked = owner.unlock(&format!("sign in to {id}"), output)?;
    sign_in(&unlocked, id, !print, output)
}

/// For a source that was just added. At a terminal it offers the sign-in, and elsewhere it names
/// the command.
pub fn offer(unlocked: &GatewayClient, id: &str, output: Printer) -> Result {
    let asks = !output.json && io::stdin().is_terminal();
    let answer = asks.then(|| prompt::answer("Sign in now? [Y/n]", output)).flatten();
    if answer.is_some_and(|it| matches!(it.to_lowercase().as_str(), "" | "y" | "yes")) {
        return sign_in(unlocked, id, true, output);
    }
    output.note(|page| page.command(format!("{} source sign-in {id}", shell::program())));
    Ok(())
}

pub fn is_needed(owner: &GatewayClient, id: &str) -> Result<bool> {
    Ok(health_of(owner, id)?.is_some_and(|health| health.needs_sign_in))
}

fn health_of(owner: &GatewayClient, id: &str) -> Result<Option<SourceHealth>> {
    let SourceList::<SourceHealth> { sources } = owner.get("/health")?;
    Ok(sources.into_iter().find(|source| source.id == id))
}

fn sign_in(unlocked: &GatewayClient, id: &str, opens: bool, output: Printer) -> Result {
    let route = format!("/sources/{}/sign-in", url_encode(id));
    let timeout = APP_DEADLINE + REPLY_TIMEOUT;
    let SignInLink { url, .. } = unlocked.send(ureq::http::Method::POST, &route, None, timeout)?;
    output.note(|page| {
        let minutes = SIGN_IN_LIFE.as_secs() / 60;
        page.line(format!("Sign in within {minutes} minutes, in a browser on this computer:"));
        page.command(&url);
    });
    if opens && let Err(cause) = open_in_browser(&url) {
        output.note(|page| page.line(format!("No browser opened ({OPENER}: {cause}).")));
    }
    let message = loop {
        let view: SignInView = unlocked.get(&format!("{route}?wait={POLL_SECONDS}"))?;
        match (view.state, view.message.unwrap_or_default()) {
            (SignInState::Waiting, _) => {}
            (SignInState::Failed, message) => return Err(Error::failed(message)),
            (SignInState::Done, message) => break message,
        }
    };
    let registered = health_of(unlocked, id)?.map(|it| it.capabilities).unwrap_or_default();
    output.show(&json!({ "ok": true, "id": id, "registered": registered }), |page| {
        page.line(message);
        registered.iter().for_each(|entry| page.line(format!("  {entry}")));
    })
}
