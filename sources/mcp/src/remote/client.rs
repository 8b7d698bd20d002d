//! The worker's sessions with a remote server, and the only place that repeats an MCP request.

use std::{
    sync::Arc,
    thread,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use plexus_kit::{format::truncate_words, prelude::*};
use plexus_protocol::sign_in::{SignInReply, SignInStep};
use rmcp::{
    RoleClient, ServiceError,
    model::{CancelledNotificationParam, ClientConfig, CustomResult, RequestId, ServerResult},
    service::{ClientInitializeError, PeerRequestOptions, RunningService},
    transport::DynamicTransportError,
};
use tokio::{
    runtime::{Builder, Handle},
    sync::{Mutex as AsyncMutex, Notify},
    task::spawn_blocking,
    time::{sleep, timeout},
};

use super::{
    endpoint::Endpoint,
    error::{RemoteError, failed},
    messages::RemoteConfig,
    oauth::{self, login::Login},
    plan::REMOTE,
    transport::{CALL_TOOL, HttpSession, HttpTransport},
};
use crate::{
    last_listing::LastListing,
    listing::ServerTools,
    server::{McpCallError, McpServer, client_config, custom, fetch_tools},
};

/// Less than the gateway waits, so that its caller is told the cause.
const LISTING_TIME: Duration = Duration::from_secs(30);
/// How soon a server that failed is tried again. The wait doubles up to the longest.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// A server that asks for a sign-in seldom stops by itself.
const LONGEST_SIGN_IN_RETRY: Duration = Duration::from_mins(10);
/// Also the least time between two listings that the server's notifications trigger.
const RELIST_DELAY: Duration = Duration::from_secs(1);
/// How often one request may have its token renewed, and how often its session replaced.
const RECOVERIES: u32 = 2;

pub struct RemoteClient {
    endpoint: Arc<Endpoint>,
    client_id: Option<String>,
    runtime: Handle,
    session: Mutex<Option<Arc<Session>>>,
    /// Held during a handshake, so that calls which arrive together share one.
    connecting: AsyncMutex<()>,
    last_listing: Arc<LastListing>,
    /// Until a listing succeeds.
    problem: Mutex<Option<RemoteError>>,
    has_failed: Notify,
}

struct Session {
    service: RunningService<RoleClient, ClientConfig>,
    http: Arc<HttpSession>,
}

/// Dropped before its answer has come, it cancels the request.
struct OpenRequest {
    session: Arc<Session>,
    id: Option<RequestId>,
}

impl RemoteClient {
    /// `None` if the worker's settings are those of a program.
    pub fn start(
        init: &SourceInit,
        launcher: Arc<dyn Launcher>,
    ) -> Option<Result<Arc<Self>, Failure>> {
        let config = RemoteConfig::deserialize(init.config.get(REMOTE)?).ok()?;
        let parts = Endpoint::new(&config, launcher)
            .zip(Builder::new_current_thread().enable_time().build().ok());
        let Some((endpoint, runtime)) = parts else {
            return Some(Err(internal("The worker cannot make an HTTP client.")));
        };
        let this = Arc::new(Self {
            endpoint: Arc::new(endpoint),
            client_id: config.client_id,
            runtime: runtime.handle().clone(),
            session: Mutex::default(),
            connecting: AsyncMutex::default(),
            last_listing: Arc::default(),
            problem: Mutex::default(),
            has_failed: Notify::new(),
        });
        let watcher = this.clone();
        if !config.is_signing_in {
            thread::spawn(move || runtime.block_on(watcher.watch()));
        }
        Some(Ok(this))
    }

    /// Lists the tools when the server says that they changed, and after a failure until it recovers.
    async fn watch(&self) {
        let mut delay = FIRST_RETRY;
        // Most workers start for a call, which lists the tools itself.
        sleep(FIRST_RETRY).await;
        if self.last_listing.digest().is_none() && self.problem.lock().is_none() {
            let _ = self.fetch().await;
        }
        loop {
            let problem = self.problem.lock().clone();
            let wait = match problem {
                Some(RemoteError::Busy(_, asked)) => asked.max(delay.min(LONGEST_RETRY)),
                Some(RemoteError::NeedsSignIn(_)) => delay,
                Some(_) => delay.min(LONGEST_RETRY),
                None => {
                    delay = FIRST_RETRY;
                    tokio::select! {
                        () = self.has_failed.notified() => continue,
                        () = self.last_listing.change_announced() => RELIST_DELAY,
                    }
                }
            };
            sleep(wait).await;
            delay = (delay * 2).min(LONGEST_SIGN_IN_RETRY);
            let _ = self.fetch().await;
        }
    }

    async fn fetch(&self) -> Result<ServerTools, McpCallError> {
        let listing = fetch_tools(&self.last_listing, |params| {
            self.request("tools/list", params, true, None)
        });
        let listing = timeout(LISTING_TIME, listing).await.unwrap_or_else(|_| {
            self.report(&RemoteError::TimedOut);
            Err(McpCallError::Remote { cause: RemoteError::TimedOut.to_string(), was_sent: true })
        })?;
        *self.problem.lock() = None;
        Ok(listing)
    }

    fn report(&self, problem: &RemoteError) {
        *self.problem.lock() = Some(problem.clone());
        self.last_listing.doubt();
        self.has_failed.notify_one();
    }

    /// A request that may have reached the server is sent again only if it `may_repeat`. Even a 401
    /// or a 404 may come from behind the server, after a tool has begun.
    async fn request(
        &self,
        method: &str,
        params: Value,
        may_repeat: bool,
        pinned: Option<&str>,
    ) -> Result<Value, McpCallError> {
        let (mut renewals, mut new_sessions, is_call) = (0, 0, method == CALL_TOOL);
        let name = params["name"].as_str().unwrap_or_default();
        loop {
            // This or another request may have found the session lost, as after a new deployment.
            if let Some(pinned) = pinned
                && !self.last_listing.confirms(name, pinned, SystemTime::now())
                && !Box::pin(self.fetch()).await?.has(name, pinned)
            {
                return Err(McpCallError::Changed);
            }
            let (error, was_sent) = match self.attempt(method, params.clone()).await {
                Ok(answer) => {
                    self.with_login(move |login| login.note_accepted(is_call)).await;
                    return answer;
                }
                Err(failure) => failure,
            };
            let (error, is_mended) = match error {
                RemoteError::Unauthorized { token: Some(token), challenge } => {
                    renewals += 1;
                    let (refused, may_renew) = (token.clone(), renewals <= RECOVERIES);
                    let renew = move |login: &Login| Ok(may_renew && login.renew(&refused)?);
                    match self.with_login(renew).await {
                        Some(Ok(true)) => {
                            (RemoteError::Unauthorized { token: Some(token), challenge }, true)
                        }
                        Some(Err(error)) => (error, false),
                        _ => (RemoteError::NeedsSignIn(challenge), false),
                    }
                }
                RemoteError::SessionLost(_) => {
                    new_sessions += 1;
                    (error, new_sessions <= RECOVERIES)
                }
                _ => (error, false),
            };
            if is_mended && (may_repeat || !was_sent) {
                continue;
            }
            if let RemoteError::NeedsSignIn(challenge) = error.clone() {
                self.with_login(move |login| login.note_needed(challenge, is_call && was_sent))
                    .await;
            }
            // One tool's failure says little about the server.
            if !is_call || matches!(error, RemoteError::NeedsSignIn(_) | RemoteError::NotSent(_)) {
                self.report(&error);
            }
            return Err(match error {
                RemoteError::Oversized if is_call && was_sent => McpCallError::Oversized,
                _ => McpCallError::Remote { cause: error.to_string(), was_sent },
            });
        }
    }

    /// The inner result is the server's answer. With an error comes whether it may have the request.
    async fn attempt(
        &self,
        method: &str,
        params: Value,
    ) -> Result<Result<Value, McpCallError>, (RemoteError, bool)> {
        let session = self.session().await.map_err(|error| (error, false))?;
        let options = PeerRequestOptions::no_options();
        let answer = async {
            let sent =
                session.service.send_cancellable_request(custom(method, params), options).await?;
            let mut open = OpenRequest { session: session.clone(), id: Some(sent.id.clone()) };
            let answer = sent.await_response().await;
            open.id = None;
            answer
        };
        let result = match answer.await {
            Ok(ServerResult::CustomResult(CustomResult(result))) => return Ok(Ok(result)),
            Err(ServiceError::McpError(error)) => Ok(McpCallError::Refused(error.message.into())),
            Err(ServiceError::TransportSend(error)) => Err(remote_error(error)),
            _ => Err(failed("sent a malformed message")),
        };
        // Servers say in many ways that they have lost a session, or that it is another user's.
        let is_suspect = match &result {
            Err(RemoteError::SessionLost(_) | RemoteError::NeedsSignIn(_)) => true,
            Err(RemoteError::Status(status)) => method != CALL_TOOL && *status != 429,
            Ok(_) => method != CALL_TOOL,
            Err(_) => session.service.is_transport_closed(),
        };
        if is_suspect {
            self.last_listing.doubt();
            self.session.lock().take_if(|current| Arc::ptr_eq(current, &session));
        }
        result.map(Err).map_err(|error| {
            let was_sent = !matches!(error, RemoteError::NotSent(_));
            (error, was_sent)
        })
    }

    async fn session(&self) -> Result<Arc<Session>, RemoteError> {
        let _connecting = self.connecting.lock().await;
        if let Some(session) = self.session.lock().clone() {
            return Ok(session);
        }
        let (transport, http) =
            HttpTransport::new(self.endpoint.clone(), self.last_listing.clone());
        let service = rmcp::serve_client(client_config(), transport).await;
        let service = service.map_err(|error| match error {
            ClientInitializeError::TransportError { error, .. } => remote_error(error),
            ClientInitializeError::JsonRpcError(error) => {
                failed(format!("refused the MCP handshake with error {}", error.code.0))
            }
            _ => failed("failed the MCP handshake"),
        })?;
        let tools = service.peer_info().and_then(|info| info.capabilities.tools.clone());
        if tools.is_some_and(|tools| tools.list_changed == Some(true)) {
            let http = http.clone();
            thread::spawn(move || http.listen());
        }
        Ok(self.session.lock().insert(Arc::new(Session { service, http })).clone())
    }

    /// On a thread of its own, so that no cancellation can interrupt a refresh.
    async fn with_login<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Login) -> T + Send + 'static,
    ) -> Option<T> {
        let endpoint = self.endpoint.clone();
        spawn_blocking(move || endpoint.login.as_ref().map(work)).await.ok()?
    }

    fn run<T>(
        &self,
        work: impl Future<Output = Result<T, McpCallError>>,
        cancel: &Cancel,
    ) -> Result<T, McpCallError> {
        let (sender, cancelled) = tokio::sync::oneshot::channel();
        let _guard = cancel.on_cancel(move || _ = sender.send(()));
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                done = work => done,
                _ = cancelled => Err(McpCallError::Cancelled),
            }
        })
    }
}

