//! JSON from outside: parsed within limits, typed with errors that name the field, and compared.

use plexus_protocol::limits::JSON_DEPTH;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    credential::Digest,
    refusal::{Code, Refusal},
};

const BOM: &[u8] = b"\xEF\xBB\xBF";
const MESSAGE_CHARS: usize = 300;

/// An empty body counts as an empty object.
pub fn parse_body(bytes: &[u8]) -> Result<Value, Refusal> {
    let bytes = without_bom(bytes);
    if bytes.trim_ascii().is_empty() {
        return Ok(Value::Object(Default::default()));
    }
    serde_json::from_slice(bytes).map_err(|error| {
        if error.to_string().starts_with("recursion limit") {
            Refusal::invalid(format!("The body reaches the JSON nesting limit of {JSON_DEPTH}."))
        } else {
            Refusal::new(Code::BadRequest, format!("The body is not valid JSON: {error}."))
        }
    })
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

/// Reads an object as `T`. The error names the field at fault.
pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    // serde would also fill a struct from an array, by position.
    if !value.is_object() {
        return Err("expected a JSON object".into());
    }
    serde_path_to_error::deserialize(value).map_err(|error| {
        let message = match error.path().to_string().as_str() {
            "." => error.inner().to_string(),
            path => format!("`{path}`: {}", error.inner()),
        };
        clip(&message, MESSAGE_CHARS)
    })
}

/// At most `chars` characters, the last of them `…` if the text was cut.
pub fn clip(text: &str, chars: usize) -> String {
    if text.chars().nth(chars).is_none() {
        return text.to_owned();
    }
    text.chars().take(chars.saturating_sub(1)).chain(['…']).collect()
}

/// Equal for values that differ only in key order, spacing or escapes.
pub fn canonical_digest(value: &Value) -> Digest {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    Digest::of(sorted.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(text: &str) -> Digest {
        canonical_digest(&parse_body(text.as_bytes()).unwrap())
    }

    #[test]
    fn key_order_and_escapes_do_not_change_an_input() {
        assert_eq!(
            digest(r#"{"a":[{"y":1,"x":"é"}]}"#),
            digest(r#"{ "a":[{"x":"\u00e9","y":1}]}"#)
        );
        assert_ne!(digest(r#"{"a":[1,2]}"#), digest(r#"{"a":[2,1]}"#));
    }

    #[test]
    fn clipping_keeps_characters_whole() {
        assert_eq!(clip("あいう", 3), "あいう");
        assert_eq!(clip("あいうえ", 3), "あい…");
    }
}
