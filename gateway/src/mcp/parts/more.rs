//! The tool that gives the further parts of a cut result, and runs nothing.

use plexus_policy::{
    AuditDetail, CallDetail, Caller, CapabilityRef, Event, Outcome, Random, RepeatDetail,
    operations as op, unknown_part,
};
use plexus_protocol::seen::Seen;
use plexus_wire::Refusal;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use serde_json::json;

use super::{Rest, kept::CutResult, seen};
use crate::{
    audit,
    exclusions::ExclusionGuard,
    mcp::{McpHandler, results},
    random::OsRandom,
};

/// Every other tool's name has a `_`, so none can collide with it.
pub const MORE: &str = "more";

pub fn tool() -> Tool {
    let mut input = JsonObject::new();
    input.insert("type".into(), "object".into());
    input.insert("properties".into(), json!({ "part": { "type": "string" } }));
    input.insert("required".into(), json!(["part"]));
    let mut tool = Tool::new(MORE, "Gets the `nextPart` of a cut result. It runs nothing.", input);
    tool.annotations = Some(ToolAnnotations::new().read_only(true));
    tool
}

impl McpHandler {
    /// Keeps the rest of a result, whose first part then says how to get it.
    pub(in crate::mcp) async fn keep_rest(
        &self,
        first: CallToolResult,
        Rest { parts, is_false_error }: Rest,
        capability: &CapabilityRef,
        (audit_id, seen): (Option<String>, Seen),
    ) -> CallToolResult {
        let (id, pat) = (OsRandom.id("part"), self.tools.pat);
        let (next, mut notice) = next_part(&id, 1, parts.len() + 1);
        if is_false_error {
            notice += " The call did run. This is marked as an error only because it was cut.";
        }
        let terms = op::ShowAccessTerms { caller: Caller::Pat(pat), id: capability.id() };
        // It fails for an agent that was revoked meanwhile, which gets no further part.
        if let Ok(terms) = self.services.authority.run(terms).await {
            let result = CutResult { capability: capability.clone(), terms, audit_id, parts, seen };
            let bytes = result.bytes();
            self.services.mcp_parts.keep(pat, id, result, bytes);
        }
        let facts = json!({ "nextPart": next, "notice": notice });
        results::annotate(first, capability, facts, notice)
    }

    pub(in crate::mcp) async fn more(&self, arguments: Option<JsonObject>) -> CallToolResult {
        let Some(part) = arguments.as_ref().and_then(|all| all.get("part")?.as_str()) else {
            let refusal = Refusal::invalid("`part` must be the `nextPart` of a result.");
            return self.refuse(MORE.into(), refusal).await;
        };
        let found = part.split_once('.').and_then(|(id, number)| {
            Some((id, number.parse().ok()?, self.services.mcp_parts.find(self.tools.pat, id)?))
        });
        let Some((id, number, kept)) = found else {
            return self.refuse(MORE.into(), unknown_part()).await;
        };
        match self.part(id, number, &kept).await {
            Ok(result) => result,
            Err(refusal) => self.refuse(kept.capability.id(), refusal).await,
        }
    }

    /// `number` counts from 1, which was the call's own result.
    async fn part(
        &self,
        id: &str,
        number: usize,
        kept: &CutResult,
    ) -> Result<CallToolResult, Refusal> {
        let (services, agent, count) = (self.services, &self.tools.agent, kept.parts.len() + 1);
        let (caller, terms) = (Caller::Pat(self.tools.pat), kept.terms.clone());
        services
            .authority
            .run(op::CheckAccessTerms { caller, id: kept.capability.id(), terms })
            .await?;
        // This fails while the access is suspended.
        ExclusionGuard::new(services, Some(agent), &kept.capability.source).rules(true).await?;
        let blocks = number.checked_sub(2).and_then(|index| kept.parts.get(index));
        let blocks = blocks.ok_or_else(unknown_part)?;

        let seen = seen::in_part(&kept.seen, blocks, number == count);
        let event = Event { seen, ..audit_event(kept, number) };
        let audit_id = services.audit.record(event.agent(agent)).await?;

        let (next, notice) = if number < count {
            let (next, notice) = next_part(id, number, count);
            (Some(next), notice)
        } else {
            (None, format!("This is part {count} of {count}, the last."))
        };
        let blocks = blocks.iter().chain([&notice]).map(ContentBlock::text);
        let result =
            results::with_meta(CallToolResult::success(blocks.collect()), "auditId", audit_id);
        Ok(next
            .into_iter()
            .fold(result, |result, next| results::with_meta(result, "nextPart", next)))
    }
}

/// The name of the part after this one, and the words that tell a model how to get it.
fn next_part(id: &str, number: usize, count: usize) -> (String, String) {
    let next = format!("{id}.{}", number + 1);
    let notice = format!(
        "This result was cut: it is part {number} of {count}. For the next part, call the Plexus tool `{MORE}` with `part` set to {next}. Do not repeat the call for it."
    );
    (next, notice)
}

/// A part of a read is a read, and names what it holds. A part of anything else must not look like
/// a second run.
fn audit_event(kept: &CutResult, number: usize) -> Event {
    let (part, call) = (Some(number), kept.audit_id.as_deref());
    let event = if kept.capability.verb.has_effect() {
        let (pending_id, run_id, reason) = Default::default();
        let detail = RepeatDetail { pending_id, run_id, audit_id: call, reason, part };
        audit::event(AuditDetail::Replayed(detail))
    } else {
        let detail = CallDetail { part, part_of: call, ..CallDetail::default() };
        let event = audit::event(AuditDetail::Call(detail)).outcome(Outcome::Ok);
        Event { verbs: Some([kept.capability.verb]), ..event }
    };
    event.capability(&kept.capability.id())
}
