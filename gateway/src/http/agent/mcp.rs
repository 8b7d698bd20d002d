//! `/mcp`: Streamable HTTP, behind the same checks as every other agent route.

use std::sync::Arc;

use axum::{
    body::Body,
    http::{HeaderMap, HeaderValue, header},
    response::sse::Event,
};
use futures_util::StreamExt;
use plexus_policy::{Digest, Random};
use plexus_protocol::limits::BODY_BYTES;
use plexus_wire::header::READ_AT;
use rmcp::{
    model::ProtocolVersion,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::Value;

use super::auth::{PatAuth, audit_if_refused};
use crate::{
    calls,
    http::{
        extract::{header_text, read_input_bytes},
        prelude::*,
        stream::sse,
    },
    mcp::{AgentTools, McpHandler, cancel::McpClientId, changes, names},
    random::OsRandom,
};

pub const PATH: &str = "/mcp";
/// Its value proves nothing and is stored nowhere. It only tells one agent's clients apart.
const MCP_SESSION: &str = "mcp-session-id";
const LIST_CHANGED: &str = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#;

/// As much of a message as the route needs. rmcp validates the rest.
#[derive(Default, Deserialize)]
struct RpcMethod {
    method: String,
}

/// Hands the request back, since a refusal reads it for the audit.
async fn authenticate(
    services: AppState,
    request: Request,
) -> Result<(Arc<AgentTools>, Request), Response> {
    let called = |message: &Value| {
        let name = message["params"]["name"].as_str();
        let name = name.filter(|_| message["method"] == "tools/call")?;
        Some(names::id_of(&services.catalog(), name))
    };
    let with_tools = async {
        let (PatAuth(who), request) = PatAuth::for_call(services, request, called).await?;
        // The owner may have revoked the agent while its request was delayed for its rate.
        let tools = AgentTools::of(services, who.caller.digest()).await;
        Ok((audit_if_refused(services, &who.agent, PATH, tools).await?, request))
    };
    with_tools.await.map_err(|refusal: Refusal| {
        let challenge = (refusal.code == Code::SessionExpired)
            .then_some([(header::WWW_AUTHENTICATE, r#"Bearer realm="plexus""#)]);
        (challenge, HttpError(refusal)).into_response()
    })
}

pub async fn post(services: AppState, request: Request) -> HttpResult<Response> {
    let (tools, request) = match authenticate(services, request).await {
        Ok(both) => both,
        Err(refused) => return Ok(refused),
    };
    let (parts, body) = request.into_parts();
    let (body, reservation) =
        read_input_bytes((&services.inputs, &tools.agent), &parts.headers, body).await?;
    let client = header_text(&parts.headers, MCP_SESSION)
        .map(|session| McpClientId { pat: tools.pat, session: Digest::of(session) });
    let RpcMethod { method } = serde_json::from_slice(&body).unwrap_or_default();
    if method == "notifications/cancelled"
        && let Some(client) = client
        && let Ok(message) = serde_json::from_slice::<Value>(&body)
        && let Ok(id) = Deserialize::deserialize(&message["params"]["requestId"])
    {
        services.mcp_cancellations.cancel(client, &id);
    }
    let read_at = header_text(&parts.headers, READ_AT).and_then(|micros| micros.parse().ok());
    let order = read_at.map_or_else(calls::next_order, calls::order_at);
    let closing_cancels = is_2026(&parts.headers);
    let server = McpHandler { services, tools, client, closing_cancels, order, reservation };
    // `guard` has already checked Host and Origin, more strictly than rmcp would.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(BODY_BYTES);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, config);
    let mut response = service.handle(Request::from_parts(parts, Body::from(body))).await;
    if method == "initialize"
        && response.status().is_success()
        && let Ok(session) = HeaderValue::try_from(OsRandom.hex(16))
    {
        response.headers_mut().insert(MCP_SESSION, session);
    }
    Ok(response.into_response())
}

/// The stream on which clients of MCP's 2025 versions are told that the list of tools changed.
pub async fn listen(services: AppState, request: Request) -> HttpResult<Response> {
    let (tools, request) = match authenticate(services, request).await {
        Ok(both) => both,
        Err(refused) => return Ok(refused),
    };
    if is_2026(request.headers()) {
        let message = "This revision has no GET stream. Send `subscriptions/listen`.";
        return Err(Refusal::new(Code::WrongMethod, message).into());
    }
    Ok(sse(changes::since(services, &tools)?.map(|()| Event::default().data(LIST_CHANGED))))
}

fn is_2026(headers: &HeaderMap) -> bool {
    let version = header_text(headers, "mcp-protocol-version").unwrap_or_default();
    version >= ProtocolVersion::V_2026_07_28.as_str()
}
