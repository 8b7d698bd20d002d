//! Finding, starting, reaching and letting go of the browser.

mod doorman;

use std::{fs, path::Path, thread};

use nix::{sys::signal::kill, unistd::Pid};

use self::doorman::Doorman;
use super::rig::{
    CAPABILITIES, Mode, Rig, SOURCE,
    chrome::{self, PROFILE},
    in_each_mode,
};
use crate::support::{Agent, Place, Setup, Signal, Value, ValueExt, json, says, wait_until};

const TABS: &str = "browser-control.tabs.list";

/// The message of a call that finds the source unavailable.
#[track_caller]
fn remedy(agent: &Agent) -> String {
    let reply = agent.invoke(TABS, json!({}));
    assert_eq!(reply.body["error"]["code"], "source_unavailable", "{}", reply.text);
    reply.body["error"]["message"].text().to_owned()
}

fn titles(listing: &Value) -> Vec<&str> {
    listing["tabs"].as_array().unwrap().iter().map(|tab| tab["title"].text()).collect()
}

#[test]
fn a_killed_chrome_returns_on_a_new_profile_and_none_outlives_a_killed_gateway() {
    let mut rig = Rig::start(Mode::Launch);
    assert_eq!(rig.chrome_processes(), []);
    rig.open("<script>localStorage.mark = 'first'</script>");
    rig.gateway.owner().wait_for_health(SOURCE, says("Chrome is running"));
    let worker = rig.gateway.owner().worker(SOURCE);

    rig.kill_chrome();
    rig.gateway.owner().wait_for_health(SOURCE, says("starts with the next call"));
    rig.open("<p>Again</p>");
    assert_eq!(rig.eval("localStorage.length"), 0);
    assert_eq!(rig.gateway.owner().worker(SOURCE), worker);

    assert_ne!(rig.chrome_processes(), []);
    rig.gateway.stop(Signal::SIGKILL);
    wait_until("Chrome to end with the gateway", || rig.chrome_processes().is_empty());
    wait_until("both profiles to be deleted", || !holds_a_file(&rig.gateway.place.path("tmp")));
}

#[test]
fn a_launched_chrome_quits_once_no_agent_has_a_tab_and_returns_with_the_next_call() {
    let mut rig = Rig::start(Mode::Launch);
    rig.open("<title>First</title>");
    let other = rig.gateway.trusted_agent("other", &CAPABILITIES);
    let worker = rig.gateway.owner().worker(SOURCE);
    rig.gateway.owner().post("/agents/revoke", json!({ "agentId": "driver" })).ok();
    wait_until("Chrome to quit", || rig.chrome_processes().is_empty());

    rig.agent = other;
    assert_eq!(rig.open("<title>Second</title>")["title"], "Second");
    assert_eq!(rig.gateway.owner().worker(SOURCE), worker);
}

fn holds_a_file(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|it| !it.file_type().is_ok_and(|kind| kind.is_dir()) || holds_a_file(&it.path()))
}

#[test]
fn a_launched_chrome_that_hangs_is_replaced() {
    let rig = Rig::start(Mode::Launch);
    rig.open("<p>Before</p>");
    for process in rig.chrome_processes() {
        // A renderer may have ended since it was listed.
        let _ = kill(Pid::from_raw(process.0.cast_signed()), Signal::SIGSTOP);
    }
    assert_eq!(rig.fails("page.read", json!({})).0, "timeout");
    wait_until("Chrome to be given up", || {
        rig.fails("page.read", json!({})).1.contains("was lost")
    });
    assert_eq!(rig.open("<title>After</title>")["title"], "After");
}

#[test]
fn a_missing_or_broken_chrome_is_unavailable_with_its_cure() {
    let place = Place::new();
    let (binary, root) = (place.folder("bin").join("chrome"), place.root().display().to_string());
    let workspace = place.path("workspace");
    let setup = Setup::default().variable("PLEXUS_BROWSER_CONTROL_BINARY", &binary);
    let gateway = setup.start_in(place, &["--workspace", workspace.to_str().unwrap()]);
    let agent = gateway.trusted_agent("driver", &[TABS]);

    let health = gateway.owner().wait_for_health(SOURCE, says("Chrome was not found"));
    assert_eq!(health["status"], "unavailable");
    let missing = remedy(&agent);
    assert!(missing.contains("PLEXUS_BROWSER_CONTROL_BINARY"), "{missing}");
    assert!(!missing.contains(&root), "{missing}");

    // It refuses Chrome's flags, with a complaint.
    std::os::unix::fs::symlink("/bin/ls", &binary).unwrap();
    wait_until("a start to be tried", || remedy(&agent).contains("Chrome ended as it started"));
    wait_until("the log to say why", || gateway.log().contains("Chrome ended as it started: "));
}

#[cfg(target_os = "linux")]
#[test]
fn health_says_that_a_snap_is_not_supported() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let place = Place::new();
    let wrapper = "#!/bin/sh\nexec /snap/bin/chromium \"$@\"\n";
    for (name, text) in [("usr/bin/snap", ""), ("bin/chromium-browser", wrapper)] {
        fs::set_permissions(place.write(name, text), PermissionsExt::from_mode(0o755)).unwrap();
    }
    symlink(place.path("usr/bin/snap"), place.path("bin/chromium")).unwrap();
    let gateway = Setup::default().variable("PATH", place.path("bin")).start_in(place, &[]);
    gateway.owner().wait_for_health(SOURCE, says("from a snap is not supported"));

    symlink("/bin/ls", gateway.place.path("bin/google-chrome")).unwrap();
    gateway.owner().wait_for_health(SOURCE, |health| health["status"] == "ok");
}

