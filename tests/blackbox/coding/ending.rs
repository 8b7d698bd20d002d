//! However a run is stopped, all that it started ends.

use std::{fs::File, process::Command};

use super::*;
use crate::support::{
    Signal,
    command::{Job, connect},
    wait_until,
};

for_both!(a_cancel_ends_the_whole_tree_and_is_audited);

/// Starts a child in a session of its own, whose command line holds the place's name, and hangs.
fn hang(rig: &Rig) {
    let root = rig.gateway.place.root().display();
    let script = "require('fs').writeFileSync('started', ''); setInterval(() => {}, 1000)";
    let detach = format!(
        "require('child_process').spawn('node', ['stay.js', '{root}/stays'], \
         {{ detached: true, stdio: 'ignore' }}).unref()"
    );
    rig.gateway.place.write("workspace/stay.js", script);
    rig.gateway.place.write("workspace/detach.js", detach);
    let start = Step::Shell("touch .envrc; node detach.js; tail -f /dev/null".into());
    let again = Step::Shell("tail -f /dev/null".into());
    rig.model.script([start].into_iter().chain(vec![again; 10]));
}

fn child_stays(rig: &Rig) -> bool {
    let listed = Command::new("ps").args(["-A", "-ww", "-o", "args="]).output().unwrap().stdout;
    let mark = format!("{}/stays", rig.gateway.place.root().display());
    String::from_utf8_lossy(&listed).contains(&mark)
}

fn wait_for_child(rig: &Rig) {
    wait_until("the child to start", || rig.gateway.place.has("workspace/started"));
    assert!(child_stays(rig));
}

fn a_cancel_ends_the_whole_tree_and_is_audited(cli: Cli) {
    let rig = Rig::start(cli);
    hang(&rig);
    let call = json!({ "id": cli.run(), "input": { "prompt": "Hang." }, "async": true });
    let id = rig.agent.post("/invoke", call).body["run"]["runId"].take();
    wait_for_child(&rig);
    rig.agent.post("/invoke/cancel", json!({ "runId": id.text() }));
    wait_until("the child to end", || !child_stays(&rig));
    wait_until("the audit", || rig.gateway.owner().get("/audit/export").text.contains("runsLater"));
    assert_eq!(rig.audited()["runsLater"], json!([".envrc"]));
    assert_eq!(changed(&rig.shell("touch next")), ["next"]);
}

#[test]
fn a_timeout_ends_the_whole_tree_and_lists_what_was_done() {
    let rig = Rig::start(Cli::Claude);
    hang(&rig);
    // On a loaded machine, a short limit may end the run before its child starts.
    let reached = [3000, 10_000, 40_000].into_iter().find_map(|limit| {
        let output = rig.call(json!({ "prompt": "Hang.", "timeoutMs": limit })).output();
        assert_eq!((&output["timedOut"], &output["ok"]), (&json!(true), &json!(false)), "{output}");
        changed(&output).contains(&"started").then_some(output)
    });
    assert_eq!(reached.expect("the child never started")["exitCode"], Value::Null);
    wait_until("the child to end", || !child_stays(&rig));
}

#[test]
fn the_death_of_the_gateway_ends_the_whole_tree_and_frees_the_folder() {
    let mut rig = Rig::start(Cli::Claude);
    hang(&rig);
    let _call = rig.agent.begin_invoke(&rig.gateway, &rig.cli.run(), json!({ "prompt": "Hang." }));
    wait_for_child(&rig);
    let folder = File::open(rig.gateway.place.path("workspace")).unwrap();
    assert!(folder.try_lock().is_err());
    rig.gateway.stop(Signal::SIGKILL);
    wait_until("the child to end", || !child_stays(&rig));
    wait_until("the folder to be free", || folder.try_lock().is_ok());
}

#[test]
fn the_command_line_waits_in_the_background_unasked_and_ctrl_c_ends_the_whole_tree() {
    let rig = Rig::start(Cli::Claude);
    let (place, owner) = (&rig.gateway.place, rig.gateway.owner());
    hang(&rig);
    connect(place, &["bot", "claudecode.run"]);
    let mut job = Job::start(&mut place.plexus(&["claudecode.run", "Hang."]));
    job.wait_to_say("Waiting for the owner");
    owner.approve(owner.pending()[0]["pendingId"].text());
    job.wait_to_say("Waiting for run_");
    wait_for_child(&rig);
    job.stop(Signal::SIGINT).fails(1, "cancelled");
    wait_until("the child to end", || !child_stays(&rig));
}
