//! An agent's commands, and its waits for the owner.

use std::{
    fs,
    io::{Seek, Write},
    os::unix::fs::PermissionsExt,
};

use super::with_agent;
use crate::support::{
    Gateway, READ, Signal, VAULT_READ, VAULT_SEARCH, ValueExt, WRITE,
    command::{Job, assert_has, connect, run},
};

/// A write that waits for the owner, and the id of its request.
fn waiting_write(gateway: &Gateway, arguments: &[&str]) -> (Job, String) {
    let mut job = Job::start(gateway.place.plexus(&[WRITE]).args(arguments));
    job.wait_to_say("Waiting for the owner");
    (job, gateway.owner().pending()[0]["pendingId"].text().to_owned())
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
fn an_unknown_name_is_refused_and_text_with_its_sign_can_still_be_found() {
    let Gateway { place, .. } = &with_agent();
    place.write("vault/Love.md", "size=big ❤\u{fe0f} 👩\u{200d}🌾 a\u{200d}b");
    let search = |words: &[&str]| Job::start(place.plexus(&[VAULT_SEARCH]).args(words)).end();
    let refused = search(&["size=big", "--json"]).json(64);
    refused["error"]["message"].assert_mentions("There is no `size`");
    for words in [&["query=size=big"][..], &["--", "size=big"]] {
        assert_has(&search(words).ok(), "❤\u{fe0f} 👩\u{200d}🌾 a\\u{200d}b");
    }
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
    write(&["--wait", "1"]).fails(75, "Run this same command again");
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
