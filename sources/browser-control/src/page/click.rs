//! `page.click`.

use plexus_kit::prelude::*;

use super::{
    action::{self, ActionReport, DialogChoice, DialogInput},
    element::TargetElement,
    pointer,
    script::Selector,
};
use crate::driver::{BrowserCapability, WebPage, page_action};

const CLICK: CapabilityInfo = CapabilityInfo {
    name: "page.click",
    label: "Click on a page",
    describe: "Scrolls an element into view and clicks it with a real pointer, or clicks at a \
               point. It fails if the element is missing, hidden, disabled or covered.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ClickInput {
    /// A reference, or CSS.
    selector: Option<Selector>,
    /// In place of `selector`: CSS pixels from the left of the viewport.
    x: Option<f64>,
    /// In place of `selector`: CSS pixels from the top of the viewport.
    y: Option<f64>,
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
    /// The answer if it opens a confirm or prompt. By default, dismiss.
    dialog: Option<DialogChoice>,
    /// What to type into a prompt.
    prompt_text: Option<String>,
}

impl Input for ClickInput {
    const PRIVATE: &'static [&'static str] = &["promptText"];

    fn check(&self) -> Result<(), Failure> {
        match (&self.selector, self.x, self.y) {
            (Some(_), None, None) | (None, Some(_), Some(_)) => self.dialog().check(),
            _ => Err(Failure::new(
                Reason::InvalidInput,
                "Give either `selector`, or both `x` and `y`.",
            )),
        }
    }
}

impl ClickInput {
    fn target(&self) -> Value {
        json!({ "selector": self.selector, "x": self.x, "y": self.y, "trigger": "click" })
    }

    fn dialog(&self) -> DialogInput<'_> {
        DialogInput::new(self.dialog, &self.prompt_text)
    }
}

#[derive(Serialize, JsonSchema)]
struct ClickOutput {
    clicked: bool,
    #[serde(flatten)]
    report: ActionReport,
}

pub fn capability() -> BrowserCapability {
    page_action(CLICK, preview, run, |input| (&input.target_id, input.selector.as_ref()))
}

fn preview(page: WebPage, input: ClickInput) -> Result<PreviewOutcome, Failure> {
    let element = TargetElement::of(&page, &input.target())?;
    let card =
        Preview { summary: format!("Click {}", element.description()), ..Preview::default() };
    element.previewed(&page, card, input.dialog())
}

fn run(page: WebPage, input: ClickInput) -> Result<ClickOutput, Failure> {
    let target = action::begin_on(&page, input.target(), input.dialog())?;
    pointer::click(&page, &target)?;
    Ok(ClickOutput { clicked: true, report: action::finish(page)? })
}
