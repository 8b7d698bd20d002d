//! Replaces what a field holds, and reads it back. No result or failure quotes the text.

use std::time::Duration;

use plexus_kit::prelude::*;

use super::{
    element::{TargetElement, approved_target},
    field_match::{FieldMatch, compare_field},
    keys::KeyStroke,
    press::press_key,
    script::{Selector, script},
};
use crate::{
    driver::{BrowserCapability, PageReport, WebPage, page_action},
    frame_isolation::{InputTarget, send_input},
};

const TEXT_CHARS: usize = 100_000;
const KEYSTROKES: usize = 500;
/// A framework may put the old value back, or the new one in, a moment after the event.
const READ_BACK_INTERVAL: Duration = Duration::from_millis(60);
const READ_BACK_ATTEMPTS: usize = 8;

const TYPE: CapabilityInfo = CapabilityInfo {
    name: "page.type",
    label: "Type into a page",
    describe: "Replaces what a field or rich editor holds, or picks an option of a list by its \
               label or value. It reads the field back, and fails if the text did not take.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TypeInput {
    /// The field, as CSS. `>>>` enters an open shadow root.
    selector: Selector,
    /// What the field should hold. An empty text clears it.
    text: String,
    /// Send a key event for each character, for a field that listens for keys. Up to 500.
    #[serde(default)]
    keystrokes: bool,
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
}

impl Input for TypeInput {
    const PRIVATE: &'static [&'static str] = &["text"];
    const PASSWORD: Option<&'static str> = Some("text");

    fn check(&self) -> Result<(), Failure> {
        let (limit, unit) =
            if self.keystrokes { (KEYSTROKES, "keystrokes") } else { (TEXT_CHARS, "characters") };
        if self.text.chars().count() > limit {
            return Err(invalid("text", format!("is longer than the limit of {limit} {unit}")));
        }
        Ok(())
    }
}

#[derive(Serialize, JsonSchema)]
struct TypeOutput {
    typed: bool,
    /// False only if the page moved on before the field could be read back.
    accepted: bool,
    /// True if the field changed the text's case, spacing or punctuation.
    #[serde(skip_serializing_if = "Option::is_none")]
    reformatted: Option<bool>,
    #[serde(flatten)]
    report: PageReport,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PreparedField {
    /// The value that was set at once, in a field that takes no typing: a list, a date.
    chosen: Option<String>,
    is_secret: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FieldState {
    value: String,
    has_focus: bool,
}

pub fn capability() -> BrowserCapability {
    page_action(TYPE, preview, run, |input| &input.target_id)
}

fn preview(page: WebPage, input: TypeInput) -> Result<PreviewOutcome, Failure> {
    let element = TargetElement::of(&page, json!({ "selector": input.selector }))?;
    let verb = if input.text.is_empty() { "Clear" } else { "Type into" };
    let preview = Preview {
        summary: format!("{verb} {}", element.description()),
        text: Some(input.text).filter(|_| !element.is_secret),
        masked: element.is_secret,
        ..Preview::default()
    };
    element.previewed(&page, preview)
}

fn run(page: WebPage, input: TypeInput) -> Result<TypeOutput, Failure> {
    let text = input.text.replace("\r\n", "\n").replace('\r', "\n");
    let mut arguments = approved_target(&page, json!({ "selector": input.selector }))?;
    arguments["text"] = text.as_str().into();
    let PreparedField { chosen, is_secret } = script!("prepare_field").run(&page, arguments)?;
    if chosen.is_none() {
        enter_text(&page, &input, &text)?;
    }
    let is_exact = is_secret || chosen.is_some();
    let matched = read_back(&page, &input.selector, &chosen.unwrap_or(text), is_exact)?;
    if matched == Some(FieldMatch::Mismatch) {
        let advice = if input.keystrokes { "" } else { ", or try `keystrokes`" };
        let message = format!(
            "The text did not take: the page rejected, cut or changed it. \
             See what the field holds now with `page.elements`{advice}."
        );
        return Err(Failure::new(Reason::Upstream, message));
    }
    Ok(TypeOutput {
        typed: true,
        accepted: matched.is_some(),
        reformatted: (matched == Some(FieldMatch::Reformatted)).then_some(true),
        report: page.finish_action()?,
    })
}

/// Types over the selection, which is all that the field holds.
fn enter_text(page: &WebPage, input: &TypeInput, text: &str) -> Result<(), Failure> {
    let top = page.top_frame()?;
    let insert = |text: &str| {
        let params = json!({ "text": text });
        send_input(page, InputTarget::Focus, || page.command_on(&top, "Input.insertText", params))
            .map(drop)
    };
    if text.is_empty() {
        return press_key(page, &top, &KeyStroke::backspace());
    }
    if !input.keystrokes {
        require_focus(page, &input.selector)?;
        return insert(text);
    }
    for character in text.chars() {
        require_focus(page, &input.selector)?;
        // As keys, Enter could send a message and Tab would leave the field.
        if character.is_control() {
            insert(&character.to_string())?;
        } else {
            press_key(page, &top, &KeyStroke::of(character))?;
        }
    }
    Ok(())
}

fn require_focus(page: &WebPage, selector: &Selector) -> Result<(), Failure> {
    if field_state(page, selector)?.is_some_and(|field| field.has_focus) {
        return Ok(());
    }
    let message = "The page moved the focus out of the field, so typing stopped. \
                   See what the field holds now with `page.elements`.";
    Err(Failure::new(Reason::Upstream, message))
}

/// The last comparison before the field or its document went away, if there was one.
fn read_back(
    page: &WebPage,
    selector: &Selector,
    wanted: &str,
    is_exact: bool,
) -> Result<Option<FieldMatch>, Failure> {
    let mut result = None;
    for attempt in 0..READ_BACK_ATTEMPTS {
        let Some(field) = page.unless_gone(field_state(page, selector))?.flatten() else { break };
        result = Some(compare_field(wanted, &field.value, is_exact));
        if attempt > 0 && result != Some(FieldMatch::Mismatch) {
            break;
        }
        page.sleep(READ_BACK_INTERVAL);
    }
    Ok(result)
}

fn field_state(page: &WebPage, selector: &Selector) -> Result<Option<FieldState>, Failure> {
    script!("read_back").run(page, json!({ "selector": selector }))
}
