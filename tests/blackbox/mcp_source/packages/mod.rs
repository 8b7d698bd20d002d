//! Servers that are packages, installed by the real npm and uv.

mod installed_by_hand;
mod npm;
mod pypi;
mod registry;

use std::{env, fs};

use self::registry::Registry;
use super::installed;
use crate::support::{
    Gateway, Place, Setup,
    command::{Ended, run},
    json,
};

const TOKEN: &str = "hush-4f1c9a7e";

/// Its owner's settings name the registry, which is the only one that npm and uv can reach.
fn start_with(registry: &Registry, setup: Setup) -> Gateway {
    let place = Place::new();
    let url = format!("http://{}", registry.address);
    place.write("home/.npmrc", format!("registry={url}/\nfetch-retries=0\n"));
    place.write("home/.config/pip/pip.conf", format!("[global]\nindex-url = {url}/simple\n"));
    setup
        .variable("PATH", path_with_uv())
        .variable("UV_PYTHON_DOWNLOADS", "never")
        .start_in(place, &[])
}

fn path_with_uv() -> String {
    let uv = installed(".tools/uv/bin/uv");
    format!("{}:{}", uv.parent().unwrap().display(), env::var("PATH").unwrap())
}

fn plexus(gateway: &Gateway, line: &str) -> Ended {
    run(&gateway.place, &Vec::from_iter(line.split(' ')))
}

fn add(gateway: &Gateway, command: &str) -> Ended {
    plexus(gateway, &format!("source add mcp --id tiny --read-tool run --yes -- {command}"))
}

/// What the server makes of an expression in its own language.
fn evaluate(gateway: &Gateway, expression: &str) -> String {
    let agent = gateway.agent("bot", &["tiny.run"]);
    let output = agent.invoke("tiny.run", json!({ "text": expression })).output();
    let parts = output["content"].as_array().unwrap().iter();
    Vec::from_iter(parts.map(|part| part["text"].as_str().unwrap())).join("\n")
}

/// The names in a folder of the state folder, which may be missing.
fn names_in(gateway: &Gateway, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(gateway.place.path("state").join(folder)).into_iter().flatten();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name != ".trash").collect()
}

fn has_nothing_left(gateway: &Gateway) -> bool {
    names_in(gateway, "sources").is_empty() && names_in(gateway, "sources/.trash").is_empty()
}

/// Its record and its folder.
fn has_one_install(gateway: &Gateway) -> bool {
    names_in(gateway, "sources/tiny/installs").len() == 2
        && names_in(gateway, "sources/.trash").is_empty()
}
