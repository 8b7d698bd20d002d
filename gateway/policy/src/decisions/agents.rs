//! Connecting, editing and revoking agents.

use plexus_protocol::limits::ENROLLMENT_LIFE;
use plexus_wire::{GrantView, Notice, SubsetRequest, Window};

use super::{
    calls::update,
    checks, exclusions,
    revoke::{self, RevocationExtent},
    tokens, views,
};
use crate::{
    AccessChange, Agent, Audience, AuditDetail, Change, Constraint, Credential, Digest,
    EnrollmentState, Grant, GrantSubject, Ledger, SubsetDetail, Transaction, clip, is_plain_name,
    prelude::*, source_of,
};

const ID_CHARS: usize = 200;

pub struct Connected {
    pub code: String,
    pub expires_at: Time,
    pub granted: Vec<GrantView>,
    /// The capabilities with no standing grant, whose every call asks the owner.
    pub skipped: Vec<String>,
}

/// Connecting an id again revokes its credentials, and widens nothing that the owner did not ask
/// for: its constraints and exclusions stay, and unless a window is given its grants are what they were.
pub fn connect(
    tx: &mut Transaction,
    request: SubsetRequest<Constraint>,
) -> Result<Connected, Refusal> {
    let id = request.agent_id.as_str();
    if !is_plain_name(id, ID_CHARS) {
        return Err(bad_request(format!(
            "`agentId` must be 1 to {ID_CHARS} letters, digits, `.`, `_` or `-`, and not start with a dot."
        )));
    }
    let ledger = tx.ledger;
    let subset =
        known_ids(ledger, request.capabilities.as_deref().unwrap_or_default(), &BTreeSet::new())?;
    let standing = standing_ids(ledger, request.standing.as_deref().unwrap_or_default(), &subset)?;
    let old = ledger.agents.get(id);
    let constraints = old.map(|old| old.constraints.clone()).unwrap_or_default();
    let changes = request.constraints.unwrap_or_default();
    let constraints = changed_constraints(ledger, (id, constraints), changes, &subset)?;
    let exclude = old.map(|old| old.exclude.clone()).unwrap_or_default();
    let exclude = exclusions::changed(
        ledger,
        &exclude,
        exclude.clone(),
        request.exclude.unwrap_or_default(),
    )?;
    revoke_everything(tx, id, "The owner connected this agent again.");
    let window = request.trust_window.unwrap_or(Window::UntilRevoked);
    let former = old.filter(|_| request.trust_window.is_none());
    let former = former.map(|old| grants_by_capability(ledger, old)).unwrap_or_default();
    let (mut granted, mut is_any_new) = (Vec::new(), former.is_empty());
    for capability in subset.iter().filter(|id| is_read(ledger, id) || standing.contains(*id)) {
        match former.get(capability) {
            Some(grants) if is_read(ledger, capability) || !grants.is_empty() => {
                granted.extend(grants.iter().filter_map(|grant| restore_grant(tx, grant)));
            }
            _ => {
                is_any_new = true;
                granted.extend(add_grant(tx, id, capability, window));
            }
        }
    }
    let is_granted = |id: &&String| granted.iter().any(|grant| grant.subject.capability == **id);
    let skipped = subset.iter().filter(|id| !is_granted(id)).cloned().collect();
    let granted = granted.iter().map(|grant| views::grant(grant, &constraints)).collect();
    let (code, expires_at) = (Credential::EnrollmentCode.mint(tx.random), tx.now + ENROLLMENT_LIFE);
    let enrollment = EnrollmentState::Pending { code: Digest::of(&code), expires_at };
    let agent = Agent {
        id: id.to_owned(),
        issued_at: tx.now,
        first_issued_at: old.map(|old| old.first_issued_at.unwrap_or(old.issued_at)),
        enrollment,
        subset,
        constraints,
        exclude,
        former_grants: BTreeMap::new(),
        former_pat: old.and_then(Agent::latest_pat),
    };
    let detail = SubsetDetail::of(&agent, &standing, is_any_new.then_some(window));
    tx.record(tx.event(AuditDetail::AgentConnected(detail)).agent(id));
    save(tx, agent);
    Ok(Connected { code, expires_at, granted, skipped })
}

