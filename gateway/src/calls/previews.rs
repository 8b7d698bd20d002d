//! Asking sources for previews. One that comes after its card was made is added to the card.

use std::{collections::BTreeMap, future::pending, sync::Arc};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared, join_all},
};
use parking_lot::Mutex;
use plexus_policy::{
    CallKey, CapabilityRef, CardSelection, Digest, PreparedCard, PreviewRequest, PreviewResult,
    PreviewUse, operations as op, screen_preview,
};
use plexus_protocol::{call::CallConstraints, codec::Json, limits::PREVIEW_DEADLINE};
use plexus_wire::Refusal;
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use tokio::{task::JoinHandle, time::timeout};

use super::{
    dispatch::RETRY_DELAY,
    request::{CallRequest, Purpose},
};
use crate::{
    services::{Services, internal_fault},
    supervision::handle::JobReply,
};

/// The outer error is for the agent, and refuses a call that has no card yet.
type PreviewTask = Shared<BoxFuture<'static, Result<PreviewResult, Refusal>>>;

/// The previews that sources are working on. Asking for one again shares its task, so that a
/// stalled source never has more of them than it has cards.
#[derive(Default)]
pub struct PreviewTasks(Mutex<BTreeMap<Digest, PreviewTask>>);

/// A preview that has not come yet.
pub struct PendingPreview {
    services: &'static Services,
    key: CallKey,
    task: PreviewTask,
}

/// Gets what the owner will see, and the preview's task if that is still running. An unavailable
/// source refuses the call.
pub async fn prepare(
    services: &'static Services,
    agent: &str,
    capability: CapabilityRef,
    input: &Value,
    bounds: CallConstraints,
    made_for: PreviewUse,
) -> Result<(PreparedCard, Option<PendingPreview>), Refusal> {
    services.sources.get(capability.source.id())?.ensure_available(&capability.source).await?;

    // A card can get its preview later, but a call that its site grant covers must get no card.
    let patience =
        if made_for == PreviewUse::SiteCheck { capability.deadline } else { PREVIEW_DEADLINE };
    let key = CallKey { agent: agent.to_owned(), capability, input: Digest::of_json(input) };
    let input = Arc::<RawValue>::from(to_raw_value(input).map_err(|_| internal_fault())?);
    let pending = PendingPreview::begin(
        services,
        PreviewRequest { key, made_for, bounds, input: input.clone() },
    );
    let preview = timeout(patience, pending.task.clone()).await.ok().transpose()?;
    let card = PreparedCard { key: pending.key.clone(), made_for, input, preview };
    let pending = card.preview.is_none().then_some(pending);
    Ok((card, pending))
}

/// Previews waiting calls again. Those that are slow reach their cards later.
pub async fn refresh(services: &'static Services, selection: CardSelection) -> Result<(), Refusal> {
    let requests = services.authority.run(op::SelectPreviews { selection }).await?;
    let arrivals =
        join_all(requests.into_iter().map(|one| PendingPreview::begin(services, one).arrive()));
    let _ = timeout(PREVIEW_DEADLINE, arrivals).await;
    Ok(())
}

/// After a start or a pause, which lose the previews that were on their way.
pub fn request_missing(services: &'static Services) {
    tokio::spawn(async move { refresh(services, CardSelection::WithoutPreview).await });
}

impl PendingPreview {
    fn begin(services: &'static Services, request: PreviewRequest) -> Self {
        let key = request.key.clone();
        let (id, settings) = (key.capability.id(), key.capability.source.settings_digest);
        let is_for_card = request.made_for == PreviewUse::Card;
        let name = json!([key.agent, id, key.input, settings, request.bounds, is_for_card]);
        let name = Digest::of_json(&name);
        let start = || {
            // A slow preview is left to finish: cancelling it could kill a worker that others use.
            let task = tokio::spawn(async move {
                let preview = ask(services, request).await;
                services.previews.0.lock().remove(&name);
                preview
            });
            task.map(|ended| ended.unwrap_or_else(|_| Err(internal_fault()))).boxed().shared()
        };
        let task = services.previews.0.lock().entry(name).or_insert_with(start).clone();
        Self { services, key, task }
    }

    /// Adds the preview to its card when it comes. Call it once the card is made.
    pub fn forward(self) {
        drop(self.arrive());
    }

    fn arrive(self) -> JoinHandle<()> {
        let Self { services, key, task } = self;
        tokio::spawn(async move {
            let preview = task.await.unwrap_or_else(|refusal| Err(refusal.message));
            while !*services.stopping.borrow() {
                let add = op::AddPreview { key: key.clone(), preview: preview.clone() };
                if services.authority.run(add).await.is_ok() {
                    return;
                }
                let _ = timeout(RETRY_DELAY, services.stopped()).await;
            }
        })
    }
}

async fn ask(
    services: &'static Services,
    request: PreviewRequest,
) -> Result<PreviewResult, Refusal> {
    let PreviewRequest { key: CallKey { agent, capability, .. }, made_for, bounds, input } =
        request;
    let _reservation = services.inputs.force_reserve(&agent, input.get().len());
    let permit = services.sources.get(capability.source.id())?.acquire_preview_permit().await;
    let key = services.roster.borrow().key_of(&agent);
    let request = CallRequest {
        services,
        permit: &permit,
        agent: &agent,
        agent_key: &key,
        capability: &capability,
        bounds: &bounds,
        fingerprint: None,
        intent_id: None,
        result_bytes: None,
    };
    let reply =
        request.send(Purpose::Preview(made_for), || Json(input.get().into()), pending()).await;
    match reply.unwrap_or_else(|failure| (Err(failure), false)) {
        (Ok(JobReply::Preview(shown)), has_read) => {
            screen_preview(&capability, has_read, Ok(shown))
        }
        (Ok(_), _) => Err(internal_fault()),
        (Err(failure), has_read) => screen_preview(&capability, has_read, Err(failure)),
    }
}
