//! Which JSON types a schema allows at a place in an input. In doubt it allows all, so that a string
//! stays a string.

use serde_json::Value;

/// Of references and unions inside each other, which may form a loop.
const MAX_NESTING: usize = 12;
/// For one input, since an added server's schema could make the work grow exponentially.
const MAX_STEPS: usize = 500_000;

pub enum Rule<'a> {
    /// A schema's own keywords, without its references and unions.
    Keywords(&'a Value),
    All(Vec<Self>),
    Any(Vec<Self>),
}

const ANYTHING: Rule = Rule::All(Vec::new());
const NOTHING: Rule = Rule::Any(Vec::new());

pub enum Member {
    Item(usize),
    Field(String),
}

impl Rule<'_> {
    /// Judges by the value's type alone.
    pub fn allows(&self, value: &Value) -> bool {
        match self {
            Self::Keywords(schema) => allows_type(schema, value),
            Self::All(rules) => rules.iter().all(|rule| rule.allows(value)),
            Self::Any(rules) => rules.iter().any(|rule| rule.allows(value)),
        }
    }
}

pub struct SchemaReader<'a> {
    root: &'a Value,
    steps: usize,
}

impl<'a> SchemaReader<'a> {
    pub fn new(root: &'a Value) -> Self {
        Self { root, steps: 0 }
    }

    pub fn root_rule(&mut self) -> Rule<'a> {
        self.rule(self.root, 0)
    }

    /// The rule for one member of `parent`, given the rule for `parent`.
    pub fn member_rule(&mut self, rule: &Rule<'a>, parent: &Value, member: &Member) -> Rule<'a> {
        if !self.step() {
            return ANYTHING;
        }
        let mut each = |rules: &[Rule<'a>]| {
            rules.iter().map(|rule| self.member_rule(rule, parent, member)).collect()
        };
        match rule {
            Rule::All(rules) => Rule::All(each(rules)),
            Rule::Any(rules) => Rule::Any(each(rules)),
            Rule::Keywords(schema) if !may_describe(schema, parent) => NOTHING,
            Rule::Keywords(schema) => {
                member_schema(schema, member).map_or(ANYTHING, |schema| self.rule(schema, 0))
            }
        }
    }

    fn rule(&mut self, schema: &'a Value, nesting: usize) -> Rule<'a> {
        if nesting == MAX_NESTING || !self.step() {
            return ANYTHING;
        }
        let pointer = schema["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
        let referred = pointer.and_then(|pointer| self.root.pointer(pointer));
        let mut rules = vec![Rule::Keywords(schema)];
        for part in schema["allOf"].as_array().into_iter().flatten().chain(referred) {
            rules.push(self.rule(part, nesting + 1));
        }
        for choices in ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()) {
            rules.push(Rule::Any(choices.iter().map(|it| self.rule(it, nesting + 1)).collect()));
        }
        if rules.len() == 1 { Rule::Keywords(schema) } else { Rule::All(rules) }
    }

    fn step(&mut self) -> bool {
        self.steps += 1;
        self.steps <= MAX_STEPS
    }
}

fn member_schema<'a>(schema: &'a Value, member: &Member) -> Option<&'a Value> {
    match member {
        Member::Field(name) => schema["properties"].get(name).or_else(|| {
            let may_match_pattern = schema.get("patternProperties").is_some();
            schema.get("additionalProperties").filter(|_| !may_match_pattern)
        }),
        // Before 2020-12, a tuple was an array under `items`.
        Member::Item(at) if schema["items"].is_array() => {
            schema["items"].get(at).or(schema.get("additionalItems"))
        }
        Member::Item(at) => schema["prefixItems"].get(at).or(schema.get("items")),
    }
}

/// False for a union's choice that has another type, or another tag such as `"kind": "circle"`.
fn may_describe(schema: &Value, value: &Value) -> bool {
    let has_other_tag = |(name, field): (&String, &Value)| {
        let tag =
            field.get("const").or(field["enum"].get(0).filter(|_| field["enum"][1].is_null()));
        let given = value[name].as_str();
        tag.and_then(Value::as_str).zip(given).is_some_and(|(tag, given)| tag != given)
    };
    allows_type(schema, value)
        && !schema["properties"].as_object().into_iter().flatten().any(has_other_tag)
}

fn allows_type(schema: &Value, value: &Value) -> bool {
    let has_type = |name: &Value| match name.as_str() {
        Some("string") => value.is_string(),
        Some("integer") => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        Some("number") => value.is_number(),
        Some("boolean") => value.is_boolean(),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        Some("null") => value.is_null(),
        _ => true,
    };
    let is_alike = |other: &Value| std::mem::discriminant(other) == std::mem::discriminant(value);
    *schema != false
        && schema["type"]
            .as_array()
            .map_or(has_type(&schema["type"]), |all| all.iter().any(has_type))
        && schema.get("const").is_none_or(is_alike)
        && schema["enum"].as_array().is_none_or(|all| all.iter().any(is_alike))
}
