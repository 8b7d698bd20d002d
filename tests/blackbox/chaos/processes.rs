//! The gateway's descendants, from `/proc`. No other process is ever signalled.

use std::fs;

use nix::{sys::signal::kill, unistd::Pid};

use crate::support::Signal;

/// The start time tells it from a later process with the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Known {
    pub pid: u32,
    started: u64,
}

struct Stat {
    process: Known,
    parent: u32,
    is_zombie: bool,
}

fn stat(pid: u32) -> Option<Stat> {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let fields: Vec<_> = text.rsplit_once(") ")?.1.split(' ').collect();
    let process = Known { pid, started: fields[19].parse().ok()? };
    Some(Stat { process, parent: fields[1].parse().ok()?, is_zombie: fields[0] == "Z" })
}

impl Known {
    pub fn is_alive(self) -> bool {
        stat(self.pid).is_some_and(|now| now.process == self && !now.is_zombie)
    }

    /// Whether it was there to be signalled.
    pub fn signal(self, signal: Signal) -> bool {
        self.is_alive() && kill(Pid::from_raw(self.pid.cast_signed()), signal).is_ok()
    }

    pub fn arguments(self) -> Vec<String> {
        let bytes = fs::read(format!("/proc/{}/cmdline", self.pid)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect()
    }
}

/// Every process at one moment.
pub struct Table(Vec<Stat>);

impl Table {
    pub fn read() -> Self {
        let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
        Self(names.filter_map(|name| stat(name.to_str()?.parse().ok()?)).collect())
    }

    pub fn children(&self, pid: u32) -> Vec<Known> {
        self.0.iter().filter(|stat| stat.parent == pid).map(|stat| stat.process).collect()
    }

    pub fn descendants(&self, pid: u32) -> Vec<Known> {
        let family = |child: Known| [vec![child], self.descendants(child.pid)].concat();
        self.children(pid).into_iter().flat_map(family).collect()
    }

    /// The gateway's child in this role for this source.
    pub fn serving(&self, gateway: u32, role: &str, source: &str) -> Option<Known> {
        let mut children = self.children(gateway).into_iter();
        children.rfind(|child| child.arguments() == ["plexus", role, source])
    }
}

/// What each open descriptor leads to, but for the database. SQLite keeps a closed connection's
/// for the next one, since closing it would drop the others' locks. A leaked connection still
/// shows, by that of its log.
pub fn descriptors(pid: u32) -> Vec<String> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    let targets = entries.filter_map(|entry| fs::read_link(entry.path()).ok());
    let targets = targets.filter(|target| !target.ends_with("plexus.db"));
    targets.map(|target| target.display().to_string()).collect()
}