/// Grants only what the edit adds or names in `renew`. All else keeps its grant, with its window
/// and constraint, or its lack of one. `retime` changes only the window.
pub fn edit(
    tx: &mut Transaction,
    id: &str,
    request: SubsetRequest<Constraint>,
    may_widen: Result<(), Refusal>,
) -> Result<(), Refusal> {
    let ledger = tx.ledger;
    let old = ledger.agent(id)?;
    if matches!(old.enrollment, EnrollmentState::Revoked) {
        return Err(Refusal::invalid("This agent is revoked. Connect it again instead."));
    }
    let subset = match &request.capabilities {
        Some(ids) => known_ids(ledger, ids, &old.subset)?,
        None => old.subset.clone(),
    };
    let was_standing = views::standing_of(ledger, id);
    let standing = match &request.standing {
        Some(ids) => standing_ids(ledger, ids, &subset)?,
        None => &was_standing & &subset,
    };
    let mut constraints = old.constraints.clone();
    if let Some(changes) = request.constraints {
        // Omitting a constraint lifts it, unless its capability is leaving or joining the subset.
        let stays_in_subset = |c: &String| old.subset.contains(c) && subset.contains(c);
        constraints.retain(|capability, _| !stays_in_subset(capability));
        constraints = changed_constraints(ledger, (id, constraints), changes, &subset)?;
    }
    let exclude = match request.exclude {
        Some(lists) => exclusions::changed(ledger, &old.exclude, BTreeMap::new(), lists)?,
        None => old.exclude.clone(),
    };
    let given: BTreeSet<&str> = (subset.iter())
        .filter(|c| match is_read(ledger, c) {
            true => request.renew.contains(c) || !old.subset.contains(*c),
            false => {
                standing.contains(*c) && (request.renew.contains(c) || !was_standing.contains(*c))
            }
        })
        .map(String::as_str)
        .collect();
    if !request.retime.is_empty() && request.trust_window.is_none() {
        return Err(bad_request("`retime` needs a `trustWindow`.".into()));
    }
    let is_lost =
        |c: &str| !subset.contains(c) || (was_standing.contains(c) && !standing.contains(c));
    let retimed = Vec::from_iter(tx.live_grants_of(id).filter(|grant| {
        let c = &grant.subject.capability;
        request.retime.contains(c) && !is_lost(c) && !given.contains(c.as_str())
    }));
    let is_retimed = |c: &str| retimed.iter().any(|grant| grant.subject.capability == c);
    revoke::matching(tx, "The owner changed what this agent may reach.", |agent, c| {
        if agent == id && is_lost(c) {
            RevocationExtent::Everything
        } else if agent == id && (given.contains(c) || is_retimed(c)) {
            RevocationExtent::Grants
        } else {
            RevocationExtent::Nothing
        }
    });
    let window = request.trust_window.unwrap_or(Window::UntilRevoked);
    for capability in &given {
        add_grant(tx, id, capability, window);
    }
    for &grant in &retimed {
        if let Some(expires_at) = window.end(tx.now) {
            restore_grant(tx, &Grant { granted_at: tx.now, expires_at, window, ..grant.clone() });
        }
    }
    // That of a capability outside the subset counts too, since it holds again once that is back.
    let keeps_limits = old.constraints.iter().all(|(c, limit)| constraints.get(c) == Some(limit))
        && old
            .exclude
            .iter()
            .all(|(id, all)| exclude.get(id).is_some_and(|new| all.is_subset(new)));
    if given.is_empty() && retimed.is_empty() && subset.is_subset(&old.subset) && keeps_limits {
        tx.only_revokes();
    } else {
        may_widen?;
    }
    tx.manifest_changed(Audience::Agent(id.to_owned()));
    let mut former_grants = old.former_grants.clone();
    // Else removing a capability, which takes no proof, would have the next connect grant it afresh.
    let removed =
        grants_by_capability(ledger, old).into_iter().filter(|(id, _)| !subset.contains(id));
    former_grants.extend(removed);
    former_grants.retain(|id, _| {
        !given.contains(id.as_str()) && (old.subset.contains(id) || !subset.contains(id))
    });
    let retimed = retimed.iter().map(|grant| grant.subject.capability.as_str());
    let given = given.into_iter().chain(retimed).map(String::from).collect();
    let agent = Agent { subset, constraints, exclude, former_grants, ..old.clone() };
    let detail = AuditDetail::AgentEdited {
        changed: AccessChange::between((old, &was_standing), (&agent, &standing), &given),
        subset: SubsetDetail::of(&agent, &standing, Some(window)),
    };
    tx.record(tx.event(detail).agent(id));
    save(tx, agent);
    Ok(())
}

