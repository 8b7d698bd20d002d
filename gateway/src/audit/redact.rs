//! What the audit keeps of text that others chose.

use plexus_protocol::{capability::Capability, limits::AUDIT_STRING_CHARS};
use serde_json::{Map, Value};

use crate::{credential::scrub, json::clip};

const DEPTH: usize = 8;
/// Values kept of one input or detail, so that a wide input cannot fill the disk.
const VALUES: usize = 256;
const KEY_CHARS: usize = 100;
const CUT: &str = "…";

/// An input without its private members. Where there are any, undeclared members count as
/// private too: they may be a private one, misspelled.
pub fn audited_input(capability: &Capability, input: &Value) -> Value {
    if capability.private_inputs.is_empty() {
        return clip_value(input);
    }
    let Some(members) = input.as_object() else { return withheld(input) };
    let is_public = |key: &String| {
        !capability.private_inputs.contains(key)
            && capability.input_schema["properties"].get(key).is_some()
    };
    let keep = |(key, value): (&String, &Value)| {
        (key.clone(), if is_public(key) { clip_value(value) } else { withheld(value) })
    };
    Value::Object(members.iter().take(VALUES).map(keep).collect())
}

fn withheld(value: &Value) -> Value {
    match value {
        Value::String(text) => format!("[{} bytes withheld]", text.len()).into(),
        _ => "[withheld]".into(),
    }
}

pub fn clip_text(text: &str, chars: usize) -> String {
    if text.len() <= chars {
        // A mask is shorter than what it hides.
        return scrub(text).into_owned();
    }
    // Cut loosely first, so that scrubbing is cheap yet sees a credential across the final cut.
    clip(&scrub(&clip(text, 2 * chars + 100)), chars)
}

pub fn clip_value(value: &Value) -> Value {
    let mut budget = VALUES;
    clip_within(value, DEPTH, &mut budget)
}

fn clip_within(value: &Value, depth: usize, budget: &mut usize) -> Value {
    *budget = budget.saturating_sub(1);
    match value {
        Value::String(text) => clip_text(text, AUDIT_STRING_CHARS).into(),
        Value::Array(_) | Value::Object(_) if depth == 0 => CUT.into(),
        Value::Array(items) => {
            let mut kept = Vec::new();
            for item in items {
                if *budget == 0 {
                    kept.push(CUT.into());
                    break;
                }
                kept.push(clip_within(item, depth - 1, budget));
            }
            kept.into()
        }
        Value::Object(members) => {
            let mut kept = Map::with_capacity(members.len().min(VALUES));
            for (key, member) in members {
                if *budget == 0 {
                    kept.insert(CUT.into(), CUT.into());
                    break;
                }
                kept.insert(clip_text(key, KEY_CHARS), clip_within(member, depth - 1, budget));
            }
            kept.into()
        }
        scalar => scalar.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::credential::Credential;

    #[test]
    fn wide_and_deep_values_are_bounded() {
        let wide = json!(vec!["x"; 100_000]);
        assert_eq!(clip_value(&wide).as_array().unwrap().len(), VALUES);
        let deep = (0..100).fold(json!(1), |inner, _| json!([inner]));
        assert_eq!(clip_value(&deep).to_string(), r#"[[[[[[[["…"]]]]]]]]"#);
    }

    #[test]
    fn a_credential_across_the_cut_leaves_nothing_of_itself() {
        let text = format!("{}{}", "x".repeat(470), Credential::Pat.mint());
        assert_eq!(clip_text(&text, 500), format!("{}plx_agent_…", "x".repeat(470)));
    }
}
