//! An agent's capabilities and skills as tools.

use std::sync::Arc;

use plexus_policy::{Caller, CapabilityRef, Digest, OfferedCapabilities, operations as op};
use plexus_protocol::{capability::Skill, limits::NOTE_CHARS};
use plexus_wire::Refusal;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

use super::{
    names, parts,
    results::{OutputFormat, with_room_for_notes},
};
use crate::services::Services;

/// Arguments that the gateway adds to a tool's schema, and removes from its input.
pub const PURPOSE: &str = "purpose";
pub const STOP_RUN: &str = "stopRun";

/// What one agent is offered at one instant.
pub struct AgentTools {
    pub agent: String,
    pub pat: Digest,
    /// By tool name, in the order of the ids.
    items: Vec<(String, ToolTarget)>,
}

pub enum ToolTarget {
    Capability(CapabilityRef),
    Skill { source: String, skill: Skill },
}

impl AgentTools {
    pub async fn of(services: &Services, pat: Digest) -> Result<Self, Refusal> {
        let OfferedCapabilities { agent, capabilities, .. } =
            services.authority.run(op::ListOffered { caller: Caller::Pat(pat) }).await?;
        let mut items = Vec::new();
        // The subset is sorted, so a source's ids lie together.
        for of_source in capabilities.chunk_by(|(a, _), (b, _)| Arc::ptr_eq(&a.source, &b.source)) {
            let source = &of_source[0].0.source;
            for (id, skill) in source.skills() {
                items.push((
                    id,
                    ToolTarget::Skill { source: source.id().into(), skill: skill.clone() },
                ));
            }
        }
        items.extend(
            capabilities.into_iter().map(|(one, _)| (one.id(), ToolTarget::Capability(one))),
        );
        items.sort_by(|(a, _), (b, _)| a.cmp(b));
        let names = names::assign(&items.iter().map(|(id, _)| id.as_str()).collect::<Vec<_>>());
        let named =
            names.into_iter().zip(items).filter_map(|(name, (_, item))| Some((name?, item)));
        Ok(Self { agent, pat, items: named.collect() })
    }

    pub(super) fn find(&self, name: &str) -> Option<&ToolTarget> {
        self.items.iter().find(|(own, _)| own == name).map(|(_, item)| item)
    }

    pub(super) fn tools(&self) -> Vec<Tool> {
        let tool = |(name, item): &(String, ToolTarget)| match item {
            ToolTarget::Capability(capability) => of_capability(name, capability),
            ToolTarget::Skill { skill, .. } => of_skill(name, skill),
        };
        let more = (!self.items.is_empty()).then(parts::tool);
        self.items.iter().map(tool).chain(more).collect()
    }
}

/// Whether this argument is for the gateway. An added MCP server's tool gets every argument.
pub fn is_gateway_argument(capability: &CapabilityRef, argument: &str) -> bool {
    !matches!(OutputFormat::of(capability), OutputFormat::ToolResult)
        && capability.input_schema["properties"].get(argument).is_none()
}

fn of_capability(name: &str, capability: &CapabilityRef) -> Tool {
    let has_effect = capability.verb.has_effect();
    let mut input = object(capability.input_schema.clone());
    let mut add = |argument: &str, schema: Value| {
        if is_gateway_argument(capability, argument) {
            input.entry("properties").or_insert_with(|| json!({}))[argument] = schema;
        }
    };
    if has_effect {
        let help = "Why you make this call, in a sentence. The owner reads it before deciding.";
        add(PURPOSE, json!({ "type": "string", "maxLength": NOTE_CHARS, "description": help }));
    }
    if capability.long_running {
        let help = "Stops the run that the otherwise identical call began, and starts none.";
        add(STOP_RUN, json!({ "type": "boolean", "description": help }));
    }
    let mut tool = Tool::new(name.to_owned(), capability.describe.clone(), input);
    tool.title = Some(format!("{}: {}", capability.source.label(), capability.label));
    tool.output_schema = OutputFormat::of(capability)
        .schema(&capability.output_schema)
        .map(with_room_for_notes)
        .map(object)
        .map(Arc::new);
    tool.annotations = Some(ToolAnnotations::new().read_only(!has_effect));
    tool
}

fn of_skill(name: &str, skill: &Skill) -> Tool {
    let description = format!("A short guide, which changes nothing. {}", skill.describe);
    let input = object(json!({ "type": "object", "properties": {} }));
    let mut tool = Tool::new(name.to_owned(), description, input);
    tool.title = Some(skill.label.into());
    tool.annotations = Some(ToolAnnotations::new().read_only(true));
    tool
}

/// One schema without this `type` makes clients refuse the whole list.
fn object(schema: Value) -> JsonObject {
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
