//! Limits on one request: each is met, passed by one, and passed by far.

use super::{KIB, MIB, capped, mcp};
use crate::support::*;

/// Room is left for the rest of a body.
const FAR: usize = 7 * MIB;

/// `send` makes a request of a size. Each refusal must hold `words`, and echo little.
#[track_caller]
fn holds(limit: usize, far: usize, words: &str, send: impl Fn(usize) -> Reply) {
    let met = send(limit);
    assert!(!met.text.contains(words), "{limit} was refused: {:.300}", met.text);
    assert!(met.status == 200 || met.body["error"]["code"] == "approval_required", "{met:?}");
    for size in [limit + 1, far] {
        let reply = send(size);
        assert!(reply.text.len() < 4 * KIB, "{size} got {} bytes back", reply.text.len());
        assert!((400..500).contains(&reply.status), "{size}: {reply:?}");
        reply.body["error"]["message"].assert_mentions(words);
    }
}

fn letters(count: usize) -> String {
    "x".repeat(count)
}

#[test]
fn bodies_with_and_without_a_credential() {
    let gateway = capped().start();
    let agent = gateway.agent("a", &[LIST]);
    let padded = |body: &Value, size: usize| {
        let text = body.to_string();
        " ".repeat(size - text.len()) + &text
    };
    let wish = json!({ "sessionId": agent.session, "grants": { LIST: "allow" } });
    holds(64 * KIB, FAR, "64 KiB", |n| {
        gateway.anonymous().send("PUT", "/grants", &padded(&wish, n))
    });
    let ping = json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" });
    let door = mcp(&gateway, &agent);
    holds(8 * MIB, 16 * MIB, "8 MiB", |n| door.send("POST", "/mcp", &padded(&ping, n)));

    let endless = Raw::post(&gateway, "/mcp", &[&format!("Content-Length: {}", 1_u64 << 62)], "");
    endless.reply().refused(413, "schema_validation_failed")["message"].assert_mentions("8 MiB");
}

#[test]
fn headers() {
    let gateway = capped().start();
    let host = format!("Host: 127.0.0.1:{}", gateway.port);
    let status = |size: usize| {
        let head = ["GET /.well-known/plexus HTTP/1.1", &host, &format!("X: {}", letters(size))];
        Raw::send(&gateway, &head, "").reply().status
    };
    // hyper looks at the size only between reads, so a little more may pass.
    assert_eq!([63 * KIB, 256 * KIB, FAR].map(status), [200, 431, 431]);
}

