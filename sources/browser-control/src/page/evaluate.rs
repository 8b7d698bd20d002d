//! Runs an agent's code among the page's own scripts, in the document that was checked.

use std::time::{Duration, Instant};

use plexus_kit::prelude::*;

use crate::driver::{BrowserCapability, JsWorld, PageReport, WebPage, page_action};

const GROUP: &str = "plexus-evaluate";
/// Chrome stops the code itself after this long, because an extension may not.
const SCRIPT_TIMEOUT: Duration = Duration::from_secs(8);
const STOPPED: &str = "The code did not end in time and was stopped. The page can be used again. \
                       Part of the code has run: check before you repeat it.";
const THROWN_CHARS: usize = 1000;
const TO_JSON: &str =
    concat!("function (value) {\n", include_str!("to_json.js"), "return main(value);\n}");

const EVALUATE: CapabilityInfo = CapabilityInfo {
    name: "page.evaluate",
    label: "Run JavaScript in a page",
    describe: "Runs JavaScript in a page, as its console would, and returns the value of the last \
               statement as JSON. It may use `await`. Put an object literal in parentheses.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct EvaluateInput {
    /// The code. If its value is a promise, that is awaited.
    expression: String,
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
}

impl Input for EvaluateInput {
    fn check(&self) -> Result<(), Failure> {
        if self.expression.trim().is_empty() {
            return Err(invalid("expression", "must not be empty"));
        }
        Ok(())
    }
}

#[derive(Serialize, JsonSchema)]
struct EvaluateOutput {
    /// As `JSON.stringify` gives it, and null for `undefined`.
    value: Value,
    #[serde(flatten)]
    report: PageReport,
}

pub fn capability() -> BrowserCapability {
    page_action(EVALUATE, preview, run, |input| (&input.target_id, None))
}

fn preview(page: WebPage, input: EvaluateInput) -> Result<PreviewOutcome, Failure> {
    page.previewed(Preview {
        summary: "Run JavaScript in the page".into(),
        text: Some(input.expression),
        text_label: Some("JavaScript".into()),
        warnings: vec!["The code can do all that this site can do as you.".into()],
        ..Preview::default()
    })
}

fn run(page: WebPage, input: EvaluateInput) -> Result<EvaluateOutput, Failure> {
    let value = evaluate(&page, &input.expression);
    page.clean_up(page.frame(), "Runtime.releaseObjectGroup", json!({ "objectGroup": GROUP }));
    Ok(EvaluateOutput { value: value?, report: page.finish_action()? })
}

fn evaluate(page: &WebPage, expression: &str) -> Result<Value, Failure> {
    let params = json!({
        "expression": expression,
        "uniqueContextId": page.context_of(page.frame(), JsWorld::Main)?,
        // This allows `await`, but hands back a promise that is the code's value unsettled.
        "replMode": true,
        "awaitPromise": true,
        "objectGroup": GROUP,
        "timeout": SCRIPT_TIMEOUT.as_millis(),
    });
    let began = Instant::now();
    let reply = page.command("Runtime.evaluate", params).map_err(|failure| {
        // Chrome reports its own timeout as an internal error.
        if failure.reason == Reason::Upstream && began.elapsed() >= SCRIPT_TIMEOUT {
            return Failure::new(Reason::OutcomeUnknown, STOPPED);
        }
        failure
    });
    let mut result = outcome(reply?)?;
    let Some(id) = result.get("objectId") else { return Ok(primitive(&mut result)) };
    let params = json!({
        "functionDeclaration": TO_JSON,
        "objectId": id,
        "arguments": [{ "objectId": id }],
        "awaitPromise": true,
        "objectGroup": GROUP,
    });
    let text = outcome(page.command("Runtime.callFunctionOn", params)?)?;
    serde_json::from_str(text["value"].as_str().unwrap_or("null")).map_err(|error| {
        let message = format!("The code ran, but its value cannot be returned as JSON: {error}.");
        Failure::new(Reason::Upstream, message)
    })
}

fn primitive(result: &mut Value) -> Value {
    match result["unserializableValue"].as_str() {
        Some("-0") => json!(0),
        Some(other) => other.strip_suffix('n').into(),
        None => result["value"].take(),
    }
}

fn outcome(mut reply: Value) -> Result<Value, Failure> {
    let Some(details) = reply.get("exceptionDetails") else { return Ok(reply["result"].take()) };
    let thrown = &details["exception"];
    let message = thrown["description"].as_str().or(thrown["value"].as_str());
    let message = message.map_or_else(|| thrown["value"].to_string(), String::from);
    let without_stack = message.split("\n    at ").next().unwrap_or_default();
    let shown: String = without_stack.chars().take(THROWN_CHARS).collect();
    Err(Failure::new(Reason::Upstream, format!("The code threw: {shown}")))
}
