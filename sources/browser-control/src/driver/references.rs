//! Which document a reference such as `bkt12` belongs to. Its letters stand for the document, and
//! its number for an element, which only the document's own isolated world can find.

use std::{
    collections::VecDeque,
    time::{SystemTime, UNIX_EPOCH},
};

use plexus_kit::prelude::*;

/// Without vowels, so that a prefix is neither a tag of HTML nor a word.
const LETTERS: &[u8; 20] = b"bcdfghjklmnpqrstvwxz";
/// The first number that takes three letters.
const FIRST: u64 = 20 * 20;
const STARTING_POINTS: u64 = 7000;
/// The references of an older document are stale.
const MAX_DOCUMENTS: usize = 2000;

pub struct ReferenceTable {
    next: u64,
    documents: VecDeque<ReferencedDocument>,
}

#[derive(Clone)]
pub struct ReferencedDocument {
    prefix: String,
    world: String,
    pub tab: String,
    pub frame: String,
}

impl Default for ReferenceTable {
    /// The clock keeps a worker from starting with the prefixes of the one that it replaces.
    fn default() -> Self {
        let seconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Self { next: FIRST + seconds % STARTING_POINTS, documents: VecDeque::new() }
    }
}

impl ReferenceTable {
    /// The prefix of the document that has this isolated world. No other document ever gets it.
    pub fn prefix_of(&mut self, world: &str, tab: &str, frame: &str) -> String {
        let known = self.documents.iter().rposition(|it| it.world == world);
        let document = known.and_then(|index| self.documents.remove(index)).unwrap_or_else(|| {
            self.next += 1;
            let prefix = spelled(self.next);
            ReferencedDocument { prefix, world: world.into(), tab: tab.into(), frame: frame.into() }
        });
        if self.documents.len() == MAX_DOCUMENTS {
            self.documents.pop_front();
        }
        self.documents.push_back(document.clone());
        document.prefix
    }

    pub fn document_of(&self, reference: &str) -> Result<ReferencedDocument, Failure> {
        let prefix = prefix_in(reference);
        let found = self.documents.iter().rfind(|it| it.prefix == prefix);
        found.cloned().ok_or_else(|| stale(reference))
    }
}

fn spelled(number: u64) -> String {
    let places = std::iter::successors(Some(number), |rest| Some(rest / 20).filter(|it| *it > 0));
    places.map(|rest| char::from(LETTERS[(rest % 20) as usize])).collect()
}

pub fn prefix_in(reference: &str) -> &str {
    reference.trim_end_matches(|c: char| c.is_ascii_digit())
}

pub fn is_reference(text: &str) -> bool {
    let prefix = prefix_in(text);
    (3..text.len()).contains(&prefix.len()) && prefix.bytes().all(|it| LETTERS.contains(&it))
}

pub fn stale(reference: &str) -> Failure {
    let message = format!(
        "The reference `{reference}` is stale: its page has gone. Nothing was done. \
         Take a new one from `page.snapshot`."
    );
    Failure::new(Reason::ChangedSinceRead, message)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn no_prefix_is_given_twice_and_a_document_in_use_keeps_its_own() {
        let mut table = ReferenceTable::default();
        let [kept, dropped] = ["kept", "dropped"].map(|world| table.prefix_of(world, "tab", world));
        let mut given = BTreeSet::from([kept.clone(), dropped.clone()]);
        for world in 0..10_000 {
            let prefix = table.prefix_of(&world.to_string(), "tab", "frame");
            assert!(is_reference(&format!("{prefix}1")) && given.insert(prefix));
            assert_eq!(table.prefix_of("kept", "tab", "kept"), kept);
        }
        assert_eq!(table.document_of(&format!("{kept}12")).ok().unwrap().frame, "kept");
        assert!(table.document_of(&format!("{dropped}12")).is_err());
    }

    #[test]
    fn a_css_selector_is_no_reference() {
        for css in ["h1", "td", "svg", "#bkt1", "bkt1 a", "table2", "bkt", "12345"] {
            assert!(!is_reference(css), "{css}");
        }
    }
}
