//! An agent's event stream. It carries that agent's events only, and ends with its session.

use std::sync::Arc;

use axum::{extract::State, response::Response};
use futures_util::StreamExt;
use tokio::time::timeout;

use super::InSession;
use crate::{
    authority::{Ledger, sessions},
    catalog::source_of,
    credential::Digest,
    http::{Shared, stream},
    notice::{Audience, Notice},
    refusal::Refusal,
};

pub(super) async fn stream(
    State(services): State<Shared>,
    session: InSession,
) -> Result<Response, Refusal> {
    let seat = services.limits.seat_for_stream(&session.agent)?;
    let digest = session.digest;
    let notices = stream::notices(&services.notices);
    let time_left = services
        .authority
        .decide(move |turn| {
            Ok(sessions::live(turn.ledger, turn.now, digest)?.expires_at.since(turn.now))
        })
        .await?;
    let stopped = services.stopped();
    let ended = async move { drop((timeout(time_left, stopped).await, seat)) };
    let own = notices
        .then(move |notice| judge(services.clone(), digest, notice))
        .take_while(|judged| std::future::ready(judged.is_ok()))
        .filter_map(|judged| std::future::ready(judged.ok().flatten()));
    Ok(stream::respond(own.take_until(ended)))
}

/// Fails once the session is over.
async fn judge(
    services: Shared,
    session: Digest,
    notice: Arc<Notice>,
) -> Result<Option<Arc<Notice>>, Refusal> {
    let judged = services.authority.decide(move |turn| {
        let agent = &sessions::live(turn.ledger, turn.now, session)?.agent;
        Ok(hears(turn.ledger, agent, &notice.audience).then_some(notice))
    });
    judged.await
}

fn hears(ledger: &Ledger, agent: &str, audience: &Audience) -> bool {
    match audience {
        Audience::OwnerOnly => false,
        Audience::EveryAgent => true,
        Audience::Agent(id) => id == agent,
        Audience::UsersOfSource(source) => (ledger.agents.get(agent).into_iter())
            .flat_map(|agent| &agent.subset)
            .any(|id| source_of(id) == source && !ledger.unexposed.contains(id)),
    }
}
