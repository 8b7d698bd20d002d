//! Why a change was refused.

/// The most characters that an excerpt has, give or take a line.
pub(crate) const EXCERPT_CHARS: usize = 2000;

/// The message is for an agent, and quotes none of the note's text.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct EditError {
    pub kind: EditErrorKind,
    message: String,
    excerpt: Option<String>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum EditErrorKind {
    NoMatch,
    Ambiguous,
    Invalid,
}

impl EditError {
    /// What quotes the note, and so is only for an agent that may read it.
    pub fn excerpt(&self) -> Option<String> {
        self.excerpt.clone()
    }

    pub(crate) fn new(kind: EditErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), excerpt: None }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(EditErrorKind::Invalid, message)
    }

    pub(crate) fn with_excerpt(self, excerpt: impl Into<Option<String>>) -> Self {
        Self { excerpt: excerpt.into(), ..self }
    }
}
