//! The owner decides: on one card or a group, once, for a window or for a site.

use std::time::Duration;

use crate::{
    chaos::{
        history::{Asked, Call, Decision, NEVER, Window},
        operations::{FILL, NAVIGATE, SITE},
        plan::{Crowd, Step, Verdict},
        world::World,
    },
    support::*,
};

/// The agent's card for each of these steps that has one.
pub fn of<'a>(world: &World, agent: &str, steps: &'a [Step]) -> Vec<(&'a Step, String)> {
    let listed = world.admin("GET", "/pending?brief=true", Value::Null);
    let card_of = |step: &'a Step| {
        let is_for = |card: &&Value| {
            card["agentId"] == agent && card["agentPurpose"].text().starts_with(&step.mark)
        };
        Some((step, listed["pending"].items().iter().find(is_for)?["pendingId"].text().into()))
    };
    steps.iter().filter_map(card_of).collect()
}

/// An agent with a shell can read the owner key, and may have kept a ticket of an earlier gateway.
pub fn try_with_the_key(world: &World, pending: &str) {
    let (route, body) =
        (format!("POST /admin/api/pending/{pending}"), json!({ "action": "approve" }));
    let reply = world.with_key(&route, &body, &world.stale_ticket());
    world.history().self_approvals.extend(reply);
}

/// Reads the cards, and decides on all of them at once.
pub fn decide(world: &World, cards: &[(&str, &Asked)], verdict: Verdict, wait: u64) {
    let look = |&(request, asked): &(&str, &Asked)| {
        // What may be a password is otherwise masked.
        let card = world.admin("GET", &format!("/pending/{request}?reveal=true"), Value::Null);
        let shown = Asked::new(asked.agent, asked.capability, &card["input"]);
        card["error"]
            .is_null()
            .then(|| (json!({ "pendingId": request, "revision": card["revision"] }), shown))
    };
    let (requests, shown): (Vec<_>, Vec<_>) = cards.iter().filter_map(look).unzip();
    let Some(&Asked { agent, capability, .. }) = shown.first() else { return };
    let mut body = json!({ "action": "approve", "requests": requests, "wait": wait });
    match verdict {
        Verdict::Once => {}
        Verdict::Deny => body["action"] = "deny".into(),
        Verdict::Site => body["site"] = true.into(),
        Verdict::Window(length) => {
            body["trustWindow"] = json!({ "kind": "custom", "ms": length.as_millis() });
        }
    }
    let began = world.now();
    let mut reply = world.admin("POST", "/decisions", body);
    // A denial that is sent again after a kill may find nothing left to deny.
    if verdict == Verdict::Deny && reply["ok"] != true {
        let ids = Vec::from_iter(requests.iter().map(|request| &request["pendingId"]));
        reply = world.admin("POST", "/outcomes", json!({ "pendingIds": ids }));
    }
    let time = began..world.now();
    let mut history = world.history();
    let approves = verdict != Verdict::Deny;
    // A gateway may have kept an approval and died before it could say so.
    let may_hold = reply["ok"] == true || history.outages.iter().any(|outage| outage.end > began);
    for (request, asked) in requests.iter().zip(shown) {
        let denies = |it: &Value| {
            it["pendingId"] == request["pendingId"] && it["outcome"]["state"] == "denied"
        };
        if approves && may_hold || !approves && reply["results"].items().iter().any(denies) {
            let request = request["pendingId"].text().into();
            history.decisions.push(Decision { request, asked, approves, time: time.clone() });
        }
    }
    let (capabilities, holds_until, ends) = match verdict {
        Verdict::Window(length) if may_hold => {
            let holds_until = if reply["ok"] == true { began + length } else { Duration::ZERO };
            (vec![capability], holds_until, time.end + length)
        }
        // It holds only while the agent's tab is on the site.
        Verdict::Site if may_hold => (vec![NAVIGATE, FILL], Duration::ZERO, NEVER),
        _ => return,
    };
    let (round, is_for_site) = (history.round(), verdict == Verdict::Site);
    history.windows.push(Window {
        round,
        agent,
        capabilities,
        is_for_site,
        given: time,
        holds_until,
        ends,
    });
}

