//! The audit as one entry for each call.

use nix::sys::signal::Signal;

use crate::support::{
    command::{Job, assert_has, run},
    *,
};

fn calls(owner: &Owner, query: &str) -> Value {
    owner.get(&format!("/activity/calls?{query}")).ok()["calls"].take()
}

/// The newest calls, as far as they must not depend on the route that they came by.
fn newest(owner: &Owner, count: usize) -> Vec<Value> {
    let keys = ["agentId", "capabilityId", "verb", "subject", "result", "why"];
    let all = calls(owner, &format!("limit={count}"));
    all.items().iter().map(|call| keys.iter().map(|key| call[key].clone()).collect()).collect()
}

#[test]
fn a_refusal_has_the_same_entry_from_every_route_and_tells_the_owner_its_cause() {
    let mut gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[LIST]));
    let over_mcp = |gateway: &Gateway| {
        let params = json!({ "name": "workspace_read", "arguments": { "path": "a.md" } });
        let client = gateway.anonymous().bearer(&agent.pat);
        client.header("Accept", "application/json, text/event-stream").post(
            "/mcp",
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }),
        );
    };
    let assert_refused = |subject: Option<&str>, why: &str| {
        agent.invoke(READ, json!({ "path": "a.md" }));
        let identity = [("PLEXUS_PAT", agent.pat.clone()), ("PLEXUS_GATEWAY", gateway.url(""))];
        Job::start(gateway.place.plexus(&[READ, "a.md"]).envs(identity)).end();
        over_mcp(&gateway);
        assert_eq!(newest(&owner, 3), vec![json!(["a", READ, "read", subject, "refused", why]); 3]);
    };
    assert_refused(Some("a.md"), "You have not given the agent this capability.");
    owner.put("/agents/a/subset", json!({ "capabilities": [READ] })).ok();
    let limit = json!({ READ: { "pathPrefix": { "field": "path", "allow": ["drafts"] } } });
    owner.put("/agents/a/subset", json!({ "constraints": limit })).ok();
    assert_refused(Some("a.md"), "It is outside the limits that you set for the agent.");
    owner.post("/pause", json!({})).ok();
    assert_refused(Some("a.md"), "Plexus was paused.");
    owner.post("/resume", json!({})).ok();
    owner.post(&format!("/exposure/{READ}"), json!({ "enabled": false })).ok();
    assert_refused(Some("a.md"), "You have switched this capability off for every agent.");
    owner.post("/agents/revoke", json!({ "agentId": "a" })).ok();
    assert_refused(None, "You have revoked this agent.");

    gateway.stop(Signal::SIGTERM);
    gateway.start_again();
    let owner = gateway.owner();
    owner.post("/agents/connect", json!({ "agentId": "a", "capabilities": [LIST] })).ok();
    over_mcp(&gateway);
    newest(&owner, 1)[0][5].assert_mentions("it sent its old credential");
    gateway.anonymous().bearer(&agent.pat).post("/link/handshake", json!({})).with_status(401);
    assert_eq!(owner.audit("type=auth.refused&limit=1").column("agentId"), ["a"]);
    gateway.anonymous().bearer("plx_agent_made_up").post("/calls", json!({ "id": READ }));
    assert_eq!(calls(&owner, "").items().len(), 16);
}

