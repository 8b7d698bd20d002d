//! Brings a `notifications/cancelled` to the request that it names, which is on another connection.

use rmcp::model::RequestId;
use tokio::sync::broadcast::{Sender, error::RecvError};

use crate::credential::Digest;

const BACKLOG: usize = 1024;

/// One client of one agent. Request ids mean something only within it.
#[derive(Clone, Copy, PartialEq)]
pub struct Scope {
    pub pat: Digest,
    pub session: Digest,
}

pub struct Cancellations(Sender<(Scope, Digest)>);

impl Default for Cancellations {
    fn default() -> Self {
        Self(Sender::new(BACKLOG))
    }
}

impl Cancellations {
    pub fn cancel(&self, scope: Scope, id: &RequestId) {
        // An error only means that no request is open.
        let _ = self.0.send((scope, digest(id)));
    }

    /// Never resolves for a request that has no scope.
    pub(super) async fn of(&self, scope: Option<Scope>, id: &RequestId) {
        if let Some(scope) = scope {
            let mut heard = self.0.subscribe();
            loop {
                match heard.recv().await {
                    Ok(named) if named == (scope, digest(id)) => return,
                    Err(RecvError::Closed) => break,
                    _ => {}
                }
            }
        }
        std::future::pending().await
    }
}

/// An id may be of any size.
fn digest(id: &RequestId) -> Digest {
    Digest::of(serde_json::json!(id).to_string())
}
