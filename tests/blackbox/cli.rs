//! The command line. Here is what all its commands share: output, exit codes and the connection.

mod agent;
mod agents;
mod changes;
mod editing;
mod owner;
mod serve;
#[cfg(target_os = "linux")]
mod undo_run;

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpListener,
    thread,
};

use crate::support::{
    Gateway, Place, READ, Setup, Signal, VAULT_SEARCH, WRITE,
    command::{Ended, Job, connect, run},
    json,
};

fn with_agent() -> Gateway {
    let gateway = Gateway::start();
    connect(&gateway.place, &["bot", "obsidian.*", "workspace.*"]);
    gateway
}

/// Its agent `bot` changes the vault and the workspace without asking.
fn with_editor() -> Gateway {
    let flags = ["--vault", "../vault", "--edit", "--workspace", "../workspace"];
    let gateway = Setup::default().start_in(Place::new(), &flags);
    connect(&gateway.place, &["bot", "obsidian*", "workspace.*", "--standing", "*"]);
    gateway
}

/// Runs a line whose arguments hold no space.
#[track_caller]
fn run_line(place: &Place, line: &str) -> Ended {
    run(place, &Vec::from_iter(line.split(' ')))
}

/// Has the owner's shell run the first command in `printed` that holds these words.
#[track_caller]
fn suggested(place: &Place, printed: &str, words: &str) -> Ended {
    let is_it = |line: &&str| line.starts_with("  ") && line.contains(words);
    let Some(line) = printed.lines().find(is_it) else { panic!("no {words:?} in:\n{printed}") };
    let mut shell = place.command("/bin/bash");
    Job::start(shell.args(["-c", line]).env("PLEXUS_HOME", place.path("state"))).end()
}

#[test]
fn everything_prints_json_and_survives_a_closed_pipe() {
    let Gateway { place, .. } = &with_agent();
    for line in [
        "status",
        "source list",
        "agent list",
        "agent edit bot",
        "exclusions",
        "approvals",
        "changes",
        "undo --agent bot --since 1h",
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
    for definition in
        [".config/systemd/user/plexus.service", "Library/LaunchAgents/local.plexus.gateway.plist"]
    {
        gateway.place.write(&format!("home/{definition}"), "");
    }
    for command in ["status", "list"] {
        run(&gateway.place, &[command]).fails(69, "plexus service install");
    }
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
    let (url, server) = scripted_server(vec![String::new()]);
    let mut write = gateway.place.plexus(&[WRITE, "a.md", "x", "--json"]);
    let lost = Job::start(write.env("PLEXUS_GATEWAY", url)).end().json(1);
    assert_eq!(lost["error"]["detail"]["reason"], "outcome_unknown");
    assert_uncalled(&server.join().unwrap());
}
