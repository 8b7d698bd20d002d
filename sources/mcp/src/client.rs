//! The worker's MCP session with a stdio server. When the session ends, the worker exits.

use std::{
    process,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use plexus_kit::{format::truncate_words, prelude::*};
use plexus_protocol::limits::LISTING_DEADLINE;
use rmcp::{
    Peer, RoleClient, ServiceError,
    model::{CancelledNotificationParam, CustomResult, ServerResult},
    service::PeerRequestOptions,
};
use tokio::{
    runtime::{Builder, Handle},
    sync::SetOnce,
    time::{sleep, timeout},
};

use crate::{
    last_listing::LastListing,
    listing::ServerTools,
    messages::STOP,
    read_only,
    server::{
        McpCallError::{self, Cancelled, Oversized, Refused, Stopped},
        McpServer, client_config, custom, fetch_tools,
    },
    transport::{LineTransport, OVERSIZED, TransportEvents},
};

/// After a cancellation, a server that does not answer a ping in this time counts as hung. It is
/// short enough for the worker to log why it exits before the gateway kills it.
const PING_TIMEOUT: Duration = Duration::from_secs(1);
/// Gives waiting calls time to send their replies before the worker exits.
const EXIT_DELAY: Duration = Duration::from_millis(200);
/// The least time between two listings that the server's notifications trigger.
const RELIST_INTERVAL: Duration = Duration::from_millis(250);

pub struct McpClient {
    launcher: Arc<dyn Launcher>,
    runtime: Handle,
    peer: SetOnce<Peer<RoleClient>>,
    /// Only the first failure is reported, and none once the worker is closing.
    is_closing: AtomicBool,
    /// Set once the server has exited: the cause, and what it printed.
    exit_report: SetOnce<String>,
    last_listing: LastListing,
}

impl McpClient {
    /// Returns at once: a server may take longer to start than the gateway waits for a worker.
    pub fn start(launcher: Arc<dyn Launcher>) -> Result<Arc<Self>, Failure> {
        let runtime = Builder::new_current_thread().enable_time().build();
        let runtime = runtime.map_err(|_| internal("The worker cannot make a runtime."))?;
        let this = Arc::new(Self {
            launcher,
            runtime: runtime.handle().clone(),
            peer: SetOnce::new(),
            is_closing: AtomicBool::new(false),
            exit_report: SetOnce::new(),
            last_listing: LastListing::default(),
        });
        let session_owner = this.clone();
        thread::spawn(move || {
            runtime.block_on(async {
                session_owner.clone().run_session().await;
                // Waiting calls still need this runtime's clock.
                std::future::pending::<()>().await;
            });
        });
        Ok(this)
    }

    async fn run_session(self: Arc<Self>) {
        let lines = LineTransport::open(self.launcher.clone(), Arc::new(self.clone()));
        // A little less than the gateway waits, so that the gateway gets what the server printed.
        let limit = LISTING_DEADLINE - 2 * PING_TIMEOUT;
        let session = match timeout(limit, rmcp::serve_client(client_config(), lines)).await {
            Ok(Ok(session)) => session,
            Ok(Err(cause)) => {
                return self.fail(&format!(
                    "failed its handshake ({})",
                    truncate_words(&cause.to_string(), 200)
                ));
            }
            Err(_) => return self.fail("did not answer the MCP handshake in time"),
        };
        let _ = self.peer.set(session.peer().clone());
        loop {
            // A failure is reported when the gateway requests its own listing.
            let _ = self.fetch(&Cancel::default()).await;
            sleep(RELIST_INTERVAL).await;
            self.last_listing.change_announced().await;
        }
    }

    async fn fetch(self: &Arc<Self>, cancel: &Cancel) -> Result<ServerTools, McpCallError> {
        fetch_tools(&self.last_listing, |params| self.request("tools/list", params, cancel)).await
    }

    async fn request(
        self: &Arc<Self>,
        method: &str,
        params: Value,
        cancel: &Cancel,
    ) -> Result<Value, McpCallError> {
        let peer = self.unless_stopped(self.peer.wait(), cancel).await?;
        let sent =
            peer.send_cancellable_request(custom(method, params), PeerRequestOptions::no_options());
        let sent = self.unless_stopped(sent, cancel).await?.map_err(|_| Stopped)?;
        let id = sent.id.clone();
        match self.unless_stopped(sent.await_response(), cancel).await {
            Ok(Ok(ServerResult::CustomResult(CustomResult(result)))) => Ok(result),
            Ok(Err(ServiceError::McpError(error))) if error.code == OVERSIZED => Err(Oversized),
            Ok(Err(ServiceError::McpError(error))) => Err(Refused(error.message.into())),
            Ok(_) => Err(Stopped),
            Err(Cancelled) => {
                let ping = async {
                    let _ = peer
                        .notify_cancelled(CancelledNotificationParam::new(Some(id), None))
                        .await;
                    peer.send_request(custom("ping", json!({}))).await
                };
                if timeout(PING_TIMEOUT, ping).await.is_err() {
                    self.fail("hung: it answered neither a call nor a ping");
                }
                Err(Cancelled)
            }
            Err(error) => Err(error),
        }
    }

    async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = T>,
        cancel: &Cancel,
    ) -> Result<T, McpCallError> {
        let (sender, cancelled) = tokio::sync::oneshot::channel();
        let _guard = cancel.on_cancel(move || _ = sender.send(()));
        tokio::select! {
            // A reply that arrived before the server exited still counts.
            biased;
            done = work => Ok(done),
            _ = self.exit_report.wait() => Err(Stopped),
            _ = cancelled => Err(Cancelled),
        }
    }

    fn stop(&self) -> String {
        match self.launcher.perform(STOP, &Json(Vec::new()), &Cancel::default()) {
            Ok(message) => String::from_utf8_lossy(&message.0).into_owned(),
            // The server was never started.
            Err(failure) => failure.message,
        }
    }
}

impl TransportEvents for Arc<McpClient> {
    fn tools_changed(&self) {
        self.last_listing.announce_change();
    }

    fn fail(&self, cause: &str) {
        let message = format!("The MCP server {cause}.");
        if self.is_closing.swap(true, Relaxed) {
            return;
        }
        let this = self.clone();
        thread::spawn(move || {
            let message = format!("{message} {}", this.stop());
            eprintln!("{message}");
            let _ = this.exit_report.set(message);
            thread::sleep(EXIT_DELAY);
            process::exit(1);
        });
    }
}

impl McpServer for Arc<McpClient> {
    fn list(&self, cancel: &Cancel) -> Result<ServerTools, McpCallError> {
        self.runtime.block_on(self.fetch(cancel))
    }

    fn last_listing(&self) -> &LastListing {
        &self.last_listing
    }

    fn call_tool(
        &self,
        params: Value,
        _: &str,
        _: bool,
        cancel: &Cancel,
    ) -> Result<Value, McpCallError> {
        read_only::advise(self.runtime.block_on(self.request("tools/call", params, cancel)))
    }

    fn condition(&self) -> Condition {
        self.last_listing.digest().map_or(Condition::Normal, Condition::ToolsVersion)
    }

    fn exit_report(&self) -> String {
        self.runtime.block_on(self.exit_report.wait()).clone()
    }

    fn exit(&self, cause: &str) {
        self.fail(cause);
    }

    fn close(&self) {
        self.is_closing.store(true, Relaxed);
        self.stop();
    }
}
