//! Site grants: which card offers one, what it covers, and how it is given and ended.

use plexus_protocol::limits::SITE_GRANT_LIFE;
use plexus_wire::{RevokeReply, SiteGrantView, SiteOffer};

use super::calls::running;
use crate::{
    Audience, AuditDetail, CallRecord, CapabilityRef, Change, Ledger, Site, SiteGrant, Transaction,
    clip, prelude::*, source_of,
};

/// The site in the call's stored preview, if a grant for that site would cover the call.
pub fn site_of(ledger: &Ledger, call: &CallRecord) -> Option<Site> {
    let origin = call.preview().filter(|preview| !preview.always_asks)?.site.clone()?;
    ledger.offered_to(&call.agent, call.capability()).filter(|it| it.covered_by_site)?;
    Some(Site { source: source_of(call.capability()).to_owned(), origin })
}

/// The grant that approving this card for its site would give. A card with several calls offers
/// none, nor does one with a constraint of the agent's own, which the grant would not keep.
pub fn offered_by(tx: &Transaction, card: &[&CallRecord]) -> Option<SiteGrant> {
    let [call @ CallRecord { agent, constraint: None, .. }] = card else { return None };
    let site = site_of(tx.ledger, call)?;
    let all = tx.ledger.catalog.source(&site.source)?.capabilities();
    let covered = all.filter(|capability| capability.covered_by_site).map(|it| it.id());
    Some(SiteGrant {
        agent: agent.clone(),
        site,
        capabilities: covered.filter(|id| tx.ledger.offered_to(agent, id).is_some()).collect(),
        granted_at: tx.now,
        expires_at: tx.now + SITE_GRANT_LIFE,
    })
}

pub fn offer_view(tx: &Transaction, card: &[&CallRecord]) -> Option<SiteOffer> {
    let SiteGrant { site, capabilities, .. } = offered_by(tx, card)?;
    let all = tx.ledger.catalog.source(&site.source)?.capabilities();
    let (covered, others): (Vec<_>, Vec<_>) = all.partition(|it| capabilities.contains(&it.id()));
    let labels = |all: Vec<CapabilityRef>| {
        Vec::from_iter(all.iter().map(|capability| capability.label.as_str())).join(", ")
    };
    let enters_passwords = covered.iter().any(|capability| capability.password_input.is_some());
    let mut terms = format!("It covers: {}.", labels(covered));
    if enters_passwords {
        terms += " That includes entering passwords, and may use those that you have stored for the site.";
    }
    let never =
        Vec::from_iter(others.into_iter().filter(|it| it.verb.has_effect() && !it.covered_by_site));
    if !never.is_empty() {
        terms += &format!(" It does not cover: {}.", labels(never));
    }
    let minutes = SITE_GRANT_LIFE.as_secs() / 60;
    Some(SiteOffer { origin: site.origin, minutes, capabilities, terms })
}

/// Gives the grant that each card offers. One that the agent has for the same site is replaced.
pub fn give(tx: &mut Transaction, cards: &[Vec<&CallRecord>]) -> Result<Vec<SiteGrant>, Refusal> {
    let mut grants = Vec::new();
    for card in cards {
        let grant = offered_by(tx, card).ok_or_else(|| {
            let id = card[0].request.as_deref().unwrap_or_default();
            let message = format!(
                "Nothing was approved. {id}: This card offers no site. Approve it by itself."
            );
            Refusal::new(Code::Conflict, message)
        })?;
        if !grants.contains(&grant) {
            tx.manifest_changed(Audience::Agent(grant.agent.clone()));
            tx.change(Change::PutSiteGrant(grant.clone()));
            grants.push(grant);
        }
    }
    Ok(grants)
}

/// Whether it covers a call that waits. One with no site in its preview is on none.
pub fn covers(ledger: &Ledger, grant: &SiteGrant, call: &CallRecord) -> bool {
    grant.agent == call.agent && site_of(ledger, call).as_ref() == Some(&grant.site)
}

/// The origins on which the agent may use this capability.
pub fn origins_for(tx: &Transaction, agent: &str, capability: &str) -> Vec<String> {
    let grants = tx.live_site_grants_of(agent).filter(|it| it.capabilities.contains(capability));
    grants.map(|grant| grant.site.origin.clone()).collect()
}

pub fn views_of(tx: &Transaction, agent: &str) -> Vec<SiteGrantView> {
    let view = |grant: &SiteGrant| SiteGrantView {
        agent_id: grant.agent.clone(),
        origin: grant.site.origin.clone(),
        capabilities: grant.capabilities.clone(),
        granted_at: grant.granted_at,
        expires_at: grant.expires_at,
    };
    tx.live_site_grants_of(agent).map(view).collect()
}

/// Takes what `is_lost(agent, capability)` selects out of every site grant. True if there was any.
pub fn narrow(tx: &mut Transaction, is_lost: impl Fn(&str, &str) -> bool) -> bool {
    let mut is_any_lost = false;
    for old in tx.ledger.site_grants() {
        let mut grant = old.clone();
        grant.capabilities.retain(|capability| !is_lost(&old.agent, capability));
        is_any_lost |= grant != *old;
        if grant.capabilities.is_empty() {
            delete(tx, old);
        } else if grant != *old {
            tx.change(Change::PutSiteGrant(grant));
        }
    }
    is_any_lost
}

/// Ends the agent's grant for an origin, and stops the calls on a record that may rest on it.
pub fn revoke(tx: &mut Transaction, agent: &str, origin: &str) -> Result<RevokeReply, Refusal> {
    let ledger = tx.ledger;
    ledger.agent(agent)?;
    let ended = Vec::from_iter(ledger.site_grants_of(agent).filter(|it| it.site.origin == origin));
    if ended.is_empty() {
        return Err(Refusal::not_found(format!(
            "{agent} has no grant for the site {}. It may have run out. See `plexus grants`.",
            clip(origin, 200)
        )));
    }
    tx.only_revokes();
    for grant in ended {
        delete(tx, grant);
        // Only the worker knows the site of a call that ran without a card.
        let may_rest_on_it = |call: &&CallRecord| match call.decision {
            Some(_) => call.site() == Some(&grant.site),
            None => grant.capabilities.contains(call.capability()),
        };
        for call in ledger.calls.of_agent(agent).filter(may_rest_on_it) {
            running::stop(tx, call, "The owner ended the grant for this site.");
        }
    }
    tx.manifest_changed(Audience::Agent(agent.to_owned()));
    let audit_id = tx.record(tx.event(AuditDetail::SiteRevoked { site: origin }).agent(agent));
    Ok(RevokeReply { ok: true, revoked_jtis: Vec::new(), grant_removed: true, audit_id })
}

pub fn expire_due(tx: &mut Transaction) {
    let now = tx.now;
    for grant in tx.ledger.site_grants().filter(|grant| grant.expires_at <= now) {
        delete(tx, grant);
        let event = tx.event(AuditDetail::SiteExpired { site: &grant.site.origin });
        tx.record(event.agent(&grant.agent));
        tx.manifest_changed(Audience::Agent(grant.agent.clone()));
    }
}

fn delete(tx: &mut Transaction, SiteGrant { agent, site, .. }: &SiteGrant) {
    tx.change(Change::DeleteSiteGrant { agent: agent.clone(), site: site.clone() });
}
