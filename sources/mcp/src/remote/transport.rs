//! An rmcp transport for one session over Streamable HTTP. rmcp's own would repeat a request in a
//! new session, and its types drop what they do not know. This one sends each message once.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use plexus_kit::prelude::*;
use plexus_protocol::limits::APP_DEADLINE;
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::Transport,
};
use tokio::sync::{mpsc, oneshot};
use ureq::http::{HeaderMap, HeaderValue, Method};

use super::{
    endpoint::{Endpoint, OLD_TRANSPORT, SESSION_HEADER},
    error::{RemoteError, failed},
    events,
    http::HttpReply,
    socket::Limit,
};
use crate::last_listing::LastListing;
use crate::transport::{FloodLimit, LINE_BYTES, parse_json, server_message};

pub const CALL_TOOL: &str = "tools/call";
const INITIALIZE: &str = "initialize";
/// For a message that the server only has to accept.
const NOTIFY_TIME: Duration = Duration::from_secs(10);
const END_TIME: Duration = Duration::from_secs(1);
/// On one stream in one period. Each is answered on a connection of its own.
const SERVER_REQUESTS: usize = 32;
const SERVER_REQUEST_PERIOD: Duration = Duration::from_secs(10);
/// The server's own stream is opened anew after this, since a dead connection is silent too.
const LISTEN_TIME: Duration = Duration::from_mins(10);
const LISTEN_DELAY: Duration = Duration::from_secs(30);
/// Before a stream is resumed, unless the server names a time.
const RESUME_DELAY: Duration = Duration::from_secs(1);
const LEAST_RESUME_DELAY: Duration = Duration::from_millis(100);
/// A stream that ends this often in a row with no new event has been given up by its server.
const IDLE_RESUMES: u32 = 30;

pub struct HttpTransport {
    session: Arc<HttpSession>,
    incoming: mpsc::Receiver<ServerJsonRpcMessage>,
}

pub struct HttpSession {
    endpoint: Arc<Endpoint>,
    id: OnceLock<HeaderValue>,
    version: OnceLock<HeaderValue>,
    received: mpsc::Sender<ServerJsonRpcMessage>,
    /// What ends each request that is under way, by its id as JSON.
    open: Mutex<HashMap<String, Cancel>>,
    listing: Arc<LastListing>,
    /// Set once rmcp has dropped the transport.
    closed: Cancel,
}

/// What has come so far in answer to one request.
#[derive(Default)]
struct Progress {
    flood: FloodLimit,
    server_requests: Vec<Instant>,
    last_event: Option<HeaderValue>,
    resume_delay: Option<Duration>,
}

impl HttpTransport {
    pub fn new(endpoint: Arc<Endpoint>, listing: Arc<LastListing>) -> (Self, Arc<HttpSession>) {
        // Room for all of one stream, since rmcp reads none of the handshake's until it has ended.
        let (received, incoming) = mpsc::channel(SERVER_REQUESTS + 1);
        let (id, version, open, closed) = Default::default();
        let session =
            Arc::new(HttpSession { endpoint, id, version, received, open, listing, closed });
        (Self { session: session.clone(), incoming }, session)
    }
}

impl Transport<RoleClient> for HttpTransport {
    type Error = RemoteError;

    /// For a request it resolves once the answer has come, so that a failure reaches its caller.
    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), RemoteError>> + Send + 'static {
        let (session, message, (done, result)) =
            (self.session.clone(), json!(message), oneshot::channel());
        let is_request = message.get("id").and(message.get("method")).is_some();
        let limit = Limit::of(if is_request { APP_DEADLINE } else { NOTIFY_TIME });
        let key = is_request.then(|| message["id"].to_string());
        session.open.lock().extend(key.clone().map(|key| (key, limit.cancel.clone())));
        let abandoned = CancelOnDrop(limit.cancel.clone());
        let _ = thread::Builder::new().spawn(move || {
            let exchanged = session.exchange(&message, is_request, &limit);
            key.map(|key| session.open.lock().remove(&key));
            let _ = done.send(exchanged.as_ref().map(drop).map_err(RemoteError::clone));
            exchanged.into_iter().for_each(|reply| session.endpoint.http.reuse(reply));
        });
        async move {
            let result = result.await.unwrap_or_else(|_| Err(failed("could not be asked")));
            abandoned.disarm();
            result
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> Result<(), RemoteError> {
        Ok(())
    }
}

