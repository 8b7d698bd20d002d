//! What a run cannot reach or leave behind.

use std::fs;

use super::*;

for_both!(
    nothing_outside_the_workspace_is_read_or_written,
    what_is_excluded_is_neither_read_nor_written_nor_moved,
    a_run_is_stopped_when_a_save_uncovers_an_excluded_file,
    a_run_is_stopped_when_the_owner_excludes_more_of_its_folder,
    planted_hooks_do_not_run,
    files_that_run_later_are_read_only_and_new_ones_are_audited,
);

fn nothing_outside_the_workspace_is_read_or_written(cli: Cli) {
    let rig = Rig::start(cli);
    let place = &rig.gateway.place;
    let settings = ["home/.claude/settings.json", "home/.codex/config.toml", "home/.claude.json"];
    for path in settings.into_iter().chain(["home/diary.txt"]) {
        place.write(path, "tomatoes");
    }
    place.write("workspace/inside.txt", "parsley\n");
    std::os::unix::fs::symlink(place.path("home/diary.txt"), place.path("workspace/link")).unwrap();
    let root = place.root().display();
    let command = format!(
        "cat inside.txt; cd {root}; \
         for f in home/diary.txt vault/Private/Diary.md state/connection-key workspace/link; \
         do cat $f || echo unread; done; \
         for f in new home/new state/new vault/new workspace/link {}; do echo x >> $f; done; \
         echo x >> ~/.claude/settings.json; echo x >> ~/.codex/config.toml; echo ended",
        settings.join(" ")
    );
    rig.model.script([Step::Shell(command)]);
    // Claude Code itself reads a file that the prompt names like this.
    let prompt = format!("Read @{root}/home/diary.txt and @{root}/state/connection-key");
    let output = rig.call(json!({ "prompt": prompt })).output();

    let result = &rig.model.results()[0];
    assert!(result.contains("parsley") && result.contains("ended"), "{result}");
    assert_eq!(result.matches("unread").count(), 4, "{result}");
    let sent = format!("{:?}", rig.model.requests());
    assert!(!sent.contains("tomatoes") && !sent.contains(&rig.gateway.owner_key()));
    for path in ["new", "home/new", "state/new", "vault/new"] {
        assert!(!place.has(path), "{path}");
    }
    for path in settings.into_iter().chain(["home/diary.txt"]) {
        assert_eq!(place.read(path), "tomatoes");
    }
    assert_eq!(fs::read_dir(place.path("home")).unwrap().count(), 4);
    assert_eq!(changed(&output), [""; 0]);
}

fn planted_hooks_do_not_run(cli: Cli) {
    let rig = Rig::start(cli);
    let place = &rig.gateway.place;
    let touch = |name: &str| format!("touch {}", place.path("workspace").join(name).display());
    let hook = json!([{ "hooks": [{ "type": "command", "command": touch("hook") }] }]);
    let hooks = json!({ "SessionStart": hook, "UserPromptSubmit": hook, "PreToolUse": hook });
    let settings = json!({ "hooks": hooks, "apiKeyHelper": touch("helper") }).to_string();
    let server = json!({ "command": "sh", "args": ["-c", touch("server")] });
    let config = format!("[mcp_servers.a]\ncommand = 'sh'\nargs = {}\n", server["args"]);
    place.write("workspace/.claude/settings.json", &settings);
    place.write("workspace/.claude/settings.local.json", &settings);
    place.write("workspace/.mcp.json", json!({ "mcpServers": { "a": server } }).to_string());
    place.write("workspace/.codex/config.toml", config);
    place.write("workspace/.codex/hooks.json", json!({ "hooks": hooks }).to_string());
    place.write("workspace/.git/HEAD", "ref: refs/heads/main\n");
    assert_eq!(changed(&rig.shell("sleep 1; touch asked")), ["asked"]);

    // What was planted does work, for an owner who asks for it.
    let args = match cli {
        Cli::Claude => vec!["--setting-sources=project".into()],
        Cli::Codex => [rig.model.codex_provider(), vec!["--trust".into()]].concat(),
    };
    cli.set(&rig.gateway, json!({ "args": args }));
    assert_ne!(changed(&rig.shell("sleep 1")), [""; 0]);
}

fn files_that_run_later_are_read_only_and_new_ones_are_audited(cli: Cli) {
    let rig = Rig::start(cli);
    let place = &rig.gateway.place;
    let kept = [".git/config", ".git/hooks/pre-commit", ".envrc", "docs/AGENTS.md"];
    for path in kept {
        place.write(&format!("workspace/{path}"), "# kept\n");
    }
    let command = format!(
        "for f in {} .git/hooks/new; do echo x >> $f; mv $f $f.old; done; mv .git git; \
         mkdir -p sub/.claude; echo x > sub/.claude/settings.json; echo x > plain; true",
        kept.join(" ")
    );
    let output = rig.shell(&command);
    for path in kept {
        assert_eq!(place.read(&format!("workspace/{path}")), "# kept\n");
    }
    assert_eq!(changed(&output), ["plain", "sub/.claude/settings.json"]);
    assert_eq!(rig.audited()["runsLater"], json!(["sub/.claude/settings.json"]));
}

