//! The arguments and `_meta` keys of a call that are for the gateway, and not for the tool.

use std::time::Duration;

use plexus_policy::{CapabilityRef, checked_purpose};
use plexus_protocol::limits::{
    MCP_CODEX_RESULT_BYTES, MCP_LEAST_RESULT_BYTES, MCP_MOST_RESULT_BYTES, MCP_RESULT_BYTES,
    MCP_WAIT,
};
use plexus_wire::Refusal;
use rmcp::model::JsonObject;
use serde_json::Value;

use super::tools::{PURPOSE, STOP_RUN, is_gateway_argument};
use crate::conversion::converted;

pub struct CallOptions {
    pub purpose: Option<String>,
    pub stops_run: bool,
    pub wait: Duration,
    pub result_bytes: usize,
}

impl CallOptions {
    /// Removes them from `input`, which leaves the tool's own.
    pub fn take(
        capability: &CapabilityRef,
        input: &mut JsonObject,
        meta: &JsonObject,
    ) -> Result<Self, Refusal> {
        let mut take = |name| {
            is_gateway_argument(capability, name).then(|| input.shift_remove(name)).flatten()
        };
        let purpose = match take(PURPOSE).or_else(|| meta.get("plexus/purpose").cloned()) {
            None | Some(Value::Null) => None,
            Some(Value::String(purpose)) => checked_purpose(Some(purpose))?,
            Some(_) => return Err(Refusal::invalid("`purpose` must be a text.")),
        };
        let stops_run = capability.long_running.then(|| take(STOP_RUN)).flatten();
        let stops_run = match stops_run.map(|stops| converted(stops, "boolean")) {
            None | Some(Value::Null) => false,
            Some(Value::Bool(stops)) => stops,
            Some(_) => return Err(Refusal::invalid("`stopRun` must be true or false.")),
        };
        let wait = meta.get("plexus/wait").map_or(Some(MCP_WAIT), |seconds| {
            let seconds = converted(seconds.clone(), "number").as_f64()?;
            Duration::try_from_secs_f64(seconds.min(MCP_WAIT.as_secs_f64())).ok()
        });
        let odd = || Refusal::invalid("`plexus/wait` must be a number of seconds, 0 or more.");
        Ok(Self {
            purpose,
            stops_run,
            wait: wait.ok_or_else(odd)?,
            result_bytes: result_bytes(meta)?,
        })
    }
}

fn result_bytes(meta: &JsonObject) -> Result<usize, Refusal> {
    let Some(asked) = meta.get("plexus/resultBytes") else {
        // Codex marks each call so. It does not say which of its limits holds.
        let is_codex = meta.contains_key("x-codex-turn-metadata");
        return Ok(if is_codex { MCP_CODEX_RESULT_BYTES } else { MCP_RESULT_BYTES });
    };
    let range = MCP_LEAST_RESULT_BYTES..=MCP_MOST_RESULT_BYTES;
    let asked =
        converted(asked.clone(), "integer").as_u64().and_then(|bytes| usize::try_from(bytes).ok());
    asked.filter(|bytes| range.contains(bytes)).ok_or_else(|| {
        let (least, most) = range.into_inner();
        Refusal::invalid(format!(
            "`plexus/resultBytes` must be a whole number from {least} to {most}."
        ))
    })
}
