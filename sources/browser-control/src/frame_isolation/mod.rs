//! Keeps input and pixels away from frames that the caller may not touch.
//!
//! An agent controls the page's script, which can move a frame between a check and an event. So
//! each forbidden document also gets a blocker on the inside, where that script cannot reach.

mod blockers;
mod geometry;
mod world;

use std::{iter, time::Duration};

use plexus_kit::prelude::*;

pub use self::geometry::{Point, Rect};
use self::{
    blockers::FrameBlockers,
    world::{IsolatedWorlds, forbidden},
};
use crate::driver::{PageFrame, WebPage, site_not_allowed};

const IS_UNDER: &str = include_str!("is_under.js");
const IS_ACTIVE: &str = "function () { return this.getRootNode().activeElement === this; }";
const BLOCK_INPUT: &str = include_str!("block_input.js");
const HIDE_DOCUMENT: &str = include_str!("hide_document.js");
const HIDE_FRAME_ELEMENT: &str = include_str!("hide_frame_element.js");

/// Advertisements come and go, and each change invalidates a screenshot.
const SCREENSHOT_ATTEMPTS: usize = 3;
/// A frame in another process paints in its own time, and one that is off screen reports no paint.
const REPAINT: Duration = Duration::from_millis(50);

/// From the viewport of the page's own frame to that of its tab, which input events use.
pub fn point_in_tab(page: &WebPage, point: Point) -> Result<Point, Failure> {
    if page.frame().parent_id.is_none() {
        return Ok(point);
    }
    let steps = IsolatedWorlds::new(page, &page.frames()?).projections_to_tab(page.frame())?;
    let point = steps.iter().fold(point, |point, step| step.outward(point));
    if point.is_finite() { Ok(point) } else { Err(not_shown()) }
}

/// The upright box around the page's own frame, in the viewport of its tab.
pub fn area_in_tab(page: &WebPage) -> Result<Rect, Failure> {
    let steps = IsolatedWorlds::new(page, &page.frames()?).projections_to_tab(page.frame())?;
    geometry::area(&steps).ok_or_else(not_shown)
}

/// Runs `capture` while no forbidden frame shows. It may run more than once.
pub fn with_frames_hidden<T>(
    page: &WebPage,
    capture: impl Fn() -> Result<T, Failure>,
) -> Result<T, Failure> {
    for _ in 0..SCREENSHOT_ATTEMPTS {
        let frames = page.frames()?;
        let worlds = IsolatedWorlds::new(page, &frames);
        let mut blockers = FrameBlockers::new(&worlds);
        blockers.inside(HIDE_DOCUMENT)?;
        blockers.outside(HIDE_FRAME_ELEMENT)?;
        if !blockers.is_empty() {
            page.sleep(REPAINT);
        }
        if !blockers.all_intact() {
            continue;
        }
        let screenshot = capture()?;
        if blockers.all_intact() && forbidden(&page.frames()?).all(|frame| blockers.has(frame)) {
            return Ok(screenshot);
        }
    }
    Err(refusal(
        "A frame that you may not see could not be kept out of the picture, because the page \
         keeps changing it. Try again once the page is still, or use page.read.",
    ))
}

#[derive(Clone, Copy)]
pub enum InputTarget<'a> {
    /// Pointer events, at points of the tab.
    At(&'a [Point]),
    /// A key or text.
    Focus,
}

/// Runs `act`, which sends the input, unless a forbidden frame would get it.
pub fn send_input<T>(
    page: &WebPage,
    target: InputTarget,
    act: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    let frames = page.frames_for_input()?;
    let worlds = IsolatedWorlds::new(page, &frames);
    if reaches(&worlds, target, |_| true)? {
        if page.could_ask_instead()
            && !reaches(&IsolatedWorlds::new(page, &page.frames()?), target, |_| true)?
        {
            return Err(site_not_allowed());
        }
        return Err(refusal(match target {
            InputTarget::At(_) => {
                "That point is in a frame that you may not touch, so nothing was sent."
            }
            InputTarget::Focus => {
                "The focus is in a frame that you may not touch, so nothing was sent. \
                 Click or select an element of the page first."
            }
        }));
    }
    let mut blockers = FrameBlockers::new(&worlds);
    blockers.inside(BLOCK_INPUT)?;
    let outcome = act()?;
    // From here on, a check that cannot run means that the input caused a navigation.
    if !page.is_current() {
        return Ok(outcome);
    }
    if blockers.any_broken() {
        return Err(refusal(
            "The page moved a frame that you may not touch into the way, and the input was \
             stopped there.",
        ));
    }
    let later = page.frames_for_input().unwrap_or_default();
    if reaches(&IsolatedWorlds::new(page, &later), target, |frame| !blockers.has(frame))
        .unwrap_or(false)
    {
        return Err(refusal(
            "The input was sent, but a frame that you may not touch appeared in its way \
             meanwhile. Look at the page before you repeat it.",
        ));
    }
    Ok(outcome)
}

/// Whether input would go to one of the chosen forbidden frames, or to a frame inside it.
fn reaches(
    worlds: &IsolatedWorlds,
    target: InputTarget,
    chosen: impl Fn(&PageFrame) -> bool,
) -> Result<bool, Failure> {
    for (frame, parent) in worlds.outermost_forbidden().filter(|(frame, _)| chosen(frame)) {
        let is_target = match target {
            InputTarget::At(points) => is_under(worlds, frame, parent, points),
            InputTarget::Focus => has_focus(worlds, frame),
        };
        if worlds.unless_gone(frame, is_target)? == Some(true) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_under<'a>(
    worlds: &IsolatedWorlds<'a>,
    frame: &PageFrame,
    parent: &'a PageFrame,
    points: &[Point],
) -> Result<bool, Failure> {
    let steps = worlds.projections_to_tab(parent)?;
    let inward = |point: &Point| steps.iter().rev().fold(*point, |point, step| step.inward(point));
    let points: Vec<_> = points.iter().map(inward).filter(Point::is_finite).collect();
    Ok(worlds.value(&worlds.owner(frame)?, IS_UNDER, json!(points))? != false)
}

fn has_focus<'a>(worlds: &IsolatedWorlds<'a>, frame: &'a PageFrame) -> Result<bool, Failure> {
    let reports_focus = |frame: &'a PageFrame| {
        let function = "function () { return Document.prototype.hasFocus.call(document); }";
        worlds.value(&worlds.window(frame)?, function, Value::Null).map(|answer| answer == true)
    };
    if reports_focus(frame)? {
        return Ok(true);
    }
    // A frame in another process learns of the focus late, so its parent is asked too.
    if worlds.value(&worlds.owner(frame)?, IS_ACTIVE, Value::Null)? == false {
        return Ok(false);
    }
    // The parent, for its part, does not notice the focus go on to another frame.
    let ancestors: Vec<_> = iter::successors(Some(frame), |it| worlds.parent(it)).collect();
    let is_unrelated =
        |other: &&PageFrame| other.is_allowed && ancestors.iter().all(|it| it.id != other.id);
    Ok(!worlds
        .frames
        .iter()
        .filter(is_unrelated)
        .any(|other| reports_focus(other).unwrap_or(false)))
}

fn refusal(message: &str) -> Failure {
    Failure::new(Reason::OriginForbidden, message)
}

fn not_shown() -> Failure {
    Failure::new(Reason::NotFound, "The frame takes up no room on its page.")
}
