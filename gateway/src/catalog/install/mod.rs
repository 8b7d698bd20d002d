//! Sources that must be installed before they can start.
//!
//! Each install goes into a new folder, and counts once a record names that folder. What no record
//! of a source in the catalog names is deleted, so a failure at any point changes nothing.

pub mod folders;

use std::sync::Arc;

use plexus_policy::{AuditDetail, Source};
use plexus_protocol::install::{InstallPlan, Installed};
use plexus_wire::{Code, Refusal, UpdateReply};

use self::folders::FolderClaim;
use super::{
    edit::{self, SourceEdit},
    trial,
};
use crate::{
    audit,
    services::{Services, blocking},
    supervision::installer::{self, Progress},
};

/// An add or a reconfigure, after the install that it needs. Dropping it cancels the install.
pub async fn apply(
    services: &'static Services,
    edit: SourceEdit,
    has_consent: bool,
    progress: Progress,
) -> Result<Option<Arc<Source>>, Refusal> {
    let Some(source) = outcome_of(services, &edit).await? else {
        return edit::apply(services, edit).await;
    };
    let claim = FolderClaim::new(services, source.id());
    let applying = async {
        let Some(plan) = source.plan.install.as_ref().filter(|_| source.installed().is_none())
        else {
            return edit::apply(services, edit).await;
        };
        if !has_consent {
            return Err(needs_consent(&source, plan));
        }
        let installed = install(services, &claim, (&source, plan), &progress).await?;
        claim.record(&plan.key, Some(installed.clone())).await?;
        let edited = edit::apply(services, edit).await?;
        audit_install(services, source.id(), &installed, None).await;
        Ok(edited)
    };
    let result = applying.await;
    claim.release().await;
    result
}

/// Installs anew, and switches to that once it has listed its tools.
pub async fn update(
    services: &'static Services,
    id: String,
    progress: Progress,
) -> Result<UpdateReply, Refusal> {
    let source = edit::find_source(&services.catalog(), &id)?.clone();
    let Some(plan) = source.plan.install.clone() else {
        let message = format!("Plexus installs no package for `{id}`, so it has none to update.");
        return Err(Refusal::invalid(message));
    };
    let (claim, old) = (FolderClaim::new(services, &id), source.installed().cloned());
    let trying = async {
        let new = install(services, &claim, (&source, &plan), &progress).await?;
        let candidate = Arc::new(services.registry.with_install(&source, &plan.key, new.clone()));
        let listing = trial::listing_of(services, &candidate).await.map_err(|cause| {
            Refusal::invalid(format!("{} {} does not start. {cause}", new.package, new.version))
        })?;
        Ok::<_, Refusal>((new, listing))
    };
    let (new, listing) = match trying.await {
        Ok(tried) => tried,
        Err(mut refusal) => {
            claim.release().await;
            if let Some(Installed { version, .. }) = &old {
                refusal.message.insert_str(0, &format!("`{id}` stays at {version}. "));
            }
            return Err(refusal);
        }
    };
    let switching = async move {
        claim.record(&plan.key, Some(new.clone())).await?;
        // Building the source again reads the record.
        let switched = edit::apply(services, SourceEdit::ToolsListed(source, listing)).await;
        let from = old.as_ref().map(|old| old.version.clone());
        match &switched {
            Ok(_) => audit_install(services, &id, &new, from.as_deref()).await,
            Err(_) => drop(claim.record(&plan.key, old).await),
        }
        claim.release().await;
        let source = switched?;
        let withheld = source.iter().flat_map(|source| source.pins.withheld().into_keys());
        let withheld = withheld.map(String::from).collect();
        Ok(UpdateReply { ok: true, id, package: new.package, from, to: new.version, withheld })
    };
    services.detached(switching).await?
}

/// The source as the edit would leave it. `None` if the edit cannot need an install, or is invalid,
/// which [`edit::apply`] then reports.
async fn outcome_of(
    services: &'static Services,
    edit: &SourceEdit,
) -> Result<Option<Source>, Refusal> {
    let (mut edit, registry, catalog) = (edit.clone(), &services.registry, services.catalog());
    let build = move || {
        let secrets = edit.take_secrets().ok()?;
        let draft = match edit {
            SourceEdit::Add(config, _) => edit::added(registry, &catalog, config),
            SourceEdit::Reconfigure { id, patch } if !patch.settings.is_empty() => {
                edit::patched(registry, catalog.source(&id)?, patch)
            }
            _ => return None,
        }
        .ok()?;
        Some(registry.build(draft, &catalog, &secrets))
    };
    blocking(build).await
}

async fn install(
    services: &'static Services,
    claim: &FolderClaim,
    (source, plan): (&Source, &InstallPlan),
    progress: &Progress,
) -> Result<Installed, Refusal> {
    let folder = claim.new_install().await?;
    progress(format!("Installing {}", plan.description));
    let result = tokio::select! {
        result = installer::run(&services.spawn, (source, plan), folder, progress) => result,
        () = services.stopped() => Err("The gateway is stopping.".into()),
    };
    let installed = result.map_err(|cause| {
        Refusal::invalid(format!("{} was not installed. {cause}", plan.description))
    })?;
    progress(format!("Starting {} {}", installed.package, installed.version));
    Ok(installed)
}

fn needs_consent(source: &Source, plan: &InstallPlan) -> Refusal {
    let (id, package) = (source.id(), &plan.description);
    let message = format!("`{id}` needs {package}, which Plexus downloads only if you agree.");
    Refusal::new(Code::InstallRequired, message)
}

/// The edit's own event is already in the audit, so a failure here does not undo it.
async fn audit_install(services: &Services, source: &str, new: &Installed, from: Option<&str>) {
    let Installed { package, version, .. } = new;
    let detail = AuditDetail::SourceInstalled { source, package, version, from };
    let _ = services.audit.record(audit::event(detail)).await;
}
