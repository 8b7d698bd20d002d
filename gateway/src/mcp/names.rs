//! Tool names that every client accepts, made from ids.

use std::collections::HashMap;

use plexus_policy::{Catalog, Source, clip};
use plexus_protocol::limits::MCP_NAME_CHARS;
use sha2::{Digest, Sha256};

const SUFFIX_BYTES: usize = 4;
/// How much of an unknown tool's name is echoed and audited.
pub const NAME_CHARS: usize = 200;

/// A name for each id, in order. Ids whose names would be equal all get a hash suffix, so that neither
/// can take the calls meant for the other. Ids that still collide get no name.
pub fn assign(ids: &[&str]) -> Vec<Option<String>> {
    let mut names: Vec<_> = ids.iter().map(|id| sanitized(id)).collect();
    // The second round is for an id that spells out the suffixed name of another.
    for _ in 0..2 {
        let shared = shared(&names);
        for ((name, id), is_shared) in names.iter_mut().zip(ids).zip(shared) {
            if is_shared || name.len() > MCP_NAME_CHARS {
                *name = suffixed(id);
            }
        }
    }
    let shared = shared(&names);
    names.into_iter().zip(shared).map(|(name, is_shared)| (!is_shared).then_some(name)).collect()
}

/// The capability that a tool's name stands for, offered or not. If none does, the name itself.
pub fn id_of(catalog: &Catalog, name: &str) -> String {
    let mut ids = catalog.sources().flat_map(Source::capabilities).map(|it| it.id());
    ids.find(|id| sanitized(id) == name || suffixed(id) == name)
        .unwrap_or_else(|| clip(name, NAME_CHARS))
}

pub fn sanitized(id: &str) -> String {
    id.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

fn suffixed(id: &str) -> String {
    let mut name = sanitized(id);
    name.truncate(MCP_NAME_CHARS - 1 - 2 * SUFFIX_BYTES);
    format!("{name}_{}", hex::encode(&Sha256::digest(id)[..SUFFIX_BYTES]))
}

fn shared(names: &[String]) -> Vec<bool> {
    let mut uses = HashMap::<&str, usize>::with_capacity(names.len());
    names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
    names.iter().map(|name| uses[name.as_str()] > 1).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_ids_that_collide_or_are_too_long_get_a_suffix() {
        let long = format!("s.{}", "x".repeat(60));
        let mimic = suffixed("s.a.b").replacen('_', ".", 1);
        let ids = ["apple-mail.messages.list", "s.a.b", "s.a_b", &long, &mimic];
        let mut expected = ids.map(|id| Some(suffixed(id)));
        expected[0] = Some("apple-mail_messages_list".into());
        assert_eq!(assign(&ids), expected);
    }

    proptest! {
        #[test]
        fn names_are_distinct_short_and_plain(
            ids in prop::collection::btree_set("s\\.(x{50})?[a._/é]{1,3}", 0..30),
        ) {
            let ids: Vec<_> = ids.iter().map(String::as_str).collect();
            let names: BTreeSet<_> = assign(&ids).into_iter().flatten().collect();
            prop_assert_eq!(names.len(), ids.len());
            for name in names {
                prop_assert!(name.len() <= MCP_NAME_CHARS && sanitized(&name) == name);
            }
        }
    }
}
