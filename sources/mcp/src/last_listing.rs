//! What a server last listed, and whether a read may still rely on that.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::listing::ServerTools;

/// A server need not announce a change, so this is how long one can go unnoticed by reads.
const LIFE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct LastListing {
    state: Mutex<ListingState>,
    announced: Notify,
}

#[derive(Default)]
struct ListingState {
    digest: Option<String>,
    fingerprints: BTreeMap<String, String>,
    requested_at: Option<Instant>,
    /// By the wall clock, since the other stops while the machine sleeps.
    stored_at: Option<SystemTime>,
    /// A listing that was requested before this may be out of date.
    doubted_at: Option<Instant>,
}

impl LastListing {
    pub fn store(&self, listing: &ServerTools, requested_at: Instant) {
        let mut state = self.state.lock();
        if state.requested_at <= Some(requested_at) {
            let tools = listing.tools.iter();
            state.fingerprints =
                tools.map(|(name, tool)| (name.clone(), tool.fingerprint.clone())).collect();
            (state.digest, state.requested_at) = (Some(listing.digest()), Some(requested_at));
            state.stored_at = Some(SystemTime::now());
        }
    }

    pub fn digest(&self) -> Option<String> {
        self.state.lock().digest.clone()
    }

    /// Whether the tool had this fingerprint in a recent listing, and nothing has cast doubt on that.
    pub fn confirms(&self, tool: &str, fingerprint: &str, now: SystemTime) -> bool {
        let state = self.state.lock();
        state.requested_at > state.doubted_at
            && state.stored_at.is_some_and(|at| (at..at + LIFE).contains(&now))
            && state.fingerprints.get(tool).is_some_and(|listed| listed == fingerprint)
    }

    /// The next call lists the tools again.
    pub fn doubt(&self) {
        self.state.lock().doubted_at = Some(Instant::now());
    }

    /// The server says that its tools have changed.
    pub fn announce_change(&self) {
        self.doubt();
        self.announced.notify_one();
    }

    pub async fn change_announced(&self) {
        self.announced.notified().await;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_listing_counts_until_it_is_old_or_a_change_is_announced_after_its_request() {
        let mut listing = ServerTools::default();
        let tool = json!({ "name": "a", "inputSchema": { "type": "object" } });
        listing.add(json!({ "tools": [tool] })).unwrap();
        let (last, pin, at) =
            (LastListing::default(), &listing.tools["a"].fingerprint, Instant::now());
        let now = SystemTime::now;
        assert!(!last.confirms("a", pin, now()));
        last.store(&listing, at);
        last.store(&ServerTools::default(), at - Duration::from_millis(1));
        assert!(last.confirms("a", pin, now()) && !last.confirms("a", "other", now()));
        assert!(!last.confirms("a", pin, now() + LIFE) && !last.confirms("a", pin, now() - LIFE));
        last.announce_change();
        last.store(&listing, at);
        assert!(!last.confirms("a", pin, now()));
    }
}
