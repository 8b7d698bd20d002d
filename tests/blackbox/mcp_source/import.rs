//! `plexus source import`, and its routes.

use super::{ECHO, filesystem_server, saying, stand_in, start, steer};
use crate::support::{
    Gateway, Value, ValueExt,
    command::{Ended, Job},
    json,
};

const KEY: &str = "correct-horse-battery";

/// The official filesystem server with a folder, and the stand-in as a script with keys.
fn servers(gateway: &Gateway) -> Value {
    steer(gateway, json!({}));
    gateway.place.write("home/Papers/a.txt", "On gardens");
    let script = stand_in().with_file_name("../lib/mcp-server.js");
    let args = json!([script, gateway.place.path("odd"), "--api-key", "staple-staple"]);
    json!({
        "files": { "command": filesystem_server(), "args": ["~/Papers"] },
        "odd": { "command": "node", "args": args, "env": { "TOKEN": "${ODD_TOKEN}" }, "disabledTools": ["fail"] },
    })
}

fn write_config(gateway: &Gateway, servers: &Value) -> String {
    let config = format!("\u{feff}{{\n  // mine\n  \"mcpServers\": {servers:#},\n}}");
    gateway.place.write("home/.cursor/mcp.json", &config);
    config
}

fn import(gateway: &Gateway, flags: &[&str]) -> Ended {
    let words = [&["source", "import"], flags].concat();
    Job::start(gateway.place.plexus(&words).env("ODD_TOKEN", KEY)).end()
}

fn routes(gateway: &Gateway) -> Value {
    gateway.owner().get("/sources").ok()["sources"].take()
}

#[test]
fn one_command_adds_the_servers_of_a_client_and_trusts_no_hint() {
    let gateway = start();
    let (owner, place) = (gateway.owner(), &gateway.place);
    let mut all = servers(&gateway);
    all["lost"] = json!({ "command": "no-such-program" });
    all["typo"] = json!({ "comand": "node" });
    all["off"] = json!({ "command": "node", "disabled": true });
    let config = write_config(&gateway, &all);

    let shown = import(&gateway, &[]);
    assert!(shown.stdout.contains("Papers, which is named in its arguments"), "{shown:?}");
    assert!(shown.stderr.contains("Nothing was added"), "{shown:?}");
    assert_eq!(routes(&gateway).column("id"), ["obsidian"]);

    let ran = import(&gateway, &["--yes"]);
    assert!(ran.code == Some(1) && ran.stderr.contains("Added 2 servers. 2 more"), "{ran:?}");
    for said in [
        "Left out typo",
        "lost: The source was not added",
        "--read-tool=read_text_file",
        "connect NAME 'files.*' 'odd.*'",
        "Delete files, odd from",
    ] {
        assert!(ran.stdout.contains(said), "{said}: {ran:?}");
    }
    assert_eq!(place.read("home/.cursor/mcp.json"), config);
    let kept =
        [ran.stdout, place.read("state/sources.json"), owner.audit("").to_string(), gateway.log()]
            .concat();
    assert!(!kept.contains(KEY) && !kept.contains("staple"), "{kept}");
    assert_eq!(place.read("state/secrets/odd.TOKEN"), KEY);

    let input = json!({ "path": place.path("home/Papers/a.txt") });
    gateway
        .agent("careful", &["files.read_text_file"])
        .invoke("files.read_text_file", input.clone())
        .pending();
    let agent = gateway.trusted_agent("bot", &["files.read_text_file", "odd.environment", ECHO]);
    assert_eq!(
        agent.invoke("files.read_text_file", input).output()["content"][0]["text"],
        "On gardens"
    );
    let given = agent.invoke("odd.environment", json!({})).output()["structuredContent"].take();
    assert_eq!(given["TOKEN"], "[secret]");
    given["arguments"].assert_mentions("--api-key [secret]");
    agent.invoke(ECHO, saying("hello")).output();
    assert_eq!(
        owner.get("/exposure").ok()["capabilities"].find("id", "odd.fail")["enabled"],
        false
    );

    write_config(&gateway, &servers(&gateway));
    assert!(import(&gateway, &["--yes"]).ok().contains("It is the source `odd` already"));
}

#[test]
fn what_is_added_is_what_the_owner_saw() {
    let gateway = start();
    let (owner, mut all) = (gateway.owner(), servers(&gateway));
    write_config(&gateway, &all);
    let from = json!({ "variables": { "ODD_TOKEN": KEY } });
    assert_eq!(
        owner.post("/import/preview", json!({})).ok()["skipped"][0]["missing"],
        json!(["ODD_TOKEN"])
    );
    let plan = owner.post("/import/preview", from.clone());
    assert!(!plan.text.contains(KEY) && !plan.text.contains("staple"), "{}", plan.text);
    let digest = plan.ok()["proposals"].find("id", "odd")["digest"].clone();
    let add = |folders: Value| {
        owner.post(
            "/import",
            json!({ "from": from, "id": "odd", "digest": digest, "folders": folders }),
        )
    };

    add(json!([gateway.place.path("workspace")])).body["reason"].assert_mentions("were proposed");
    all["odd"]["env"]["NODE_OPTIONS"] = "--require=planted".into();
    write_config(&gateway, &all);
    add(json!([])).with_status(409)["reason"].assert_mentions("not as you saw it");
    assert_eq!(routes(&gateway).column("id"), ["obsidian"]);
}

#[cfg(target_os = "linux")]
#[test]
fn at_a_terminal_the_owner_chooses_servers_folders_and_reads() {
    let gateway = start();
    let (place, mut all) = (&gateway.place, servers(&gateway));
    place.write("home/Diary/a.txt", "Mine");
    all["files"]["args"] = json!(["~/Papers", "~/Diary"]);
    write_config(&gateway, &all);
    let mut terminal = crate::support::terminal::Terminal::start(place, "plexus source import");
    terminal.answer("ODD_TOKEN. Type it now?", "y").answer_unseen("ODD_TOKEN: ", KEY);
    terminal.answer("Add files?", "c").answer("Papers? [y/N]", "y").answer("Diary? [y/N]", "");
    terminal.answer("Add odd?", "").answer("without asking you?", "y");
    let screen = terminal.end().ok();
    assert!(!screen.contains(KEY), "{screen}");

    assert_eq!(routes(&gateway).column("id"), ["files", "obsidian"]);
    let agent = gateway.agent("bot", &["files.read_text_file", "files.write_file"]);
    let file = |name| json!({ "path": place.path(name), "content": "" });
    let read =
        |name| agent.invoke("files.read_text_file", json!({ "path": place.path(name) })).output();
    assert_eq!(read("home/Papers/a.txt")["content"][0]["text"], "On gardens");
    assert_eq!(read("home/Diary/a.txt")["isError"], true);
    agent.invoke("files.write_file", file("home/Papers/a.txt")).pending();
}
