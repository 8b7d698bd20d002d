//! A change of properties alters only what it names. Input: note ¦ key ¦ value ¦ tag.

use plexus_kit::exclude::tags;
use plexus_markdown::{
    front_matter,
    properties::{PropertyChanges, change, entry_text, located},
};
use serde_json::{Map, Value};

pub fn check(bytes: &[u8]) {
    let Some([note, key, value, tag]) = super::texts(bytes) else { return };
    let value = value.parse().unwrap_or_else(|_| Value::from(value));
    let set = Map::from_iter([(key.to_owned(), value)]);
    let none = || PropertyChanges { set: &set, remove: &[], add_tags: &[], remove_tags: &[] };
    let (empty, keys, tags) = (Map::new(), [key.to_owned()], [tag.to_owned()]);
    let is_tags = |key: &str| ["tag", "tags"].contains(&&*key.to_ascii_lowercase());

    if let Some(after) = changed(note, &none(), |it| it == key) {
        assert!(entry_text(&after, key).is_some());
    }
    // Every value can be written, as long as nothing else is in the way.
    assert_eq!(change("", &none()).is_ok(), none().check().is_ok());
    let removal = PropertyChanges { set: &empty, remove: &keys, ..none() };
    if let Some(after) = changed(note, &removal, |it| it == key) {
        assert_eq!(entry_text(&after, key), None);
    }
    changed(note, &PropertyChanges { set: &empty, remove_tags: &tags, ..none() }, is_tags);
    let tagging = PropertyChanges { set: &empty, add_tags: &tags, ..none() };
    if let Some(own) = changed(note, &tagging, is_tags).as_deref().and_then(tags::of) {
        // Exclusions read tags with a parser of their own.
        let name = plexus_kit::fold::fold_case(tag.trim().trim_start_matches('#'));
        assert!(own.iter().any(|own| tags::is_any_of(own, &[&name])), "{own:?}");
    }
}

fn changed(
    note: &str,
    changes: &PropertyChanges,
    is_named: impl Fn(&str) -> bool,
) -> Option<String> {
    let after = change(note, changes).ok()?;
    assert_eq!(after[front_matter::body(&after)..], note[front_matter::body(note)..], "{after:?}");
    let others = |text| {
        let all = located(text).unwrap().into_iter().map(|(_, key, value)| (key, value));
        Vec::from_iter(all.filter(|(key, _)| !is_named(key)))
    };
    assert_eq!(others(&after), others(note), "{after:?}");
    assert_eq!(change(&after, changes).ok().as_ref(), Some(&after), "twice is not once");
    Some(after)
}
