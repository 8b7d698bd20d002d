//! Prints a pending request, and how it ended.

use std::collections::HashMap;

use plexus_protocol::{capability::BATCH_OP, preview::Preview};
use plexus_wire::{
    CardCall, CardResult, CardView, EarlierCall, OutcomeState, RecentlyRead, SiteOffer,
};
use serde_json::Value;

use super::{seen, time};
use crate::prelude::*;

/// A longer input is not printed if its preview shows it.
const SHORT_CHARS: usize = 200;

/// These change a part of a file, so that several can run one after the other.
const PARTIAL_WRITES: [&str; 3] = ["edit", "append", "properties"];

/// For a card that replaces a file, the oldest card that replaces the same file. Both by id.
type Conflicts<'a> = HashMap<&'a str, &'a str>;

/// `cards` are oldest first.
pub fn conflicts<'a>(cards: impl Iterator<Item = &'a CardView>) -> Conflicts<'a> {
    let (mut first_for, mut conflicts) = (HashMap::new(), HashMap::new());
    let is_partial =
        |id: &String| id.split_once('.').is_some_and(|(_, name)| PARTIAL_WRITES.contains(&name));
    for card in cards.filter(|it| it.obstacle.is_none() && !it.capabilities.iter().any(is_partial))
    {
        if let CardCall { input: Some(input), preview: Some(preview), .. } = &card.call
            && let (Some(path), Some(_)) = (input["path"].as_str(), &preview.diff)
        {
            let id = card.pending_id.as_str();
            let first = *first_for.entry((&card.capabilities, path)).or_insert(id);
            conflicts.extend((first != id).then_some((id, first)));
        }
    }
    conflicts
}

/// Whether it would run, if all the cards were approved in order.
pub fn can_run(card: &CardView, conflicts: &Conflicts) -> bool {
    let calls = card.scopes.iter().map(|scope| &scope.call).chain([&card.call]);
    card.obstacle.is_none()
        && !conflicts.contains_key(card.pending_id.as_str())
        && !calls.flat_map(|call| &call.preview).any(|preview| preview.cannot_run_yet())
}

/// One line.
pub fn summary(card: &CardView) -> String {
    let preview = card.call.preview.as_ref();
    preview.map_or_else(|| card.capabilities.join(", "), |preview| preview.summary.clone())
}

pub fn draw(card: &CardView, conflicts: &Conflicts, full: bool, page: &mut TextPage) {
    let asked = local_time(card.created_at);
    page.heading(format!("{}  from {}  at {asked}", card.pending_id, card.agent_id));
    card.obstacle.iter().for_each(|obstacle| page.warning(&obstacle.message));
    if let Some(older) = conflicts.get(card.pending_id.as_str()) {
        page.warning(format!("{older} writes the same file. Once one has run, the other fails."));
    }
    if let Some(EarlierCall { at, message, reason, .. }) = &card.earlier {
        page.warning(format!("{message} That was at {}.", local_time(*at)));
        reason.iter().for_each(|reason| page.quote(reason));
    }
    page.line(match card.agent_waiting {
        true => "  The agent is waiting for your answer.",
        false => "  The agent is not waiting now. It gets the answer when it asks again.",
    });
    if let Some(purpose) = &card.agent_purpose {
        page.line("  The agent says:");
        page.quote(purpose);
    }
    if let Some(window) = card.requested_trust_window {
        page.line(format!("  It asks for the window: {}", time::window_in_words(window)));
    }
    for scope in &card.scopes {
        page.heading(format!("  {} ({})", scope.id, scope.verbs[0].as_str()));
        if let Some(constraint) = &scope.constraint {
            page.line(format!("  Within: {constraint}"));
        }
        let alone = card.scopes.len() == 1 && scope.call.input.is_none();
        draw_call(if alone { &card.call } else { &scope.call }, full, page);
    }
    card.recently_read.iter().for_each(|read| draw_recently_read(read, full, page));
    if let Some(SiteOffer { origin, minutes, terms, .. }) = &card.site_offer {
        page.line(format!("  You can also allow {origin} for {minutes} minutes. {terms}"));
    }
}

fn draw_recently_read(read: &RecentlyRead, full: bool, page: &mut TextPage) {
    let items: usize = read.sources.iter().map(|source| source.count).sum();
    if full || items == 0 {
        return seen::draw_on_card(read, page);
    }
    let sources = Vec::from_iter(read.sources.iter().map(|source| &*source.label)).join(", ");
    let items =
        format!("{}{}", if read.truncated { "at least " } else { "" }, count(items, "item"));
    page.line(format!(
        "  This could send data out. The agent has lately read {items} in {sources}: see --full."
    ));
}

