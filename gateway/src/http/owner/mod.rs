//! The routes that the owner uses, under `/admin/api`. All but the sign-in need the owner key,
//! or a console token in its place.

mod access;
mod activity;
mod agents;
mod approvals;
mod audit;
mod catalog;
mod changes;
mod connect;
mod exclusions;
mod folders;
mod grants;
mod health;
mod import;
mod keys;
mod kinds;
mod lock;
mod notifications;
mod pause;
mod presence;
mod progress;
mod seen;
pub mod sign_in;
mod sources;
mod tools;

use axum::{
    Router,
    middleware::from_fn_with_state,
    response::Response,
    routing::{delete, get, post, put},
};
use futures_util::{StreamExt, future::select, stream};
use serde::Deserialize;

use self::access::OwnerAuth;
use super::{AppState, extract::QueryParams, no_such_route, stream as sse, wrong_method};

/// A route that is added here is locked: it answers only while the owner is present.
pub fn routes(services: AppState) -> Router<AppState> {
    Router::new()
        .route("/agents/connect", post(connect::connect))
        .route("/agents/{id}/check", post(agents::check))
        .route("/resume", post(pause::resume))
        .route("/notifications/test", post(notifications::try_one))
        .route("/sources", post(sources::add))
        .route("/source-preview", post(sources::preview))
        .route("/folders", get(folders::list))
        .route("/import/preview", post(import::preview))
        .route("/import", post(import::add))
        .route("/sources/{id}", delete(sources::remove))
        .route("/sources/{id}/enable", post(sources::enable))
        .route("/sources/{id}/reconfigure", post(sources::reconfigure))
        .route("/sources/{id}/update", post(sources::update))
        .route("/sources/{id}/restart", post(health::restart))
        .route("/sources/{id}/sign-in", post(sign_in::begin).get(sign_in::status))
        .route("/sources/{id}/sign-out", post(sign_in::sign_out))
        .route("/sources/{id}/diagnose", post(health::diagnose))
        .route("/sources/{id}/tools/accept", post(tools::accept))
        .route("/sources/{id}/items", get(exclusions::items))
        .route("/sources/{id}/change", get(changes::show))
        .route("/pending/{id}/picture", get(approvals::picture))
        .route("/changes", get(changes::list))
        .route("/undo", post(changes::undo))
        .route("/exclusions/check", post(exclusions::check))
        .route("/exclusions/gone", post(exclusions::confirm_gone))
        .route("/source-settings/{id}", put(sources::set))
        .route("/secrets/{name}", post(keys::save_secret))
        .route("/passkeys/{id}", delete(lock::remove_passkey))
        .route_layer(from_fn_with_state(services, presence::require_presence))
        .merge(unlocked_routes(services))
        .fallback(no_such_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn_with_state(services, access::require_owner))
        .route("/console/session", post(access::sign_in))
}

/// Whoever can read the key file can use these, so none may give, act or show a source's data.
fn unlocked_routes(services: AppState) -> Router<AppState> {
    let key_only = from_fn_with_state(services, access::require_key);
    Router::new()
        // These look.
        .route("/capabilities", get(catalog::capabilities))
        .route("/exposure", get(catalog::exposure))
        .route("/agents/enrollments", get(agents::enrollments))
        .route("/agents/{id}/subset", get(agents::subset))
        .route("/agents/{id}/setup", get(connect::setup))
        .route("/exclusions", get(exclusions::list))
        .route("/runs", get(grants::runs))
        .route("/grants", get(grants::list))
        .route("/outcomes", post(approvals::outcomes))
        .route("/previews", post(approvals::preview_again))
        .route("/pause", get(pause::status))
        .route("/health", get(health::all))
        .route("/activity/agents", get(activity::agents))
        .route("/activity/calls", get(activity::page))
        .route("/activity/calls/{id}", get(activity::one))
        .route("/activity/chart", get(activity::chart))
        .route("/activity/export", get(activity::export))
        .route("/audit", get(audit::page))
        .route("/audit/activity", get(audit::activity))
        .route("/audit/export", get(audit::export))
        .route("/audit/seen", get(seen::list))
        .route("/audit/verify", get(audit::verify))
        .route("/audit/{id}", get(audit::one))
        .route("/kinds", get(kinds::list))
        .route("/sources", get(sources::list))
        .route("/sources/{id}/check", post(health::check_sandbox))
        .route("/sources/{id}/tools", get(tools::list))
        .route("/source-settings", get(sources::settings))
        .route("/events", get(events))
        .route("/lock", get(lock::status))
        .route("/console/link", post(access::link).route_layer(key_only.clone()))
        // These take away.
        .route("/revoke", post(grants::revoke))
        .route("/pause", post(pause::pause))
        .route("/sources/{id}/disable", post(sources::disable))
        .route("/key/rotate", post(keys::rotate).route_layer(key_only))
        .route("/console/session", delete(access::sign_out))
        .route("/unlock", delete(lock::lock))
        // These require `Presence` themselves, if the request does more than look or take away.
        .route("/pending", get(approvals::pending))
        .route("/pending/{id}", get(approvals::card).post(approvals::decide_one))
        .route("/decisions", post(approvals::decide))
        .route("/exposure/{id}", post(catalog::expose))
        .route("/agents/revoke", post(agents::revoke))
        .route("/agents/{id}/subset", put(agents::edit))
        // These take the proof itself, but for the first passphrase and the challenge.
        .route("/unlock", post(lock::unlock))
        .route("/passphrase/{how}", post(lock::choose_passphrase))
        .route("/passkeys", post(lock::add_passkey))
        .route("/passkeys/challenge", post(lock::challenge))
}

#[derive(Deserialize)]
struct EventsQuery {
    console: Option<u8>,
}

/// Every agent's notices, and each audit event as it is written.
async fn events(
    services: AppState,
    access: OwnerAuth,
    QueryParams(query): QueryParams<EventsQuery>,
) -> Response {
    // `None` marks the end of either part, which ends the whole.
    let ending = |part| sse::notices(part).map(Some).chain(stream::iter([None]));
    let both = stream::select(ending(&services.notices), ending(&services.audit.feed));
    // The stream holds this for as long as it is read.
    let presence = (query.console == Some(1)).then(|| services.consoles.subscribe());
    let notices = both.scan(presence, |_, notice| std::future::ready(notice));
    let ended = select(Box::pin(services.stopped()), Box::pin(access.ended(services)));
    sse::respond(notices.take_until(ended))
}
