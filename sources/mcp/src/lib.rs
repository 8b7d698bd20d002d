//! Any MCP server as a source. The launcher runs a stdio server in a jail and relays its bytes, and
//! the confined worker parses them. When such a server fails its worker exits too, so the gateway
//! restarts both, and shows the owner what the server printed. `remote` is for a server at a URL.

#![forbid(unsafe_code)]

mod arguments;
mod client;
mod input;
mod last_listing;
mod launcher;
mod listing;
mod messages;
pub mod package;
mod plan;
mod read_only;
mod refused;
mod remote;
mod server;
mod settings;
mod source;
mod transport;

use plexus_kit::prelude::*;
use plexus_protocol::{
    capability::Capability, limits::APP_DEADLINE, source::SourceKind, tools::Discovery,
};

use self::settings::{reaches_network, read_tools};

pub static KINDS: &[RegistryEntry] = &[RegistryEntry {
    name: NAME,
    outline: kind,
    capabilities: Vec::new,
    open: source::open,
    open_launcher: |init| remote::launcher::open(init).map_or_else(|| launcher::open(init), Ok),
}];

const NAME: &str = "mcp";

const LABEL_CHARS: usize = 100;

fn kind() -> SourceKind {
    SourceKind {
        name: NAME,
        label: "MCP server",
        registration: Registration::Managed { default_id: NAME },
        capabilities: Vec::new(),
        // Validating against a server's schema can take any time, so that is the worker's job.
        validators: Vec::new(),
        discovery: Some(Discovery {
            transport: NAME,
            describe,
            named: read_tools,
            import: launcher::import::propose,
        }),
        skills: Vec::new(),
        settings: settings::all(),
        fallbacks: &[],
        plan: |settings, host| {
            remote::plan::plan(settings, host).unwrap_or_else(|| plan::plan(settings, host))
        },
    }
}

fn describe(name: &str, definition: &Value, settings: &Settings) -> Capability {
    let is_read = read_tools(settings).iter().any(|listed| listed == name);
    let title = definition["title"].as_str().or(definition["annotations"]["title"].as_str());
    let verb = if is_read { Verb::Read } else { Verb::Write };
    Capability {
        label: title.unwrap_or(name).chars().take(LABEL_CHARS).collect(),
        describe: definition["description"].as_str().unwrap_or(name).into(),
        input_schema: definition["inputSchema"].clone(),
        output_schema: definition.get("outputSchema").cloned().unwrap_or_else(|| json!({})),
        sends_out: reaches_network(settings),
        target_input: (!is_read).then_some("path"),
        ..Capability::new(name, verb, APP_DEADLINE)
    }
}
