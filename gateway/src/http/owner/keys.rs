//! Secrets go in and never come out: those of sources, and the owner's own key.

use axum::{Json, extract::State};
use serde_json::{Value, json};

use crate::{
    audit::Event,
    clock::Time,
    home::{HomeError, secrets::NewSecret},
    http::{
        Reply, Shared,
        extract::{Body, Segment},
    },
    refusal::Refusal,
    services::blocking,
};

/// The body is taken untyped, because a type error would quote the value.
pub async fn save_secret(
    State(services): State<Shared>,
    Segment(name): Segment,
    Body(body): Body<Value>,
) -> Reply {
    let secret = NewSecret::parse(&name, &body["value"]).map_err(Refusal::invalid)?;
    services.save_secret(secret).await?;
    Ok(Json(json!({ "ok": true, "name": name })))
}

pub async fn rotate(State(services): State<Shared>) -> Reply {
    let shared = services.clone();
    blocking(move || shared.owner_key.rotate()).await?.map_err(unwritable)?;
    // The old key is dead by now, so this must not be reported as a failure.
    let _ = services.audit.record(Event::new("key.rotated", Time::now())).await;
    Ok(Json(json!({ "ok": true })))
}

fn unwritable(cause: HomeError) -> Refusal {
    Refusal::unavailable(format!("Nothing was changed: {cause}."))
}
