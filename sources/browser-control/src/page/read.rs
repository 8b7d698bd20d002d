//! `page.read`, `page.elements` and `page.scroll`.

use plexus_kit::prelude::*;
use serde::de::DeserializeOwned;

use super::script::{PageScript, Selector, script};
use crate::driver::{BrowserCapability, PageReport, WebPage, page_read};

const TEXT_CHARS: usize = 100_000;

const READ: CapabilityInfo = CapabilityInfo {
    name: "page.read",
    label: "Read a page",
    describe: "Returns the text that a page shows, open shadow roots included, up to 100,000 \
               characters. Frames are left out: read each by its own `targetId`.",
};

const ELEMENTS: CapabilityInfo = CapabilityInfo {
    name: "page.elements",
    label: "List a page's controls",
    describe: "Lists a page's links, buttons, fields and editors, each with its label and a \
               selector that finds it again. A password field reports only its length.",
};

const SCROLL: CapabilityInfo = CapabilityInfo {
    name: "page.scroll",
    label: "Scroll a page",
    describe: "Scrolls a page, or a pane in it, and says where it stands. Use it to make a page \
               load more, or before a screenshot.",
};

#[derive(Serialize, JsonSchema)]
struct WithReport<T> {
    #[serde(flatten)]
    found: T,
    #[serde(flatten)]
    report: PageReport,
}

fn run_script<T: DeserializeOwned>(
    page: WebPage,
    script: &PageScript,
    arguments: Value,
) -> Result<WithReport<T>, Failure> {
    Ok(WithReport { found: script.run(&page, arguments)?, report: page.finish_read()? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReadPageInput {
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
}

impl Input for ReadPageInput {}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PageText {
    title: String,
    text: String,
    /// True if the page holds more text.
    truncated: bool,
    /// The length of all of it, if it was cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    total_chars: Option<usize>,
    /// Why there is no text.
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
}

pub fn read() -> BrowserCapability {
    let run: fn(WebPage, ReadPageInput) -> _ = |page, _| {
        let arguments = json!({ "limit": TEXT_CHARS });
        run_script::<PageText>(page, &script!("read"), arguments)
    };
    page_read(READ, run, |input| (&input.target_id, None))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ElementsInput {
    /// A selector. Only this element and what is inside it are listed.
    within: Option<Selector>,
    /// The most elements to return.
    #[serde(default)]
    limit: Limit<100, 300>,
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
}

impl Input for ElementsInput {}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ElementList {
    /// In the order of the page. Hidden ones are the first to be left out.
    elements: Vec<ElementInfo>,
    /// True if there are more elements, or more options. Narrow the list with `within`.
    truncated: bool,
    /// How many elements there are in all.
    total: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ElementInfo {
    selector: String,
    /// A reference, which any `selector` takes.
    r#ref: String,
    tag: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    r#type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    label: String,
    /// The text of its row, if other elements have the same label.
    #[serde(skip_serializing_if = "Option::is_none")]
    row: Option<String>,
    visible: bool,
    /// The first 500 characters of what a field holds. Absent for a password.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    /// The length of a password, or of a value that was cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    value_length: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checked: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    disabled: Option<bool>,
    /// The labels of a list's first 50 options.
    #[serde(skip_serializing_if = "Option::is_none")]
    options: Option<Vec<String>>,
    /// How many it has, if that is more. With `within` the list itself, all are given.
    #[serde(skip_serializing_if = "Option::is_none")]
    option_count: Option<usize>,
}

pub fn elements() -> BrowserCapability {
    let run: fn(WebPage, ElementsInput) -> _ = |page, input| {
        let arguments = json!({ "within": input.within, "limit": input.limit.get() });
        run_script::<ElementList>(page, &script!("elements"), arguments)
    };
    page_read(ELEMENTS, run, |input| (&input.target_id, input.within.as_ref()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ScrollInput {
    /// Alone, an element to bring into view. With `to` or `by`, the pane to scroll.
    selector: Option<Selector>,
    /// The end to scroll to.
    to: Option<ScrollEnd>,
    /// Pixels to scroll down, or up if negative.
    by: Option<f64>,
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ScrollEnd {
    Top,
    Bottom,
}

impl Input for ScrollInput {
    fn check(&self) -> Result<(), Failure> {
        if self.to.is_some() && self.by.is_some() {
            return Err(invalid("by", "cannot be given together with `to`"));
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ScrollPosition {
    /// Pixels from the top of the page, or of the pane that was scrolled.
    scroll_y: i64,
    page_height: i64,
    at_bottom: bool,
}

pub fn scroll() -> BrowserCapability {
    let run: fn(WebPage, ScrollInput) -> _ = |page, input| {
        let arguments = json!({ "selector": input.selector, "to": input.to, "by": input.by });
        run_script::<ScrollPosition>(page, &script!("scroll"), arguments)
    };
    page_read(SCROLL, run, |input| (&input.target_id, input.selector.as_ref()))
}
