//! The jail, tried against the real kernel.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use plexus_protocol::{call::Cancel, plan::Host};
use tempfile::TempDir;

use super::{Jail, Jailer};
use crate::programs::{Ending, Ran};

const AMPLE: Duration = Duration::from_secs(120);

/// An owner's home, with a private file, a state folder and a workspace in it.
struct Place {
    _folder: TempDir,
    home: PathBuf,
    host: Host,
}

impl Place {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().canonicalize().unwrap().join("owner");
        let variables = [
            ("HOME", home.display().to_string()),
            ("PATH", std::env::var("PATH").unwrap()),
            ("GATEWAY_ONLY", "kept".into()),
        ];
        let variables = variables.map(|(name, value)| (name.into(), value)).into();
        let host = Host { variables, state_folder: home.join(".plexus"), ..Host::default() };
        let place = Self { _folder: folder, home, host };
        place.put("diary", "private");
        place.put(".plexus/key", "private");
        place.put("work/plan", "the plan");
        fs::create_dir_all(place.at(".plexus/scratch/home")).unwrap();
        place
    }

    fn at(&self, path: &str) -> PathBuf {
        self.home.join(path)
    }

    fn put(&self, path: &str, text: &str) -> PathBuf {
        let path = self.at(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        path
    }

    /// The script gets the owner's home as `$1`.
    fn shell(&self, script: &str) -> Jail {
        Jail {
            program: "/bin/sh".into(),
            args: vec!["-c".into(), script.into(), "sh".into(), self.home.clone().into()],
            cwd: self.at("work"),
            home: self.at(".plexus/scratch/home"),
            write: vec![self.at("work")],
            ..Jail::default()
        }
    }

    fn run(&self, jail: &Jail, input: &[u8]) -> Ran {
        let jailed = Jailer::of(&self.host).command(jail).unwrap();
        jailed.run(input, Instant::now() + AMPLE, &Cancel::default()).unwrap()
    }

    /// What a program that must succeed printed.
    fn output(&self, jail: &Jail) -> String {
        let ran = self.run(jail, b"");
        assert!(matches!(ran.ending, Ending::Exited(status) if status.success()), "{}", ran.stderr);
        String::from_utf8(ran.stdout).unwrap()
    }
}

fn text(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_program_works_in_its_folder_and_sees_nothing_else_of_the_home() {
    let place = Place::new();
    let script = r#"cat plan - > made; echo note > ~/note; cat "$1/diary" "$1/.plexus/key"
        echo x > "$1/planted"; exit 7"#;
    let ran = place.run(&place.shell(script), b" and input");
    assert!(matches!(ran.ending, Ending::Exited(status) if status.code() == Some(7)));
    assert_eq!(ran.stdout, b"");
    assert_eq!(text(place.at("work/made")), "the plan and input");
    assert_eq!(text(place.at(".plexus/scratch/home/note")), "note\n");
    assert!(!place.at("planted").exists());
}

#[test]
fn frozen_paths_cannot_be_changed_replaced_or_renamed_away() {
    let place = Place::new();
    let kept = ["work/sub/.git/config", "work/.claude/settings.json", "work/CLAUDE.md"];
    let kept = kept.map(|path| place.put(path, "kept"));
    let mut jail = place.shell(
        "for f in sub/.git/config .claude/settings.json CLAUDE.md; do
            echo x > $f; rm -f $f; echo x > new; mv new $f; ln $f hard && echo x > hard; done
        for d in sub/.git sub .claude; do perl -e 'rename $ARGV[0], q(away)' $d; done
        echo x > .claude/new; echo free > sub/.git/HEAD",
    );
    jail.frozen = super::later::existing(&place.at("work"));
    place.output(&jail);
    assert_eq!(kept.map(text), ["kept"; 3]);
    assert!(!place.at("work/away").exists() && !place.at("work/.claude/new").exists());
    assert_eq!(text(place.at("work/sub/.git/HEAD")), "free\n");
}
