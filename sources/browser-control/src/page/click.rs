//! A click, as the events of a real pointer.

use std::time::Duration;

use plexus_kit::prelude::*;

use super::{
    element::{TargetElement, approved_target},
    script::{Selector, script},
};
use crate::{
    driver::{BrowserCapability, PageReport, WebPage, page_action},
    frame_isolation::{InputTarget, Point, point_in_tab, send_input},
};

/// Chrome routes the pointer by what it last drew, which lags behind a scroll.
const REPAINT: Duration = Duration::from_millis(100);
const HOVER_TRIES: usize = 10;

const CLICK: CapabilityInfo = CapabilityInfo {
    name: "page.click",
    label: "Click on a page",
    describe: "Scrolls an element into view and clicks it with a real pointer, or clicks at a \
               point. It fails if the element is missing, hidden, disabled or covered.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ClickInput {
    /// The element, as CSS. `>>>` enters an open shadow root.
    selector: Option<Selector>,
    /// In place of `selector`: CSS pixels from the left of the viewport.
    x: Option<f64>,
    /// In place of `selector`: CSS pixels from the top of the viewport.
    y: Option<f64>,
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
}

impl Input for ClickInput {
    fn check(&self) -> Result<(), Failure> {
        match (&self.selector, self.x, self.y) {
            (Some(_), None, None) | (None, Some(_), Some(_)) => Ok(()),
            _ => Err(Failure::new(
                Reason::InvalidInput,
                "Give either `selector`, or both `x` and `y`.",
            )),
        }
    }
}

impl ClickInput {
    fn target(&self) -> Value {
        json!({ "selector": self.selector, "x": self.x, "y": self.y })
    }
}

#[derive(Serialize, JsonSchema)]
struct ClickOutput {
    clicked: bool,
    #[serde(flatten)]
    report: PageReport,
}

pub fn capability() -> BrowserCapability {
    page_action(CLICK, preview, run, |input| &input.target_id)
}

fn preview(page: WebPage, input: ClickInput) -> Result<PreviewOutcome, Failure> {
    let element = TargetElement::of(&page, input.target())?;
    let preview =
        Preview { summary: format!("Click {}", element.description()), ..Preview::default() };
    element.previewed(&page, preview)
}

fn run(page: WebPage, input: ClickInput) -> Result<ClickOutput, Failure> {
    let top = page.top_frame()?;
    let (x, y) = script!("click_point").run(&page, approved_target(&page, input.target())?)?;
    let point = point_in_tab(&page, Point { x, y })?;
    let send = |kind: &str, button: &str, buttons: u8| {
        let event = json!({
            "type": kind, "x": point.x, "y": point.y,
            "button": button, "buttons": buttons, "clickCount": u8::from(button == "left"),
        });
        page.command_on(&top, "Input.dispatchMouseEvent", event)
    };
    hover(&page, Point { x, y }, || {
        send_input(&page, InputTarget::At(&[point]), || send("mouseMoved", "none", 0))
    })?;
    // Checked again, since hovering can bring something else under the pointer.
    if page.context().call.fingerprint.is_some() {
        script!("check_click_target").run::<()>(&page, json!({ "x": x, "y": y }))?;
    }
    send_input(&page, InputTarget::At(&[point]), || {
        send("mousePressed", "left", 1)?;
        page.unless_gone(send("mouseReleased", "left", 0))
    })?;
    Ok(ClickOutput { clicked: true, report: page.finish_action()? })
}

/// A frame cannot see what the page around it lays on top, but can tell if the pointer arrives.
fn hover(
    page: &WebPage,
    Point { x, y }: Point,
    move_there: impl Fn() -> Result<Value, Failure>,
) -> Result<(), Failure> {
    if page.frame().parent_id.is_none() {
        return move_there().map(drop);
    }
    let watch = |begin: bool| {
        script!("pointer_arrived").run::<bool>(page, json!({ "x": x, "y": y, "begin": begin }))
    };
    for _ in 0..HOVER_TRIES {
        watch(true)?;
        move_there()?;
        page.sleep(REPAINT);
        if watch(false)? {
            return Ok(());
        }
    }
    let message = "The frame is covered or out of sight in the page around it, so nothing was \
                   clicked. Close what covers it, or scroll to it.";
    Err(Failure::new(Reason::WrongKind, message))
}
