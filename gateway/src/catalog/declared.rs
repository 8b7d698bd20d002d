//! A source as the owner wrote it down.

use plexus_protocol::source::Settings;
use serde::{Deserialize, Serialize};

use crate::home::secrets::is_plain_name;

const ID_CHARS: usize = 64;
const LABEL_CHARS: usize = 200;

/// The wire's `Source`. For a built-in source, `route` holds its saved settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    /// Empty stands for the kind's default.
    #[serde(default)]
    pub id: String,
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(default = "yes")]
    pub enabled: bool,
    #[serde(default)]
    pub route: Settings,
}

fn yes() -> bool {
    true
}

/// Part of a source. A null in `route` clears that setting.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Patch {
    pub kind: Option<String>,
    pub label: Option<String>,
    pub enabled: Option<bool>,
    #[serde(default)]
    pub route: Settings,
}

impl Declared {
    pub fn new(id: &str, kind: &str, route: Settings) -> Self {
        Self { id: id.to_owned(), kind: kind.to_owned(), label: None, enabled: true, route }
    }

    pub fn check_names(&self) -> Result<(), String> {
        if !is_plain_name(&self.id, ID_CHARS) || self.id.contains('.') || self.id.starts_with('-') {
            return Err(format!(
                "`id` must be 1 to {ID_CHARS} letters, digits, `_` or `-`, and not start with `-`."
            ));
        }
        if self.label.as_ref().is_some_and(|label| label.chars().count() > LABEL_CHARS) {
            return Err(format!("`label` is longer than the limit of {LABEL_CHARS} characters."));
        }
        Ok(())
    }
}
