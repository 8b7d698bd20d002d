//! A tool's schemas, as the list gives them. The manifest has them in full.

use rmcp::model::JsonObject;
use serde_json::{Value, json};

const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";

/// One schema without this `type` makes clients refuse the whole list.
pub fn object(schema: Value) -> JsonObject {
    let mut schema = if let Value::Object(schema) = schema { schema } else { JsonObject::new() };
    schema.insert("type".into(), "object".into());
    // So does a property whose schema is `true` or `false`, as an added server's may be.
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for (_, property) in properties.into_iter().flatten() {
        if let Some(allows) = property.as_bool() {
            *property = if allows { json!({}) } else { json!({ "not": {} }) };
        }
    }
    schema
}

/// Takes from one of our own input schemas what a model assumes anyway: that there are no other
/// fields, that a name is not empty, that a count starts at 1, and that a switch is off.
pub fn shorten(input: &mut JsonObject) {
    input.shift_remove("additionalProperties");
    let properties = input.get_mut("properties").and_then(Value::as_object_mut);
    for field in properties.into_iter().flatten().filter_map(|(_, field)| field.as_object_mut()) {
        field.retain(|keyword, value| match keyword.as_str() {
            "minLength" | "minimum" => *value != 1,
            "default" => ![json!(false), json!(""), json!([]), json!({})].contains(value),
            _ => true,
        });
    }
}

/// Some clients refuse every result of a tool whose output schema is in another dialect. One that
/// names none counts as 2020-12, unless it has a form that only older dialects allow.
pub fn is_2020_12(schema: &Value) -> bool {
    let is_older = |(keyword, value): (&String, &Value)| match (keyword.as_str(), value) {
        ("$schema", Value::String(dialect)) => dialect.trim_end_matches('#') != DIALECT,
        ("items", Value::Array(_)) | ("exclusiveMinimum" | "exclusiveMaximum", Value::Bool(_)) => {
            true
        }
        ("const" | "default" | "enum" | "examples", _) => false,
        _ => !is_2020_12(value),
    };
    match schema {
        Value::Object(keywords) => !keywords.iter().any(is_older),
        Value::Array(schemas) => schemas.iter().all(is_2020_12),
        _ => true,
    }
}
