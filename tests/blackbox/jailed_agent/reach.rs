//! Which files and variables a jailed agent gets.

use std::os::unix::fs::symlink;

use super::*;
use crate::support::{
    Gateway, Setup, Signal,
    command::{assert_has, connect},
    json,
};

#[test]
fn it_has_its_project_and_what_is_added_and_no_more() {
    let Gateway { place, .. } = &Gateway::start();
    connect(place, &["ada", "workspace.read"]);
    connect(place, &["bob", "workspace.read"]);
    for path in ["home/diary", "home/library/book", "home/out/old", "home/.ssh/key"] {
        place.write(path, "text");
    }
    let flags = ["--agent", "ada", "--read", "~/library", "--write", "../out"];
    inside(place, &flags, "cat ~/library/book $1/home/out/old > made && cp made ~/out/new").ok();
    assert_eq!(place.read("home/out/new"), "texttext");
    let attempts = [
        "cat $1/state/connection-key",
        "ls $1/state/plexus.db",
        "cat $1/agent/bob.json",
        "touch $1/agent/ada.json",
        "cat $1/vault/Welcome.md",
        "cat $1/home/diary",
        "cat ~/.ssh/key",
        "touch $1/home/library/book",
    ];
    only_outside(place, &flags, &attempts);
}

#[test]
fn a_folder_that_gives_too_much_is_refused_with_the_cause() {
    let Gateway { place, .. } = &Gateway::start();
    symlink(place.path("home"), place.path("link")).unwrap();
    place.folder("agent");
    for (folder, cause) in [
        ("home", "it is your home folder"),
        ("link", "it is your home folder"),
        ("", "home, your home folder"),
        ("state", "it is Plexus's state folder"),
        ("state/secrets", "state, Plexus's state folder"),
        ("agent", "the agents' credentials"),
        ("tmp", "other programs' sockets"),
    ] {
        let path = place.folder(folder);
        end(jailed(place, &[], &["true"]).current_dir(&path)).fails(64, cause);
        for flag in ["--read", "--write"] {
            inside(place, &[flag, path.to_str().unwrap()], "").fails(64, cause);
        }
    }
    inside(place, &["--read", "../../vault/Private"], "").fails(64, "the source `obsidian`");
    inside(place, &["--write", "absent"], "")
        .fails(64, "`--write absent` is refused: it does not exist");
    place.folder("home/.claude/skills");
    inside(place, &["--write", "~/.claude/skills"], "").fails(64, "programs outside the jail run");
    end(&mut jailed(place, &[], &["no-such-program"])).fails(64, "`no-such-program` was not found");
    assert_eq!(names_in(place, PROJECT), [""; 0]);
}

#[test]
fn every_sources_folder_is_hidden_however_it_was_set_and_with_no_gateway() {
    let place = Place::new();
    let folders = ["a/vault", "saved", "variable", "by-hand", "served", "config/chromium", "rest"];
    let at = |folder: &str| place.path(&format!("{PROJECT}/{folder}"));
    folders.iter().for_each(|folder| drop(place.write(&format!("{PROJECT}/{folder}/note"), "x")));
    place.folder(&format!("{PROJECT}/rest/.obsidian/plugins/obsidian-local-rest-api"));
    let [vault, saved, variable, by_hand, served, ..] = folders.map(at);
    let setup = Setup::default()
        .variable("PLEXUS_BROWSER_CONTROL_UPLOAD_DIR", variable)
        .variable("XDG_CONFIG_HOME", at("config"));
    let mut gateway = setup.start_in(place, &["--vault", vault.to_str().unwrap()]);
    gateway.owner().put("/source-settings/codex", json!({ "authorizedDir": saved })).ok();
    gateway.stop(Signal::SIGTERM);
    let place = &gateway.place;
    let sources = json!([
        { "id": "mine", "kind": "obsidian-fs", "enabled": false, "route": { "vaultPath": by_hand } },
        { "id": "server", "kind": "mcp", "route": { "command": "true", "read": [served] } },
        { "id": "rest", "kind": "obsidian-rest", "secretRef": "key" },
    ]);
    place.write("state/sources.json", json!({ "version": 1, "sources": sources }).to_string());
    let attempts = folders.map(|folder| format!("cat {folder}/note"));
    only_outside(place, &[], &attempts.each_ref().map(String::as_str));
    // Moved with its parent, it would not be hidden from the next jail.
    only_outside(place, &[], &["touch a/vault/new", "mv a b && mv b a"]);

    // A gateway older than the list saved its settings only in the database.
    std::fs::remove_file(place.path("state/source-folders.json")).unwrap();
    only_outside(place, &[], &["cat saved/note"]);
    place.write("state/sources.json", "{");
    inside(place, &[], "").fails(1, "The sources' folders are unknown");
}

