//! What the gateway offers, and the owner's switch on each capability.

use plexus_wire::{Ack, EntryList, ExposureList, ExposureRequest};

use super::presence::Presence;
use crate::http::{entries::entries, prelude::*};

pub async fn capabilities(services: AppState) -> JsonResult<EntryList> {
    let (catalog, revision) = services.authority.run(op::ShowCatalog {}).await?;
    let capabilities = catalog.enabled().flat_map(|source| source.capabilities());
    let offered = Vec::from_iter(capabilities.map(|capability| (capability, false)));
    let entries = entries(services, &offered).await;
    Ok(Json(EntryList { revision: Some(revision), entries, sites: Vec::new() }))
}

#[derive(Deserialize)]
pub struct ExposureQuery {
    disabled: Option<u8>,
}

pub async fn exposure(
    services: AppState,
    QueryParams(query): QueryParams<ExposureQuery>,
) -> JsonResult<ExposureList> {
    let list = op::ListExposure { with_disabled: query.disabled == Some(1) };
    Ok(Json(ExposureList { capabilities: services.authority.run(list).await? }))
}

pub async fn expose(
    services: AppState,
    presence: Presence,
    PathParam(id): PathParam,
    JsonBody(ExposureRequest { enabled }): JsonBody<ExposureRequest>,
) -> JsonResult<Ack> {
    match enabled {
        true => {
            presence.require().await?;
            services.authority.run(op::ExposeCapability { id: id.clone() }).await?;
        }
        false => services.authority.run(op::HideCapability { id: id.clone() }).await?,
    }
    Ok(Json(Ack { id: Some(id), enabled: Some(enabled), ..Ack::OK }))
}
