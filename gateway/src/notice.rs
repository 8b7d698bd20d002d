//! News for event streams and long polls. A notice never holds a credential.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::broadcast;

/// A listener that falls this far behind loses its stream, and reconnects.
const BACKLOG: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub audience: Audience,
    pub kind: &'static str,
    /// An object.
    pub data: Value,
}

/// Which agents hear a notice. The owner hears them all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Audience {
    OwnerOnly,
    Agent(String),
    EveryAgent,
    UsersOfSource(String),
}

#[derive(Clone)]
pub struct Notices(broadcast::Sender<Arc<Notice>>);

impl Notices {
    pub fn new() -> Self {
        Self(broadcast::Sender::new(BACKLOG))
    }

    pub fn send(&self, notice: Notice) {
        // An error only means that nobody listens.
        let _ = self.0.send(Arc::new(notice));
    }

    pub fn has_listeners(&self) -> bool {
        self.0.receiver_count() > 0
    }

    pub fn listen(&self) -> broadcast::Receiver<Arc<Notice>> {
        self.0.subscribe()
    }
}
