//! What the owner sees before a call runs.

use serde::{Deserialize, Serialize};

use crate::failure::Failure;

/// Every string may hold an agent's text, so whoever shows one must render it as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    /// One line: "Replace notes/plan.md". The audit keeps it, so it quotes no private input.
    pub summary: String,
    pub facts: Vec<Fact>,
    /// A unified diff.
    pub diff: Option<String>,
    /// A body to show as it is: a prompt, a script, a new note.
    pub text: Option<String>,
    /// What `text` is: "Prompt". It never holds an agent's words.
    #[serde(default)]
    pub text_label: Option<String>,
    pub warnings: Vec<String>,
    /// For a source with a record mode: whether the call will really launch.
    pub launches: Option<bool>,
    /// The capability's `password_input` is a password this time, and the preview leaves it out.
    #[serde(default)]
    pub masked: bool,
    /// No standing grant covers the call, and a warning says why.
    #[serde(default)]
    pub always_asks: bool,
    /// The origin that the call acts on, if the owner may allow that whole site for a while.
    #[serde(default)]
    pub site: Option<String>,
    #[serde(default)]
    pub picture: Option<Picture>,
}

/// Begins the warning about a call that will fail, unless the owner first adds what it names.
pub const CANNOT_RUN_YET: &str = "This cannot run as things stand";

impl Preview {
    pub fn cannot_run_yet(&self) -> bool {
        self.warnings.iter().any(|warning| warning.starts_with(CANNOT_RUN_YET))
    }

    /// Whether the call is known to send none of what its agent has read.
    pub fn carries_no_data(&self) -> bool {
        self.launches == Some(false)
    }
}

/// The page that a call acts on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Picture {
    pub jpeg_base64: String,
    /// Where the call's elements are. Whoever shows the picture draws them, so no page can fake one.
    pub marks: Vec<Mark>,
}

/// A box, in thousandths of the picture's width and height, from its top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub x: u16,
    pub y: u16,
    pub width: u16,
    pub height: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    pub label: String,
    pub value: String,
}

/// A preview, and a digest of the state that it was based on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PreviewOutcome {
    pub preview: Preview,
    pub fingerprint: Option<String>,
    /// Why the call would be refused. This is not returned as an error, because a request that
    /// already waits for the owner still needs the fingerprint.
    pub refusal: Option<Failure>,
    /// The agent may read what the refusal is about, so it is told at once.
    pub tells_agent: bool,
}

/// Two previews agree if their fingerprints do up to this. Only the source judges what follows it.
pub const FINGERPRINT_DETAIL: char = '\u{1f}';

/// The part of a fingerprint that must stay the same, and the rest.
pub fn split_fingerprint(fingerprint: &str) -> (&str, &str) {
    fingerprint.split_once(FINGERPRINT_DETAIL).unwrap_or((fingerprint, ""))
}

impl PreviewOutcome {
    pub fn new(preview: Preview, fingerprint: Option<String>) -> Self {
        Self { preview, fingerprint, refusal: None, tells_agent: false }
    }
}
