//! The extension, its native host and their installation.

use std::{
    fs,
    io::{Read, Write},
    os::unix::{
        fs::{FileTypeExt, PermissionsExt},
        net::{UnixListener, UnixStream},
    },
    path::Path,
    process::{Child, Command, Stdio},
};

use super::rig::{
    CAPABILITIES, Mode, Rig, SOURCE,
    chrome::{Access, OwnersChrome},
};
use crate::support::{
    Client, Gateway, Place, Setup, Signal, Value, ValueExt, json, wait_for, wait_until,
};

const MIB: usize = 1024 * 1024;

fn install(place: &Place, state_folder: &Path, flags: &[&str]) -> Value {
    let mut command = place.plexus(&["browser", "install-host", "--json"]);
    let output = command.args(flags).env("PLEXUS_HOME", state_folder).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["ok"], output.status.success());
    report
}

fn manifest_of(report: &Value) -> Value {
    serde_json::from_slice(&fs::read(report["manifests"][0].text()).unwrap()).unwrap()
}

/// The native host, started and heard as Chrome does it.
struct Host(Child);

impl Host {
    fn start(report: &Value) -> Self {
        let manifest = manifest_of(report);
        let mut command = Command::new(manifest["path"].text());
        command.arg(manifest["allowed_origins"][0].text()).env_clear();
        let mut host = Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        assert_eq!(host.next()["kind"], "closed");
        host
    }

    fn next(&mut self) -> Value {
        let (stdout, mut length) = (self.0.stdout.as_mut().unwrap(), [0; 4]);
        stdout.read_exact(&mut length).unwrap();
        serde_json::from_reader(stdout.take(u32::from_ne_bytes(length).into())).unwrap()
    }