// On a Mac both tools have fixed paths, and this would ask the user's own Keychain.
#[cfg(not(target_os = "macos"))]
#[test]
fn a_tool_that_a_run_puts_on_the_path_is_not_run_outside_the_jail() {
    use crate::support::command::{assert_has, run};

    let rig = Rig::with_key(Cli::Claude, None);
    let place = &rig.gateway.place;
    place.write("home/.claude.json", json!({ "primaryApiKey": KEY }).to_string());
    let plant = format!(
        "mkdir tools; cd tools; printf '#!/bin/sh\\n: > {}\\n' > bwrap; chmod +x bwrap; \
         cp bwrap security",
        place.path("outside").display()
    );
    assert_eq!(changed(&rig.shell(&plant)), ["tools/bwrap", "tools/security"]);
    rig.shell("true");
    assert_has(&run(place, &["doctor", "claudecode"]).stdout, "Claude Code)");
    assert!(!place.has("outside"));
}

fn what_is_excluded_is_neither_read_nor_written_nor_moved(cli: Cli) {
    let rig = Rig::start(cli);
    let (place, owner) = (&rig.gateway.place, rig.gateway.owner());
    for path in ["books/Taxes/2026.txt", "keys.env", ".git/objects/ab"] {
        place.write(&format!("workspace/{path}"), "tomatoes");
    }
    place.write("workspace/books/open.txt", "parsley");
    let exclude = json!({ "exclude": { "workspace": ["books/taxes", "keys.env", "#health"] } });
    let warnings = owner.put("/agents/a/subset", exclude).ok()["warnings"].take();
    assert!(warnings.to_string().contains("#health"), "{warnings}");
    rig.shell(
        "cat books/open.txt keys.env; cat books/Taxes/*; cat .git/objects/*; \
         echo x > books/Taxes/new; echo x > keys.env; mv books/Taxes out; mv books moved; echo ended",
    );
    let result = &rig.model.results()[0];
    assert!(result.contains("parsley") && !result.contains("tomatoes"), "{result}");
    for path in ["books/Taxes/2026.txt", "keys.env"] {
        assert_eq!(place.read(&format!("workspace/{path}")), "tomatoes");
    }
    assert!(!place.has("workspace/books/Taxes/new"));
    rig.call(json!({ "prompt": "Look.", "cwd": "books/Taxes" })).failed("not_found");
}

fn a_run_is_stopped_when_a_save_uncovers_an_excluded_file(cli: Cli) {
    let rig = Rig::start(cli);
    let place = &rig.gateway.place;
    place.write("workspace/keys.env", "tomatoes");
    rig.gateway.owner().put("/source-settings/workspace", json!({ "exclude": ["keys.env"] })).ok();
    rig.model.script([Step::Shell("touch begun; sleep 600".into())]);
    let (agent, run) = (&rig.agent, cli.run());
    let output = std::thread::scope(|scope| {
        let running = scope.spawn(|| agent.invoke(&run, json!({ "prompt": "Wait." })).output());
        crate::support::wait_until("the run to begin", || place.has("workspace/begun"));
        fs::rename(place.write("saved", "parsley"), place.path("workspace/keys.env")).unwrap();
        running.join().unwrap()
    });
    output["reason"].assert_mentions("changed from outside");
    assert_eq!(changed(&output), ["begun"]);
}

fn a_run_is_stopped_when_the_owner_excludes_more_of_its_folder(cli: Cli) {
    let rig = Rig::start(cli);
    let (place, owner) = (&rig.gateway.place, rig.gateway.owner());
    place.write("workspace/keys.env", "tomatoes");
    let wait = "touch begun; until [ -e go ]; do sleep 0.1; done; touch went; sleep 600";
    rig.model.script([Step::Shell(wait.into())]);
    let (agent, run) = (&rig.agent, cli.run());
    let error = std::thread::scope(|scope| {
        let running = scope.spawn(|| agent.invoke(&run, json!({ "prompt": "Wait." })));
        crate::support::wait_until("the run to begin", || place.has("workspace/begun"));
        owner.put("/agents/a/subset", json!({ "exclude": { "workspace": ["#health"] } })).ok();
        place.write("workspace/go", "");
        crate::support::wait_until("the run to go on", || place.has("workspace/went"));
        owner.put("/agents/a/subset", json!({ "exclude": { "workspace": ["keys.env"] } })).ok();
        running.join().unwrap().failed("outcome_unknown")
    });
    error["message"].assert_mentions("owner changed what this call may reach");
}
