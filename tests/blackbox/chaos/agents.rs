//! An agent: sends calls, and notes every request and reply.

use std::{process::Command, sync::Mutex, thread, time::Duration};

use super::{
    doors::{Bridge, Door, Request, Sent, answer},
    faults,
    history::{Asked, Call, NEVER},
    operations::OTHER_SITE,
    plan::{Fault, Step},
    roles::Role,
    world::{World, send},
};
use crate::{
    decisions::door::ACCEPT,
    support::{command::Job, *},
};

/// How long a caller stays on the line for the owner, in seconds: as long as MCP allows.
const STAY: u64 = 45;

pub struct Player {
    pub role: &'static Role,
    login: Mutex<Login>,
    bridge: Mutex<Option<Bridge>>,
}

#[derive(Default)]
struct Login {
    pat: String,
    session: String,
    /// The gateway that the session is with.
    gateway: Option<Process>,
}

pub struct Token {
    secret: String,
    issued: Duration,
}

/// One of the times that a step's call is sent.
#[derive(Clone, Copy, Default)]
pub struct Attempt<'a> {
    pub name: &'a str,
    pub door: Door,
    pub token: Option<&'a Token>,
    pub fault: Option<(Fault, Duration)>,
    /// It waits for the owner's decision.
    pub stays: bool,
}

impl Player {
    pub fn new(role: &'static Role) -> Self {
        Self { role, login: Mutex::default(), bridge: Mutex::default() }
    }

    pub fn connect(&self, world: &World) {
        let code = world.admin("POST", "/agents/connect", self.role.subset())["code"].take();
        let enrolled = world.gateway().anonymous().post("/agents/enroll", json!({ "code": code }));
        let pat = enrolled.ok()["pat"].text().to_owned();
        world.history().secrets.extend([pat.clone(), code.text().into()]);
        *self.login.lock().unwrap() = Login { pat, ..Login::default() };
    }

    /// Ends its `plexus mcp`, whose connections would count as the gateway's leftovers.
    pub fn leave(&self) {
        *self.bridge.lock().unwrap() = None;
    }

    pub fn token(&self, world: &World, id: &str) -> Option<Token> {
        let (issued, body) = (world.now(), json!({ "grants": { id: "allow" } }));
        let sent = self.role.stands_on(id).then(|| self.send(world, "PUT /grants", None, &body))?;
        let reply = answer(sent).filter(|reply| reply["scopes"][0]["id"] == id)?;
        let secret = reply["token"].text().to_owned();
        world.history().secrets.push(secret.clone());
        Some(Token { secret, issued })
    }

    /// Over MCP a run outlasts its request, so the agent calls again until it has the answer.
    pub fn call(&self, world: &World, step: &Step, attempt: Attempt) -> Call {
        let mut call = self.call_once(world, step, attempt, if attempt.stays { STAY } else { 0 });
        let mut count = 0;
        wait_until("the end of a run", || {
            if call.reason() == Some("still_running") {
                count += 1;
                let name = &format!("{} {count}", attempt.name);
                call = self.call_once(world, step, Attempt { name, fault: None, ..attempt }, 1);
            }
            call.reason() != Some("still_running")
        });
        call
    }

    fn call_once(&self, world: &World, step: &Step, attempt: Attempt, wait: u64) -> Call {
        let Attempt { name, door, token, fault, stays } = attempt;
        let (id, tag) = (step.operation.id, format!("{} {name}", step.mark));
        let request = Request { id, input: &step.input, purpose: &tag, wait };
        let (began, mut is_shared, mut heard) = (world.now(), false, String::new());
        let (reply, ended) = if let Some((Fault::DropClient, delay)) = fault {
            let _hung_up_after = self.begin(world, &request, door, token);
            thread::sleep(delay);
            world.history().faults.push(Fault::DropClient);
            (None, NEVER)
        } else {
            faults::during(world, step.operation.source(), fault, || {
                let reply = self.begin(world, &request, door, token).reply(&mut heard);
                is_shared =
                    reply.as_ref().is_some_and(|it| it["stored"] == true || it["joined"] == true);
                let run = reply.as_ref().and_then(|reply| reply["run"]["runId"].as_str());
                match run.filter(|_| door == Door::Background) {
                    Some(run) => (self.result(world, run), world.now()),
                    None => (reply, world.now()),
                }
            })
        };
        let call = Call {
            round: step.round,
            asked: Asked::new(self.role.name, id, &step.input),
            input: step.input.to_string(),
            mark: step.mark.clone(),
            has_effect: step.operation.has_effect,
            leaves_site: step.input["url"].as_str().is_some_and(|url| url.contains(OTHER_SITE)),
            tag,
            door,
            stays,
            time: began..ended,
            token_since: token.map(|token| token.issued),
            reply,
            heard,
            is_shared,
        };
        world.history().calls.push(call.clone());
        call
    }

    fn begin(&self, world: &World, request: &Request, door: Door, token: Option<&Token>) -> Sent {
        let body = request.body(door);
        let with_pat = |route| {
            let bearer = format!("Authorization: Bearer {}", self.pat());
            send(&world.gateway(), route, &[&bearer, &format!("Accept: {ACCEPT}")], &body)
        };
        match door {
            Door::Session | Door::Token | Door::Background => {
                Sent::Invoke(self.send(world, "POST /invoke", token, &body))
            }
            Door::Calls => Sent::Calls(with_pat("POST /calls")),
            Door::Mcp => Sent::Mcp(with_pat("POST /mcp")),
            Door::Stdio => {
                let mut bridge = self.bridge.lock().unwrap();
                let start = || Bridge::start(self.command(world, "mcp"));
                Sent::Stdio(bridge.get_or_insert_with(start).send(&body))
            }
            Door::Cli => {
                let arguments = request.arguments();
                Sent::Cli(Job::start(self.command(world, &arguments[0]).args(&arguments[1..])))
            }
        }
    }

    fn pat(&self) -> String {
        self.login.lock().unwrap().pat.clone()
    }

    fn command(&self, world: &World, name: &str) -> Command {
        let (pat, gateway) = (self.pat(), world.gateway());
        let mut command = gateway.place.plexus(&[name]);
        command.env("PLEXUS_PAT", pat).env("PLEXUS_GATEWAY", gateway.url(""));
        command
    }

    /// A run outlasts its gateway, so the agent asks the next one. A refusal counts as a result.
    fn result(&self, world: &World, run: &str) -> Option<Value> {
        let request = format!("GET /invoke/status?runId={run}&wait=55");
        let ask = || answer(self.send(world, &request, None, &Value::Null));
        let mut status = wait_for("a run's status", ask);
        let lost = status["error"].is_object().then(|| json!({ "lostRun": status }));
        lost.or_else(|| Some(status["result"].take()).filter(Value::is_object))
    }

    /// With the token, or else the session.
    fn send(&self, world: &World, request: &str, token: Option<&Token>, body: &Value) -> Raw {
        let gateway = world.gateway();
        let mut login = self.login.lock().unwrap();
        if login.gateway.replace(gateway.process()) != Some(gateway.process()) {
            let hello = gateway.anonymous().bearer(&login.pat).post("/link/handshake", json!({}));
            // A revoked agent gets none, and goes on with its old one.
            if let Some(session) = hello.body["sessionId"].as_str() {
                login.session = session.to_owned();
                world.history().secrets.push(session.into());
            }
        }
        let credential = match token {
            Some(token) => format!("Authorization: Bearer {}", token.secret),
            None => format!("X-Plexus-Session: {}", login.session),
        };
        send(&gateway, request, &[&credential], body)
    }
}
