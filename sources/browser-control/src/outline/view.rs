//! What a result shows of the page, so that the agent need not look again.

use std::collections::BTreeSet;

use plexus_kit::prelude::*;
use plexus_protocol::json_size::text_within;

use super::{Line, Outline, changes};
use crate::driver::{OutlineUse, PageReport, WebPage};

/// Of an outline or its changes in another capability's result.
const VIEW_BYTES: usize = 8000;

/// Empty unless the agent has a standing grant of `page.snapshot` for the page.
#[derive(Default, Serialize, JsonSchema)]
pub struct PageView {
    /// The page, as page.snapshot gives it, if it is new or has mostly changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    outline: Option<String>,
    /// Or else the lines that are new (+) or have gone (-) since you last saw it.
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<String>,
    /// The stored passwords that page.fill can put into this page.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    secrets: BTreeSet<String>,
    /// What was left out, and how to get it.
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
}

impl PageView {
    /// Waits for what an action has set off, for longer if the result will show it.
    pub fn settle(page: &WebPage) {
        if page.may_outline(page.frame()) { page.settle_and_draw() } else { page.settle() }
    }

    /// Of the whole tab. The call has succeeded by now, so nothing here fails it.
    pub fn after(mut page: WebPage, report: &PageReport) -> Self {
        if !report.has_page() || page.follow_top().is_err() || !page.may_outline(page.frame()) {
            return Self::default();
        }
        let outline = match Outline::of(&page, None, None) {
            Ok(outline) => outline,
            Err(failure) => return Self { notice: Some(failure.message), ..Self::default() },
        };
        page.saw();
        let text = outline.text();
        let is_arrival = page.context().call.capability == "page.navigate";
        let earlier = page.kept_outline(OutlineUse::Baseline).filter(|_| !is_arrival);
        let changes = earlier.map(|earlier| changes::between(&earlier, &text));
        page.keep_outline(OutlineUse::Baseline, outline.kept(text.clone()));
        match changes.filter(|changes| changes.len() < text.len() * 3 / 4) {
            Some(changes) if changes.is_empty() => {
                Self { changes: Some("Nothing has changed.".into()), ..Self::default() }
            }
            Some(changes) => {
                let shows_password = changes.contains(" password");
                let (changes, notice) = fitted(&changes, changes.lines().count());
                let secrets = if shows_password { outline.secrets } else { BTreeSet::new() };
                Self { changes: Some(changes), notice, secrets, outline: None }
            }
            None => {
                let text = if text.len() > VIEW_BYTES { without_asides(&outline) } else { text };
                let (text, notice) = fitted(&text, outline.lines.len());
                Self { outline: Some(text), notice, secrets: outline.secrets, changes: None }
            }
        }
    }
}

/// A long page's menus must not crowd out its content.
fn without_asides(outline: &Outline) -> String {
    let runs = outline.lines.chunk_by(|one, next| one.is_aside == next.is_aside);
    let shown = |run: &[Line]| match run {
        [Line { is_aside: true, .. }, _, _, ..] => vec![format!("({} lines left out)", run.len())],
        run => run.iter().map(|line| line.text.clone()).collect(),
    };
    Vec::from_iter(runs.flat_map(shown)).join("\n")
}

fn fitted(text: &str, all_lines: usize) -> (String, Option<String>) {
    let start = text_within(text, VIEW_BYTES);
    let lines = start.lines().count();
    let notice = (start.len() < text.len() || lines < all_lines).then(|| {
        format!(
            "This is {lines} of {all_lines} lines. page.snapshot gives all of the page, or a part \
             by `find` or `within`."
        )
    });
    (start.trim_end().into(), notice)
}
