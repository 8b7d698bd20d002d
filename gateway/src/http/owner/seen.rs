//! What an agent has seen: as a list, and on the cards that could send it out.

use std::{collections::BTreeMap, time::Duration};

use plexus_protocol::limits::{RECENTLY_READ, SEEN_LIST_ITEMS};
use plexus_wire::{CardView, RecentlyRead, SeenList, Time};

use crate::{audit::seen, clock, http::prelude::*};

const DEFAULT_ITEMS: usize = 200;
const DEFAULT_SPAN: Duration = Duration::from_hours(24);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SeenQuery {
    agent_id: Option<String>,
    since: Option<Time>,
    limit: Option<usize>,
}

pub async fn list(
    services: AppState,
    QueryParams(query): QueryParams<SeenQuery>,
) -> JsonResult<SeenList> {
    let agent = query.agent_id.ok_or_else(|| Refusal::invalid("Send `agentId`."))?;
    let since = query.since.unwrap_or_else(|| clock::now().earlier_by(DEFAULT_SPAN));
    let limit = query.limit.unwrap_or(DEFAULT_ITEMS).clamp(1, SEEN_LIST_ITEMS);
    let exists = services.roster.borrow().agent(&agent).is_some();
    let unknown = Refusal::not_found(format!(
        "No agent is named {}, and the audit has no events of one. See `plexus agent list`.",
        plexus_policy::clip(&agent, 80)
    ));
    // The rows of a deleted agent outlive it.
    let read = move |db: &_| {
        let is_known = exists || seen::has_rows_of(db, &agent)?;
        is_known.then(|| seen::list(db, &agent, since, limit)).transpose()
    };
    Ok(Json(services.audit.read(read).await?.ok_or(unknown)?))
}

/// Sets `recently_read` on the cards that could send data out.
pub async fn add_to_cards<Input>(services: &Services, cards: &mut [CardView<Input>]) {
    let catalog = services.catalog();
    let sends_out = |card: &&mut CardView<Input>| {
        card.scopes.iter().any(|scope| {
            let preview = scope.call.preview.as_ref().or(card.call.preview.as_ref());
            catalog.capability(&scope.id).is_some_and(|it| it.sends_out)
                && !preview.is_some_and(|it| it.carries_no_data())
        })
    };
    let mut by_agent = BTreeMap::<_, Vec<_>>::new();
    for card in cards.iter_mut().filter(sends_out) {
        by_agent.entry(card.agent_id.clone()).or_default().push(card);
    }
    for (agent, cards) in by_agent {
        // From when it asked, or what it read would drop off a card that waits long.
        let asked = cards.iter().map(|card| card.created_at).fold(clock::now(), Time::min);
        let (since, catalog) = (asked.earlier_by(RECENTLY_READ), catalog.clone());
        let label = move |id: &str| catalog.source(id).map_or(id, |it| it.label()).to_owned();
        let read = services.audit.read(move |db| seen::by_source(db, &agent, since, label)).await;
        // The owner must still get the card, and must not take it that nothing was read.
        let read = read.unwrap_or(RecentlyRead { since, sources: Vec::new(), truncated: true });
        if read.truncated || !read.sources.is_empty() {
            cards.into_iter().for_each(|card| card.recently_read = Some(read.clone()));
        }
    }
}
