//! `plexus service`, against stand-ins for launchctl and systemctl that really run the gateway.

mod signing;

use std::{
    fs,
    io::Write,
    net::TcpListener,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use nix::{sys::signal::kill, unistd::Pid};

use crate::support::{
    Place, Process, Setup, Signal, Value,
    command::{Ended, Job, assert_has, paste, run},
    in_repository, json,
};

const HOSTILE: &str = r#"it's "50%h" ${HOME} $$ <a> &amp; \n 語"#;

#[derive(Clone, Copy)]
struct Manager {
    name: &'static str,
    tool: &'static str,
    file: &'static str,
}

const LAUNCHD: Manager = Manager {
    name: "launchd",
    tool: "launchctl",
    file: "home/Library/LaunchAgents/local.plexus.gateway.plist",
};
const SYSTEMD: Manager = Manager {
    name: "systemd",
    tool: "systemctl",
    file: "home/.config/systemd/user/plexus.service",
};

/// A user whose `PATH` holds only stand-ins and Node, so that no real manager can be reached.
struct User<'a> {
    place: &'a Place,
    manager: Manager,
}

impl<'a> User<'a> {
    fn new(place: &'a Place, manager: Manager) -> Self {
        let tools = place.folder("tools");
        let stand_ins = in_repository("fixtures/stand-ins/bin");
        let node = Command::new("node").args(["-p", "process.execPath"]).output();
        let node = String::from_utf8(node.expect("the tests need Node").stdout).unwrap();
        symlink(node.trim(), tools.join("node")).unwrap();
        for tool in [manager.tool, "codesign", "security"] {
            symlink(stand_ins.join(tool), tools.join(tool)).unwrap();
        }
        Self { place, manager }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.place.plexus(arguments);
        command.args(["--manager", self.manager.name]);
        command.env("PATH", self.place.path("tools")).env("PLEXUS_PORT", "0");
        command
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> Ended {
        Job::start(&mut self.command(arguments)).end()
    }

    #[track_caller]
    fn install(&self) -> Process {
        gateway_of(&self.run(&["service", "install", "--json"]).json(0))
    }

    #[track_caller]
    fn state(&self, code: i32) -> Value {
        self.run(&["service", "status", "--json"]).json(code)["state"].take()
    }

    fn memory(&self) -> PathBuf {
        self.place.path(&format!("home/{}.json", self.manager.tool))
    }

    fn steer(&self, state: Value) {
        fs::write(self.memory(), state.to_string()).unwrap();
    }
}

impl Drop for User<'_> {
    fn drop(&mut self) {
        let memory = fs::read(self.memory()).unwrap_or_default();
        let memory: Value = serde_json::from_slice(&memory).unwrap_or_default();
        let pid = memory["pid"].as_u64().and_then(|pid| u32::try_from(pid).ok());
        if let Some(pid) = pid.filter(|pid| *pid != 0 && !Process(*pid).is_gone()) {
            let _ = kill(Pid::from_raw(pid.cast_signed()), Signal::SIGKILL);
        }
    }
}

fn under_each_manager(test: impl Fn(&User)) {
    for manager in [LAUNCHD, SYSTEMD] {
        println!("under {}", manager.name);
        test(&User::new(&Place::new(), manager));
    }
}

