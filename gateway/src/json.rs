//! JSON from outside: parsed within limits, and typed with errors that name the field.

use plexus_policy::clip;
use plexus_protocol::limits::{JSON_DEPTH, JSON_VALUES};
use plexus_wire::{Code, Refusal};
use serde::de::DeserializeOwned;
use serde_json::Value;

const BOM: &[u8] = b"\xEF\xBB\xBF";
const MESSAGE_CHARS: usize = 300;

/// An empty body counts as an empty object.
pub fn parse_body(bytes: &[u8]) -> Result<Value, Refusal> {
    check_extent(bytes)?;
    parse_checked(bytes)
}

/// As [`parse_body`], for bytes that have passed [`check_extent`].
pub fn parse_checked(bytes: &[u8]) -> Result<Value, Refusal> {
    let bytes = without_bom(bytes);
    if bytes.trim_ascii().is_empty() {
        return Ok(Value::Object(Default::default()));
    }
    serde_json::from_slice(bytes).map_err(|error| {
        Refusal::new(Code::BadRequest, format!("The body is not valid JSON: {error}."))
    })
}

/// Refuses JSON that is too deep or has too many values, before any memory is spent on it.
/// Returns the number of its values.
pub fn check_extent(bytes: &[u8]) -> Result<usize, Refusal> {
    check_extent_within(bytes, JSON_VALUES)
}

pub fn check_extent_within(bytes: &[u8], most_values: usize) -> Result<usize, Refusal> {
    let (mut depth, mut values) = (0_usize, 1);
    let mut rest = bytes.iter();
    while let Some(byte) = rest.next() {
        match byte {
            b'"' => {
                while rest.find(|byte| matches!(byte, b'"' | b'\\')) == Some(&b'\\') {
                    rest.next();
                }
            }
            b'[' | b'{' => {
                depth += 1;
                let is_empty = matches!(rest.as_slice().trim_ascii_start(), [b']' | b'}', ..]);
                values += usize::from(!is_empty);
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => {}
        }
        if depth >= JSON_DEPTH {
            let message = format!("The body reaches the JSON nesting limit of {JSON_DEPTH}.");
            return Err(Refusal::invalid(message));
        }
        if values > most_values {
            let message = format!("The body is over the limit of {most_values} JSON values.");
            return Err(Refusal::new(Code::TooLarge, message));
        }
    }
    Ok(values)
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
        let cause = without_type_name(error.inner().to_string());
        let message = match error.path().to_string().as_str() {
            "." => cause,
            path => format!("`{path}`: {cause}"),
        };
        clip(&message, MESSAGE_CHARS)
    })
}

/// Where an object belongs, serde names the Rust type that it wanted, which no client knows.
fn without_type_name(cause: String) -> String {
    match cause.rsplit_once(", expected ") {
        Some((found, wanted))
            if wanted.starts_with("struct ") || wanted.starts_with("internally tagged enum ") =>
        {
            format!("{found}, expected a JSON object")
        }
        _ => cause,
    }
}

#[cfg(test)]
mod tests {
    use plexus_policy::{Constraint, Digest};
    use plexus_wire::DecisionRequest;
    use serde_json::json;

    use super::*;

    fn digest(text: &str) -> Digest {
        Digest::of_json(&parse_body(text.as_bytes()).unwrap())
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
    fn an_error_names_the_field_and_none_of_our_types() {
        let cases = [
            ("requests", json!([true]), "requests[0]"),
            ("trustWindow", json!(true), "trustWindow"),
            ("constraint", json!({ "pathPrefix": true }), "constraint.pathPrefix"),
        ];
        for (key, value, path) in cases {
            let body = json!({ "action": "approve", key: value });
            let error = typed::<DecisionRequest<Constraint>>(body).unwrap_err();
            assert_eq!(
                error,
                format!("`{path}`: invalid type: boolean `true`, expected a JSON object")
            );
        }
    }

    /// An input is written and parsed again on its way to the owner's card and to the worker.
    #[test]
    fn a_number_keeps_its_value_however_often_it_is_parsed() {
        let parsed = parse_body(b"[180e083]").unwrap();
        assert_eq!(parsed[0], 1.8e85);
        assert_eq!(digest(&parsed.to_string()), Digest::of_json(&parsed));
    }
}
