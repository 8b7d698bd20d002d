//! The owner's routes for the requests that wait, and for how they ended.

use std::{collections::HashSet, pin::pin, sync::Arc, time::Duration};

use axum::{Extension, Json, extract::State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::access::Access;
use crate::{
    authority::{
        Ledger,
        approvals::{self, Chosen, Decided, Verdict},
        calls::CallRecord,
        cards::{self, CardView, Detail, Outcome},
    },
    calls::previews,
    http::{
        Reply, Shared,
        extract::{Body, Params, Segment, checked_wait, shaped},
    },
    refusal::Refusal,
    services::Services,
};

/// How long a decision's reply waits for its calls to end, unless the request says.
const USUAL_WAIT_SECONDS: f64 = 10.0;

#[derive(Deserialize)]
pub struct Listing {
    #[serde(default)]
    brief: bool,
    /// False when cards are fetched with nobody watching.
    seen: Option<bool>,
    #[serde(default)]
    reveal: bool,
}

impl Listing {
    fn detail(&self) -> Detail {
        match self {
            Self { brief: true, .. } => Detail::Brief,
            Self { reveal: true, .. } => Detail::Revealed,
            _ => Detail::Masked,
        }
    }
}

#[derive(Serialize)]
pub struct Cards {
    pending: Vec<CardView>,
    paused: bool,
}

pub async fn pending(
    State(services): State<Shared>,
    Params(listing): Params<Listing>,
) -> Result<Json<Cards>, Refusal> {
    let watchers = services.watchers.clone();
    let cards = services.authority.decide(move |turn| {
        let pending = cards::list(turn, (listing.detail(), listing.seen != Some(false)), |call| {
            watchers.count_for(call) > 0
        });
        Ok(Cards { pending, paused: turn.ledger.paused })
    });
    cards.await.map(Json)
}

/// It does not count as seen, since the console fetches cards with nobody watching.
pub async fn card(
    State(services): State<Shared>,
    Segment(id): Segment,
    Params(listing): Params<Listing>,
) -> Result<Json<CardView>, Refusal> {
    let watchers = services.watchers.clone();
    let card = services.authority.read(move |ledger, _| match ledger.calls.card(&id).as_slice() {
        [] => Err(approvals::not_waiting(&id)),
        calls => {
            Ok(CardView::new(ledger, calls, listing.detail(), |call| watchers.count_for(call) > 0))
        }
    });
    card.await?.map(Json)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    /// Of the one card in the route's path.
    revision: Option<u32>,
    #[serde(default)]
    requests: Vec<Chosen>,
    #[serde(default)]
    dry_run: bool,
    wait: Option<f64>,
}

pub async fn decide_one(
    State(services): State<Shared>,
    Extension(access): Extension<Access>,
    Segment(pending_id): Segment,
    Body(body): Body<Value>,
) -> Reply {
    let options: Options = shaped(body.clone())?;
    let requests = vec![Chosen { pending_id, revision: options.revision }];
    enact(&services, access, shaped(body)?, Options { requests, ..options }).await
}

pub async fn decide(
    State(services): State<Shared>,
    Extension(access): Extension<Access>,
    Body(body): Body<Value>,
) -> Reply {
    enact(&services, access, shaped(body.clone())?, shaped(body)?).await
}

async fn enact(services: &Services, access: Access, verdict: Verdict, options: Options) -> Reply {
    let (action, Options { requests, dry_run, wait, .. }) = (verdict.action, options);
    let wait = checked_wait(wait.unwrap_or(USUAL_WAIT_SECONDS))?;
    let decided = services.authority.decide(move |turn| {
        let decided = approvals::decide(turn, &access.decider(), requests, &verdict)?;
        if dry_run {
            turn.discard();
        }
        Ok(decided)
    });
    // A background run may take minutes, and holds up the calls behind it as long.
    let is_open = |calls: &[&CallRecord]| {
        let mut under_way = calls.iter().filter(|call| call.is_under_way());
        under_way.clone().next().is_some()
            && under_way.all(|c| !(c.in_background && c.run.is_some()))
    };
    let results = results(services, decided.await?, wait, is_open).await?;
    Ok(Json(json!({ "ok": true, "action": action, "results": results })))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Named {
    pending_ids: Option<Vec<String>>,
    #[serde(default)]
    wait: f64,
}

pub async fn outcomes(State(services): State<Shared>, Body(named): Body<Named>) -> Reply {
    let ids = named.pending_ids.ok_or_else(|| Refusal::invalid("Send `pendingIds`."))?;
    let requests = ids.into_iter().map(|request| Decided { request, by_window: false }).collect();
    let is_open = |calls: &[&CallRecord]| calls.iter().any(|c| c.is_waiting() || c.is_under_way());
    let results = results(&services, requests, checked_wait(named.wait)?, is_open).await?;
    Ok(Json(json!({ "results": results })))
}

pub async fn preview_again(State(services): State<Shared>, Body(named): Body<Named>) -> Reply {
    let ids: Option<HashSet<_>> = named.pending_ids.map(HashSet::from_iter);
    let is_named = move |call: &CallRecord| {
        ids.as_ref().is_none_or(|ids| call.request.as_ref().is_some_and(|id| ids.contains(id)))
    };
    previews::refresh(&services, is_named).await?;
    Ok(Json(json!({ "ok": true })))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResultView {
    pending_id: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    by_window: bool,
    outcome: Outcome,
}

/// How these requests stand, once their calls are no longer `is_open` or `wait` is over.
async fn results(
    services: &Services,
    requests: Vec<Decided>,
    wait: Duration,
    is_open: fn(&[&CallRecord]) -> bool,
) -> Result<Vec<ResultView>, Refusal> {
    let (requests, mut changes) = (Arc::new(requests), services.watchers.listen());
    let mut given_up = pin!(timeout(wait, services.stopped()));
    let mut is_last = wait.is_zero();
    loop {
        let requests = requests.clone();
        let look = move |ledger: &Ledger, _| {
            let calls = requests.iter().flat_map(|named| ledger.calls.of_request(&named.request));
            let view = |Decided { request, by_window }: &Decided| {
                let outcome = cards::outcome(ledger, request)?;
                Some(ResultView { pending_id: request.clone(), by_window: *by_window, outcome })
            };
            let is_final = is_last || !is_open(&calls.collect::<Vec<_>>());
            is_final.then(|| requests.iter().filter_map(view).collect())
        };
        if let Some(results) = services.authority.read(look).await? {
            return Ok(results);
        }
        tokio::select! {
            _ = changes.changed() => {}
            _ = &mut given_up => is_last = true,
        }
    }
}
