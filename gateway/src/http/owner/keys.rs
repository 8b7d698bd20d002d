//! Secrets go in and never come out: those of sources, and the owner's own key.

use axum::{Json, extract::State};
use plexus_protocol::limits::{SECRET_BYTES, size_in_words};
use serde_json::{Value, json};

use crate::{
    audit::Event,
    clock::Time,
    home::{
        HomeError,
        secrets::{self, SecretName},
    },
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
    let checked = SecretName::parse(&name).map_err(Refusal::invalid)?;
    let value = body["value"].as_str().filter(|value| (1..=SECRET_BYTES).contains(&value.len()));
    let value = value.map(str::to_owned).ok_or_else(|| {
        Refusal::invalid(format!(
            "`value` must be text, not empty and at most {}.",
            size_in_words(SECRET_BYTES)
        ))
    })?;
    services
        .audit
        .record(Event::new("secret.saved", Time::now()).detail(json!({ "name": name })))
        .await?;
    let home = services.home.clone();
    blocking(move || secrets::save(&home, &checked, &value)).await?.map_err(unwritable)?;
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
