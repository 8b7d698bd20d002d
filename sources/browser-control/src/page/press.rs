//! One key, as the events of a real keyboard.

use plexus_kit::prelude::*;

use super::{
    action::{self, ActionReport, DialogChoice, DialogInput},
    element::TargetElement,
    keys::KeyStroke,
    script::{Selector, script},
};
use crate::{
    driver::{BrowserCapability, PageFrame, WebPage, page_action},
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
    /// The answer if it opens a confirm or prompt. By default, dismiss.
    dialog: Option<DialogChoice>,
    /// What to type into a prompt.
    prompt_text: Option<String>,
}

impl PressInput {
    fn stroke(&self) -> Result<KeyStroke, Failure> {
        KeyStroke::parse(&self.key).map_err(|problem| invalid("key", problem))
    }

    fn target(&self) -> Result<Value, Failure> {
        let stroke = self.stroke()?;
        let trigger = stroke.is_enter().then_some("Enter").or(stroke.is_space().then_some("click"));
        Ok(json!({ "selector": self.selector, "trigger": trigger }))
    }

    fn dialog(&self) -> DialogInput<'_> {
        DialogInput::new(self.dialog, &self.prompt_text)
    }
}

impl Input for PressInput {
    const PRIVATE: &'static [&'static str] = &["promptText"];

    fn check(&self) -> Result<(), Failure> {
        self.stroke().and(self.dialog().check())
    }
}

#[derive(Serialize, JsonSchema)]
struct PressOutput {
    pressed: bool,
    #[serde(flatten)]
    report: ActionReport,
}

pub fn capability() -> BrowserCapability {
    page_action(PRESS, preview, run, |input| (&input.target_id, input.selector.as_ref()))
}

fn preview(page: WebPage, input: PressInput) -> Result<PreviewOutcome, Failure> {
    let element = TargetElement::of(&page, &input.target()?)?;
    let preview = Preview {
        summary: format!("Press {} on {}", input.key, element.description()),
        facts: vec![fact("Key", &input.key)],
        ..Preview::default()
    };
    element.previewed(&page, preview, input.dialog())
}

fn run(page: WebPage, input: PressInput) -> Result<PressOutput, Failure> {
    let target = action::begin_on(&page, input.target()?, input.dialog())?;
    script!("focus").run::<()>(&page, target)?;
    press_key(&page, &page.top_frame()?, &input.stroke()?)?;
    Ok(PressOutput { pressed: true, report: action::finish(page)? })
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
