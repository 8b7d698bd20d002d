//! The command line, as an owner and an agent type it.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, Write},
    net::TcpListener,
    os::unix::fs::{FileExt, PermissionsExt},
    path::Path,
    process::{Child, Command},
    thread,
};

use crate::support::{
    Gateway, Place, Process, READ, Setup, Signal, VAULT_READ, VAULT_SEARCH, Value, ValueExt, WRITE,
    file, json, wait_for, wait_until,
};

/// A command whose output gathers in files, so that it can be read while the command runs.
pub struct Job {
    child: Child,
    stdout: File,
    stderr: File,
}

#[derive(Debug)]
pub struct Ended {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Job {
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) = (tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap());
        command.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn wait_to_say(&mut self, words: &str) -> String {
        wait_for(words, || {
            let said = contents(&self.stdout) + &contents(&self.stderr);
            assert!(said.contains(words) || self.child.try_wait().unwrap().is_none(), "{said}");
            said.contains(words).then_some(said)
        })
    }

    #[track_caller]
    pub fn end(mut self) -> Ended {
        let code = wait_for("the command to end", || self.child.try_wait().unwrap()).code();
        Ended { code, stdout: contents(&self.stdout), stderr: contents(&self.stderr) }
    }

    #[track_caller]
    pub fn stop(self, signal: Signal) -> Ended {
        Process(self.child.id()).signal(signal);
        self.end()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ended {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self, code: i32) -> Value {
        assert_eq!(self.code, Some(code), "{self:#?}");
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn fails(self, code: i32, words: &str) {
        assert!(self.code == Some(code) && self.stderr.contains(words), "{words}: {self:#?}");
    }
}

fn contents(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().unwrap().len().try_into().unwrap()];
    file.read_exact_at(&mut bytes, 0).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

#[track_caller]
pub fn run(place: &Place, arguments: &[&str]) -> Ended {
    Job::start(&mut place.plexus(arguments)).end()
}

/// Runs a line that was printed for pasting, with no `plexus` on the path.
#[track_caller]
fn paste(place: &Place, line: &str) -> Ended {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line]).env_clear().env("PATH", "/usr/bin:/bin");
    Job::start(shell.env("HOME", place.path("home")).env("PLEXUS_AGENT_HOME", place.path("agent")))
        .end()
}

#[track_caller]
pub fn connect(place: &Place, arguments: &[&str]) {
    let printed = run(place, &[&["agent", "connect"], arguments].concat()).ok();
    paste(place, printed.lines().find(|line| line.contains(" enroll ")).unwrap()).ok();
}

fn with_agent() -> Gateway {
    let gateway = Gateway::start();
    connect(&gateway.place, &["bot", "obsidian.*", "workspace.*"]);
    gateway
}

/// A write that waits for the owner, and the id of its request.
fn waiting_write(gateway: &Gateway, arguments: &[&str]) -> (Job, String) {
    let mut job = Job::start(gateway.place.plexus(&[WRITE]).args(arguments));
    job.wait_to_say("Waiting for the owner");
    (job, gateway.owner().pending()[0]["pendingId"].text().to_owned())
}

#[track_caller]
pub fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in:\n{text}");
}

#[test]
fn an_agent_lists_searches_and_reads_without_the_state_folder() {
    let Gateway { place, .. } = &with_agent();
    let content = "\x1b[31mThe year 2023\r\n\u{202e}no final line end";
    place.write("vault/Year.md", content);
    let agent = |arguments: &[&str]| {
        Job::start(place.plexus(arguments).env("PLEXUS_HOME", place.path("nowhere"))).end()
    };
    assert_has(&agent(&["list"]).ok(), "on approval");
    let listed = agent(&["list", "--json"]).ok();
    assert!(listed.contains(VAULT_SEARCH) && !listed.contains("sess_"));
    let found = agent(&[VAULT_SEARCH, "2023", "5", "--json"]).json(0);
    assert_eq!(found["output"]["hits"].column("relativePath"), ["Year.md"]);
    assert_has(&agent(&[VAULT_SEARCH, "query=2023"]).ok(), r"\u{1b}[31mThe year");
    assert_eq!(agent(&[VAULT_READ, "Year.md"]).ok(), content);
    assert_has(&agent(&[VAULT_SEARCH, "--help"]).ok(), "obsidian.vault.search <query> [limit]");
    assert_has(&agent(&["obsidian.vault.how-to-cite"]).ok(), VAULT_READ);

    let mode = |path| fs::metadata(place.path(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("agent"), mode("agent/bot.json")), (0o700, 0o600));
}

