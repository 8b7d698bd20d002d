//! Browsing the owner's disk for a folder.

use plexus_policy::clip;

use crate::{catalog::folders::listing::FolderListing, http::prelude::*, services::blocking};

#[derive(Deserialize)]
pub struct FolderQuery {
    path: Option<String>,
}

pub async fn list(
    services: AppState,
    QueryParams(FolderQuery { path }): QueryParams<FolderQuery>,
) -> JsonResult<FolderListing> {
    let list = move || {
        let path = services.registry.typed_path(path.as_deref().unwrap_or("~"));
        if !path.is_absolute() {
            return Err(Refusal::invalid("`path` must be the absolute path of a folder."));
        }
        let shown = clip(&path.to_string_lossy(), 500);
        let listing = services.spawn.protected.list(&path);
        listing.map_err(|fault| Refusal::invalid(format!("{shown} {fault}.")))
    };
    Ok(Json(blocking(list).await??))
}
