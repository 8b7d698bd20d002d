//! Setting an agent's exclusions, and keeping up with what they name.

use plexus_protocol::{exclusion::without_respellings, limits::EXCLUSIONS};
use plexus_wire::Notice;

use crate::{
    Agent, AuditDetail, Change, ExclusionKey, ExclusionRecord, ExclusionUpdate, Ledger,
    Transaction, clip, prelude::*,
};

type BySource = BTreeMap<String, BTreeSet<String>>;

/// Each list of `changes` takes the place of that source's list in `kept`. Renames may have taken
/// a list of `old` over the limit, so only one that grows is refused.
pub fn changed(
    ledger: &Ledger,
    old: &BySource,
    mut kept: BySource,
    changes: BTreeMap<String, Vec<String>>,
) -> Result<BySource, Refusal> {
    let refuse = |message| Refusal::new(Code::BadRequest, message);
    for (id, typed) in changes {
        let source = ledger.catalog.source(&id);
        let Some((source, kind)) = source.and_then(|it| Some((it, it.excludable()?))) else {
            let others = ledger.catalog.sources().filter(|other| other.excludable().is_some());
            let others = others.map(|other| other.id()).collect::<Vec<_>>().join(", ");
            let problem = if source.is_some() { "has nothing to exclude" } else { "is no source" };
            return Err(refuse(format!("`{}` {problem}. Name one of: {others}.", clip(&id, 80))));
        };
        if typed.len() > EXCLUSIONS.max(old.get(&id).map_or(0, BTreeSet::len)) {
            return Err(refuse(format!(
                "`{id}` is over the limit of {EXCLUSIONS} exclusions. The old names of what was renamed count too, and can be lifted."
            )));
        }
        let all = typed.iter().map(|what| kind.normalize(what, source.root()));
        let all = all.collect::<Result<_, _>>().map_err(refuse)?;
        let all = without_respellings(all, old.get(&id).unwrap_or(&BTreeSet::new()));
        kept.insert(id, all);
    }
    kept.retain(|_, all| !all.is_empty());
    Ok(kept)
}

/// Stores what exclusions name now. Each agent that has one also gets its new names.
pub fn record(tx: &mut Transaction, updates: Vec<ExclusionUpdate>) {
    let ledger = tx.ledger;
    tx.only_revokes();
    for agent in ledger.agents.values() {
        let own = updates.iter().filter(|update| agent.excludes(&update.record.key));
        let new = Vec::from_iter(own.flat_map(|update| &update.renames).map(|it| it.key.clone()));
        if new.is_empty() {
            continue;
        }
        let mut exclude = agent.exclude.clone();
        for ExclusionKey { source, what } in new {
            exclude.entry(source).or_default().insert(what);
        }
        tx.change(Change::PutAgent(Agent { exclude, ..agent.clone() }));
        tx.notify_owner(Notice::AgentChanged { agent_id: agent.id.clone() });
    }
    updates.into_iter().for_each(|update| record_one(tx, update));
}

fn record_one(tx: &mut Transaction, ExclusionUpdate { record, renames }: ExclusionUpdate) {
    let (ledger, key) = (tx.ledger, &record.key);
    for new in renames {
        tx.record(tx.event(AuditDetail::ExclusionFollowed { from: key, to: &new.key }));
        if !ledger.exclusions.contains_key(&new.key) {
            tx.change(Change::PutExclusion(new));
        }
    }
    let old = ledger.exclusions.get(key);
    match (old.is_some_and(ExclusionRecord::is_lost), record.is_lost()) {
        (false, true) => drop(tx.record(tx.event(AuditDetail::ExclusionLost(key)))),
        (true, false) => drop(tx.record(tx.event(AuditDetail::ExclusionFound(key)))),
        _ => {}
    }
    if old != Some(&record) {
        tx.change(Change::PutExclusion(record));
    }
}

/// The owner has looked, and what was lost is gone for good. Its name stays excluded.
pub fn confirm_gone(tx: &mut Transaction, key: &ExclusionKey) -> Result<(), Refusal> {
    let Some(mut record) = tx.ledger.exclusions.get(key).filter(|it| it.is_lost()).cloned() else {
        let (source, what) = (clip(&key.source, 80), clip(&key.what, 200));
        let message =
            format!("`{source}` has no lost exclusion `{what}`. See `plexus exclusions`.");
        return Err(Refusal::not_found(message));
    };
    record.matches.retain(|found| !found.is_lost);
    tx.change(Change::PutExclusion(record));
    tx.record(tx.event(AuditDetail::ExclusionGone(key)));
    Ok(())
}

/// Deletes the records of the exclusions that no source or agent has any longer.
pub fn forget_unused(tx: &mut Transaction) {
    let ledger = tx.ledger;
    let of_agents = ledger.agents.values().flat_map(Agent::exclusions);
    let used: BTreeSet<_> = ledger.catalog.exclusions().chain(of_agents).collect();
    for key in ledger.exclusions.keys().filter(|key| !used.contains(key)) {
        tx.change(Change::DeleteExclusion(key.clone()));
    }
}
