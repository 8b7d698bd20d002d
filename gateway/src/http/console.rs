//! The console's files. They hold no data, so they need no credential.

use std::path::Path;

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use plexus_wire::{Refusal, SignInHint, StateFolder};
use sha2::{Digest, Sha256};

use super::{
    AppState, HttpResult,
    extract::{PathParam, header_text},
};
use crate::setup;

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/console.rs"));

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

const SECURITY_HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", CONTENT_SECURITY_POLICY),
    ("x-frame-options", "DENY"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

pub fn routes() -> Router<AppState> {
    Router::new()
        .route("/admin", get(async |headers: HeaderMap| serve("index.html", &headers)))
        .route("/admin/", get(async || Redirect::temporary("/admin")))
        .route("/admin/api/console/hint", get(sign_in_hint))
        .route(
            "/admin/assets/{*name}",
            get(async |PathParam(name): PathParam, headers: HeaderMap| serve(&name, &headers)),
        )
}

/// Anyone may ask, so the answer holds no path.
async fn sign_in_hint(services: AppState) -> Json<SignInHint> {
    let variable = |name| services.registry.variable(name).filter(|value| !value.is_empty());
    let is_default = |home| setup::is_default_state(Path::new(home), services.home.path());
    let state_folder = match variable("PLEXUS_HOME") {
        _ if variable("HOME").is_some_and(is_default) => StateFolder::Default,
        Some(_) => StateFolder::Variable,
        // Only the demo picks a folder by itself.
        None => StateFolder::Demo,
    };
    Json(SignInHint { state_folder })
}

fn serve(name: &str, request: &HeaderMap) -> HttpResult<Response> {
    let file = FILES.iter().find(|(path, _)| *path == name);
    let &(_, bytes) = file.ok_or_else(|| Refusal::not_found("The console has no such file."))?;
    let etag = format!("\"{}\"", hex::encode(&Sha256::digest(bytes)[..16]));
    let headers = (SECURITY_HEADERS, [(header::ETAG, etag.as_str())]);
    let cached = header_text(request, header::IF_NONE_MATCH.as_str()).unwrap_or_default();
    if cached.split(',').any(|tag| tag.trim().trim_start_matches("W/") == etag) {
        return Ok((StatusCode::NOT_MODIFIED, headers, ()).into_response());
    }
    Ok((headers, [(header::CONTENT_TYPE, media_type(name))], bytes).into_response())
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("json") => "application/json",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    }
}