    fn leave(mut self) {
        self.0.stdin = None;
        assert!(wait_for("the host to exit", || self.0.try_wait().unwrap()).success());
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn wait_until_connected(gateway: &Gateway) {
    gateway.owner().wait_for_health(SOURCE, |health| health["status"] == "ok");
}

fn wait_until_disconnected(gateway: &Gateway) {
    gateway.owner().wait_for_health(SOURCE, |health| {
        health["status"] != "ok" && health.to_string().contains("install-host")
    });
}

#[test]
fn installing_finds_the_profiles_and_can_be_repeated() {
    let place = Place::new();
    let state = place.path("state");
    let refusal = install(&place, &state, &[]);
    assert!(refusal["error"]["message"].text().contains("--user-data-dir"), "{refusal}");

    let profile = place.folder(match cfg!(target_os = "macos") {
        true => "home/Library/Application Support/Google/Chrome",
        false => "home/.config/google-chrome",
    });
    let report = install(&place, &state, &[]);
    let manifest = profile.join("NativeMessagingHosts/plexus.browser_control.json");
    assert_eq!(report["manifests"], json!([manifest]));
    assert_eq!(report["extensionDir"], json!(state.join("extension")));
    let origin = format!("chrome-extension://{}/", report["extensionId"].text());
    assert_eq!(manifest_of(&report)["allowed_origins"], json!([origin]));
    assert_eq!(fs::metadata(&state).unwrap().permissions().mode() & 0o777, 0o700);

    place.write("state/extension/main.js", "an older version");
    assert_eq!(install(&place, &state, &[]), report);
    assert!(place.read("state/extension/main.js").contains("connectNative"));

    let deep = place.path(&"x".repeat(110));
    let refusal = install(&place, &deep, &[]);
    assert!(refusal["error"]["message"].text().contains("shorter PLEXUS_HOME"), "{refusal}");
    assert!(!deep.exists());
}

#[test]
fn the_host_finds_a_state_folder_of_any_name_and_waits_for_its_socket() {
    let place = Place::new();
    let state = place.path("it's $(x) `y` \"z\"");
    let mut host = Host::start(&install(&place, &state, &["--user-data-dir", "profile"]));
    let listener = UnixListener::bind(state.join("browser.sock")).unwrap();
    listener.set_nonblocking(true).unwrap();
    let (mut launcher, _) = wait_for("the host to connect", || listener.accept().ok());
    launcher.write_all(b"\0{}\0").unwrap();
    assert_eq!(host.next(), json!({ "kind": "opened", "line": 1 }));
    assert_eq!(host.next(), json!({ "kind": "part", "text": "{}", "last": true }));
    host.leave();
}

#[test]
fn the_socket_is_private_and_serves_one_browser_at_a_time() {
    let mut gateway = Setup::default().variable("PLEXUS_BROWSER_CONTROL_MODE", "extension").start();
    wait_until_disconnected(&gateway);
    let socket = gateway.place.path("state/browser.sock");
    wait_until("the socket", || socket.exists());
    let state = gateway.place.path("state");
    let report = install(&gateway.place, &state, &["--user-data-dir", "profile"]);

    let mut first = Host::start(&report);
    assert_eq!(first.next()["kind"], "opened");
    wait_until_connected(&gateway);
    let found = fs::metadata(&socket).unwrap();
    assert!(found.file_type().is_socket());
    assert_eq!(found.permissions().mode() & 0o777, 0o600);
    let greeted = UnixStream::connect(&socket).unwrap().read(&mut [0]).unwrap();
    assert_eq!(greeted, 0, "a second browser is turned away");

    let mut second = Host::start(&report);
    first.leave();
    assert_eq!(second.next()["kind"], "opened");
    second.leave();
    wait_until_disconnected(&gateway);
    gateway.stop(Signal::SIGTERM);
    wait_until("the socket to be removed", || !socket.exists());
}

#[test]
fn a_restart_waits_for_the_launcher_that_has_the_socket() {
    let gateway = Setup::default().variable("PLEXUS_BROWSER_CONTROL_MODE", "extension").start();
    let (owner, old) = (gateway.owner(), gateway.owner().worker(SOURCE));
    old.freeze();
    owner.post(&format!("/sources/{SOURCE}/restart"), json!({})).ok();
    assert_ne!(owner.worker(SOURCE), old);
    assert!(old.is_gone());
}

#[test]
fn the_extension_comes_back_after_either_side_restarts() {
    let mut rig = Rig::start(Mode::Extension);
    let owners_tab = rig.ok("tabs.list", json!({}))["tabs"][0]["targetId"].take();
    let read_owners_tab = |rig: &Rig| rig.ok("page.read", json!({ "targetId": owners_tab }));
    assert_eq!(read_owners_tab(&rig)["title"], "Owner");

    rig.gateway.crash_and_restart();
    wait_until_connected(&rig.gateway);
    rig.agent = rig.gateway.trusted_agent("later", &CAPABILITIES);
    // Chrome refuses a second attachment, so this also shows that the first was given up.
    assert_eq!(read_owners_tab(&rig)["title"], "Owner");

    rig.kill_chrome();
    wait_until_disconnected(&rig.gateway);
    rig.start_chrome();
    assert_eq!(rig.open("<title>Again</title>")["title"], "Again");
}

#[test]
fn messages_far_over_chromes_limit_pass_both_ways() {
    let rig = Rig::start(Mode::Extension);
    let folder = rig.upload_folder();
    fs::write(folder.join("large.txt"), "a🍅\"\\\n".repeat(2 * MIB)).unwrap();
    rig.set(json!({ "uploadDir": folder }));
    wait_until_connected(&rig.gateway);

    rig.open("<input type=file><canvas width=700 height=7900></canvas>");
    rig.ok("page.upload", json!({ "selector": "input", "path": "large.txt" }));
    let text = "await document.querySelector('input').files[0].text()";
    assert_eq!(rig.eval(&format!(r#"{text} === 'a🍅"\\\n'.repeat({})"#, 2 * MIB)), true);

    // Five units a round, so that some part would end inside a surrogate pair.
    assert!(rig.eval("'a🍅🍅'.repeat(300000)") == "a🍅🍅".repeat(300_000));

    rig.eval(
        "const pen = document.querySelector('canvas').getContext('2d');
         const noise = pen.createImageData(700, 7900);
         noise.data.set(noise.data.map((_, at) => (at % 4 === 3 ? 255 : Math.random() * 256)));
         pen.putImageData(noise, 0, 0);",
    );
    let shot = rig.ok("page.screenshot", json!({ "fullPage": true }));
    assert!(shot["imageBase64"].text().len() > 20 * MIB);
}

#[test]
fn every_kind_of_popup_is_held_until_it_is_judged() {
    let rig = Rig::start(Mode::Extension);
    let request_for = |path: &str| rig.requests().into_iter().find(|request| request.path == path);
    let evil = rig.url("evil.test", "/");
    rig.redirect("/away", &evil);
    rig.serve("/done", "<title>Done</title>");
    rig.open(&format!(
        "<button id=open onclick=\"window.open('{evil}')\">x</button>
         <button id=bare onclick=\"window.open('{evil}', '', 'noopener,width=300')\">x</button>
         <button id=late onclick=\"window.open().location = '{evil}'\">x</button>
         <button id=blank onclick=\"frames[0].open('{evil}')\">x</button>
         <a id=link target=_blank href={evil}>x</a> <a id=hop target=_blank href=/away>x</a>
         <form method=post target=_blank action={evil}><button id=post>x</button></form>
         <form method=post target=_blank action=/done><button id=good name=a value=b>x</button></form>
         <iframe></iframe>"
    ));
    for id in ["open", "bare", "late", "blank", "link", "hop", "post", "good"] {
        rig.ok("page.click", json!({ "selector": format!("#{id}") }));
    }
    let posted = wait_for("the allowed popup", || request_for("/done"));
    assert_eq!((posted.method.as_str(), posted.body.as_str()), ("POST", "a=b"));
    wait_until("the redirecting popup", || request_for("/away").is_some());

    // A sandboxed page has no origin for the rule to name.
    let headers = ["Content-Type: text/html", "Content-Security-Policy: sandbox allow-popups"];
    rig.respond("/box", "200 OK", &headers, "<a target=_blank href=/away?box>x</a>");
    rig.ok("page.navigate", json!({ "url": rig.url("a.test", "/box") }));
    rig.ok("page.click", json!({ "selector": "a" }));
    wait_until("the sandboxed popup", || request_for("/away?box").is_some());

    rig.open("<p>Later</p>");
    let requests = rig.requests();
    assert_eq!(requests.iter().filter(|request| request.path == "/done").count(), 1);
    assert!(requests.iter().all(|request| request.host != "evil.test"), "{requests:?}");
}

#[test]
fn the_owner_can_open_any_site_while_a_tab_is_driven() {
    let mut rig = Rig::start(Mode::Extension);
    rig.kill_chrome();
    wait_until_disconnected(&rig.gateway);
    // The port plays the owner's hand.
    let extension = Some(rig.gateway.place.path("state/extension"));
    let access = Access { port: Some(0), extension };
    let mut chrome = OwnersChrome::start(&rig.gateway.place, &access, "about:blank");
    let owner = Client::new(format!("http://127.0.0.1:{}", chrome.debugging_port()));
    wait_until_connected(&rig.gateway);
    rig.open("<p>Driven</p>");

    rig.serve("/mine", "<title>Mine</title>");
    owner.send("PUT", &format!("/json/new?{}", rig.url("evil.test", "/mine")), "").ok();
    wait_until("the owner's tab to load", || {
        owner.get("/json/list").ok().as_array().unwrap().iter().any(|tab| tab["title"] == "Mine")
    });
    assert_eq!(rig.requests().iter().filter(|request| request.path == "/mine").count(), 1);
}
