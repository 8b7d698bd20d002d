//! Who a caller is. An enrollment code buys a PAT (personal access token), and a PAT a session.

use plexus_protocol::limits::SESSION_LIFE;
use plexus_wire::{EnrollReply, Notice};

use crate::{
    Agent, AgentSession, Audience, AuditDetail, Change, Credential, Digest, EnrollmentState,
    Ledger, RefusalCause, ScopedToken, Transaction, prelude::*, source_of,
};

/// The credential that a request came with. Each operation checks it again, so a revocation holds
/// from the next operation on.
#[derive(Clone, Copy, Debug)]
pub enum Caller {
    Session(Digest),
    Token(Digest),
    /// `/mcp` and `/calls` take a PAT in place of a session.
    Pat(Digest),
}

impl Caller {
    pub fn digest(self) -> Digest {
        let (Self::Session(digest) | Self::Token(digest) | Self::Pat(digest)) = self;
        digest
    }
}

/// The agent, and the token that limits it if it came with one.
pub fn identify<'a>(
    tx: &Transaction<'a>,
    caller: Caller,
) -> Result<(&'a str, Option<&'a ScopedToken>), Refusal> {
    match caller {
        Caller::Session(digest) => Ok((&live_session(tx, digest)?.agent, None)),
        Caller::Pat(digest) => Ok((holder_of_pat(tx.ledger, digest)?, None)),
        Caller::Token(digest) => {
            let token = Some(unrevoked_token(tx, digest)?).filter(|t| tx.now < t.expires_at);
            Ok((&token.ok_or_else(token_expired)?.agent, token))
        }
    }
}

/// Like [`identify`], but an expired or revoked token still names its agent, beside the refusal.
/// The refusal can then be audited and rate-limited as that agent's.
pub fn attribute(tx: &Transaction, caller: Caller) -> Result<(String, Option<Refusal>), Refusal> {
    match (identify(tx, caller), caller) {
        (Ok((agent, _)), _) => Ok((agent.to_owned(), None)),
        (Err(refusal), Caller::Token(digest)) => match tx.ledger.tokens.get(&digest) {
            Some(token) => Ok((token.agent.clone(), Some(refusal))),
            None => Err(refusal),
        },
        (Err(refusal), _) => Err(refusal),
    }
}

/// The agent whose credential this was before the owner ended it, and how it ended.
pub fn former_holder(ledger: &Ledger, caller: Caller) -> Option<(String, RefusalCause)> {
    let (Caller::Session(digest) | Caller::Pat(digest)) = caller else { return None };
    let saved = || ledger.agents.values().find(|agent| agent.former_pat == Some(digest));
    let id = ledger.ended_credentials.get(&digest).or_else(|| Some(&saved()?.id))?;
    let cause = match ledger.agents.get(id).map(|agent| &agent.enrollment) {
        None | Some(EnrollmentState::Revoked) => RefusalCause::AgentRevoked,
        Some(_) => RefusalCause::OldCredential,
    };
    Some((id.clone(), cause))
}

/// The token may have expired, since that is when one is refreshed or given up.
pub fn unrevoked_token<'a>(
    tx: &Transaction<'a>,
    bearer: Digest,
) -> Result<&'a ScopedToken, Refusal> {
    match tx.ledger.tokens.get(&bearer) {
        Some(token) if token.revoked => Err(Refusal::new(
            Code::TokenRevoked,
            "This token was revoked. Ask again with PUT /grants.",
        )),
        Some(token) => Ok(token),
        None => Err(token_expired()),
    }
}

fn token_expired() -> Refusal {
    Refusal::new(Code::TokenExpired, "This token has expired. Get another with PUT /grants.")
}

pub fn live_session<'a>(
    tx: &Transaction<'a>,
    session: Digest,
) -> Result<&'a AgentSession, Refusal> {
    tx.ledger.sessions.get(&session).filter(|session| tx.now < session.expires_at).ok_or_else(|| {
        Refusal::new(
            Code::SessionExpired,
            "This needs a live session. POST /link/handshake with your PAT as the bearer, then send the `sessionId` in X-Plexus-Session.",
        )
    })
}

pub fn enroll(tx: &mut Transaction, presented: Digest) -> Result<EnrollReply, Refusal> {
    let refuse = |code, cause: &str| {
        Err(Refusal::new(
            code,
            format!("{cause} Ask the owner to run `plexus agent connect` again."),
        ))
    };
    let owns_code = |agent: &&Agent| match agent.enrollment {
        EnrollmentState::Pending { code, .. } | EnrollmentState::Active { code, .. } => {
            code == presented
        }
        EnrollmentState::Revoked => false,
    };
    let Some(agent) = tx.ledger.agents.values().find(owns_code) else {
        return refuse(Code::EnrollmentUnknown, "That enrollment code is not known.");
    };
    match agent.enrollment {
        EnrollmentState::Pending { expires_at, .. } if tx.now < expires_at => {}
        EnrollmentState::Pending { .. } => {
            return refuse(Code::EnrollmentExpired, "That code has expired.");
        }
        _ => return refuse(Code::EnrollmentConsumed, "That code has been used already."),
    }
    let pat = Credential::Pat.mint(tx.random);
    let enrollment = EnrollmentState::Active { code: presented, pat: Digest::of(&pat) };
    tx.change(Change::PutAgent(Agent { enrollment, ..agent.clone() }));
    tx.record(tx.event(AuditDetail::AgentEnrolled).agent(&agent.id));
    tx.notify_owner(Notice::AgentChanged { agent_id: agent.id.clone() });
    Ok(EnrollReply { pat, agent_id: agent.id.clone() })
}

fn holder_of_pat(ledger: &Ledger, presented: Digest) -> Result<&str, Refusal> {
    let holds = |agent: &&Agent| matches!(agent.enrollment, EnrollmentState::Active { pat, .. } if pat == presented);
    ledger.agents.values().find(holds).map(|agent| agent.id.as_str()).ok_or_else(|| {
        Refusal::new(
            Code::SessionExpired,
            "The bearer is not the PAT of a connected agent. Ask the owner for an enrollment code, and POST it to /agents/enroll.",
        )
    })
}

/// Returns the session's id, which is a secret.
pub fn open_session(tx: &mut Transaction, pat: Digest) -> Result<String, Refusal> {
    let agent = holder_of_pat(tx.ledger, pat)?;
    let id = Credential::Session.mint(tx.random);
    let session = AgentSession { agent: agent.to_owned(), expires_at: tx.now + SESSION_LIFE };
    tx.change(Change::AddSession(Digest::of(&id), session));
    tx.record(tx.event(AuditDetail::SessionOpened).agent(agent));
    Ok(id)
}

/// Whether an agent's event stream carries a notice. Fails once the session is over.
pub fn may_receive(
    tx: &Transaction,
    session: Digest,
    audience: &Audience,
) -> Result<bool, Refusal> {
    let (ledger, agent) = (tx.ledger, &live_session(tx, session)?.agent);
    Ok(match audience {
        Audience::OwnerOnly => false,
        Audience::EveryAgent => true,
        Audience::Agent(id) => id == agent,
        Audience::UsersOfSource(source) => (ledger.agents.get(agent).into_iter())
            .flat_map(|agent| &agent.subset)
            .any(|id| source_of(id) == source && !ledger.unexposed.contains(id)),
    })
}
