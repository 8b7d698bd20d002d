//! The one document that needs no credential. It lists no capability.

use axum::{Json, extract::State};
use serde_json::{Value, json};

use super::approval_url;
use crate::{
    http::{Shared, extract::SESSION_HEADER},
    services::Services,
};

pub fn gateway(services: &Services) -> Value {
    let version = env!("CARGO_PKG_VERSION");
    json!({ "name": "plexus", "version": version, "protocol": "0.1", "baseUrl": services.base_url() })
}

pub async fn document(State(services): State<Shared>) -> Json<Value> {
    let url = |path: &str| format!("{}{path}", services.base_url());
    Json(json!({
        "gateway": gateway(&services),
        "capabilitiesVia": "Enroll with the code that the owner gave you, then handshake. The reply's `manifest.entries` lists what you may use, with each input's schema.",
        "auth": {
            "enrollmentUrl": url("/agents/enroll"),
            "handshakeUrl": url("/link/handshake"),
            "grantsUrl": url("/grants"),
            "grantRequestUrl": url("/grants"),
            "grantRequestMethod": "PUT",
            "grantsListUrl": url("/grants"),
            "refreshUrl": url("/grants/refresh"),
            "revokeUrl": url("/grants/revoke"),
            "grantStatusUrl": url("/grants/status"),
            "invokeUrl": url("/invoke"),
            "invokeStatusUrl": url("/invoke/status"),
            "invokeCancelUrl": url("/invoke/cancel"),
            "manifestUrl": url("/manifest"),
            "eventsUrl": url("/events"),
            "mcpUrl": url("/mcp"),
            "consoleUrl": approval_url(&services),
            "sessionHeader": SESSION_HEADER,
            "tokenScheme": "Bearer",
            "enrollment": {
                "url": url("/agents/enroll"),
                "method": "POST",
                "auth": "body.code",
                "body": { "code": "<the plx_enroll_ code from the owner; it works once>" },
                "success": { "pat": "<your lasting credential: keep it secret>", "agentId": "<your id>" },
                "errorCodes": ["malformed", "unknown_code", "code_expired", "code_consumed"],
            },
            "requestShapes": request_shapes(url),
        },
    }))
}

fn request_shapes(url: impl Fn(&str) -> String) -> Value {
    let session = json!({ SESSION_HEADER: "<sessionId from the handshake>" });
    json!({
        "handshake": {
            "url": url("/link/handshake"),
            "method": "POST",
            "auth": "Your PAT as the bearer. The reply has `sessionId` and `manifest`. Do it again after `session_expired`.",
            "headers": { "Authorization": "Bearer <pat>" },
            "body": {},
        },
        "grantRequest": {
            "url": url("/grants"),
            "method": "PUT",
            "auth": "Your session. Optional: it gets a scoped token ahead of a call.",
            "headers": session,
            "body": { "grants": { "<capability id>": "allow" } },
        },
        "invoke": {
            "url": url("/invoke"),
            "method": "POST",
            "auth": "Your session, or a scoped token as the bearer. After `approval_required`, GET `error.grantStatusUrl` plus `&wait=60` with your session until `state` is `approved`, then send the same call again for its answer. It runs once.",
            "headers": session,
            "body": { "id": "<capability id>", "input": {}, "purpose": "<optional: why, for the owner>" },
        },
        "invokeStatus": {
            "url": url("/invoke/status?runId=<runId>"),
            "method": "GET",
            "auth": "Your session. For a call sent with `async: true`, as suits a `longRunning` entry: it answers with a `run`. Add `&wait=60` to hold until `status` is no longer `running`, then read `result`. To stop it, POST `{runId}` to `invokeCancelUrl`.",
            "headers": session,
            "body": {},
        },
    })
}
