//! Moves and clicks, as the events of a real pointer.

use std::time::{Duration, Instant};

use plexus_kit::prelude::*;

use super::script::script;
use crate::{
    driver::WebPage,
    frame_isolation::{InputTarget, Point, point_in_tab, send_input},
};

/// Chrome routes the pointer by what it last drew, which lags behind a scroll.
const REPAINT: Duration = Duration::from_millis(100);
const MOTION_TIMEOUT: Duration = Duration::from_secs(1);
const HOVER_TRIES: usize = 10;

/// Where the pointer is, in the page's own frame and in its tab.
pub struct PointerPosition {
    own: Point,
    in_tab: Point,
}

/// Scrolls the target into view, and moves the pointer onto it.
pub fn move_to(page: &WebPage, target: &Value) -> Result<PointerPosition, Failure> {
    let Point { x, y } = point_on(page, target)?;
    let in_tab = point_in_tab(page, Point { x, y })?;
    hover(page, Point { x, y }, || {
        send_input(page, InputTarget::At(&[in_tab]), || send(page, "mouseMoved", in_tab))
    })?;
    Ok(PointerPosition { own: Point { x, y }, in_tab })
}

/// Waits briefly for an animation that the element is in.
pub fn point_on(page: &WebPage, target: &Value) -> Result<Point, Failure> {
    let (deadline, mut input) = (Instant::now() + MOTION_TIMEOUT, target.clone());
    loop {
        input["waitsForMotion"] = (Instant::now() < deadline).into();
        if let Some((x, y)) = script!("click_point").run(page, input.clone())? {
            return Ok(Point { x, y });
        }
        page.sleep(REPAINT);
    }
}

pub fn click(page: &WebPage, target: &Value) -> Result<(), Failure> {
    let PointerPosition { own, in_tab } = move_to(page, target)?;
    // Checked again, since hovering can bring something else under the pointer.
    if page.context().call.fingerprint.is_some() {
        script!("check_click_target").run::<()>(page, json!(own))?;
    }
    send_input(page, InputTarget::At(&[in_tab]), || {
        send(page, "mousePressed", in_tab)?;
        page.unless_gone(send(page, "mouseReleased", in_tab)).map(drop)
    })
}

fn send(page: &WebPage, kind: &str, point: Point) -> Result<Value, Failure> {
    let is_move = kind == "mouseMoved";
    let event = json!({
        "type": kind, "x": point.x, "y": point.y,
        "button": if is_move { "none" } else { "left" },
        "buttons": u8::from(kind == "mousePressed"), "clickCount": u8::from(!is_move),
    });
    page.command_on(&page.top_frame()?, "Input.dispatchMouseEvent", event)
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
