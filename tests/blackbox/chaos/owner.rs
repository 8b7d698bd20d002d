//! The owner: decides, takes away, and between rounds puts everything right again.

use super::{
    history::{Approval, Asked, NEVER, Scope, Withdrawal},
    operations::{OPERATIONS, sources},
    plan::{Act, Step},
    world::World,
};
use crate::support::*;

#[track_caller]
fn post(world: &World, path: &str, body: Value) {
    let reply = world.admin("POST", path, body);
    assert_eq!(reply["ok"], true, "{path}: {reply}");
}

pub fn decide(world: &World, pending: &str, asked: &Asked, approves: bool) {
    let (path, began) = (format!("/pending/{pending}"), world.now());
    let revision = world.admin("GET", &path, Value::Null)["revision"].take();
    let action = if approves { "approve" } else { "deny" };
    // Half of the repeats then come while the call is under way, and half after its end.
    let wait = asked.input % 2 * 50;
    let reply =
        world.admin("POST", &path, json!({ "action": action, "revision": revision, "wait": wait }));
    let time = began..world.now();
    let mut history = world.history();
    // A gateway may have kept the approval and died before it could say so.
    let may_hold = reply["ok"] == true || history.outages.iter().any(|outage| outage.end > began);
    if approves && may_hold {
        history.approvals.push(Approval { request: pending.into(), asked: asked.clone(), time });
    }
}

pub fn act(world: &World, act: Act, agent: &'static str, step: &Step) {
    let (id, source) = (step.operation.id, step.operation.source());
    let (path, body, scope) = match act {
        Act::Restart => {
            let reply = world.admin("POST", &format!("/sources/{source}/restart"), json!({}));
            // Another of the owner's acts may have disabled it in this round.
            return assert!(
                reply["ok"] == true || reply.to_string().contains("is disabled"),
                "{reply}"
            );
        }
        Act::RevokeGrant => (
            "/revoke".into(),
            json!({ "agentId": agent, "capabilityId": id }),
            Scope::Grant(agent, id),
        ),
        Act::RevokeAgent => {
            ("/agents/revoke".into(), json!({ "agentId": agent }), Scope::Agent(agent))
        }
        Act::Hide => {
            (format!("/exposure/{id}"), json!({ "enabled": false }), Scope::Capability(id))
        }
        Act::Disable => (format!("/sources/{source}/disable"), json!({}), Scope::Source(source)),
        Act::MoveVault => {
            let vault = world.gateway().place.folder(&format!("vaults/{}", step.mark));
            let body = json!({ "route": { "vaultPath": vault } });
            (format!("/sources/{source}/reconfigure"), body, Scope::GrantsOn(source))
        }
    };
    let ordered = world.now();
    post(world, &path, body);
    world.history().withdrawals.push(Withdrawal { scope, ordered, time: world.now()..NEVER });
}

/// Undoes the round's withdrawals, clears the cards, and waits until the victims serve again.
pub fn put_right(world: &World, victims: &[&str]) {
    let mut scopes = Vec::new();
    for withdrawal in world.history().withdrawals.iter_mut().filter(|one| one.time.end == NEVER) {
        withdrawal.time.end = world.now();
        scopes.push(withdrawal.scope);
    }
    for scope in &scopes {
        match scope {
            Scope::Capability(id) => {
                post(world, &format!("/exposure/{id}"), json!({ "enabled": true }))
            }
            Scope::Source(id) => post(world, &format!("/sources/{id}/enable"), json!({})),
            _ => {}
        }
    }
    let owner = world.gateway().owner();
    let moved = scopes.iter().any(|scope| matches!(scope, Scope::GrantsOn(_)));
    for agent in &world.agents {
        let name = agent.role.name;
        if scopes.contains(&Scope::Agent(name)) {
            agent.connect(world);
        } else if moved
            || scopes.iter().any(|one| matches!(one, Scope::Grant(of, _) if *of == name))
        {
            owner.put(&format!("/agents/{name}/subset"), agent.role.subset()).ok();
        }
    }
    if moved {
        owner.put("/agents/prober/subset", json!({ "renew": [VAULT_SEARCH] })).ok();
    }
    for pending in owner.get("/pending?brief=true").ok()["pending"].column("pendingId") {
        owner.decide(pending, json!({ "action": "deny" }));
    }
    wait_until_served(world, victims);
}

pub fn start_workers(world: &World) {
    for source in sources() {
        post(world, &format!("/sources/{source}/restart"), json!({}));
    }
    wait_until_served(world, &sources());
}

/// A source recovers by itself, unless so many kills have made a crash loop of it.
fn wait_until_served(world: &World, sources: &[&str]) {
    let (owner, prober) = {
        let gateway = world.gateway();
        (gateway.owner(), Agent::begin(&gateway, &world.prober))
    };
    for source in sources {
        let read = OPERATIONS.iter().find(|one| one.source() == *source && !one.has_effect);
        let reads =
            || read.is_none_or(|one| prober.invoke(one.id, (one.input)("", 0)).body["ok"] == true);
        wait_until(&format!("{source} to serve again"), || {
            let worker = owner.health(source)["worker"].take();
            match worker["state"].text() {
                "failed" => {
                    post(world, &format!("/sources/{source}/restart"), json!({}));
                    false
                }
                "idle" => reads(),
                "running" => {
                    let pid = worker["pid"].as_u64().unwrap().try_into().unwrap();
                    reads() && !Process(pid).is_gone()
                }
                _ => false,
            }
        });
    }
}
