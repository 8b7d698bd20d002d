//! One waiting request, as the owner reads it.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::time;
use crate::print::{Page, count, local_time};

/// A longer text is left to its preview, if that shows it.
const SHORT_CHARS: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    pub pending_id: String,
    pub agent_id: String,
    pub revision: u32,
    created_at: String,
    agent_waiting: bool,
    obstacle: Option<Obstacle>,
    earlier: Option<Earlier>,
    pending_narration: Vec<Narration>,
    agent_purpose: Option<String>,
    requested_trust_window: Option<Value>,
    #[serde(default)]
    scopes: Vec<Scope>,
    /// Here when one capability is asked, and otherwise in each scope.
    #[serde(flatten)]
    call: Call,
    /// An older request that replaces the same file.
    #[serde(skip)]
    rival: Option<String>,
}

#[derive(Deserialize)]
struct Obstacle {
    code: String,
    message: String,
}

#[derive(Deserialize)]
struct Earlier {
    at: String,
    message: String,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Narration {
    id: String,
    window_covers: Option<String>,
}

#[derive(Deserialize)]
struct Scope {
    id: String,
    verbs: Vec<String>,
    constraint: Option<Value>,
    #[serde(flatten)]
    call: Call,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Call {
    input: Option<Value>,
    masked_input: Option<String>,
    preview: Option<plexus_protocol::preview::Preview>,
}

impl Card {
    /// A call that has changed can be: it is checked when it runs, and its agent is told.
    pub fn can_be_approved(&self) -> bool {
        matches!(self.obstacle_code(), None | Some("changed" | "cannot_run"))
    }

    pub fn obstacle_code(&self) -> Option<&str> {
        self.obstacle.as_ref().map(|obstacle| obstacle.code.as_str())
    }

    /// `cards` are oldest first.
    pub fn note_rivals(cards: &mut [Self]) {
        let mut first_for = HashMap::new();
        for card in cards.iter_mut().filter(|card| card.obstacle.is_none()) {
            if let Call { input: Some(input), preview: Some(preview), .. } = &card.call
                && let (Some(path), Some(_)) = (input["path"].as_str(), &preview.diff)
            {
                let file = (card.scopes[0].id.clone(), path.to_owned());
                let first = first_for.entry(file).or_insert_with(|| card.pending_id.clone());
                card.rival = (*first != card.pending_id).then(|| first.clone());
            }
        }
    }

    pub fn obstacle(&self) -> &str {
        self.obstacle.as_ref().map_or("", |obstacle| &obstacle.message)
    }

    /// One line.
    pub fn summary(&self) -> String {
        let ids =
            || self.scopes.iter().map(|scope| scope.id.as_str()).collect::<Vec<_>>().join(", ");
        self.call.preview.as_ref().map_or_else(ids, |preview| preview.summary.clone())
    }

    /// What a window on this card would allow, for each capability.
    pub fn window_extents(&self) -> impl Iterator<Item = String> {
        self.pending_narration.iter().map(|Narration { id, window_covers }| {
            let extent = window_covers.as_deref().unwrap_or("any input");
            format!("{} may use {id} for {extent}", self.agent_id)
        })
    }

    pub fn draw(&self, page: &mut Page, full: bool) {
        let asked = local_time(&self.created_at);
        page.heading(format!("{}  from {}  at {asked}", self.pending_id, self.agent_id));
        self.obstacle.iter().for_each(|obstacle| page.warning(&obstacle.message));
        if let Some(rival) = &self.rival {
            page.warning(format!(
                "{rival} writes the same file. Once one has run, the other fails."
            ));
        }
        if let Some(Earlier { at, message, reason }) = &self.earlier {
            page.warning(format!("{message} That was at {}.", local_time(at)));
            reason.iter().for_each(|reason| page.quote(reason));
        }
        page.line(match self.agent_waiting {
            true => "  The agent is waiting for your answer.",
            false => "  The agent is not waiting now. It gets the answer when it asks again.",
        });
        if let Some(purpose) = &self.agent_purpose {
            page.line("  The agent says:");
            page.quote(purpose);
        }
        if let Some(window) = &self.requested_trust_window {
            page.line(format!("  It asks for the window: {}", time::window_in_words(window)));
        }
        for scope in &self.scopes {
            page.heading(format!("  {} ({})", scope.id, scope.verbs.join(", ")));
            if let Some(constraint) = &scope.constraint {
                page.line(format!("  Within: {constraint}"));
            }
            let alone = self.scopes.len() == 1 && scope.call.input.is_none();
            if alone { &self.call } else { &scope.call }.draw(page, full);
        }
    }
}

impl Call {
    /// The input that the preview's diff or text stands for, if it is long.
    fn previewed_input(&self) -> Option<(&String, &str)> {
        self.preview.as_ref().filter(|preview| preview.diff.is_some() || preview.text.is_some())?;
        let fields = self.input.as_ref()?.as_object()?.iter();
        let texts = fields.filter_map(|(name, value)| Some((name, value.as_str()?)));
        let longest = texts.max_by_key(|(_, text)| text.len());
        longest.filter(|(_, text)| text.contains('\n') || text.len() > SHORT_CHARS)
    }

    fn draw(&self, page: &mut Page, full: bool) {
        let folded = self.previewed_input().filter(|_| !full);
        match self.input.as_ref().map(|input| (input, input.as_object())) {
            None => page.warning("the input is unknown. If you approve, the agent chooses it."),
            Some((_, Some(fields))) if !fields.is_empty() => {
                for (name, value) in fields {
                    match folded.filter(|(folded, _)| *folded == name) {
                        _ if self.masked_input.as_ref() == Some(name) => page.line(format!(
                            "  Input {name} is masked as a password. `plexus approvals --reveal` shows it."
                        )),
                        None => page.field(&format!("  Input {name}"), value),
                        Some((_, text)) => {
                            let lines = count(text.lines().count(), "line");
                            page.line(format!("  Input {name} has {lines}, which --full shows."));
                        }
                    }
                }
            }
            Some((input, _)) => page.line(format!("  Input: {input}")),
        }
        let Some(preview) = &self.preview else { return };
        page.line(format!("  Preview: {}", preview.summary));
        for fact in &preview.facts {
            page.line(format!("    {}: {}", fact.label, fact.value));
        }
        preview.diff.iter().for_each(|diff| page.diff(diff));
        preview.text.iter().for_each(|text| page.quote(text));
        preview.warnings.iter().for_each(|warning| page.warning(warning));
    }
}
