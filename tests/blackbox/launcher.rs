//! The launcher, which runs osascript for a sandboxed worker. Notes stands for all the apps.

// A Mac ignores the stand-ins, and would reach the owner's own apps.
#![cfg(target_os = "linux")]

use std::{
    fs,
    io::Write,
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Child, Command},
    thread,
};

use plexus_protocol::{
    codec::{self, Json},
    failure::{Failure, Reason},
    frame::VERSION,
    launch::{FromLauncher, LAUNCHER_ARGUMENT, LauncherStart, ToLauncher},
    plan::HostEnv,
};

use crate::{
    confinement::ATTEMPTS,
    mac::{self, Provider, StandIn},
    support::*,
};

const APPLE_SOURCES: [(&str, &str); 6] = [
    ("apple-calendar", "Calendar"),
    ("apple-contacts", "Contacts"),
    ("apple-mail", "Mail"),
    (SOURCE, "Notes"),
    ("apple-photos", "Photos"),
    ("apple-reminders", "Reminders"),
];
const SOURCE: &str = "apple-notes";
const FOLDERS: &str = "apple-notes.folders.list";
const CREATE: &str = "apple-notes.notes.create";
const MAILBOXES: &str = "apple-mail.mailboxes.list";

fn agent(gateway: &Gateway) -> Agent {
    gateway.trusted_agent("a", &[FOLDERS, CREATE, MAILBOXES])
}

fn notes(gateway: &Gateway) -> StandIn<'_> {
    StandIn::of(gateway, "notes")
}

fn folders(agent: &Agent) -> Reply {
    agent.invoke(FOLDERS, json!({}))
}

fn create(agent: &Agent, title: &str) -> Reply {
    agent.invoke(CREATE, json!({ "title": title }))
}

fn parent(child: Process) -> Process {
    let status = fs::read_to_string(format!("/proc/{}/status", child.0)).unwrap();
    Process(status.lines().find_map(|line| line.strip_prefix("PPid:\t")).unwrap().parse().unwrap())
}

#[test]
fn a_hung_osascript_is_killed_and_the_next_call_works() {
    let gateway = Provider::Real.start_with(&[("PLEXUS_APPLE_TIMEOUT", "5")]);
    let agent = agent(&gateway);
    notes(&gateway).set("hang", true);
    let error = folders(&agent).failed("timeout");
    error["message"].assert_mentions("consent is needed again after an upgrade");
    let runs = mac::runs(&gateway, "osascript");
    assert_eq!(runs.len(), 1);
    assert!(Process(runs[0]["pid"].as_u64().unwrap().try_into().unwrap()).is_gone());

    notes(&gateway).set("hang", false);
    folders(&agent).output();
    assert_eq!(gateway.owner().health(SOURCE)["worker"]["restarts"], 0);
}

#[test]
fn a_killed_launcher_replaces_only_its_worker() {
    let gateway = Provider::Real.start();
    let (owner, agent) = (gateway.owner(), agent(&gateway));
    notes(&gateway).set("hangAfterWrite", true);
    let call = agent.begin_invoke(&gateway, CREATE, json!({ "title": "Once" }));
    let osascript = mac::hung_osascript(&gateway);
    agent.invoke(MAILBOXES, json!({})).output();
    let (victim, bystander) = (owner.worker(SOURCE), owner.worker("apple-mail"));

    parent(osascript).signal(Signal::SIGKILL);
    agent.invoke(MAILBOXES, json!({})).output();
    call.reply().failed("outcome_unknown");
    osascript.wait_until_gone();
    victim.wait_until_gone();
    folders(&agent).output();
    assert_ne!(owner.worker(SOURCE), victim);
    assert_eq!(owner.worker("apple-mail"), bystander);
    assert_eq!(mac::writes(&gateway), 1);
}

