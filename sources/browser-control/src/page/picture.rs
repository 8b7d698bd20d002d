//! The picture on a card. Only the owner sees it, so no frame is hidden.

use std::time::Duration;

use plexus_kit::prelude::*;
use plexus_protocol::preview::{Mark, Picture};

use super::script::script;
use crate::{
    driver::WebPage,
    frame_isolation::{Point, Rect, point_in_tab},
    screenshot::{self, Viewport},
};

const WIDTH_PIXELS: f64 = 960.0;
const JPEG_QUALITY: u8 = 60;
/// The tab is not brought forward, so it may never paint. The card then goes without.
const TIMEOUT: Duration = Duration::from_secs(4);

/// The tab as it shows the elements that were described last, with a mark on each.
pub fn of_described(page: &WebPage) -> Option<Picture> {
    if !page.context().call.wants_picture {
        return None;
    }
    let boxes: Vec<[f64; 4]> = script!("bring_into_view").run(page, json!({})).ok()?;
    let picture = capture(page, &boxes);
    script!("scroll_back").run::<()>(page, json!({})).ok().and(picture)
}

fn capture(page: &WebPage, boxes: &[[f64; 4]]) -> Option<Picture> {
    let top = page.top_frame().ok()?;
    let viewport = Viewport::of(page, &top).ok()?;
    let shown = viewport.shown;
    let clip = viewport.clip(shown, (WIDTH_PIXELS / shown.width).min(1.0));
    let params = json!({ "format": "jpeg", "quality": JPEG_QUALITY, "clip": clip });
    screenshot::require_presentable(page).ok()?;
    let reply = page.try_command(&top, "Page.captureScreenshot", params, TIMEOUT)?;
    let in_tab = |x, y| point_in_tab(page, Point { x, y }).ok();
    let marks = boxes.iter().filter_map(|&[left, top, right, bottom]| {
        mark(in_tab(left, top)?, in_tab(right, bottom)?, shown)
    });
    Some(Picture { jpeg_base64: reply["data"].as_str()?.into(), marks: marks.collect() })
}

/// The part of the box between two corners that lies in the viewport.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "from 0 to 1000")]
fn mark(one: Point, other: Point, viewport: Rect) -> Option<Mark> {
    let span = |a: f64, b: f64, whole: f64| {
        let [start, end] = [a.min(b), a.max(b)].map(|it| (it / whole).clamp(0.0, 1.0) * 1000.0);
        (end > start).then(|| (start as u16, end.ceil() as u16 - start as u16))
    };
    let (x, width) = span(one.x, other.x, viewport.width)?;
    let (y, height) = span(one.y, other.y, viewport.height)?;
    Some(Mark { x, y, width, height })
}
