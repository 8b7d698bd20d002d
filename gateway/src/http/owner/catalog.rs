//! What the gateway offers, and the owner's switch on each capability.

use axum::{Json, extract::State};
use serde::Deserialize;
use serde_json::json;

use crate::{
    authority::sources,
    http::{
        Reply, Shared,
        entries::entries,
        extract::{Body, Segment},
    },
};

pub async fn capabilities(State(services): State<Shared>) -> Reply {
    let (catalog, revision) =
        services.authority.read(|ledger, _| (ledger.catalog.clone(), ledger.revision)).await?;
    let offers: Vec<_> =
        catalog.enabled().flat_map(|source| source.offers()).map(|offer| (offer, false)).collect();
    let entries = entries(&services, &offers).await;
    Ok(Json(json!({ "revision": revision, "entries": entries })))
}

pub async fn exposure(State(services): State<Shared>) -> Reply {
    let switches = services.authority.read(|ledger, _| {
        let offers = ledger.catalog.enabled().flat_map(|source| source.offers());
        let switch = offers.map(|offer| {
            let id = offer.id();
            json!({ "id": id, "label": offer.capability().label, "enabled": !ledger.unexposed.contains(&id) })
        });
        switch.collect::<Vec<_>>()
    });
    Ok(Json(json!({ "capabilities": switches.await? })))
}

#[derive(Deserialize)]
pub struct Switch {
    enabled: bool,
}

pub async fn expose(
    State(services): State<Shared>,
    Segment(id): Segment,
    Body(switch): Body<Switch>,
) -> Reply {
    let exposed = services.authority.decide(move |turn| {
        sources::expose(turn, &id, switch.enabled)?;
        Ok(json!({ "ok": true, "id": id, "enabled": switch.enabled }))
    });
    exposed.await.map(Json)
}
