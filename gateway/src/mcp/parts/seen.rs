//! Which part of a cut read holds each item that the audit names. A source names an item by an id
//! that is a value in its output, or that ends in one, as a path ends in a name.

use std::collections::HashSet;

use plexus_policy::CapabilityRef;
use plexus_protocol::seen::{Seen, SeenItem};
use serde_json::{Value, value::RawValue};

use super::cut;
use crate::mcp::results::OutputFormat;

/// More than a tool result adds to an output.
const WRAPPING_BYTES: usize = 100;

/// If the output will be cut, moves the items that only its later parts hold out of `seen`, and
/// returns them. An item that cannot be found stays, so that the audit never names too little.
pub fn split_seen(
    seen: &mut Seen,
    capability: &CapabilityRef,
    output: &RawValue,
    limit: usize,
) -> Option<Seen> {
    // Most outputs need not be parsed.
    if output.get().len() + WRAPPING_BYTES <= limit {
        return None;
    }
    let mut first = OutputFormat::of(capability).result(output);
    let in_whole = values_in(first.structured_content.as_ref());
    cut(&mut first, capability, limit)?;
    let Some(head) = &first.structured_content else { return Some(Seen::default()) };
    let in_first = values_in(Some(head));
    let is_later = |item: &mut SeenItem| {
        forms(&item.id).find(|id| in_whole.contains(*id)).is_some_and(|id| !in_first.contains(id))
    };
    let unnamed = seen.count.saturating_sub(seen.items.len());
    let items: Vec<_> = seen.items.extract_if(.., is_later).collect();
    // Those that the source did not name come after all that it did.
    let count = if items.is_empty() { 0 } else { items.len() + unnamed };
    seen.count = seen.count.saturating_sub(count);
    Some(Seen { items, count })
}

/// Those of `later` that this part holds. The last part also counts all that have no name.
pub(super) fn in_part(later: &Seen, blocks: &[String], is_last: bool) -> Seen {
    let is_here = |item: &&SeenItem| {
        let mut quoted = forms(&item.id).map(|id| Value::from(id).to_string());
        quoted.any(|id| blocks.iter().any(|block| block.contains(&id)))
    };
    let items: Vec<_> = later.items.iter().filter(is_here).cloned().collect();
    let unnamed = if is_last { later.count - later.items.len() } else { 0 };
    Seen { count: items.len() + unnamed, items }
}

fn forms(id: &str) -> impl Iterator<Item = &str> {
    [id, id.trim_end_matches('/')].into_iter().chain(id.split_once('/').map(|(_, rest)| rest))
}

fn values_in(value: Option<&Value>) -> HashSet<String> {
    let (mut found, mut open) = (HashSet::new(), Vec::from_iter(value));
    while let Some(value) = open.pop() {
        match value {
            Value::String(text) => drop(found.insert(text.clone())),
            Value::Array(items) => open.extend(items),
            Value::Object(members) => open.extend(members.values()),
            _ => {}
        }
    }
    found
}
