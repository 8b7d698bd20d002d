//! The server's tools, page by page and within the limits.

use std::collections::{BTreeMap, BTreeSet};

use plexus_protocol::{
    call::Finding,
    limits::{LISTING_BYTES, TOOLS_PER_SOURCE, format_size},
    tools::{ListedTool, definition_error},
};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

/// The fields of a tool's definition that the owner and agents see. Others are dropped.
const PINNED: [&str; 6] =
    ["name", "title", "description", "inputSchema", "outputSchema", "annotations"];

const NEEDS_TASK: &str = "it runs only as an MCP task, and Plexus does not use tasks";

#[derive(Default)]
pub struct ServerTools {
    pub tools: BTreeMap<String, ListedTool>,
    /// One for each tool that cannot be a capability.
    pub skipped: Vec<Finding>,
    names: BTreeSet<String>,
    pages: usize,
    bytes: usize,
}

impl ServerTools {
    /// Returns the cursor of the next page. The error is a clause about the server.
    pub fn add(&mut self, mut page: Value) -> Result<Option<String>, String> {
        let Some(Value::Array(tools)) = page.get_mut("tools").map(Value::take) else {
            return Err("its list of tools is malformed".into());
        };
        self.pages += 1;
        let count = self.tools.len() + self.skipped.len() + tools.len();
        if count.max(self.pages) > TOOLS_PER_SOURCE {
            return Err(format!("it has more than {TOOLS_PER_SOURCE} tools, or pages of them"));
        }
        tools.into_iter().for_each(|tool| self.add_tool(tool));
        if self.bytes > LISTING_BYTES {
            return Err(format!("its tools are over {} in all", format_size(LISTING_BYTES)));
        }
        Ok(page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(String::from))
    }

    fn add_tool(&mut self, mut tool: Value) {
        let needs_task = tool["execution"]["taskSupport"] == "required";
        let kept = PINNED.iter().filter_map(|key| Some(((*key).into(), tool.get_mut(key)?.take())));
        let definition =
            Value::Object(kept.filter(|(_, part)| !part.is_null()).collect::<Map<_, _>>());
        let name = definition["name"].as_str().unwrap_or_default().to_owned();
        let why = definition_error(&name, &definition).or_else(|| {
            let schemas = [&definition["inputSchema"]].into_iter();
            let mut schemas = schemas.chain(definition.get("outputSchema"));
            if !self.names.insert(name.clone()) {
                Some("another tool has its name".into())
            } else if needs_task {
                Some(NEEDS_TASK.into())
            } else if definition["inputSchema"]["type"] != "object" {
                Some("its input is not an object".into())
            } else {
                (!schemas.all(is_well_formed)).then(|| "its schema is malformed".into())
            }
        });
        if let Some(why) = why {
            self.tools.remove(&name);
            let detail = format!("`{name:.128}` is left out: {why}.");
            // That is no fault of the server's, and nothing that the owner could mend.
            let ok = why == NEEDS_TASK;
            let name = if ok { "leave out a tool" } else { "use a tool" };
            return self.skipped.push(Finding { name: name.into(), ok, detail });
        }
        let mut sorted = definition.clone();
        sorted.sort_all_objects();
        let text = sorted.to_string();
        self.bytes += text.len();
        self.tools.insert(
            name,
            ListedTool { fingerprint: hex::encode(Sha256::digest(text)), definition },
        );
    }

    pub fn has(&self, name: &str, fingerprint: &str) -> bool {
        self.tools.get(name).is_some_and(|tool| tool.fingerprint == fingerprint)
    }

    /// Changes whenever any tool does.
    pub fn digest(&self) -> String {
        let all: String = self.tools.values().map(|tool| tool.fingerprint.as_str()).collect();
        hex::encode(Sha256::digest(all))
    }
}

/// As far as MCP clients check it. One schema that fails makes them refuse all of an agent's tools.
fn is_well_formed(schema: &Value) -> bool {
    let is_names =
        |list: &Value| list.as_array().is_some_and(|all| all.iter().all(Value::is_string));
    let is_schemas = |properties: &Value| {
        let is_schema = |property: &Value| property.is_object() || property.is_boolean();
        properties.as_object().is_some_and(|all| all.values().all(is_schema))
    };
    schema.is_object()
        && schema.get("properties").is_none_or(is_schemas)
        && schema.get("required").is_none_or(is_names)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_invalid_tool_does_not_affect_the_others() {
        let tool = |name| json!({ "name": name, "inputSchema": { "type": "object" } });
        let tools =
            json!([tool("a"), tool("b"), tool("b"), tool("b"), tool("c d"), { "name": "e" }, 7]);
        let mut listing = ServerTools::default();
        assert_eq!(listing.add(json!({ "tools": tools })), Ok(None));
        assert_eq!(Vec::from_iter(listing.tools.keys()), ["a"]);
        assert_eq!(listing.skipped.len(), 5);
    }

    #[test]
    fn a_schema_that_clients_would_refuse_is_left_out() {
        for (key, part, kept) in [
            ("properties", json!({ "a": {}, "b": true }), 1),
            ("properties", json!({ "a": 7 }), 0),
            ("properties", json!([]), 0),
            ("required", json!(true), 0),
        ] {
            let tool = json!({ "name": "a", "inputSchema": { "type": "object", key: part } });
            let mut listing = ServerTools::default();
            listing.add(json!({ "tools": [tool] })).unwrap();
            assert_eq!(listing.tools.len(), kept, "{tool}");
        }
    }

    #[test]
    fn only_a_tool_that_requires_a_task_is_left_out() {
        let tools = ["required", "optional", "forbidden"].map(|it| {
            json!({ "name": it, "inputSchema": { "type": "object" }, "execution": { "taskSupport": it } })
        });
        let mut listing = ServerTools::default();
        listing.add(json!({ "tools": tools })).unwrap();
        assert_eq!(Vec::from_iter(listing.tools.keys()), ["forbidden", "optional"]);
    }

    #[test]
    fn endless_pages_end() {
        let mut listing = ServerTools::default();
        let page = || listing.add(json!({ "tools": [], "nextCursor": "more" }));
        assert!(std::iter::repeat_with(page).take(1000).any(|added| added.is_err()));
    }
}
