//! What a change of sources or of exposure means for agents.

use plexus_protocol::capability::Verb;
use plexus_wire::LockState;

use super::{
    agents,
    calls::running,
    revoke::{self, RevocationExtent},
};
use crate::{
    Audience, AuditDetail, Catalog, Change, Source, SourceDetail, SourceRecord, Transaction, clip,
    prelude::*, source_of,
};

/// Puts a catalog in force, and revokes what was allowed under other settings. It compares with the
/// stored records, so it also catches a change made while the gateway was stopped.
pub fn adopt(tx: &mut Transaction, catalog: &Arc<Catalog>) {
    let ledger = tx.ledger;
    let (mut extents, mut altered) = (BTreeMap::new(), BTreeSet::new());
    let mut removed = BTreeSet::new();
    for id in ledger.sources.keys().filter(|id| catalog.source(id).is_none()) {
        extents.insert(id.as_str(), RevocationExtent::Everything);
        removed.insert(id.as_str());
        tx.change(Change::DeleteSource(id.clone()));
        tx.record(tx.event(AuditDetail::SourceRemoved { source: id }));
    }
    for source in catalog.sources() {
        let (id, record) = (source.id(), record_of(source));
        let stored = ledger.sources.get(id);
        let extent = match stored {
            Some(stored) if stored.settings_digest == source.settings_digest => {
                RevocationExtent::Nothing
            }
            Some(stored) if record.has_grant_ending_flag && !stored.has_grant_ending_flag => {
                RevocationExtent::Everything
            }
            Some(stored) if stored.settings_digest.target == source.settings_digest.target => {
                RevocationExtent::Requests
            }
            _ => RevocationExtent::Everything,
        };
        extents.insert(id, extent);
        let edited = ledger.catalog.source(id).is_some_and(|old| old.config != source.config);
        let is_new = stored.is_none();
        // A database of an older format may still list a removed source of this id in subsets.
        removed.extend((is_new && !source.is_built_in()).then_some(id));
        let is_same = |old: &SourceRecord| {
            old.settings_digest == record.settings_digest && old.settings == record.settings
        };
        if (edited || !stored.is_some_and(is_same)) && !(is_new && source.is_built_in()) {
            let detail = SourceDetail {
                source: id,
                kind: source.kind.name,
                enabled: source.config.enabled,
                settings: source.redacted(&source.settings),
                grants_ended: !is_new && extent == RevocationExtent::Everything,
            };
            let event = if is_new { AuditDetail::SourceAdded } else { AuditDetail::SourceChanged };
            tx.record(tx.event(event(detail)));
        }
        altered.extend(stored.into_iter().flat_map(|stored| altered_tools(stored, &record)));
        audit_tools(tx, stored, &record);
        if stored != Some(&record) {
            tx.change(Change::PutSource(record));
        }
    }
    revoke::matching(tx, "The owner changed this source.", |_, capability| {
        let extent = extents.get(source_of(capability)).filter(|_| !altered.contains(capability));
        extent.copied().unwrap_or(RevocationExtent::Everything)
    });
    extents.retain(|_, extent| *extent == RevocationExtent::Everything);
    agents::follow_sources(tx, &removed, &extents.into_keys().collect());
    for capability in ledger.unexposed.iter().filter(|id| removed.contains(source_of(id))) {
        tx.change(Change::Expose { capability: capability.clone(), exposed: true });
    }
    tx.change(Change::Catalog(catalog.clone()));
    tx.manifest_changed(Audience::EveryAgent);
}

/// Adopts a catalog that only removes or disables a source.
pub fn narrow(tx: &mut Transaction, catalog: &Arc<Catalog>) {
    tx.only_revokes();
    adopt(tx, catalog);
}

/// `catalog` is `None` if the owner only saved a secret that no source uses.
pub fn edit(tx: &mut Transaction, catalog: Option<&Arc<Catalog>>, saved_secrets: &[String]) {
    for name in saved_secrets {
        tx.record(tx.event(AuditDetail::SecretSaved { name }));
    }
    catalog.inspect(|catalog| adopt(tx, catalog));
}

/// The first operation after the gateway starts.
pub fn start(tx: &mut Transaction, version: &str, owner_lock: LockState, catalog: &Arc<Catalog>) {
    tx.record(tx.event(AuditDetail::Started { version, owner_lock }));
    adopt(tx, catalog);
    running::close_interrupted(tx);
}

fn record_of(source: &Source) -> SourceRecord {
    let settings =
        if source.is_built_in() { source.config.settings.clone() } else { Default::default() };
    let reads = source.tools.iter().filter(|tool| tool.verb == Verb::Read);
    SourceRecord {
        id: source.id().to_owned(),
        settings_digest: source.settings_digest,
        settings,
        pins: source.pins.clone(),
        read_tools: reads.map(|tool| tool.name.clone()).collect(),
        has_grant_ending_flag: source.has_grant_ending_flag(),
        is_disabled: source.is_built_in() && !source.config.enabled,
    }
}

/// The ids of the tools that are no longer offered as they were.
fn altered_tools(old: &SourceRecord, new: &SourceRecord) -> Vec<String> {
    let is_read = |record: &SourceRecord, name: &str| record.read_tools.iter().any(|n| n == name);
    let altered = old.pins.all().filter(|pin| {
        old.pins.offered(pin.name) != new.pins.offered(pin.name)
            || is_read(old, pin.name) != is_read(new, pin.name)
    });
    altered.map(|pin| format!("{}.{}", new.id, pin.name)).collect()
}

/// One row when tools come to be offered or withheld. A withheld tool that changes again adds none.
fn audit_tools(tx: &mut Transaction, old: Option<&SourceRecord>, new: &SourceRecord) {
    let was_offered = |name| old.and_then(|old| old.pins.offered(name));
    let offered: BTreeMap<_, _> = (new.pins.all())
        .filter(|pin| new.pins.offered(pin.name).is_some_and(|t| was_offered(pin.name) != Some(t)))
        .map(|pin| (pin.name, pin.digest()))
        .collect();
    let withheld = new.pins.withheld();
    if !offered.is_empty() || withheld != old.map(|old| old.pins.withheld()).unwrap_or_default() {
        tx.record(tx.event(AuditDetail::Tools { source: &new.id, offered, withheld }));
    }
}

/// For a source that was just added. It may not list these tools until its owner has signed in.
pub fn hide_tools(tx: &mut Transaction, ids: &BTreeSet<String>) {
    for id in ids.iter().filter(|id| tx.ledger.catalog.source(source_of(id)).is_some()) {
        switch(tx, id, false);
    }
}

/// Hiding a capability keeps its grants, which hold again once it is exposed.
pub fn expose(tx: &mut Transaction, id: &str, exposed: bool) -> Result<(), Refusal> {
    if tx.ledger.catalog.capability(id).is_none() {
        return Err(Refusal::not_found(format!("There is no capability `{}`.", clip(id, 200))));
    }
    switch(tx, id, exposed);
    Ok(())
}

fn switch(tx: &mut Transaction, id: &str, exposed: bool) {
    if !exposed {
        tx.only_revokes();
        for call in tx.ledger.calls.all().filter(|call| call.capability() == id) {
            running::stop(tx, call, "The owner switched this capability off.");
        }
    }
    tx.change(Change::Expose { capability: id.to_owned(), exposed });
    tx.record(tx.event(AuditDetail::Exposure { enabled: exposed }).capability(id));
    tx.manifest_changed(Audience::EveryAgent);
}
