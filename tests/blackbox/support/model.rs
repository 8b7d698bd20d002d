//! A mock model server on loopback, which speaks both Anthropic's Messages API and OpenAI's
//! Responses API, and the real coding CLIs that talk to it.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::symlink,
    path::PathBuf,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use super::{Place, Value, in_repository, json};

/// One turn of the model. A request gets the step that follows the tool results which it holds.
#[derive(Clone)]
pub enum Step {
    /// Runs a command with the CLI's own shell tool.
    Shell(String),
    /// Calls a tool by name. Codex has the tools of an MCP server in a namespace: `space/name`.
    Tool(String, Value),
    Say(String),
    /// Says all that the tools have answered. This also follows the last step.
    Repeat,
    /// Answers with this HTTP status.
    Refuse(u16),
    /// Chooses by what the last tool answered.
    Choose(Arc<dyn Fn(&str) -> Step + Send + Sync>),
}

#[derive(Clone, Debug)]
pub struct Request {
    /// The request line and the headers.
    pub head: String,
    pub body: Value,
}

#[derive(Default)]
struct Shared {
    steps: Mutex<Vec<Step>>,
    requests: Mutex<Vec<Request>>,
    is_closed: AtomicBool,
}

pub struct Model {
    port: u16,
    shared: Arc<Shared>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { port: listener.local_addr().unwrap().port(), shared: Arc::default() };
        let shared = Arc::clone(&model.shared);
        thread::spawn(move || {
            let is_open = |_: &TcpStream| !shared.is_closed.load(Ordering::SeqCst);
            for stream in listener.incoming().flatten().take_while(is_open) {
                let shared = Arc::clone(&shared);
                thread::spawn(move || serve(&stream, &shared));
            }
        });
        model
    }

    /// Sets the steps for the runs to come, and forgets the requests so far.
    pub fn script(&self, steps: impl IntoIterator<Item = Step>) {
        *self.shared.steps.lock().unwrap() = steps.into_iter().collect();
        self.shared.requests.lock().unwrap().clear();
    }

    /// The requests for a turn, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// What the tools answered, as of the newest request.
    pub fn results(&self) -> Vec<String> {
        self.requests().last().map(|request| results(&request.body)).unwrap_or_default()
    }

    /// The variables that point `claude` here. The mock is also the proxy for both CLIs, and
    /// refuses to be one, so that nothing leaves the machine.
    pub fn variables(&self) -> Value {
        let url = format!("http://127.0.0.1:{}", self.port);
        json!({
            "ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_MAX_RETRIES": "0",
            "HTTPS_PROXY": url, "HTTP_PROXY": url, "NO_PROXY": "127.0.0.1",
        })
    }

    /// As [`Self::codex_provider`], and a model that is offered each tool by its own name.
    pub fn codex_arguments(&self) -> Vec<String> {
        [vec!["-m".into(), "mock".into()], self.codex_provider()].concat()
    }

    /// The arguments that point `codex` here, with its default model and whatever account it has.
    pub fn codex_provider(&self) -> Vec<String> {
        let provider = format!(
            "model_providers.mock={{name='mock',base_url='http://127.0.0.1:{}/v1',\
             wire_api='responses',requires_openai_auth=true,request_max_retries=0,\
             stream_max_retries=0}}",
            self.port
        );
        ["-c", "model_provider=mock", "-c", &provider].map(String::from).into()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::SeqCst);
        // Wakes the listener.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

/// Links the real `claude` and `codex` into the place's `bin`, and gives a `PATH` that finds them.
pub fn install_clis(place: &Place) -> String {
    let modules = in_repository("node_modules");
    let system = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    // Install scripts are off, so npm's own `claude` is only a placeholder.
    let claude = modules.join(format!("@anthropic-ai/claude-code-{system}-{processor}/claude"));
    let programs: [(_, PathBuf); 3] = [
        ("claude", claude),
        ("codex", modules.join(".bin/codex")),
        ("node", super::find_program("node").expect("the tests need node")),
    ];
    let bin = place.folder("bin");
    for (name, target) in programs {
        assert!(target.is_file(), "the tests need {name}, which tests/run installs");
        symlink(target, bin.join(name)).unwrap();
    }
    format!("{}:/usr/bin:/bin", bin.display())
}

