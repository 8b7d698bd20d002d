//! What `plexus doctor` tries in a jail, and that each of those checks can fail.

use crate::support::{
    Place, Setup, ValueExt,
    command::{assert_has, disable_sources, run},
};

const USES: [&str; 6] = [
    "a here-document in sh",
    "a here-document in bash",
    "a here-document in zsh",
    "mktemp",
    "a commit with git",
    "a new terminal",
];

#[test]
fn all_that_programs_need_works_in_the_jail_of_plexus_run_and_nothing_is_left() {
    let gateway = Setup::default().start_in(Place::new(), &[]);
    let place = &gateway.place;
    disable_sources(place);
    let report = run(place, &["doctor", "--json"]).json(0);
    let is_mac = cfg!(target_os = "macos");
    let checks = &report["runJail"]["checks"];
    assert_eq!(checks.column("name")[1..], USES);
    assert_eq!(checks.column("detail")[1..], ["It works."; 6]);
    assert_has(
        checks.column("detail")[0],
        &format!("It blocked all {} attempts.", if is_mac { 7 } else { 5 }),
    );
    for folder in ["state", "tmp"] {
        let names = place.path(folder).read_dir().unwrap().map(|it| it.unwrap().file_name());
        assert_eq!(names.filter(|name| name.to_str().unwrap().starts_with("doctor-")).count(), 0);
    }
    assert!(!place.has("agent/jails"));
    assert_eq!(report["denials"].is_object(), is_mac);
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, process::Command};

    use super::*;
    use crate::{
        confinement::ATTEMPTS,
        support::{Value, command::Job, json},
    };

    fn program(place: &Place, name: &str, script: &str) {
        let path = place.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn doctor(place: &Place, arguments: &[&str]) -> Job {
        let path = format!("{}:/usr/bin:/bin", place.path("bin").display());
        Job::start(place.plexus(&[&["doctor"], arguments].concat()).env("PATH", path))
    }

    /// Runs the jail's part of the trial with only `bin` on its `PATH`, aimed at this test.
    fn trial(place: &Place, mut command: Command) -> Value {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let targets = json!({
            "state_file": place.write("state/file", ""), "outside_file": place.write("outside", ""),
            "port": listener.local_addr().unwrap().port(), "pid": std::process::id(),
        });
        command.args(["--jail-trial", &targets.to_string()]).env("PATH", place.folder("bin"));
        Job::start(command.current_dir(place.folder("project"))).end().json(0)
    }

    #[test]
    fn without_a_jail_every_attempt_succeeds_and_a_missing_program_is_no_fault() {
        let place = Place::new();
        let checks = trial(&place, place.plexus(&[]));
        assert_eq!(checks[0]["ok"], false);
        for attempt in ATTEMPTS {
            checks[0]["detail"].assert_mentions(&format!("{attempt} (The kernel allowed it.)"));
        }
        for optional in [2, 3, 5] {
            assert_eq!(checks[optional]["ok"], true);
            checks[optional]["detail"].assert_mentions("not installed");
        }
    }

    #[test]
    fn each_use_fails_where_it_is_broken() {
        let place = Place::new();
        for name in ["sh", "zsh", "mktemp", "git"] {
            program(&place, name, "echo 'not permitted' >&2; exit 1");
        }
        // It succeeds, and prints nothing.
        program(&place, "bash", "");
        let mut without_terminals = place.command("/usr/bin/bwrap");
        without_terminals
            .args("--dev-bind / / --tmpfs /dev --dev-bind /dev/null /dev/null".split(' '));
        without_terminals.arg(env!("CARGO_BIN_EXE_plexus"));
        let checks = trial(&place, without_terminals);
        assert_eq!(checks.column("name")[1..], USES);
        assert!(checks.items().iter().all(|check| check["ok"] == false), "{checks}");
        checks[1]["detail"].assert_mentions("not permitted");
    }

    #[test]
    fn a_jail_that_confines_nothing_or_does_not_start_is_a_fault() {
        let gateway = Setup::default().start_in(Place::new(), &[]);
        let place = &gateway.place;
        for (bwrap, words) in [
            (r#"until [ "$1" = -- ]; do shift; done; shift; "$@"; exit"#, "jail: It did not block"),
            (
                "echo broken >&2; exit 1",
                "try the jail: It did not do its work (exit status: 1). broken",
            ),
        ] {
            program(place, "bwrap", bwrap);
            let ended = doctor(place, &[]).end();
            assert_has(&ended.stdout, &format!("plexus run: FAULT\n  FAIL  {words}"));
            assert_has(&ended.stdout, ", 1 fault.");
            ended.fails(1, "the jail of `plexus run`");
        }
    }

    #[test]
    fn a_machine_that_cannot_make_jails_gets_the_cure_and_no_fault() {
        let gateway = Setup::default().start_in(Place::new(), &[]);
        let place = &gateway.place;
        let assert_cure = |words| {
            let mut doctor = place.plexus(&["doctor", "--json"]);
            let report = Job::start(doctor.env("PATH", place.folder("bin"))).end().json(0);
            assert_eq!(report["runJail"]["verdict"], "not_set_up");
            report["runJail"]["detail"].assert_mentions(words);
        };
        assert_cure("apt install bubblewrap");
        for (said, cure) in [("setting up uid map", "AppArmor"), ("Unknown option", "too old")] {
            program(place, "bwrap", &format!("echo 'bwrap: {said}' >&2; exit 1"));
            assert_cure(cure);
        }
    }

    #[test]
    fn the_report_quotes_the_denials_of_its_own_sandboxes_within_bounds() {
        let gateway = Setup::default().start();
        let (place, home) = (&gateway.place, gateway.place.path("home"));
        let event = |text: String| json!({ "eventMessage": text }).to_string() + "\n";
        let ours = |text: String| event(format!("Sandbox: {text}\nplexus-sandbox"));
        let mut log = String::from("Filtering the log data\n");
        log.extend((0..50).map(|n| ours(format!("plexus(7) deny(1) file-read-data /{n}"))));
        let of_zsh = |id| ours(format!("zsh({id}) deny(1) file-write-create {}/a", home.display()));
        log.extend([of_zsh(8), of_zsh(9)]);
        log += &ours(format!("git(3) deny(1) file-read-data /{}", "x".repeat(999)));
        log += &event("Sandbox: Mail(4) deny(1) file-read-data /plexus-sandbox/other".into());
        place.write("home/log", log);
        program(place, "sandbox-exec", "");
        program(place, "log", r#"printf '%s\n' "$@" >"$HOME/asked"; cat "$HOME/log""#);

        let began = jiff::Timestamp::now().as_second();
        let denials = &doctor(place, &["workspace", "--json"]).end().json(0)["denials"];
        assert_eq!((denials["lines"].items().len(), &denials["leftOut"]), (40, &json!(12)));
        assert_eq!(denials["lines"][0].as_str().unwrap().len(), 300);
        assert_eq!(denials["lines"][1], "zsh deny(1) file-write-create ~/a");
        assert!(!denials.to_string().contains("Mail"));
        let asked = place.read("home/asked");
        let asked = Vec::from_iter(asked.lines());
        assert!(asked[4].parse::<jiff::Timestamp>().unwrap().as_second() >= began, "{asked:?}");
        assert_has(asked[6], r#"eventMessage CONTAINS "plexus-sandbox""#);
        assert_has(
            &doctor(place, &["workspace"]).end().ok(),
            "\n  zsh deny(1) file-write-create ~/a\n",
        );

        program(place, "log", "echo 'Must be admin' >&2; exit 77");
        assert_has(&doctor(place, &["workspace"]).end().ok(), "`log show` failed: Must be admin");
    }
}