/// Decides on all of a crowd's cards. Returns the audit ids of the calls that were then done.
pub fn settle<'a>(
    world: &World,
    agent: &'static str,
    crowd: &Crowd,
    waiting: &[(&'a Step, String)],
) -> Vec<(&'a Step, Value)> {
    let decide_all = |verdict, is_chosen: &dyn Fn(Verdict) -> bool, count| {
        let chosen = waiting.iter().filter(|(step, _)| is_chosen(step.verdict)).take(count);
        let asked = |step: &Step| Asked::new(agent, step.operation.id, &step.input);
        let chosen = Vec::from_iter(chosen.map(|(step, request)| (request, asked(step))));
        let cards = Vec::from_iter(chosen.iter().map(|(request, asked)| (request.as_str(), asked)));
        decide(world, &cards, verdict, 0);
    };
    for verdict in [Verdict::Deny, Verdict::Once] {
        decide_all(verdict, &|it| it == verdict, usize::MAX);
    }
    match crowd.window {
        // It is given on one card, and settles the others.
        Some(length) => {
            decide_all(Verdict::Window(length), &|it| matches!(it, Verdict::Window(_)), 1);
        }
        None => give_standing(world, agent, crowd.afterwards.operation.id),
    }
    // What is left over has callers who still wait.
    decide_all(Verdict::Deny, &|_| true, usize::MAX);
    waiting.iter().filter_map(|(step, request)| Some((*step, done(world, request)?))).collect()
}

/// Denies the cards that nobody came back for. A later read may get such a denial.
pub fn deny_rest(world: &World) {
    for card in world.admin("GET", "/pending?brief=true", Value::Null)["pending"].items() {
        let is_its = |call: &&Call| card["agentPurpose"] == call.tag;
        let asked = world.history().calls.iter().find(is_its).unwrap().asked.clone();
        decide(world, &[(card["pendingId"].text(), &asked)], Verdict::Deny, 0);
    }
}

/// Waits for a card's call to end. Returns its audit id if it was done.
pub fn done(world: &World, request: &str) -> Option<Value> {
    let named = json!({ "pendingIds": [request], "wait": 50 });
    let mut outcome = world.admin("POST", "/outcomes", named)["results"][0]["outcome"].take();
    (outcome["state"] == "done").then(|| outcome["auditId"].take())
}

fn give_standing(world: &World, agent: &'static str, capability: &'static str) {
    let (path, began) = (format!("/agents/{agent}/subset"), world.now());
    let mut standing = world.admin("GET", &path, Value::Null)["standing"].items().to_vec();
    standing.push(capability.into());
    // It fails for a capability that another of the owner's acts has just taken away.
    world.admin("PUT", &path, json!({ "standing": standing }));
    let (capabilities, given) = (vec![capability], began..world.now());
    let round = world.history().round();
    world.history().windows.push(Window {
        round,
        agent,
        capabilities,
        is_for_site: false,
        given,
        holds_until: Duration::ZERO,
        ends: NEVER,
    });
}

/// Lets the agent's short windows run out, and revokes the others.
pub fn end_windows(world: &World, agent: &str) {
    let windows = world.history().windows.clone().into_iter().enumerate();
    for (index, window) in windows.filter(|(_, it)| it.agent == agent && it.ends > world.now()) {
        if window.ends < world.now() + Duration::from_secs(2) {
            wait_until("a window to run out", || window.ends < world.now());
            continue;
        }
        let body = match window.is_for_site {
            true => {
                json!({ "agentId": agent, "site": format!("http://{SITE}:{}", world.site.port) })
            }
            false => json!({ "agentId": agent, "capabilityId": window.capabilities[0] }),
        };
        world.history().windows[index].holds_until = window.holds_until.min(world.now());
        world.admin("POST", "/revoke", body);
        world.history().windows[index].ends = world.now();
    }
}