#[test]
fn a_binary_file_comes_through_a_pipe_exactly() {
    let Gateway { place, .. } = &with_agent();
    let bytes: Vec<u8> = (0..=255).collect();
    place.write("workspace/all.bin", &bytes);
    assert_eq!(place.plexus(&[READ, "all.bin"]).output().unwrap().stdout, bytes);
}

#[test]
fn a_write_waits_shows_its_diff_and_lands_once_approved() {
    let gateway = with_agent();
    let place = &gateway.place;
    place.write("workspace/a.md", "old\n");
    let (job, id) = waiting_write(&gateway, &["a.md", "new\n", "--purpose", "Tidy up"]);
    let card = run(place, &["approvals"]).ok();
    for words in [&id, "from bot", "│ Tidy up", "Input path: a.md", "│ -old", "│ +new"] {
        assert_has(&card, words);
    }
    assert_eq!(place.read("workspace/a.md"), "old\n");
    run(place, &["approve", &id["pend_".len()..][..4]]).ok();
    job.end().ok();
    assert_eq!(place.read("workspace/a.md"), "new\n");
    run(place, &["approve", &id]).fails(1, "No waiting request");
}

#[test]
fn a_denial_reaches_the_agent_with_its_reason() {
    let gateway = with_agent();
    let (job, id) = waiting_write(&gateway, &["a.md", "x"]);
    run(&gateway.place, &["deny", &id, "--reason", "Not there"]).ok();
    job.end().fails(77, "Not there");
    assert!(!gateway.place.has("workspace/a.md"));
}

#[test]
fn an_agent_that_does_not_wait_repeats_its_command_after_the_approval() {
    let gateway = with_agent();
    let write = |flags: &[&str]| {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(b"-a=b\n").unwrap();
        input.rewind().unwrap();
        let mut command = gateway.place.plexus(&[WRITE, "a.md", "--stdin", "content"]);
        Job::start(command.args(flags).stdin(input)).end()
    };
    let pending = write(&["--no-wait", "--json"]).json(75);
    write(&["--wait", "1"]).fails(75, "run this same command again");
    gateway.owner().approve(pending["error"]["pendingId"].text());
    write(&["--no-wait"]).ok();
    assert_eq!(gateway.place.read("workspace/a.md"), "-a=b\n");
}

#[test]
fn a_waiting_call_outlasts_a_crash_of_the_gateway() {
    let mut gateway = with_agent();
    let (job, id) = waiting_write(&gateway, &["a.md", "x"]);
    gateway.stop(Signal::SIGKILL);
    let place = &gateway.place;
    let mut again = Job::start(&mut place.plexus(&["serve", "--port", &gateway.port.to_string()]));
    again.wait_to_say("Plexus runs at");
    run(place, &["approve", &id]).ok();
    job.end().ok();
    assert_eq!(place.read("workspace/a.md"), "x");
    again.stop(Signal::SIGINT).ok();
}

#[test]
fn an_agents_text_cannot_control_the_terminal_or_pose_as_ours() {
    let gateway = Gateway::start();
    let hostile = "\x1b[2J\u{9b}\u{202e}\u{200b}\r\nFORGED\nFORGED";
    let agent = gateway.agent("bot", &[WRITE]);
    let call = json!({ "id": WRITE, "input": file(hostile, hostile), "purpose": hostile });
    agent.post("/invoke", call).pending();
    agent.invoke(hostile, json!({}));
    for command in ["approvals", "audit", "approvals --json", "audit --json", "audit export"] {
        let shown = run(&gateway.place, &Vec::from_iter(command.split(' '))).ok();
        assert_has(&shown, "202e");
        assert!(!shown.contains(['\x1b', '\u{9b}', '\u{202e}', '\u{200b}', '\r']), "{shown:?}");
        assert!(!shown.lines().any(|line| line.trim_start().starts_with("FORGED")), "{shown}");
    }
    let cards = run(&gateway.place, &["approvals", "--json"]).json(0);
    assert_eq!(cards["pending"][0]["input"]["content"], hostile);
}

#[test]
fn a_card_without_an_input_warns() {
    let gateway = Gateway::start();
    gateway.agent("bot", &[WRITE]).ask(json!({ WRITE: "allow" }));
    assert_has(&run(&gateway.place, &["approvals"]).ok(), "Warning: the input is unknown");
}