#[test]
fn every_request_is_one_entry_however_it_ends() {
    let mut gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[WRITE, READ, LIST]));
    let ask = |name: &str| {
        let pending = agent.invoke(WRITE, file(name, "text")).pending();
        owner.previewed(&pending);
        pending
    };
    let pending = ask("approved.md");
    ask("approved.md");
    let id = calls(&owner, "result=waiting")[0]["id"].take();
    owner.approve(&pending);
    agent.invoke(WRITE, file("approved.md", "text")).output();
    owner.deny(&ask("denied.md"), "No.");
    agent.invoke(WRITE, file("denied.md", "text")).with_status(401);
    ask("changed.md");
    gateway.place.write("workspace/changed.md", "mine");
    agent.invoke(WRITE, file("changed.md", "text")).failed("changed_since_approval");
    ask("revoked.md");
    owner.revoke_grant("a", WRITE);
    for read in [READ, LIST] {
        owner.revoke_grant("a", read);
    }
    gateway.place.folder("workspace/window");
    let list = || agent.invoke(LIST, json!({ "path": "window" }));
    owner.approve_for_an_hour(&list().pending());
    list().output();
    owner.approve(&agent.invoke(READ, json!({ "path": "unused.md" })).pending());
    assert_eq!(calls(&owner, "search=unused").column("result"), ["allowed"]);
    owner.revoke_grant("a", READ);
    ask("waiting.md");
    gateway.crash_and_restart();

    let owner = gateway.owner();
    let story = |query: &str| {
        let entry = |call: &Value| format!("{} {}", call["subject"].text(), call["result"].text());
        Vec::from_iter(calls(&owner, query).items().iter().map(entry))
    };
    let all = [
        "waiting.md waiting",
        "unused.md allowed",
        "window done",
        "revoked.md expired",
        "changed.md expired",
        "denied.md denied",
        "approved.md done",
    ];
    assert_eq!(story(""), all);
    assert_eq!(story("decision=approved"), [all[1], all[2], all[6]]);
    assert_eq!(story("verb=write&search=ED.md"), [all[3], all[4], all[5], all[6]]);
    assert_eq!(story("decision=unasked"), [""; 0]);
    assert_eq!(story("source=work"), [""; 0]);
    let chart = owner.get("/activity/chart?buckets=1&source=workspace").ok();
    let counts = json!({ "allowed": 1, "denied": 1, "done": 2, "expired": 2, "waiting": 1 });
    assert_eq!(chart["buckets"][0]["results"], counts);

    // Any of its events leads to the call, under the id that it had while it waited.
    let done = owner.get(&format!("/activity/calls/{}", id.text())).ok();
    assert_eq!(done["events"].column("type"), ["grant.requested", "grant.approved", "invoke"]);
    for other in [&done["changeId"], &done["events"][2]["id"]] {
        assert_eq!(owner.get(&format!("/activity/calls/{}", other.text())).ok()["id"], id);
    }
    let second = owner.get("/activity/calls?limit=5").ok()["next"].take();
    assert_eq!(story(&format!("before={}", second.text())), [all[6]]);

    let table = run(&gateway.place, &["audit", "calls", "--verb", "read"]).ok();
    assert_has(&table, "approved 1h");
    assert_has(
        &run(&gateway.place, &["audit", "calls", "denied"]).ok(),
        "denied: Your reason: No.",
    );
}

#[test]
fn a_request_for_several_keeps_its_entry_beside_those_of_its_calls() {
    let gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[WRITE, "workspace.delete"]));
    let asked = agent.ask(json!({ WRITE: "allow", "workspace.delete": "allow" }));
    owner.approve(asked["pendingId"].text());
    agent.invoke(WRITE, file("a.md", "text")).output();
    let all = calls(&owner, "");
    assert_eq!(all.column("result"), ["allowed", "done"]);
    for call in all.items() {
        assert_eq!(owner.get(&format!("/activity/calls/{}", call["id"].text())).ok(), *call);
    }
}

#[test]
fn a_batch_is_found_by_its_files_whether_it_ran_or_was_denied() {
    let gateway = Gateway::start();
    let (owner, agent) =
        (gateway.owner(), gateway.agent("a", &["workspace.batch", "workspace.append"]));
    let batch = |names: &[&str]| {
        let changes =
            names.iter().map(|path| json!({ "op": "append", "path": path, "content": "x" }));
        let pending = agent
            .invoke("workspace.batch", json!({ "changes": Vec::from_iter(changes) }))
            .pending();
        owner.previewed(&pending);
        pending
    };
    owner.deny(&batch(&["no.md", "no.md"]), "No.");
    owner.approve(&batch(&["1.md", "2.md", "3.md", "last.md"]));
    let found = |name: &str| calls(&owner, &format!("search={name}"));
    assert_eq!(found("no.md").column("summary"), ["Make 2 changes (append ×2): no.md"]);
    let summary = "Make 4 changes (append ×4): 1.md, 2.md, 3.md and more";
    assert_eq!(found("last.md").column("summary"), [summary]);
}

#[test]
fn the_owner_learns_that_a_file_was_private_and_the_agent_does_not() {
    let gateway = Gateway::start();
    gateway.place.write("workspace/Diary/May.md", "rain");
    let exclude = json!({ "workspace": ["'Diary'"] });
    let agent =
        gateway.agent_from(json!({ "agentId": "a", "capabilities": [READ], "exclude": exclude }));
    let [private, missing] = ["diary/May.md", "plans/May.md"].map(|path| {
        agent
            .invoke(READ, json!({ "path": path }))
            .failed("not_found")
            .to_string()
            .replace(&path[..5], "")
    });
    assert_eq!(private, missing);
    let all = calls(&gateway.owner(), "");
    assert_eq!(all.column("result"), ["failed", "refused"]);
    all[1]["why"].assert_mentions("You keep it private");
}
