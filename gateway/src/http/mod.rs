//! The HTTP server: the route table, and how a refusal becomes a response.

mod agent;
mod auth_failures;
mod connections;
mod console;
mod entries;
mod extract;
mod guard;
mod owner;
mod prelude;
pub mod server;
mod stream;
mod traffic;

use axum::{
    Json, Router,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use plexus_wire::{Code, ErrorReply, Refusal};
use serde::Serialize;

use crate::services::Services;

/// As an argument of a handler it is an extractor too.
type AppState = &'static Services;
type HttpResult<T> = Result<T, HttpError>;
type JsonResult<T> = HttpResult<Json<T>>;

/// A refusal as a response. The orphan rule forbids `IntoResponse` for [`Refusal`] itself.
pub struct HttpError(Refusal);

/// Every request must reach it through [`guard::check`].
fn router(services: AppState) -> Router {
    agent::routes()
        .merge(console::routes())
        .route(crate::sign_in::CALLBACK_PATH, axum::routing::get(owner::sign_in::callback))
        .nest("/admin/api", owner::routes(services))
        .fallback(no_such_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(services)
}

async fn no_such_route() -> HttpError {
    let message = "There is no such route. GET /.well-known/plexus describes the gateway.";
    Refusal::not_found(message).into()
}

async fn wrong_method() -> HttpError {
    Refusal::new(Code::WrongMethod, "This route does not take that method.").into()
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

impl<E: Into<Refusal>> From<E> for HttpError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        respond(self.0.code, ErrorReply { error: self.0.to_wire() })
    }
}
