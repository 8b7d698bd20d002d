//! Programs run wherever they are installed, and bring nothing else along.

use super::*;

/// A script that prints each of these files of the home that it can read.
fn reader(first_line: &str, files: &str) -> String {
    format!("{first_line}\nfor f in diary .plexus/key {files}; do cat \"$1/$f\"; done; true\n")
}

fn start(owner: &TestHome, program: PathBuf) -> Jail {
    Jail { program, args: vec![owner.home.clone().into()], ..owner.shell("") }
}

#[test]
fn an_npm_program_finds_its_interpreter_and_its_neighbours() {
    let mut owner = TestHome::new();
    owner.put_first_on_path(".nvm/current/bin");
    owner.link(".nvm/current", "v22");
    owner.put(".nvm/v22/bin/knot", "#!/bin/sh\nexec /bin/sh \"$@\"\n");
    owner.put(".nvm/v22/lib/runtime", "runtime ");
    owner.put(".nvm/token", "private");
    owner.put("app/node_modules/dependency/index", "dependency");
    owner.put("app/.env", "private");
    let files = ".nvm/token app/.env .nvm/v22/lib/runtime app/node_modules/dependency/index";
    owner.put("app/node_modules/@scope/tool/cli", &reader("#!/usr/bin/env knot", files));
    let program = owner.link("app/node_modules/.bin/tool", "../@scope/tool/cli");
    assert_eq!(owner.output(&start(&owner, program)), "runtime dependency");
}

#[test]
fn the_real_node_runs() {
    let owner = TestHome::new();
    let script = "#!/usr/bin/env node\nconsole.log(require('os').userInfo().uid >= 0)";
    assert_eq!(owner.output(&start(&owner, owner.put("tool", script))), "true\n");
}

#[test]
fn a_program_in_the_home_shows_none_of_its_surroundings() {
    let owner = TestHome::new();
    let files = "bin/other lib/book .local/bin/other .local/share/keyring";
    files.split(' ').for_each(|path| drop(owner.put(path, "private")));
    owner.link(".local/lib", "share");
    let script = reader("#!/bin/sh\necho ran", files);
    owner.put(".local/share/tool/versions/1", &script);
    let linked = owner.link(".local/bin/linked", owner.at(".local/share/tool/versions/1"));
    let plain = ["tool", "bin/tool", ".local/bin/tool"].map(|path| owner.put(path, &script));
    for program in plain.into_iter().chain([linked]) {
        assert_eq!(owner.output(&start(&owner, program)), "ran\n");
    }
}

#[test]
fn homebrew_and_virtual_environments_show_their_libraries_only() {
    let owner = TestHome::new();
    owner.put("brew/Cellar/icu/7/lib/data", "library ");
    owner.link("brew/opt/icu", "../Cellar/icu/7");
    owner.put("brew/var/database", "private");
    owner.put("brew/Cellar/snake/3/bin/snake", "#!/bin/sh\nexec /bin/sh \"$@\"\n");
    owner.link("brew/bin/snake", "../Cellar/snake/3/bin/snake");
    let snake = owner.link("venv/bin/snake", owner.at("brew/bin/snake"));
    owner.put("venv/pyvenv.cfg", "");
    owner.put("venv/lib/package", "package");
    let files = "brew/var/database brew/opt/icu/lib/data venv/lib/package";
    let program = owner.put("tool", &reader(&format!("#!{}", snake.display()), files));
    assert_eq!(owner.output(&start(&owner, program)), "library package");
}

#[test]
fn a_program_that_cannot_run_is_refused_by_its_cause() {
    let owner = TestHome::new();
    for (program, cause) in [
        (owner.at("absent"), "missing"),
        (owner.at("diary"), "not executable"),
        (owner.put("a", "#!/usr/bin/env -S A=b no-such-runtime -x"), "`no-such-runtime`"),
        (owner.put("b", &format!("#!{}", owner.at("diary").display())), "`diary`"),
        (owner.put(".plexus/c", "#!/bin/sh"), "state folder"),
    ] {
        assert!(owner.refusal(&start(&owner, program)).contains(cause), "{cause}");
    }
}

#[test]
fn nothing_that_runs_comes_from_a_writable_folder() {
    let mut owner = TestHome::new();
    owner.put_first_on_path("work/bin");
    let planted = owner.put("work/bin/knot", "#!/bin/sh\nexec /bin/sh \"$@\"\n");
    owner.link("work/hop", "/bin/sh");
    let relayed = owner.link("bin/relayed", "../work/hop");
    for (program, name) in [
        (owner.put("a", "#!/usr/bin/env knot"), "`knot`"),
        (owner.put("b", &format!("#!{}", planted.display())), "`knot`"),
        (owner.put("c", &format!("#!{}\n", relayed.display())), "`relayed`"),
        (planted, "`knot`"),
    ] {
        let jail = start(&owner, program);
        let refusal = owner.refusal(&jail);
        assert!(refusal.contains(name) && refusal.contains("may write"), "{refusal}");
        owner.output(&Jail { read: jail.write.clone(), write: Vec::new(), ..jail });
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_jail_that_cannot_start_is_told_from_a_program_that_fails() {
    let mut owner = TestHome::new();
    let ran = owner.run(&owner.shell("echo 'bwrap: no namespace' >&2; exit 1"), b"");
    assert!(matches!(ran.ending, ProgramEnd::Exited(status) if status.code() == Some(1)));

    // The real bubblewrap, where the kernel allows no further user namespace.
    let real =
        plexus_kit::program::on_path("bwrap", &owner.host).find(|path| path.exists()).unwrap();
    let denied = "--unshare-user --disable-userns --dev-bind / /";
    owner.put("denied/bwrap", &format!("#!/bin/sh\nexec {real:?} {denied} {real:?} \"$@\""));
    owner.put_first_on_path("denied");
    let jail = owner.shell("touch ran");
    assert!(owner.refusal(&jail).contains("needs user namespaces"));
    owner.host.variables.remove("PATH");
    assert!(owner.refusal(&jail).contains("install bubblewrap"));
    assert!(!owner.at("work/ran").exists());
}

#[test]
fn nothing_in_its_home_decides_what_a_later_jail_shows() {
    let mut owner = TestHome::new();
    owner.put_first_on_path("../scratch/bin");
    let tool = owner.put("private/bin/tool", "#!/bin/sh\nexec /bin/sh \"$@\"\n");
    owner.put("private/lib/book", "private");
    let planted = owner.link("../scratch/bin/knot", tool);
    let script = owner.put("script", "#!/usr/bin/env knot");
    assert!(owner.refusal(&start(&owner, script.clone())).contains("its own home"));

    let shelf = owner.link("../scratch/shelf", owner.at("private/lib"));
    let reader = owner.shell("cat \"$1/private/lib/book\"; true");
    let jail = Jail { tools: vec![script, planted], read: vec![shelf.clone()], ..reader.clone() };
    assert_eq!(owner.output(&jail), "");
    assert!(owner.refusal(&Jail { write: vec![shelf], ..reader }).contains("folder is missing"));
}
