//! Waits for something to show, through whatever navigation comes first.

use std::time::{Duration, Instant};

use plexus_kit::prelude::*;

use super::script::{Selector, script};
use crate::{
    driver::{BrowserCapability, PageReport, WebPage, page_read},
    outline::view::PageView,
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

const WAIT: CapabilityInfo = CapabilityInfo {
    name: "page.wait",
    label: "Wait for a page",
    describe: "Waits until an element or a text shows, or with neither, until loading ends. It \
               carries on through a navigation. When time runs out, `found` is false.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WaitInput {
    /// The element to wait for. A hidden one does not count.
    selector: Option<Selector>,
    /// The text to wait for; with `selector`, inside that element. Case matters.
    text: Option<String>,
    /// How long to wait, in milliseconds.
    #[serde(default)]
    timeout_ms: Limit<10_000, 30_000>,
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
}

impl Input for WaitInput {
    fn check(&self) -> Result<(), Failure> {
        match &self.text {
            Some(text) if text.trim().is_empty() => Err(invalid("text", "must not be empty")),
            _ => Ok(()),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WaitOutput {
    #[serde(flatten)]
    status: WaitStatus,
    waited_ms: u128,
    #[serde(flatten)]
    report: PageReport,
    #[serde(flatten)]
    view: PageView,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct WaitStatus {
    title: String,
    found: bool,
}

pub fn capability() -> BrowserCapability {
    page_read(WAIT, run, |input| (&input.target_id, input.selector.as_ref()))
}

fn run(mut page: WebPage, input: WaitInput) -> Result<WaitOutput, Failure> {
    let arguments = json!({ "selector": input.selector, "text": input.text });
    let timeout = Duration::from_millis(input.timeout_ms.get() as u64);
    let start = Instant::now();
    loop {
        let status = script!("wait").run::<WaitStatus>(&page, arguments.clone());
        let status = page.unless_gone(status)?.unwrap_or_default();
        let waited = start.elapsed();
        if status.found || waited >= timeout {
            let report = page.finish_read()?;
            let view = PageView::after(page, &report);
            return Ok(WaitOutput { status, waited_ms: waited.as_millis(), report, view });
        }
        page.sleep(POLL_INTERVAL.min(timeout - waited));
        page.context().cancel.check()?;
        if !page.is_current() {
            page.follow()?;
        }
    }
}