fn gateway_of(report: &Value) -> Process {
    Process(report["gateway"]["pid"].as_u64().unwrap().try_into().unwrap())
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_service_is_installed_serves_and_is_removed_with_its_state_kept() {
    under_each_manager(|user| {
        let place = user.place;
        assert_eq!(user.state(69), "not_installed");
        let gateway = user.install();
        assert_eq!(run(place, &["status", "--json"]).json(0)["pid"], gateway.0);
        assert_eq!(user.state(0), "running");
        assert_has(&user.run(&["doctor", "workspace"]).stdout, "): running");
        assert_eq!(mode(&place.path(user.manager.file)), 0o644);
        let at_login = "home/.config/systemd/user/default.target.wants/plexus.service";
        assert_eq!(place.has(at_login), user.manager.name == "systemd");

        assert_has(&user.run(&["service", "uninstall"]).ok(), "Stopped the service");
        assert!(gateway.is_gone() && !place.has(user.manager.file) && !place.has(at_login));
        assert!(place.has("state/connection-key"));
        assert_has(&user.run(&["service", "uninstall"]).ok(), "not installed");
        user.run(&["service", "status"]).fails(69, "service install");
    });
}

#[test]
fn one_install_replaces_a_running_service_however_slowly_it_unloads() {
    under_each_manager(|user| {
        let first = user.install();
        let mut again = user.command(&["service", "install", "--json"]);
        again.env("PLEXUS_WORKSPACE_DIR", user.place.path("workspace"));
        let second = gateway_of(&Job::start(&mut again).end().json(0));
        assert!(first.is_gone() && !second.is_gone());
        user.run(&["doctor", "workspace"]).ok();
    });
}

#[test]
fn a_service_that_died_or_lost_its_file_is_still_managed() {
    under_each_manager(|user| {
        let gateway = user.install();
        gateway.signal(Signal::SIGKILL);
        gateway.wait_until_gone();
        assert_ne!(user.state(69), "not_installed");
        let gateway = user.install();
        fs::remove_file(user.place.path(user.manager.file)).unwrap();
        user.run(&["service", "uninstall"]).ok();
        assert!(gateway.is_gone());
    });
}

#[test]
fn paths_and_variables_stay_text() {
    under_each_manager(|user| {
        let folder = user.place.folder(HOSTILE);
        let (binary, state) = (folder.join("plexus"), folder.join("state"));
        // Another process writes the copy, since a file that this one has open cannot be run.
        let copied = Command::new("cp").arg(env!("CARGO_BIN_EXE_plexus")).arg(&binary).status();
        assert!(copied.unwrap().success());
        let path = format!("{}:{}", user.place.path("tools").display(), folder.display());
        let usual = user.command(&["service", "install", "--json"]);
        let mut install = Command::new(&binary);
        install.args(usual.get_args()).env_clear();
        install.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
        install.env("PLEXUS_HOME", &state).env("PATH", &path);
        let gateway = gateway_of(&Job::start(&mut install).end().json(0));

        assert_has(&fs::read_to_string(state.join("service.log")).unwrap(), "Plexus runs at");
        if cfg!(target_os = "linux") {
            let process = PathBuf::from(format!("/proc/{}", gateway.0));
            assert_eq!(fs::read_link(process.join("exe")).unwrap(), binary);
            let variables = fs::read_to_string(process.join("environ")).unwrap();
            assert!(variables.split('\0').any(|pair| pair == format!("PATH={path}")));
        }
    });
}

#[test]
fn the_definition_and_the_private_log_hold_no_secret() {
    under_each_manager(|user| {
        let place = user.place;
        let log = place.write("state/service.log", "plexus: an old failure\n");
        let mut install = user.command(&["service", "install", "--json"]);
        install.env("PLEXUS_LOG", "trace").env("PLEXUS_FAKE_APPLE", "1");
        install.env("SSL_CERT_FILE", place.path("company.pem"));
        for name in ["PLEXUS_PAT", "PLEXUS_OTHER_KEY", "API_TOKEN"] {
            install.env(name, "made-up-secret");
        }
        let report = Job::start(&mut install).end().json(0);
        let expected = [
            "PATH",
            "PLEXUS_FAKE_APPLE",
            "PLEXUS_HOME",
            "PLEXUS_LOG",
            "PLEXUS_NOTIFY",
            "PLEXUS_OWNER_LOCK",
            "PLEXUS_PORT",
            "SSL_CERT_FILE",
        ];
        assert_eq!(report["recorded"], json!(expected));
        let code = run(place, &["agent", "connect", "bot", "workspace.*", "--json"]).json(0);
        let code = code["code"].as_str().unwrap();
        run(place, &["enroll", code, "--gateway", report["gateway"]["url"].as_str().unwrap()]).ok();
        user.run(&["service", "status"]).ok();

        assert_eq!((mode(&log), mode(&place.path("state"))), (0o600, 0o700));
        let written = place.read(user.manager.file) + &place.read("state/service.log");
        assert_has(&written, "Plexus runs at");
        for secret in ["made-up-secret", code, place.read("state/connection-key").trim(), "plx_"] {
            assert!(!written.contains(secret), "{secret}: {written}");
        }
    });
}

#[test]
fn a_full_log_is_moved_aside_and_a_private_new_one_begins() {
    under_each_manager(|user| {
        let old = "an old line\n".repeat((8 << 20) / 12 + 1);
        let log = user.place.write("state/service.log", &old);
        user.place.write("state/service.log.1", "an older line\n");
        let taken = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = taken.local_addr().unwrap().port().to_string();
        user.run(&["service", "install", "--port", &port]).fails(1, &port);
        assert!(user.place.read("state/service.log.1") == old);

        let mut install = user.command(&["service", "install"]);
        Job::start(install.env("PLEXUS_FAKE_APPLE", "1")).end().ok();
        let mut running = fs::File::options().append(true).open(&log).unwrap();
        running.write_all(old.as_bytes()).unwrap();
        user.run(&["doctor", "apple-contacts"]).ok();

        let before = user.place.read("state/service.log.1");
        assert!(before.contains("Plexus runs at") && before.contains(&old));
        let new = user.place.read("state/service.log");
        assert_has(&new, "worker started");
        assert!(!new.contains("an old"));
        assert_eq!([mode(&log), mode(&log.with_added_extension("1"))], [0o600; 2]);
    });
}

#[test]
fn a_gateway_that_cannot_start_moves_a_full_log_aside_too() {
    let place = Place::new();
    let old = "an old line\n".repeat((8 << 20) / 12 + 1);
    let log = place.write("state/service.log", &old);
    fs::set_permissions(place.path("state"), fs::Permissions::from_mode(0o700)).unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();

    let mut serve = place.plexus(&["serve", "--port", &port]);
    let ended = Job::start_logged(serve.env("PLEXUS_LOG", "off"), &log).end();

    assert_eq!(ended.code, Some(1));
    assert!(place.read("state/service.log.1") == old);
    assert_has(&place.read("state/service.log"), &port);
}

#[test]
fn a_gateway_that_was_started_by_hand_is_named_and_left_alone() {
    for manager in [LAUNCHD, SYSTEMD] {
        let gateway = Setup::default().start();
        let user = User::new(&gateway.place, manager);
        user.run(&["service", "install"]).fails(1, &format!("`kill {}`", gateway.process().0));
        user.run(&["service", "status"]).fails(69, "started by hand");
        user.run(&["service", "uninstall"]).ok();
        assert!(!gateway.place.has(manager.file) && !gateway.process().is_gone());
    }
}

#[test]
fn a_gateway_that_cannot_start_gives_its_reason() {
    under_each_manager(|user| {
        let taken = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = taken.local_addr().unwrap().port().to_string();
        let cause = format!("cannot listen on loopback port {port}");
        user.run(&["service", "install", "--port", &port]).fails(1, &cause);
        user.install();
    });
}

#[test]
fn a_bad_variable_is_refused_before_anything_is_written() {
    under_each_manager(|user| {
        let injected = format!("{}:/a\nExecStart=/b", user.place.path("tools").display());
        for (name, value) in
            [("PATH", &*injected), ("PLEXUS_LOG", "loud"), ("PLEXUS_FAKE_APPLE", "yes")]
        {
            Job::start(user.command(&["service", "install"]).env(name, value))
                .end()
                .fails(64, name);
        }
        assert!(!user.place.has(user.manager.file) && !user.place.has("state"));
    });
}

#[test]
fn a_missing_session_or_tool_is_explained() {
    for (manager, remedy) in [(LAUNCHD, "logged in at the Mac's screen"), (SYSTEMD, "user session")]
    {
        let place = Place::new();
        let user = User::new(&place, manager);
        user.steer(json!({"session": false}));
        user.run(&["service", "install"]).fails(1, remedy);
        fs::remove_file(place.path("tools").join(manager.tool)).unwrap();
        user.run(&["service", "install"]).fails(1, "run `plexus serve` yourself");
    }
}

#[test]
fn a_launchd_agent_may_download_icloud_files() {
    let place = Place::new();
    let user = User::new(&place, LAUNCHD);
    user.install();
    assert_has(&place.read(LAUNCHD.file), "<key>MaterializeDatalessFiles</key>\n\t<true/>");
}

#[test]
fn a_launchd_agent_that_was_disabled_is_enabled_again() {
    let place = Place::new();
    let user = User::new(&place, LAUNCHD);
    user.steer(json!({"disabled": true}));
    user.install();
}

#[test]
fn the_manuals_path_from_install_to_a_first_call_works() {
    let place = Place::new();
    let user = User::new(&place, LAUNCHD);
    place.write("home/Documents/MyVault/Garden.md", "Plant the tomatoes in May.\n");
    let manual = fs::read_to_string(in_repository("docs/macos.md")).unwrap();
    let block = manual.split("```").nth(1).unwrap();
    let mut printed = String::new();
    for line in block.lines().filter_map(|line| line.strip_prefix("plexus ")) {
        let enroll = printed.lines().find(|line| line.contains(" enroll "));
        printed = if line.starts_with("service install") {
            user.run(&["service", "install"]).ok()
        } else if line.starts_with("enroll") {
            paste(&place, enroll.unwrap()).ok()
        } else {
            let (state, binary) = (place.path("state"), env!("CARGO_BIN_EXE_plexus"));
            paste(&place, &format!("PLEXUS_HOME='{}' '{binary}' {line}", state.display())).ok()
        };
    }
    assert_has(&printed, "Plant the tomatoes in May.");
}
