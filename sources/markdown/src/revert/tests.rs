use proptest::prelude::*;

use super::revert;

#[test]
fn only_the_agents_part_is_taken_back() {
    for (old, new, current, expected) in [
        ("a\r\nb", "x\n", "x\n", "a\r\nb"),
        // Adjacent lines.
        ("a\n", "a\nX\n", "a\nX\nP\n", "a\nP\n"),
        ("a\n", "a\nX\n", "P\nX\n", "P\n"),
        ("a\nb\n", "a\nX\n", "P\nX\nQ\n", "P\nb\nQ\n"),
        ("a\nb\n", "a\n", "a\nP\n", "a\nb\nP\n"),
        ("", "X\n", "X\nP", "P"),
        // Repeated lines.
        ("a\n\nb\n", "a\n\nX\n\nb\n", "a\n\nX\nP\n\nb\n", "a\nP\n\nb\n"),
        ("a\n", "a\n\nX\n", "a\n\nP\n\nX\n", "a\n\nP\n"),
        // Already gone.
        ("a\nb\n", "a\nX\nb\n", "a\nb\nP\n", "a\nb\nP\n"),
        ("a\nb\nc\n", "a\nX\nb\nc\n", "a\nc\n", "a\nc\n"),
        ("a\n", "X\n", "a\nP\n", "a\nP\n"),
        ("a b\n", "a b\nX\n", "P b\n", "P b\n"),
        // Line ends.
        ("a\nb\n", "a\nX\n", "a\r\nX\r\n", "a\r\nb\r\n"),
        ("a", "a\nX\n", "a\nX\nP\n", "a\nP\n"),
        ("a\nb", "a\nb\nX\n", "P\nb\nX\n", "P\nb"),
        ("a\n", "a\nX\n", "a\nX", "a"),
        ("a\nb", "a\nX", "a\nX\nP", "a\nb\nP"),
        ("a\nb\r", "a\nX\n", "a\nX\n\nP\n", "a\nb\r\r\nP\n"),
        // Words.
        ("a b c\n", "X b c\n", "X b P\n", "a b P\n"),
        ("a b c\n", "a b X\n", "P b X\nQ\n", "P b c\nQ\n"),
        ("今日は晴れ", "明日は晴れ", "明日は雨", "今日は雨"),
        // Front matter.
        (
            "---\na: 1\n---\n",
            "---\na: 1\ntags: x\n---\n",
            "---\na: 1\ntags: x\np: 1\n---\n",
            "---\na: 1\np: 1\n---\n",
        ),
        ("a\n", "---\nx: 1\n---\na\n", "---\nx: 1\np: 1\n---\na\n", "---\np: 1\n---\na\n"),
        ("a\n", "---\nx: 1\n---\na\n", "---\nx: 1\n---\nP\na\n", "P\na\n"),
    ] {
        assert_eq!(revert(old, new, current).as_deref(), Some(expected), "{current:?}");
    }
}

#[test]
fn a_change_to_the_agents_part_is_a_conflict() {
    for (old, new, current) in [
        ("a\n", "a\nX Y\n", "a\nX P\n"),
        ("a\n", "a\nX\n", "a\nX P\n"),
        ("a\n", "a\nX\nY\n", "a\nX\nP\nY\n"),
        ("a b\n", "a X\n", "a X P\n"),
        ("2024-01-01\n", "2024-01-02\n", "2025-01-02\n"),
        ("", "---\ntags:\n  - x\n---\n", "---\ntags:\n  - x\n  - p\n---\n"),
        ("---\na: 1\n---\n", "---\na: 1\nx:\n  - x\n---\n", "---\na: 1\nx:\n  - x\n  - p\n---\n"),
        ("---\na: 1\nb: 1\n---\n", "---\nb: 1\n---\n", "---\nb: 1\na: 2\n---\n"),
    ] {
        assert_eq!(revert(old, new, current), None, "{current:?}");
    }
}

fn repetitive_lines(most: usize) -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec("(|- a|b c)\n", 0..most)
}

proptest! {
    #[test]
    fn nothing_that_the_person_typed_is_lost(
        old in prop::collection::vec("[ab \n]|\r\n", 0..20),
        agent in prop::collection::vec((0..20_usize, 0..3_usize, "[abX \n]{0,4}"), 1..4),
        person in prop::collection::vec((0..20_usize, 0..3_usize, "[ \n]?"), 1..4),
    ) {
        let splice = |parts: &mut Vec<String>, at: usize, length: usize, text: String| {
            parts.splice(at.min(parts.len())..(at + length).min(parts.len()), [text]);
        };
        let mut new = old.clone();
        agent.into_iter().for_each(|(at, length, text)| splice(&mut new, at, length, text));
        let mut current = new.clone();
        for (number, (at, length, gap)) in person.into_iter().enumerate() {
            splice(&mut current, at, length, format!("{gap}<{number}>{gap}"));
        }
        let current = current.concat();
        if let Some(merged) = revert(&old.concat(), &new.concat(), &current) {
            let typed = |text: &str| text.matches(char::is_numeric).collect::<String>();
            prop_assert_eq!(typed(&merged), typed(&current));
        }
    }

    /// A unique line parts the two edits, as a place among equal lines cannot be told otherwise.
    #[test]
    fn disjoint_edits_leave_the_persons_edit(
        around in prop::array::uniform4(repetitive_lines(6)),
        [removed, added, deleted, typed] in prop::array::uniform4(repetitive_lines(3)),
        agent_is_first: bool,
    ) {
        let [a, b, c, d] = around.map(|lines| lines.concat());
        let text = |agent: &str, person: &str| {
            let (first, second) = if agent_is_first { (agent, person) } else { (person, agent) };
            format!("{a}{first}{b}# Middle\n{c}{second}{d}")
        };
        let (removed, deleted) = (removed.concat(), deleted.concat());
        let (added, typed) = (added.concat() + "X\n", typed.concat() + "P\n");
        let (old, new) = (text(&removed, &deleted), text(&added, &deleted));
        let merged = revert(&old, &new, &text(&added, &typed));
        prop_assert_eq!(merged, Some(text(&removed, &typed)));
    }

    #[test]
    fn insertions_among_repeated_lines_come_apart(
        old in repetitive_lines(12),
        (agent, person) in (0..12_usize, 0..12_usize),
        (added, typed) in ("\n?X\n\n?", "\n?P\n\n?"),
    ) {
        let (agent, person) = (agent.min(old.len()), person.min(old.len()));
        let text = |added: &str, typed: &str| {
            let mut lines = old.clone();
            lines.push(String::new());
            lines[person].insert_str(0, typed);
            lines[agent].insert_str(0, added);
            lines.concat()
        };
        let merged = revert(&text("", ""), &text(&added, ""), &text(&added, &typed));
        prop_assert_eq!(merged, Some(text("", &typed)));
    }
}
