//! An agent's capabilities and skills as tools.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use plexus_policy::{
    Caller, CapabilityRef, Catalog, Digest, OfferedCapabilities, Roster, Source, operations as op,
};
use plexus_protocol::capability::Skill;
use plexus_wire::Refusal;
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use super::{
    guide, names, parts,
    results::{OutputFormat, with_room_for_notes},
    schemas::{self, object},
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
    Skill { source: Arc<Source>, skill: Skill },
}

/// Naming an agent's tools takes time for each, so they are kept until what is offered may have changed.
#[derive(Default)]
pub struct ToolCache(Mutex<CachedTools>);

#[derive(Default)]
struct CachedTools {
    catalog: Arc<Catalog>,
    roster: Arc<Roster>,
    revision: u64,
    by_pat: BTreeMap<Digest, Arc<AgentTools>>,
}

impl AgentTools {
    /// Fails if the PAT is no connected agent's.
    pub async fn of(services: &Services, pat: Digest) -> Result<Arc<Self>, Refusal> {
        let (catalog, revision) = services.authority.run_at_once(|| op::ShowCatalog {}).await?;
        let roster = services.roster.borrow().clone();
        let is_current = |cached: &CachedTools| {
            cached.revision == revision
                && Arc::ptr_eq(&cached.catalog, &catalog)
                && Arc::ptr_eq(&cached.roster, &roster)
        };
        let cache = &services.mcp_tools.0;
        let kept = Some(cache.lock())
            .filter(|it| is_current(it))
            .and_then(|it| it.by_pat.get(&pat).cloned());
        if let Some(tools) = kept {
            return Ok(tools);
        }
        let list = op::ListOffered { caller: Caller::Pat(pat) };
        let tools = Arc::new(Self::new(Box::pin(services.authority.run(list)).await?, pat));
        // After a change in between, these are filed under a state that never comes again.
        let mut cached = cache.lock();
        if !is_current(&cached) {
            *cached = CachedTools { catalog, roster, revision, by_pat: BTreeMap::new() };
        }
        cached.by_pat.insert(pat, tools.clone());
        Ok(tools)
    }

    fn new(
        OfferedCapabilities { agent, capabilities, .. }: OfferedCapabilities,
        pat: Digest,
    ) -> Self {
        let mut items = Vec::new();
        // The subset is sorted, so a source's ids lie together.
        for of_source in capabilities.chunk_by(|(a, _), (b, _)| Arc::ptr_eq(&a.source, &b.source)) {
            let source = &of_source[0].0.source;
            for (id, skill) in source.skills() {
                items
                    .push((id, ToolTarget::Skill { source: source.clone(), skill: skill.clone() }));
            }
        }
        items.extend(
            capabilities.into_iter().map(|(one, _)| (one.id(), ToolTarget::Capability(one))),
        );
        items.sort_by(|(a, _), (b, _)| a.cmp(b));
        let names = names::assign(&items.iter().map(|(id, _)| id.as_str()).collect::<Vec<_>>());
        let named =
            names.into_iter().zip(items).filter_map(|(name, (_, item))| Some((name?, item)));
        Self { agent, pat, items: named.collect() }
    }

    pub(super) fn find(&self, name: &str) -> Option<&ToolTarget> {
        self.items.iter().find(|(own, _)| own == name).map(|(_, item)| item)
    }

    pub(super) fn guide(&self, source: &Source, skill: &Skill) -> String {
        let own = self.items.iter().filter_map(|(_, item)| match item {
            ToolTarget::Capability(one) if one.source.id() == source.id() => Some(one),
            _ => None,
        });
        guide::text(skill.markdown, source.id(), own.collect())
    }

    pub(super) fn tools(&self) -> Vec<Tool> {
        let tool = |(name, item): &(String, ToolTarget)| match item {
            ToolTarget::Capability(capability) => of_capability(name, capability),
            ToolTarget::Skill { source, skill } => of_skill(name, source, skill),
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
    let is_added = matches!(OutputFormat::of(capability), OutputFormat::ToolResult);
    if !is_added {
        schemas::shorten(&mut input);
    }
    let mut add = |argument: &str, schema: Value| {
        if is_gateway_argument(capability, argument) {
            input.entry("properties").or_insert_with(|| json!({}))[argument] = schema;
        }
    };
    if has_effect {
        let help = "Why, in a sentence for the owner.";
        add(PURPOSE, json!({ "type": "string", "description": help }));
    }
    if capability.long_running {
        let help = "Stops the run that has the same other arguments.";
        add(STOP_RUN, json!({ "type": "boolean", "description": help }));
    }
    let description = capability.source.named_in(&capability.describe);
    let mut tool = Tool::new(name.to_owned(), description, input);
    tool.title = Some(format!("{}: {}", capability.source.label(), capability.label));
    // The results of our own tools are described in their source's guide.
    tool.output_schema = OutputFormat::of(capability)
        .schema(&capability.output_schema)
        .filter(|schema| is_added && schemas::is_2020_12(schema))
        .map(with_room_for_notes)
        .map(object)
        .map(Arc::new);
    tool.annotations = Some(ToolAnnotations::new().read_only(!has_effect));
    tool
}

fn of_skill(name: &str, source: &Source, skill: &Skill) -> Tool {
    let description = source.named_in(&format!("Guide: {}", skill.describe));
    let input = object(json!({ "type": "object", "properties": {} }));
    let mut tool = Tool::new(name.to_owned(), description, input);
    tool.title = Some(skill.label.into());
    tool.annotations = Some(ToolAnnotations::new().read_only(true));
    tool
}
