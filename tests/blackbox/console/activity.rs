//! The audit as the Activity view asks for it.

use crate::support::*;

#[test]
fn calls_are_listed_and_counted_apart_from_the_bookkeeping() {
    let gateway = Gateway::start();
    let (owner, a, b) =
        (gateway.owner(), gateway.agent("a", &[LIST, READ]), gateway.agent("b", &[LIST]));
    a.invoke(LIST, json!({})).output();
    a.invoke(READ, json!({ "path": "missing.md" })).failed("not_found");
    b.invoke(READ, json!({ "path": "missing.md" })).refused(404, "unknown_capability");
    assert_eq!(owner.audit("calls=true").column("outcome"), ["denied", "error", "ok"]);
    assert_eq!(owner.audit("calls=true&agentId=a").column("outcome"), ["error", "ok"]);
    assert_eq!(owner.get("/audit/export?calls=true").text.lines().count(), 3);

    let totals = |query: &str| {
        let buckets = owner.get(&format!("/audit/activity?{query}")).ok()["buckets"].take();
        let sum = |key| buckets.items().iter().map(|bucket| bucket[key].as_u64().unwrap()).sum();
        (buckets.items().len(), ["calls", "refusals", "errors"].map::<_, u64>(sum))
    };
    assert_eq!(totals(""), (24, [3, 1, 1]));
    assert_eq!(totals("buckets=7&agentId=a"), (7, [2, 0, 1]));
    assert_eq!(totals(&format!("capabilityId={READ}&outcome=denied")), (24, [1, 1, 0]));

    // A call on the edge between two buckets counts once, in the later.
    let at = owner.audit("calls=true&agentId=b")[0]["at"].clone();
    let hour = jiff::SignedDuration::from_hours(1);
    let span = format!("since={}&until={}", at.time() - hour, at.time() + hour);
    let chart = owner.get(&format!("/audit/activity?agentId=b&buckets=2&{span}")).ok();
    assert_eq!(chart["buckets"][0]["calls"], 0);
    let counted = json!({ "at": at, "calls": 1, "refusals": 1, "errors": 0, "asked": 0 });
    assert_eq!(chart["buckets"][1], counted);

    for query in ["buckets=0", "buckets=1001", "since=9000-01-01T00:00:00Z", "until=soon"] {
        owner.get(&format!("/audit/activity?{query}")).refused(422, "schema_validation_failed");
    }
}

#[test]
fn a_call_that_had_to_ask_is_no_refusal() {
    let gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[WRITE]));
    agent.invoke(WRITE, file("a.txt", "")).pending();
    agent.invoke(LIST, json!({})).refused(404, "unknown_capability");
    for also in ["", "&calls=true"] {
        assert_eq!(owner.audit(&format!("outcome=asked{also}")).column("capabilityId"), [WRITE]);
        assert_eq!(owner.audit(&format!("outcome=denied{also}")).column("capabilityId"), [LIST]);
    }
    let chart = owner.get("/audit/activity?buckets=1").ok();
    assert_eq!(["calls", "asked", "refusals"].map(|key| &chart["buckets"][0][key]), [2, 1, 1]);
}
