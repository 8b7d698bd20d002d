//! The size of the MCP tool list for the capabilities of the first release, beside its size then.
//!
//! With `--binary` and a build of that release, this measures the recorded baseline again.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Result,
    client::rows,
    gateway::Gateway,
    place::Place,
    report::{Figure::Count, Goal, beside},
    stdio::McpClient,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Release {
    list_bytes: u64,
    model_bytes: u64,
    capabilities: Vec<String>,
}

pub fn run() -> Result {
    let release: Release =
        serde_json::from_str(include_str!("../../../fixtures/released-tools.json"))?;
    let place = Place::new()?;
    let gateway = Gateway::start(&place)?;
    place.add_rest_vault(&gateway, "obsidian-rest")?;
    let ids = Vec::from_iter(release.capabilities.iter().map(String::as_str));
    let pat = gateway.enroll_with("lister", &ids, &[])?;
    let tools = McpClient::plexus(&place, &gateway, &pat)?.list_tools()?;
    for id in ids {
        let name = id.replace('.', "_");
        ensure!(rows(&tools)?.iter().any(|tool| tool["name"] == name), "the list lacks {id}");
    }
    let for_model = Value::from_iter(rows(&tools)?.iter().map(|tool| {
        let [name, description, input] = ["name", "description", "inputSchema"].map(|it| &tool[it]);
        json!({ "name": name, "description": description, "inputSchema": input })
    }));
    for (work, value, baseline, most) in [
        ("Bytes of the tool list", tools, release.list_bytes, 0.5),
        ("Of those, names, descriptions and inputs", for_model, release.model_bytes, 1.0),
    ] {
        beside(work, Count(value.to_string().len() as u64), Count(baseline), Goal::AtMost(most));
    }
    Ok(())
}
