//! The worker's side: checks each call against its pinned tool, and passes it to the server.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use plexus_kit::{format::truncate_words, prelude::*};
use plexus_protocol::{
    call::{Call, CallOutput, RunningSource},
    limits::format_size,
    seen::Seen,
    sign_in::{SignInReply, SignInStep},
    tools::OfferedTool,
};
use serde_json::Map;

use crate::{
    client::McpClient,
    input::InputValidator,
    messages::TRY_JAIL,
    refused,
    remote::client::RemoteClient,
    server::{McpCallError, McpServer},
    transport::LINE_BYTES,
};

const ERROR_CHARS: usize = 2000;
/// For validating one input against its schema. Each heartbeat checks it.
const VALIDATION_TIMEOUT: Duration = Duration::from_secs(2);
/// The arguments by which tools commonly name what they read.
const ITEM_ARGUMENTS: [&str; 4] = ["path", "paths", "uri", "url"];

struct McpSource {
    client: Arc<dyn McpServer>,
    launcher: Arc<dyn Launcher>,
    is_remote: bool,
    pins: Mutex<BTreeMap<String, Arc<PinnedSchema>>>,
    /// When each validation began. It is under way for as long as that can be upgraded.
    validations: Mutex<Vec<Weak<Instant>>>,
}

struct PinnedSchema {
    has_effect: bool,
    input: InputValidator,
}

pub fn open(init: &SourceInit) -> Result<Box<dyn RunningSource>, Failure> {
    let launcher = init.launcher.clone().ok_or_else(|| internal("It has no launcher."))?;
    let remote = RemoteClient::start(init, launcher.clone());
    let is_remote = remote.is_some();
    let client: Arc<dyn McpServer> = match remote {
        Some(remote) => Arc::new(remote?),
        None => Arc::new(McpClient::start(launcher.clone())?),
    };
    let (pins, validations) = Default::default();
    Ok(Box::new(McpSource { client, launcher, is_remote, pins, validations }))
}

impl McpSource {
    fn checked(&self, call: &Call) -> Result<(Arc<PinnedSchema>, Value), Failure> {
        let pin = self.pins.lock().get(&call.capability).cloned().ok_or_else(changed)?;
        let input = call.input.parse().map_err(|_| internal("The input is not JSON."))?;
        let began = Arc::new(Instant::now());
        self.validations.lock().push(Arc::downgrade(&began));
        pin.input.check(&input)?;
        Ok((pin, input))
    }

    /// A server need not announce a change, so a call that `has_effect` always lists the tools again.
    fn check_unchanged(
        &self,
        (name, pinned): (&str, &str),
        has_effect: bool,
        cancel: &Cancel,
    ) -> Result<(), Failure> {
        if !has_effect && self.client.last_listing().confirms(name, pinned, SystemTime::now()) {
            return Ok(());
        }
        let listing = self.client.list(cancel).map_err(failure_before_sending)?;
        if listing.has(name, pinned) { Ok(()) } else { Err(changed()) }
    }

    /// Validation cannot be interrupted and may fill memory, so the worker exits if it takes too
    /// long.
    fn exit_if_validation_hangs(&self) {
        let mut validations = self.validations.lock();
        validations.retain(|began| began.strong_count() > 0);
        if validations.iter().filter_map(Weak::upgrade).any(|it| it.elapsed() > VALIDATION_TIMEOUT)
        {
            self.client.exit("has a schema that takes too long to apply");
        }
    }

    /// For the owner alone, since it may hold whatever the server printed.
    fn explain(&self, error: McpCallError) -> Failure {
        unavailable(match error {
            McpCallError::Cancelled => "The listing was cancelled.".into(),
            McpCallError::Changed => changed().message,
            McpCallError::Stopped => self.client.exit_report(),
            McpCallError::Oversized => {
                format!("The MCP server's list of tools is over {}.", format_size(LINE_BYTES))
            }
            McpCallError::Refused(message) => {
                format!("The MCP server lists no tools: {}", truncate_words(&message, 500))
            }
            McpCallError::Malformed(how) => format!("The MCP server cannot be used: {how}."),
            McpCallError::Remote { cause, .. } => format!("The MCP server {cause}."),
        })
    }
}

impl RunningSource for McpSource {
    fn call(&self, call: &Call, cancel: &Cancel) -> Result<CallOutput, Failure> {
        let (pin, input) = self.checked(call)?;
        let pinned = call.fingerprint.as_deref().ok_or_else(changed)?;
        self.check_unchanged((&call.capability, pinned), pin.has_effect, cancel)?;
        cancel.check()?;
        let seen =
            if pin.has_effect { Seen::default() } else { asked_for(&call.capability, &input) };
        let params = json!({ "name": call.capability, "arguments": input });
        let began = Instant::now();
        let mut result = self.client.call_tool(params, pinned, pin.has_effect, cancel);
        refused::explain(&mut result, &*self.launcher, began);
        let result = result.and_then(|result| output(result, seen));
        // A failure may be the first sign of a changed tool, or of a server that is down.
        if !result.as_ref().is_ok_and(|output| output.audit.is_none()) {
            self.client.last_listing().doubt();
        }
        result.map_err(|error| failure_after_sending(error, pin.has_effect))
    }

    /// The server is not asked, because nothing that it said of a call could be trusted.
    fn preview(&self, call: &Call, _: &Cancel) -> Result<PreviewOutcome, Failure> {
        self.checked(call)?;
        let summary = format!("Call the tool “{}”", call.capability);
        Ok(PreviewOutcome::new(Preview { summary, ..Preview::default() }, None))
    }

