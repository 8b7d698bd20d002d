//! Every route gets its sound body with each part in turn replaced by the wrong thing.

use super::{capped, mcp};
use crate::support::*;

const NOT_JSON: [&str; 6] = ["", "{", "\0", "{}{}", r#"{"a":"\ud800"}"#, r#"{"a":1e999}"#];

/// `sound` with one of its values, or the whole, replaced.
fn misshapen(sound: &Value) -> Vec<Value> {
    let mut all = vec![json!(null), json!(true), json!(-1), json!(1e300), json!(u64::MAX)];
    all.extend([json!(""), json!("é\0/.."), json!([]), json!([[null]]), json!({ "": {} })]);
    let pointers: Vec<String> = match sound {
        Value::Object(members) => members.keys().map(|key| format!("/{key}")).collect(),
        Value::Array(items) => (0..items.len()).map(|index| format!("/{index}")).collect(),
        _ => Vec::new(),
    };
    for pointer in pointers {
        for wrong in misshapen(sound.pointer(&pointer).unwrap()) {
            let mut whole = sound.clone();
            *whole.pointer_mut(&pointer).unwrap() = wrong;
            all.push(whole);
        }
    }
    all
}

fn bodies(sound: &Value) -> impl Iterator<Item = String> {
    misshapen(sound).into_iter().map(|body| body.to_string()).chain(NOT_JSON.map(String::from))
}

/// Some of the bodies are sound after all. The others must be refused in words.
#[track_caller]
fn assert_answered(reply: &Reply, request: &str) {
    let is_explained = reply.body["error"]["message"].as_str().is_some_and(|text| !text.is_empty());
    let is_fine = reply.status < 300 || (reply.status < 500 && is_explained);
    assert!(is_fine && !reply.text.contains("internal fault"), "{request}: {reply:?}");
}

fn try_all(client: &Client, method: &str, path: &str, sound: Value) {
    for body in bodies(&sound) {
        assert_answered(&client.send(method, path, &body), &format!("{method} {path} {body}"));
    }
}

fn assert_unharmed(gateway: &Gateway) {
    assert!(!gateway.log().contains("panicked"));
    gateway
        .agent("fresh", &[VAULT_READ])
        .invoke(VAULT_READ, json!({ "path": "Welcome.md" }))
        .output();
    gateway.owner().get("/audit/verify").ok();
}

fn constraint() -> Value {
    json!({
        "pathPrefix": { "field": "path", "allow": ["a"] },
        "match": [{ "field": "path", "op": "in", "values": ["a"] }],
    })
}

#[test]
fn on_agent_routes() {
    let gateway = capped().start();
    let (agent, anonymous) = (gateway.agent("a", &[READ, WRITE]), gateway.anonymous());
    let input = json!({ "path": "a", "startLine": 1, "maxLines": 1 });
    let wish = json!({
        "decision": "allow", "verbs": ["write"], "purpose": "p", "input": file("a", ""),
        "trustWindow": { "kind": "custom", "ms": 1 }, "constraint": constraint(),
    });
    try_all(&anonymous, "POST", "/agents/enroll", json!({ "code": "c" }));
    try_all(&anonymous, "POST", "/admin/api/console/session", json!({ "code": "c" }));
    try_all(&anonymous.bearer(&agent.pat), "POST", "/link/handshake", json!({}));
    try_all(
        &agent,
        "POST",
        "/invoke",
        json!({ "id": READ, "input": input, "purpose": "p", "async": false }),
    );
    try_all(&agent, "POST", "/invoke/cancel", json!({ "runId": "r" }));
    try_all(&agent, "PUT", "/grants", json!({ "grants": { WRITE: wish } }));
    for path in ["/grants/refresh", "/grants/revoke"] {
        try_all(
            &agent.holding(&agent.token(READ)),
            "POST",
            path,
            json!({ "jti": "t", "sessionId": "s" }),
        );
    }
    try_all(&anonymous, "PUT", "/grants", json!({ "sessionId": agent.session }));
    assert_unharmed(&gateway);
}

#[test]
fn on_owner_routes() {
    let gateway = capped().start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[WRITE]));
    let window = json!({ "kind": "custom", "ms": 60_000 });
    let decision = json!({
        "action": "approve", "trustWindow": window, "constraint": constraint(), "reason": "r", "revision": 9,
    });
    let pending = format!("/pending/{}", agent.invoke(WRITE, file("a", "")).pending());
    const PAGE_READ: &str = "browser-control.page.read";
    let subset = json!({
        "agentId": "b", "capabilities": [WRITE, PAGE_READ], "standing": [WRITE], "renew": [WRITE],
        "constraints": { WRITE: constraint(), PAGE_READ: { "origins": ["a.test"] } },
        "trustWindow": window,
    });
    let source = json!({
        "id": "more", "kind": "workspace-dir", "label": "l", "enabled": true,
        "route": { "path": gateway.place.folder("more") }, "secretRef": { "name": "n", "value": "v" },
    });
    let patch = json!({ "label": "l", "enabled": true, "route": source["route"] });
    owner.post("/sources", json!({ "kind": "workspace-dir", "route": source["route"] })).ok();
    for (method, path, sound) in [
        ("POST", &*pending, decision),
        ("POST", "/agents/connect", subset.clone()),
        ("PUT", "/agents/a/subset", subset),
        ("POST", "/revoke", json!({ "agentId": "a", "capabilityId": WRITE, "jti": null })),
        ("POST", "/agents/revoke", json!({ "agentId": "a", "delete": false })),
        ("POST", "/exposure/workspace.list", json!({ "enabled": true })),
        ("POST", "/sources", source),
        ("POST", "/sources/workspace-dir/reconfigure", patch),
        ("POST", "/sources/workspace-dir/tools/accept", json!({ "tools": { "t": "d" } })),
        ("PUT", "/source-settings/browser-control", json!({ "origins": ["a.test"] })),
        ("PUT", "/source-settings/codex", json!({ "env": { "A": "b" }, "args": ["c"] })),
        ("POST", "/secrets/name", json!({ "value": "v" })),
    ] {
        try_all(&owner, method, path, sound);
    }
    assert_unharmed(&gateway);
}

