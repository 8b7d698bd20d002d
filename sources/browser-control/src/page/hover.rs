//! `page.hover`.

use plexus_kit::prelude::*;

use super::{
    action::{self, ActionReport, DialogInput},
    element::{TargetElement, approved_element},
    pointer,
    script::Selector,
};
use crate::driver::{BrowserCapability, WebPage, page_action};

const HOVER: CapabilityInfo = CapabilityInfo {
    name: "page.hover",
    label: "Hover over an element",
    describe: "Moves the pointer onto an element and leaves it there, to open a menu or a tooltip.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HoverInput {
    /// A reference, or CSS.
    selector: Selector,
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
}

impl Input for HoverInput {}

#[derive(Serialize, JsonSchema)]
struct HoverOutput {
    hovered: bool,
    #[serde(flatten)]
    report: ActionReport,
}

pub fn capability() -> BrowserCapability {
    page_action(HOVER, preview, run, |input| (&input.target_id, Some(&input.selector)))
}

fn preview(page: WebPage, input: HoverInput) -> Result<PreviewOutcome, Failure> {
    let element = TargetElement::of(&page, &json!({ "selector": input.selector }))?;
    let summary = format!("Hover over {}", element.description());
    let card = Preview { summary, ..Preview::default() };
    element.previewed(&page, card, DialogInput::default())
}

fn run(page: WebPage, input: HoverInput) -> Result<HoverOutput, Failure> {
    let mut target = json!({ "selector": input.selector, "onlyHovers": true });
    approved_element(&page, &mut target, DialogInput::default())?;
    pointer::move_to(&page, &target)?;
    Ok(HoverOutput { hovered: true, report: action::finish(page)? })
}
