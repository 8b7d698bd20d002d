//! What a new worker needs has changed under the running gateway.

use std::fs;

use crate::support::*;

#[test]
fn an_approval_is_not_spent_on_a_worker_that_cannot_start() {
    let mut gateway = Gateway::start();
    let agent = gateway.agent("a", &[WRITE]);
    let with_input = agent.invoke(WRITE, file("b.txt", "text")).pending();
    gateway.owner().approve(agent.ask(json!({ WRITE: "allow" }))["pendingId"].text());
    gateway.crash_and_restart();
    let (owner, agent) = (gateway.owner(), Agent::begin(&gateway, &agent.pat));

    // No probe looks at the scratch folder, so only a start can find this.
    let scratch = fs::read_link(gateway.place.path("state/scratch")).unwrap();
    fs::remove_dir_all(&scratch).unwrap();
    fs::write(&scratch, "").unwrap();
    agent.invoke(WRITE, file("a.txt", "text")).refused(503, "source_unavailable");
    owner.approve(&with_input)["message"].assert_mentions("The approved call did not run");
    assert_eq!(owner.audit("type=invoke.intent"), json!([]));

    fs::remove_file(&scratch).unwrap();
    owner.post("/sources/workspace/restart", json!({})).ok();
    agent.invoke(WRITE, file("a.txt", "text")).output();
}

/// macOS has no path to a replaced binary. There the new one serves, or refuses by its version.
#[cfg(target_os = "linux")]
#[test]
fn workers_still_start_after_the_binary_is_replaced_or_removed() {
    let (place, folder) =
        (Place::new(), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    let binary = folder.path().join("plexus");
    fs::hard_link(env!("CARGO_BIN_EXE_plexus"), &binary).unwrap();
    std::os::unix::fs::symlink(folder.path(), place.path("installed")).unwrap();
    let workspace = place.path("workspace");
    let gateway = Setup::default().start_in(place, &["--workspace", workspace.to_str().unwrap()]);
    assert_eq!(fs::read_link(format!("/proc/{}/exe", gateway.process().0)).unwrap(), binary);
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[LIST]));

    fs::rename(gateway.place.write("installed/new", "not a program"), &binary).unwrap();
    agent.invoke(LIST, json!({})).output();
    fs::remove_file(&binary).unwrap();
    let worker = owner.worker("workspace");
    worker.signal(Signal::SIGKILL);
    worker.wait_until_gone();
    agent.invoke(LIST, json!({})).output();
}
