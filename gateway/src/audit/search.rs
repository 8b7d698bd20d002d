//! Searching events for words that the owner types.

use serde::Deserialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

/// Times, types and the names of members are left out, since every event has them.
const SEARCHED: [&str; 17] = [
    "/input",
    "/detail/seen",
    "/detail/source",
    "/detail/summary",
    "/detail/purpose",
    "/detail/message",
    "/detail/reason",
    "/detail/changed",
    "/detail/site",
    "/detail/origin",
    "/detail/what",
    "/detail/files",
    "/detail/name",
    "/detail/capabilities",
    "/detail/settings",
    "/capabilityId",
    "/agentId",
];

/// Every word must be in some text of the event, in any case and Unicode form.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "String")]
pub struct Search(Vec<String>);

impl From<String> for Search {
    fn from(typed: String) -> Self {
        Self(fold(&typed).split_whitespace().map(String::from).collect())
    }
}

impl Search {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `event` is a row's JSON text.
    pub fn matches(&self, event: &str) -> bool {
        if self.is_empty() {
            return true;
        }
        // Most rows lack a word altogether, and are not parsed.
        let whole = fold(event);
        let may_have =
            |word: &String| word.contains(may_be_escaped) || whole.contains(word.as_str());
        self.0.iter().all(may_have)
            && serde_json::from_str::<Value>(event).is_ok_and(|event| {
                let texts = || SEARCHED.iter().filter_map(|pointer| event.pointer(pointer));
                self.0.iter().all(|word| texts().any(|value| holds(value, word)))
            })
    }
}

/// By JSON. An accent after an escape such as `\n` would join its letter.
fn may_be_escaped(c: char) -> bool {
    matches!(c, '"' | '\\' | '\0'..' ' | '\u{300}'..='\u{36f}')
}

fn holds(value: &Value, word: &str) -> bool {
    match value {
        Value::String(text) => fold(text).contains(word),
        Value::Array(items) => items.iter().any(|item| holds(item, word)),
        Value::Object(members) => members.values().any(|member| holds(member, word)),
        _ => false,
    }
}

/// A sigma has another small form at the end of a word, where the typed part of one may end.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.to_lowercase().nfc().map(|c| if c == 'ς' { 'σ' } else { c }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn words_match_texts_in_any_case_and_form_and_never_the_names_of_members() {
        let input = json!({ "path": "Cafe\u{301}/MENU.md", "text": "ΚΟΣΜΟΣ\u{1b}", "query": r#"say "a\b""# });
        let event = json!({ "type": "invoke", "input": input }).to_string();
        let finds = |typed: &str| Search::from(typed.to_owned()).matches(&event);
        for typed in ["", " ", "ΚΟΣ", "ος\u{1b}", "CAF\u{c9}", "menu caf\u{e9}", r#""a\b""#] {
            assert!(finds(typed), "{typed}");
        }
        for typed in ["path", "invoke", "menu tea", "%", r#"\""#] {
            assert!(!finds(typed), "{typed}");
        }
    }
}
