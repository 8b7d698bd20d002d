//! Shortens JSON and keeps its shape: long texts and lists lose their ends, and short values stay.

use plexus_protocol::json_size::{size_within, text_within};
use serde_json::{Map, Value};

/// An object with more members is cut as a list is, since it is a map and no record.
const RECORD_MEMBERS: usize = 32;

/// Something that was cut off, and where it belongs.
pub struct Section {
    pub heading: String,
    pub text: String,
}

#[derive(Default)]
pub struct Removed {
    pub sections: Vec<Section>,
    pub has_members: bool,
}

/// `at` is the value's JSON pointer. The result may still be over `room`, as with a huge key.
pub fn shorten(value: &mut Value, room: usize, at: &str, removed: &mut Removed) {
    if size_within(value, room).is_some() {
        return;
    }
    let inner = room.saturating_sub(2);
    match value {
        Value::String(text) => {
            let rest = text.split_off(text_within(text, inner).len());
            removed.add(format!("More of the text at {at}"), rest);
        }
        Value::Array(items) => shorten_list(items, inner, at, removed),
        Value::Object(members) => shorten_object(members, inner, at, removed),
        _ => {}
    }
}

fn shorten_list(items: &mut Vec<Value>, room: usize, at: &str, removed: &mut Removed) {
    let kept = count_within(items.iter(), room).max(1).min(items.len());
    let lines = items.drain(kept..).map(|item| format!("{item}\n")).collect();
    items.shrink_to_fit();
    if let [only] = items.as_mut_slice() {
        shorten(only, room, &format!("{at}/0"), removed);
    }
    removed.add(format!("More items of the list at {at}, one on each line"), lines);
}

fn shorten_object(members: &mut Map<String, Value>, room: usize, at: &str, removed: &mut Removed) {
    let mut lines = String::new();
    if members.len() > RECORD_MEMBERS {
        let kept = count_within(members.iter(), room).max(1);
        let mut all = std::mem::take(members).into_iter();
        members.extend(all.by_ref().take(kept));
        lines.extend(all.map(|(key, value)| format!("{}:{value}\n", Value::from(key))));
        removed.has_members |= !lines.is_empty();
    }
    let size = |value: &Value| size_within(value, room).unwrap_or(room);
    let keys: usize = members.keys().map(|key| size_within(key, room).unwrap_or(room) + 2).sum();
    let share = share(members.values().map(size).collect(), room.saturating_sub(keys));
    for (key, value) in members {
        let key = key.replace('~', "~0").replace('/', "~1");
        shorten(value, share, &format!("{at}/{key}"), removed);
    }
    let at = if at.is_empty() { "the top" } else { at };
    removed.add(format!("More members of the object at {at}, one on each line"), lines);
}

/// The most that each value may take, so that small ones stay whole and the others share the rest.
fn share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (index, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index);
        if *size > share {
            return share;
        }
        room -= size;
    }
    sizes.last().copied().unwrap_or(0)
}

fn count_within(items: impl Iterator<Item = impl serde::Serialize>, mut room: usize) -> usize {
    let sizes = items.map_while(|item| {
        room = room.checked_sub(size_within(&item, room)? + 1)?;
        Some(())
    });
    sizes.count()
}

impl Removed {
    pub fn add(&mut self, heading: String, text: String) {
        self.sections.extend((!text.is_empty()).then_some(Section { heading, text }));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shortened(mut value: Value, room: usize) -> (Value, Vec<(String, String)>) {
        let mut removed = Removed::default();
        shorten(&mut value, room, "", &mut removed);
        assert!(value.to_string().len() <= room, "{value}");
        (value, removed.sections.into_iter().map(|it| (it.heading, it.text)).collect())
    }

    #[test]
    fn short_values_stay_and_long_ones_share_the_room() {
        let (out, err) = ("out\n".repeat(100), "\"".repeat(500));
        let (head, rest) = shortened(json!({ "out": out, "a/b": err, "ok": true, "id": "7" }), 200);
        assert_eq!((&head["ok"], &head["id"]), (&json!(true), &json!("7")));
        assert_eq!(format!("{}{}", head["out"].as_str().unwrap(), rest[0].1), out);
        assert_eq!(format!("{}{}", head["a/b"].as_str().unwrap(), rest[1].1), err);
        assert_eq!(rest[1].0, "More of the text at /a~1b");
        assert!(head.to_string().len() > 190);
    }

    #[test]
    fn a_list_keeps_whole_items_unless_its_first_is_too_large() {
        let (head, rest) = shortened(json!({ "hits": [[1, 2], [3, 4], [5, 6]] }), 25);
        assert_eq!((head, &*rest[0].1), (json!({ "hits": [[1, 2], [3, 4]] }), "[5,6]\n"));
        let (head, rest) = shortened(json!(["aaaa bbbb", "c"]), 10);
        assert_eq!((head, &*rest[0].1, &*rest[1].1), (json!(["aaaa "]), "bbbb", "\"c\"\n"));
    }

    #[test]
    fn a_large_map_loses_its_last_members() {
        let map: Map<_, _> = (0..100).map(|n| (format!("k{n}"), json!(n))).collect();
        let (head, rest) = shortened(map.into(), 100);
        assert_eq!(head.as_object().unwrap().len() + rest[0].1.lines().count(), 100);
        assert!(rest[0].1.ends_with("\"k99\":99\n"));
    }
}
