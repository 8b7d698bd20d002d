//! What a change of sources or of exposure means for agents.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::json;

use super::{
    Turn,
    ledger::Change,
    records::SourceRecord,
    runs,
    withdraw::{Extent, withdraw},
};
use crate::{
    catalog::{Catalog, Source, source_of},
    json::clip,
    notice::Audience,
    refusal::Refusal,
};

/// Puts a catalog in force, and ends what was allowed under other terms. It compares with what is
/// stored, so it also catches a change made while the gateway was stopped.
pub fn adopt(turn: &mut Turn, catalog: Arc<Catalog>) {
    let ledger = turn.ledger;
    let mut extents = BTreeMap::new();
    for id in ledger.sources.keys().filter(|id| catalog.source(id).is_none()) {
        extents.insert(id.as_str(), Extent::Everything);
        turn.change(Change::DeleteSource(id.clone()));
        turn.record(turn.event("source.removed").detail(json!({ "source": id })));
    }
    for source in catalog.sources() {
        let (id, record) = (source.id(), record_of(source));
        let stored = ledger.sources.get(id);
        let extent = match stored.map(|stored| stored.terms) {
            Some(terms) if terms == source.terms => Extent::Nothing,
            Some(terms) if terms.target == source.terms.target => Extent::Requests,
            _ => Extent::Everything,
        };
        extents.insert(id, extent);
        let edited = ledger.catalog.source(id).is_some_and(|old| old.declared != source.declared);
        let is_new = stored.is_none();
        if (edited || stored != Some(&record)) && !(is_new && source.is_built_in()) {
            let kind = if is_new { "source.added" } else { "source.changed" };
            turn.record(turn.event(kind).detail(json!({
                "source": id,
                "kind": source.kind.name,
                "enabled": source.declared.enabled,
                "settings": source.audited_settings(),
                "grantsEnded": !is_new && extent == Extent::Everything,
            })));
        }
        if stored != Some(&record) {
            turn.change(Change::PutSource(record));
        }
    }
    withdraw(turn, "The owner changed this source.", |_, capability| {
        extents.get(source_of(capability)).copied().unwrap_or(Extent::Everything)
    });
    turn.change(Change::Catalog(catalog.clone()));
    turn.manifest_changed(Audience::EveryAgent);
}

fn record_of(source: &Source) -> SourceRecord {
    let settings =
        if source.is_built_in() { source.declared.route.clone() } else { Default::default() };
    SourceRecord { id: source.id().to_owned(), terms: source.terms, settings }
}

/// Switching a capability off keeps its grants, which hold again once it is back on.
pub fn expose(turn: &mut Turn, id: &str, exposed: bool) -> Result<(), Refusal> {
    if turn.ledger.catalog.offer(id).is_none() {
        return Err(Refusal::not_found(format!("There is no capability `{}`.", clip(id, 200))));
    }
    if !exposed {
        turn.only_revokes();
        runs::stop_where(turn, "The owner switched this capability off.", |_, c| c == id);
    }
    turn.change(Change::Expose { capability: id.to_owned(), exposed });
    turn.record(turn.event("source.exposure").capability(id).detail(json!({ "enabled": exposed })));
    turn.manifest_changed(Audience::EveryAgent);
    Ok(())
}
