//! What an agent and the owner see of a run.

use std::thread;

use super::*;
use crate::support::command::{assert_has, run};

for_both!(
    builds_a_file_that_the_workspace_returns,
    an_approved_call_is_only_recorded_until_real_launch,
    a_prompt_stays_text,
    a_refusal_by_the_model_is_a_failed_run_with_its_cause,
);

fn builds_a_file_that_the_workspace_returns(cli: Cli) {
    let rig = Rig::start(cli);
    let place = &rig.gateway.place;
    place.write("workspace/old.txt", "old");
    place.write("workspace/kept.txt", "kept");
    place.write("workspace/edited.txt", "a");
    let edit = match cli {
        Cli::Claude => {
            let path = place.path("workspace/tool.txt");
            Step::Tool("Write".into(), json!({ "file_path": path, "content": "汤\n" }))
        }
        Cli::Codex => Step::Shell(
            "printf '*** Begin Patch\\n*** Add File: tool.txt\\n+汤\\n*** End Patch\\n' | apply_patch"
                .into(),
        ),
    };
    let command = "mkdir src; echo hi > src/made.txt; echo b >> edited.txt; mv old.txt ~; pwd; env";
    rig.model.script([Step::Shell(command.into()), edit]);
    let output = rig.call(json!({ "prompt": "Build the saffron file." })).output();

    for (field, value) in [("ok", true), ("launched", true), ("sandboxed", true)] {
        assert_eq!(output[field], value, "{output}");
    }
    assert_eq!(output["exitCode"], 0);
    let expected = json!([
        { "path": "edited.txt", "change": "modified" },
        { "path": "old.txt", "change": "deleted" },
        { "path": "tool.txt", "change": "created" },
        { "path": "src/made.txt", "change": "created" },
    ]);
    assert_eq!(output["changedFiles"], expected, "{output}");
    for (path, content) in [("src/made.txt", "hi\n"), ("tool.txt", "汤\n")] {
        assert_eq!(rig.agent.invoke(READ, json!({ "path": path })).output()["content"], content);
    }
    assert_has(&rig.model.requests()[0].head, KEY);

    let (workspace, said) = (place.path("workspace"), output["output"].text());
    assert_has(&rig.model.results()[0], workspace.to_str().unwrap());
    assert_has(said, "\nHOME=~\n");
    for private in [workspace.to_str().unwrap(), KEY, "owners-value", "PLEXUS_"] {
        assert!(!said.contains(private), "{private} is in {said}");
    }
    let audited = rig.audited();
    assert_eq!((&audited["folder"], &audited["changedCount"]), (&json!(workspace), &json!(4)));
    audited["command"][0].assert_mentions("/bin/c");
    let audit = rig.gateway.owner().get("/audit/export").text;
    assert!(!audit.contains(KEY) && !audit.contains("saffron"), "{audit}");
}

fn an_approved_call_is_only_recorded_until_real_launch(cli: Cli) {
    let (gateway, model) = (gateway(), Model::start());
    cli.point(&gateway, &model);
    cli.store_key(&gateway, KEY);
    cli.set(&gateway, json!({ "realLaunch": null }));
    let (owner, agent) = (gateway.owner(), gateway.agent("a", &[&cli.run()]));
    assert_eq!(agent.entries().find("id", &cli.run())["longRunning"], true);
    let call = || agent.invoke(&cli.run(), json!({ "prompt": "Tidy <b>up</b>." }));
    let approve = |launches: bool| {
        let pending = call().pending();
        let preview = owner.card(&pending)["preview"].take();
        assert_eq!(preview["launches"], launches);
        assert_eq!(preview["text"], "Tidy <b>up</b>.");
        owner.approve(&pending);
    };
    approve(false);
    assert_eq!(call().output()["launched"], false);
    assert!(model.requests().is_empty());

    // An approval to record does not launch.
    approve(false);
    cli.set(&gateway, json!({ "realLaunch": true }));
    approve(true);
    assert_eq!(call().output()["output"], "Done.");
}

fn a_prompt_stays_text(cli: Cli) {
    let rig = Rig::start(cli);
    for prompt in ["--version", "/cost", "!touch a; $(touch b) 'c' \"d\" \\ \n汤 🍅"] {
        rig.model.script([Step::Say("Heard.".into())]);
        let output = rig.call(json!({ "prompt": prompt })).output();
        assert_eq!((output["output"].text(), changed(&output)), ("Heard.", vec![]));
        let quoted = json!(prompt).to_string();
        assert_has(&rig.model.requests()[0].body.to_string(), &quoted[1..quoted.len() - 1]);
    }
}

fn a_refusal_by_the_model_is_a_failed_run_with_its_cause(cli: Cli) {
    let rig = Rig::start(cli);
    rig.model.script([Step::Shell("touch half".into()), Step::Refuse(400)]);
    let output = rig.call(json!({ "prompt": "Do it." })).output();
    assert_eq!((&output["ok"], &output["exitCode"]), (&json!(false), &json!(1)), "{output}");
    output["reason"].assert_mentions("The mock says no.");
    assert_eq!(changed(&output), ["half"]);
}

#[test]
fn long_output_is_cut_between_characters() {
    let rig = Rig::start(Cli::Codex);
    rig.model.script([Step::Say("汤".repeat(400_000))]);
    let output = rig.call(json!({ "prompt": "Talk." })).output();
    assert_eq!((output["output"].text().len(), &output["truncated"]), (1_048_575, &json!(true)));
}

