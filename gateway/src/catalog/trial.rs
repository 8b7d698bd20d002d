//! Starts a source that lists its own tools before an edit is saved, so that no edit leaves it
//! unable to start. The edit lock is free meanwhile, since a slow server must not hold up others.

use std::sync::Arc;

use plexus_policy::{Privacy, Source, ToolListing};
use plexus_protocol::{
    frame::{WorkerRequest, WorkerResponse},
    limits::{CANCEL_GRACE, LISTING_DEADLINE},
    plan::Plan,
};
use plexus_wire::{Refusal, SourceConfig};
use tokio::time::timeout;

use super::{
    edit::{SourceEdit, added},
    logins,
};
use crate::{
    home::secrets::NewSecret,
    services::{Services, blocking, internal_fault},
    supervision::{prerequisites::PrerequisiteChecker, temporary_worker},
};

/// The tools of a new source, if it is of a kind that lists its own.
pub async fn first_listing(
    services: &'static Services,
    config: SourceConfig,
    secrets: Vec<NewSecret>,
) -> Result<Option<ToolListing>, Refusal> {
    let (registry, catalog) = (&services.registry, services.catalog());
    if !registry.kinds.iter().any(|kind| kind.name == config.kind && kind.lists_tools()) {
        return Ok(None);
    }
    let source = blocking(move || {
        let draft = added(registry, &catalog, config).map_err(Refusal::invalid)?;
        // Adding what is there already must not accept its changed tools unseen.
        let is_new = catalog.source(&draft.config.id).is_none();
        Ok::<_, Refusal>(is_new.then(|| Arc::new(registry.build(draft, &catalog, &secrets))))
    });
    let Some(source) = source.await?? else { return Ok(None) };
    let refused = |cause| Refusal::invalid(format!("The source was not added. {cause}"));
    // Not detached: a new source has no login to lose, and a cancelled add must leave no process.
    match ask_temporary_worker(services, source.clone()).await {
        // Its tools are pinned once the owner has signed in.
        Err(_) if logins::is_needed(&source) => Ok(Some(ToolListing::default())),
        listing => listing.map(Some).map_err(refused),
    }
}

/// The tools of each running source that would get another worker from this edit.
pub async fn try_changed(
    services: &'static Services,
    edit: &SourceEdit,
    secrets: &[NewSecret],
) -> Result<Vec<(Arc<Source>, ToolListing)>, Refusal> {
    if secrets.is_empty() && !matches!(edit, SourceEdit::Reconfigure { .. }) {
        return Ok(Vec::new());
    }
    let (registry, old) = (&services.registry, services.catalog());
    let (edit, secrets, before) = (edit.clone(), secrets.to_vec(), old.clone());
    let (_, new) = blocking(move || edit.applied_to(&before, registry, &secrets)).await??;
    let mut listings = Vec::new();
    for source in new.enabled().filter(|source| source.kind.lists_tools()) {
        let is_replaced = |was: &&Arc<Source>| !Plan::fits_same_worker(&was.plan, &source.plan);
        let Some(was) = old.source(source.id()).filter(is_replaced) else { continue };
        // What is missing may take several edits to supply, and health names it meanwhile.
        if lacks_something(services, was).await && lacks_something(services, source).await {
            continue;
        }
        let refused = |cause| {
            Refusal::invalid(format!(
                "Nothing was changed, because `{}` would not start. {cause}\nTo change it without \
                 a trial, disable it first.",
                source.id()
            ))
        };
        match listing_of(services, source).await {
            Err(_) if logins::is_needed(source) => {}
            listing => listings.push((source.clone(), listing.map_err(refused)?)),
        }
    }
    Ok(listings)
}

async fn lacks_something(services: &Services, source: &Arc<Source>) -> bool {
    PrerequisiteChecker::new(services.spawn.protected.clone()).check(source).await.is_err()
}

/// Only the owner may see the error.
pub async fn listing_of(
    services: &'static Services,
    source: &Arc<Source>,
) -> Result<ToolListing, String> {
    let listing = ask_temporary_worker(services, source.clone());
    if source.plan.login.is_none() {
        return listing.await;
    }
    // Killed because the owner hung up, it could lose a login that it is renewing.
    services.detached(listing).await.map_err(|refusal| refusal.message)?
}

async fn ask_temporary_worker(
    services: &Services,
    source: Arc<Source>,
) -> Result<ToolListing, String> {
    let source = &source;
    let hidden =
        Privacy::of_all_users(&services.catalog(), &services.roster.borrow(), source).rules();
    let asking = temporary_worker::ask(&services.spawn, (source, hidden), WorkerRequest::List);
    match timeout(LISTING_DEADLINE + CANCEL_GRACE, asking).await {
        Ok(Ok(WorkerResponse::Listed(json))) => {
            ToolListing::parse(&String::from_utf8_lossy(&json.0))
        }
        Ok(Ok(WorkerResponse::Failed(failure))) => Err(failure.message),
        Ok(Ok(_)) => Err(internal_fault().message),
        Ok(Err(cause)) => Err(cause),
        Err(_) => Err(format!("It listed no tools within {} s.", LISTING_DEADLINE.as_secs())),
    }
}