    fn list(&self, cancel: &Cancel) -> Result<Json, Failure> {
        let listing = self.client.list(cancel).map_err(|error| self.explain(error))?;
        Ok(Json::from(&json!(listing.tools)))
    }

    fn sign_in(&self, step: &SignInStep, _: &Cancel) -> Result<SignInReply, Failure> {
        self.client.sign_in(step)
    }

    fn diagnose(&self, cancel: &Cancel) -> Vec<Finding> {
        const LIST: &str = "list the server's tools";
        let mut findings = match self.client.list(cancel) {
            Ok(listing) => {
                let listed = Finding::of(LIST, Ok(format!("{} can be used", listing.tools.len())));
                [listed].into_iter().chain(listing.skipped).collect()
            }
            Err(error) => vec![Finding::of(LIST, Err(failure_before_sending(error)))],
        };
        if !self.is_remote {
            let tried = OperationClient(self.launcher.clone()).call(TRY_JAIL, (), cancel);
            findings.extend(tried.unwrap_or_else(|it| vec![Finding::of("try the jail", Err(it))]));
        }
        findings
    }

    fn configure(&self, live: Value) -> Result<(), Failure> {
        let offered: BTreeMap<String, OfferedTool> =
            serde_json::from_value(live).map_err(|_| internal("The pins are malformed."))?;
        let pins = offered.into_iter().map(|(name, OfferedTool { tool, has_effect })| {
            let input = InputValidator::new(tool.definition["inputSchema"].clone());
            (name, Arc::new(PinnedSchema { has_effect, input }))
        });
        *self.pins.lock() = pins.collect();
        Ok(())
    }

    fn condition(&self) -> Condition {
        self.exit_if_validation_hangs();
        self.client.condition()
    }

    fn close(&self) {
        self.client.close();
    }
}

/// A result has no known shape, so a read is named by what it asked for, or else by its tool.
fn asked_for(tool: &str, input: &Value) -> Seen {
    let mut seen = Seen::default();
    for argument in ITEM_ARGUMENTS.iter().filter_map(|name| input.get(name)) {
        let values = argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice);
        values.iter().filter_map(Value::as_str).for_each(|id| seen.add(id, None));
    }
    if seen.count == 0 {
        seen.add(tool, None);
    }
    seen
}

/// The tool's result, without protocol fields such as `_meta`.
fn output(mut result: Value, seen: Seen) -> Result<CallOutput, McpCallError> {
    let content = match result.get_mut("content").map(Value::take) {
        Some(content @ Value::Array(_)) => content,
        None if result.get("structuredContent").is_some() => json!([]),
        _ => return Err(McpCallError::Malformed("its answer is no tool result".into())),
    };
    let mut value = Map::from_iter([("content".to_owned(), content)]);
    if let Some(structured) = result.get_mut("structuredContent") {
        value.insert("structuredContent".into(), structured.take());
    }
    if let Some(is_error) = result["isError"].as_bool() {
        value.insert("isError".into(), is_error.into());
    }
    let is_error = result["isError"] == true;
    let audit = is_error.then(|| Json::from(&json!({ "isError": true })));
    Ok(CallOutput {
        value: Json::from(&Value::Object(value)),
        audit,
        receipt: None,
        seen: if is_error { Seen::default() } else { seen },
    })
}

fn failure_before_sending(error: McpCallError) -> Failure {
    let cause = match &error {
        McpCallError::Cancelled => return Failure::new(Reason::Cancelled, "Nothing was changed."),
        McpCallError::Changed => return changed(),
        McpCallError::Stopped => "has stopped. `plexus status` shows the owner why",
        McpCallError::Remote { cause, .. } => cause,
        McpCallError::Oversized | McpCallError::Refused(_) | McpCallError::Malformed(_) => {
            "does not list its tools"
        }
    };
    unavailable(format!("The MCP server {cause}. The tool was not called."))
}

fn failure_after_sending(error: McpCallError, has_effect: bool) -> Failure {
    let (reason, cause) = match error {
        McpCallError::Refused(words) => {
            let words = truncate_words(&words, ERROR_CHARS);
            return Failure::new(Reason::Upstream, format!("The MCP server says: {words}"));
        }
        McpCallError::Oversized => {
            (Reason::TooLarge, format!("The tool's result is over {}", format_size(LINE_BYTES)))
        }
        McpCallError::Changed | McpCallError::Remote { was_sent: false, .. } => {
            return failure_before_sending(error);
        }
        McpCallError::Remote { cause, .. } => (Reason::Upstream, format!("The MCP server {cause}")),
        McpCallError::Cancelled => (Reason::Cancelled, "The call was cancelled".into()),
        McpCallError::Stopped => {
            (Reason::WorkerExited, "The MCP server stopped in the call".into())
        }
        McpCallError::Malformed(how) => (Reason::Upstream, format!("The MCP server failed: {how}")),
    };
    if has_effect {
        let advice = "The tool may or may not have taken effect: check before you call it again.";
        return Failure::new(Reason::OutcomeUnknown, format!("{cause}. {advice}"));
    }
    Failure::new(reason, format!("{cause}."))
}

fn changed() -> Failure {
    let message = "The server has changed or dropped this tool, so it was not called. It is \
                   withheld until the owner accepts the change.";
    Failure::new(Reason::ChangedSinceApproval, message)
}