#[test]
fn origins_reach_the_running_browser_and_a_new_mode_ends_it_and_its_grants() {
    let rig = Rig::start(Mode::Launch);
    rig.open("<script>window.mark = 'kept'</script>");
    rig.set(json!({ "origins": ["http://b.test"] }));
    assert_eq!(rig.fails("page.read", json!({})).0, "origin_forbidden");
    rig.set(json!({ "origins": ["http://a.test"] }));
    assert_eq!(rig.eval("window.mark"), "kept");

    rig.set(json!({ "mode": "extension" }));
    wait_until("our Chrome to end", || rig.chrome_processes().is_empty());
    let health = rig.gateway.owner().wait_for_health(SOURCE, says("extension is not connected"));
    assert_eq!(health["status"], "unavailable");
    let grants = rig.agent.grants().to_string();
    assert!(!grants.contains(SOURCE), "{grants}");
}

#[test]
fn a_launched_chrome_saves_no_download_and_leaves_no_profile() {
    let mut rig = Rig::start(Mode::Launch);
    rig.respond("/report", "200 OK", &["Content-Disposition: attachment"], "figures");
    rig.open("<a href='/report'>Report</a>");
    rig.ok("page.click", json!({ "selector": "a" }));
    wait_until("the download", || rig.requests().iter().any(|request| request.path == "/report"));
    rig.open("<p>Afterwards</p>");

    assert!(rig.gateway.stop(Signal::SIGTERM).success());
    wait_until("Chrome to end", || chrome::processes(rig.gateway.place.root()).is_empty());
    let entries = |folder| fs::read_dir(rig.gateway.place.path(folder)).into_iter().flatten();
    wait_until("the temporary files to go", || entries("tmp").next().is_none());
    let left: Vec<_> = entries("home/Downloads").collect();
    assert!(left.is_empty(), "{left:?}");
    // The source `browser` would take this for a Chromium that the owner uses.
    assert!(!rig.gateway.place.has(PROFILE));
}

#[test]
fn attach_asks_the_owner_once_and_needs_no_json_route() {
    let (rig, doorman) = (Rig::start(Mode::Attach), Doorman::start());
    let gateway = Setup::default()
        .variable("PLEXUS_BROWSER_CONTROL_MODE", "attach")
        .variable("PLEXUS_BROWSER_CONTROL_ORIGINS", "http://a.test")
        .variable("PLEXUS_BROWSER_CONTROL_ATTACH_PORT", doorman.port.to_string())
        .start();
    let agent = gateway.trusted_agent("driver", &[TABS]);

    let denied = thread::scope(|scope| {
        scope.spawn(|| doorman.deny());
        remedy(&agent)
    });
    assert!(denied.contains("Chrome refused"), "{denied}");

    let asking = remedy(&agent);
    assert!(asking.contains("click Allow in Chrome's dialog"), "{asking}");
    gateway.owner().wait_for_health(SOURCE, says("click Allow in Chrome's dialog"));
    doorman.allow(&rig.gateway.place.read(&format!("{PROFILE}/DevToolsActivePort")));
    wait_until("the owner's tab", || titles(&agent.invoke(TABS, json!({})).output()) == ["Owner"]);
    gateway.owner().wait_for_health(SOURCE, says("Attached"));

    let heads = doorman.heads();
    assert_eq!(heads.len(), 2, "one handshake was denied and one allowed: {heads:?}");
    assert!(!heads.concat().iter().any(|line| line.to_lowercase().starts_with("origin:")));
}

in_each_mode! {
    fn shutdown_closes_our_tabs_and_no_others(rig) {
        rig.open("<title>Ours</title>");
        assert!(rig.gateway.stop(Signal::SIGTERM).success());
        rig.gateway.start_again();
        let agent = rig.gateway.trusted_agent("later", &CAPABILITIES);
        if rig.mode == Mode::Extension {
            rig.gateway.owner().wait_for_health(SOURCE, says("extension is connected"));
        }
        let owners: &[&str] = if rig.mode == Mode::Launch { &[] } else { &["Owner"] };
        assert_eq!(titles(&agent.invoke(TABS, json!({})).output()), owners);
    }

    fn an_awkward_reply_costs_at_most_its_own_call(rig) {
        rig.open("<script>window.mark = 'kept'</script>");
        assert_eq!(rig.eval(r"'a\ud83d'"), "a\u{fffd}");
        let deep = "Array.from({ length: 140 }).reduce((inner) => [inner], [])";
        // As JSON each of these takes six bytes, so the page has little to do.
        let long = r"'\x01'.repeat(5.25 * 2 ** 20)";
        for expression in [long, deep] {
            let params = json!({ "expression": expression, "returnByValue": true });
            let command = json!({ "method": "Runtime.evaluate", "params": params });
            let (reason, message) = rig.fails("page.cdp", command);
            assert_eq!(reason, "too_large", "{expression}: {message}");
        }
        assert_eq!(rig.eval("window.mark"), "kept");
    }
}

#[test]
fn a_missing_upload_folder_stops_only_uploads() {
    let mut rig = Rig::start(Mode::Extension);
    let (owner, folder) = (rig.gateway.owner(), rig.upload_folder());
    let upload = json!({ "selector": "input", "path": "cv.txt" });
    rig.set(json!({ "uploadDir": folder }));
    fs::remove_dir(&folder).unwrap();
    owner.post(&format!("/sources/{SOURCE}/restart"), json!({})).ok();
    wait_until("the extension", || rig.agent.invoke(TABS, json!({})).body["ok"] == true);
    rig.open("<input type=file>");
    assert!(rig.fails("page.upload", upload).1.contains("folder"));

    rig.set(json!({ "mode": "launch", "uploadDir": null }));
    rig.agent = rig.gateway.trusted_agent("later", &CAPABILITIES);
    assert_eq!(rig.open("<title>Works</title>")["title"], "Works");
}
