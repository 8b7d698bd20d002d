//! A model that runs one command and then gives a fixed answer, in each CLI's own API.

use serde_json::{Value, json};

use crate::launcher::provider::Variables;

pub const ANSWER: &str = "The trial is done.";

pub struct MockModel {
    /// The `env` and `args` that send the CLI to a URL, with no retries.
    pub settings: fn(url: &str) -> (Variables, Vec<String>),
    route: &'static str,
    events: fn(request: &Value, command: &str) -> Vec<Value>,
}

pub const ANTHROPIC: MockModel = MockModel {
    settings: |url| {
        let env = [("ANTHROPIC_BASE_URL", url), ("CLAUDE_CODE_MAX_RETRIES", "0")];
        (env.map(|(name, value)| (name.into(), value.into())).into(), Vec::new())
    },
    route: "/v1/messages",
    events: messages,
};

pub const OPENAI: MockModel = MockModel {
    settings: |url| {
        let provider = format!(
            "model_providers.mock={{name='mock',base_url='{url}/v1',wire_api='responses',\
             requires_openai_auth=true,request_max_retries=0,stream_max_retries=0}}"
        );
        (Variables::new(), ["-c", "model_provider=mock", "-c", &provider].map(String::from).into())
    },
    route: "/v1/responses",
    events: responses,
};

impl MockModel {
    pub fn reply(&self, path: &str, body: &[u8], command: &str) -> Option<String> {
        let request = serde_json::from_slice(body).ok().filter(|_| path == self.route)?;
        let event =
            |data: &Value| Some(format!("event: {}\ndata: {data}\n\n", data["type"].as_str()?));
        (self.events)(&request, command).iter().map(event).collect()
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn messages(request: &Value, command: &str) -> Vec<Value> {
    let mut blocks = items(&request["messages"]).flat_map(|message| items(&message["content"]));
    let (block, delta, stop) = if blocks.any(|block| block["type"] == "tool_result") {
        let delta = json!({ "type": "text_delta", "text": ANSWER });
        (json!({ "type": "text", "text": "" }), delta, "end_turn")
    } else {
        let input = json!({ "command": command }).to_string();
        let block = json!({ "type": "tool_use", "id": "call", "name": "Bash", "input": {} });
        (block, json!({ "type": "input_json_delta", "partial_json": input }), "tool_use")
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({
        "id": format!("msg_{stop}"), "type": "message", "role": "assistant", "model": "mock",
        "content": [], "usage": usage,
    });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn responses(request: &Value, command: &str) -> Vec<Value> {
    let is_result = |item: &Value| item["type"].as_str().is_some_and(|it| it.ends_with("_output"));
    let input = json!({ "cmd": command, "yield_time_ms": 30_000 });
    let item = if items(&request["input"]).any(is_result) {
        let content = json!([{ "type": "output_text", "text": ANSWER }]);
        json!({ "type": "message", "role": "assistant", "content": content })
    } else if request["tools"].is_null() {
        // The default model has one tool, which runs a script that calls the others.
        let script = format!("text((await tools.exec_command({input})).output)");
        json!({ "type": "custom_tool_call", "call_id": "call", "name": "exec", "input": script })
    } else {
        json!({
            "type": "function_call", "call_id": "call", "name": "exec_command",
            "arguments": input.to_string(),
        })
    };
    vec![
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": "response" } }),
    ]
}