#[test]
fn the_depth_of_json_and_the_number_of_its_values_at_every_door() {
    let gateway = capped().start();
    let agent = gateway.agent("a", &[LIST]);
    for (client, path, start, values) in [
        (&*agent, "/invoke", r#""id":"workspace.list""#, 3),
        (&mcp(&gateway, &agent), "/mcp", r#""jsonrpc":"2.0","id":1,"method":"ping""#, 5),
        (&gateway.owner(), "/exposure/workspace.list", r#""enabled":true"#, 3),
    ] {
        let send =
            |extra: String| client.send("POST", path, &format!(r#"{{{start},"x":{extra}}}"#));
        holds(127, MIB, "limit of 128", |n| send("[".repeat(n - 1) + &"]".repeat(n - 1)));
        holds(100_000, FAR / 2, "100000 JSON values", |n| {
            send(format!("[{}[ ]]", "0,".repeat(n - values - 1)))
        });
        send(json!("\\\",[{".repeat(100_000)).to_string()).ok();
    }
}

#[test]
fn what_an_agent_may_say() {
    let gateway = capped().start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[LIST, WRITE]));
    let notes = |count: usize| "é".repeat(count);
    holds(2000, MIB, "2000 characters", |n| {
        agent.post("/invoke", json!({ "id": LIST, "purpose": notes(n) }))
    });
    holds(2000, MIB, "2000 characters", |n| {
        let pending = agent.invoke(WRITE, file("a.md", &n.to_string())).pending();
        owner.decide(&pending, json!({ "action": "deny", "reason": notes(n) }))
    });
    holds(128, 50_000, "128 ids", |n| {
        let ids = Value::from_iter((0..n).map(|n| (format!("no.{n}"), "allow")));
        agent.put("/grants", json!({ "grants": ids }))
    });
    let constraint = |n| json!({ "allow": { "field": letters(n), "values": [] } });
    holds(8 * KIB - constraint(0).to_string().len(), FAR, "8 KiB", |n| {
        let wish = json!({ "decision": "allow", "constraint": constraint(n) });
        agent.put("/grants", json!({ "grants": { LIST: wish } }))
    });
}

#[test]
fn paths() {
    let gateway = capped().start();
    let agent = gateway.trusted_agent("a", &[LIST, WRITE]);
    let dots = |n: usize| "./".repeat(n / 2) + &".".repeat(n % 2);
    holds(4096, FAR, "4096 bytes", |n| agent.invoke(LIST, json!({ "path": dots(n) })));
    let write = |path: String| agent.invoke(WRITE, file(&path, ""));
    holds(255, 4000, "limit of 255", |n| write(letters(n)));
    holds(64, 2000, "64 folders", |n| write("d/".repeat(n) + "a.md"));

    for n in 1..=200 {
        let target = if n == 1 { "d".into() } else { format!("link{}", n - 1) };
        let link = gateway.place.path(&format!("workspace/link{n}"));
        std::os::unix::fs::symlink(target, link).unwrap();
    }
    let through = |links: usize| agent.invoke(LIST, json!({ "path": format!("link{links}") }));
    through(40).output();
    for links in [41, 200] {
        through(links).failed("wrong_kind")["message"].assert_mentions("40 links");
    }
}

#[test]
fn a_file_far_larger_than_memory() {
    let gateway = capped().start();
    let agent = gateway.agent("a", &[VAULT_READ, VAULT_SEARCH]);
    let sparse = std::fs::File::create(gateway.place.path("vault/Huge.md")).unwrap();
    sparse.set_len(64 << 30).unwrap();
    let error = agent.invoke(VAULT_READ, json!({ "path": "Huge.md" })).failed("too_large");
    error["message"].assert_mentions("16 MiB");
    let found = agent.invoke(VAULT_SEARCH, json!({ "query": "tomatoes" })).output();
    assert_eq!(found["skipped"].column("relativePath"), ["Huge.md"]);
}

#[test]
fn what_the_owner_may_say() {
    let gateway = capped().start();
    let owner = gateway.owner();
    let connect = |id: String, window: Value| {
        let request = json!({ "agentId": id, "capabilities": [LIST], "trustWindow": window });
        owner.post("/agents/connect", request)
    };
    holds(200, FAR, "1 to 200", |n| connect(letters(n), Value::Null));
    holds(30 * 86_400_000, usize::MAX, "30 days", |n| {
        connect("a".into(), json!({ "kind": "custom", "ms": n }))
    });
    let route = json!({ "path": gateway.place.folder("papers") });
    holds(64, FAR, "1 to 64", |n| {
        owner.post("/sources", json!({ "id": letters(n), "kind": "workspace-dir", "route": route }))
    });
    holds(200, FAR, "200 characters", |n| {
        owner.post("/sources/obsidian/reconfigure", json!({ "label": letters(n) }))
    });
    let save = |name, n| {
        owner.post(&format!("/secrets/{}", letters(name)), json!({ "value": letters(n) }))
    };
    holds(128, 30 * KIB, "1 to 128", |n| save(n, 1));
    holds(16 * KIB, FAR, "16 KiB", |n| save(1, n));
    holds(60, usize::MAX, "1 to 60", |n| {
        owner.post(&format!("/console/link?minutes={n}"), json!({}))
    });
    holds(1000, 4_000_000_000, "1 to 1000", |n| owner.get(&format!("/audit/activity?buckets={n}")));
}
