//! The fields of a capability's JSON Schema, as a command line needs them.

use serde_json::{Number, Value};

use crate::{conversion::parse_exact, json::check_extent};

/// Bounds the search through references, which may form a loop.
const DEPTH: usize = 8;

pub struct SchemaField {
    pub name: String,
    pub required: bool,
    /// The JSON types that it takes, `null` aside. Empty means any.
    pub types: Vec<String>,
    pub is_list_of_texts: bool,
    pub description: String,
}

/// In declared order.
pub fn fields(schema: &Value) -> Vec<SchemaField> {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let field = |(name, property): (&String, &Value)| SchemaField {
        name: name.clone(),
        required: required.iter().any(|required| required == name),
        types: types(property, schema, DEPTH),
        is_list_of_texts: types(property, schema, DEPTH) == ["array"]
            && types(&property["items"], schema, DEPTH) == ["string"],
        description: property["description"].as_str().unwrap_or_default().replace('\n', " "),
    };
    schema["properties"].as_object().into_iter().flatten().map(field).collect()
}

fn types(property: &Value, root: &Value, depth: usize) -> Vec<String> {
    let Some(depth) = depth.checked_sub(1) else { return Vec::new() };
    let mut found: Vec<String> = match &property["type"] {
        Value::String(name) => vec![name.clone()],
        Value::Array(names) => names.iter().filter_map(Value::as_str).map(String::from).collect(),
        _ => {
            let pointer = property["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
            let referred = pointer.and_then(|pointer| root.pointer(pointer));
            let choices = ["anyOf", "oneOf"].into_iter().filter_map(|key| property[key].as_array());
            choices.flatten().chain(referred).flat_map(|part| types(part, root, depth)).collect()
        }
    };
    found.retain(|name| name != "null");
    found.dedup();
    found
}

impl SchemaField {
    /// Where a field takes text, the word stays text, whatever it looks like.
    pub(super) fn read(&self, word: &str) -> Option<Value> {
        if self.types.iter().any(|name| name == "string") {
            return Some(word.into());
        }
        // The limits of a body hold for JSON inside one of its strings too.
        let parsed = check_extent(word.as_bytes()).ok().and_then(|_| parse_exact(word.trim()));
        if self.types.is_empty() {
            return Some(parsed.unwrap_or_else(|| word.into()));
        }
        parsed.filter(|value| self.types.iter().any(|name| has_type(value, name)))
    }

    pub fn type_in_words(&self) -> String {
        let word = |name: &String| match name.as_str() {
            "string" => "text",
            "integer" => "a whole number",
            "number" => "a number",
            "boolean" => "true or false",
            "array" => "a JSON array",
            _ => "a JSON object",
        };
        let words: Vec<&str> = self.types.iter().map(word).collect();
        if words.is_empty() { "any JSON".into() } else { words.join(" or ") }
    }
}

fn has_type(value: &Value, name: &str) -> bool {
    match name {
        "integer" => value.as_number().and_then(Number::as_i128).is_some(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        _ => value.is_object(),
    }
}
