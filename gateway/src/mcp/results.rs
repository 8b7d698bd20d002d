//! Outputs and refusals as tool results.

use plexus_policy::CapabilityRef;
use plexus_protocol::limits::{MCP_OUTPUT_BYTES, MCP_PARSED_VALUES};
use plexus_wire::{Refusal, Time};
use rmcp::model::{CallToolResult, ContentBlock, MetaObject};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::json::check_extent_within;

/// The member of the structured content that says that an answer was stored, shared or cut.
pub const NOTES: &str = "plexus";

/// How a capability's output becomes a tool result.
pub enum OutputFormat {
    Object,
    /// Structured content must be an object, so any other output goes under `result`.
    Wrapped,
    /// As one of those, unless the output has `images`. Then there is no structured content, since
    /// clients that find some may show the model nothing else. So the tool has no output schema.
    WithImages {
        is_object: bool,
    },
    /// An added MCP server's output is a tool result already.
    ToolResult,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Image {
    mime_type: String,
    data: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ErrorFlag {
    is_error: bool,
}

impl OutputFormat {
    pub fn of(capability: &CapabilityRef) -> Self {
        if capability.transport() == "mcp" {
            return Self::ToolResult;
        }
        if capability.shows_images {
            return Self::WithImages { is_object: capability.output_schema["type"] == "object" };
        }
        Self::for_schema(&capability.output_schema)
    }

    fn for_schema(schema: &Value) -> Self {
        if schema["type"] == "object" { Self::Object } else { Self::Wrapped }
    }

    /// The schema of the structured content, given that of the output.
    pub fn schema(&self, output: &Value) -> Option<Value> {
        match self {
            Self::Object | Self::ToolResult => (output["type"] == "object").then(|| output.clone()),
            Self::Wrapped => Some(
                json!({ "type": "object", "properties": { "result": output }, "required": ["result"] }),
            ),
            Self::WithImages { .. } => None,
        }
    }

    pub fn result(&self, output: &RawValue) -> CallToolResult {
        // As text it is still given, part by part.
        if !is_small_enough_to_parse(output.get()) {
            let is_error = matches!(self, Self::ToolResult)
                && serde_json::from_str(output.get()).is_ok_and(|it: ErrorFlag| it.is_error);
            let result = if is_error { CallToolResult::error } else { CallToolResult::success };
            return result(vec![ContentBlock::text(output.get())]);
        }
        self.convert(output.get()).unwrap_or_else(|| {
            let text = format!("The call ran, but its output has an unexpected form: {output}");
            CallToolResult::error(vec![ContentBlock::text(text)])
        })
    }

    fn convert(&self, text: &str) -> Option<CallToolResult> {
        let is_object = match self {
            Self::Object => true,
            Self::Wrapped => false,
            Self::WithImages { is_object } => *is_object,
            Self::ToolResult => return serde_json::from_str(text).ok(),
        };
        let mut output: Value = serde_json::from_str(text).ok()?;
        if let Self::WithImages { .. } = self
            && let Some(images) = output.as_object_mut().and_then(|it| it.shift_remove("images"))
        {
            let images = Vec::<Image>::deserialize(images).ok()?.into_iter();
            let mut blocks = vec![ContentBlock::text(output.to_string())];
            blocks.extend(images.map(|image| ContentBlock::image(image.data, image.mime_type)));
            return Some(CallToolResult::success(blocks));
        }
        let (text, structured) = match is_object {
            true => (text.to_owned(), Some(output).filter(Value::is_object)?),
            false => (format!(r#"{{"result":{text}}}"#), Value::from_iter([("result", output)])),
        };
        let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
        result.structured_content = Some(structured);
        Some(result)
    }
}

/// Parsed, JSON can take fifty times its size.
pub fn is_small_enough_to_parse(json: &str) -> bool {
    // A value takes at least two bytes, so most texts need no counting.
    json.len() <= 2 * MCP_PARSED_VALUES
        || (json.len() <= MCP_OUTPUT_BYTES
            && check_extent_within(json.as_bytes(), MCP_PARSED_VALUES).is_ok())
}

pub fn refused(refusal: &Refusal) -> CallToolResult {
    let code = refusal.reason_on_wire().unwrap_or_else(|| refusal.code.on_wire().0.into());
    failed(&code, &refusal.message)
}

/// It has no structured content, which clients would validate against the tool's output schema.
pub fn failed(code: &str, message: &str) -> CallToolResult {
    let result = CallToolResult::error(vec![ContentBlock::text(format!("{code}: {message}"))]);
    with_meta(result, "code", code)
}

/// Sets `_meta["plexus/<key>"]`.
pub fn with_meta(mut result: CallToolResult, key: &str, value: impl Into<Value>) -> CallToolResult {
    result.meta.get_or_insert_with(MetaObject::new).insert(format!("plexus/{key}"), value.into());
    result
}

/// Says that the answer is that of an earlier call, which ran at `ran_at`.
pub fn stored(result: CallToolResult, capability: &CapabilityRef, ran_at: Time) -> CallToolResult {
    let text = format!(
        "This is the stored answer to your identical earlier call, from {ran_at}. Nothing ran now; one more call would be a new one."
    );
    annotate(result, capability, json!({ "stored": true, "ranAt": ran_at }), text)
}

/// Says that the answer is shared with an identical call that came first.
pub fn joined(result: CallToolResult, capability: &CapabilityRef) -> CallToolResult {
    let text = "This call joined your identical earlier one. Together they ran once.";
    annotate(result, capability, json!({ "joined": true }), text.into())
}

/// Says that the call's approval also allowed its site, until `end`.
pub fn site_allowed(
    result: CallToolResult,
    capability: &CapabilityRef,
    origin: &str,
    end: Time,
) -> CallToolResult {
    let covered = capability.source.capabilities().filter(|other| other.covered_by_site);
    let names = Vec::from_iter(covered.map(|other| other.name.clone())).join(", ");
    let text = format!(
        "The owner also allowed {origin} until {end}. There, those of these that you have need no approval: {names}."
    );
    annotate(result, capability, json!({ "allowedSite": origin, "allowedUntil": end }), text)
}

/// Some clients show a model only the structured content, and others only the text.
pub fn annotate(
    mut result: CallToolResult,
    capability: &CapabilityRef,
    facts: Value,
    text: String,
) -> CallToolResult {
    for (key, value) in facts.as_object().into_iter().flatten() {
        result = with_meta(result, key, value.clone());
    }
    if let Some(Value::Object(structured)) = &mut result.structured_content
        && can_take_notes(&capability.output_schema)
    {
        // A cut result has our notes already. Any other such member is an added server's own.
        let is_ours = structured.get(NOTES).is_some_and(|notes| notes.get("nextPart").is_some());
        match (structured.get_mut(NOTES), facts) {
            (Some(Value::Object(notes)), Value::Object(facts)) if is_ours => notes.extend(facts),
            (_, facts) => drop(structured.entry(NOTES).or_insert(facts)),
        }
    }
    result.content.push(ContentBlock::text(text));
    result
}

/// False for an added server's schema that may refuse one more member in a way that we cannot patch.
pub fn can_take_notes(schema: &Value) -> bool {
    const UNPATCHABLE: [&str; 11] = [
        "$ref",
        "$dynamicRef",
        "allOf",
        "anyOf",
        "oneOf",
        "not",
        "if",
        "const",
        "enum",
        "propertyNames",
        "maxProperties",
    ];
    schema["type"] != "object" || UNPATCHABLE.iter().all(|keyword| schema.get(keyword).is_none())
}

/// Clients validate structured content, and an added server's schema may forbid other members.
pub fn with_room_for_notes(mut schema: Value) -> Value {
    let is_closed = |key| schema.get(key).is_some_and(|others| *others != true);
    if (is_closed("additionalProperties") || is_closed("unevaluatedProperties"))
        && let Some(schema) = schema.as_object_mut()
        && let Value::Object(properties) = schema.entry("properties").or_insert_with(|| json!({}))
    {
        properties.entry(NOTES).or_insert_with(|| json!({ "type": "object" }));
    }
    schema
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(form: &OutputFormat, output: &Value) -> Value {
        json!(form.result(&serde_json::value::to_raw_value(output).unwrap()))
    }

    #[test]
    fn an_output_that_is_no_object_is_wrapped_like_its_schema() {
        let schema = json!({ "type": "array" });
        let form = OutputFormat::for_schema(&schema);
        assert_eq!(form.schema(&schema).unwrap()["properties"]["result"], schema);
        assert_eq!(result(&form, &json!([1]))["structuredContent"], json!({ "result": [1] }));
    }

    #[test]
    fn a_result_of_very_many_values_stays_text_and_stays_an_error() {
        for (count, is_parsed) in [(MCP_PARSED_VALUES - 10, true), (MCP_PARSED_VALUES, false)] {
            let zeros = ",0".repeat(count);
            let text = format!(r#"{{"content":[],"structuredContent":[0{zeros}],"isError":true}}"#);
            let given = OutputFormat::ToolResult.result(&RawValue::from_string(text).unwrap());
            assert_eq!(
                (given.structured_content.is_some(), given.is_error),
                (is_parsed, Some(true))
            );
        }
    }

    #[test]
    fn an_added_servers_result_passes_unless_it_is_malformed() {
        let own = json!({ "content": [{ "type": "text", "text": "no" }], "isError": true });
        let passed = result(&OutputFormat::ToolResult, &own);
        assert_eq!((&passed["content"], &passed["isError"]), (&own["content"], &json!(true)));
        let odd = result(&OutputFormat::ToolResult, &json!({ "content": [{ "type": "smell" }] }));
        assert!(odd["content"][0]["text"].as_str().unwrap().starts_with("The call ran, but"));
    }
}
