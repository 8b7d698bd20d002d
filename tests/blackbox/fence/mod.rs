//! What a jailed MCP server reaches on the network, and which real programs work in its jail.

mod clients;
mod owner;
mod reach;
mod tools;
pub mod web;

use self::web::Web;
use crate::support::{command::assert_has, *};

const RUN: &str = "shell.run";

/// A server that runs shell commands, and an agent that needs no approval for them.
struct Shell {
    agent: Agent,
    gateway: Gateway,
}

impl Shell {
    fn in_web(web: &Web, route: Value) -> Self {
        Self::start(Setup::default().variable("SSL_CERT_FILE", &web.authority), route)
    }

    /// `more` joins its route.
    fn start(setup: Setup, more: Value) -> Self {
        let gateway = setup.variable("PATH", std::env::var_os("PATH").unwrap()).start();
        let programs = in_repository("tests/blackbox/fence/programs");
        let mut route = json!({
            "command": "node", "args": [programs.join("shell-server.js")], "read": [programs],
            "readTools": ["run"],
        });
        route.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        gateway
            .owner()
            .post("/sources", json!({ "id": "shell", "kind": "mcp", "route": route }))
            .ok();
        Self { agent: gateway.agent("a", &[RUN]), gateway }
    }

    fn run(&self, command: &str) -> (bool, String) {
        let output = self.agent.invoke(RUN, json!({ "command": command })).output();
        (output["isError"] == false, output["content"].column("text").join("\n"))
    }

    #[track_caller]
    fn ok(&self, command: &str) -> String {
        let (is_ok, text) = self.run(command);
        assert!(is_ok, "{command}: {text}");
        text
    }

    #[track_caller]
    fn fails(&self, command: &str, words: &str) {
        let (is_ok, text) = self.run(command);
        assert!(!is_ok && text.contains(words), "{command}: {text}");
    }

    fn reconfigure(&self, route: Value) -> Reply {
        self.gateway.owner().post("/sources/shell/reconfigure", json!({ "route": route }))
    }
}
