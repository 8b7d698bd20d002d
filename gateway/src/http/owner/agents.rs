//! The owner's routes for agents.

use axum::{Json, extract::State};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    authority::{
        agents::{self, Subset},
        records::{Agent, Enrollment},
        views,
    },
    http::{
        Reply, Shared,
        extract::{Body, Segment, shaped},
    },
    refusal::Refusal,
};

pub async fn connect(State(services): State<Shared>, Body(body): Body<Value>) -> Reply {
    let id = body["agentId"].as_str().unwrap_or_default().to_owned();
    let subset: Subset = shaped(body)?;
    let agent = id.clone();
    let connected =
        services.authority.decide(move |turn| agents::connect(turn, &agent, subset)).await?;
    let granted = connected
        .granted
        .iter()
        .map(|grant| views::grant(grant, connected.constraints.get(&grant.subject.capability)));
    Ok(Json(json!({
        "ok": true,
        "agentId": id,
        "code": connected.code,
        "expiresAt": connected.expires_at,
        "enrollUrl": format!("{}/agents/enroll", services.base_url()),
        "handshakeUrl": format!("{}/link/handshake", services.base_url()),
        "setup": services.program.setup(&id, &connected.code, services.port),
        "granted": granted.collect::<Vec<_>>(),
        "skipped": connected.skipped,
    })))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revoke {
    agent_id: String,
    delete: Option<bool>,
}

pub async fn revoke(State(services): State<Shared>, Body(body): Body<Revoke>) -> Reply {
    let revoked = services.authority.decide(move |turn| {
        agents::revoke(turn, &body.agent_id, body.delete.unwrap_or(false))?;
        Ok(json!({ "ok": true, "agentId": body.agent_id }))
    });
    revoked.await.map(Json)
}

pub async fn enrollments(State(services): State<Shared>) -> Reply {
    let view = |agent: &Agent| {
        let status = match agent.enrollment {
            Enrollment::Pending { .. } => "pending",
            Enrollment::Active { .. } => "active",
            Enrollment::Revoked => "revoked",
        };
        json!({ "agentId": agent.id, "status": status, "issuedAt": agent.issued_at })
    };
    let agents = services
        .authority
        .read(move |ledger, _| ledger.agents.values().map(view).collect::<Vec<_>>());
    Ok(Json(json!({ "agents": agents.await? })))
}

pub async fn subset(State(services): State<Shared>, Segment(id): Segment) -> Reply {
    let view = services.authority.read(move |ledger, _| {
        let agent = agents::find(ledger, &id)?;
        Ok::<_, Refusal>(json!({
            "agentId": id,
            "capabilities": agent.subset,
            "standing": agents::standing_of(ledger, &id),
            "constraints": agent.constraints,
        }))
    });
    view.await?.map(Json)
}

pub async fn edit(
    State(services): State<Shared>,
    Segment(id): Segment,
    Body(wanted): Body<Subset>,
) -> Reply {
    let agent = id.clone();
    services.authority.decide(move |turn| agents::edit(turn, &agent, wanted)).await?;
    let Json(mut view) = subset(State(services), Segment(id)).await?;
    view["ok"] = true.into();
    Ok(Json(view))
}