impl McpServer for Arc<RemoteClient> {
    fn list(&self, cancel: &Cancel) -> Result<ServerTools, McpCallError> {
        self.run(self.fetch(), cancel)
    }

    fn last_listing(&self) -> &LastListing {
        &self.last_listing
    }

    fn call_tool(
        &self,
        params: Value,
        pinned: &str,
        has_effect: bool,
        cancel: &Cancel,
    ) -> Result<Value, McpCallError> {
        self.run(self.request(CALL_TOOL, params, !has_effect, Some(pinned)), cancel)
    }

    fn sign_in(&self, step: &SignInStep) -> Result<SignInReply, Failure> {
        let done = oauth::sign_in::step(&self.endpoint, self.client_id.as_deref(), step);
        done.map_err(|cause| unavailable(truncate_words(&cause, 1000)))
    }

    fn condition(&self) -> Condition {
        match &*self.problem.lock() {
            Some(problem) => Condition::Unavailable(format!("The MCP server {problem}.")),
            None => self.last_listing.digest().map_or(Condition::Normal, Condition::ToolsVersion),
        }
    }

    fn exit_report(&self) -> String {
        "The MCP server's worker has stopped.".into()
    }

    fn exit(&self, cause: &str) {
        eprintln!("The MCP server {cause}.");
        self.endpoint.login.iter().for_each(Login::close);
        std::process::exit(1);
    }

    fn close(&self) {
        self.endpoint.login.iter().for_each(Login::close);
        let session = self.session.lock().take();
        session.inspect(|session| session.http.end());
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        let (Some(id), session) = (self.id.take(), self.session.clone()) else { return };
        session.http.abandon(&id);
        tokio::spawn(async move {
            let cancelled = CancelledNotificationParam::new(Some(id), None);
            let _ = session.service.notify_cancelled(cancelled).await;
        });
    }
}

fn remote_error(error: DynamicTransportError) -> RemoteError {
    error.error.downcast().map_or(RemoteError::Disconnected, |own| *own)
}
