//! Requests that may install a package: asking the owner first, and showing how it goes.

use std::{
    io::{self, BufRead, BufReader, IsTerminal},
    thread,
    time::{Duration, Instant},
};

use plexus_protocol::folder_access::NO_ANSWER_REMEDY;
use plexus_wire::{ErrorReply, INSTALL_REQUIRED, ProgressEvent, SourceChangeReply, UpdateReply};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use ureq::http::Method;

use super::{OwnerClient, prompt};
use crate::{
    client::{GatewayClient, NoReply, decode, refusal},
    prelude::*,
};

const PROMPT_WAIT: Duration = Duration::from_secs(120);
const PROMPT_POLL: Duration = Duration::from_millis(500);

/// Sends an add to `/sources`, or a reconfigure to its route. Without consent, an install that it
/// needs is asked for at a terminal, and refused elsewhere.
pub fn send_edit(
    owner: &GatewayClient,
    route: &str,
    edit: &impl Serialize,
    has_consent: bool,
    output: Printer,
) -> Result<SourceChangeReply> {
    let send = |install| {
        let body = extended(edit, json!({"install": install}));
        wait_out_prompt(|| post_with_progress(owner, route, &body, output), output)
    };
    let refused = match send(has_consent) {
        Err(error) if error.to_json()["error"]["detail"]["reason"] == INSTALL_REQUIRED => error,
        result => return result,
    };
    if !io::stdin().is_terminal() {
        let message = format!("{refused} Pass --yes to install it.");
        return Err(Error::failed(message).with_reply(&refused.to_json()));
    }
    match prompt::is_yes(&format!("{refused} Install it? [y/N]"), output) {
        true => send(true),
        false => Err(Error::failed("Nothing was installed or changed.")),
    }
}

/// At a terminal, sends again while a folder does not answer, since macOS may be asking about it.
fn wait_out_prompt<T>(send: impl Fn() -> Result<T>, output: Printer) -> Result<T> {
    let is_blocked = |result: &Result<T>| {
        io::stdin().is_terminal()
            && result.as_ref().is_err_and(|error| error.message.contains(NO_ANSWER_REMEDY))
    };
    let (deadline, mut result) = (Instant::now() + PROMPT_WAIT, send());
    if is_blocked(&result) {
        output.note(|page| page.line("Waiting for the folder. Answer any prompt on the screen."));
    }
    while is_blocked(&result) && Instant::now() < deadline {
        thread::sleep(PROMPT_POLL);
        result = send();
    }
    result
}

/// `plexus source update`.
pub fn update(owner: &OwnerClient, id: &str, output: Printer) -> Result {
    let owner = owner.unlock(&format!("update {id}"), output)?;
    let route = format!("/sources/{}/update", url_encode(id));
    let reply: UpdateReply = post_with_progress(&owner, &route, &json!({}), output)?;
    let UpdateReply { package, from, to, withheld, .. } = &reply;
    output.show(&reply, |page| {
        page.line(match from {
            None => format!("Installed {package} {to} for {id}."),
            Some(from) if from == to => format!(
                "Reinstalled {package} {to}, the newest version that the command of {id} allows."
            ),
            Some(from) => format!("Updated {id}: {package} from {from} to {to}."),
        });
        if !withheld.is_empty() {
            page.line(format!("These tools wait for your review: {}.", withheld.join(", ")));
            page.command(format!("{} source tools {}", shell::program(), shell::quote(id)));
        }
    })
}

/// It has no timeout. Ending this process cancels the install.
pub fn post_with_progress<T: DeserializeOwned>(
    owner: &GatewayClient,
    route: &str,
    body: &Value,
    output: Printer,
) -> Result<T> {
    let response = owner.open(Method::POST, &format!("{route}?progress=1"), Some(body), None)?;
    let status = response.status();
    if !status.is_success() {
        return Err(owner.refusal(response)?);
    }
    for line in BufReader::new(response.into_body().into_reader()).lines().map_while(Result::ok) {
        match line.strip_prefix("data:").and_then(|data| serde_json::from_str(data).ok()) {
            Some(ProgressEvent::Progress(line)) => output.note(|page| page.line(line)),
            Some(ProgressEvent::Reply(reply)) if ErrorReply::deserialize(&reply).is_ok() => {
                return Err(refusal(status.as_u16(), &reply));
            }
            Some(ProgressEvent::Reply(reply)) => return decode(&reply),
            None => {}
        }
    }
    Err(NoReply::MaybeSent(owner.address, "it ended before the result".into()).into())
}
