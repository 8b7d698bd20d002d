//! List the albums, and find the one that a name means.

use plexus_kit::{failures::ambiguous, fold::fold_case, look_alike, prelude::*};

use super::{
    Photos,
    scripts::{Album, AlbumAddress, AlbumLevel, visible::VisiblePhotos},
};

/// The most albums of one level, and the most folders, that are listed.
const MAX_PER_LEVEL: usize = 200;

const LIST: CapabilityInfo = CapabilityInfo {
    name: "albums.list",
    label: "List the albums",
    describe: "Lists the albums in Apple Photos, and the folders that hold more of them.",
};

pub fn capability() -> CapabilityDef<Photos> {
    CapabilityDef::read(LIST, list)
}

#[derive(Default, Serialize, JsonSchema)]
struct ListOutput {
    albums: Vec<Album>,
    folders: Vec<ListedAlbumFolder>,
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
struct ListedAlbumFolder {
    id: String,
    /// A nested folder has its path, such as `Trips/2025`.
    name: String,
    albums: Vec<Album>,
}

fn list(photos: &Photos, _: NoInput, context: &Context) -> Result<ListOutput, Failure> {
    let mut listing = ListOutput::default();
    for level in VisiblePhotos::of(photos, context)?.levels(MAX_PER_LEVEL)? {
        listing.truncated |= level.albums.len() > MAX_PER_LEVEL;
        let name = path(&level);
        let albums = level.albums.into_iter().take(MAX_PER_LEVEL);
        let albums = albums.inspect(|album| context.saw_titled(&album.id, &album.name));
        match level.folders.into_iter().next_back() {
            None => listing.albums = albums.collect(),
            Some(_) if listing.folders.len() == MAX_PER_LEVEL => listing.truncated = true,
            Some(own) => listing.folders.push(ListedAlbumFolder {
                id: own.id,
                name,
                albums: albums.collect(),
            }),
        }
    }
    Ok(listing)
}

fn path(level: &AlbumLevel) -> String {
    level.folders.iter().map(|folder| folder.name.as_str()).collect::<Vec<_>>().join("/")
}

/// `wanted` is an album's id, or its name in any case, or looks like that.
pub fn find(levels: &[AlbumLevel], wanted: &str) -> Result<AlbumAddress, Failure> {
    let all = levels.iter().flat_map(|level| level.albums.iter().map(move |album| (level, album)));
    let found = match all.clone().find(|(_, album)| album.id == wanted) {
        Some(by_id) => vec![by_id],
        None => look_alike::named(all, |(_, album)| &album.name, wanted, fold_case)?,
    };
    match found.as_slice() {
        [(level, album)] => Ok(level.address(album)),
        [] => Err(Failure::new(Reason::NotFound, "No album has that name or id. List the albums.")),
        many => {
            let choices = many.iter().map(|(level, album)| {
                if level.folders.is_empty() {
                    format!("{} at the top", album.id)
                } else {
                    format!("{} in {:?}", album.id, path(level))
                }
            });
            Err(ambiguous("albums have that name. Pass one of these as `album`", choices))
        }
    }
}
