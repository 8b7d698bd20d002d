//! Replacing quoted text, and taking a change back. Input: three texts parted by ¦.

use plexus_kit::look_alike::{composed, plain};
use plexus_markdown::{
    lines::{lines, split_end, with_line_ends},
    replace::{replace, visit_surroundings},
    revert::revert,
};

pub fn check(bytes: &[u8]) {
    let Some([first, second, third]) = super::texts(bytes) else { return };
    check_replace(first, second, third);
    check_revert(first, second, third);
}

fn check_replace(text: &str, old: &str, new: &str) {
    let lf = |text| with_line_ends(text, "\n");
    let mut visited = 0;
    visit_surroundings(text, old, |_| visited += 1);
    let Ok((result, count)) = replace(text, old, new, true, usize::MAX) else {
        assert!(old.is_empty() || !lf(text).contains(&lf(old)), "exact text was not found");
        return;
    };
    assert_eq!(count, visited);
    assert!(count == 1 || replace(text, old, new, false, usize::MAX).is_err());
    if [text, old, new].iter().all(|it| it.is_ascii() && !it.contains('\r')) {
        assert_eq!(result, text.replace(old, new));
    }
    let seen = |text: &str| composed(&plain(&with_line_ends(text, "\n")));
    let (same, _) = replace(text, old, old, true, usize::MAX).unwrap();
    assert_eq!(seen(&same), seen(text), "replacing a text with itself changed the note");
}

fn check_revert(old: &str, new: &str, current: &str) {
    let Some(merged) = revert(old, new, current) else { return };
    // No character comes from nowhere, and none that only the person typed is lost.
    let is_known = |c: char| c == '\n' || [old, current].iter().any(|text| text.contains(c));
    assert!(merged.chars().all(|c| is_known(c) || new.contains(c)), "{merged:?}");
    let typed = current.chars().filter(|&c| !c.is_whitespace() && !new.contains(c));
    let typed = typed.filter(|&c| !old.contains(c));
    assert!(super::is_subsequence(typed, merged.chars()), "typing is lost: {merged:?}");
    // If the person only added lines after it all, the old lines come back.
    let texts = |text| lines(text).map(|line| split_end(line).0);
    let mark = "\u{1f58a}";
    if new.ends_with('\n') && ![old, new].iter().any(|it| it.contains(mark) || it.contains("---")) {
        let undone = revert(old, new, &format!("{new}{mark}\n")).unwrap();
        assert!(texts(&undone).eq(texts(old).chain([mark])), "{undone:?}");
    }
}
