//! Saves the certificate that a source meets first, so that no other gets its key.

use std::sync::Arc;

use tokio::sync::broadcast::Receiver;

use crate::{catalog::registry::Edit, notice::Notice, services::Services};

pub fn follow(services: &Arc<Services>) {
    services.until_stopped(watch(services.clone(), services.notices.listen()));
}

async fn watch(services: Arc<Services>, mut notices: Receiver<Arc<Notice>>) {
    loop {
        // An error means that notices were missed.
        while notices.recv().await.is_ok_and(|notice| notice.kind != "source_status") {}
        for source in services.catalog().enabled().filter(|s| s.unset_fingerprint().is_some()) {
            let Ok(handle) = services.sources.get(source.id()) else { continue };
            let Some(fingerprint) = handle.status().first_met().map(String::from) else { continue };
            let met = Edit::Met { id: source.id().to_owned(), terms: source.terms, fingerprint };
            // The worker holds on to it meanwhile.
            if let Err(refusal) = services.edit_sources(met).await {
                tracing::warn!(source = source.id(), cause = ?refusal.message, "certificate not saved");
            }
        }
    }
}
