//! Runs the calls that the owner has approved, each when its turn comes, with or without a caller.

use std::{collections::HashMap, sync::Arc};

use tokio::{task::JoinHandle, time::timeout};

use super::dispatch::{self, RETRY_PAUSE};
use crate::{
    authority::{
        Ledger,
        admit::NOT_OFFERED,
        calls::{CallRecord, running},
    },
    refusal::Refusal,
    services::Services,
};

/// What a stop leaves approved runs after the next start.
pub fn start(services: &Arc<Services>) {
    services.until_stopped(start_each(services.clone()));
}

async fn start_each(services: Arc<Services>) {
    let mut changes = services.watchers.listen();
    let mut tasks = HashMap::<String, JoinHandle<()>>::new();
    loop {
        let name = |call: &CallRecord| (call.id.clone(), call.capability().to_owned());
        let ready =
            move |ledger: &Ledger, _| running::ready(ledger).into_iter().map(name).collect();
        let ready: Vec<_> = services.authority.read(ready).await.unwrap_or_default();
        tasks.retain(|_, task| !task.is_finished());
        for (id, capability) in ready {
            let run = || services.spawn(run(services.clone(), id.clone(), capability));
            tasks.entry(id.clone()).or_insert_with(run);
        }
        // The sender lives in `services`.
        let _ = changes.changed().await;
    }
}

async fn run(services: Arc<Services>, id: String, capability: String) {
    let place = async {
        let offer = services.catalog().offer(&capability);
        let offer = offer.ok_or_else(|| Refusal::not_found(NOT_OFFERED))?;
        let place = services.sources.get(offer.source.id())?.wait_for_place().await?;
        dispatch::wake(&services, &offer).await.map(|()| place)
    };
    let place = place.await;
    while !*services.stopping.borrow() {
        let (id, source) = (id.clone(), place.as_ref().map(drop).map_err(Refusal::clone));
        let started =
            services.authority.decide(move |turn| Ok(running::start_approved(turn, &id, source)));
        match started.await {
            Ok(started) => {
                if let Some(((ticket, call, bytes), place)) = started.zip(place.ok()) {
                    let share = services.inputs.hold(&ticket.agent, bytes);
                    dispatch::on_record(services, (Arc::new(call), share), ticket, place).await;
                }
                return;
            }
            // The intent cannot be written yet. The approval runs out if that goes on.
            Err(_) => drop(timeout(RETRY_PAUSE, services.stopped()).await),
        }
    }
}
