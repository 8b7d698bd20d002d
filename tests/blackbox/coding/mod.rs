//! The real `claude` and `codex`, run through the gateway against a mock model.

mod confinement;
mod ending;
// On a Mac these would ask the user's own Keychain.
#[cfg(not(target_os = "macos"))]
mod login;
#[cfg(target_os = "linux")]
mod network;
mod project;
mod running;
mod undo;

use crate::support::{
    Agent, Gateway, Place, READ, Reply, Setup, Value, ValueExt, json,
    model::{Model, Step, install_clis},
};

const KEY: &str = "made-up-key-5fb1c2";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cli {
    Claude,
    Codex,
}

/// Makes the tests `<name>::claude` and `<name>::codex` of each `fn name(cli: Cli)`.
macro_rules! for_both {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn claude() {
                super::$name($crate::coding::Cli::Claude);
            }

            #[test]
            fn codex() {
                super::$name($crate::coding::Cli::Codex);
            }
        }
    )+};
}
use for_both;

impl Cli {
    fn source(self) -> &'static str {
        if self == Self::Claude { "claudecode" } else { "codex" }
    }

    fn run(self) -> String {
        format!("{}.run", self.source())
    }

    /// Turns on Real launch, against this model.
    fn point(self, gateway: &Gateway, model: &Model) {
        let args = if self == Self::Codex { model.codex_provider() } else { Vec::new() };
        self.set(gateway, json!({ "realLaunch": true, "env": model.variables(), "args": args }));
    }

    fn store_key(self, gateway: &Gateway, key: &str) {
        gateway.owner().post("/secrets/model", json!({ "value": key })).ok();
        self.set(gateway, json!({ "secretRef": "model" }));
    }

    fn set(self, gateway: &Gateway, settings: Value) {
        gateway.owner().put(&format!("/source-settings/{}", self.source()), settings).ok();
    }
}

/// A gateway with an empty home and both CLIs on its `PATH`, in record mode.
fn gateway() -> Gateway {
    gateway_with(Setup::default())
}

fn gateway_with(setup: Setup) -> Gateway {
    let place = Place::new();
    let workspace = place.path("workspace");
    // As under npm or direnv, the `PATH` starts in the workspace.
    let path = format!("{}/tools:{}", workspace.display(), install_clis(&place));
    let setup = setup.variable("PATH", path);
    let setup = setup.variable("OWNERS_VARIABLE", "owners-value");
    setup.start_in(place, &["--workspace", workspace.to_str().unwrap()])
}

/// One CLI with Real launch on, and an agent that needs no approval.
pub struct Rig {
    cli: Cli,
    pub agent: Agent,
    pub gateway: Gateway,
    pub model: Model,
}

impl Rig {
    pub fn start(cli: Cli) -> Self {
        Self::with_key(cli, Some(KEY))
    }

    fn with_key(cli: Cli, key: Option<&str>) -> Self {
        Self::with(cli, key, Setup::default())
    }

    fn with(cli: Cli, key: Option<&str>, setup: Setup) -> Self {
        let (gateway, model) = (gateway_with(setup), Model::start());
        cli.point(&gateway, &model);
        key.into_iter().for_each(|key| cli.store_key(&gateway, key));
        Self { cli, agent: gateway.trusted_agent("a", &[&cli.run(), READ]), gateway, model }
    }

    fn call(&self, input: Value) -> Reply {
        self.agent.invoke(&self.cli.run(), input)
    }

    /// The output of a run in which the model runs one command, and repeats what it printed.
    #[track_caller]
    fn shell(&self, command: &str) -> Value {
        self.model.script([Step::Shell(command.into())]);
        let output = self.call(json!({ "prompt": "Do it." })).output();
        assert_eq!(output["ok"], true, "{output}");
        output
    }

    /// What the source told the audit of its newest run.
    #[track_caller]
    fn audited(&self) -> Value {
        fn find(value: &Value) -> Option<&Value> {
            let members = value.as_object()?;
            members.get("launched").map(|_| value).or_else(|| members.values().find_map(find))
        }
        let events = self.gateway.owner().audit("");
        events.items().iter().find_map(find).unwrap_or_else(|| panic!("{events:#}")).clone()
    }
}

fn changed(output: &Value) -> Vec<&str> {
    output["changedFiles"].column("path")
}
