//! Each limit holds at its edge, and its refusal names it.

use crate::support::*;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

#[test]
fn a_body_is_refused_from_its_announced_length() {
    let gateway = Gateway::start();
    let session = format!("X-Plexus-Session: {}", gateway.agent("a", &[WRITE]).session);
    let key = format!("X-Plexus-Connection-Key: {}", gateway.owner_key());
    for (path, credential, limit, words) in [
        ("/invoke", session.as_str(), 8 * MIB, "8 MiB"),
        ("/admin/api/sources", key.as_str(), 8 * MIB, "8 MiB"),
        ("/invoke", "Accept: */*", 64 * KIB, "64 KiB"),
        ("/agents/enroll", "Accept: */*", 64 * KIB, "64 KiB"),
    ] {
        let length = format!("Content-Length: {}", limit + 1);
        let reply = Raw::post(&gateway, path, &[credential, &length], "").reply();
        reply.refused(413, "schema_validation_failed")["message"].assert_mentions(words);
    }
}

#[test]
fn a_body_that_announces_no_length_is_bounded_too() {
    let gateway = Gateway::start();
    let chunk = format!("{:x}\r\n{}\r\n", 64 * KIB + 1, " ".repeat(64 * KIB + 1));
    let request = Raw::post(&gateway, "/agents/enroll", &["Transfer-Encoding: chunked"], &chunk);
    request.reply().refused(413, "schema_validation_failed");
}

#[test]
fn a_body_of_exactly_the_limit_is_served() {
    let gateway = Gateway::start();
    let agent = gateway.trusted_agent("a", &[WRITE]);
    let envelope = json!({ "id": WRITE, "input": file("big.txt", "") }).to_string().len();
    let content = "x".repeat(8 * MIB - envelope);
    assert_eq!(agent.invoke(WRITE, file("big.txt", &content)).output()["bytes"], content.len());
}

#[test]
fn deep_json_is_refused() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[LIST]);
    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let reply = agent.send("POST", "/invoke", &format!(r#"{{"id":"{LIST}","input":{nested}}}"#));
    assert!(matches!(reply.status, 400 | 413 | 422), "{reply:?}");
    reply.body["error"]["message"].assert_mentions("128");
    agent.invoke(LIST, json!({})).output();
}

#[test]
fn a_file_over_the_limit_is_refused_and_named_by_a_search() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[VAULT_READ, VAULT_SEARCH]);
    gateway.place.write("vault/Huge.md", "x".repeat(16 * MIB + 1));
    let error = agent.invoke(VAULT_READ, json!({ "path": "Huge.md" })).failed("too_large");
    error["message"].assert_mentions("16 MiB");
    let found = agent.invoke(VAULT_SEARCH, json!({ "query": "tomatoes" })).output();
    assert_eq!(found["hits"].items().len(), 2);
    assert!(found.to_string().contains("Huge.md"), "{found}");
}

#[test]
fn a_flood_is_refused_with_few_audit_rows_and_costs_other_agents_nothing() {
    let gateway = Setup::default().variable("PLEXUS_RATE_LIMIT", "1").start();
    let (flooder, other) = (gateway.agent("flooder", &[LIST]), gateway.agent("other", &[LIST]));
    let calls = std::iter::repeat_with(|| flooder.invoke(LIST, json!({}))).take(1000);
    let refusals: Vec<Reply> = calls.filter(|reply| reply.status != 200).take(50).collect();
    assert_eq!(refusals.len(), 50);
    for refusal in refusals {
        assert!(refusal.header("retry-after").unwrap().parse::<u32>().unwrap() >= 1);
        refusal.refused(429, "rate_limited")["message"].assert_mentions("1 a second");
    }
    other.invoke(LIST, json!({})).output();
    let rows = gateway.owner().audit("agentId=flooder&outcome=denied").items().len();
    assert!((1..10).contains(&rows), "{rows} rows");
    wait_until("the limit to let go", || flooder.invoke(LIST, json!({})).status == 200);
}

#[test]
fn a_rate_of_zero_lifts_the_limit() {
    let gateway = Setup::default().variable("PLEXUS_RATE_LIMIT", "0").start();
    let agent = gateway.agent("a", &[LIST]);
    for _ in 0..1000 {
        agent.invoke(LIST, json!({})).output();
    }
}

#[test]
fn an_agent_has_at_most_512_pending_requests() {
    let gateway = Setup::default().variable("PLEXUS_RATE_LIMIT", "0").start();
    let agent = gateway.agent("a", &[WRITE]);
    let ask = |n: usize| agent.invoke(WRITE, file(&format!("{n}.txt"), ""));
    let pending: Vec<String> = (0..512).map(|n| ask(n).pending()).collect();
    ask(512).refused(429, "rate_limited")["message"].assert_mentions("512");
    assert_eq!(ask(0).pending(), pending[0]);
    gateway.agent("b", &[WRITE]).invoke(WRITE, file("b.txt", "")).pending();

    gateway.owner().decide(&pending[0], json!({ "action": "deny" })).ok();
    ask(512).pending();
}

#[test]
fn an_agent_has_at_most_8_event_streams() {
    let gateway = Gateway::start();
    let agent = gateway.agent("a", &[LIST]);
    let mut streams: Vec<Events> = (0..8).map(|_| Events::open(&agent)).collect();
    agent.get("/events").refused(429, "rate_limited")["message"].assert_mentions("8");
    streams.pop();
    wait_until("a free place", || agent.open("GET", "/events", "").status() == 200);
}
