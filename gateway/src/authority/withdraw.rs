//! Every way in which authority ends: by the owner, by the agent, or by the clock.

use serde::Serialize;
use serde_json::json;

use super::{
    Turn,
    ledger::Change,
    records::{Ask, Request, State},
    requests, runs,
    tokens::{self, Token},
};
use crate::{
    credential::Digest,
    notice::Audience,
    refusal::{Code, Refusal},
};

/// How much ends of one agent's hold on one capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    Nothing,
    /// Pending requests and unspent approvals.
    Requests,
    /// Those, and standing grants.
    Grants,
    /// Those, and background runs that are under way.
    Everything,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Withdrawn {
    pub revoked_jtis: Vec<String>,
    pub grant_removed: bool,
}

/// Ends what `extent(agent, capability)` picks, and the tokens that rest on it. Call it once in a
/// turn: a second call would not see what the first did to a request.
pub fn withdraw(turn: &mut Turn, cause: &str, extent: impl Fn(&str, &str) -> Extent) -> Withdrawn {
    let ledger = turn.ledger;
    let mut ended = Vec::new();
    for grant in ledger.grants() {
        if extent(&grant.agent, &grant.subject.capability) >= Extent::Grants {
            turn.change(Change::DeleteGrant { agent: grant.agent.clone(), id: grant.id.clone() });
            ended.push((&grant.id, &grant.subject.capability));
        }
    }
    for request in ledger.requests() {
        let ends = |ask: &Ask| extent(&request.agent, &ask.subject.capability) != Extent::Nothing;
        let lapsing = request.asks.iter().filter(|ask| ends(ask) && ask.approval.is_some());
        let before = ended.len();
        ended.extend(lapsing.map(|ask| (&request.id, &ask.subject.capability)));
        if ended.len() > before {
            turn.change(Change::PutRequest(requests::without_approvals(request, ends)));
        } else if request.state == State::Pending && request.asks.iter().any(ends) {
            expire(turn, request, cause);
        }
    }
    runs::stop_where(turn, cause, |agent, id| extent(agent, id) == Extent::Everything);
    let revoked_jtis = tokens::revoke_where(turn, |token| {
        token.scopes.iter().any(|scope| {
            extent(&token.agent, &scope.capability) >= Extent::Grants
                || ended.contains(&(&scope.cover, &scope.capability))
        })
    });
    Withdrawn { revoked_jtis, grant_removed: !ended.is_empty() }
}

fn expire(turn: &mut Turn, request: &Request, cause: &str) {
    requests::record(turn, "grant.expired", request, json!({ "reason": cause }));
    let expired = requests::settled(turn, request, State::Expired, Some(cause.to_owned()));
    turn.change(Change::PutRequest(expired));
}

/// Ends whatever has reached its time.
pub fn expired(turn: &mut Turn) {
    let (ledger, now) = (turn.ledger, turn.now);
    turn.only_revokes();
    turn.change(Change::ForgetSessionsEndedBy(now));
    for grant in ledger.grants().filter(|grant| grant.expires_at <= now) {
        turn.change(Change::DeleteGrant { agent: grant.agent.clone(), id: grant.id.clone() });
        let event =
            turn.event("grant.expired").agent(&grant.agent).capability(&grant.subject.capability);
        turn.record(event.detail(json!({ "grantId": grant.id })));
        turn.manifest_changed(Audience::Agent(grant.agent.clone()));
    }
    for run in ledger.runs().filter(|run| run.forgotten_at() <= now) {
        runs::forget(turn, run);
    }
    for request in ledger.requests().filter(|request| request.expires_at <= now) {
        if request.state == State::Pending {
            expire(turn, request, "The owner did not decide in time.");
        } else if request.asks.iter().any(|ask| ask.approval.is_some()) {
            expire(
                turn,
                &requests::without_approvals(request, |_| true),
                "The approval was not used in time.",
            );
        } else {
            turn.change(Change::DeleteRequest {
                agent: request.agent.clone(),
                id: request.id.clone(),
            });
        }
    }
}

/// Returns what ended, and the id of its audit event.
pub fn grant(turn: &mut Turn, agent: &str, capability: &str) -> (Withdrawn, String) {
    turn.only_revokes();
    let withdrawn = withdraw(turn, "The owner revoked this capability's grant.", |a, c| {
        if (a, c) == (agent, capability) { Extent::Everything } else { Extent::Nothing }
    });
    turn.manifest_changed(Audience::Agent(agent.to_owned()));
    let event = turn.event("grant.revoked").agent(agent).capability(capability);
    let audit_id = turn.record(event.detail(json!(withdrawn)));
    (withdrawn, audit_id)
}

/// Ends one token and leaves its grants. With a `bearer`, it must be that agent's own.
pub fn token(
    turn: &mut Turn,
    jti: &str,
    bearer: Option<Digest>,
) -> Result<(Withdrawn, String), Refusal> {
    let ledger = turn.ledger;
    let target = ledger.tokens.iter().map(|(_, token)| token).find(|token| token.jti == jti);
    let target: &Token = match bearer {
        None => target.ok_or_else(|| Refusal::not_found("No token has this `jti`."))?,
        Some(bearer) => {
            let agent = &tokens::known(ledger, bearer)?.agent;
            target.filter(|token| token.agent == *agent).ok_or_else(|| {
                Refusal::new(Code::GrantRequired, "You can only give up a token of your own.")
            })?
        }
    };
    // Only the owner may use the reserve: an agent could make and give up tokens until it is gone.
    if bearer.is_none() {
        turn.only_revokes();
    }
    let revoked_jtis = tokens::revoke_where(turn, |token| token.jti == jti);
    let event =
        turn.event("grant.token_revoked").agent(&target.agent).detail(json!({ "jti": jti }));
    Ok((Withdrawn { revoked_jtis, grant_removed: false }, turn.record(event)))
}