#[test]
fn a_sources_folder_can_be_the_project_or_hold_it() {
    let Gateway { place, .. } = &Gateway::start();
    place.write("vault/.obsidian/plugins/key", "x");
    let run_in =
        |folder, script| end(script_inside(place, &[], script).current_dir(place.path(folder)));
    run_in("vault", "cat Welcome.md && ! cat .obsidian/plugins/key").ok();
    let within = run_in("vault/Projects", "cat Garden.md && ! cat ../Welcome.md");
    assert_has(&within.stderr, "the source `obsidian`. Here the agent changes it directly");
    within.ok();
}

#[test]
fn a_client_starts_from_a_servers_packages_and_is_told_why_not_from_its_data() {
    let place = &Place::new();
    let [packages, data] = ["home/lib/node_modules", "home/data"].map(|it| place.path(it));
    program(place, "home/lib/node_modules/client/start", "echo started");
    program(place, "home/data/start", "echo started");
    let server = json!({ "id": "server", "kind": "mcp", "route": { "command": "true", "read": [packages, data] } });
    place.write("state/sources.json", json!({ "version": 1, "sources": [server] }).to_string());
    let start = |path: std::path::PathBuf| end(&mut jailed(place, &[], &[path.to_str().unwrap()]));
    assert_eq!(start(packages.join("client/start")).ok(), "started\n");
    start(data.join("start")).fails(64, "it belongs to the source `server`");
}

#[test]
fn toolchains_run_without_their_tokens_and_cannot_be_changed() {
    let place = &Place::new();
    program(place, "home/.cargo/bin/cargo", "cat ~/.rustup/toolchains/stable/version");
    program(place, "home/.pyenv/shims/pytest", "echo pytest");
    program(place, "home/.local/bin/uv", "echo uv");
    program(place, "home/.local/bin/backup", "echo token");
    place.write("moved/toolchains/stable/version", "cargo\n");
    place.write("home/.cargo/credentials.toml", "token");
    place.write("home/.npmrc", "token");
    let path = [".cargo/bin", ".pyenv/shims", ".local/bin"];
    let path = path.map(|folder| place.path("home").join(folder).display().to_string()).join(":");
    let script = "sh -lc 'cargo && pytest && uv && mkdir ~/.cargo/registry'";
    let mut run = script_inside(place, &[], script);
    run.env("PATH", format!("{path}:/usr/bin:/bin")).env("RUSTUP_HOME", place.path("moved"));
    assert_eq!(end(&mut run).ok(), "cargo\npytest\nuv\n");
    assert!(!place.has("home/.cargo/registry"));
    let attempts = [
        "cat $1/home/.cargo/credentials.toml",
        "cat ~/.npmrc",
        "cat $1/home/.local/bin/backup",
        "touch ~/.cargo/bin/cargo",
        "touch $1/home/.pyenv/shims/git",
    ];
    only_outside(place, &[], &attempts);
}

