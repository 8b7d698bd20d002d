//! When an agent's list of tools changes.

use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use serde_json::json;

use super::Toolbox;
use crate::{
    credential::Digest,
    notice::{Audience, Notice},
    refusal::Refusal,
    services::Services,
};

/// An item for each change since `known`. It ends with the PAT, or when the gateway stops.
pub fn since(
    services: &Arc<Services>,
    known: &Toolbox,
) -> Result<impl Stream<Item = ()> + use<>, Refusal> {
    let seat = services.limits.seat_for_stream(&known.agent)?;
    let (pat, stopped) = (known.pat, services.stopped());
    let start = (services.clone(), services.notices.listen(), digest(known));
    let changes = stream::unfold(start, move |(services, mut notices, known)| async move {
        loop {
            let now = services.authority.read(move |ledger, _| Toolbox::of(ledger, pat));
            let now = now.await.ok()?.ok()?;
            let current = digest(&now);
            if current != known {
                return Some(((), (services, notices, current)));
            }
            // After a missed notice, look again.
            while notices.recv().await.is_ok_and(|notice| !may_matter(&notice, &now.agent)) {}
        }
    });
    Ok(changes.take_until(async move { drop((stopped.await, seat)) }))
}

fn may_matter(notice: &Notice, agent: &str) -> bool {
    match (notice.kind, &notice.audience) {
        ("manifest_changed", Audience::Agent(id)) => id == agent,
        ("manifest_changed", _) => true,
        ("agent_changed", _) => notice.data["agentId"] == agent,
        _ => false,
    }
}

fn digest(toolbox: &Toolbox) -> Digest {
    Digest::of(json!(toolbox.tools()).to_string())
}