pub fn revoke(tx: &mut Transaction, id: &str, delete: bool) -> Result<(), Refusal> {
    let agent = tx.ledger.agent(id)?;
    tx.only_revokes();
    revoke_everything(tx, id, "The owner revoked this agent.");
    tx.change(if delete {
        Change::DeleteAgent(id.to_owned())
    } else {
        Change::PutAgent(Agent {
            enrollment: EnrollmentState::Revoked,
            subset: BTreeSet::new(),
            former_grants: grants_by_capability(tx.ledger, agent),
            former_pat: agent.latest_pat(),
            ..agent.clone()
        })
    });
    tx.record(tx.event(AuditDetail::AgentRevoked { deleted: delete }).agent(id));
    tx.notify_owner(Notice::AgentChanged { agent_id: id.to_owned() });
    Ok(())
}

/// Takes the `removed` sources out of every agent, since another source may get the same id later.
/// Grants that end only because their source has `changed` are kept as former grants.
pub fn follow_sources(tx: &mut Transaction, removed: &BTreeSet<&str>, changed: &BTreeSet<&str>) {
    let ledger = tx.ledger;
    let stays = |capability: &String| !removed.contains(source_of(capability));
    for old in ledger.agents.values() {
        let mut agent = old.clone();
        let ended = grants_by_capability(ledger, old).into_iter();
        agent.former_grants.extend(ended.filter(|(id, _)| changed.contains(source_of(id))));
        agent.subset.retain(stays);
        agent.constraints.retain(|capability, _| stays(capability));
        agent.exclude.retain(|source, _| stays(source));
        agent.former_grants.retain(|capability, _| stays(capability));
        if agent != *old {
            save(tx, agent);
        }
    }
}

fn revoke_everything(tx: &mut Transaction, id: &str, cause: &str) {
    let ledger = tx.ledger;
    revoke::matching(tx, cause, |agent, _| {
        if agent == id { RevocationExtent::Everything } else { RevocationExtent::Nothing }
    });
    tokens::revoke_where(tx, |token| token.agent == id && token.scopes.is_empty());
    // Whoever takes this id next must not learn what was asked under it.
    ledger.calls.of_agent(id).for_each(|call| update::delete(tx, call));
    tx.change(Change::EndSessionsOf(id.to_owned()));
}

fn add_grant(tx: &mut Transaction, agent: &str, capability: &str, window: Window) -> Option<Grant> {
    let grant = Grant {
        id: tx.random.id("grant"),
        agent: agent.to_owned(),
        subject: GrantSubject::of(&tx.ledger.catalog.capability(capability)?),
        granted_at: tx.now,
        expires_at: window.end(tx.now)?,
        window,
        constraint: None,
        agent_constraint: None,
    };
    tx.change(Change::PutGrant(grant.clone().into()));
    Some(grant)
}