#[test]
fn nothing_survives_the_gateway_even_a_hung_osascript() {
    let mut gateway = Provider::Real.start();
    notes(&gateway).set("hang", true);
    let _call = agent(&gateway).begin_invoke(&gateway, FOLDERS, json!({}));
    let osascript = mac::hung_osascript(&gateway);
    let family = [osascript, parent(osascript), gateway.owner().worker(SOURCE)];
    gateway.stop(Signal::SIGKILL);
    family.into_iter().for_each(Process::wait_until_gone);
}

#[test]
fn health_starts_no_program() {
    let gateway = Provider::Real.start();
    for (source, _) in APPLE_SOURCES {
        let health = gateway.owner().health(source);
        assert_eq!((health["status"].text(), health["worker"]["state"].text()), ("ok", "idle"));
        assert!(health["detail"].is_null(), "{health}");
    }
    assert!(!gateway.place.has("home/stand-ins"));
    folders(&agent(&gateway)).output();
    gateway.owner().health(SOURCE);
    assert_eq!(mac::runs(&gateway, "osascript").len(), 1);
}

#[test]
fn health_says_when_a_provider_is_fake() {
    let gateway = Provider::Fake.start();
    for (source, _) in APPLE_SOURCES {
        let health = gateway.owner().health(source);
        assert_eq!(health["status"], "ok");
        health["detail"].assert_mentions("fake");
    }
}

#[test]
fn on_plain_linux_the_apple_sources_are_listed_and_say_that_they_need_macos() {
    let gateway = Gateway::start();
    for (source, app) in APPLE_SOURCES {
        let health = gateway.owner().health(source);
        assert_eq!(health["status"], "unavailable");
        health["detail"].assert_mentions(&format!("{app} needs macOS"));
        assert!(!health["capabilities"].items().is_empty());
    }
    let agent = agent(&gateway);
    agent.entries().find("id", FOLDERS);
    let error = &folders(&agent).body["error"];
    assert_eq!(error["code"], "source_unavailable");
    error["message"].assert_mentions("Notes needs macOS");
}

#[test]
fn the_workers_are_confined_and_their_scripts_are_not() {
    let gateway = Provider::Real.start();
    for (source, _) in APPLE_SOURCES {
        let report = gateway.owner().post(&format!("/sources/{source}/check"), json!({})).ok();
        assert_eq!(report["attempts"].column("name"), ATTEMPTS);
        assert!(report["attempts"].items().iter().all(|it| it["blocked"] == true), "{report}");
        assert_eq!(report["confinement"], "landlock+seccomp");
    }
    // The stand-in answers a sandboxed sender with -10004.
    agent(&gateway).invoke(FOLDERS, json!({})).output();
}

#[test]
fn the_stand_in_does_refuse_a_sandboxed_sender() {
    let place = Place::new();
    let mut command = Command::new("osascript");
    command.args(["-l", "JavaScript", "-e", "Application('Notes').folders.length"]);
    command.env("PATH", mac::stand_in_path()).env("HOME", place.path("home"));
    assert!(command.output().unwrap().status.success());

    // A filter binds only the thread that applies it, and what that thread starts.
    let confined = thread::spawn(move || {
        use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
        let rules = [(nix::libc::SYS_ptrace, vec![])].into();
        let arch = std::env::consts::ARCH.try_into().unwrap();
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Trap, arch);
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        command.output().unwrap()
    });
    let stderr = String::from_utf8(confined.join().unwrap().stderr).unwrap();
    assert!(stderr.ends_with("(-10004)\n"), "{stderr}");
}

#[test]
fn an_agents_text_travels_as_ascii_on_standard_input_alone() {
    let gateway = Provider::Real.start();
    let agent = agent(&gateway);
    for title in ["plain", "-e \"); marker('味噌 🍅\\"] {
        assert_eq!(create(&agent, title).output()["title"], title);
    }
    let mut runs = mac::runs(&gateway, "osascript");
    runs.retain(|run| run["writes"] == 1);
    let [plain, hostile] = runs.as_slice() else { panic!("{runs:?}") };
    assert_eq!(plain["argv"], hostile["argv"]);
    assert!(hostile["stdin"].text().is_ascii());
    hostile["stdin"].assert_mentions("marker");
}

