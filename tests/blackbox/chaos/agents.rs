//! The agents: each takes its steps in turn, and notes every request and reply.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Mutex,
    thread,
    time::Duration,
};

use super::{
    faults,
    history::{Asked, Call, NEVER},
    operations::{OLD_CONTENT, OPERATIONS, Operation},
    owner,
    plan::{AGENTS, Door, Fault, Step},
    world::{World, answer, send},
};
use crate::support::*;

pub struct Role {
    pub name: &'static str,
    is_trusted: bool,
    /// Capabilities that start so are outside its subset. It calls them all the same.
    barred: &'static [&'static str],
}

pub static ROLES: [Role; AGENTS] = [
    Role { name: "trusted", is_trusted: true, barred: &[] },
    Role { name: "asking", is_trusted: false, barred: &[] },
    Role { name: "trusted-in-part", is_trusted: true, barred: &["apple-notes", "codex"] },
    Role { name: "asking-in-part", is_trusted: false, barred: &["rest", "browser"] },
];

impl Role {
    pub fn offered(&self) -> impl Iterator<Item = &'static Operation> {
        OPERATIONS.iter().filter(|one| !self.barred.iter().any(|start| one.id.starts_with(start)))
    }

    pub fn standing(&self) -> impl Iterator<Item = &'static Operation> {
        self.offered().filter(|one| self.is_trusted || !one.has_effect)
    }

    /// The body of a connect, or of an edit that gives back every grant.
    pub fn subset(&self) -> Value {
        let offered: Vec<_> = self.offered().map(|one| one.id).collect();
        let standing: Vec<_> = self.standing().map(|one| one.id).collect();
        json!({
            "agentId": self.name, "capabilities": offered, "standing": standing, "renew": standing,
        })
    }
}

pub struct Player {
    pub role: &'static Role,
    login: Mutex<Login>,
}

#[derive(Default)]
struct Login {
    pat: String,
    session: String,
    /// The gateway that the session is with.
    gateway: Option<Process>,
}

struct Token {
    secret: String,
    issued: Duration,
}

impl Player {
    pub fn new(role: &'static Role) -> Self {
        Self { role, login: Mutex::default() }
    }

    pub fn connect(&self, world: &World) {
        let gateway = world.gateway();
        let Agent { pat, session, .. } = gateway.agent_from(self.role.subset());
        world.history().secrets.extend([pat.clone(), session.clone()]);
        *self.login.lock().unwrap() = Login { pat, session, gateway: Some(gateway.process()) };
    }

    pub fn take(&self, world: &World, step: &Step) {
        let Operation { id, has_effect, .. } = *step.operation;
        if id == WRITE {
            world.gateway().place.write(&format!("workspace/{}", step.mark), OLD_CONTENT);
            world.history().files.push((step.mark.clone(), String::new()));
        }
        // Taken before the owner acts, which must end it.
        let issued = world.now();
        let token = (step.door == Door::Token).then(|| self.token(world, id)).flatten();
        let token = token.map(|secret| Token { secret, issued });
        if let Some(act) = step.act {
            owner::act(world, act, self.role.name, step);
        }
        // The fault is kept for the moment when the call runs, or when its answer is fetched.
        let will_pend = has_effect && !self.role.is_trusted && step.approves;
        let first = self.call(world, step, "first", token.as_ref(), !will_pend);
        let Some(pending) = first.pending_id() else { return };
        let drops = step.fault.is_some_and(|(fault, _)| fault == Fault::DropClient);
        faults::during(
            world,
            step.operation.source(),
            step.fault.filter(|_| will_pend && !drops),
            || {
                // Two requests race for the one answer, and a third comes when it has been given.
                thread::scope(|scope| {
                    owner::decide(world, pending, &first.asked, step.approves);
                    scope.spawn(|| self.call(world, step, "rival", None, false));
                    self.call(world, step, "second", None, will_pend && drops);
                });
            },
        );
        self.call(world, step, "late", None, false);
    }

    fn token(&self, world: &World, id: &str) -> Option<String> {
        self.role.standing().find(|one| one.id == id)?;
        let sent = self.send(world, "PUT /grants", None, &json!({ "grants": { id: "allow" } }));
        let reply = answer(sent).filter(|reply| reply["scopes"][0]["id"] == id)?;
        Some(reply["token"].text().to_owned())
    }

    fn call(
        &self,
        world: &World,
        step: &Step,
        attempt: &str,
        token: Option<&Token>,
        with_fault: bool,
    ) -> Call {
        let Operation { id, has_effect, input } = *step.operation;
        let (input, tag) = (input(&step.mark, world.site.port), format!("{} {attempt}", step.mark));
        let in_background = step.door == Door::Background;
        let body = json!({ "id": id, "input": input, "purpose": tag, "async": in_background });
        let fault = step.fault.filter(|_| with_fault);
        let began = world.now();
        let (token, since) = (token.map(|token| &*token.secret), token.map(|token| token.issued));
        let mut is_shared = false;
        let (reply, ended) = if let Some((Fault::DropClient, delay)) = fault {
            let _hung_up_after = self.send(world, "POST /invoke", token, &body);
            thread::sleep(delay);
            world.history().faults.push(Fault::DropClient);
            (None, NEVER)
        } else {
            faults::during(world, step.operation.source(), fault, || {
                let reply = answer(self.send(world, "POST /invoke", token, &body));
                is_shared =
                    reply.as_ref().is_some_and(|it| it["stored"] == true || it["joined"] == true);
                match reply.as_ref().and_then(|reply| reply["run"]["runId"].as_str()) {
                    Some(run) => (self.result(world, run), world.now()),
                    None => (reply, world.now()),
                }
            })
        };
        let call = Call {
            round: step.round,
            asked: Asked { agent: self.role.name, capability: id, input: hash(&input) },
            mark: step.mark.clone(),
            has_effect,
            tag,
            time: began..ended,
            token_since: since,
            reply,
            is_shared,
        };
        world.history().calls.push(call.clone());
        call
    }

    /// A run outlasts its gateway, so the agent asks the next one. A refusal counts as a result.
    fn result(&self, world: &World, run: &str) -> Option<Value> {
        let request = format!("GET /invoke/status?runId={run}&wait=55");
        let ask = || answer(self.send(world, &request, None, &Value::Null));
        let mut status = wait_for("a run's status", ask);
        let lost = status["error"].is_object().then(|| json!({ "lostRun": status }));
        lost.or_else(|| Some(status["result"].take()).filter(Value::is_object))
    }

    fn send(&self, world: &World, request: &str, token: Option<&str>, body: &Value) -> Raw {
        let gateway = world.gateway();
        let mut login = self.login.lock().unwrap();
        if login.gateway.replace(gateway.process()) != Some(gateway.process()) {
            let hello = gateway.anonymous().bearer(&login.pat).post("/link/handshake", json!({}));
            // A revoked agent gets none, and goes on with its old one.
            if let Some(session) = hello.body["sessionId"].as_str() {
                login.session = session.to_owned();
            }
        }
        let credential = match token {
            Some(token) => format!("Authorization: Bearer {token}"),
            None => format!("X-Plexus-Session: {}", login.session),
        };
        send(&gateway, request, &credential, body)
    }
}

fn hash(input: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    input.to_string().hash(&mut hasher);
    hasher.finish()
}