/// `None` if it has expired, or its capability has another verb now.
fn restore_grant(tx: &mut Transaction, former: &Grant) -> Option<Grant> {
    let subject = GrantSubject::of(&tx.ledger.catalog.capability(&former.subject.capability)?);
    let grant = (tx.now < former.expires_at && subject == former.subject)
        .then(|| Grant { id: tx.random.id("grant"), ..former.clone() })?;
    tx.change(Change::PutGrant(grant.clone().into()));
    Some(grant)
}

/// For each capability of its subset, now or when it was revoked: its grants, or else its former ones.
fn grants_by_capability(ledger: &Ledger, agent: &Agent) -> BTreeMap<String, Vec<Grant>> {
    let mut standing = BTreeMap::<_, Vec<_>>::new();
    for grant in ledger.grants_of(&agent.id) {
        standing.entry(grant.subject.capability.clone()).or_default().push(grant.clone());
    }
    let none = agent.subset.iter().map(|capability| (capability.clone(), Vec::new()));
    none.chain(agent.former_grants.clone()).chain(standing).collect()
}

fn save(tx: &mut Transaction, agent: Agent) {
    tx.notify_owner(Notice::AgentChanged { agent_id: agent.id.clone() });
    tx.change(Change::PutAgent(agent));
}

fn is_read(ledger: &Ledger, id: &str) -> bool {
    ledger.catalog.capability(id).is_some_and(|capability| !capability.verb.has_effect())
}

/// The capabilities among `ids`. Those in `kept` pass even if their source is disabled or gone.
fn known_ids(
    ledger: &Ledger,
    ids: &[String],
    kept: &BTreeSet<String>,
) -> Result<BTreeSet<String>, Refusal> {
    let (known, unknown): (BTreeSet<_>, BTreeSet<_>) = (ids.iter())
        .filter(|id| !ledger.catalog.has_skill(id))
        .cloned()
        .partition(|id| kept.contains(id) || ledger.catalog.capability(id).is_some());
    if unknown.is_empty() {
        return Ok(known);
    }
    let unknown = clip(&Vec::from_iter(unknown).join(", "), 500);
    Err(bad_request(format!(
        "Unknown capabilities: {unknown}. GET /admin/api/capabilities lists them all."
    )))
}

fn standing_ids(
    ledger: &Ledger,
    ids: &[String],
    subset: &BTreeSet<String>,
) -> Result<BTreeSet<String>, Refusal> {
    let mut standing = known_ids(ledger, ids, subset)?;
    standing.retain(|id| !is_read(ledger, id));
    match standing.difference(subset).next() {
        Some(id) => {
            Err(bad_request(format!("`standing` names {id}, which is not in `capabilities`.")))
        }
        None => Ok(standing),
    }
}

/// A constraint under a misspelled id would leave its capability wide open.
fn changed_constraints(
    ledger: &Ledger,
    (agent, mut constraints): (&str, BTreeMap<String, Constraint>),
    changes: BTreeMap<String, Option<Constraint>>,
    subset: &BTreeSet<String>,
) -> Result<BTreeMap<String, Constraint>, Refusal> {
    for (id, change) in changes.into_iter().filter(|(id, _)| !ledger.catalog.has_skill(id)) {
        if constraints.remove(&id).is_none() && !subset.contains(&id) {
            let id = clip(&id, 200);
            return Err(bad_request(format!(
                "`constraints` names {id}, which is not in `capabilities`."
            )));
        }
        // One that is stored already passes, so that it cannot block every later edit.
        if let Some(new) =
            change.as_ref().filter(|&it| ledger.owner_constraint(agent, &id) != Some(it))
            && let Some(capability) = ledger.catalog.capability(&id)
        {
            checks::satisfiable(&id, &capability, new)?;
        }
        constraints.extend(change.map(|constraint| (id, constraint)));
    }
    Ok(constraints)
}

fn bad_request(message: String) -> Refusal {
    Refusal::new(Code::BadRequest, message)
}
