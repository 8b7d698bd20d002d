//! Background runs from the command line.

use super::{RUN, SLOW, launching, programs};
use crate::support::{
    Gateway, Place, Process, Setup, Signal, ValueExt,
    command::{Job, assert_has, connect, run},
    model::install_clis,
    wait_for,
};

fn with_agent() -> Gateway {
    let gateway = launching();
    connect(&gateway.place, &["bot", RUN]);
    gateway
}

fn asking(gateway: &Gateway, arguments: &[&str]) -> Job {
    let mut job = Job::start(gateway.place.plexus(&[RUN, "--async"]).args(arguments));
    job.wait_to_say("Waiting for the owner");
    job
}

fn approved(gateway: &Gateway, arguments: &[&str]) -> Job {
    let (job, owner) = (asking(gateway, arguments), gateway.owner());
    owner.approve(owner.pending()[0]["pendingId"].text());
    job
}

/// A command that waits for the slow shortcut, its run's id, and the shortcut's program.
fn waiting(gateway: &Gateway) -> (Job, String, Process) {
    let mut job = approved(gateway, &[SLOW, "timeoutMs=600000"]);
    let said = job.wait_to_say("gets the result");
    let id = said.split(['`', ' ']).rfind(|word| word.starts_with("run_")).unwrap().to_owned();
    (job, id, wait_for("the shortcut", || programs(gateway).pop()))
}

#[test]
fn it_waits_for_the_owner_and_then_for_the_run() {
    let gateway = with_agent();
    let ended = approved(&gateway, &["Echo", "saffron", "--json"]).end();
    assert_has(&ended.stderr, "Waiting for run_");
    assert_eq!(ended.json(0)["output"]["output"], "saffron");
}

#[test]
fn ctrl_c_cancels_the_run_and_before_the_approval_only_leaves() {
    let gateway = with_agent();
    let left = asking(&gateway, &[SLOW, "timeoutMs=600000"]).stop(Signal::SIGINT);
    assert!(!left.stderr.contains("Cancelling"), "{left:?}");
    let (job, _, program) = waiting(&gateway);
    job.stop(Signal::SIGINT).fails(1, "The agent cancelled this run.");
    program.wait_until_gone();
}

#[test]
fn a_killed_command_leaves_its_run_to_be_resumed_or_revoked() {
    let gateway = with_agent();
    let (job, id, program) = waiting(&gateway);
    job.stop(Signal::SIGTERM);
    let mut resumed = Job::start(&mut gateway.place.plexus(&[RUN, "--resume", &id]));
    resumed.wait_to_say("Waiting for run_");
    assert!(!program.is_gone());
    assert_has(&run(&gateway.place, &["grants"]).ok(), RUN);
    run(&gateway.place, &["grants", "revoke", "bot", RUN]).ok();
    resumed.end().fails(1, "The owner revoked");
    run(&gateway.place, &[RUN, "--resume", "run_0"]).fails(1, "no run");
}

#[test]
fn the_wait_outlasts_its_session_and_a_restart() {
    let mut gateway = with_agent();
    let (job, ..) = waiting(&gateway);
    gateway.stop(Signal::SIGKILL);
    let port = gateway.port.to_string();
    let again = Job::start(&mut gateway.place.plexus(&["serve", "--port", &port]));
    job.end().fails(1, "The gateway stopped during this run");
    again.stop(Signal::SIGINT).ok();
}

#[test]
fn a_long_running_entry_needs_no_flag() {
    let place = Place::new();
    let setup = Setup::default().variable("PATH", install_clis(&place));
    let workspace = place.path("workspace");
    let gateway = setup.start_in(place, &["--workspace", workspace.to_str().unwrap()]);
    connect(&gateway.place, &["bot", "claudecode.run"]);
    let mut job = Job::start(&mut gateway.place.plexus(&["claudecode.run", "Tidy up.", "--json"]));
    job.wait_to_say("Waiting for the owner");
    gateway.owner().approve(gateway.owner().pending()[0]["pendingId"].text());
    let ended = job.end();
    assert_has(&ended.stderr, "Waiting for run_");
    assert_eq!(ended.json(0)["output"]["launched"], false);
}
