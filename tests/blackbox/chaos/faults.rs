//! Striking a source, or the gateway, while a call is under way.

use std::{thread, time::Duration};

use plexus_protocol::{frame::WORKER_ARGUMENT, launch::LAUNCHER_ARGUMENT};

use super::{
    operations::{APP_TIMEOUT, OPERATIONS, REMOTE, REST, app_of},
    plan::Fault,
    processes::Known,
    world::World,
};
use crate::{
    obsidian_rest::plugin,
    support::{Signal, json, wait_until},
};

/// How long a pause or a hang lasts: well short of what the gateway takes for a death.
const HOLD: Duration = Duration::from_millis(300);

/// Returns when both the call and the fault are over.
pub fn during<T>(
    world: &World,
    source: &str,
    fault: Option<(Fault, Duration)>,
    call: impl FnOnce() -> T,
) -> T {
    let Some((fault, delay)) = fault else { return call() };
    if fault == Fault::HangToDeadline {
        return hang_through(world, source, call);
    }
    // Looking takes longer than some calls do.
    let early = Targets::find(world, source);
    let hang = match fault {
        Fault::HangOsascript => Some(Hang::begin(world, source, "hang")),
        Fault::KillAfterWrite => Some(Hang::begin(world, source, "hangAfterWrite")),
        _ => None,
    };
    thread::scope(|scope| {
        scope.spawn(move || {
            if fault != Fault::KillMidChange {
                thread::sleep(delay);
            } else if world.wait_for_change(3 * HOLD) {
                thread::sleep(delay / 20);
            } else {
                return;
            }
            let is_current = early.worker.is_some_and(Known::is_alive)
                && !matches!(fault, Fault::KillProgram | Fault::KillChrome);
            let targets = if is_current { early } else { Targets::find(world, source) };
            if strike(world, fault, &targets, hang.as_ref()) {
                world.history().faults.push(fault);
            }
        });
        call()
    })
}

/// The app or server stays silent until the call has been answered all the same. An app or the
/// plugin makes the change first. The remote server hangs before it gets the call.
fn hang_through<T>(world: &World, source: &str, call: impl FnOnce() -> T) -> T {
    let has_writes = OPERATIONS.iter().any(|it| it.source() == source && it.has_effect);
    let switch = if has_writes { "hangAfterWrite" } else { "hang" };
    let _script = app_of(source).map(|_| Hang::begin(world, source, switch));
    match source {
        // PUT, POST and PATCH.
        REST => world.plugin.fail("P", plugin::Fault::HangAfter),
        REMOTE => drop(world.remote.order("hang")),
        _ => {}
    }
    let (began, answer) = (world.now(), call());
    if world.now() - began >= APP_TIMEOUT {
        world.history().faults.push(Fault::HangToDeadline);
    }
    world.plugin.release();
    world.remote.order("release");
    answer
}

struct Targets {
    worker: Option<Known>,
    launcher: Option<Known>,
    program: Option<Known>,
}

impl Targets {
    fn find(world: &World, source: &str) -> Self {
        let gateway = world.pid();
        let table = world.processes(gateway);
        let launcher = table.serving(gateway, LAUNCHER_ARGUMENT, source);
        let mut children = launcher.into_iter().flat_map(|launcher| table.children(launcher.pid));
        let is_cleaner = |child: &Known| child.arguments().contains(&"plexus-cleaner".into());
        let program = children.rfind(|child| !is_cleaner(child));
        Self { worker: table.serving(gateway, WORKER_ARGUMENT, source), launcher, program }
    }
}

/// Whether the fault found something to strike.
fn strike(world: &World, fault: Fault, targets: &Targets, hang: Option<&Hang>) -> bool {
    let Targets { worker, launcher, program } = *targets;
    match fault {
        Fault::KillWorker | Fault::KillMidChange => end(worker, Signal::SIGKILL, launcher),
        Fault::FreezeWorker => {
            // A worker that stops while it starts is taken to wait for a permission prompt.
            end(worker.filter(|it| is_serving(*it, launcher.is_some())), Signal::SIGSTOP, launcher)
        }
        Fault::KillLauncher => end(launcher, Signal::SIGKILL, worker),
        Fault::KillProgram | Fault::KillChrome => end(program, Signal::SIGKILL, None),
        Fault::PauseWorker => pause(worker),
        Fault::PauseLauncher => pause(launcher),
        Fault::HangOsascript => hang.is_some_and(Hang::hold),
        Fault::KillAfterWrite => {
            hang.is_some_and(Hang::hold) && end(worker, Signal::SIGKILL, launcher)
        }
        Fault::KillGateway => kill_gateway(world),
        Fault::CutConnections => world.remote.order("disconnect").is_null(),
        Fault::ForgetSession => world.remote.order("forget").is_null(),
        Fault::DropClient | Fault::HangToDeadline => unreachable!("they surround the call"),
    }
}

/// The target must end, and take its partner with it.
fn end(target: Option<Known>, signal: Signal, partner: Option<Known>) -> bool {
    let struck = target.is_some_and(|target| target.signal(signal));
    for process in [target, partner].into_iter().flatten().filter(|_| struck) {
        let what = format!("{:?} to end after {signal}", process.arguments());
        // Sent again, because the end of another agent's pause thaws a frozen worker.
        wait_until(&what, || !target.is_some_and(|it| it.signal(signal)) && !process.is_alive());
    }
    struck
}

/// A worker starts the thread that reads calls once it is ready. One more talks to its launcher.
fn is_serving(worker: Known, has_launcher: bool) -> bool {
    let threads = std::fs::read_dir(format!("/proc/{}/task", worker.pid));
    threads.is_ok_and(|threads| threads.count() > 1 + usize::from(has_launcher))
}

fn pause(target: Option<Known>) -> bool {
    let Some(target) = target.filter(|target| target.signal(Signal::SIGSTOP)) else { return false };
    thread::sleep(HOLD);
    target.signal(Signal::SIGCONT);
    true
}

fn kill_gateway(world: &World) -> bool {
    let mut gateway = world.gateway.write().unwrap();
    let began = world.now();
    gateway.crash_and_restart();
    world.history().outages.push(began..world.now());
    true
}

/// One of the stand-in's switches, on until this is dropped.
struct Hang<'a> {
    world: &'a World,
    switches: String,
    logged: usize,
}

impl<'a> Hang<'a> {
    fn begin(world: &'a World, source: &str, switch: &str) -> Self {
        let switches = format!("home/stand-ins/{}.json", app_of(source).unwrap());
        let hang = Self { world, switches, logged: hangs_logged(world) };
        hang.set(&json!({ switch: true }).to_string());
        hang
    }

    /// Whether a script came to hang meanwhile.
    fn hold(&self) -> bool {
        thread::sleep(2 * HOLD);
        hangs_logged(self.world) > self.logged
    }

    /// Scripts read the file, and other threads replace it, at any moment.
    fn set(&self, text: &str) {
        let place = &self.world.gateway().place;
        let draft = place.write(&format!("{}.{:?}", self.switches, thread::current().id()), text);
        std::fs::rename(draft, place.path(&self.switches)).unwrap();
    }
}

impl Drop for Hang<'_> {
    fn drop(&mut self) {
        self.set("{}");
    }
}

fn hangs_logged(world: &World) -> usize {
    world.gateway().place.read("home/stand-ins/log.jsonl").matches(r#""hung":true"#).count()
}