#[test]
fn the_owner_shapes_what_an_agent_may_do() {
    let Gateway { place, .. } = &Gateway::start();
    let owner = |line: &str| run(place, &Vec::from_iter(line.split(' ')));
    let write = |path| run(place, &[WRITE, path, "x", "--no-wait"]).code.unwrap();
    owner("agent connect bot workspace.* obsidain.*").fails(64, "`obsidain.*` matches nothing");
    assert_eq!(owner("agent list --json").json(0)["agents"], json!([]));

    connect(place, &["bot", "workspace.*", "--standing", WRITE, "--window", "90m"]);
    let grants = owner("grants --json").json(0);
    assert_eq!(grants["grants"].find("capabilityId", WRITE)["expiresAt"].minutes_ahead(), 90);
    assert_eq!(write("a"), 0);
    owner("grants revoke bot *.write").ok();
    assert_eq!(write("b"), 75);
    owner("agent edit bot --standing workspace.write").ok();
    assert_eq!(write("c"), 0);

    let within = r#"workspace.write={"pathPrefix":{"field":"path","allow":["in"]}}"#;
    owner(&format!("agent edit bot --constraint {within}")).ok();
    owner("agent edit bot --add obsidian.* --remove workspace.read").ok();
    assert_eq!((write("in/d"), write("d")), (0, 77));
    run(place, &[VAULT_READ]).ok();
    run(place, &[READ, "a"]).fails(1, "You have no capability");
    owner("agent edit bot --constraint workspace.write=null --ask workspace.write").ok();
    assert_eq!(write("e"), 75);

    owner("hide obsidian.*").ok();
    run(place, &[VAULT_READ]).fails(1, "You have no capability");
    owner("expose obsidian.*").ok();
    run(place, &[VAULT_READ]).ok();
    owner("agent revoke bot").ok();
    run(place, &["list"]).fails(2, "revoked");
}

#[test]
fn several_agents_share_a_folder_and_none_is_guessed() {
    let Gateway { place, .. } = &with_agent();
    connect(place, &["other", READ]);
    run(place, &["list"]).fails(64, "bot, other");
    let list = |id| Job::start(place.plexus(&["list"]).env("PLEXUS_AGENT_ID", id)).end();
    assert!(list("bot").ok().contains(VAULT_SEARCH));
    assert!(!list("other").ok().contains(VAULT_SEARCH));
    list("third").fails(2, "not enrolled");
    list("../state/runtime").fails(64, "no agent id");
}

#[test]
fn sources_are_managed_through_flags_made_from_their_settings() {
    let gateway = Setup::default().start_in(Place::new(), &[]);
    let place = &gateway.place;
    let source =
        |line: &str| run(place, &Vec::from_iter(["source"].into_iter().chain(line.split(' '))));
    let listed = |id| source("list --json").json(0)["sources"].find("id", id).clone();
    let (first, second) = (place.folder("home/first"), place.folder("home/second"));

    source("add obsidian-fs").fails(64, "needs --vault-path");
    source("add obsidian-fs --path first").fails(64, "has no --path");
    source("add workspace-dir --id inner --path ../state").fails(1, "state folder");
    assert_has(&source("add obsidian-fs --vault-path ~/first").ok(), VAULT_SEARCH);
    assert_eq!(listed("obsidian")["route"], json!({ "vaultPath": first }));
    source("reconfigure obsidian --vault-path second").ok();
    assert_eq!(listed("obsidian")["route"], json!({ "vaultPath": second }));
    source("disable obsidian").ok();
    assert_eq!(listed("obsidian")["enabled"], false);
    source("enable obsidian").ok();
    source("restart obsidian").ok();
    assert_eq!(listed("obsidian")["enabled"], true);
    source("remove obsidian").ok();
    assert!(!source("list").ok().contains("obsidian"));

    source("reconfigure workspace --authorized-dir first").ok();
    assert_eq!(listed("workspace")["route"]["authorizedDir"], json!(first));
    source("reconfigure workspace --clear authorized-dir").ok();
    assert_eq!(listed("workspace")["route"]["authorizedDir"], Value::Null);
}

