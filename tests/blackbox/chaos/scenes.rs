//! What the agents and the owner do together in one round. All the scenes run at once.

use std::thread;

use super::{
    agents::{Attempt, Player},
    doors::Door,
    faults,
    history::Call,
    notes,
    operations::{APPEND, BATCH, OLD_CONTENT, Operation},
    owner::{self, cards},
    person,
    plan::{Act, Crowd, Fault, Round, Step, Verdict},
    roles::ROAMERS,
    world::World,
};
use crate::{editing::batch, support::*};

pub fn play(world: &World, number: usize, round: &Round) {
    let (roamers, [crowd, scribe, traveller]) = world.agents.split_at(ROAMERS) else {
        unreachable!()
    };
    let take_all = |agent, steps: &[Step]| steps.iter().for_each(|it| drop(take(world, agent, it)));
    person::begin_notes(world, number);
    thread::scope(|scope| {
        let steps = roamers.iter().zip(&round.steps).chain([(traveller, &round.task)]);
        let mut scenes =
            Vec::from_iter(steps.map(|(agent, steps)| scope.spawn(move || take_all(agent, steps))));
        scenes.push(scope.spawn(|| gather(world, crowd, &round.crowd)));
        scenes
            .push(scope.spawn(|| round.rewrites.iter().for_each(|it| rewrite(world, scribe, it))));
        person::work(world, number, &round.saves, || scenes.iter().all(|it| it.is_finished()));
    });
    world.agents.iter().for_each(Player::leave);
}

fn prepare(world: &World, step: &Step) {
    match step.operation.id {
        WRITE => {
            world.gateway().place.write(&format!("workspace/{}", step.mark), OLD_CONTENT);
            world.history().files.push((step.mark.clone(), String::new()));
        }
        BATCH => drop(world.history().batches.insert(step.mark.clone(), Vec::new())),
        _ => {}
    }
}

fn first(step: &Step) -> Attempt<'static> {
    Attempt { name: "first", door: step.doors[0], ..Attempt::default() }
}

fn repeat<'a>(step: &Step, name: &'a str) -> Attempt<'a> {
    Attempt { name, door: step.doors[1], ..Attempt::default() }
}

/// One call, with the owner's decision and the agent's repeats if it has to ask.
fn take(world: &World, agent: &Player, step: &Step) -> Call {
    let (&Operation { id, has_effect, .. }, name) = (step.operation, agent.role.name);
    prepare(world, step);
    // Taken before the owner acts, which must end it.
    let token = (step.doors[0] == Door::Token).then(|| agent.token(world, id)).flatten();
    step.act.inspect(|act| owner::act(world, *act, name, step));
    let pause = (step.act == Some(Act::Pause)).then(|| owner::Pause::begin(world));
    // The fault is kept for the moment when the call runs, or when its answer is fetched.
    let will_pend = has_effect
        && step.verdict != Verdict::Deny
        && !agent.role.stands_on(id)
        && !world.history().has_window(name, id, world.now());
    let fault = if will_pend { step.side_fault } else { step.fault };
    let call = agent.call(world, step, Attempt { token: token.as_ref(), fault, ..first(step) });
    drop(pause);
    // Otherwise one pause would use up all the round's steps.
    drop(world.pausing.lock());
    let Some(pending) = call.pending_id() else {
        if let Some(reply) = call.reply.as_ref().filter(|_| step.is_undone && call.succeeded()) {
            owner::undo(world, step, &reply["auditId"]);
        }
        return call;
    };
    if step.tries_the_key {
        cards::try_with_the_key(world, pending);
    }
    let (drops, fault) = match step.fault.filter(|_| will_pend) {
        fault @ Some((Fault::DropClient, _)) => (fault, None),
        fault => (None, fault),
    };
    let second = faults::during(world, step.operation.source(), fault, || {
        // Two requests race for the one answer, and a third comes when it has been given.
        thread::scope(|scope| {
            // Half of the repeats come while the call is under way, and half after its end.
            let wait = call.asked.input % 2 * 50;
            cards::decide(world, &[(pending, &call.asked)], step.verdict, wait);
            // The agent has yet to hear of its success, which the undo makes untrue.
            if step.is_undone
                && let Some(audit_id) = cards::done(world, pending)
            {
                owner::undo(world, step, &audit_id);
            }
            scope.spawn(|| agent.call(world, step, repeat(step, "rival")));
            agent.call(world, step, Attempt { name: "second", fault: drops, ..first(step) })
        })
    });
    agent.call(world, step, repeat(step, "late"));
    second
}

/// Reads a note that the person is editing, and replaces the whole of it.
fn rewrite(world: &World, agent: &Player, [read, write]: &[Step; 2]) {
    let mut write = write.clone();
    let input = json!({ "path": notes::shared(&read.mark, 0) });
    let read = take(world, agent, &Step { input, ..read.clone() });
    if let Some(reply) = read.reply.as_ref().filter(|_| read.is_ok()) {
        let text = reply["output"]["content"].text();
        write.input["content"] = format!("{text}{}\n", write.mark).into();
        take(world, agent, &write);
    }
}

/// Many calls of one capability wait at once. The owner denies some, approves a group, and then
/// allows the capability for a while, during which the agent sends every call again.
fn gather(world: &World, agent: &Player, crowd: &Crowd) {
    let Crowd { steps, afterwards, fault, .. } = crowd;
    let (name, operation) = (agent.role.name, afterwards.operation);
    steps.iter().chain([afterwards]).for_each(|step| prepare(world, step));
    let outcomes = thread::scope(|scope| {
        let ask =
            |step: &Step| agent.call(world, step, Attempt { stays: step.stays, ..first(step) });
        let callers = Vec::from_iter(steps.iter().map(|step| scope.spawn(move || ask(step))));
        let waiting = wait_for("the crowd's cards", || {
            let finished = Vec::from_iter(callers.iter().map(|caller| caller.is_finished()));
            let waiting = cards::of(world, name, steps);
            let has_card = |step: &Step| waiting.iter().any(|(it, _)| it.mark == step.mark);
            steps.iter().zip(finished).all(|(it, done)| done || has_card(it)).then_some(waiting)
        });
        let decide = || cards::settle(world, name, crowd, &waiting);
        faults::during(world, operation.source(), *fault, decide)
    });
    for (step, audit_id) in outcomes.iter().filter(|(step, _)| step.is_undone) {
        owner::undo(world, step, audit_id);
    }
    thread::scope(|scope| {
        for step in steps {
            scope.spawn(move || insist(world, agent, step));
        }
    });
    cards::end_windows(world, name);
    agent.call(world, afterwards, first(afterwards));
}

fn insist(world: &World, agent: &Player, step: &Step) {
    agent.call(world, step, Attempt { fault: step.fault, ..repeat(step, "second") });
    if step.verdict == Verdict::Deny {
        agent.call(world, step, Attempt { name: "third", ..first(step) });
        if step.operation.id == APPEND {
            let (operation, input) =
                (Operation::named(BATCH), batch([("append", step.input.clone())]));
            agent.call(world, &Step { operation, input, ..step.clone() }, repeat(step, "batched"));
        }
    }
}
