//! Search the items, and export one.

use std::cmp::Reverse;

use jiff::tz::TimeZone;
use plexus_kit::{
    dates::{DateInput, iso},
    fold::Needle,
    prelude::*,
};

use super::{
    Photos, albums,
    messages::ExportedPhoto,
    scripts::{MediaItem, visible::VisiblePhotos},
};
use crate::app::period::{self, Period};

/// The largest library that is searched whole. Photos freezes on much more.
const MAX_LIBRARY_ITEMS: usize = 5000;

const SEARCH: CapabilityInfo = CapabilityInfo {
    name: "search",
    label: "Search Photos",
    describe: "Finds items in Apple Photos by album, date, file name, title and keyword, newest \
               first. It cannot see what a picture shows.",
};

const EXPORT: CapabilityInfo = CapabilityInfo {
    name: "export",
    label: "Export a photo",
    describe: "Exports one item from Apple Photos and returns the file's path. Use it to look at a \
               picture. It writes exactly one file, into a new folder under the gateway's \
               `exports/photos/` and nowhere else, and does not change the library.",
};

pub fn all() -> [CapabilityDef<Photos>; 2] {
    [CapabilityDef::read(SEARCH, search), CapabilityDef::read(EXPORT, export)]
}

#[derive(Deserialize, JsonSchema)]
struct SearchInput {
    /// An album's name or id. It is required if the library has over 5,000 items.
    album: Option<NonBlank>,
    /// Only items taken on or after this ISO-8601 date or time.
    start: Option<DateInput>,
    /// Only items taken before this ISO-8601 time, or up to the end of this date.
    end: Option<DateInput>,
    /// Part of the file name, the title or a keyword, in any case.
    query: Option<NonBlank>,
    /// The most items to return.
    #[serde(default)]
    limit: Limit<20, 100>,
}

impl SearchInput {
    fn period(&self, zone: &TimeZone) -> Result<Period, Failure> {
        let start = self.start.map(|date| date.start(zone));
        period::between(("start", start), ("end", self.end.map(|date| date.end(zone))))
    }
}

impl Input for SearchInput {
    fn check(&self) -> Result<(), Failure> {
        period::check(|zone| self.period(zone))
    }
}

#[derive(Serialize, JsonSchema)]
struct SearchOutput {
    items: Vec<PhotoHit>,
    /// How many items were looked at.
    scanned: usize,
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
struct PhotoHit {
    id: String,
    filename: String,
    /// When it was taken.
    date: Option<String>,
    width: u32,
    height: u32,
    favorite: bool,
}

fn search(photos: &Photos, input: SearchInput, context: &Context) -> Result<SearchOutput, Failure> {
    let period = input.period(&photos.zone)?;
    let needle = input.query.map(|query| Needle::new(query.as_str()));
    let mut items = candidates(&VisiblePhotos::of(photos, context)?, input.album.as_ref())?;
    let scanned = items.len();
    items.retain(|item| {
        let mut texts = [&item.filename, &item.title].into_iter().chain(&item.keywords);
        period.as_ref().is_none_or(|period| item.taken.is_some_and(|at| period.contains(&at)))
            && needle.as_ref().is_none_or(|needle| texts.any(|text| needle.is_in(text)))
    });
    items.sort_by_cached_key(|item| (Reverse(item.taken), item.id.clone()));
    let truncated = items.len() > input.limit.get();
    let hits = items.into_iter().take(input.limit.get()).map(|item| PhotoHit {
        id: item.id,
        filename: item.filename,
        date: item.taken.map(|time| iso(time, &photos.zone)),
        width: item.width,
        height: item.height,
        favorite: item.favorite,
    });
    let hits = hits.inspect(|hit| context.saw_titled(&hit.id, &hit.filename));
    Ok(SearchOutput { items: hits.collect(), scanned, truncated })
}

fn candidates(photos: &VisiblePhotos, album: Option<&NonBlank>) -> Result<Vec<MediaItem>, Failure> {
    if let Some(wanted) = album {
        let address = albums::find(&photos.levels(0)?, wanted.as_str())?;
        return photos.items(Some(&address));
    }
    let size = photos.size()?;
    if size > MAX_LIBRARY_ITEMS {
        let message = format!(
            "The library has {size} items, over the limit of {MAX_LIBRARY_ITEMS} for a search of all \
             of it. List the albums, and pass one as `album`."
        );
        return Err(Failure::new(Reason::TooLarge, message));
    }
    photos.items(None)
}

#[derive(Deserialize, JsonSchema)]
struct ExportInput {
    /// The item's id, from a search.
    id: NonBlank,
}

impl Input for ExportInput {}

fn export(
    photos: &Photos,
    input: ExportInput,
    context: &Context,
) -> Result<ExportedPhoto, Failure> {
    let Some(exported) = VisiblePhotos::of(photos, context)?.export(input.id.as_str())? else {
        return Err(Failure::new(Reason::NotFound, "No item has that id. Search for it again."));
    };
    context.audit("path", exported.path.as_str());
    context.saw_titled(input.id.as_str(), &exported.filename);
    Ok(exported)
}