#[test]
fn the_audit_is_filtered_paged_exported_and_verified() {
    let mut gateway = with_agent();
    let place = &gateway.place;
    for query in ["first", "second"] {
        run(place, &[VAULT_SEARCH, query]).ok();
    }
    let page = |more: &[&str]| {
        let filter = ["audit", "--json", "--type", "invoke", "--since", "1h", "--limit", "1"];
        run(place, &[&filter, more].concat()).json(0)
    };
    let newest = page(&[]);
    assert_eq!(newest["events"][0]["input"]["query"], "second");
    let cursor = newest["next"].to_string();
    assert_eq!(
        page(&["--before", cursor.trim_matches('"')])["events"][0]["input"]["query"],
        "first"
    );
    let exported = run(place, &["audit", "export", "--type", "invoke"]).ok();
    let query = |line| serde_json::from_str::<Value>(line).unwrap()["input"]["query"].take();
    assert_eq!(Vec::from_iter(exported.lines().map(query)), ["first", "second"]);

    gateway.stop(Signal::SIGTERM);
    let verify = |more: &[&str]| run(&gateway.place, &[&["audit", "verify"], more].concat());
    let verdict = verify(&["--json"]).json(0);
    assert_has(&verify(&["--head", verdict["head"].text()]).ok(), "intact");
    verify(&["--head", &"a".repeat(64)]).fails(1, "not in the chain");
}

#[test]
fn a_rotated_key_is_used_and_never_printed() {
    let gateway = Gateway::start();
    let old = gateway.owner_key();
    assert!(!run(&gateway.place, &["key", "rotate", "--json"]).ok().contains("plx_live_"));
    assert_ne!(gateway.owner_key(), old);
    assert_eq!(run(&gateway.place, &["status", "--json"]).json(0)["url"], gateway.url(""));
}

#[test]
fn everything_prints_json_and_survives_a_closed_pipe() {
    let Gateway { place, .. } = &with_agent();
    for line in [
        "status",
        "source list",
        "agent list",
        "agent edit bot",
        "approvals",
        "grants",
        "capabilities",
        "audit",
        "audit verify",
        "completions zsh",
        "list",
        "workspace.list",
        "workspace.read --help",
        "workspace.how-to-use",
    ] {
        let arguments = Vec::from_iter(line.split(' '));
        assert!(run(place, &[&arguments[..], &["--json"]].concat()).json(0).is_object(), "{line}");
        assert!(run(place, &[&["--json"], &arguments[..]].concat()).json(0).is_object(), "{line}");
        let closed = io::pipe().unwrap().1;
        let ended = place.plexus(&arguments).stdout(closed).output().unwrap();
        assert!(ended.status.success() && ended.stderr.is_empty(), "{line}: {ended:?}");
    }
}

#[test]
fn each_kind_of_failure_has_its_exit_code() {
    let mut gateway = with_agent();
    let place = &gateway.place;
    run(place, &[READ, "missing.md"]).fails(1, "missing.md");
    run(place, &[READ]).fails(64, "`path` is required");
    run(place, &[VAULT_SEARCH, "a", "many"]).fails(64, "a whole number");
    run(place, &[VAULT_SEARCH, "--input", "[1]"]).fails(64, "no JSON object");
    run(place, &["aprovals"]).fails(64, "approvals");
    assert_eq!(run(place, &["aprovals", "--json"]).json(64)["error"]["code"], "usage");
    run(&Place::new(), &["list"]).fails(2, "No agent is enrolled");
    gateway.stop(Signal::SIGKILL);
    run(&gateway.place, &["status"]).fails(69, "plexus serve");
    run(&gateway.place, &["list"]).fails(69, "plexus serve");
}

#[test]
fn serve_names_a_bad_variable_and_creates_nothing() {
    let place = Place::new();
    for (name, value) in [
        ("PORT", "70000"),
        ("RATE_LIMIT", "-1"),
        ("ALLOW_UNCONFINED", "yes"),
        ("LOG", "loud"),
        ("FAKE_APPLE", "yes"),
        ("FAKE_BROWSER", "on"),
        ("FAKE_SHORTCUTS", "2"),
    ] {
        let name = format!("PLEXUS_{name}");
        let mut serve = place.plexus(&["serve"]);
        Job::start(serve.env("PLEXUS_PORT", "0").env(&name, value)).end().fails(64, &name);
    }
    assert!(!place.has("state"));
}

#[test]
fn serve_goes_on_when_nobody_reads_its_output() {
    let place = Place::new();
    let mut command = place.plexus(&["serve", "--port", "0"]);
    let child = command.stdout(io::pipe().unwrap().1).stderr(io::pipe().unwrap().1).spawn();
    let unused = || tempfile::tempfile().unwrap();
    let job = Job { child: child.unwrap(), stdout: unused(), stderr: unused() };
    wait_until("the gateway", || run(&place, &["status"]).code == Some(0));
    job.stop(Signal::SIGTERM).ok();
}

