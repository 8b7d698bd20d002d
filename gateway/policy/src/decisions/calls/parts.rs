//! Whether an agent may still have the rest of a result that was too large to give at once.

use plexus_protocol::failure::{Failure, Reason};
use serde_json::json;

use crate::{
    Digest, ExclusionKey, Transaction,
    decisions::{
        checks,
        identity::{self, Caller},
    },
    prelude::*,
    source_of,
};

/// What an agent's access to one capability rested on when its result was cut.
#[derive(Clone)]
pub struct AccessTerms {
    /// The ids of standing grants, and the origins of site grants.
    grants: BTreeSet<String>,
    /// Of the source's settings, and of the owner's constraints on the agent in that source.
    limits: Digest,
    /// Those of all sources, since one may hold for another.
    exclusions: BTreeSet<ExclusionKey>,
}

pub fn terms(tx: &Transaction, caller: Caller, id: &str) -> Result<AccessTerms, Refusal> {
    let (ledger, (name, _)) = (tx.ledger, identity::identify(tx, caller)?);
    let agent = ledger.agent(name)?;
    let source = ledger.catalog.source(source_of(id));
    let settings = source.map(|source| (source.settings_digest, &source.plan.live));
    let constraints = agent.constraints.iter().filter(|(on, _)| source_of(on) == source_of(id));
    let grants = ledger.grants_of(name).filter(|grant| grant.subject.capability == id);
    let sites = ledger.site_grants_of(name).filter(|grant| grant.capabilities.contains(id));
    let origins = sites.map(|grant| grant.site.origin.clone());
    Ok(AccessTerms {
        grants: grants.map(|grant| grant.id.clone()).chain(origins).collect(),
        limits: Digest::of_json(&json!([settings, Vec::from_iter(constraints)])),
        exclusions: ledger.catalog.exclusions().chain(agent.exclusions()).collect(),
    })
}

/// The rest cannot be filtered again, so anything that may have narrowed the access ends it.
pub fn check(
    tx: &Transaction,
    caller: Caller,
    id: &str,
    then: &AccessTerms,
) -> Result<(), Refusal> {
    checks::offered(tx.ledger, identity::identify(tx, caller)?.0, None, id)?;
    let now = terms(tx, caller, id)?;
    if now.limits == then.limits
        && now.grants.is_superset(&then.grants)
        && now.exclusions.is_subset(&then.exclusions)
    {
        Ok(())
    } else {
        Err(unknown_part())
    }
}

/// The same words for a part that is unknown, forgotten, withheld or another agent's.
pub fn unknown_part() -> Refusal {
    let message = "No such part is kept for you. Parts last an hour at most, and end when your access changes or Plexus restarts. A read can be made again. Any other call has run: do not repeat it for its output.";
    Failure::new(Reason::NotFound, message).into()
}
