//! A running `plexus serve`.

use std::{
    ffi::OsString,
    fs::{self, File},
    process::{Child, Command, ExitStatus},
    thread,
};

use super::{Agent, Client, Owner, Place, Process, Signal, Value, json, wait_for};

/// How a gateway is started, and started again.
#[derive(Default)]
pub struct Setup {
    variables: Vec<(String, OsString)>,
    without_landlock: bool,
    ulimits: Vec<String>,
    port: u16,
}

impl Setup {
    pub fn variable(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    /// Arguments of the shell's `ulimit`, such as `-n 128`. Workers inherit the limit.
    pub fn ulimit(mut self, arguments: &str) -> Self {
        self.ulimits.push(format!("ulimit {arguments} && "));
        self
    }

    /// For clients that must outlast a restart. Otherwise each start picks a free port.
    #[cfg(target_os = "linux")]
    pub fn port(self, port: u16) -> Self {
        Self { port, ..self }
    }

    /// The gateway and its workers see a kernel that was built without Landlock.
    #[cfg(target_os = "linux")]
    pub fn without_landlock(self) -> Self {
        Self { without_landlock: true, ..self }
    }

    /// Serves a new place's vault as `obsidian` and its workspace as `workspace`.
    pub fn start(self) -> Gateway {
        let place = Place::new();
        let (vault, workspace) = (place.path("vault"), place.path("workspace"));
        let flags =
            ["--vault", vault.to_str().unwrap(), "--workspace", workspace.to_str().unwrap()];
        self.start_in(place, &flags)
    }

    pub fn start_in(self, place: Place, flags: &[&str]) -> Gateway {
        let child = self.spawn(&place, flags);
        let mut gateway = Gateway { child, port: 0, setup: self, place };
        gateway.wait_for_port();
        gateway
    }

    fn spawn(&self, place: &Place, flags: &[&str]) -> Child {
        let log = File::options().create(true).append(true).open(place.path(LOG)).unwrap();
        let mut command = place.plexus(&["serve", "--port", &self.port.to_string()]);
        command.args(flags).envs(self.variables.clone());
        if !self.ulimits.is_empty() {
            command = after_shell(&self.ulimits.concat(), &command);
        }
        command.stdout(log.try_clone().unwrap()).stderr(log);
        if self.without_landlock {
            spawn_without_landlock(command)
        } else {
            command.spawn().unwrap()
        }
    }
}

const LOG: &str = "gateway.log";

pub struct Gateway {
    child: Child,
    setup: Setup,
    pub port: u16,
    pub place: Place,
}

impl Gateway {
    pub fn start() -> Self {
        Setup::default().start()
    }

    /// A client with no credential.
    pub fn anonymous(&self) -> Client {
        Client::new(self.url(""))
    }

    pub fn owner(&self) -> Owner {
        Owner::new(self, &self.owner_key())
    }

    pub fn owner_key(&self) -> String {
        self.place.read("state/connection-key").trim().to_owned()
    }

    /// An agent that is connected with this subset, enrolled, and in a session.
    #[track_caller]
    pub fn agent(&self, id: &str, capabilities: &[&str]) -> Agent {
        self.agent_from(json!({ "agentId": id, "capabilities": capabilities }))
    }

    /// [`Self::agent`], but even its writes need no approval.
    #[track_caller]
    pub fn trusted_agent(&self, id: &str, capabilities: &[&str]) -> Agent {
        self.agent_from(
            json!({ "agentId": id, "capabilities": capabilities, "standing": capabilities }),
        )
    }

    /// [`Self::agent`] from a whole connect request.
    #[track_caller]
    pub fn agent_from(&self, request: Value) -> Agent {
        let code = self.owner().post("/agents/connect", request).ok()["code"].take();
        let enrolled = self.anonymous().post("/agents/enroll", json!({ "code": code })).ok();
        Agent::begin(self, enrolled["pat"].as_str().unwrap())
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// Everything that the gateway has printed, over all its starts.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.place.path(LOG)).unwrap_or_default()).into_owned()
    }

    pub fn process(&self) -> Process {
        Process(self.child.id())
    }

    #[track_caller]
    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.process().signal(signal);
        wait_for("the gateway to exit", || self.child.try_wait().unwrap())
    }

    /// Starts a stopped gateway with no flags. Its port may change, so clients must be made anew.
    pub fn start_again(&mut self) {
        assert!(self.child.try_wait().unwrap().is_some(), "the gateway still runs");
        self.child = self.setup.spawn(&self.place, &[]);
        self.wait_for_port();
    }

    pub fn crash_and_restart(&mut self) {
        self.stop(Signal::SIGKILL);
        self.start_again();
    }

    fn wait_for_port(&mut self) {
        self.port = wait_for("runtime.json", || {
            assert_eq!(self.child.try_wait().unwrap(), None, "the gateway exited");
            let bytes = fs::read(self.place.path("state/runtime.json")).ok()?;
            let runtime: Value = serde_json::from_slice(&bytes).unwrap();
            let port = runtime["port"].as_u64().filter(|_| runtime["pid"] == self.child.id())?;
            u16::try_from(port).ok()
        });
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        // Workers follow their gateway, which the supervision tests show.
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            eprintln!("---- the gateway's log ----\n{}", self.log());
        }
    }
}

/// The shell becomes the command, so the process id is the same.
fn after_shell(prelude: &str, command: &Command) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!(r#"{prelude}exec "$@""#), "sh"]);
    shell.arg(command.get_program()).args(command.get_args());
    shell.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.current_dir(command.get_current_dir().unwrap()).stdin(std::process::Stdio::null());
    shell
}

/// A seccomp filter binds one thread and all that it starts, so the test's own threads stay free.
fn spawn_without_landlock(mut command: Command) -> Child {
    let spawn = move || {
        #[cfg(target_os = "linux")]
        {
            use nix::libc::{ENOSYS, SYS_landlock_create_ruleset};
            use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

            let rules = [(SYS_landlock_create_ruleset, vec![])].into();
            let missing = SeccompAction::Errno(ENOSYS.cast_unsigned());
            let arch = std::env::consts::ARCH.try_into().unwrap();
            let filter = SeccompFilter::new(rules, SeccompAction::Allow, missing, arch).unwrap();
            seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
        }
        command.spawn()
    };
    thread::spawn(spawn).join().unwrap().unwrap()
}
