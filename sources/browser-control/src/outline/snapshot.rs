//! `page.snapshot`.

use std::{collections::BTreeSet, sync::Arc};

use plexus_kit::prelude::*;

use super::{CUT, Outline};
use crate::{
    driver::{BrowserCapability, OutlineUse, PageReport, WebPage, page_read},
    page::script::Selector,
};

const PAGE_BYTES: usize = 20_000;
const FIND_CHARS: usize = 1000;

const SNAPSHOT: CapabilityInfo = CapabilityInfo {
    name: "page.snapshot",
    label: "Outline a page",
    describe: "Returns a page's text, tables and controls, with its allowed frames. A control reads \
               `[bkt7 button: Save]`, and any `selector` takes that reference, `bkt7`. With a \
               standing grant of this, every action returns what it changed.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SnapshotInput {
    /// A reference or CSS: only this element. Of a list, all its options.
    within: Option<Selector>,
    /// Only the lines with this text, in any case. The text gets a reference too.
    find: Option<NonBlank>,
    #[serde(default)]
    cursor: Cursor,
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
}

impl Input for SnapshotInput {
    fn check(&self) -> Result<(), Failure> {
        check_length("find", self.find.as_ref().map_or("", NonBlank::as_str), FIND_CHARS)
    }
}

#[derive(Serialize, JsonSchema)]
struct SnapshotOutput {
    #[serde(flatten)]
    report: PageReport,
    outline: String,
    /// How many lines there are in all, if they take several pages.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<usize>,
    /// The stored passwords that page.fill can put into this page.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    secrets: BTreeSet<String>,
    #[serde(flatten)]
    next: NextPage,
}

pub fn capability() -> BrowserCapability {
    page_read(SNAPSHOT, run, |input| (&input.target_id, input.within.as_ref()))
}

fn run(page: WebPage, input: SnapshotInput) -> Result<SnapshotOutput, Failure> {
    // Later pages come from the first one's text, so they add up while the page keeps changing.
    let kept = input.cursor.is_given().then(|| page.kept_outline(OutlineUse::Pages)).flatten();
    let (text, secrets) = match kept {
        Some(text) => (text, BTreeSet::new()),
        None => take(&page, &input)?,
    };
    let pager = page.context().pager(input.cursor, &(page.url(), &secrets)).at_most(PAGE_BYTES);
    let (range, next) = pager.text(&text, 0..text.len())?;
    let lines = (range.len() < text.len()).then(|| text.lines().count());
    Ok(SnapshotOutput {
        report: page.finish_read()?,
        outline: text[range].into(),
        lines,
        secrets,
        next,
    })
}

fn take(page: &WebPage, input: &SnapshotInput) -> Result<(Arc<str>, BTreeSet<String>), Failure> {
    let outline =
        Outline::of(page, input.within.as_ref(), input.find.as_ref().map(NonBlank::as_str))?;
    let kept = outline.kept(match input.find {
        Some(_) => matches_of(&outline),
        None => outline.text(),
    });
    if input.within.is_none() && input.find.is_none() && page.frame().parent_id.is_none() {
        page.keep_outline(OutlineUse::Baseline, kept.clone());
    }
    page.keep_outline(OutlineUse::Pages, kept.clone());
    Ok((kept.text, outline.secrets))
}

/// The lines that match. One that is not a whole row comes with those before and after it.
fn matches_of(Outline { lines, is_cut, .. }: &Outline) -> String {
    let mut shown = BTreeSet::from([0]);
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.is_match) {
        let around = usize::from(!line.text.starts_with(['|', '*']));
        shown.extend(index.saturating_sub(around)..lines.len().min(index + around + 1));
    }
    let mut text = Vec::new();
    for &index in &shown {
        text.extend((index > 0 && !shown.contains(&(index - 1))).then_some("…"));
        text.push(&lines[index].text);
    }
    text.extend((shown.len() == 1).then_some("No line has that text."));
    text.extend(is_cut.then_some(CUT));
    text.join("\n")
}
