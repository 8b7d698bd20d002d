//! Tabs, bookmarks and history, for either provider.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use jiff::tz::TimeZone;
use plexus_kit::{
    dates::{self, DateInput},
    fold::Needle,
    prelude::*,
};

use super::{
    BrowserSource,
    merge::{BrowserReports, LabelledRow, MergedRows},
    provider::{Bookmark, OpenTab, Visit, VisitPeriod},
    sanitize,
};

const MAX_TABS: usize = 1000;

const TABS: CapabilityInfo = CapabilityInfo {
    name: "tabs.list",
    label: "List open tabs",
    describe: "Lists the titles and addresses of the tabs open in Safari and Chrome on a Mac. It \
               opens no browser.",
};

const BOOKMARKS: CapabilityInfo = CapabilityInfo {
    name: "bookmarks.search",
    label: "Search bookmarks",
    describe: "Finds Safari and Chrome bookmarks whose title or address holds some text, in all \
               profiles.",
};

const HISTORY: CapabilityInfo = CapabilityInfo {
    name: "history.search",
    label: "Search browsing history",
    describe: "Finds pages visited in Safari and Chrome whose title or address holds some text, in \
               all profiles, newest first.",
};

pub fn all() -> Vec<CapabilityDef<BrowserSource>> {
    vec![
        CapabilityDef::read(TABS, tabs),
        CapabilityDef::read(BOOKMARKS, bookmarks),
        CapabilityDef::read(HISTORY, history),
    ]
}

#[derive(Serialize, JsonSchema)]
struct TabsOutput {
    tabs: Vec<LabelledRow<OpenTab>>,
    browsers: BrowserReports,
    truncated: bool,
}

fn tabs(source: &BrowserSource, _: NoInput, context: &Context) -> Result<TabsOutput, Failure> {
    let visible = source.browsers.visible(context);
    let shown = |tab: OpenTab| Some(OpenTab { url: sanitize::address(&tab.url)?, ..tab });
    let select = |tabs: Vec<OpenTab>| tabs.into_iter().filter_map(shown).collect();
    let merged = MergedRows::read(context.cancel, |app| visible.tabs(app), select)?;
    let (tabs, browsers, truncated) =
        merged.first(MAX_TABS, |tab| OpenTab { title: sanitize::title(&tab.title), ..tab });
    tabs.iter().for_each(|each| context.saw_titled(&each.row.url, &each.row.title));
    Ok(TabsOutput { tabs, browsers, truncated })
}

#[derive(Deserialize, JsonSchema)]
struct BookmarksInput {
    /// Text that the title or the address must hold, in any case.
    query: NonBlank,
    /// The most bookmarks to return.
    #[serde(default)]
    limit: Limit<20, 200>,
}

impl Input for BookmarksInput {}

#[derive(Serialize, JsonSchema)]
struct BookmarksOutput {
    bookmarks: Vec<LabelledRow<Bookmark>>,
    browsers: BrowserReports,
    truncated: bool,
}

fn bookmarks(
    source: &BrowserSource,
    input: BookmarksInput,
    context: &Context,
) -> Result<BookmarksOutput, Failure> {
    let (cancel, needle) = (context.cancel, Needle::new(input.query.as_str()));
    let select = |all: Vec<Bookmark>| {
        let mut seen = HashSet::new();
        let shown = |row: Bookmark| Some(Bookmark { url: sanitize::address(&row.url)?, ..row });
        let rows = all.into_iter().filter_map(shown);
        let rows = rows.filter(|row| needle.is_in(&row.title) || needle.is_in(&row.url));
        rows.filter(|row| seen.insert(row.clone())).enumerate().collect()
    };
    let visible = source.browsers.visible(context);
    let mut merged = MergedRows::read(cancel, |app| visible.bookmarks(app), select)?;
    // Interleaves the browsers, so that the limit cannot hide all of one's matches.
    merged.rows.sort_by_key(|(_, (rank, _))| *rank);
    let (bookmarks, browsers, truncated) = merged.first(input.limit.get(), |(_, row)| Bookmark {
        title: sanitize::title(&row.title),
        url: row.url,
        folder: sanitize::title(&row.folder),
    });
    bookmarks.iter().for_each(|each| context.saw_titled(&each.row.url, &each.row.title));
    Ok(BookmarksOutput { bookmarks, browsers, truncated })
}