#[test]
fn on_the_mcp_route() {
    let gateway = capped().start();
    let door = mcp(&gateway, &gateway.agent("a", &[READ])).header("Mcp-Session-Id", "s");
    let client = json!({ "name": "n", "version": "1" });
    let meta = json!({ "progressToken": 1 });
    for (method, params) in [
        (
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        ),
        ("tools/list", json!({ "cursor": "c" })),
        (
            "tools/call",
            json!({ "name": "workspace_read", "arguments": { "path": "a" }, "_meta": meta }),
        ),
        ("resources/read", json!({ "uri": "u" })),
        ("notifications/cancelled", json!({ "requestId": 1 })),
    ] {
        for body in
            bodies(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
        {
            let reply = door.send("POST", "/mcp", &body);
            let is_explained = reply.status < 300 || !reply.text.is_empty();
            assert!(reply.status < 500 && is_explained, "{body}: {reply:?}");
        }
    }
    assert_unharmed(&gateway);
}

#[test]
fn in_queries_and_path_segments() {
    let gateway = capped().start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[WRITE]));
    let times = ["0000-01-01T00:00:00Z", "9999-12-30T00:00:00Z"];
    let numbers = ["0", "-1", "NaN", "inf", "18446744073709551615"];
    for wrong in [&["", "%00", "%ff", "%", "..%2F", "'"][..], &numbers, &times].concat() {
        for key in
            ["limit", "before", "buckets", "since", "until", "outcome", "agentId", "calls", "head"]
        {
            for route in [
                "/audit",
                "/audit/activity",
                "/audit/export",
                "/audit/verify",
                "/activity/calls",
                "/activity/chart",
                "/activity/export",
            ] {
                let path = format!("{route}?{key}={wrong}");
                assert_answered(&owner.get(&path), &path);
            }
        }
        for route in
            ["/audit/*", "/pending/*", "/pending?brief=*", "/agents/*/subset", "/sources/*/tools"]
        {
            assert_answered(&owner.get(&route.replace('*', wrong)), route);
        }
        for route in ["/grants/status?pendingId=*&wait=*", "/invoke/status?runId=*&wait=*"] {
            assert_answered(&agent.get(&route.replace('*', wrong)), route);
        }
    }
    let pending = agent.invoke(WRITE, file("a", "")).pending();
    let wait = agent.get(&format!("/grants/status?pendingId={pending}&wait=NaN"));
    wait.refused(422, "schema_validation_failed")["message"].assert_mentions("`wait`");
    assert_unharmed(&gateway);
}
