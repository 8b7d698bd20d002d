//! The real `claude` and `codex`, set up by the printed text alone and steered by a mock model.

use plexus_gateway::setup::quote;

use super::{Printed, terminal};
use crate::support::{
    Gateway, READ, Value, ValueExt, WRITE,
    command::Job,
    file, json,
    model::{Model, Step, install_clis},
    wait_for,
};

pub(super) const CLAUDE: &str = "claude --print 'Do it.' --allowedTools mcp__plexus";
const KEY: &str = "made-up-key";

pub(super) struct Rig {
    pub gateway: Gateway,
    pub model: Model,
    pub printed: Printed,
}

impl Rig {
    fn start() -> Self {
        Self::with(Gateway::start(), &[READ, WRITE])
    }

    pub fn with(gateway: Gateway, capabilities: &[&str]) -> Self {
        install_clis(&gateway.place);
        gateway.place.write("workspace/plan.md", "Stake the tomatoes.");
        let printed = Printed::connect(&gateway.place, "ada", capabilities);
        printed.enroll(&gateway.place);
        Self { gateway, model: Model::start(), printed }
    }

    /// Whatever the line runs can reach only the mock.
    pub fn run(&self, line: &str) -> Job {
        let variables = self.model.variables();
        let variables = variables.as_object().unwrap().iter().map(|(name, v)| (name, v.text()));
        let mut command = terminal(&self.gateway.place, &format!("exec {line}"));
        command.envs(variables).env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        Job::start(command.env("ANTHROPIC_API_KEY", KEY).env("CODEX_API_KEY", KEY))
    }

    /// The client reads a file, and writes one once the owner has approved that.
    #[track_caller]
    fn reads_and_writes(&self, line: &str, prefix: &str) {
        let call = |tool: &str, input: Value| Step::Tool(format!("{prefix}{tool}"), input);
        self.model.script([
            call("workspace_read", json!({ "path": "plan.md" })),
            call("workspace_write", file("done.md", "Staked.")),
        ]);
        let client = self.run(line);
        let (owner, place) = (self.gateway.owner(), &self.gateway.place);
        let card = wait_for("the write to ask", || {
            assert!(self.model.results().len() < 2, "{:#?}", self.model.results());
            owner.pending().get(0).cloned()
        });
        assert_eq!(card["agentId"], "ada");
        assert!(!place.has("workspace/done.md"));
        owner.approve(card["pendingId"].text());

        let said = client.end().ok();
        assert!(said.contains("Stake the tomatoes.") && said.contains("done.md"), "{said}");
        assert_eq!(place.read("workspace/done.md"), "Staked.");
        assert!(!self.model.requests().iter().any(|sent| sent.body.to_string().contains("plx_")));
    }
}

#[test]
fn claude_code_calls_tools_after_its_printed_line() {
    let rig = Rig::start();
    rig.run(rig.printed.under("Claude Code:")).end().ok();
    assert!(!rig.gateway.place.read("home/.claude.json").contains("plx_"));
    rig.reads_and_writes(CLAUDE, "mcp__plexus__");
}

#[test]
fn claude_code_calls_tools_with_the_printed_json() {
    let rig = Rig::start();
    rig.gateway.place.write("home/servers.json", rig.printed.json());
    rig.reads_and_writes(&format!("{CLAUDE} --mcp-config servers.json"), "mcp__plexus__");
}

#[test]
fn codex_calls_tools_after_its_printed_line() {
    let rig = Rig::start();
    rig.run(rig.printed.under("Codex:")).end().ok();
    assert!(!rig.gateway.place.read("home/.codex/config.toml").contains("plx_"));
    rig.reads_and_writes(&codex(&rig.model.codex_arguments()), "mcp__plexus/");
}

pub(super) fn codex(arguments: &[String]) -> String {
    let arguments = arguments.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
    // Codex puts a question of its own before a write, and with nobody there declines it.
    let unasked = "-c mcp_servers.plexus.default_tools_approval_mode=approve";
    format!("codex exec --skip-git-repo-check {unasked} {arguments} 'Do it.'")
}
