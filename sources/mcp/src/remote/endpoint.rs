//! The server's URL with the owner's headers and login, and what each status from it means.

use std::{sync::Arc, time::Duration};

use plexus_kit::prelude::*;
use plexus_protocol::server_url::ServerUrl;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};

use super::{
    error::{RemoteError, failed},
    events,
    http::{Http, HttpReply, HttpRequest},
    messages::RemoteConfig,
    oauth::{challenge_parameter, login::Login},
    socket::Limit,
};

pub const SESSION_HEADER: HeaderName = HeaderName::from_static("mcp-session-id");
pub const OLD_TRANSPORT: &str = "speaks only the old HTTP+SSE transport at this URL. Its address \
                                 for Streamable HTTP often ends in /mcp";
const LONGEST_WAIT: Duration = Duration::from_hours(1);
/// For the first event of a server that may have the old transport.
const PROBE_TIME: Duration = Duration::from_secs(3);

pub struct Endpoint {
    pub url: ServerUrl,
    pub http: Arc<Http>,
    /// `None` if the owner gives an `Authorization` header.
    pub login: Option<Login>,
    own_headers: HeaderMap,
}

impl Endpoint {
    pub fn new(config: &RemoteConfig, launcher: Arc<dyn Launcher>) -> Option<Self> {
        let header = |(name, value): &(String, String)| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
        };
        let http = Arc::new(Http::new(launcher.clone()));
        Some(Self {
            url: ServerUrl::parse(&config.url).ok()?,
            login: config.has_login.then(|| Login::new(OperationClient(launcher), http.clone())),
            http,
            own_headers: config.headers.iter().map(header).collect::<Option<_>>()?,
        })
    }

    /// Only a reply with a status of success is returned.
    pub fn send(
        &self,
        (method, headers, body): (Method, HeaderMap, &[u8]),
        may_repeat: bool,
        limit: &Limit,
    ) -> Result<HttpReply, RemoteError> {
        let token = self.login.as_ref().map(Login::access_token).transpose()?.flatten();
        let has_session = headers.contains_key(SESSION_HEADER);
        let mut request = self.request(method, body, may_repeat);
        request.headers.extend(headers);
        let bearer = token.iter().flat_map(|it| HeaderValue::try_from(format!("Bearer {it}")));
        request.headers.extend(bearer.map(|value| (header::AUTHORIZATION, value)));
        let reply = self.http.send(&request, limit)?;
        let (status, challenge) = (reply.status, reply.challenge());
        let wait = reply.header(header::RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
        let lacks_scope =
            || challenge_parameter(&challenge, "error").as_deref() == Some("insufficient_scope");
        Err(match (status.as_u16(), wait.map(Duration::from_secs)) {
            (200..300, _) => return Ok(reply),
            (300..400, _) => self.redirect(&reply),
            (401, _) if token.is_none() && self.takes_sign_in(&challenge) => {
                RemoteError::NeedsSignIn(challenge)
            }
            (401, _) => RemoteError::Unauthorized { token, challenge },
            (403, _) if self.login.is_some() && lacks_scope() => {
                RemoteError::NeedsSignIn(challenge)
            }
            // The specification says 404, and many servers say 400.
            (400 | 404, _) if has_session => RemoteError::SessionLost(status),
            (_, Some(wait)) => RemoteError::Busy(status, wait.min(LONGEST_WAIT)),
            _ => RemoteError::Status(status),
        })
    }

    /// With the owner's headers, and no token.
    pub fn request<'a>(
        &'a self,
        method: Method,
        body: &'a [u8],
        may_repeat: bool,
    ) -> HttpRequest<'a> {
        let mut headers = self.own_headers.clone();
        let accepted = HeaderValue::from_static("application/json, text/event-stream");
        headers.insert(header::ACCEPT, accepted);
        if !body.is_empty() {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        HttpRequest { url: &self.url, method, headers, body, may_repeat }
    }

    /// If the owner gave a key, a 401 that names no OAuth metadata is about that key.
    fn takes_sign_in(&self, challenge: &str) -> bool {
        let names_metadata = challenge_parameter(challenge, "resource_metadata").is_some();
        let has_key = !self.own_headers.is_empty() || !super::plan::keys_in(&self.url).is_empty();
        self.login.is_some() && (!has_key || names_metadata)
    }

    /// The new address is not quoted, since it may repeat a key.
    fn redirect(&self, reply: &HttpReply) -> RemoteError {
        let own = self.url.url();
        let place = match reply.header(header::LOCATION).and_then(|to| own.join(to).ok()) {
            Some(to) if to.host() != own.host() => "to another host",
            Some(to) if to.path() == format!("{}/", own.path()) => "to its path with a final `/`",
            Some(to) if format!("{}/", to.path()) == own.path() => "to its path with no final `/`",
            _ => "to another address",
        };
        failed(format!(
            "redirects {place} ({}). Plexus follows no redirect, so the owner must give the final URL",
            reply.status
        ))
    }

    /// Such a server refuses the handshake's POST, and answers a GET with an `endpoint` event.
    pub fn explain_refused_handshake(&self, error: RemoteError) -> RemoteError {
        use StatusCode as S;
        let is_old = || {
            let request = (Method::GET, HeaderMap::new(), &[][..]);
            let mut reply = self.send(request, true, &Limit::of(PROBE_TIME)).ok()?;
            let events = std::iter::from_fn(|| events::next(&mut reply.body).ok()?);
            Some(events.take(8).find(|event| !event.data.is_empty())?.name == "endpoint")
        };
        match error {
            RemoteError::Status(S::BAD_REQUEST | S::NOT_FOUND | S::METHOD_NOT_ALLOWED)
                if is_old() == Some(true) =>
            {
                failed(OLD_TRANSPORT)
            }
            error => error,
        }
    }
}
