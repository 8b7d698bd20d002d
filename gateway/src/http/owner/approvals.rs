//! The owner's routes for the requests that wait, and for how they ended.

use std::{pin::pin, sync::Arc, time::Duration};

use plexus_policy::{CardDetail, CardSelection, Constraint, DecidedCard, WaitFor};
use plexus_protocol::preview::Picture;
use plexus_wire::{
    Ack, Action, CardList, CardResult, CardResultList, CardView, ChosenCard, DecisionReply,
    DecisionRequest,
};
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::{presence::Presence, seen::add_to_cards};
use crate::{
    calls::previews,
    http::{extract::checked_wait, prelude::*},
};

/// How long a decision's reply waits for its calls to end, unless the request says.
const DEFAULT_WAIT_SECONDS: f64 = 10.0;

#[derive(Deserialize)]
pub struct CardQuery {
    #[serde(default)]
    brief: bool,
    /// False when cards are fetched with nobody watching.
    seen: Option<bool>,
    #[serde(default)]
    reveal: bool,
}

impl CardQuery {
    async fn detail(&self, presence: &Presence) -> Result<CardDetail, Refusal> {
        match self {
            Self { brief: true, .. } => Ok(CardDetail::Brief),
            Self { reveal: true, .. } => presence.require().await.map(|()| CardDetail::Revealed),
            _ => Ok(CardDetail::Masked),
        }
    }
}

pub async fn pending(
    services: AppState,
    presence: Presence,
    QueryParams(query): QueryParams<CardQuery>,
) -> JsonResult<CardList<Arc<RawValue>>> {
    let (detail, seen) = (query.detail(&presence).await?, query.seen != Some(false));
    let mut cards = services.authority.run(op::ListCards { detail, seen }).await?;
    if detail != CardDetail::Brief {
        add_to_cards(services, &mut cards.pending).await;
    }
    Ok(Json(cards))
}

/// It does not count as seen, since the console fetches cards with nobody watching.
pub async fn card(
    services: AppState,
    PathParam(id): PathParam,
    presence: Presence,
    QueryParams(query): QueryParams<CardQuery>,
) -> JsonResult<Box<CardView<Arc<RawValue>>>> {
    let detail = query.detail(&presence).await?;
    let mut card = services.authority.run(op::ShowCard { id, detail }).await?;
    if detail != CardDetail::Brief {
        add_to_cards(services, std::slice::from_mut(&mut *card)).await;
    }
    Ok(Json(card))
}

#[derive(Deserialize)]
pub struct PictureQuery {
    /// For a card with several calls.
    capability: Option<String>,
}

/// It is locked, unlike its card: a picture shows all of the page, with what the agent may not read.
pub async fn picture(
    services: AppState,
    PathParam(id): PathParam,
    QueryParams(PictureQuery { capability }): QueryParams<PictureQuery>,
) -> JsonResult<Picture> {
    Ok(Json(services.authority.run(op::ShowPicture { id, capability }).await?))
}

pub async fn decide_one(
    services: AppState,
    presence: Presence,
    PathParam(pending_id): PathParam,
    JsonBody(body): JsonBody<DecisionRequest<Constraint>>,
) -> JsonResult<DecisionReply> {
    let requests = vec![ChosenCard { pending_id, revision: body.revision }];
    apply_decision(services, presence, DecisionRequest { requests, ..body }).await
}

pub async fn decide(
    services: AppState,
    presence: Presence,
    JsonBody(body): JsonBody<DecisionRequest<Constraint>>,
) -> JsonResult<DecisionReply> {
    apply_decision(services, presence, body).await
}

async fn apply_decision(
    services: &Services,
    presence: Presence,
    request: DecisionRequest<Constraint>,
) -> JsonResult<DecisionReply> {
    let (action, decider) = (request.action, presence.access.decider());
    if action != Action::Deny && !request.dry_run {
        presence.require().await?;
    }
    let wait = checked_wait(request.wait.unwrap_or(DEFAULT_WAIT_SECONDS))?;
    let decided = match action {
        Action::Approve => services.authority.run(op::ApproveCards { decider, request }).await?,
        Action::Deny => services.authority.run(op::DenyCards { decider, request }).await?,
    };
    let results = results(services, decided, wait, WaitFor::ApprovedCalls).await?;
    Ok(Json(DecisionReply { ok: true, action, results }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PendingIdsBody {
    pending_ids: Option<Vec<String>>,
    #[serde(default)]
    wait: f64,
}

pub async fn outcomes(
    services: AppState,
    JsonBody(body): JsonBody<PendingIdsBody>,
) -> JsonResult<CardResultList> {
    let ids = body.pending_ids.ok_or_else(|| Refusal::invalid("Send `pendingIds`."))?;
    let requests =
        ids.into_iter().map(|request| DecidedCard { request, by_window: false }).collect();
    let results = results(services, requests, checked_wait(body.wait)?, WaitFor::AllCalls).await?;
    Ok(Json(CardResultList { results }))
}

pub async fn preview_again(
    services: AppState,
    JsonBody(body): JsonBody<PendingIdsBody>,
) -> JsonResult<Ack> {
    let named = body.pending_ids.map(|ids| CardSelection::Requests(ids.into_iter().collect()));
    previews::refresh(services, named.unwrap_or(CardSelection::All)).await?;
    Ok(Json(Ack::OK))
}

/// How these requests stand, once the calls in `wait_for` have ended or `wait` is over.
async fn results(
    services: &Services,
    requests: Vec<DecidedCard>,
    wait: Duration,
    mut wait_for: WaitFor,
) -> Result<Vec<CardResult>, Refusal> {
    let (cards, mut changes) = (Arc::<[_]>::from(requests), services.watchers.listen());
    let mut timed_out = pin!(timeout(wait, services.stopped()));
    if wait.is_zero() {
        wait_for = WaitFor::Nothing;
    }
    loop {
        let progress = op::ShowProgress { cards: cards.clone(), wait_for };
        if let Some(results) = services.authority.run(progress).await? {
            return Ok(results);
        }
        tokio::select! {
            _ = changes.changed() => {}
            _ = &mut timed_out => wait_for = WaitFor::Nothing,
        }
    }
}
