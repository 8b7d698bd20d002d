//! What to do about a server that writes where its jail does not let it.

use serde_json::{Value, json};

use crate::server::McpCallError;

/// Seatbelt refuses the write, where Linux has a read-only mount.
const SIGNS: [&str; 2] = if cfg!(target_os = "macos") {
    ["EPERM", "Operation not permitted"]
} else {
    ["EROFS", "Read-only file system"]
};
const ADVICE: &str = "The server may write only its own folder and those in `write`. The owner can \
    give it a path such as `~/NAME` in `env` or `args`, which lies in its own folder.";

pub fn advice(error: &str) -> Option<&'static str> {
    SIGNS.iter().any(|sign| error.contains(sign)).then_some(ADVICE)
}

/// Adds it to a tool's result or error that reports such a write.
pub fn advise(mut answer: Result<Value, McpCallError>) -> Result<Value, McpCallError> {
    match &mut answer {
        Ok(result) if result["isError"] == true => {
            if let Some(Value::Array(content)) = result.get_mut("content")
                && let Some(advice) = content.iter().find_map(|part| advice(part["text"].as_str()?))
            {
                content.push(json!({ "type": "text", "text": advice }));
            }
        }
        Err(McpCallError::Refused(words)) if advice(words).is_some() => {
            words.extend(["\n", ADVICE]);
        }
        _ => {}
    }
    answer
}
