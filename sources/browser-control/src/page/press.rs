//! One key, as the events of a real keyboard.

use plexus_kit::prelude::*;

use super::{
    element::{TargetElement, approved_target},
    keys::KeyStroke,
    script::{Selector, script},
};
use crate::{
    driver::{BrowserCapability, PageFrame, PageReport, WebPage, page_action},
    frame_isolation::{InputTarget, send_input},
};

const PRESS: CapabilityInfo = CapabilityInfo {
    name: "page.press",
    label: "Press a key on a page",
    describe: "Presses one key, with modifiers if you name them, as a real keyboard would. \
               Copy, cut and paste are refused.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PressInput {
    /// A character or a key's name, after any modifiers: `Enter`, `ArrowDown`, `Control+a`.
    key: String,
    /// The element to focus first. By default the key goes where the focus is.
    selector: Option<Selector>,
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
}

impl PressInput {
    fn stroke(&self) -> Result<KeyStroke, Failure> {
        KeyStroke::parse(&self.key).map_err(|problem| invalid("key", problem))
    }
}

impl Input for PressInput {
    fn check(&self) -> Result<(), Failure> {
        self.stroke().map(drop)
    }
}

#[derive(Serialize, JsonSchema)]
struct PressOutput {
    pressed: bool,
    #[serde(flatten)]
    report: PageReport,
}

pub fn capability() -> BrowserCapability {
    page_action(PRESS, preview, run, |input| &input.target_id)
}

fn preview(page: WebPage, input: PressInput) -> Result<PreviewOutcome, Failure> {
    let element = TargetElement::of(&page, json!({ "selector": input.selector }))?;
    let preview = Preview {
        summary: format!("Press {} on {}", input.key, element.description()),
        facts: vec![fact("Key", input.key)],
        ..Preview::default()
    };
    element.previewed(&page, preview)
}

fn run(page: WebPage, input: PressInput) -> Result<PressOutput, Failure> {
    let target = approved_target(&page, json!({ "selector": input.selector }))?;
    script!("focus").run::<()>(&page, target)?;
    press_key(&page, &page.top_frame()?, &input.stroke()?)?;
    Ok(PressOutput { pressed: true, report: page.finish_action()? })
}

pub fn press_key(page: &WebPage, top: &PageFrame, stroke: &KeyStroke) -> Result<(), Failure> {
    let send = |event| {
        send_input(page, InputTarget::Focus, || {
            page.command_on(top, "Input.dispatchKeyEvent", event)
        })
    };
    send(stroke.down())?;
    match page.unless_gone(send(stroke.up())) {
        // The key has had its effect, which was to move the focus into a forbidden frame.
        Err(failure) if failure.reason == Reason::OriginForbidden => Ok(()),
        released => released.map(drop),
    }
}
