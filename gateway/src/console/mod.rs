//! The gateway's side of the console: who is signed in, and telling an owner who is not looking.

mod desktop;
pub mod notifier;
pub mod passes;

use tokio::sync::watch;

/// Counts the consoles that are open.
#[derive(Default)]
pub struct Presence(watch::Sender<()>);

impl Presence {
    /// A console counts as open until this is dropped.
    pub fn enter(&self) -> impl Send + use<> {
        self.0.subscribe()
    }

    fn is_anyone_looking(&self) -> bool {
        !self.0.is_closed()
    }
}