#[test]
fn an_app_gets_one_call_at_a_time() {
    let gateway = Provider::Real.start();
    let agent = agent(&gateway);
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| folders(&agent).output());
        }
    });
    // Runs that overlapped would have mixed their lines.
    let log = gateway.place.read("home/stand-ins/log.jsonl");
    let pid = |line| serde_json::from_str::<Value>(line).unwrap()["pid"].take();
    let mut pids: Vec<Value> = log.lines().map(pid).collect();
    pids.dedup();
    assert_eq!(pids.len(), 6, "{pids:?}");
}

#[test]
fn a_closed_app_is_opened_in_the_background_before_a_read_or_a_write() {
    let gateway = Provider::Real.start();
    let agent = agent(&gateway);
    notes(&gateway).set("closed", true);
    folders(&agent).output();
    notes(&gateway).set("closed", true);
    create(&agent, "Once").output();
    assert_eq!(mac::writes(&gateway), 1);
    let opened: Vec<_> =
        mac::runs(&gateway, "open").iter().map(|run| run["argv"].clone()).collect();
    assert_eq!(opened, vec![json!(["-g", "-j", "-b", "com.apple.Notes"]); 2]);

    notes(&gateway).set("closed", true).set("wontOpen", true);
    let error = &create(&agent, "Never").body["error"];
    assert_eq!(error["code"], "source_unavailable");
    error["message"].assert_mentions("did not open");
}

#[test]
fn when_the_app_goes_away_a_read_is_retried_once_and_a_write_never() {
    let gateway = Provider::Real.start();
    let agent = agent(&gateway);
    notes(&gateway).set("quitting", true);
    folders(&agent).output();

    notes(&gateway).set("error", -609);
    let refused = || assert_eq!(folders(&agent).body["error"]["code"], "source_unavailable");
    assert_eq!(mac::events_during(&gateway, refused), 2);

    notes(&gateway).set("error", false).set("errorAfterWrite", -609);
    create(&agent, "Once").failed("outcome_unknown");
    assert_eq!(mac::writes(&gateway), 1);
}

#[test]
fn a_refusal_in_any_language_names_the_pane_and_quotes_nothing() {
    let gateway = Provider::Real.start();
    let agent = agent(&gateway);
    for on_stderr_alone in [false, true] {
        notes(&gateway).set("deny", true).set("bareErrors", on_stderr_alone);
        let error = folders(&agent).failed("permission_denied");
        error["message"].assert_mentions("Privacy & Security > Automation and turn on Notes");
        assert!(!error.to_string().contains("Berechtigung"), "{error}");
    }
    let notes_row = || {
        let status = command::run(&gateway.place, &["status"]).ok();
        status.lines().find(|line| line.starts_with("apple-notes ")).unwrap().to_owned()
    };
    gateway.owner().post("/sources/apple-notes/restart", json!({})).ok();
    command::assert_has(&notes_row(), "unavailable");
    notes(&gateway).set("deny", false);
    command::run(&gateway.place, &["doctor", "apple-notes"]).ok();
    command::assert_has(&notes_row(), " ok ");
}

#[test]
fn an_osascript_that_dies_is_a_fault_for_a_read_and_unknown_for_a_write() {
    let gateway = Provider::Real.start();
    let agent = agent(&gateway);
    notes(&gateway).set("crash", true);
    folders(&agent).failed("upstream");
    create(&agent, "Perhaps").failed("outcome_unknown");
}

#[test]
fn an_edit_between_two_columns_does_not_mix_up_the_rows() {
    let gateway = Provider::Real.start();
    let agent = agent(&gateway);
    let steady = folders(&agent).output()["folders"].take();
    // The count and the ids come first, and then the names.
    notes(&gateway).set("reorderAfter", 2);
    let edited = folders(&agent).output()["folders"].take();
    assert!(steady.items().len() > 1);
    for folder in steady.items() {
        assert_eq!(edited.find("id", folder["id"].text()), folder);
    }
}

