//! MCP servers as sources: the official filesystem server, and a stand-in that misbehaves.

mod calls;
mod cli;
mod edits;
mod faults;
mod filesystem;
mod import;
mod packages;
mod pins;

use std::{env, fs, path::PathBuf};

use crate::support::{Gateway, Reply, Setup, Value, in_repository, json};

const ECHO: &str = "odd.echo";
const FAIL: &str = "odd.fail";

/// Its `PATH` has node and the jail's tool.
fn start() -> Gateway {
    Setup::default().variable("PATH", env::var_os("PATH").unwrap()).start()
}

fn installed(relative: &str) -> PathBuf {
    let path = in_repository(relative);
    assert!(path.is_file(), "the tests need {relative}, which tests/run installs");
    path
}

fn filesystem_server() -> PathBuf {
    installed("node_modules/.bin/mcp-server-filesystem")
}

fn stand_in() -> PathBuf {
    installed("fixtures/stand-ins/bin/mcp-server")
}

/// The server reads them at any moment, so they are replaced whole.
fn steer(gateway: &Gateway, switches: Value) {
    let staged = gateway.place.write("odd/staged", switches.to_string());
    fs::rename(staged, gateway.place.path("odd/switches.json")).unwrap();
}

/// Adds the stand-in as `odd`. `more` joins its route.
fn add(gateway: &Gateway, more: Value) -> Reply {
    if !gateway.place.has("odd") {
        steer(gateway, json!({}));
    }
    let folder = gateway.place.path("odd");
    let mut route = json!({ "command": stand_in(), "args": [folder], "write": [folder] });
    route.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    gateway.owner().post("/sources", json!({ "id": "odd", "kind": "mcp", "route": route }))
}

fn with_stand_in(more: Value) -> Gateway {
    let gateway = start();
    add(&gateway, more).ok();
    gateway
}

#[track_caller]
fn reconfigure(gateway: &Gateway, route: Value) -> Reply {
    gateway.owner().post("/sources/odd/reconfigure", json!({ "route": route }))
}

/// The tools that the stand-in was asked to run.
fn calls(gateway: &Gateway) -> Vec<String> {
    let calls = fs::read_to_string(gateway.place.path("odd/calls")).unwrap_or_default();
    calls.lines().map(String::from).collect()
}

fn saying(text: &str) -> Value {
    json!({ "text": text })
}
