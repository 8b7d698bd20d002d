//! A skill's text over MCP. It ends with the fields of each tool's result, which as output schemas
//! would be half of the tool list.

use std::collections::{HashMap, HashSet};

use plexus_policy::CapabilityRef;
use serde_json::Value;

/// `capabilities` are those of the skill's source that the agent has.
pub fn text(markdown: &str, source: &str, capabilities: Vec<&CapabilityRef>) -> String {
    let mut text = markdown.replace("{source}", source);
    text += "\n## Results\n\nA field with `?` may be absent, and without a type it is as last given. \
             A picture comes as image content.\n\n";
    let mut writer = TypeWriter::default();
    for capability in capabilities {
        let mut result = writer.type_of(&capability.output_schema);
        // As in structured content, which must be an object.
        if capability.output_schema["type"] != "object" {
            result = format!("{{result: {result}}}");
        }
        text += &format!("- `{}`: `{result}`\n", capability.id());
        text.extend(writer.notes.drain(..).map(|note| format!("  - {note}\n")));
    }
    text
}

/// Writes one of our own schemas, which have no references, as a TypeScript type.
#[derive(Default)]
struct TypeWriter {
    /// The descriptions of the fields since the last tool. Each is given once in a guide.
    notes: Vec<String>,
    given: HashSet<String>,
    /// By name, the type that each optional field was last given.
    optional: HashMap<String, String>,
}

impl TypeWriter {
    fn type_of(&mut self, schema: &Value) -> String {
        let choices = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array());
        let values = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
        let mut union = Vec::from_iter(values.map(Value::to_string));
        let own = if union.is_empty() { self.declared_types(schema) } else { Vec::new() };
        union.extend(choices.flatten().map(|choice| self.type_of(choice)));
        match (own.join(" | "), union.join(" | ")) {
            (own, union) if union.is_empty() && own.is_empty() => "any".into(),
            (own, union) if union.is_empty() => own,
            (own, union) if own.starts_with('{') => format!("{own} & ({union})"),
            (_, union) => union,
        }
    }

    fn declared_types(&mut self, schema: &Value) -> Vec<String> {
        let names =
            schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), |all| all);
        let written = names.iter().filter_map(Value::as_str).map(|name| match name {
            "object" if schema["properties"].is_object() => self.fields(schema),
            "array" => format!("Array<{}>", self.type_of(&schema["items"])),
            "integer" => "number".into(),
            name => name.into(),
        });
        written.collect()
    }

    fn fields(&mut self, schema: &Value) -> String {
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let fields = schema["properties"].as_object().into_iter().flatten().map(|(name, field)| {
            let note = field["description"].as_str().map(|text| format!("`{name}`: {text}"));
            self.notes.extend(note.filter(|note| self.given.insert(note.clone())));
            let written = self.type_of(field);
            if required.iter().any(|each| each == name) {
                return format!("{name}: {written}");
            }
            match self.optional.insert(name.clone(), written.clone()) {
                Some(earlier) if earlier == written => format!("{name}?"),
                _ => format!("{name}?: {written}"),
            }
        });
        format!("{{{}}}", Vec::from_iter(fields).join(", "))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schema_is_written_as_a_type_with_each_description_once() {
        let line = json!({ "type": ["integer", "null"], "description": "Counted from 1." });
        let hit = json!({ "type": "object", "properties": { "line": line }, "required": ["line"] });
        let schema = json!({
            "type": "object",
            "properties": { "kind": { "type": "string", "enum": ["a", "b"] }, "value": true },
            "required": ["kind"],
            "anyOf": [{ "type": "array", "items": hit }, hit],
        });
        let mut writer = TypeWriter::default();
        assert_eq!(
            writer.type_of(&schema),
            r#"{kind: "a" | "b", value?: any} & (Array<{line: number | null}> | {line: number | null})"#
        );
        assert_eq!(writer.notes, ["`line`: Counted from 1."]);
        assert!(writer.type_of(&schema).contains(", value?}"));
    }
}
