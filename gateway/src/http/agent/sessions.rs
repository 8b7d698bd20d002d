//! Enrolling, the handshake and the manifest.

use axum::http::HeaderMap;
use plexus_policy::{Caller, Digest, OfferedCapabilities};
use plexus_protocol::limits::ANONYMOUS_BODY_BYTES;
use plexus_wire::{EnrollReply, EnrollRequest, HandshakeReply, Manifest, ManifestReply};

use super::{
    auth::{SessionAuth, authenticate, pat},
    discovery,
};
use crate::http::{
    auth_failures::audit_if_auth_failed, entries::entries, extract::read_typed, prelude::*,
};

const MANIFEST_TTL_MS: u32 = 60_000;

pub async fn enroll(services: AppState, request: Request) -> JsonResult<EnrollReply> {
    let enrolled = async {
        let EnrollRequest { code } =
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
        services.authority.run(op::Enroll { code: Digest::of(code.trim()) }).await
    };
    Ok(Json(audit_if_auth_failed(services, "/agents/enroll", enrolled.await).await?))
}

/// The body is not read: nothing that a client says about itself is trusted.
pub async fn handshake(services: AppState, headers: HeaderMap) -> JsonResult<HandshakeReply> {
    let pat = pat(&headers);
    authenticate(services, "/link/handshake", false, Caller::Pat(pat)).await?;
    let id = services.authority.run(op::OpenSession { pat }).await?;
    let manifest = manifest_of(services, &id).await?;
    let grants_url = format!("{}/grants", services.base_url());
    Ok(Json(HandshakeReply {
        session_id: id,
        expires_at: manifest.expires_at,
        grants_url,
        manifest,
    }))
}

pub async fn manifest(services: AppState, session: SessionAuth) -> JsonResult<ManifestReply> {
    Ok(Json(ManifestReply { manifest: manifest_of(services, &session.id).await? }))
}

async fn manifest_of(services: &Services, session_id: &str) -> Result<Manifest, Refusal> {
    let session = Digest::of(session_id);
    let expires_at = services.authority.run(op::SessionEnd { session }).await?;
    let OfferedCapabilities { capabilities, revision, .. } =
        services.authority.run(op::ListOffered { caller: Caller::Session(session) }).await?;
    Ok(Manifest {
        gateway: discovery::gateway(services),
        session_id: session_id.into(),
        expires_at,
        revision,
        ttl_ms: MANIFEST_TTL_MS,
        entries: entries(services, &capabilities).await,
    })
}
