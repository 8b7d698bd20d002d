//! One source's crash or hang costs no other source anything, and leaves no process behind.

use crate::support::*;

/// An agent whose two sources both have a running worker.
fn warmed(gateway: &Gateway) -> Agent {
    let agent = gateway.trusted_agent("a", &[VAULT_READ, LIST, WRITE]);
    agent.invoke(VAULT_READ, json!({})).output();
    agent.invoke(LIST, json!({})).output();
    agent
}

fn wait_for_intent(owner: &Owner) {
    wait_until("the intent", || !owner.audit("type=invoke.intent").items().is_empty());
}

#[test]
fn a_worker_starts_on_demand() {
    let gateway = Gateway::start();
    let owner = gateway.owner();
    let idle = owner.health("obsidian");
    assert_eq!((idle["status"].text(), idle["worker"]["state"].text()), ("ok", "idle"));
    assert!(idle["worker"]["pid"].is_null() && idle["worker"]["confinement"].is_null());
    assert_eq!(idle["checkedAt"].minutes_ahead(), 0);

    gateway.agent("a", &[VAULT_READ]).invoke(VAULT_READ, json!({})).output();
    assert!(!owner.worker("obsidian").is_gone());
    assert_eq!(owner.health("obsidian")["worker"]["restarts"], 0);
    assert_eq!(owner.health("workspace")["worker"]["state"], "idle");
}

#[test]
fn a_killed_or_frozen_worker_is_replaced_while_another_source_keeps_answering() {
    for signal in [Signal::SIGKILL, Signal::SIGSTOP] {
        let gateway = Gateway::start();
        let (owner, agent) = (gateway.owner(), warmed(&gateway));
        let (victim, bystander) = (owner.worker("obsidian"), owner.worker("workspace"));
        victim.signal(signal);
        wait_until("the restart", || {
            agent.invoke(LIST, json!({})).output();
            owner.health("obsidian")["worker"]["restarts"] == 1
        });
        victim.wait_until_gone();
        agent.invoke(VAULT_READ, json!({})).output();
        assert_ne!(owner.worker("obsidian"), victim);
        assert!(!owner.health("obsidian")["worker"]["lastExit"].text().is_empty());
        assert_eq!(owner.worker("workspace"), bystander);
    }
}

#[test]
fn a_read_whose_worker_dies_is_retried() {
    let gateway = Gateway::start();
    let agent = warmed(&gateway);
    gateway.owner().worker("obsidian").freeze();
    agent.invoke(VAULT_READ, json!({ "path": "Welcome.md" })).output();
}

#[test]
fn a_write_whose_worker_dies_is_never_retried() {
    let gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), warmed(&gateway));
    owner.worker("workspace").freeze();
    agent.invoke(WRITE, file("a.txt", "")).failed("outcome_unknown");
    agent.invoke(LIST, json!({})).output();
    assert!(!gateway.place.has("workspace/a.txt"));
    assert_eq!(owner.audit("type=invoke&outcome=unknown").column("capabilityId"), [WRITE]);
}

#[test]
fn a_call_is_seen_through_when_its_client_hangs_up() {
    let gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), warmed(&gateway));
    let worker = owner.worker("workspace");
    worker.freeze();
    let call = agent.begin_invoke(&gateway, WRITE, file("a.txt", "landed"));
    wait_for_intent(&owner);
    drop(call);
    worker.signal(Signal::SIGCONT);
    let query = format!("type=invoke&capabilityId={WRITE}");
    let event = wait_for("the outcome", || owner.audit(&query).items().first().cloned());
    assert_eq!(event["outcome"], "ok");
    assert_eq!(gateway.place.read("workspace/a.txt"), "landed");
}

#[test]
fn a_write_cut_off_by_the_gateways_death_is_recorded_as_unknown() {
    let mut gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), warmed(&gateway));
    owner.worker("workspace").freeze();
    let _call = agent.begin_invoke(&gateway, WRITE, file("a.txt", ""));
    wait_for_intent(&owner);
    gateway.crash_and_restart();
    assert_eq!(
        gateway.owner().audit("type=invoke&outcome=unknown").column("capabilityId"),
        [WRITE]
    );
}

#[test]
fn a_crash_loop_fails_the_source_until_the_owner_restarts_it() {
    let gateway = Gateway::start();
    let (owner, agent) = (gateway.owner(), warmed(&gateway));
    for _ in 0..5 {
        let worker = owner.worker("obsidian");
        worker.signal(Signal::SIGKILL);
        owner.wait_for_health("obsidian", |health| health["worker"]["pid"] != worker.0);
    }
    let failed = owner.wait_for_health("obsidian", |health| health["worker"]["state"] == "failed");
    assert_eq!(failed["status"], "unavailable");
    agent.invoke(VAULT_READ, json!({})).refused(503, "source_unavailable");
    agent.invoke(LIST, json!({})).output();

    owner.post("/sources/obsidian/restart", json!({})).ok();
    agent.invoke(VAULT_READ, json!({})).output();
}

#[test]
fn workers_go_with_their_gateway_even_if_they_are_stopped() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let mut gateway = Gateway::start();
        warmed(&gateway);
        let workers = ["obsidian", "workspace"].map(|source| gateway.owner().worker(source));
        workers[0].freeze();
        gateway.stop(signal);
        workers.into_iter().for_each(Process::wait_until_gone);
    }
}

#[test]
fn sigterm_stops_the_gateway_cleanly_despite_open_streams() {
    let mut gateway = Gateway::start();
    let agent = warmed(&gateway);
    let _streams = [Events::open(&agent), Events::open(&gateway.owner())];
    assert_eq!(gateway.stop(Signal::SIGTERM).code(), Some(0));
    assert!(!gateway.place.has("state/runtime.json"));
    assert_eq!(gateway.place.path("tmp").read_dir().unwrap().count(), 0, "scratch is left");
}
