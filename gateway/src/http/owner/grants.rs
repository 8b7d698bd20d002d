//! The owner's routes for grants and for the requests that wait.

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    authority::{
        agents,
        approvals::{self, Decision},
        runs,
        views::{self, CardView},
        withdraw,
    },
    http::{
        Reply, Shared,
        extract::{Body, Params, Segment},
    },
    refusal::Refusal,
};

pub async fn list(State(services): State<Shared>) -> Reply {
    let grants = services.authority.read(|ledger, now| {
        ledger.agents.keys().flat_map(|agent| views::grants(ledger, now, agent)).collect::<Vec<_>>()
    });
    Ok(Json(json!({ "grants": grants.await? })))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revoke {
    agent_id: Option<String>,
    capability_id: Option<String>,
    jti: Option<String>,
}

pub async fn revoke(State(services): State<Shared>, Body(body): Body<Revoke>) -> Reply {
    let revoked = services.authority.decide(move |turn| match body {
        Revoke { agent_id: Some(agent), capability_id: Some(capability), jti: None } => {
            agents::find(turn.ledger, &agent)?;
            Ok(withdraw::grant(turn, &agent, &capability))
        }
        Revoke { jti: Some(jti), capability_id: None, .. } => withdraw::token(turn, &jti, None),
        _ => Err(Refusal::invalid("Send either `agentId` with `capabilityId`, or `jti`.")),
    });
    Ok(Json(views::revocation(revoked.await?)))
}

#[derive(Deserialize)]
pub struct Listing {
    #[serde(default)]
    brief: bool,
}

#[derive(Serialize)]
pub struct Cards {
    pending: Vec<CardView>,
}

pub async fn pending(
    State(services): State<Shared>,
    Params(listing): Params<Listing>,
) -> Result<Json<Cards>, Refusal> {
    let pending =
        services.authority.decide(move |turn| Ok(approvals::list(turn, listing.brief))).await?;
    Ok(Json(Cards { pending }))
}

pub async fn card(
    State(services): State<Shared>,
    Segment(id): Segment,
) -> Result<Json<CardView>, Refusal> {
    services.authority.read(move |ledger, _| approvals::card(ledger, &id)).await?.map(Json)
}

pub async fn decide(
    State(services): State<Shared>,
    Segment(id): Segment,
    Body(decision): Body<Decision>,
) -> Reply {
    let action = decision.action;
    services.authority.decide(move |turn| approvals::decide(turn, &id, decision)).await?;
    Ok(Json(json!({ "ok": true, "action": action })))
}

pub async fn runs(State(services): State<Shared>) -> Reply {
    let runs = services.authority.read(|ledger, _| runs::under_way(ledger)).await?;
    Ok(Json(json!({ "runs": runs })))
}
