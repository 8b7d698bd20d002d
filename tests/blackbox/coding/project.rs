//! What a run has of the project and of the owner's tools.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use super::*;
use crate::support::{
    command::{assert_has, run},
    in_repository,
};

#[test]
fn claude_md_reaches_the_model_from_the_top_down_to_cwd() {
    let rig = Rig::start(Cli::Claude);
    let place = &rig.gateway.place;
    for (path, text) in [
        ("CLAUDE.md", "Use saffron. @more.md"),
        ("more.md", "Use sumac."),
        ("sub/CLAUDE.md", "Use mace."),
    ] {
        place.write(&format!("workspace/{path}"), text);
    }
    for (cwd, words) in [("", ["saffron", "sumac"]), ("sub", ["saffron", "mace"])] {
        rig.model.script([Step::Say("Heard.".into())]);
        rig.call(json!({ "prompt": "Cook.", "cwd": cwd })).output();
        let sent = rig.model.requests()[0].body.to_string();
        assert!(words.iter().all(|word| sent.contains(&format!("Use {word}."))), "{cwd}");
    }
}

#[test]
fn a_run_has_the_toolchains_to_read_and_commits_as_the_owner() {
    let rig = Rig::start(Cli::Codex);
    let place = &rig.gateway.place;
    place.write("home/.gitconfig", "[user]\nname = Zoë\nemail = zoe@example.com\n");
    place.write("home/.tool/token", "hush");
    let tool = place.write("home/.tool/bin/tool", "#!/bin/sh\necho built\n");
    fs::set_permissions(&tool, fs::Permissions::from_mode(0o755)).unwrap();
    rig.cli.set(&rig.gateway, json!({ "read": ["~/.tool/bin"] }));
    let rig = Rig { agent: rig.gateway.trusted_agent("b", &["codex.run"]), ..rig };
    rig.shell(
        "exec 2>/dev/null; ~/.tool/bin/tool; cat ~/.tool/token; touch ~/.tool/bin/new; git init -q; \
         git commit -q --allow-empty -m a; git log --format='%an <%ae>'",
    );
    assert_eq!(rig.model.results()[0].trim(), "built\nZoë <zoe@example.com>");
    assert!(!rig.gateway.place.has("home/.tool/bin/new"));
}

/// The files are large, so they are hard links where that is possible.
fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy_tree(&from, &to);
        } else if fs::hard_link(&from, &to).is_err() {
            fs::copy(from, to).unwrap();
        }
    }
}

#[test]
fn codex_works_as_its_installer_lays_it_out_and_is_not_ok_without_its_tools() {
    let rig = Rig::start(Cli::Codex);
    let place = &rig.gateway.place;
    let packages = fs::read_dir(in_repository("node_modules/@openai")).unwrap().flatten();
    let vendor = packages.map(|it| it.path().join("vendor")).find(|it| it.is_dir()).unwrap();
    let standalone = place.path("home/.codex/packages/standalone");
    let release = standalone.join("releases/0.177.3");
    copy_tree(&fs::read_dir(vendor).unwrap().next().unwrap().unwrap().path(), &release);
    symlink(&release, standalone.join("current")).unwrap();
    symlink(standalone.join("current/bin/codex"), place.folder("home/.local/bin").join("codex"))
        .unwrap();
    fs::remove_file(place.path("bin/codex")).unwrap();
    let beside = place.write("home/.codex/config.toml", "# private");
    let output = rig.shell(&format!("touch made; command -v rg; cat {}", beside.display()));
    assert_eq!(changed(&output), ["made"]);
    assert_has(output["output"].text(), "codex-path/rg");
    assert!(!output.to_string().contains("# private"));
    run(place, &["doctor", "codex"]).ok();

    fs::remove_file(release.join("bin/codex-code-mode-host")).unwrap();
    let output = rig.call(json!({ "prompt": "Do it." })).output();
    assert_eq!(output["ok"], false, "{output}");
    output["reason"].assert_mentions("can run no tool");
    assert_has(&run(place, &["doctor", "codex"]).stdout, "codex-code-mode-host");
}