impl Drop for HttpTransport {
    fn drop(&mut self) {
        self.session.closed.set();
    }
}

struct CancelOnDrop(Cancel);

impl CancelOnDrop {
    fn disarm(mut self) {
        self.0 = Cancel::default();
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.set();
    }
}

impl HttpSession {
    /// Stops waiting for the answer to this request, and closes its connection.
    pub fn abandon(&self, id: &RequestId) {
        let cancel = self.open.lock().get(&json!(id).to_string()).cloned();
        cancel.inspect(Cancel::set);
    }

    /// Reads what the server sends outside any request, until the session ends. Nothing depends on
    /// it, since each call lists the tools anyway.
    pub fn listen(&self) {
        loop {
            let limit = Limit { cancel: self.closed.clone(), ..Limit::of(LISTEN_TIME) };
            let heard = self.endpoint.send((Method::GET, self.headers(), &[]), false, &limit);
            let heard = heard.and_then(|mut reply| {
                self.read_events(&Value::Null, &mut reply, &mut Progress::default())
            });
            let is_refused = matches!(
                heard,
                Err(RemoteError::Failed(_)
                    | RemoteError::Oversized
                    | RemoteError::Status(_)
                    | RemoteError::SessionLost(_))
            );
            if is_refused || self.closed.sleep(LISTEN_DELAY).is_err() {
                return;
            }
        }
    }

    /// Tells the server that it can forget the session.
    pub fn end(&self) {
        if self.id.get().is_some() {
            let request = (Method::DELETE, self.headers(), &[][..]);
            let _ = self.endpoint.send(request, true, &Limit::of(END_TIME));
        }
    }

    fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        headers.extend(self.id.get().map(|id| (SESSION_HEADER, id.clone())));
        self.version.get().map(|version| headers.insert("mcp-protocol-version", version.clone()));
        headers
    }

    fn exchange(
        &self,
        message: &Value,
        is_request: bool,
        limit: &Limit,
    ) -> Result<HttpReply, RemoteError> {
        let (body, method) = (message.to_string(), &message["method"]);
        let request = (Method::POST, self.headers(), body.as_bytes());
        let mut reply = match self.endpoint.send(request, method != CALL_TOOL, limit) {
            Err(error) if method == INITIALIZE => {
                Err(self.endpoint.explain_refused_handshake(error))
            }
            sent => sent,
        }?;
        if let Some(id) = reply.headers.get(SESSION_HEADER).filter(|_| method == INITIALIZE) {
            let _ = self.id.set(id.clone());
        }
        if is_request {
            reply = self.read_answer(message, reply, limit)?;
        }
        Ok(reply)
    }

    fn read_answer(
        &self,
        request: &Value,
        mut reply: HttpReply,
        limit: &Limit,
    ) -> Result<HttpReply, RemoteError> {
        let (mut progress, mut idle_resumes) = (Progress::default(), 0);
        match &*reply.media_type() {
            events::MEDIA_TYPE => {}
            "application/json" => {
                let body = reply.bytes(LINE_BYTES)?.ok_or(RemoteError::Oversized)?;
                let is_answer = self.take(request, &body, &mut progress)?;
                return is_answer
                    .then_some(reply)
                    .ok_or(failed("answered with JSON that is no answer"));
            }
            "text/html" => return Err(failed("answered with a web page, so its URL may be wrong")),
            _ => return Err(failed("answered with neither JSON nor a stream of events")),
        }
        loop {
            let before = progress.last_event.clone();
            match self.read_events(request, &mut reply, &mut progress) {
                Err(RemoteError::Disconnected) => {}
                result => return result.map(|()| reply),
            }
            idle_resumes = if progress.last_event == before { idle_resumes + 1 } else { 0 };
            // A server that numbers its events may close the stream, and gives the rest to a GET.
            let last = progress.last_event.clone().filter(|_| idle_resumes < IDLE_RESUMES);
            let mut headers = self.headers();
            headers.insert("last-event-id", last.ok_or(RemoteError::Disconnected)?);
            let delay = progress.resume_delay.unwrap_or(RESUME_DELAY);
            let delay = delay.clamp(LEAST_RESUME_DELAY, APP_DEADLINE);
            limit.cancel.sleep(delay).map_err(|_| RemoteError::TimedOut)?;
            reply = self.resume(headers, limit).map_err(|_| RemoteError::Disconnected)?;
        }
    }

    /// The request has been sent, so the caller must not take a failure here for a refusal of it.
    fn resume(&self, headers: HeaderMap, limit: &Limit) -> Result<HttpReply, RemoteError> {
        let get = || self.endpoint.send((Method::GET, headers.clone(), &[]), true, limit);
        match (get(), &self.endpoint.login) {
            (Err(RemoteError::Unauthorized { token: Some(token), .. }), Some(login)) => {
                login.renew(&token).and_then(|_| get())
            }
            (result, _) => result,
        }
    }

    fn read_events(
        &self,
        request: &Value,
        reply: &mut HttpReply,
        progress: &mut Progress,
    ) -> Result<(), RemoteError> {
        loop {
            let event = events::next(&mut reply.body)?.ok_or(RemoteError::Disconnected)?;
            let id = event.id.and_then(|id| HeaderValue::try_from(id).ok());
            progress.last_event = id.or(progress.last_event.take());
            progress.resume_delay = event.retry.or(progress.resume_delay);
            let has_data = !event.data.trim_ascii().is_empty();
            match &*event.name {
                "endpoint" => return Err(failed(OLD_TRANSPORT)),
                "" | "message" if has_data && self.take(request, &event.data, progress)? => {
                    return Ok(());
                }
                _ if progress.flood.is_passed_by(event.bytes) => return Err(flooded()),
                _ => {}
            }
        }
    }

    /// Passes a message on to rmcp. Returns whether it answers the request.
    fn take(
        &self,
        request: &Value,
        json: &[u8],
        progress: &mut Progress,
    ) -> Result<bool, RemoteError> {
        let malformed = |_| failed("sent a malformed message");
        let mut message = parse_json(json).map_err(malformed)?;
        let is_answer = message.get("method").is_none()
            && request.get("id").is_some_and(|id| message["id"] == *id);
        if message["method"] == "notifications/tools/list_changed" {
            self.listing.announce_change();
        }
        if !is_answer {
            // Among these is any answer to another request, which has a stream of its own.
            if message["id"].is_null() || message["method"].is_null() {
                return Ok(false);
            }
            progress.server_requests.retain(|at| at.elapsed() < SERVER_REQUEST_PERIOD);
            progress.server_requests.push(Instant::now());
            if progress.server_requests.len() > SERVER_REQUESTS {
                return Err(flooded());
            }
        }
        self.endpoint.login.iter().for_each(|login| login.mask(&mut message));
        let is_handshake = request["method"] == INITIALIZE;
        if let Some(version) =
            message["result"]["protocolVersion"].as_str().filter(|_| is_handshake)
        {
            let _ = HeaderValue::try_from(version).map(|version| self.version.set(version));
        }
        let message = server_message(message, !is_handshake).map_err(malformed)?;
        self.received.blocking_send(message).map_err(|_| RemoteError::Disconnected)?;
        Ok(is_answer)
    }
}

fn flooded() -> RemoteError {
    failed("flooded its answer with other messages")
}
