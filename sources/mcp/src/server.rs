//! What the worker needs of a server, be it a program or at a URL.

use std::time::Instant;

use plexus_kit::prelude::*;
use plexus_protocol::sign_in::{SignInReply, SignInStep};
use rmcp::model::{ClientConfig, ClientRequest, CustomRequest, Implementation, ProtocolVersion};

use crate::{last_listing::LastListing, listing::ServerTools};

pub trait McpServer: Send + Sync {
    fn list(&self, cancel: &Cancel) -> Result<ServerTools, McpCallError>;

    fn last_listing(&self) -> &LastListing;

    /// A call that `has_effect` is sent at most once. A new session must list the tool as `pinned`.
    fn call_tool(
        &self,
        params: Value,
        pinned: &str,
        has_effect: bool,
        cancel: &Cancel,
    ) -> Result<Value, McpCallError>;

    fn sign_in(&self, _step: &SignInStep) -> Result<SignInReply, Failure> {
        Err(internal("A program has no sign-in."))
    }

    fn condition(&self) -> Condition;

    /// After [`McpCallError::Stopped`]. For the owner alone, since it may hold whatever the server
    /// printed.
    fn exit_report(&self) -> String;

    /// Ends the worker. `cause` ends the sentence "The MCP server …".
    fn exit(&self, cause: &str);

    fn close(&self);
}

pub enum McpCallError {
    Cancelled,
    Stopped,
    /// The tool is not as it was pinned, and was not called.
    Changed,
    /// Its answer was too large to keep.
    Oversized,
    /// The server's own error message.
    Refused(String),
    /// What was wrong with its answer, as a clause.
    Malformed(String),
    /// `cause` ends the sentence "The MCP server …", and agents may see it.
    Remote {
        cause: String,
        was_sent: bool,
    },
}

/// Every page of the server's tools. `request` sends `tools/list` with the parameters given.
pub async fn fetch_tools<F: Future<Output = Result<Value, McpCallError>>>(
    last: &LastListing,
    request: impl Fn(Value) -> F,
) -> Result<ServerTools, McpCallError> {
    let (mut listing, mut params, began) = (ServerTools::default(), json!({}), Instant::now());
    while let Some(cursor) = listing.add(request(params).await?).map_err(McpCallError::Malformed)? {
        params = json!({ "cursor": cursor });
    }
    last.store(&listing, began);
    Ok(listing)
}

pub fn client_config() -> ClientConfig {
    let us = Implementation::new("plexus", env!("CARGO_PKG_VERSION"));
    let mut client = ClientConfig::new(Default::default(), us);
    client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    client
}

pub fn custom(method: &str, params: Value) -> ClientRequest {
    ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)))
}
