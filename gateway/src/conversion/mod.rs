//! Clients send `"2"` for `2`, and arrays as JSON text. A string that is exactly a value of its
//! field's type is converted before anything checks, hashes or shows the input.

mod exact;
mod rule;
#[cfg(test)]
mod tests;

use plexus_protocol::{json_size::depth, limits::JSON_VALUES};
use serde_json::Value;

pub use self::exact::parse_exact;
use self::rule::{Member, Rule, SchemaReader};
use crate::json::check_extent;

/// Strings that lie deeper stay as they are.
const MAX_LEVELS: usize = 16;
/// Of JSON text. With [`MAX_LEVELS`], this keeps the input within a body's nesting limit.
const MAX_TEXT_DEPTH: usize = 64;

/// What cannot be converted stays as it is, for the capability's own check to refuse.
pub fn convert(input: &mut Value, schema: &Value) {
    if has_candidate(input) {
        let mut reader = SchemaReader::new(schema);
        let rule = reader.root_rule();
        Conversion { reader, values_left: JSON_VALUES }.visit(input, &rule, 0);
    }
}

/// For an argument that the gateway takes itself, whose JSON Schema type is `type_name`.
pub fn converted(mut value: Value, type_name: &str) -> Value {
    convert(&mut value, &serde_json::json!({ "type": type_name }));
    value
}

struct Conversion<'a> {
    reader: SchemaReader<'a>,
    /// The limit on a body's values holds for all the JSON in its strings too.
    values_left: usize,
}

impl<'a> Conversion<'a> {
    fn visit(&mut self, value: &mut Value, rule: &Rule<'a>, level: usize) {
        if let Value::String(text) = value
            && !rule.allows(&Value::String(String::new()))
            && let Some(parsed) = self.parse(text).filter(|parsed| rule.allows(parsed))
        {
            *value = parsed;
        }
        let members: Vec<Member> = match &*value {
            _ if level == MAX_LEVELS => return,
            Value::Array(items) => {
                (0..items.len()).filter(|&at| has_candidate(&items[at])).map(Member::Item).collect()
            }
            Value::Object(fields) => (fields.iter())
                .filter(|(_, field)| has_candidate(field))
                .map(|(name, _)| Member::Field(name.clone()))
                .collect(),
            _ => return,
        };
        for member in members {
            let rule = self.reader.member_rule(rule, value, &member);
            let inner = match &member {
                Member::Item(at) => &mut value[at],
                Member::Field(name) => &mut value[name],
            };
            self.visit(inner, &rule, level + 1);
        }
    }

    fn parse(&mut self, text: &str) -> Option<Value> {
        self.values_left = self.values_left.checked_sub(check_extent(text.as_bytes()).ok()?)?;
        parse_exact(text).filter(|parsed| depth(parsed) <= MAX_TEXT_DEPTH)
    }
}

/// Whether some string in it starts as JSON does. Most inputs have none, and cost no more than this.
fn has_candidate(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            matches!(text.as_str(), "true" | "false" | "null")
                || text.trim_start().starts_with(|c| matches!(c, '0'..='9' | '-' | '[' | '{'))
        }
        Value::Array(items) => items.iter().any(has_candidate),
        Value::Object(fields) => fields.values().any(has_candidate),
        _ => false,
    }
}
