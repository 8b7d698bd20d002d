//! One call's entry, made from its events.

use std::iter::once;

use plexus_policy::Event;
use plexus_wire::{CallDecision, CallEntry};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Latest, explain};

/// The inputs that name what a call is about, the most telling first.
const NAMING_INPUTS: [&str; 9] =
    ["path", "from", "url", "query", "question", "title", "name", "subject", "folder"];

/// The earlier events of a call that asked the owner.
#[derive(Default)]
pub struct Story {
    pub request: Option<Event>,
    pub decision: Option<Event>,
    /// In format 5 and before, only this event of a denied call has its input.
    pub first_try: Option<Event>,
}

pub fn detail(event: &Event) -> &Value {
    event.detail.as_ref().unwrap_or(&Value::Null)
}

pub fn request_of(event: &Event) -> Option<&str> {
    detail(event)["pendingId"].as_str()
}

pub fn of(Latest { event, result, .. }: Latest, story: Option<&Story>) -> CallEntry {
    let request = story.and_then(|story| story.request.as_ref());
    let decision = story.and_then(|story| story.decision.as_ref());
    // The calls of a request for several share its events, and each has an end of its own.
    let is_own = |earlier: &&Event| earlier.capability_id == event.capability_id;
    let first_try = story.and_then(|story| story.first_try.as_ref()).filter(is_own);
    let asked = || [Some(&event), request.filter(is_own), first_try].into_iter().flatten();
    let input = asked().find_map(|event| event.input.clone());
    let first_id = request.filter(is_own).map(|request| &request.id).or(event.intent_id.as_ref());
    let earlier = [request, decision].into_iter().flatten().filter(|it| it.id != event.id);
    let on_card = [Some(&event), decision.filter(is_own)].into_iter().flatten();
    let summaries = on_card.map(|event| &detail(event)["summary"]);
    let mut summaries = once(&detail(&event)["source"]["summary"]).chain(summaries);
    let is_kept = detail(&event)["source"]["undoable"] == true;
    CallEntry {
        id: first_id.unwrap_or(&event.id).clone(),
        at: event.at,
        agent_id: event.agent_id.clone(),
        capability_id: event.capability_id.clone(),
        verb: asked().find_map(|event| Some(event.verbs?[0])),
        summary: summaries.find_map(Value::as_str).map(String::from),
        subject: subject(detail(&event), input.as_ref().unwrap_or(&Value::Null)),
        input,
        decision: decision.map(decided),
        result,
        why: explain::why(&event, result),
        change_id: event.intent_id.clone().filter(|_| is_kept),
        events: earlier.chain([&event]).map(|event| json!(event)).collect(),
    }
}

fn decided(event: &Event) -> CallDecision {
    CallDecision {
        at: event.at,
        approved: event.kind == "grant.approved",
        trust_window: Deserialize::deserialize(&detail(event)["trustWindow"]).ok(),
        site: detail(event)["site"].as_str().map(String::from),
    }
}

fn subject(detail: &Value, input: &Value) -> Option<String> {
    // An id means nothing to the owner, and a call that takes one returns its item first.
    let opened = &detail["seen"][0];
    let opened = (detail["seenCount"] == 1).then_some([&opened["title"], &opened["id"]]);
    let named = NAMING_INPUTS.iter().map(|name| &input[name]);
    let mut texts = named.chain(opened.into_iter().flatten()).filter_map(Value::as_str);
    let is_shown = |text: &&str| !text.is_empty() && !text.ends_with("withheld]");
    texts.find(is_shown).map(String::from)
}
