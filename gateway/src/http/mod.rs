//! The HTTP front door: the route table, and how a refusal becomes a response.

mod agent;
mod connections;
mod console;
mod entries;
mod extract;
mod guard;
mod owner;
pub mod server;
mod stream;
mod traffic;

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    refusal::{Code, Refusal},
    services::Services,
};

type Shared = Arc<Services>;
type Reply = Result<Json<Value>, Refusal>;

/// Only [`guard::check`] may hand it a request.
fn router(services: Shared) -> Router {
    agent::routes()
        .merge(console::routes())
        .nest("/admin/api", owner::routes(services.clone()))
        .fallback(no_such_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(services)
}

async fn no_such_route() -> Refusal {
    Refusal::not_found("There is no such route. GET /.well-known/plexus describes the gateway.")
}

async fn wrong_method() -> Refusal {
    Refusal::new(Code::WrongMethod, "This route does not take that method.")
}

/// Any body, with the status and headers that go with a code.
fn respond(code: Code, body: impl Serialize) -> Response {
    let status = StatusCode::from_u16(code.on_wire().1).unwrap_or(StatusCode::BAD_REQUEST);
    let mut response = (status, Json(body)).into_response();
    if code == Code::RateLimited {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        respond(self.code, json!({ "error": self.to_json() }))
    }
}
