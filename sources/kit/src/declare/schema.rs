//! JSON Schemas for a model to read: without references, and without Rust's titles and number
//! formats.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Map, Value, json};

/// A type puts its clamp under this key, and it ends up in the field's description. As `maximum`
/// it would make clients refuse values that we accept.
pub const CLAMP_KEY: &str = "x-clamp";

pub fn of_input<I: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .for_deserialize()
        .with_transform(RecursiveTransform(drop_nulls));
    let mut schema = generate::<I>(settings);
    schema.ensure_object().entry("properties").or_insert(json!({}));
    schema.insert("additionalProperties".into(), false.into());
    schema.to_value()
}

/// Every `Option` allows `null`: a field that is not required may still be sent as one.
pub fn of_output<O: JsonSchema>() -> Value {
    generate::<O>(SchemaSettings::draft2020_12().for_serialize()).to_value()
}

pub fn is_required(required: Option<&Value>, name: &str) -> bool {
    required.and_then(Value::as_array).is_some_and(|names| names.iter().any(|each| each == name))
}

fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> Schema {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    // The capability's `describe` speaks for the whole.
    schema.remove("description");
    schema
}

fn simplify(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.shift_remove("title");
    if schema.get("format").and_then(Value::as_str).is_some_and(is_rust_number) {
        schema.shift_remove("format");
    }
    join_description(schema);
}

fn drop_nulls(schema: &mut Schema) {
    let required = schema.get("required").cloned();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for (name, property) in properties {
        if let Value::Object(property) = property
            && !is_required(required.as_ref(), name)
        {
            drop_null(property);
        }
    }
}

fn is_rust_number(format: &str) -> bool {
    ["int", "uint", "float", "double"].iter().any(|prefix| format.starts_with(prefix))
}

/// Joins the wrapped lines of a doc comment, and adds the clamp.
fn join_description(schema: &mut Map<String, Value>) {
    let clamp = schema.shift_remove(CLAMP_KEY).map(|max| format!("Capped at {max}."));
    let described = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let words: Vec<&str> = described.split_whitespace().chain(clamp.as_deref()).collect();
    if !words.is_empty() {
        schema.insert("description".into(), words.join(" ").into());
    }
}

/// An optional input is simply left out, and some clients cannot read a union with `null`.
fn drop_null(property: &mut Map<String, Value>) {
    if property.get("default").is_some_and(Value::is_null) {
        property.shift_remove("default");
    }
    if let Some(Value::Array(values)) = property.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = property.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_mut_slice() {
            property["type"] = only.take();
        }
    }
    if let Some(Value::Array(choices)) = property.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
        if let [Value::Object(only)] = choices.as_mut_slice() {
            let only = std::mem::take(only);
            property.shift_remove("anyOf");
            for (key, value) in only {
                property.entry(key).or_insert(value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is used")]
    enum Edge {
        /// The start.
        Top,
        /// The end.
        Bottom,
    }

    /// Not for the model.
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Sample {
        /// Wrapped over
        /// two lines.
        title: String,
        format: Option<u32>,
        to: Option<Edge>,
    }

    #[test]
    fn rust_only_keywords_go_but_fields_of_the_same_name_stay() {
        let edge = |name, text| json!({ "type": "string", "const": name, "description": text });
        let expected = json!({
            "type": "object",
            "properties": {
                "title": { "type": "string", "description": "Wrapped over two lines." },
                "format": { "type": "integer", "minimum": 0 },
                "to": { "oneOf": [edge("Top", "The start."), edge("Bottom", "The end.")] },
            },
            "required": ["title"],
            "additionalProperties": false,
        });
        assert_eq!(of_input::<Sample>(), expected);
    }

    #[test]
    fn a_null_in_an_optional_part_of_an_output_is_allowed() {
        #[derive(JsonSchema)]
        #[expect(dead_code, reason = "only its schema is used")]
        struct Outer {
            #[serde(flatten)]
            part: Option<Sample>,
        }
        assert!(of_output::<Outer>().to_string().contains(r#"["integer","null"]"#));
    }

    #[test]
    fn an_output_that_really_holds_null_says_so() {
        assert_eq!(
            of_output::<Sample>()["properties"]["format"]["type"],
            json!(["integer", "null"])
        );
    }
}
