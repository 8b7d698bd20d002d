//! What a jailed program can and cannot reach.

use std::{net::TcpListener, process::Command};

use super::*;
use crate::jail::autorun_files;

#[test]
fn a_program_works_in_its_folder_and_sees_nothing_else_of_the_home() {
    let owner = TestHome::new();
    let script = r#"cat plan - > made; echo note > ~/note; cat "$1/diary" "$1/.plexus/key"
        echo x > "$1/planted"; exit 7"#;
    let ran = owner.run(&owner.shell(script), b" and input");
    assert!(matches!(ran.ending, ProgramEnd::Exited(status) if status.code() == Some(7)));
    assert_eq!(ran.stdout, b"");
    assert_eq!(text(owner.at("work/made")), "the plan and input");
    assert_eq!(text(owner.at("../scratch/note")), "note\n");
    assert!(!owner.at("planted").exists());
}

#[test]
fn protected_paths_cannot_be_changed_replaced_or_renamed_away() {
    let owner = TestHome::new();
    let kept = ["work/sub/.git/config", "work/.claude/settings.json", "work/CLAUDE.md"];
    let kept = kept.map(|path| owner.put(path, "kept"));
    let mut jail = owner.shell(
        "for f in sub/.git/config .claude/settings.json CLAUDE.md; do
            echo x > $f; rm -f $f; echo x > new; mv new $f; ln $f hard && echo x > hard; done
        for d in sub/.git sub .claude; do perl -e 'rename $ARGV[0], q(away)' $d; done
        echo x > .claude/new; echo free > sub/.git/HEAD",
    );
    jail.protected = autorun_files::existing(&owner.at("work"));
    owner.output(&jail);
    assert_eq!(kept.map(text), ["kept"; 3]);
    assert!(!owner.at("work/away").exists() && !owner.at("work/.claude/new").exists());
    assert_eq!(text(owner.at("work/sub/.git/HEAD")), "free\n");
}

#[test]
fn a_protected_symlink_exposes_nothing_and_protects_its_target() {
    let owner = TestHome::new();
    owner.link("work/.envrc", "../diary");
    owner.link("work/.claude", &owner.home);
    owner.link("work/CLAUDE.md", "plan");
    let mut jail = owner.shell("cat .envrc .claude/diary; echo x > CLAUDE.md; echo end");
    jail.protected = autorun_files::existing(&owner.at("work"));
    jail.protected.push(owner.at("work/.mcp.json"));
    assert_eq!(owner.output(&jail), "end\n");
    assert_eq!(text(owner.at("work/plan")), "the plan");
    assert!(!owner.at("work/.mcp.json").exists());
}

#[test]
fn of_nested_paths_the_deeper_one_counts() {
    let owner = TestHome::new();
    let files = ["data/a", "data/out/b", "data/out/kept/c"].map(|path| owner.put(path, "old\n"));
    let mut jail =
        owner.shell("cd ../data; for f in a out/b out/kept/c; do echo new > $f; cat $f; done");
    jail.read = ["data", "data/out/kept", "absent"].map(|path| owner.at(path)).into();
    jail.write.push(owner.at("data/out"));
    assert_eq!(owner.output(&jail), "old\nnew\nold\n");
    assert_eq!(files.map(text), ["old\n", "new\n", "old\n"]);
}

#[test]
fn no_path_brings_in_the_home_or_the_state_folder() {
    let owner = TestHome::new();
    owner.link("work/up", "..");
    for path in ["", "..", "/", ".plexus", ".plexus/key", "work/up"].map(|path| owner.at(path)) {
        let jail = || owner.shell("true");
        for jail in [
            Jail { read: vec![path.clone()], ..jail() },
            Jail { write: vec![path.clone()], ..jail() },
            Jail { home: path.clone(), ..jail() },
        ] {
            assert!(owner.refusal(&jail).contains("narrower folder"), "{path:?}");
        }
    }
    let outside = Jail { cwd: owner.at("work/up"), ..owner.shell("true") };
    assert!(owner.refusal(&outside).contains("working folder"));
}

