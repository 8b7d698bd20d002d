//! One request through any front door. Each door's answer is put in the form of `/invoke`'s.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex, mpsc},
    thread,
};

use crate::{
    decisions::door::tool_call,
    support::{command::Job, *},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Door {
    #[default]
    Session,
    Token,
    Background,
    Calls,
    Mcp,
    /// `plexus mcp`.
    Stdio,
    Cli,
}

impl Door {
    /// Those at which a caller can wait for the owner.
    pub const WAITING: [Self; 4] = [Self::Calls, Self::Mcp, Self::Stdio, Self::Cli];
}

pub struct Request<'a> {
    pub id: &'a str,
    pub input: &'a Value,
    pub purpose: &'a str,
    /// How many seconds to wait for the owner.
    pub wait: u64,
}

impl Request<'_> {
    pub fn body(&self, door: Door) -> Value {
        let mut body = json!({ "id": self.id, "input": self.input, "purpose": self.purpose });
        match door {
            Door::Background => body["async"] = true.into(),
            Door::Calls => body["wait"] = self.wait.into(),
            Door::Mcp | Door::Stdio => {
                body = tool_call(self.id, self.input);
                body["id"] = self.purpose.into();
                body["params"]["_meta"] =
                    json!({ "plexus/wait": self.wait, "plexus/purpose": self.purpose });
            }
            _ => {}
        }
        body
    }

    pub fn arguments(&self) -> Vec<String> {
        let (input, wait) = (self.input.to_string(), self.wait.to_string());
        let words =
            [self.id, "--input", &input, "--purpose", self.purpose, "--wait", &wait, "--json"];
        words.map(String::from).into()
    }
}

/// Dropping it hangs up.
pub enum Sent {
    Invoke(Raw),
    Calls(Raw),
    Mcp(Raw),
    Stdio(mpsc::Receiver<Value>),
    Cli(Job),
}

impl Sent {
    /// `None` if the answer was lost. All that the agent was shown is added to `heard`.
    pub fn reply(self, heard: &mut String) -> Option<Value> {
        let mut receive = |sent: Raw| sent.try_reply().ok().inspect(|reply| *heard += &reply.text);
        match self {
            Self::Invoke(sent) => Some(receive(sent)?.body).filter(Value::is_object),
            Self::Calls(sent) => {
                let mut line = last_message(&receive(sent)?.text)?;
                let is_refusal = line["state"].is_null();
                let is_cut_short = line["state"] == "running";
                (!is_cut_short).then(|| if is_refusal { line } else { line["reply"].take() })
            }
            Self::Mcp(sent) => of_rpc(last_message(&receive(sent)?.text)?),
            Self::Stdio(messages) => loop {
                let message = messages.recv_timeout(PATIENCE).ok()?;
                *heard += &message.to_string();
                if message.get("id").is_some() {
                    break of_rpc(message);
                }
            },
            Self::Cli(job) => {
                let ended = job.end();
                heard.extend([ended.stdout.as_str(), ended.stderr.as_str()]);
                let mut reply: Value = ended.stdout.parse().unwrap_or_else(|_| panic!("{ended:?}"));
                // A script believes the exit code.
                reply["ok"] = (reply["ok"] == true || ended.code == Some(0)).into();
                // The result of a run that it has joined does not say so.
                if ended.stderr.contains("This joins the identical call") {
                    reply["joined"] = true.into();
                }
                reply["stderr"] = ended.stderr.into();
                let is_own = reply.get("auditId").is_none();
                let is_lost = is_own && reply["error"]["code"] == "transport_error";
                (!is_lost && ended.code != Some(69)).then_some(reply)
            }
        }
    }
}

/// Half an answer is none.
pub fn answer(sent: Raw) -> Option<Value> {
    sent.try_reply().ok().map(|reply| reply.body).filter(Value::is_object)
}

/// Of JSON lines or server-sent events. The gateway sends each as one chunk.
fn last_message(text: &str) -> Option<Value> {
    let mut lines = text.lines().filter_map(|line| line.trim_start_matches("data:").parse().ok());
    lines.rfind(Value::is_object)
}

fn of_rpc(mut message: Value) -> Option<Value> {
    let error = message["error"].take();
    if let Some(words) = error["message"].as_str() {
        let code = match error["code"].as_i64() {
            None => return Some(json!({ "ok": false, "error": error })),
            Some(-32602) => UNKNOWN_TOOL,
            _ if words.contains("no longer accepts") => "session_expired",
            _ if words.contains("answer was lost") || words.starts_with("Nothing ran") => {
                return None;
            }
            _ => "rpc_error",
        };
        return Some(json!({ "ok": false, "error": { "code": code, "message": words } }));
    }
    let result = message.get("result")?;
    let meta = |key: &str| &result["_meta"][format!("plexus/{key}")];
    let (code, is_ok) = (meta("code"), meta("code").is_null());
    let error =
        json!({ "code": code, "pendingId": meta("pendingId"), "detail": { "reason": code } });
    let mut output = result["structuredContent"].clone();
    if result["isError"] == true {
        output = json!({ "ok": false });
    }
    Some(json!({
        "ok": is_ok, "error": if is_ok { Value::Null } else { error }, "auditId": meta("auditId"),
        "stored": meta("stored"), "joined": meta("joined"), "output": output, "result": result,
    }))
}

/// MCP has no result for it, and so no audit id.
pub const UNKNOWN_TOOL: &str = "unknown_tool";

/// A running `plexus mcp`, which carries many calls at once and outlasts the gateway.
pub struct Bridge {
    child: Child,
    open: Arc<Mutex<HashMap<String, mpsc::Sender<Value>>>>,
}

impl Bridge {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        let mut bridge = Self { child, open: Arc::default() };
        let open = Arc::clone(&bridge.open);
        thread::spawn(move || {
            for message in lines.filter_map(|line| line.parse::<Value>().ok()) {
                let mut open = open.lock().unwrap();
                // Every caller hears a notification.
                let callers = match message.get("id") {
                    Some(id) => Vec::from_iter(open.remove(&id.to_string())),
                    None => open.values().cloned().collect(),
                };
                // One may have stopped listening.
                callers.iter().for_each(|caller| drop(caller.send(message.clone())));
            }
        });
        let client = json!({ "name": "chaos", "version": "1" });
        let params =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        let hello = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params });
        bridge.send(&hello).recv_timeout(PATIENCE).unwrap();
        bridge.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        bridge
    }

    pub fn send(&mut self, message: &Value) -> mpsc::Receiver<Value> {
        let (sender, receiver) = mpsc::channel();
        self.open.lock().unwrap().insert(message["id"].to_string(), sender);
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(format!("{message}\n").as_bytes()).unwrap();
        receiver
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
