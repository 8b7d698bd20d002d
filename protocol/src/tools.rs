//! Sources whose capabilities are data: a running source lists them, and the owner pins them.
//!
//! The gateway gives such a worker its [`OfferedTool`]s, by name, as the plan's `live` settings.
//! Each call's `fingerprint` is that of the pinned definition that it was authorized under.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    capability::Capability,
    import::Importer,
    json_size::depth,
    limits::{TOOL_BYTES, TOOL_DEPTH, TOOL_NAME_CHARS, format_size},
    source::Settings,
};

#[derive(Clone, Copy)]
pub struct Discovery {
    /// The wire's `transport` of its entries.
    pub transport: &'static str,
    /// Runs in the gateway on an untrusted definition, so it only copies from it.
    pub describe: fn(name: &str, definition: &Value, &Settings) -> Capability,
    /// The tools that the owner's settings mention.
    pub named: fn(&Settings) -> Vec<String>,
    pub import: Importer,
}

/// A listing is a JSON object of these, by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedTool {
    /// The worker's digest of the definition, as it was before secrets were masked.
    pub fingerprint: String,
    pub definition: Value,
}

/// The fingerprint alone counts, since a number in a definition may not survive storage exactly.
impl PartialEq for ListedTool {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OfferedTool {
    pub tool: ListedTool,
    pub has_effect: bool,
}

/// Why a tool cannot be a capability, as a clause for an error message.
pub fn definition_error(name: &str, definition: &Value) -> Option<String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if !is_plain || !(1..=TOOL_NAME_CHARS).contains(&name.len()) {
        Some(format!("its name is not 1 to {TOOL_NAME_CHARS} letters, digits, `.`, `_` or `-`"))
    } else if depth(definition) > TOOL_DEPTH {
        Some(format!("its definition is nested deeper than {TOOL_DEPTH} levels"))
    } else if definition.to_string().len() > TOOL_BYTES {
        Some(format!("its definition is over {}", format_size(TOOL_BYTES)))
    } else {
        None
    }
}
