//! The owner: takes away, excludes, pauses and undoes, and between rounds puts everything right.

pub mod cards;

use std::{fs, sync::MutexGuard};

use super::{
    faults,
    history::{Exclusion, NEVER, Scope, Undo, Withdrawal},
    notes,
    operations::{DESK, OPERATIONS, UNDOABLE, VAULT, sources},
    plan::{Act, Step},
    world::World,
};
use crate::support::*;

#[track_caller]
fn post(world: &World, path: &str, body: Value) {
    let reply = world.admin("POST", path, body);
    assert_eq!(reply["ok"], true, "{path}: {reply}");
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
        Act::Exclude => return exclude(world, agent, step),
        // It lasts only as long as the step's call.
        Act::Pause => return,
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
    withdraw(world, &path, body, scope);
}

fn withdraw(world: &World, path: &str, body: Value, scope: Scope) {
    let ordered = world.now();
    post(world, path, body);
    let time = world.now()..NEVER;
    world.history().withdrawals.push(Withdrawal { scope, ordered, time, restored: NEVER });
}

/// Notes that the owner begins to give back what `is_meant` picks, and returns those scopes.
fn begin_restoring(world: &World, is_meant: impl Fn(Scope) -> bool) -> Vec<Scope> {
    let mut history = world.history();
    let open =
        history.withdrawals.iter_mut().filter(|it| it.time.end == NEVER && is_meant(it.scope));
    let end = |withdrawal: &mut Withdrawal| {
        withdrawal.time.end = world.now();
        withdrawal.scope
    };
    open.map(end).collect()
}

fn end_restoring(world: &World) {
    let mut history = world.history();
    for withdrawal in history.withdrawals.iter_mut().filter(|it| it.time.end != NEVER) {
        withdrawal.restored = withdrawal.restored.min(world.now());
    }
}

/// Plexus is paused until this is dropped.
pub struct Pause<'a> {
    world: &'a World,
    _alone: MutexGuard<'a, ()>,
}

impl<'a> Pause<'a> {
    pub fn begin(world: &'a World) -> Self {
        let _alone = world.pausing.lock().unwrap();
        withdraw(world, "/pause", json!({}), Scope::Everything);
        Self { world, _alone }
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        begin_restoring(self.world, |scope| scope == Scope::Everything);
        post(self.world, "/resume", json!({}));
        end_restoring(self.world);
    }
}

/// Hides a new note from the agent that is about to look for it. The others may still see it.
fn exclude(world: &World, agent: &'static str, step: &Step) {
    let (path, text) = (notes::kept(&step.mark), step.mark.replace("mark", "hidden"));
    // A listing shows only names, and a failed read repeats the one that it was given.
    let paths = [path, notes::kept(&text)];
    for path in &paths {
        fs::write(world.vault.join(path), format!("The tomatoes are {text}.\n")).unwrap();
    }
    let route = format!("/agents/{agent}/subset");
    let earlier = world.admin("GET", &route, Value::Null)["exclude"][DESK].take();
    let all =
        [earlier.as_array().cloned().unwrap_or_default(), paths.map(Value::from).into()].concat();
    let reply = world.admin("PUT", &route, json!({ "exclude": { DESK: all } }));
    let mut history = world.history();
    let revokes = |it: &Withdrawal| it.scope == Scope::Agent(agent) && it.time.end == NEVER;
    if reply["error"].is_null() {
        history.exclusions.push(Exclusion { agent: Some(agent), text, since: world.now() });
    } else if !history.withdrawals.iter().any(revokes) {
        history.refused_exclusions.push(reply);
    }
}

/// Takes back a step's change while the others go on. A fault or a save can make a try fail.
pub fn undo(world: &World, step: &Step, audit_id: &Value) {
    if UNDOABLE.contains(&step.operation.source()) {
        let (began, undo) = (world.now(), || try_undo(world, audit_id).is_ok());
        let is_done = faults::during(world, step.operation.source(), step.side_fault, undo)
            || undo()
            || undo();
        let undo = Undo { mark: step.mark.clone(), is_done, time: began..world.now() };
        world.history().undos.push(undo);
    }
}

pub fn try_undo(world: &World, audit_id: &Value) -> Result<(), Value> {
    let report = world.admin("POST", "/undo", json!({ "auditId": audit_id }));
    match report["results"][0]["status"].as_str() {
        Some("undone" | "already_undone") => Ok(()),
        _ => Err(report),
    }
}

/// Undoes the round's withdrawals, clears the cards, and waits until the victims serve again.
pub fn put_right(world: &World, victims: &[&str]) {
    let scopes = begin_restoring(world, |_| true);
    for scope in &scopes {
        match scope {
            Scope::Capability(id) => {
                post(world, &format!("/exposure/{id}"), json!({ "enabled": true }))
            }
            Scope::Source(id) => post(world, &format!("/sources/{id}/enable"), json!({})),
            _ => {}
        }
    }
    let moved = scopes.contains(&Scope::GrantsOn(VAULT));
    let edit = |agent: &str, body| {
        let reply = world.admin("PUT", &format!("/agents/{agent}/subset"), body);
        assert_eq!(reply["error"], Value::Null);
    };
    if moved {
        let route = json!({ "route": { "vaultPath": world.vault } });
        post(world, &format!("/sources/{VAULT}/reconfigure"), route);
        edit("prober", json!({ "renew": [VAULT_SEARCH] }));
    }
    let kept = Vec::from_iter(fs::read_dir(world.vault.join(notes::KEPT)).unwrap().flatten());
    for agent in &world.agents {
        let name = agent.role.name;
        cards::end_windows(world, name);
        if scopes.contains(&Scope::Agent(name)) {
            agent.connect(world);
        } else if moved
            || scopes.iter().any(|one| matches!(one, Scope::Grant(of, _) if *of == name))
        {
            edit(name, agent.role.subset());
        }
        if !kept.is_empty() {
            edit(name, json!({ "exclude": {} }));
        }
    }
    kept.iter().for_each(|note| fs::remove_file(note.path()).unwrap());
    cards::deny_rest(world);
    end_restoring(world);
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
