//! Headings, sections, appending, daily notes and snippets. Input: note ¦ heading ¦ new text.

use plexus_markdown::{
    append::append,
    daily::DailySettings,
    documents::searchable_text,
    headings,
    lines::{lines, split_end},
};

use crate::find_snippet::Snippet;

pub fn check(bytes: &[u8]) {
    let Some([note, heading, content]) = super::texts(bytes) else { return };
    let outline = |note: &str| Vec::from_iter(headings::of(note).into_iter().map(|it| it.name));
    let names = outline(note);
    for respelled in super::with_each_line_end(note) {
        assert_eq!(outline(&respelled), names, "{respelled:?}");
    }
    if let Ok(section) = headings::section(note, heading) {
        assert!(note.get(section).is_some_and(|text| !text.is_empty()));
    }
    for found in headings::of(note).iter().take(4) {
        // A name that starts with `^` may be a block's too.
        let name = headings::unique_name(note, found.start).filter(|name| !name.contains('^'));
        if let Some(name) = name {
            assert_eq!(headings::section(note, &name).unwrap().start, found.start, "{name:?}");
        }
    }

    if let Ok(appended) = append(note, content, Some(heading).filter(|it| !it.is_empty()), true) {
        let after = &appended.text;
        let same = note.bytes().zip(after.bytes()).take_while(|(old, new)| old == new).count();
        assert!(after.as_bytes().ends_with(&note.as_bytes()[same..]), "no insertion: {after:?}");
        let texts = |text| lines(text).map(|line| split_end(line).0);
        assert!(super::is_subsequence(texts(note), texts(after)), "a line changed: {after:?}");
        assert!(super::is_subsequence(texts(content), texts(after)), "text is lost: {after:?}");
        let is_kept = super::is_subsequence(names.iter(), outline(after).iter());
        assert!(is_kept, "a heading is lost: {after:?}");
    }
    if let Ok(once) = append(note, "a", Some(heading), true) {
        let twice = append(&once.text, "b", Some(heading), true);
        assert!(twice.is_ok_and(|it| !it.added_heading), "the heading is not found: {once:?}");
    }

    let when = "2026-03-06T14:30[UTC]".parse().unwrap();
    let settings = DailySettings { format: Some(heading.into()), ..DailySettings::default() };
    assert!(settings.note_path(&when).ends_with(".md"));
    assert!(note.contains("{{") || settings.fill_template(note, &when) == note);
    settings.fill_template(note, &when);

    assert_eq!(lines(&searchable_text("a.canvas", note)).count(), lines(note).count());
    let snippet = Snippet::of(note, Some(content.len() * 7), 40);
    assert!(note[snippet.start..].starts_with(snippet.text) && snippet.text.chars().count() <= 40);
}
