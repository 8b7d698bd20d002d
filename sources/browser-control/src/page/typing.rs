//! `page.type`.

use plexus_kit::prelude::*;

use super::{
    action::{self, ActionReport, DialogInput},
    element::TargetElement,
    field::{self, TEXT_CHARS},
    field_match::FieldMatch,
    script::Selector,
};
use crate::driver::{BrowserCapability, WebPage, page_action};

const KEYSTROKES: usize = 500;

const TYPE: CapabilityInfo = CapabilityInfo {
    name: "page.type",
    label: "Type into a page",
    describe: "Replaces what a field or rich editor holds, or picks an option of a list by its \
               label or value. It reads the field back, and fails if the text did not take.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TypeInput {
    /// The field: a reference, or CSS.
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
    report: ActionReport,
}

pub fn capability() -> BrowserCapability {
    page_action(TYPE, preview, run, |input| (&input.target_id, Some(&input.selector)))
}

fn preview(page: WebPage, input: TypeInput) -> Result<PreviewOutcome, Failure> {
    let element = TargetElement::of(&page, &json!({ "selector": input.selector }))?;
    let verb = if input.text.is_empty() { "Clear" } else { "Type into" };
    let preview = Preview {
        summary: format!("{verb} {}", element.description()),
        text: Some(input.text).filter(|_| !element.is_secret),
        text_label: Some("Text to type".into()),
        masked: element.is_secret,
        ..Preview::default()
    };
    element.previewed(&page, preview, DialogInput::default())
}

fn run(page: WebPage, input: TypeInput) -> Result<TypeOutput, Failure> {
    let text = field::with_plain_line_breaks(&input.text);
    let target = json!({ "selector": input.selector });
    let target = action::begin_on(&page, target, DialogInput::default())?;
    let prepared = field::prepare(&page, &target, &text)?;
    let matched =
        prepared.enter(&page, &target, &text, input.keystrokes)?.read_back(&page, &target)?;
    if matched == Some(FieldMatch::Mismatch) {
        return Err(field::did_not_take(if input.keystrokes {
            ""
        } else {
            ", or try `keystrokes`"
        }));
    }
    Ok(TypeOutput {
        typed: true,
        accepted: matched.is_some(),
        reformatted: (matched == Some(FieldMatch::Reformatted)).then_some(true),
        report: action::finish(page)?,
    })
}
