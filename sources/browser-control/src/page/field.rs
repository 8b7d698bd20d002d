//! Replaces what a field holds, and reads it back. No failure quotes the text.

use std::time::Duration;

use plexus_kit::prelude::*;

use super::{
    field_match::{FieldMatch, compare_field},
    keys::KeyStroke,
    press::press_key,
    script::script,
};
use crate::{
    driver::WebPage,
    frame_isolation::{InputTarget, send_input},
};

pub const TEXT_CHARS: usize = 100_000;
/// A framework may put the old value back, or the new one in, a moment after the event.
const READ_BACK_INTERVAL: Duration = Duration::from_millis(60);
const READ_BACK_ATTEMPTS: usize = 8;

/// What a field must hold once it has taken a value.
pub struct ExpectedValue {
    pub text: String,
    /// Any change is a loss, as in a password.
    pub is_exact: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PreparedField {
    /// The value that was set at once, in a field that takes no typing: a list, a date.
    chosen: Option<String>,
    is_secret: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldState {
    pub value: String,
    has_focus: bool,
    is_empty_input: bool,
}

pub fn with_plain_line_breaks(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// It changes nothing if it fails.
pub fn prepare(page: &WebPage, target: &Value, text: &str) -> Result<PreparedField, Failure> {
    let mut arguments = target.clone();
    arguments["text"] = text.into();
    script!("prepare_field").run(page, arguments)
}

impl PreparedField {
    pub fn enter(
        self,
        page: &WebPage,
        target: &Value,
        text: &str,
        as_keystrokes: bool,
    ) -> Result<ExpectedValue, Failure> {
        if let Some(chosen) = self.chosen {
            return Ok(ExpectedValue { text: chosen, is_exact: true });
        }
        type_over_selection(page, target, text, as_keystrokes)?;
        Ok(ExpectedValue { text: text.into(), is_exact: self.is_secret })
    }
}

fn type_over_selection(
    page: &WebPage,
    target: &Value,
    text: &str,
    as_keystrokes: bool,
) -> Result<(), Failure> {
    let top = page.top_frame()?;
    let insert = |text: &str| {
        let params = json!({ "text": text });
        send_input(page, InputTarget::Focus, || page.command_on(&top, "Input.insertText", params))
            .map(drop)
    };
    if text.is_empty() {
        // In an empty field of recipients or tags, Backspace would delete the last of those.
        if state_of(page, target)?.is_some_and(|field| field.is_empty_input) {
            return Ok(());
        }
        require_focus(page, target)?;
        return press_key(page, &top, &KeyStroke::backspace());
    }
    if !as_keystrokes {
        require_focus(page, target)?;
        return insert(text);
    }
    for character in text.chars() {
        require_focus(page, target)?;
        // As keys, Enter could send a message and Tab would leave the field.
        if character.is_control() {
            insert(&character.to_string())?;
        } else {
            press_key(page, &top, &KeyStroke::of(character))?;
        }
    }
    Ok(())
}

fn require_focus(page: &WebPage, target: &Value) -> Result<(), Failure> {
    if state_of(page, target)?.is_some_and(|field| field.has_focus) {
        return Ok(());
    }
    let message = "The page moved the focus out of the field, so typing stopped. \
                   See what the field holds now with `page.snapshot`.";
    Err(Failure::new(Reason::Upstream, message))
}

impl ExpectedValue {
    pub fn compare(&self, field: &FieldState) -> FieldMatch {
        compare_field(&self.text, &field.value, self.is_exact)
    }

    /// The last comparison before the field or its document went away, if there was one.
    pub fn read_back(&self, page: &WebPage, target: &Value) -> Result<Option<FieldMatch>, Failure> {
        let mut result = None;
        for attempt in 0..READ_BACK_ATTEMPTS {
            let Some(field) = page.unless_gone(state_of(page, target))?.flatten() else { break };
            result = Some(self.compare(&field));
            if attempt > 0 && result != Some(FieldMatch::Mismatch) {
                break;
            }
            page.sleep(READ_BACK_INTERVAL);
        }
        Ok(result)
    }
}

pub fn did_not_take(advice: &str) -> Failure {
    let message = format!(
        "The text did not take: the page rejected, cut or changed it. \
         See what the field holds now with `page.snapshot`{advice}."
    );
    Failure::new(Reason::Upstream, message)
}

pub fn state_of(page: &WebPage, target: &Value) -> Result<Option<FieldState>, Failure> {
    script!("read_back").run(page, target.clone())
}