#[test]
fn half_an_emoji_does_not_spoil_the_answer() {
    let gateway = Provider::Real.start();
    let data = r#"{"store": "S", "folders": [{"name": "🍅 \ud83c", "account": "A", "notes": []}]}"#;
    gateway.place.write("home/stand-ins/notes.data.json", data);
    assert_eq!(folders(&agent(&gateway)).output()["folders"].column("name"), ["🍅 \u{fffd}"]);
}

/// `plexus __launcher`, driven with frames as its gateway and its worker would drive it.
struct Launcher {
    child: Child,
    gateway: UnixStream,
    worker: UnixStream,
}

impl Launcher {
    fn spawn(place: &Place) -> Self {
        let home = place.path("home").display().to_string();
        let variables = [("PATH".into(), mac::stand_in_path()), ("HOME".into(), home)].into();
        let kind = plexus_sources::kinds().into_iter().find(|kind| kind.name == SOURCE).unwrap();
        let plan = (kind.plan)(&Default::default(), &HostEnv { variables, ..HostEnv::default() });
        let settings = Json::from(&plan.launcher.unwrap());
        let start = LauncherStart {
            kind: SOURCE.into(),
            settings,
            scratch: place.path("tmp"),
            exclusions: Default::default(),
        };

        let (mut gateway, stdin) = UnixStream::pair().unwrap();
        let (worker, stdout) = UnixStream::pair().unwrap();
        worker.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut command = place.plexus(&[LAUNCHER_ARGUMENT, SOURCE]);
        command.stdin(OwnedFd::from(stdin)).stdout(OwnedFd::from(stdout)).process_group(0);
        gateway.write_all(&codec::encode(&VERSION).unwrap()).unwrap();
        gateway.write_all(&codec::encode(&start).unwrap()).unwrap();
        Self { child: command.spawn().unwrap(), gateway, worker }
    }

    fn send(&mut self, message: &ToLauncher) {
        self.worker.write_all(&codec::encode(message).unwrap()).unwrap();
    }

    fn begin(&mut self, id: u64, operation: &str, data: &Value) {
        self.send(&ToLauncher::Perform { id, operation: operation.into(), data: data.into() });
    }

    #[track_caller]
    fn answer(&mut self, id: u64) -> Result<Json, Failure> {
        let answer: FromLauncher = codec::read_blocking(&mut self.worker).unwrap().unwrap();
        assert_eq!(answer.id, id);
        answer.result
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        // It then ends its whole group.
        let _ = self.gateway.shutdown(std::net::Shutdown::Both);
        let _ = self.child.wait();
    }
}

#[test]
fn the_launcher_refuses_an_operation_that_is_not_its_sources() {
    let place = Place::new();
    let mut launcher = Launcher::spawn(&place);
    for operation in ["", "delete", "is-open", "read.js", "function main() {}"] {
        launcher.begin(1, operation, &json!({}));
        assert_eq!(launcher.answer(1).unwrap_err().message, "The launcher has no such operation.");
    }
    assert!(!place.has("home/stand-ins"));
    launcher.begin(1, "read", &json!({ "want": "folders" }));
    launcher.answer(1).unwrap();
}

#[test]
fn a_cancelled_write_is_unknown_only_once_it_has_started() {
    let place = Place::new();
    place.write("home/stand-ins/notes.json", json!({ "hangAfterWrite": true }).to_string());
    let mut launcher = Launcher::spawn(&place);
    let draft = json!({ "title": "Once", "body": "" });
    launcher.begin(1, "create", &draft);
    wait_until("the write", || place.has("home/stand-ins/notes.data.json"));
    launcher.begin(2, "create", &draft);
    for (id, reason) in [(2, Reason::Cancelled), (1, Reason::OutcomeUnknown)] {
        launcher.send(&ToLauncher::Cancel { id });
        assert_eq!(launcher.answer(id).unwrap_err().reason, reason);
    }
}
