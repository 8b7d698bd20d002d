//! Asking sources for previews. One that is late reaches its card by itself.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared, join_all},
};
use plexus_protocol::{
    call::Bounds, codec::Json, failure::Reason, frame::Request, limits::PREVIEW_DEADLINE,
    preview::Previewed,
};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use tokio::{task::JoinHandle, time::timeout};

use super::{
    dispatch::{RETRY_PAUSE, agent_key, worker_call},
    readings,
};
use crate::{
    authority::{
        Ledger,
        calls::{
            CallRecord,
            previews::{self, CallKey, Found, Prepared, Shown, Wanted},
        },
    },
    catalog::Offer,
    credential::Digest,
    json::canonical_digest,
    refusal::Refusal,
    services::{Services, internal_fault},
    supervision::handle::{Order, Reply},
};

/// The outer error is for the agent, and refuses a call that has no card yet.
type Asking = Shared<BoxFuture<'static, Result<Found, Refusal>>>;

/// The previews that sources are working on. Asking for one again shares it, so that a stalled
/// source gathers no more of them than it has cards.
#[derive(Default)]
pub struct InProgress(Mutex<HashMap<Digest, Asking>>);

/// A preview that has not come yet.
pub struct Late {
    services: Arc<Services>,
    key: CallKey,
    asking: Asking,
}

/// Gets what the owner will see. A failed preview only goes on the card, or it would tell the
/// agent about data that it has no grant for. An unavailable source refuses the call.
pub async fn prepare(
    services: &Arc<Services>,
    agent: &str,
    offer: Offer,
    input: &Value,
    bounds: Bounds,
) -> Result<(Prepared, Option<Late>), Refusal> {
    services.sources.get(offer.source.id())?.ensure_available(&offer.source).await?;
    let terms = offer.source.terms;
    let key = CallKey { agent: agent.to_owned(), offer, input: canonical_digest(input) };
    let input = Arc::<RawValue>::from(to_raw_value(input).map_err(|_| internal_fault())?);
    let late = Late::begin(services, Wanted { key, bounds, input: input.clone() });
    let found = timeout(PREVIEW_DEADLINE, late.asking.clone()).await.ok().transpose()?;
    let late = found.is_none().then_some(late);
    Ok((Prepared { terms, input, found }, late))
}

/// Previews the waiting calls that `picks` holds for again. Those that are slow arrive later.
pub async fn refresh(
    services: &Arc<Services>,
    picks: impl Fn(&CallRecord) -> bool + Send + 'static,
) -> Result<(), Refusal> {
    let wanted = services.authority.read(|ledger: &Ledger, _| previews::wanted(ledger, picks));
    let arrivals = wanted.await?.into_iter().map(|wanted| Late::begin(services, wanted).arrive());
    let _ = timeout(PREVIEW_DEADLINE, join_all(arrivals.collect::<Vec<_>>())).await;
    Ok(())
}

/// After a start or a pause, which lose the previews that were on their way.
pub fn fill_gaps(services: &Arc<Services>) {
    let services = services.clone();
    tokio::spawn(async move { refresh(&services, |call| !call.has_its_preview()).await });
}

impl Late {
    fn begin(services: &Arc<Services>, wanted: Wanted) -> Self {
        let key = wanted.key.clone();
        let (id, terms) = (key.offer.id(), key.offer.source.terms);
        let name = Digest::of(json!([key.agent, id, key.input, terms, wanted.bounds]).to_string());
        let start = || {
            let services = services.clone();
            // A slow preview runs on unheeded: cancelling it could cost other callers the worker.
            let task = tokio::spawn(async move {
                let found = ask(&services, wanted).await;
                services.previews.lock().remove(&name);
                found
            });
            task.map(|ended| ended.unwrap_or_else(|_| Err(internal_fault()))).boxed().shared()
        };
        let asking = services.previews.lock().entry(name).or_insert_with(start).clone();
        Self { services: services.clone(), key, asking }
    }

    /// Call it once the card is made.
    pub fn forward(self) {
        drop(self.arrive());
    }

    fn arrive(self) -> JoinHandle<()> {
        let Self { services, key, asking } = self;
        tokio::spawn(async move {
            let found = asking.await.unwrap_or_else(|refusal| Err(refusal.message));
            while !*services.stopping.borrow() {
                let (key, found) = (key.clone(), found.clone());
                let taken = services.authority.decide(move |turn| {
                    previews::arrive(turn, &key, &found);
                    Ok(())
                });
                if taken.await.is_ok() {
                    return;
                }
                let _ = timeout(RETRY_PAUSE, services.stopped()).await;
            }
        })
    }
}

async fn ask(services: &Services, wanted: Wanted) -> Result<Found, Refusal> {
    let Wanted { key: CallKey { agent, offer, .. }, bounds, input } = wanted;
    let _share = services.inputs.hold(&agent, input.get().len());
    let place = services.sources.get(offer.source.id())?.wait_for_preview_place().await?;
    let call = worker_call(agent_key(services, &agent), &offer, Json(input.get().into()), bounds);
    let (has_read, reply) = match readings::attach(services, &place, (&agent, &offer), call).await {
        Ok(call) => {
            let (has_read, request) = (call.last_reading.is_some(), Request::Preview(call));
            let order = Order { request, deadline: offer.capability().deadline, has_effect: false };
            (has_read, place.run(&offer.source, order).await)
        }
        Err(failure) => (false, Reply::Failed(failure)),
    };
    match reply {
        // Otherwise a refusal would tell the agent about a file that it may not be allowed to read.
        Reply::Preview(Previewed { refusal: Some(failure), .. }) if !has_read => {
            Ok(Err(failure.message))
        }
        Reply::Preview(Previewed { preview, fingerprint, refusal }) => {
            Ok(Ok(Shown { preview: preview.into(), fingerprint, refusal }))
        }
        Reply::Failed(failure) => match failure.reason {
            Reason::Unavailable => Err(failure.into()),
            // Only the worker applies a listed tool's schema, which the agent knows already.
            Reason::InvalidInput if offer.pinned().is_some() => Err(failure.into()),
            _ => Ok(Err(failure.message)),
        },
        _ => Err(internal_fault()),
    }
}

impl InProgress {
    fn lock(&self) -> MutexGuard<'_, HashMap<Digest, Asking>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