/// Answers each connection with the next reply; an empty one hangs up. Gives back its listener.
fn scripted_server(replies: Vec<String>) -> (String, thread::JoinHandle<TcpListener>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let serve = move || {
        for reply in replies {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let head =
                (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let length = |line: String| line.strip_prefix("content-length: ")?.parse().ok();
            let length = head.filter_map(length).last().unwrap_or(0);
            stream.read_exact(&mut vec![0; length]).unwrap();
            stream.get_mut().write_all(reply.as_bytes()).unwrap();
        }
        listener
    };
    (url, thread::spawn(serve))
}

#[track_caller]
fn assert_uncalled(listener: &TcpListener) {
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}

#[test]
fn credentials_reach_no_proxy_no_redirect_and_no_heir_of_the_port() {
    let mut gateway = with_agent();
    let bystander = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = bystander.local_addr().unwrap().port();
    let url = format!("http://127.0.0.1:{port}");
    let with = |command, name, value: &str| {
        Job::start(gateway.place.plexus(&[command]).env(name, value)).end()
    };
    for proxy in ["http_proxy", "HTTP_PROXY", "ALL_PROXY"] {
        with("list", proxy, &url).ok();
        with("status", proxy, &url).ok();
    }
    with("list", "PLEXUS_GATEWAY", &format!("http://0.0.0.0:{port}")).fails(64, "loopback");
    let redirect =
        format!("HTTP/1.1 302 Found\r\nLocation: {url}\r\nContent-Length: 2\r\n\r\n{{}}");
    with("list", "PLEXUS_GATEWAY", &scripted_server(vec![redirect]).0).fails(1, "302");

    gateway.stop(Signal::SIGKILL);
    gateway.place.write("state/runtime.json", json!({ "port": port, "pid": 1 }).to_string());
    run(&gateway.place, &["status"]).fails(69, "No gateway");
    assert_uncalled(&bystander);
}

#[test]
fn a_call_whose_reply_is_lost_is_not_repeated() {
    let gateway = with_agent();
    let entries = run(&gateway.place, &["list", "--json"]).json(0);
    let reply = |body: Value| format!("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{body}");
    let (url, server) = scripted_server(vec![
        reply(json!({ "sessionId": "sess_1", "manifest": entries })),
        reply(json!({ "ok": false, "error": { "code": "approval_required", "pendingId": "p" } })),
        reply(json!({ "state": "approved" })),
        String::new(),
    ]);
    let mut write = gateway.place.plexus(&[WRITE, "a.md", "x", "--json"]);
    let lost = Job::start(write.env("PLEXUS_GATEWAY", url)).end().json(1);
    assert_eq!(lost["error"]["detail"]["reason"], "outcome_unknown");
    assert_uncalled(&server.join().unwrap());
}

#[test]
fn every_line_that_the_demo_suggests_works_and_the_demo_leaves_nothing() {
    let place = Place::new();
    let temporary = place.folder("it's temporary");
    let mut demo = Job::start(place.plexus(&["demo"]).env("TMPDIR", &temporary));
    let said = demo.wait_to_say("Ctrl-C");
    assert_has(&said, "Garden/Tomatoes.md");
    for words in ["Eight plants", "中文课", "Two books are due", "fakes"] {
        assert_has(&said, words);
    }
    let (base, code) = said.lines().find_map(|line| line.split_once("/admin#code=")).unwrap();
    let console = crate::support::Client::new(base.trim().into());
    console.post("/admin/api/console/session", json!({ "code": code })).ok();
    let lines = said.lines().filter(|line| line.contains("plexus-demo-"));
    let printed: String = lines.map(|line| paste(&place, line).ok()).collect();
    assert_has(&printed, "│ +- six tomato stakes");
    assert_has(&printed, "# Shopping\n\n- twine\n- six tomato stakes\n");
    assert_has(&printed, "Your compost arrives on Monday.");
    assert_has(&printed, "Tomatoes in pots");
    demo.stop(Signal::SIGINT).ok();
    let is_empty = |folder: &Path| fs::read_dir(folder).unwrap().next().is_none();
    assert!(is_empty(&temporary) && is_empty(&place.path("home")));
    assert!(!place.has("state") && !place.has("agent"));
}