/// The input that the preview's diff or text stands for, if it is long.
fn previewed_input(call: &CardCall) -> Option<(&String, &str)> {
    call.preview.as_ref().filter(|preview| preview.diff.is_some() || preview.text.is_some())?;
    let fields = call.input.as_ref()?.as_object()?.iter();
    let texts = fields.filter_map(|(name, value)| Some((name, value.as_str()?)));
    let longest = texts.max_by_key(|(_, text)| text.len());
    longest.filter(|(_, text)| text.contains('\n') || text.len() > SHORT_CHARS)
}

/// The parts of a batch, if the preview stands for them: it lists each, and has the diffs.
fn previewed_batch<'a>(call: &CardCall, value: &'a Value) -> Option<&'a [Value]> {
    call.preview.as_ref().filter(|preview| preview.text.is_some())?;
    let parts = value.as_array().filter(|parts| !parts.is_empty())?;
    parts.iter().all(|part| part[BATCH_OP].is_string()).then_some(parts)
}

fn draw_batch(name: &str, parts: &[Value], full: bool, page: &mut TextPage) {
    if full {
        page.line(format!("  Input {name}:"));
        parts.iter().for_each(|part| page.quote(&part.to_string()));
    } else {
        page.line(format!(
            "  Input {name} has {}, which --full shows.",
            count(parts.len(), "part")
        ));
    }
}

/// A revealed list of fields gets a line for each.
fn draw_input(call: &CardCall, name: &str, value: &Value, page: &mut TextPage) {
    match value.as_array().filter(|_| call.preview.as_ref().is_some_and(|it| it.masked)) {
        Some(items) => {
            page.line(format!("  Input {name}:"));
            items.iter().for_each(|item| page.quote(&item.to_string()));
        }
        None => page.field(&format!("  Input {name}"), value),
    }
}

/// What the call does, in the source's words, comes before the agent's input.
fn draw_call(call: &CardCall, full: bool, page: &mut TextPage) {
    call.preview.iter().for_each(|preview| draw_preview(preview, call.has_picture, page));
    let folded = previewed_input(call).filter(|_| !full);
    match call.input.as_ref().map(|input| (input, input.as_object())) {
        None => page.warning("the input is unknown. If you approve, the agent chooses it."),
        Some((_, Some(fields))) if !fields.is_empty() => {
            for (name, value) in fields {
                match folded.filter(|(folded, _)| *folded == name) {
                    _ if call.masked_input.as_ref() == Some(name) => page.line(format!(
                        "  Input {name} is masked as a password. `plexus approvals --reveal` shows it."
                    )),
                    None => match previewed_batch(call, value) {
                        Some(parts) => draw_batch(name, parts, full, page),
                        None => draw_input(call, name, value, page),
                    },
                    Some((_, text)) => {
                        let lines = count(text.lines().count(), "line");
                        page.line(format!("  Input {name} has {lines}, which --full shows."));
                    }
                }
            }
        }
        Some((input, _)) => page.line(format!("  Input: {input}")),
    }
}

fn draw_preview(preview: &Preview, has_picture: bool, page: &mut TextPage) {
    page.line(format!("  Preview: {}", preview.summary));
    for fact in &preview.facts {
        page.line(format!("    {}: {}", fact.label, fact.value));
    }
    preview.diff.iter().for_each(|diff| page.diff(diff));
    if let Some(text) = &preview.text {
        page.line(format!("  {}:", preview.text_label.as_deref().unwrap_or("Details")));
        page.quote(text);
    }
    preview.warnings.iter().for_each(|warning| page.warning(warning));
    if has_picture {
        page.line("  The console shows a picture of the page.");
    }
    if preview.always_asks {
        page.line("  A call like this always asks: no standing grant or window covers it.");
    }
}

/// `summary` may hold an agent's text.
pub fn draw_result(result: &CardResult, summary: &str, page: &mut TextPage) {
    let state = match result.outcome.state {
        OutcomeState::Done => "Approved and done",
        OutcomeState::Allowed => "Approved, for the agent to call",
        OutcomeState::Running => "Approved and running",
        OutcomeState::Queued => "Approved, and next in line",
        OutcomeState::Failed => "FAILED",
        OutcomeState::Unknown => "OUTCOME UNKNOWN",
        OutcomeState::Denied => "Denied",
        OutcomeState::Withdrawn => "Withdrawn by the agent",
        OutcomeState::Waiting => "Waiting",
        OutcomeState::Expired => "Ended without running",
    };
    page.line(format!("{state}: {}  {summary}", result.pending_id));
    result.outcome.message.iter().for_each(|message| page.quote(message));
}