#[test]
fn cwd_is_a_folder_inside_the_workspace() {
    let rig = Rig::start(Cli::Codex);
    let place = &rig.gateway.place;
    place.write("workspace/-a b/file", "");
    std::os::unix::fs::symlink(place.path("vault"), place.path("workspace/out")).unwrap();
    rig.model.script([Step::Shell("touch here".into())]);
    let call = |cwd| rig.call(json!({ "prompt": "Do it.", "cwd": cwd }));
    for (cwd, reason) in [
        ("..", "path_confinement"),
        ("/", "path_confinement"),
        ("out", "path_confinement"),
        ("absent", "not_found"),
        ("-a b/file", "wrong_kind"),
    ] {
        let error = call(cwd).body["error"].take();
        assert_eq!(error["detail"]["reason"], reason, "{error}");
        error["message"].assert_mentions("`cwd`");
    }
    assert_has(&rig.call(json!({ "prompt": " \n" })).text, "`prompt` must not be empty");
    assert!(rig.model.requests().is_empty());
    assert_eq!(changed(&call("-a b").output()), ["-a b/here"]);
}

#[test]
fn two_runs_at_once_each_list_their_own_changes() {
    let gateway = gateway();
    let clis = [Cli::Claude, Cli::Codex].map(|cli| (cli, Model::start()));
    for (cli, model) in &clis {
        cli.point(&gateway, model);
        cli.store_key(&gateway, KEY);
        model.script([Step::Shell(format!("touch {}; sleep 1", cli.source()))]);
    }
    let agent = &gateway.trusted_agent("a", &["claudecode.run", "codex.run"]);
    thread::scope(|scope| {
        for (cli, _) in &clis {
            scope.spawn(move || {
                let output = agent.invoke(&cli.run(), json!({ "prompt": "Do it." })).output();
                assert_eq!(changed(&output), [cli.source()]);
            });
        }
    });
}

#[test]
fn a_folder_of_its_own_replaces_the_workspace() {
    let rig = Rig::start(Cli::Claude);
    let place = &rig.gateway.place;
    rig.cli.set(&rig.gateway, json!({ "authorizedDir": place.folder("project") }));
    let rig = Rig { agent: rig.gateway.trusted_agent("b", &["claudecode.run"]), ..rig };
    rig.shell("touch made ../workspace/made");
    assert!(rig.gateway.place.has("project/made") && !rig.gateway.place.has("workspace/made"));
}

#[test]
fn doctor_starts_each_cli_in_its_jail() {
    let (gateway, model) = (gateway(), Model::start());
    for cli in [Cli::Claude, Cli::Codex] {
        cli.point(&gateway, &model);
        cli.store_key(&gateway, KEY);
    }
    let files = || std::fs::read_dir(gateway.place.path("workspace")).unwrap().count();
    let before = files();
    let report = run(&gateway.place, &["doctor", "claudecode", "codex"]).ok();
    for check in ["jail: It blocked all", "the proxy", "a new terminal", "a turn with a mock model"]
    {
        assert_eq!(report.matches(&format!("ok    {check}")).count(), 2, "{report}");
    }
    assert_eq!(files(), before);
    for cli in [Cli::Claude, Cli::Codex] {
        assert_eq!(gateway.owner().health(cli.source())["refusedHosts"], json!(null));
    }
    for words in ["(Claude Code)", "codex-cli ", "The stored key", "2 working"] {
        assert_has(&report, words);
    }
    assert!(model.requests().is_empty() && !report.contains(KEY));
}

#[test]
fn doctor_fails_a_cli_that_starts_but_does_not_do_a_turn() {
    use std::{fs, os::unix::fs::PermissionsExt};

    let gateway = gateway();
    let place = &gateway.place;
    Cli::Claude.store_key(&gateway, KEY);
    for (turn, words) in [
        ("echo broken >&2; exit 1", "It failed. broken"),
        ("echo The trial is done.", "The model's command made no file."),
        ("echo made >made.txt", "It did not give the model's answer."),
    ] {
        fs::remove_file(place.path("bin/claude")).unwrap();
        let script = format!("#!/bin/sh\n[ \"$1\" != --version ] || exit 0\n{turn}\n");
        let program = place.write("bin/claude", script);
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
        let report = run(place, &["doctor", "claudecode"]).stdout;
        assert_has(&report, &format!("FAIL  a turn with a mock model: {words}"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_missing_cli_or_jail_is_unavailable_with_its_cure() {
    let (gateway, model) = (Place::new(), Model::start());
    install_clis(&gateway);
    let (bin, workspace) = (gateway.path("bin"), gateway.path("workspace"));
    let setup = Setup::default().variable("PATH", &bin);
    let gateway = setup.start_in(gateway, &["--workspace", workspace.to_str().unwrap()]);
    for (cli, program) in [(Cli::Claude, "claude"), (Cli::Codex, "codex")] {
        cli.point(&gateway, &model);
        let agent = gateway.trusted_agent(program, &[&cli.run()]);
        let refusal = || {
            let reply = agent.invoke(&cli.run(), json!({ "prompt": "Do it." }));
            reply.refused(503, "source_unavailable")["message"].take()
        };
        refusal().assert_mentions("bubblewrap");
        std::fs::remove_file(bin.join(program)).unwrap();
        refusal().assert_mentions("npm install -g");
    }
    assert!(model.requests().is_empty());
}
