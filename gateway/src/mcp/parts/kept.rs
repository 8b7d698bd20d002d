//! The rests of cut results, in memory only, and bounded in time and size.

use std::sync::Arc;

use parking_lot::Mutex;
use plexus_policy::{AccessTerms, CapabilityRef, Digest};
use plexus_protocol::{
    limits::{PARTS_BYTES, PARTS_BYTES_PER_AGENT, PARTS_LIFE},
    seen::Seen,
};
use tokio::time::Instant;

/// What a rest takes besides its texts, generously.
const ENTRY_BYTES: usize = 16 << 10;

pub struct CutResult {
    pub capability: CapabilityRef,
    pub terms: AccessTerms,
    /// Of the call.
    pub audit_id: Option<String>,
    /// From the second on.
    pub parts: Vec<Vec<String>>,
    /// The items that those hold.
    pub seen: Seen,
}

/// Oldest first.
pub struct KeptParts<T = CutResult>(Mutex<Vec<Entry<T>>>);

struct Entry<T> {
    pat: Digest,
    id: String,
    result: Arc<T>,
    bytes: usize,
    until: Instant,
}

impl CutResult {
    pub fn bytes(&self) -> usize {
        let names = self.seen.items.iter().flat_map(|item| item.title.iter().chain([&item.id]));
        let texts = self.parts.iter().flatten().chain(names);
        ENTRY_BYTES + texts.map(|text| text.len() + size_of::<String>()).sum::<usize>()
    }
}

impl<T> Default for KeptParts<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> KeptParts<T> {
    /// The agent that holds the most gives way, so that one cannot push out another's little.
    pub(super) fn keep(&self, pat: Digest, id: String, result: T, bytes: usize) {
        let mut all = self.0.lock();
        let until = Instant::now() + PARTS_LIFE;
        all.push(Entry { pat, id, result: result.into(), bytes, until });
        loop {
            let mut held = std::collections::BTreeMap::<Digest, usize>::new();
            all.iter().for_each(|entry| *held.entry(entry.pat).or_default() += entry.bytes);
            let total: usize = held.values().sum();
            match held.into_iter().max_by_key(|(_, bytes)| *bytes) {
                Some((pat, most)) if most > PARTS_BYTES_PER_AGENT || total > PARTS_BYTES => {
                    all.extract_if(.., |entry| entry.pat == pat).next();
                }
                _ => return,
            }
        }
    }

    pub(super) fn find(&self, pat: Digest, id: &str) -> Option<Arc<T>> {
        self.forget_expired();
        let all = self.0.lock();
        all.iter().find(|entry| entry.pat == pat && entry.id == id).map(|it| it.result.clone())
    }

    pub fn forget_expired(&self) {
        let now = Instant::now();
        self.0.lock().retain(|entry| now < entry.until);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_oldest_of_whoever_holds_the_most_goes_first_and_all_in_time() {
        let kept = KeptParts::default();
        let keep = |pat, id: &str, bytes| kept.keep(Digest::of(pat), id.into(), (), bytes);
        let has = |pat, id| kept.find(Digest::of(pat), id).is_some();
        keep("ada", "small", 1);
        ["1", "2", "3"].into_iter().for_each(|id| keep("bob", id, PARTS_BYTES_PER_AGENT / 2));
        assert_eq!([has("bob", "1"), has("bob", "2"), has("ada", "2")], [false, true, false]);
        keep("cy", "1", PARTS_BYTES / 4);
        keep("di", "1", PARTS_BYTES / 4);
        assert_eq!([has("bob", "2"), has("bob", "3"), has("ada", "small")], [false, true, true]);
        tokio::time::advance(PARTS_LIFE).await;
        assert!(!has("ada", "small"));
    }
}
