//! Keys by name, and the events that a US keyboard sends for them.

use serde_json::{Value, json};

const ALT: u8 = 1;
const CONTROL: u8 = 2;
const META: u8 = 4;
const SHIFT: u8 = 8;

/// Each with its Windows key code. `Insert` is left out: it serves only to copy and paste.
const NAMED: [(&str, u32); 13] = [
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Escape", 27),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("Delete", 46),
];
const BEFORE_F1: u32 = 111;

const SHIFTED_DIGITS: &str = ")!@#$%^&*(";
/// The plain character, the shifted one, and the key's two codes.
const PUNCTUATION: [(char, char, &str, u32); 11] = [
    (';', ':', "Semicolon", 186),
    ('=', '+', "Equal", 187),
    (',', '<', "Comma", 188),
    ('-', '_', "Minus", 189),
    ('.', '>', "Period", 190),
    ('/', '?', "Slash", 191),
    ('`', '~', "Backquote", 192),
    ('[', '{', "BracketLeft", 219),
    ('\\', '|', "Backslash", 220),
    (']', '}', "BracketRight", 221),
    ('\'', '"', "Quote", 222),
];

/// One key, with the modifiers that are held for it.
#[derive(Debug, PartialEq, Eq)]
pub struct KeyStroke {
    key: String,
    code: String,
    key_code: u32,
    modifiers: u8,
}

/// Each message ends a sentence whose subject is the field.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error(
        "must be one character, `Space`, `F1` to `F12` or one of {}, after any of `Control+`, \
         `Alt+`, `Shift+` and `Meta+`",
        NAMED.map(|(name, _)| format!("`{name}`")).join(", ")
    )]
    Unknown,
    #[error("would use the owner's clipboard, which agents may neither read nor change")]
    Clipboard,
}

impl KeyStroke {
    /// `Enter`, `a`, `Control+Shift+ArrowLeft`, `Control++`.
    pub fn parse(chord: &str) -> Result<Self, KeyError> {
        let (mut name, mut modifiers) = (chord, 0);
        while let Some((held, rest)) = name.split_once('+').filter(|(held, _)| !held.is_empty()) {
            modifiers |= modifier(held).ok_or(KeyError::Unknown)?;
            name = rest;
        }
        let mut characters = name.chars();
        let mut stroke = match (characters.next(), characters.next()) {
            (Some(only), None) if !only.is_control() => Self::of(as_held(only, modifiers)),
            _ => Self::named(name).ok_or(KeyError::Unknown)?,
        };
        stroke.modifiers |= modifiers;
        if stroke.uses_clipboard() { Err(KeyError::Clipboard) } else { Ok(stroke) }
    }

    /// The stroke that types a character.
    pub fn of(character: char) -> Self {
        let upper = character.to_ascii_uppercase();
        let digit = SHIFTED_DIGITS.chars().zip('0'..='9').find(|(sign, _)| *sign == character);
        let sign = PUNCTUATION.iter().find(|row| row.0 == character || row.1 == character);
        let (code, key_code, is_shifted) = match (upper, digit, sign) {
            (' ', ..) => ("Space".into(), 32, false),
            ('A'..='Z', ..) => (format!("Key{upper}"), upper.into(), character == upper),
            ('0'..='9', ..) => (format!("Digit{upper}"), upper.into(), false),
            (_, Some((_, digit)), _) => (format!("Digit{digit}"), digit.into(), true),
            (.., Some(&(plain, _, code, key_code))) => (code.into(), key_code, character != plain),
            _ => (String::new(), 0, false),
        };
        let modifiers = if is_shifted { SHIFT } else { 0 };
        Self { key: character.into(), code, key_code, modifiers }
    }

    pub fn backspace() -> Self {
        Self::plain(NAMED[0])
    }

    pub fn fixed(name: &'static str) -> Self {
        Self::parse(name).expect("the code names only keys that exist")
    }

    pub fn is_enter(&self) -> bool {
        self.key == "Enter"
    }

    pub fn is_space(&self) -> bool {
        self.key == " "
    }

    fn plain((name, key_code): (&str, u32)) -> Self {
        Self { key: name.into(), code: name.into(), key_code, modifiers: 0 }
    }

    fn named(name: &str) -> Option<Self> {
        if name.eq_ignore_ascii_case("Space") {
            return Some(Self::of(' '));
        }
        let functions = (1..=12).map(|n| Self::plain((&format!("F{n}"), BEFORE_F1 + n)));
        let mut all = NAMED.into_iter().map(Self::plain).chain(functions);
        all.find(|stroke| stroke.key.eq_ignore_ascii_case(name))
    }