#[derive(Deserialize, JsonSchema)]
struct HistoryInput {
    /// Text that the title or the address must hold, in any case.
    query: NonBlank,
    /// Only visits from then on: an ISO-8601 date or time, local unless it has an offset.
    start: Option<DateInput>,
    /// Only visits before then. A bare date includes its whole day.
    end: Option<DateInput>,
    /// The most pages to return.
    #[serde(default)]
    limit: Limit<20, 200>,
}

impl Input for HistoryInput {
    fn check(&self) -> Result<(), Failure> {
        // A local time and an instant can only be compared in the worker, which knows the zone.
        let is_instant = |date| matches!(date, Some(DateInput::Instant(_)));
        if is_instant(self.start) == is_instant(self.end) {
            self.period(&TimeZone::UTC)?;
        }
        Ok(())
    }
}

impl HistoryInput {
    fn period(&self, zone: &TimeZone) -> Result<VisitPeriod, Failure> {
        let first = self.start.map_or(i64::MIN, |start| start.start(zone).as_millisecond());
        let last = self.end.map_or(i64::MAX, |end| end.end(zone).as_millisecond() - 1);
        if first > last { Err(invalid("end", "must be after `start`")) } else { Ok(first..=last) }
    }
}

#[derive(Serialize, JsonSchema)]
struct HistoryOutput {
    visits: Vec<LabelledRow<VisitedPage>>,
    browsers: BrowserReports,
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct VisitedPage {
    title: String,
    url: String,
    /// The last visit between `start` and `end`, in the owner's time zone.
    last_visited: String,
}

fn history(
    source: &BrowserSource,
    input: HistoryInput,
    context: &Context,
) -> Result<HistoryOutput, Failure> {
    let (cancel, needle) = (context.cancel, Needle::new(input.query.as_str()));
    let zone = source.config.zone();
    let period = input.period(&zone)?;
    let visible = source.browsers.visible(context);
    let read = |app| visible.visits(app, &period);
    let select = |visits| {
        let pages = last_visits(visits).take_while(|_| !cancel.is_set());
        pages.filter(|page| needle.is_in(&page.title) || needle.is_in(&page.url)).collect()
    };
    let mut merged = MergedRows::read(cancel, read, select)?;
    merged.rows.sort_by(|(_, a), (_, b)| b.millis.cmp(&a.millis).then_with(|| a.url.cmp(&b.url)));
    let (visits, browsers, truncated) = merged.first(input.limit.get(), |page| VisitedPage {
        title: sanitize::title(&page.title),
        url: page.url,
        last_visited: dates::iso(page.millis, &zone),
    });
    visits.iter().for_each(|each| context.saw_titled(&each.row.url, &each.row.title));
    Ok(HistoryOutput { visits, browsers, truncated })
}

/// One visit for each address: its last, with the last title that it had.
fn last_visits(mut visits: Vec<Visit>) -> impl Iterator<Item = Visit> {
    visits.sort_by_key(|visit| Reverse(visit.millis));
    let mut pages = HashMap::<String, (i64, String, u32)>::with_capacity(visits.len());
    for visit in visits {
        let Some(url) = sanitize::address(&visit.url) else { continue };
        let (_, title, count) = pages.entry(url).or_insert((visit.millis, String::new(), 0));
        *count += visit.count;
        if title.is_empty() {
            *title = visit.title;
        }
    }
    pages.into_iter().map(|(url, (millis, title, count))| Visit { title, url, millis, count })
}
