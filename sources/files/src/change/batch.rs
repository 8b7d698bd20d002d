//! Many changes in one call, each planned on the result of those before it.

use std::{borrow::Cow, collections::BTreeMap, marker::PhantomData};

use plexus_kit::prelude::*;
use plexus_protocol::{
    capability::{BATCH_OP, SeveralPaths},
    limits::CHANGES_PER_BATCH,
    text::count,
};
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::Map;

use super::{
    ChangeOutput, Editable, OperationEntry, PlanFn, Planned, Planner,
    call::{CallPlan, declare_with},
    card,
};
use crate::escape_controls;

/// How many files the summary names, and how many the audit does.
const NAMED_FILES: usize = 3;
const AUDITED_FILES: usize = 100;

const INFO: CapabilityInfo = CapabilityInfo {
    name: "batch",
    label: "Make several changes",
    describe: "Makes up to 500 changes with one approval. Use it whenever a task changes more than \
               one thing. They apply in order, and all happen or none. The owner can undo it.",
};

const PATHS: SeveralPaths =
    SeveralPaths { inputs: &["path", "from", "to"], batch: Some("changes") };

#[derive(Deserialize)]
#[serde(bound = "")]
struct BatchInput<K> {
    changes: Vec<Map<String, Value>>,
    #[serde(skip)]
    kind: PhantomData<K>,
}

#[derive(Serialize, JsonSchema)]
struct BatchOutput {
    /// One for each change.
    results: Vec<ChangeOutput>,
}

pub fn declare<K: Editable>() -> CapabilityDef<K> {
    declare_with(INFO, BatchInput::<K>::plan)
        .touching(PATHS)
        .window_covering("any batch of the changes that it was given, moves and deletions too")
}

impl<K: Editable> BatchInput<K> {
    fn parse(&self) -> Result<Vec<(&'static str, PlanFn)>, Failure> {
        if !(1..=CHANGES_PER_BATCH).contains(&self.changes.len()) {
            return Err(invalid("changes", format!("must have 1 to {CHANGES_PER_BATCH} entries")));
        }
        let parser_of =
            |entry: &OperationEntry<K>| (entry.name, InputParser::new(&(entry.schema)()));
        let parsers = BTreeMap::from_iter(K::OPERATIONS.iter().map(parser_of));
        let parse = |change: &Map<String, Value>| {
            let mut input = change.clone();
            let op = input.remove(BATCH_OP).unwrap_or_default();
            let Some(entry) = K::OPERATIONS.iter().find(|entry| op == entry.name) else {
                return Err(invalid(
                    BATCH_OP,
                    format!("must be one of {}", names::<K>().join(", ")),
                ));
            };
            let parser = &parsers[entry.name];
            // The schema offers the fields of every operation, and some models fill them all.
            let is_of_other =
                |name: &str| !parser.takes(name) && parsers.values().any(|it| it.takes(name));
            input.retain(|name, value| value.as_str() != Some("") || !is_of_other(name));
            Ok((entry.name, (entry.parse)(parser, &Value::Object(input))?))
        };
        let numbered = (1..).zip(&self.changes);
        numbered.map(|(number, change)| parse(change).map_err(|it| in_change(number, it))).collect()
    }

    fn plan(&self, planner: &mut Planner) -> CallPlan<BatchOutput> {
        let (mut results, mut lines, mut counts) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (number, (name, plan)) in (1..).zip(self.parse()?) {
            planner.context.cancel.check()?;
            let Planned { summary, output } = plan(planner).map_err(|it| in_change(number, it))?;
            *counts.entry(name).or_insert(0) += 1;
            lines.push(format!("{number}. {summary}"));
            results.push(output);
        }
        let details = planner.card.text.replace(lines.join("\n"));
        details.inspect(|details| card::add_text(&mut planner.card, details));
        let counts = Vec::from_iter(counts.iter().map(|(name, count)| format!("{name} ×{count}")));
        // Not the notes whose links follow a move: those may be excluded, and the audit needs no unlocking.
        let mut paths = Vec::new();
        for path in results.iter().flat_map(|it| RelativePath::parse(&it.path)) {
            let path = escape_controls(&path);
            if paths.len() < AUDITED_FILES && !paths.contains(&path) {
                paths.push(path);
            }
        }
        planner.context.audit("changed", paths.as_slice());
        let more = if paths.len() > NAMED_FILES { " and more" } else { "" };
        paths.truncate(NAMED_FILES);
        let (changes, counts) = (count(results.len(), "change"), counts.join(", "));
        let summary = format!("Make {changes} ({counts}): {}{more}", paths.join(", "));
        Ok((summary, BatchOutput { results }))
    }
}

impl<K: Editable> Input for BatchInput<K> {
    const PRIVATE: &'static [&'static str] = &["changes"];

    fn check(&self) -> Result<(), Failure> {
        self.parse().map(drop)
    }
}

/// One object with the fields of every operation, since some clients cannot read a union.
impl<K: Editable> JsonSchema for BatchInput<K> {
    fn schema_name() -> Cow<'static, str> {
        "BatchInput".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let mut fields =
            Map::from_iter([(BATCH_OP.into(), json!({ "type": "string", "enum": names::<K>() }))]);
        for schema in K::OPERATIONS.iter().map(|entry| (entry.schema)()) {
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                let mut field = field.as_object().cloned().unwrap_or_default();
                field.retain(|key, _| !["description", "default"].contains(&key.as_str()));
                fields.insert(name.clone(), field.into());
            }
        }
        json_schema!({
            "type": "object",
            "properties": { "changes": {
                "description": "Each names a capability of this source in `op`, and has that \
                                one's input, such as {\"op\": \"delete\", \"path\": \"a.md\"}.",
                "type": "array",
                "maxItems": CHANGES_PER_BATCH,
                "items": { "type": "object", "properties": fields, "required": [BATCH_OP] },
            }},
            "required": ["changes"],
        })
    }
}

fn names<K: Editable>() -> Vec<&'static str> {
    K::OPERATIONS.iter().map(|entry| entry.name).collect()
}

fn in_change(number: usize, failure: Failure) -> Failure {
    let message = format!("Change {number} fails, so none was made. {}", failure.message);
    Failure { message, ..failure }
}
