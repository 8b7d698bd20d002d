//! The owner's routes for grants and runs.

use axum::{Json, extract::State};
use serde::Deserialize;
use serde_json::json;

use crate::{
    authority::{agents, views, withdraw},
    http::{Reply, Shared, extract::Body},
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

pub async fn runs(State(services): State<Shared>) -> Reply {
    let runs = services.authority.read(|ledger, _| views::runs(ledger)).await?;
    Ok(Json(json!({ "runs": runs })))
}
