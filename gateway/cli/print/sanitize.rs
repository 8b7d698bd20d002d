//! Makes text safe for a terminal. Everything that we print for people passes through here.

use std::fmt::Write;

use unicode_properties::{GeneralCategory, UnicodeEmoji, UnicodeGeneralCategory};

/// England, Scotland and Wales: the only emoji that are spelled with tag characters.
const TAGGED_FLAGS: [&str; 3] = [
    "🏴\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];

/// Escapes each character that could move the cursor, hide, or reorder its neighbours.
/// The result is one line.
pub fn line(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for (c, is_escaped) in classified(text) {
        if is_escaped {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// For a whole document, which keeps its line ends and tabs.
pub fn document(text: &str) -> String {
    let keep_tabs = |row: &str| row.split('\t').map(line).collect::<Vec<_>>().join("\t");
    text.replace("\r\n", "\n").split('\n').map(keep_tabs).collect::<Vec<_>>().join("\n")
}

/// For serialized JSON, which still parses to the same value.
pub fn json(serialized: &str) -> String {
    let mut shown = String::with_capacity(serialized.len());
    for (c, is_escaped) in classified(serialized) {
        // A raw line end can only lie between tokens.
        if c == '\n' || !is_escaped {
            shown.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _ = write!(shown, "\\u{unit:04x}");
        }
    }
    shown
}

/// Each character, and whether it must be escaped. `console/lib/invisible.js` has the same rules.
fn classified(text: &str) -> impl Iterator<Item = (char, bool)> {
    let mut flag_end = 0;
    text.char_indices().map(move |(at, c)| {
        let (before, rest) = text.split_at(at);
        if let Some(flag) = TAGGED_FLAGS.iter().find(|flag| c == '🏴' && rest.starts_with(*flag))
        {
            flag_end = at + flag.len();
        }
        (c, is_hidden(c) && at >= flag_end && !shapes_neighbour(before, c, rest.chars().nth(1)))
    })
}

/// Whether it is one joiner or variation selector in a place where that is ordinary spelling.
/// Elsewhere, or in a run, such characters could carry a hidden message.
fn shapes_neighbour(before: &str, c: char, next: Option<char>) -> bool {
    let Some(last) =
        before.chars().next_back().filter(|&last| last == '\u{fe0f}' || !is_hidden(last))
    else {
        return false;
    };
    let is_emoji = |c: char| !c.is_ascii() && c.is_emoji_char();
    let is_keycap = matches!(last, '0'..='9' | '#' | '*') && next == Some('\u{20e3}');
    // From Arabic to Sinhala, where joiners are part of words.
    let joins = matches!(last, '\u{600}'..='\u{dff}');
    let is_ideograph = matches!(last, '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}');
    match c {
        '\u{fe0e}' | '\u{fe0f}' => is_emoji(last) || is_keycap,
        '\u{200c}' => joins,
        '\u{200d}' => {
            let base = before.strip_suffix('\u{fe0f}').unwrap_or(before);
            joins || (base.ends_with(is_emoji) && next.is_some_and(is_emoji))
        }
        '\u{fe00}'..='\u{fe02}' | '\u{e0100}'..='\u{e011f}' => is_ideograph,
        _ => false,
    }
}

fn is_hidden(c: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator, Unassigned};
    if c.is_ascii() {
        return c.is_ascii_control();
    }
    let by_category = matches!(
        c.general_category(),
        Control | Format | LineSeparator | ParagraphSeparator | Unassigned
    );
    // Letters, marks and symbols that draw nothing: fillers, variation selectors, blank Braille.
    let blank = matches!(
        c,
        '\u{34f}'
            | '\u{115f}'..='\u{1160}'
            | '\u{17b4}'..='\u{17b5}'
            | '\u{180b}'..='\u{180f}'
            | '\u{2800}'
            | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}'
            | '\u{ffa0}'
            | '\u{e0100}'..='\u{e01ef}'
    );
    by_category || blank
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    const HOSTILE: &str = "\x1b[2J\r\n\x7f\u{9b}\u{202e}\u{2066}\u{200b}\u{2028}\u{3164}\u{e0041}";

    #[test]
    fn hidden_characters_are_spelled_out() {
        let spelled = r"\u{1b}[2J\r\n\u{7f}\u{9b}\u{202e}\u{2066}\u{200b}\u{2028}\u{3164}\u{e0041}";
        assert_eq!(line(HOSTILE), spelled);
    }

    #[test]
    fn ordinary_text_of_any_script_is_untouched() {
        let text = "Cafe\u{301} \"日本語\" שלום 🌱 a\\b";
        assert_eq!(line(text), text);
    }

    #[test]
    fn emoji_and_the_joiners_of_words_are_untouched() {
        for text in [
            "❤\u{fe0f} ☺\u{fe0e} 1\u{fe0f}\u{20e3} 👩🏽\u{200d}🌾 🏳\u{fe0f}\u{200d}🌈 🏃\u{200d}♀\u{fe0f}",
            "می\u{200c}خواهم क्\u{200d}ष 葛\u{e0100}",
            TAGGED_FLAGS[2],
        ] {
            assert_eq!((line(text), json(text)), (text.into(), text.into()));
        }
    }

    #[test]
    fn the_same_characters_are_spelled_out_where_they_shape_nothing() {
        for (text, shown) in [
            ("a\u{200d}b\u{200c}c\u{fe0f} 1\u{fe0f}", r"a\u{200d}b\u{200c}c\u{fe0f} 1\u{fe0f}"),
            ("❤\u{fe0f}\u{fe0f}\u{e0100}", "❤\u{fe0f}\\u{fe0f}\\u{e0100}"),
            ("🌱\u{200d}a", r"🌱\u{200d}a"),
            ("ی\u{200c}\u{200c}\u{202e}", "ی\u{200c}\\u{200c}\\u{202e}"),
            ("🏴\u{e0068}\u{e0069}\u{e007f}", r"🏴\u{e0068}\u{e0069}\u{e007f}"),
        ] {
            assert_eq!(line(text), shown);
        }
    }

    #[test]
    fn a_document_keeps_its_layout_but_no_lone_return() {
        assert_eq!(document("a\tb\r\nc\rd\n"), "a\tb\nc\\rd\n");
    }

    #[test]
    fn json_is_escaped_without_changing_its_value() {
        let value = serde_json::json!({HOSTILE: [HOSTILE]});
        let shown = json(&format!("{value:#}"));
        assert!(shown.chars().all(|c| c == '\n' || (' '..='~').contains(&c)), "{shown}");
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), value);
    }
}
