//! Screenshots of a page, without the frames that the caller may not see.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use plexus_kit::{
    images::{self, FittedImage, ShownImage},
    prelude::*,
};

use crate::{
    driver::{BrowserCapability, PageFrame, PageReport, WebPage, page_read},
    frame_isolation::{self, Rect},
    page::script::script,
};

/// The limit for each side, in pixels.
pub const MAX_PIXELS: f64 = 8000.0;

const SCREENSHOT: CapabilityInfo = CapabilityInfo {
    name: "page.screenshot",
    label: "Take a screenshot of a page",
    describe: "Takes a PNG of what a tab shows, or of the whole page. For a tab's viewport, its \
               pixels are the `x` and `y` of page.click. A frame's `targetId` gives that frame's \
               area. Frames from domains that are not allowed are left blank.",
};

pub fn capability() -> BrowserCapability {
    page_read(SCREENSHOT, screenshot, |input| (&input.target_id, None))
        .showing_images()
        .with_deadline(Duration::from_secs(60))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ScreenshotInput {
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
    /// The whole page rather than the viewport, up to 8,000 pixels a side.
    #[serde(default)]
    full_page: bool,
}

impl Input for ScreenshotInput {}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ScreenshotOutput {
    #[serde(flatten)]
    report: PageReport,
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(!skip_serializing_if, extend("contentMediaType" = "image/png", "contentEncoding" = "base64"))]
    image_base64: String,
    /// Whether the picture ends before what was asked for does.
    truncated: bool,
    /// For a model, in place of `image_base64`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    images: Vec<ShownImage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    notice: Option<String>,
}

fn screenshot(page: WebPage, input: ScreenshotInput) -> Result<ScreenshotOutput, Failure> {
    let top = bring_forward(&page)?;
    let (mut params, truncated) = clip_params(&page, &top, input.full_page)?;
    params["format"] = "png".into();
    let Value::String(image_base64) = capture(&page, &top, &params)?["data"].take() else {
        return Err(Failure::new(Reason::Upstream, "The browser gave no picture."));
    };
    let takes_images = page.context().takes_images();
    let report = page.finish_read()?;
    let output = ScreenshotOutput { report, image_base64, truncated, images: vec![], notice: None };
    if takes_images { fitted(output) } else { Ok(output) }
}

fn fitted(output: ScreenshotOutput) -> Result<ScreenshotOutput, Failure> {
    let png = BASE64_STANDARD.decode(&output.image_base64).unwrap_or_default();
    let FittedImage { images, change } = images::fit(&png)
        .map_err(|error| Failure::new(error.reason(), format!("The browser's picture {error}.")))?;
    let notice = change.map(|change| change + " Coordinates count in the image's own pixels.");
    Ok(ScreenshotOutput { image_base64: String::new(), images, notice, ..output })
}

/// Returns the top frame. A tab in the background may never paint, and may have an outdated size.
pub fn bring_forward(page: &WebPage) -> Result<PageFrame, Failure> {
    let top = page.top_frame()?;
    page.command_on(&top, "Page.bringToFront", json!({}))?;
    Ok(top)
}

/// `Page.captureScreenshot` with the forbidden frames hidden.
pub fn capture(page: &WebPage, top: &PageFrame, params: &Value) -> Result<Value, Failure> {
    let picture = frame_isolation::with_frames_hidden(page, || {
        require_presentable(page)?;
        page.command_on(top, "Page.captureScreenshot", params.clone())
    })?;
    if !page.is_current() {
        let message = "The page was replaced while its picture was taken. Try again.";
        return Err(Failure::new(Reason::Upstream, message));
    }
    Ok(picture)
}

/// Refuses a picture of a PDF, which would be blank, or one that would show a stored password.
pub fn require_presentable(page: &WebPage) -> Result<(), Failure> {
    let check = script!("check_picture");
    check.run::<()>(page, json!({ "isTarget": true }))?;
    check.run_beside_passwords(page, &json!({ "isTarget": false }))
}

/// A tab's geometry, in CSS pixels from the top left corner of its page.
pub struct Viewport {
    pub shown: Rect,
    content: Rect,
    zoom: f64,
    density: f64,
}

impl Viewport {
    pub fn of(page: &WebPage, top: &PageFrame) -> Result<Self, Failure> {
        let metrics = page.command_on(top, "Page.getLayoutMetrics", json!({}))?;
        let viewport = &metrics["cssVisualViewport"];
        Ok(Self {
            shown: area(viewport, ["pageX", "pageY", "clientWidth", "clientHeight"]),
            content: area(&metrics["cssContentSize"], ["x", "y", "width", "height"]),
            zoom: viewport["zoom"].as_f64().unwrap_or(1.0),
            density: page.call("() => devicePixelRatio", &[])?.as_f64().unwrap_or(1.0),
        })
    }

    /// The `clip` that gives `scale` pixels for each CSS pixel. Chrome measures it in screen
    /// points, which the owner's zoom sets apart from CSS pixels.
    pub fn clip(&self, wanted: Rect, scale: f64) -> Value {
        json!({
            "x": wanted.x * self.zoom,
            "y": wanted.y * self.zoom,
            "width": wanted.width.clamp(1.0, MAX_PIXELS) * self.zoom,
            "height": wanted.height.clamp(1.0, MAX_PIXELS) * self.zoom,
            "scale": scale / self.density,
        })
    }
}

/// The parameters that give one pixel for each CSS pixel, and whether they cut anything off.
pub fn clip_params(
    page: &WebPage,
    top: &PageFrame,
    full_page: bool,
) -> Result<(Value, bool), Failure> {
    const SCROLLS: &str = "function () {
        const root = document.scrollingElement;
        return root?.scrollHeight > innerHeight || root?.scrollWidth > innerWidth;
    }";
    let viewport = Viewport::of(page, top)?;
    let (shown, is_frame) = (viewport.shown, page.frame().parent_id.is_some());
    let wanted = if is_frame {
        let frame = frame_isolation::area_in_tab(page)?;
        Rect { x: frame.x + shown.x, y: frame.y + shown.y, ..frame }
    } else if full_page {
        viewport.content
    } else {
        shown
    };
    let params = json!({
        "clip": viewport.clip(wanted, 1.0),
        "captureBeyondViewport": !shown.contains(&wanted),
    });
    let is_cut = wanted.width.max(wanted.height) > MAX_PIXELS;
    Ok((params, is_cut || (is_frame && full_page && page.call(SCROLLS, &[])? == true)))
}

fn area(value: &Value, names: [&str; 4]) -> Rect {
    let [x, y, width, height] = names.map(|name| value[name].as_f64().unwrap_or_default());
    Rect { x, y, width, height }
}
