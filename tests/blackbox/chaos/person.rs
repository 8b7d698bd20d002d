//! The person: goes on editing the notes that the agents change, without asking the gateway.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Write,
    os::unix::fs::MetadataExt,
    path::Path,
    thread,
};

use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};

use super::{
    notes::{self, HEADING},
    plan::Save,
    world::World,
};

pub fn begin_notes(world: &World, round: usize) {
    fs::create_dir(world.vault.join(notes::folder(round))).unwrap();
    for index in 0..2 {
        let path = world.vault.join(notes::of_round(round, index));
        fs::write(path, format!("# Log\n{HEADING}\n")).unwrap();
    }
}

pub fn work(world: &World, round: usize, saves: &[Save], is_over: impl Fn() -> bool) {
    for (number, save) in saves.iter().cycle().enumerate().take_while(|_| !is_over()) {
        if !save.is_aimed {
            thread::sleep(save.pause);
        } else if world.wait_for_change(save.pause) {
            thread::sleep(save.pause / 400);
        }
        let path = world.vault.join(notes::of_round(round, save.note));
        let line = format!("typed-{round}-{number}-end\n");
        if save.is_in_place {
            append(world, &path, line);
        } else {
            replace(world, &path, line);
        }
        if number == 0 {
            let [from, to] = [round, round + 1].map(|it| world.vault.join(notes::private(it)));
            fs::rename(from, to).unwrap();
        }
    }
}

fn append(world: &World, path: &Path, line: String) {
    let mut file = File::options().append(true).open(path).unwrap();
    file.write_all(line.as_bytes()).unwrap();
    // Outside the promises: a program that holds a file open while an agent replaces it.
    if file.metadata().unwrap().ino() == path.metadata().unwrap().ino() {
        world.history().saves.push(line);
    } else {
        world.history().overtaken_saves += 1;
    }
}

/// As an editor saves. The rename is an exchange, which shows what the person has overwritten.
fn replace(world: &World, path: &Path, line: String) {
    let (seen, draft) = (fs::read_to_string(path).unwrap(), world.vault.with_file_name("draft"));
    fs::write(&draft, seen.replacen(HEADING, &format!("{line}{HEADING}"), 1)).unwrap();
    renameat2(AT_FDCWD, &draft, AT_FDCWD, path, RenameFlags::RENAME_EXCHANGE).unwrap();
    let displaced = fs::read_to_string(&draft).unwrap();
    fs::remove_file(draft).unwrap();
    let count = |text: &str, mark: &str| text.matches(mark).count();
    let marks = seen.lines().chain(displaced.lines()).filter(|it| it.starts_with("mark-"));
    let changed = marks.filter(|mark| count(&seen, mark) != count(&displaced, mark));
    let mut history = world.history();
    history.overwritten.extend(BTreeSet::from_iter(changed.map(String::from)));
    history.saves.push(line);
}
