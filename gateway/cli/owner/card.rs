//! One waiting request, as the owner reads it. Nothing of an input or a preview is left out.

use serde::Deserialize;
use serde_json::Value;

use super::time;
use crate::print::{Page, local_time};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    pub pending_id: String,
    pub agent_id: String,
    pub capabilities: Vec<String>,
    created_at: String,
    agent_purpose: Option<String>,
    requested_trust_window: Option<Value>,
    #[serde(default)]
    scopes: Vec<Scope>,
    /// Here when one capability is asked, and otherwise in each scope.
    #[serde(flatten)]
    call: Call,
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
    preview: Option<plexus_protocol::preview::Preview>,
    preview_error: Option<String>,
}

impl Card {
    pub fn draw(&self, page: &mut Page) {
        let asked = local_time(&self.created_at);
        page.heading(format!("{}  from {}  at {asked}", self.pending_id, self.agent_id));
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
            if alone { &self.call } else { &scope.call }.draw(page);
        }
    }
}

impl Call {
    fn draw(&self, page: &mut Page) {
        match self.input.as_ref().map(|input| (input, input.as_object())) {
            None => page.warning("the input is unknown. If you approve, the agent chooses it."),
            Some((_, Some(fields))) if !fields.is_empty() => {
                for (name, value) in fields {
                    page.field(&format!("  Input {name}"), value);
                }
            }
            Some((input, _)) => page.line(format!("  Input: {input}")),
        }
        if let Some(cause) = &self.preview_error {
            page.warning(format!("there is no preview. {cause}"));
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
