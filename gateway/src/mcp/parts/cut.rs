//! Cuts a tool result to its first part, and divides the rest into further parts.

use plexus_policy::{CapabilityRef, clip};
use plexus_protocol::json_size::{size_within, text_within};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

use super::shorten::{Removed, Section, shorten};
use crate::mcp::results::{NOTES, OutputFormat, can_take_notes, is_small_enough_to_parse};

/// For what a result says about its own cut, and about being stored or shared.
const NOTICE_BYTES: usize = 800;
/// What a block costs besides its text.
const BLOCK_BYTES: usize = 30;
/// A heading quotes keys, which an added server chooses.
const HEADING_CHARS: usize = 200;

/// What a result has lost. It is never empty.
pub struct Rest {
    /// The blocks of text of each further part.
    pub parts: Vec<Vec<String>>,
    /// The result is marked as an error only because it lacks its structured content.
    pub is_false_error: bool,
}

/// Clients give a model either the text or the structured content, so each is held to `limit`.
pub fn cut(result: &mut CallToolResult, capability: &CapabilityRef, limit: usize) -> Option<Rest> {
    let is_foreign = matches!(OutputFormat::of(capability), OutputFormat::ToolResult);
    let schema = OutputFormat::of(capability).schema(&capability.output_schema);
    cut_for(result, schema.as_ref(), is_foreign, limit)
}

/// `schema` is the one that clients hold the structured content to.
fn cut_for(
    result: &mut CallToolResult,
    schema: Option<&Value>,
    is_foreign: bool,
    limit: usize,
) -> Option<Rest> {
    let structured_fits = size_within(&result.structured_content, limit).is_some();
    if structured_fits && text_bytes(&result.content) <= limit {
        return None;
    }
    let (room, mut removed) = (limit - NOTICE_BYTES, Removed::default());
    if let Some(whole) = result.structured_content.take() {
        let mut others = result.content.clone();
        others.retain(|block| !repeats(block, &whole));
        let has_copy = others.len() < result.content.len();
        let for_others = if has_copy { text_bytes(&others).min(room / 2) } else { 0 };
        // Its text takes far less memory than a second copy.
        let text = whole.to_string();
        match shortened(whole, room - for_others - BLOCK_BYTES, schema, is_foreign) {
            Some((head, its_rest)) => {
                if has_copy {
                    others.insert(0, ContentBlock::text(head.to_string()));
                }
                (result.content, result.structured_content) = (others, Some(head));
                removed = its_rest;
            }
            None => {
                others.insert(0, ContentBlock::text(text));
                result.content = others;
            }
        }
    }
    cut_blocks(&mut result.content, room, &mut removed);
    // Clients refuse a success that has a schema and no structured content.
    let is_false_error =
        schema.is_some() && result.structured_content.is_none() && result.is_error != Some(true);
    if is_false_error {
        result.is_error = Some(true);
    }
    let parts = divide(removed.sections, room);
    (!parts.is_empty()).then_some(Rest { parts, is_false_error })
}

/// `None` if it cannot be shortened to something that its schema allows and that says so.
fn shortened(
    mut head: Value,
    room: usize,
    schema: Option<&Value>,
    is_foreign: bool,
) -> Option<(Value, Removed)> {
    let mut removed = Removed::default();
    shorten(&mut head, room, "", &mut removed);
    size_within(&head, room)?;
    if removed.sections.is_empty() {
        return Some((head, removed));
    }
    if !is_foreign && head["truncated"] == false {
        head["truncated"] = true.into();
        removed.add("With all parts, /truncated is".into(), "false".into());
    }
    let is_allowed = |schema: &Value| {
        can_take_notes(schema) && !(is_foreign && (removed.has_members || forbids_less(schema)))
    };
    (head.is_object() && head.get(NOTES).is_none() && schema.is_none_or(is_allowed))
        .then_some((head, removed))
}

/// Whether the schema may refuse a shorter text or list. Neither is ever left empty.
fn forbids_less(schema: &Value) -> bool {
    match schema {
        Value::Array(schemas) => schemas.iter().any(forbids_less),
        Value::Object(keywords) => keywords.iter().any(|(keyword, value)| match &**keyword {
            "minItems" | "minLength" if value.is_number() => value.as_f64() > Some(1.0),
            "pattern" | "format" if value.is_string() => true,
            "contains" => true,
            _ => forbids_less(value),
        }),
        _ => false,
    }
}

/// Whether the block only says in text what the structured content holds.
fn repeats(block: &ContentBlock, structured: &Value) -> bool {
    let Some(text) = block.as_text().map(|block| &block.text) else { return false };
    let mut members = structured.as_object().into_iter().flat_map(|members| members.values());
    members.any(|member| member == text)
        || (is_small_enough_to_parse(text)
            && serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *structured))
}

