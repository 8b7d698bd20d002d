//! Enrolling, the handshake and the manifest.

use axum::{
    Json,
    extract::{Request, State},
    http::HeaderMap,
};
use plexus_protocol::limits::ANONYMOUS_BODY_BYTES;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{InSession, discovery, sign_in};
use crate::{
    authority::sessions,
    credential::Digest,
    http::{
        Reply, Shared,
        entries::{entries, offers_for},
        extract::{bearer, read_typed},
        guard::noting,
    },
    refusal::{Code, Refusal},
    services::Services,
};

/// How long a client may use a manifest without listening for `manifest_changed`.
const MANIFEST_TTL_MS: u32 = 60_000;

#[derive(Deserialize)]
struct Enroll {
    code: String,
}

pub async fn enroll(State(services): State<Shared>, request: Request) -> Reply {
    let enrolled = async {
        let Enroll { code } =
            read_typed(request, ANONYMOUS_BODY_BYTES).await.map_err(|refusal| {
                let code =
                    if refusal.code == Code::TooLarge { refusal.code } else { Code::Malformed };
                Refusal { code, ..refusal }
            })?;
        if code.trim().is_empty() {
            return Err(Refusal::new(
                Code::Malformed,
                "`code` is empty. Send the code that the owner gave you.",
            ));
        }
        services.authority.decide(move |turn| sessions::enroll(turn, Digest::of(code.trim()))).await
    };
    let (agent, pat) = noting(&services, "/agents/enroll", enrolled.await).await?;
    Ok(Json(json!({ "pat": pat, "agentId": agent })))
}

/// The body is not read: nothing that a client says of itself counts.
pub async fn handshake(State(services): State<Shared>, headers: HeaderMap) -> Reply {
    let pat = Digest::of(bearer(&headers).unwrap_or_default());
    sign_in(&services, "/link/handshake", false, move |ledger, _| {
        Ok(sessions::holder_of_pat(ledger, pat)?.into())
    })
    .await?;
    let id = services.authority.decide(move |turn| sessions::begin(turn, pat)).await?;
    let manifest = manifest_of(&services, &id).await?;
    Ok(Json(json!({
        "sessionId": id,
        "expiresAt": manifest["expiresAt"],
        "grantsUrl": format!("{}/grants", services.base_url()),
        "manifest": manifest,
    })))
}

pub(super) async fn manifest(State(services): State<Shared>, session: InSession) -> Reply {
    Ok(Json(json!({ "manifest": manifest_of(&services, &session.id).await? })))
}

async fn manifest_of(services: &Services, session_id: &str) -> Result<Value, Refusal> {
    let digest = Digest::of(session_id);
    let view = services.authority.decide(move |turn| {
        let ledger = turn.ledger;
        let session = sessions::live(ledger, turn.now, digest)?;
        Ok((offers_for(ledger, &session.agent), session.expires_at, ledger.revision))
    });
    let (offers, expires_at, revision) = view.await?;
    let entries = entries(services, &offers).await;
    Ok(json!({
        "gateway": discovery::gateway(services),
        "sessionId": session_id,
        "expiresAt": expires_at,
        "revision": revision,
        "ttlMs": MANIFEST_TTL_MS,
        "entries": entries,
    }))
}
