//! The set-up that connecting prints, pasted as it is.

mod clients;
mod large_results;

use std::{os::unix::fs::symlink, path::PathBuf, process::Command};

use crate::support::{
    Gateway, Place, READ, Setup, Value, ValueExt,
    command::{Ended, Job},
    json,
};

/// A folder's name with all that a shell, TOML or JSON could trip over.
const AWKWARD: &str = r#"Ada's "tools" $HOME `id` \n a=b; ü #*"#;

/// What `plexus agent connect` printed.
struct Printed(String);

impl Printed {
    /// From a terminal in which the binary and the credentials lie in awkward folders.
    fn connect(place: &Place, agent: &str, capabilities: &[&str]) -> Self {
        let mut command = place.plexus(&["agent", "connect", "--", agent]);
        command.args(capabilities).env("PLEXUS_COMMAND", link(place));
        command.env("PLEXUS_AGENT_HOME", place.path(AWKWARD).join("agents"));
        Self(Job::start(&mut command).end().ok())
    }

    /// The line that follows a caption.
    #[track_caller]
    fn under(&self, caption: &str) -> &str {
        self.0.lines().skip_while(|line| !line.contains(caption)).nth(1).unwrap()
    }

    #[track_caller]
    fn enroll(&self, place: &Place) {
        shell(place, self.under("run this line")).ok();
    }

    fn json(&self) -> &str {
        self.under("JSON config")
    }
}

fn link(place: &Place) -> PathBuf {
    let link = place.folder(AWKWARD).join("plexus");
    if !link.exists() {
        symlink(env!("CARGO_BIN_EXE_plexus"), &link).unwrap();
    }
    link
}

/// A shell in the place's empty home, which has no `PLEXUS_*` variable and no `plexus` on its path.
fn terminal(place: &Place, line: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line]).current_dir(place.path("home")).stdin(std::process::Stdio::null());
    shell.env_clear().env("HOME", place.path("home")).env("TMPDIR", place.path("tmp"));
    shell.env("PATH", format!("{}:/usr/bin:/bin", place.path("bin").display()));
    shell
}

#[track_caller]
fn shell(place: &Place, line: &str) -> Ended {
    Job::start(&mut terminal(place, line)).end()
}

#[test]
fn only_the_enrollment_line_holds_a_secret_and_the_rest_finds_its_credential() {
    let Gateway { place, .. } = &Gateway::start();
    let printed = Printed::connect(place, "-odd.id", &[READ]);
    printed.enroll(place);
    assert_eq!(printed.0.matches("plx_").count(), 1, "{}", printed.0);

    let config: Value = serde_json::from_str(printed.json()).unwrap();
    let server = &config["mcpServers"]["plexus"];
    assert_eq!(server["args"], json!(["mcp"]));
    let variables = server["env"].as_object().unwrap().iter().map(|(name, v)| (name, v.text()));
    let mut list = Command::new(server["command"].text());
    assert!(Job::start(list.arg("list").env_clear().envs(variables)).end().ok().contains(READ));
}

#[test]
fn the_reply_names_the_link_on_the_path_and_agrees_with_the_command_line() {
    let place = Place::new();
    let (link, path) = (link(&place), place.path(AWKWARD));
    let gateway = Setup::default().variable("PATH", &path).start_in(place, &[]);
    let request = json!({ "agentId": "ada", "capabilities": [READ] });
    let mut replied = gateway.owner().post("/agents/connect", request).ok();
    assert_eq!(replied["setup"]["json"]["mcpServers"]["plexus"]["command"], json!(link));
    let line = format!(" plexus enroll {} --gateway {}", replied["code"].text(), gateway.url(""));
    assert!(replied["setup"]["enroll"].text().ends_with(&line), "{replied}");

    let mut command = gateway.place.plexus(&["agent", "connect", "ada", READ, "--json"]);
    let mut printed = Job::start(command.env("PATH", path)).end().json(0);
    assert_eq!(printed["setup"]["enroll"].take(), printed["command"]);
    replied["setup"]["enroll"].take();
    assert_eq!(printed["setup"], replied["setup"]);
}
