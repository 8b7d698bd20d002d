//! After a move each link leads to the same file. Input: note or canvas ¦ the new path of `f/a.md`.

use plexus_markdown::{
    lines::number_of_line,
    links::{FileNames, find_links, key_of, link_keys, retarget},
};
use plexus_protocol::path::RelativePath;

const MOVED: &str = "f/a.md";
const OTHERS: [&str; 4] = ["b.md", "g/b.md", "f/é (1).md", "i.png"];

pub fn check(bytes: &[u8]) {
    let Some([text, to]) = super::texts(bytes) else { return };
    let from = if text.starts_with('{') { "n.canvas" } else { "f/n.md" };
    let (before, keys) = (names(MOVED), link_keys(from, text));
    let links = find_links(from, text);
    for link in &links {
        assert!(!link.written(text).is_empty(), "{link:?}");
        assert_eq!(link.line, number_of_line(text, link.offset()));
        // A move looks only at the notes that have the key.
        let target = before.resolve(link, from);
        assert!(target.is_none_or(|it| keys.contains(&key_of(&it.path))), "{link:?} {keys:?}");
    }

    let to = RelativePath::parse(to).unwrap_or_default();
    if to.is_root() || OTHERS.contains(&to.as_str()) {
        return;
    }
    let expected = Vec::from_iter(links.iter().map(|link| {
        let target = before.resolve(link, from)?;
        Some(if target.path == MOVED { target.moved_to(to.to_string()) } else { target })
    }));
    let resolved = links.iter().cloned().zip(expected.clone());
    let resolved = Vec::from_iter(resolved.filter_map(|(link, target)| Some((link, target?))));
    let after = names(to.as_str());
    let Ok((new, count)) = retarget(text, from, &resolved, &after) else { return };
    assert!(count > 0 || new == text);
    let new_links = find_links(from, &new);
    assert_eq!(new_links.len(), links.len(), "{new:?}");
    for (link, target) in new_links.iter().zip(expected).filter(|(_, target)| target.is_some()) {
        assert_eq!(
            after.resolve(link, from).map(|it| it.path),
            target.map(|it| it.path),
            "{new:?}"
        );
    }
    let start = links.first().map_or(0, |link| link.offset());
    assert!(new.starts_with(&text[..start]), "{new:?}");
}

fn names(moved: &str) -> FileNames {
    let mut names = FileNames::default();
    OTHERS.iter().chain([&moved]).for_each(|path| names.insert(path));
    names
}