/// Images and sounds stay, since a client does not give them to a model as text.
fn cut_blocks(blocks: &mut Vec<ContentBlock>, room: usize, removed: &mut Removed) {
    let (mut left, mut number) = (room, 0);
    blocks.retain_mut(|block| {
        number += 1;
        let size = text_bytes(std::slice::from_ref(block));
        if size <= left {
            left -= size;
            return true;
        }
        let for_text = std::mem::take(&mut left).saturating_sub(BLOCK_BYTES);
        let (heading, rest, stays) = match block {
            ContentBlock::Text(block) if for_text > 0 => {
                let rest = block.text.split_off(text_within(&block.text, for_text).len());
                (format!("More of block {number}"), rest, true)
            }
            ContentBlock::Text(block) => {
                (format!("Block {number}"), std::mem::take(&mut block.text), false)
            }
            other => (format!("Block {number}, as JSON"), json!(other).to_string(), false),
        };
        removed.add(heading, rest);
        stays
    });
}

fn text_bytes(blocks: &[ContentBlock]) -> usize {
    let size = |block: &ContentBlock| match block {
        ContentBlock::Image(_) | ContentBlock::Audio(_) => 0,
        ContentBlock::Text(block) => block.text.len() + BLOCK_BYTES,
        other => size_within(other, usize::MAX).unwrap_or_default(),
    };
    blocks.iter().map(size).sum()
}

/// Each piece of a section follows its heading.
fn divide(sections: Vec<Section>, room: usize) -> Vec<Vec<String>> {
    let (mut parts, mut left) = (Vec::<Vec<String>>::new(), 0);
    for Section { heading, text } in sections {
        let heading = format!("[{}]", clip(&heading, HEADING_CHARS));
        let (cost, mut rest) = (heading.len() + 2 * BLOCK_BYTES, text.as_str());
        while !rest.is_empty() {
            if size_within(rest, usize::saturating_sub(left, cost)).is_none() {
                parts.push(Vec::new());
                left = room;
            }
            let piece;
            (piece, rest) = rest.split_at(text_within(rest, left - cost).len());
            left = if rest.is_empty() { left - cost - piece.len() } else { 0 };
            if let Some(part) = parts.last_mut() {
                part.extend([heading.clone(), piece.into()]);
            }
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LIMIT: usize = 4000;

    /// The first part, and the pieces of the others without their headings.
    fn parts(result: Value, schema: Option<&Value>) -> (Value, String) {
        let mut result: CallToolResult = serde_json::from_value(result).unwrap();
        let parts =
            cut_for(&mut result, schema, true, LIMIT).map(|it| it.parts).unwrap_or_default();
        assert!(text_bytes(&result.content) <= LIMIT);
        assert!(size_within(&result.structured_content, LIMIT).is_some());
        assert!(parts.iter().all(|part| part.concat().len() <= LIMIT - NOTICE_BYTES));
        (json!(result), parts.concat().into_iter().skip(1).step_by(2).collect())
    }

    fn text(text: &str) -> Value {
        json!({ "type": "text", "text": text })
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let long =
            ("[\"\\\\ \n\\x01味🙂]{0,9}", 0..900usize).prop_map(|(it, n)| it.repeat(n) + "¤");
        let leaf =
            prop_oneof![long.clone().prop_map(Value::from), any::<i64>().prop_map(Value::from)];
        leaf.prop_recursive(3, 60, 40, move |inner| {
            let key = prop_oneof![20 => "[a-z]{1,4}", 1 => long.clone().prop_map(|it| it.replace('¤', ""))];
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
                prop::collection::vec((key, inner), 0..40).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]
        #[test]
        fn any_output_fits_and_loses_no_text(value in any_json()) {
            let whole = json!({ "value": value });
            let result = json!({ "content": [text(&whole.to_string())], "structuredContent": whole });
            let (first, rest) = parts(result, None);
            let ends = |text: &str| text.matches('¤').count();
            prop_assert_eq!(ends(&first["content"].to_string()) + ends(&rest), ends(&whole.to_string()));
        }
    }

    #[test]
    fn blocks_go_on_in_order_and_images_stay() {
        let (long, image) = (
            "a\n".repeat(9000),
            json!({ "type": "image", "data": "AA==", "mimeType": "image/png" }),
        );
        let (first, rest) = parts(json!({ "content": [text(&long), text("end"), image] }), None);
        assert_eq!(first["content"][1], image);
        assert_eq!(
            format!("{}{rest}", first["content"][0]["text"].as_str().unwrap()),
            long + "end"
        );
    }

    #[test]
    fn a_text_that_the_structured_content_repeats_is_given_once() {
        let long = "word ".repeat(3000);
        let result = json!({ "content": [text(&long)], "structuredContent": { "content": long } });
        let (first, rest) = parts(result, Some(&json!({ "type": "object" })));
        assert_eq!(first["content"], json!([text(&first["structuredContent"].to_string())]));
        assert_eq!(
            format!("{}{rest}", first["structuredContent"]["content"].as_str().unwrap()),
            long
        );
    }

    #[test]
    fn what_a_schema_may_refuse_once_cut_goes_as_text() {
        let whole = json!({ "rows": vec!["row"; 2000] });
        let schema = json!({ "type": "object", "properties": { "rows": { "minItems": 2000 } } });
        let (first, rest) =
            parts(json!({ "content": [], "structuredContent": whole }), Some(&schema));
        assert_eq!((&first["structuredContent"], &first["isError"]), (&Value::Null, &json!(true)));
        let head = first["content"][0]["text"].as_str().unwrap();
        assert_eq!(format!("{head}{rest}"), whole.to_string());
    }
}