    fn uses_clipboard(&self) -> bool {
        match self.code.as_str() {
            "KeyC" | "KeyV" | "KeyX" => self.modifiers & (CONTROL | META) != 0,
            "Delete" => self.modifiers == SHIFT,
            _ => false,
        }
    }

    pub fn down(&self) -> Value {
        let text = match self.key.as_str() {
            _ if self.modifiers & !SHIFT != 0 => "",
            "Enter" => "\r",
            key if key.chars().count() == 1 => key,
            _ => "",
        };
        let mut event = self.event(if text.is_empty() { "rawKeyDown" } else { "keyDown" });
        event["text"] = text.into();
        event["commands"] = json!(self.command().as_slice());
        event
    }

    pub fn up(&self) -> Value {
        self.event("keyUp")
    }

    fn event(&self, kind: &str) -> Value {
        json!({
            "type": kind, "key": self.key, "code": self.code,
            "windowsVirtualKeyCode": self.key_code, "modifiers": self.modifiers,
        })
    }

    /// On macOS these come from the menu bar, which a key sent to the page never reaches.
    fn command(&self) -> Option<&'static str> {
        let is_shortcut = matches!(self.modifiers & !SHIFT, CONTROL | META);
        match (self.code.as_str(), self.modifiers & SHIFT != 0) {
            ("KeyA", false) if is_shortcut => Some("selectAll"),
            ("KeyZ", false) if is_shortcut => Some("undo"),
            ("KeyZ", true) if is_shortcut => Some("redo"),
            _ => None,
        }
    }
}

fn modifier(name: &str) -> Option<u8> {
    match name.to_ascii_lowercase().as_str() {
        "alt" | "option" => Some(ALT),
        "control" | "ctrl" => Some(CONTROL),
        "meta" | "command" | "cmd" => Some(META),
        "shift" => Some(SHIFT),
        _ => None,
    }
}

/// In a chord only `Shift` decides the case, so `Control+A` is `Control+a`.
fn as_held(character: char, modifiers: u8) -> char {
    if modifiers == 0 {
        return character;
    }
    if modifiers & SHIFT == 0 {
        return character.to_ascii_lowercase();
    }
    let signs = PUNCTUATION.iter().map(|row| (row.0, row.1));
    let mut pairs = ('0'..='9').zip(SHIFTED_DIGITS.chars()).chain(signs);
    pairs.find(|pair| pair.0 == character).map_or(character.to_ascii_uppercase(), |pair| pair.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chord_becomes_the_event_of_a_real_keyboard() {
        for (chord, expected) in [
            ("enter", json!(["Enter", "Enter", 13, 0, "\r", []])),
            ("Shift+Tab", json!(["Tab", "Tab", 9, 8, "", []])),
            ("Space", json!([" ", "Space", 32, 0, " ", []])),
            ("F12", json!(["F12", "F12", 123, 0, "", []])),
            ("V", json!(["V", "KeyV", 86, 8, "V", []])),
            (".", json!([".", "Period", 190, 0, ".", []])),
            ("+", json!(["+", "Equal", 187, 8, "+", []])),
            ("Shift+1", json!(["!", "Digit1", 49, 8, "!", []])),
            ("é", json!(["é", "", 0, 0, "é", []])),
            ("Ctrl++", json!(["+", "Equal", 187, 10, "", []])),
            ("Control+A", json!(["a", "KeyA", 65, 2, "", ["selectAll"]])),
            ("Meta+Shift+z", json!(["Z", "KeyZ", 90, 12, "", ["redo"]])),
        ] {
            let event = KeyStroke::parse(chord).unwrap().down();
            let parts = ["key", "code", "windowsVirtualKeyCode", "modifiers", "text", "commands"];
            assert_eq!(json!(parts.map(|part| &event[part])), expected, "{chord}");
        }
    }

    #[test]
    fn the_clipboard_and_unknown_keys_are_refused() {
        for chord in ["Control+v", "cmd+V", "Ctrl+Shift+v", "Meta+c", "Ctrl+x", "Shift+Delete"] {
            assert_eq!(KeyStroke::parse(chord), Err(KeyError::Clipboard), "{chord}");
        }
        for chord in ["", "Shift+Insert", "Paste", "ab", "Control+", "a+b", "F13", "\u{16}"] {
            assert_eq!(KeyStroke::parse(chord), Err(KeyError::Unknown), "{chord}");
        }
    }
}
