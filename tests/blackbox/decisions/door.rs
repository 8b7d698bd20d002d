//! One call that does not wait for the owner, sent through any front door.

use std::process::Command;

use super::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Door {
    Http,
    Mcp,
    Cli,
}

/// What the agent learns, in the words that the doors share.
#[derive(Debug)]
pub struct Told {
    /// `ok`, or the reason or else the code of the error.
    pub word: String,
    pub message: String,
    pub output: Value,
    pub joined: bool,
    /// When the call ran, if this is a stored answer.
    pub ran_at: Value,
    request: Value,
}

impl Desk {
    #[track_caller]
    pub fn call(&self, id: &str, input: &Value) -> Told {
        match self.door {
            Door::Http => Told::of_reply(self.agent().invoke(id, input.clone()).body),
            Door::Mcp => {
                let client = self.gateway.anonymous().bearer(&self.pat);
                let reply = client.header("Accept", ACCEPT).post("/mcp", tool_call(id, input));
                Told::of_tool(reply.ok()["result"].take())
            }
            Door::Cli => {
                let arguments = [id, "--input", &input.to_string(), "--no-wait", "--json"];
                let ended = Job::start(&mut self.command(&arguments)).end();
                let told = Told::of_reply(serde_json::from_str(&ended.stdout).unwrap());
                let code = match told.word.as_str() {
                    "ok" => 0,
                    "approval_required" => 75,
                    "denied" => 77,
                    _ => 1,
                };
                assert_eq!(ended.code, Some(code), "{ended:?}");
                told
            }
        }
    }

    /// The agent's command.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.gateway.place.plexus(arguments);
        command.env("PLEXUS_PAT", &self.pat).env("PLEXUS_GATEWAY", self.gateway.url(""));
        command
    }

    /// Sends a call and does not wait. Dropping the result hangs up.
    pub fn begin(&self, id: &str, input: &Value) -> Box<dyn Send> {
        match self.door {
            Door::Http => Box::new(self.agent().begin_invoke(&self.gateway, id, input.clone())),
            Door::Cli => {
                Box::new(Job::start(&mut self.command(&[id, "--input", &input.to_string()])))
            }
            Door::Mcp => {
                let body = tool_call(id, input).to_string();
                let headers = [
                    format!("Authorization: Bearer {}", self.pat),
                    format!("Accept: {ACCEPT}"),
                    "Content-Type: application/json".into(),
                    format!("Content-Length: {}", body.len()),
                ];
                Box::new(Raw::post(
                    &self.gateway,
                    "/mcp",
                    &headers.each_ref().map(String::as_str),
                    &body,
                ))
            }
        }
    }
}

pub const ACCEPT: &str = "application/json, text/event-stream";

pub fn tool_call(id: &str, input: &Value) -> Value {
    let params =
        json!({ "name": id.replace('.', "_"), "arguments": input, "_meta": { "plexus/wait": 0 } });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params })
}

impl Told {
    pub fn of_reply(mut reply: Value) -> Self {
        let error = reply["error"].take();
        let word = error["detail"]["reason"].as_str().or(error["code"].as_str());
        assert_eq!(reply["ok"], word.is_none(), "{reply} {error}");
        assert_eq!(reply["stored"] == true, reply["ranAt"].is_string(), "{reply}");
        Self {
            word: word.unwrap_or("ok").into(),
            message: error["message"].as_str().unwrap_or_default().into(),
            output: reply["output"].take(),
            joined: reply["joined"] == true,
            ran_at: reply["ranAt"].take(),
            request: error["pendingId"].clone(),
        }
    }

    fn of_tool(mut result: Value) -> Self {
        let (meta, mut output) = (result["_meta"].take(), result["structuredContent"].take());
        assert_eq!(result["isError"], meta["plexus/code"].is_string(), "{result} {meta}");
        if let Some(output) = output.as_object_mut() {
            let notes = output.shift_remove("plexus").unwrap_or_default();
            assert_eq!(
                (&notes["stored"], &notes["ranAt"]),
                (&meta["plexus/stored"], &meta["plexus/ranAt"])
            );
        }
        Self {
            word: meta["plexus/code"].as_str().unwrap_or("ok").into(),
            message: result["content"][0]["text"].text().into(),
            output,
            joined: meta["plexus/joined"] == true,
            ran_at: meta["plexus/ranAt"].clone(),
            request: meta["plexus/pendingId"].clone(),
        }
    }

    #[track_caller]
    pub fn is(self, word: &str) -> Self {
        assert_eq!(self.word, word, "{self:?}");
        self
    }

    #[track_caller]
    pub fn request(self) -> String {
        self.is("approval_required").request.text().into()
    }

    /// A success that has run just now, for this caller alone.
    #[track_caller]
    pub fn ran(self) -> Value {
        assert!(self.ran_at.is_null() && !self.joined, "{self:?}");
        self.is("ok").output
    }

    /// The success of an earlier call.
    #[track_caller]
    pub fn stored(self) -> Value {
        assert_eq!(self.ran_at.minutes_ahead(), 0, "{self:?}");
        self.is("ok").output
    }
}
