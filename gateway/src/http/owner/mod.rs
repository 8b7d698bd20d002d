//! The routes that the owner uses, under `/admin/api`. Each needs the owner key.

mod agents;
mod audit;
mod catalog;
mod grants;
mod health;
mod keys;
mod kinds;
mod sources;

use axum::{
    Router,
    extract::{OriginalUri, Request, State},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{delete, get, post, put},
};
use futures_util::{StreamExt, future::select, stream};

use super::{
    Shared, extract::text, guard::note_stranger, no_such_route, stream as sse, wrong_method,
};
use crate::refusal::{Code, Refusal};

const KEY_HEADER: &str = "X-Plexus-Connection-Key";

pub fn routes(services: Shared) -> Router<Shared> {
    Router::new()
        .route("/capabilities", get(catalog::capabilities))
        .route("/exposure", get(catalog::exposure))
        .route("/exposure/{id}", post(catalog::expose))
        .route("/agents/connect", post(agents::connect))
        .route("/agents/revoke", post(agents::revoke))
        .route("/agents/enrollments", get(agents::enrollments))
        .route("/agents/{id}/subset", get(agents::subset).put(agents::edit))
        .route("/runs", get(grants::runs))
        .route("/grants", get(grants::list))
        .route("/revoke", post(grants::revoke))
        .route("/pending", get(grants::pending))
        .route("/pending/{id}", post(grants::decide))
        .route("/health", get(health::all))
        .route("/audit", get(audit::page))
        .route("/audit/export", get(audit::export))
        .route("/audit/verify", get(audit::verify))
        .route("/audit/{id}", get(audit::one))
        .route("/kinds", get(kinds::list))
        .route("/sources", get(sources::list).post(sources::add))
        .route("/sources/{id}", delete(sources::remove))
        .route("/sources/{id}/enable", post(sources::enable))
        .route("/sources/{id}/disable", post(sources::disable))
        .route("/sources/{id}/reconfigure", post(sources::reconfigure))
        .route("/sources/{id}/restart", post(health::restart))
        .route("/sources/{id}/check", post(health::check_sandbox))
        .route("/sources/{id}/diagnose", post(health::diagnose))
        .route("/source-settings", get(sources::settings))
        .route("/source-settings/{id}", put(sources::set))
        .route("/secrets/{name}", post(keys::save_secret))
        .route("/key/rotate", post(keys::rotate))
        .route("/events", get(events))
        .fallback(no_such_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn_with_state(services, require_key))
}

async fn require_key(
    State(services): State<Shared>,
    OriginalUri(uri): OriginalUri,
    request: Request,
    next: Next,
) -> Response {
    if text(request.headers(), KEY_HEADER).is_some_and(|key| services.owner_key.accepts(key)) {
        return next.run(request).await;
    }
    let refusal = Refusal::new(
        Code::Unauthorized,
        format!("This route needs the owner key in {KEY_HEADER}."),
    );
    note_stranger(&services, uri.path(), &refusal).await;
    refusal.into_response()
}

/// Every agent's notices, and each audit event as it is written.
async fn events(State(services): State<Shared>) -> Response {
    // `None` marks the end of either part, which ends the whole.
    let ending = |part| sse::notices(part).map(Some).chain(stream::iter([None]));
    let both = stream::select(ending(&services.notices), ending(&services.audit.feed));
    let notices = both.scan((), |(), notice| std::future::ready(notice));
    let ended = select(Box::pin(services.stopped()), Box::pin(services.owner_key.rotated()));
    sse::respond(notices.take_until(ended))
}
