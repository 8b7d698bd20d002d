//! Characters that look like ASCII punctuation or like nothing. Apps put them into names and text,
//! and people and models type the plain ones.

use std::{borrow::Cow, collections::BTreeSet, sync::LazyLock};

use memchr::memmem::Finder;
use plexus_protocol::failure::Failure;
use unicode_normalization::UnicodeNormalization;

use crate::{failures::ambiguous, format::escape_controls};

/// All kana have the same first byte.
static WIDE_SPACE: LazyLock<Finder> = LazyLock::new(|| Finder::new("\u{3000}"));

/// The text with each look-alike in its plain form. Slashes and line ends stay as they are.
pub fn plain(text: &str) -> Cow<'_, str> {
    let (mut result, mut copied) = (String::new(), 0);
    for at in possible_starts(text.as_bytes()) {
        let Some(c) = text[at..].chars().next() else { break };
        if let Some(replacement) = plain_form(c) {
            result.push_str(&text[copied..at]);
            result.push_str(replacement);
            copied = at + c.len_utf8();
        }
    }
    if copied == 0 { text.into() } else { (result + &text[copied..]).into() }
}

/// Where a look-alike may start, judged by its first byte of UTF-8, so that other text is not decoded.
fn possible_starts(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let leads =
        memchr::memchr3_iter(0xc2, 0xe2, 0xef, bytes).chain(memchr::memchr_iter(0xca, bytes));
    let mut starts = Vec::from_iter(leads.chain(WIDE_SPACE.find_iter(bytes)));
    starts.sort_unstable();
    starts.into_iter()
}

/// `None` if the character is no look-alike.
pub fn plain_form(c: char) -> Option<&'static str> {
    Some(match c {
        '‘' | '’' | '‚' | '‛' | '′' | 'ʼ' | 'ʻ' | '´' | '＇' => "'",
        '“' | '”' | '„' | '‟' | '″' | '＂' => "\"",
        '\u{2010}'..='\u{2015}' | '−' | '－' => "-",
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => " ",
        '…' => "...",
        '：' | '∶' => ":",
        '！' => "!",
        '？' => "?",
        '，' => ",",
        '；' => ";",
        '（' => "(",
        '）' => ")",
        // The soft hyphen, spaces of no width, direction marks, and the selectors of an emoji's style.
        '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}' => "",
        '\u{200e}' | '\u{200f}' | '\u{fe0e}' | '\u{fe0f}' => "",
        _ => return None,
    })
}

/// For [`named`], where case counts.
pub fn composed(name: &str) -> String {
    name.nfc().collect()
}

/// The items whose name is `wanted`, compared in `form`, or else those whose name looks like it.
/// Look-alikes in several spellings are an error that lists them, so pass only what the agent may see.
pub fn named<T>(
    items: impl IntoIterator<Item = T>,
    name_of: impl Fn(&T) -> &str,
    wanted: &str,
    form: fn(&str) -> String,
) -> Result<Vec<T>, Failure> {
    let wanted = form(wanted);
    let wanted_plain = plain(&wanted);
    let alike = items.into_iter().filter(|item| plain(&form(name_of(item))) == wanted_plain);
    let (exact, others): (Vec<T>, Vec<T>) = alike.partition(|item| form(name_of(item)) == wanted);
    if !exact.is_empty() {
        return Ok(exact);
    }
    if others.windows(2).all(|pair| form(name_of(&pair[0])) == form(name_of(&pair[1]))) {
        return Ok(others);
    }
    let spellings = BTreeSet::from_iter(others.iter().map(name_of));
    Err(ambiguous("names look like that one. Give one exactly", spellings.into_iter().map(quoted)))
}

/// A name for a message, and the code points of its look-alikes, by which alone it may differ from
/// another.
pub fn quoted(name: &str) -> String {
    let text = escape_controls(name);
    let look_alikes = name.chars().filter(|&c| plain_form(c).is_some());
    let codes = Vec::from_iter(look_alikes.map(|c| format!("U+{:04X}", u32::from(c))));
    if codes.is_empty() {
        format!("`{text}`")
    } else {
        format!("`{text}` (with {})", codes.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use plexus_protocol::failure::Reason;

    use super::*;
    use crate::fold::fold_case;

    #[test]
    fn look_alikes_become_plain_and_all_else_stays() {
        for (text, expected) in [
            ("aren’t “so” – yet…", "aren't \"so\" - yet..."),
            ("Screenshot at 9.41.00\u{202f}AM.png", "Screenshot at 9.41.00 AM.png"),
            ("会議（一）\u{3000}メモ", "会議(一) メモ"),
            ("\u{200e}❤\u{fe0f}", "❤"),
            ("café／«ж»\r\n", "café／«ж»\r\n"),
        ] {
            assert_eq!(plain(text), expected);
        }
    }

    #[test]
    fn the_scan_skips_no_look_alike() {
        for c in '\0'..'\u{10000}' {
            let text = c.to_string();
            assert_eq!(plain(&text), plain_form(c).unwrap_or(&text), "{c:?}");
        }
    }

    #[test]
    fn the_exact_name_wins_and_two_look_alikes_are_listed() {
        let names = ["Ann’s", "Ann's", "Bo’s", "Bo’s", "Cy’s", "Cy‘s"];
        let find = |wanted, form| named(names, |name| name, wanted, form);
        assert_eq!(find("Ann's", composed).unwrap(), ["Ann's"]);
        assert_eq!(find("Bo's", composed).unwrap(), ["Bo’s", "Bo’s"]);
        assert_eq!(find("bo's", composed).unwrap(), [""; 0]);
        assert_eq!(find("ANN’S", fold_case).unwrap(), ["Ann’s"]);
        let failure = find("Cy's", composed).unwrap_err();
        assert_eq!(failure.reason, Reason::Ambiguous);
        assert!(failure.message.ends_with("`Cy‘s` (with U+2018), `Cy’s` (with U+2019)."));
    }
}