#[test]
fn the_environment_is_an_allowlist_and_in_no_command_line() {
    let owner = TestHome::new();
    let mut jail = owner.shell(r#"printf '%s|' "$KEY" "$GATEWAY_ONLY" "$HOME""#);
    let value = "made-up\n--bind / / $(date)";
    jail.environment.insert("KEY".into(), value.into());
    let home = jail.home.canonicalize().unwrap();
    assert_eq!(owner.output(&jail), format!("{value}||{}|", home.display()));
    let line = owner.command(&jail).unwrap().command_line;
    assert_eq!((line.len(), &*line[1]), (6, "/bin/sh"));

    jail.environment.insert("OTHER".into(), "a\0--share-net".into());
    assert!(owner.refusal(&jail).contains("NUL"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_holds_no_privilege_or_descriptor_of_the_jails_making() {
    let owner = TestHome::new();
    let mut jail = owner.shell(
        "ls /proc/$$/fd; grep CapEff /proc/self/status; [ $(id -u) != 0 ] && whoami
        grep -c made-u[p] /proc/1/cmdline; ls /etc/shadow; touch /new /usr/new || echo closed",
    );
    jail.protected = vec![owner.put("work/sub/CLAUDE.md", "")];
    jail.environment.insert("KEY".into(), "made-up".into());
    // A launcher closes what it inherits, but a test runner does not.
    let plain = Command::new("/bin/sh").args(["-c", "ls /proc/$$/fd; true"]).output().unwrap();
    let inherited = String::from_utf8(plain.stdout).unwrap();
    assert_eq!(owner.output(&jail), inherited + "CapEff:\t0000000000000000\nuser\n0\nclosed\n");
}

#[test]
fn the_network_is_there_only_if_asked_for() {
    let (owner, listener) = (TestHome::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap();
    let script =
        format!("perl -MIO::Socket::INET -e 'print !!IO::Socket::INET->new(q({address}))'");
    assert_eq!(owner.output(&owner.shell(&script)), "");
    assert_eq!(owner.output(&Jail { network: JailNetwork::Open, ..owner.shell(&script) }), "1");

    let files = "cat /etc/resolv.conf /etc/ssl/cert.pem /etc/ssl/certs/ca-certificates.crt; true";
    let outside = Command::new("/bin/sh").args(["-c", files]).output().unwrap();
    let inside = owner.output(&Jail { network: JailNetwork::Open, ..owner.shell(files) });
    assert!(!inside.is_empty() && inside.as_bytes() == outside.stdout);
}

/// It only asks for the right to write. Root has it by its id alone.
#[cfg(target_os = "linux")]
#[test]
fn the_kernels_settings_are_not_writable() {
    let owner = TestHome::new();
    let script = r#"for f in /proc/sys/kernel/core_pattern /proc/sys/vm/swappiness; do
        perl -MPOSIX -e 'print -e $ARGV[0], access($ARGV[0], W_OK) ? "open " : "closed "' $f; done"#;
    assert_eq!(owner.output(&owner.shell(script)), "1closed 1closed ");
}

#[test]
fn the_target_of_a_symlinked_hook_is_protected_too() {
    let owner = TestHome::new();
    let script = owner.put("work/scripts/check", "kept");
    owner.link("work/.git/hooks/pre-commit", "../../scripts/check");
    let mut jail = owner.shell("echo x > scripts/check; mv scripts away; echo free > scripts/new");
    jail.protected = autorun_files::existing(&owner.at("work"));
    owner.output(&jail);
    assert_eq!([script, owner.at("work/scripts/new")].map(text), ["kept", "free\n"]);
}

#[test]
fn a_read_only_folder_cannot_be_moved_with_its_parent() {
    let owner = TestHome::new();
    owner.put("work/shelf/books/one", "kept");
    let script = "mv shelf moved; echo new > shelf/note; cat shelf/books/one";
    let jail = Jail { read: vec![owner.at("work/shelf/books")], ..owner.shell(script) };
    assert_eq!(owner.output(&jail), "kept");
    assert_eq!(text(owner.at("work/shelf/note")), "new\n");
}