fn serve(mut stream: &TcpStream, shared: &Shared) {
    let Some(request) = read_request(stream) else { return };
    let events = match request.head.split([' ', '?']).nth(1) {
        Some("/v1/messages") => messages,
        Some("/v1/responses") => responses,
        _ => return drop(stream.write_all(refusal(404).as_bytes())),
    };
    let results = results(&request.body);
    let runs_scripts = request.body["input"].is_array() && request.body["tools"].is_null();
    shared.requests.lock().unwrap().push(request);
    let step = shared.steps.lock().unwrap().get(results.len()).cloned();
    let id = format!("call_{}", results.len());
    let step = match step.unwrap_or(Step::Repeat) {
        Step::Choose(choose) => choose(results.last().map_or("", String::as_str)),
        step => step,
    };
    let reply = match step {
        Step::Refuse(status) => refusal(status),
        Step::Repeat => stream_of(events(&id, Step::Say(format!("Done.\n{}", results.join("\n"))))),
        Step::Shell(command) if runs_scripts => stream_of(script(&id, &command)),
        step => stream_of(events(&id, step)),
    };
    let _ = stream.write_all(reply.as_bytes());
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let mut headers = head.iter().filter_map(|line| line.split_once(": "));
    let length = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-length"));
    let mut body = vec![0; length.map_or(Some(0), |(_, text)| text.parse().ok())?];
    reader.read_exact(&mut body).ok()?;
    Some(Request { head: head.join("\n"), body: serde_json::from_slice(&body).unwrap_or_default() })
}

fn results(body: &Value) -> Vec<String> {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let blocks = items(&body["messages"]).into_iter().flat_map(|turn| items(&turn["content"]));
    let answers = blocks.chain(items(&body["input"])).filter_map(|item| {
        let answer = match item["type"].as_str()? {
            "tool_result" => &item["content"],
            "function_call_output" => &item["output"],
            // The first part says how the script ended.
            "custom_tool_call_output" => item["output"][1].get("text").unwrap_or(&item["output"]),
            _ => return None,
        };
        Some(answer.as_str().map_or_else(|| answer.to_string(), String::from))
    });
    answers.collect()
}

fn messages(id: &str, step: Step) -> Vec<Value> {
    let (block, delta, stop) = match step {
        Step::Shell(command) => {
            return messages(id, Step::Tool("Bash".into(), json!({ "command": command })));
        }
        Step::Tool(name, input) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        Step::Say(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Step::Repeat | Step::Refuse(_) | Step::Choose(_) => unreachable!(),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": "mock",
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

fn responses(id: &str, step: Step) -> Vec<Value> {
    let item = match step {
        Step::Shell(command) => {
            let input = json!({ "cmd": command, "yield_time_ms": 30_000 });
            return responses(id, Step::Tool("exec_command".into(), input));
        }
        Step::Tool(name, input) => {
            let (space, name) = name.split_once('/').map_or((None, &*name), |(s, n)| (Some(s), n));
            json!({
                "type": "function_call", "call_id": id, "namespace": space, "name": name,
                "arguments": input.to_string(),
            })
        }
        Step::Say(text) => json!({
            "type": "message", "role": "assistant",
            "content": [{ "type": "output_text", "text": text }],
        }),
        Step::Repeat | Step::Refuse(_) | Step::Choose(_) => unreachable!(),
    };
    response_of(id, item)
}

/// Codex's default model has one tool, which runs a script that calls the others.
fn script(id: &str, command: &str) -> Vec<Value> {
    let input = json!({ "cmd": command, "yield_time_ms": 30_000 });
    let input = format!("text((await tools.exec_command({input})).output)");
    response_of(
        id,
        json!({ "type": "custom_tool_call", "call_id": id, "name": "exec", "input": input }),
    )
}

fn response_of(id: &str, item: Value) -> Vec<Value> {
    vec![
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id } }),
    ]
}

fn stream_of(events: Vec<Value>) -> String {
    let event =
        |data: &Value| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap());
    reply(200, "text/event-stream", &events.iter().map(event).collect::<String>())
}

fn refusal(status: u16) -> String {
    let error = json!({ "type": "invalid_request_error", "message": "The mock says no." });
    reply(status, "application/json", &json!({ "type": "error", "error": error }).to_string())
}

fn reply(status: u16, kind: &str, body: &str) -> String {
    let headers = format!("Content-Type: {kind}\r\nContent-Length: {}", body.len());
    format!("HTTP/1.1 {status} Mock\r\n{headers}\r\nConnection: close\r\n\r\n{body}")
}