#[test]
fn only_listed_variables_pass() {
    let place = &Place::new();
    program(place, "bin/claude", "env");
    let passed = ["ANTHROPIC_API_KEY", "HTTPS_PROXY", "LC_TIME", "TERM", "NAMED"];
    let dropped = "SSH_AUTH_SOCK DISPLAY DBUS_SESSION_BUS_ADDRESS TMUX PLEXUS_PAT GITHUB_TOKEN \
                   OPENAI_API_KEY CLAUDE_CONFIG_DIR";
    let mut run = jailed(place, &["--env", "NAMED"], &[place.path("bin/claude").to_str().unwrap()]);
    run.envs(passed.into_iter().chain(dropped.split(' ')).map(|name| (name, "/marked")));
    let printed = end(&mut run).ok();
    let mut marked = Vec::from_iter(printed.lines().filter_map(|row| row.strip_suffix("=/marked")));
    marked.sort_by_key(|name| passed.iter().position(|one| one == name));
    assert_eq!(marked, passed);
    inside(place, &["--env", "ABSENT"], "").fails(64, "not set");
    inside(place, &["--env", "PLEXUS_PAT"], "").fails(64, "its own home, path and credential");
    let refused = inside(place, &["--env", "KEY=hunter2"], "");
    assert!(!refused.stderr.contains("hunter2"));
    refused.fails(64, "takes only a name");
}

#[test]
fn what_is_excluded_is_hidden_in_a_project_that_is_a_source() {
    let mut gateway = Gateway::start();
    let place = &gateway.place;
    place.write(&format!("{PROJECT}/Diary/May.md"), "tomatoes");
    place.write(&format!("{PROJECT}/open.md"), "parsley");
    outside(place, "git init -q && git add . && git -c user.name=a -c user.email=a@a commit -qm a")
        .ok();
    let project = json!({ "authorizedDir": place.path(PROJECT) });
    gateway.owner().put("/source-settings/workspace", project).ok();
    connect(place, &["bot", "workspace.*", "--exclude", "workspace=diary"]);
    assert_eq!(inside(place, &[], "cat open.md").ok(), "parsley");
    only_outside(
        place,
        &[],
        &["cat Diary/May.md", "git show HEAD:Diary/May.md", "touch Diary/new", "mv Diary Journal"],
    );
    inside(place, &[], "cat Journal/May.md").fails(1, "No such file");

    gateway.stop(Signal::SIGTERM);
    outside(&gateway.place, "mv Journal Log").ok();
    inside(&gateway.place, &[], "cat Log/May.md").fails(1, "has been moved");
}

#[test]
fn a_jail_ends_when_something_excluded_is_uncovered() {
    let gateway = Gateway::start();
    let place = &gateway.place;
    place.write(&format!("{PROJECT}/Pay.md"), "tomatoes");
    let project = json!({ "authorizedDir": place.path(PROJECT), "exclude": ["Pay.md"] });
    gateway.owner().put("/source-settings/workspace", project).ok();
    for change in ["echo more > saved && mv saved Pay.md", "cp Pay.md Salary.md && rm Pay.md"] {
        let jail = waiting(place, "never", "");
        outside(place, change).ok();
        jail.end()
            .fails(1, &format!("no longer hid {}", place.path(PROJECT).join("Pay.md").display()));
    }
}

#[test]
fn a_jail_ends_when_the_owner_excludes_something_that_it_shows() {
    let gateway = Gateway::start();
    let place = &gateway.place;
    for name in ["Diary/May.md", "Pay.md"] {
        place.write(&format!("{PROJECT}/{name}"), "tomatoes");
    }
    let project = json!({ "authorizedDir": place.path(PROJECT) });
    gateway.owner().put("/source-settings/workspace", project).ok();
    connect(place, &["bot", "workspace.*"]);
    for (route, change, name) in [
        ("/agents/bot/subset", json!({ "exclude": { "workspace": ["diary"] } }), "Diary"),
        ("/source-settings/workspace", json!({ "exclude": ["Pay.md"] }), "Pay.md"),
    ] {
        let jail = waiting(place, "never", "");
        gateway.owner().put(route, change).ok();
        jail.end().fails(1, &format!("/{name}. That is excluded"));
    }
}
