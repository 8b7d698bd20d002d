//! The processes that the benchmark starts, and what `/proc` says of them.

use std::{collections::HashMap, ffi::OsString, fs, io::BufReader, process::Child, time::Duration};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Deserializer, Value};

use crate::{Result, client::text};

/// Dropping it stops the process.
pub struct Running(pub Child);

impl Running {
    pub fn announced_url(&mut self) -> Result<String> {
        let printed = BufReader::new(self.0.stdout.as_mut().ok_or("no output")?);
        let first = Deserializer::from_reader(printed).into_iter::<Value>().next();
        Ok(text(&first.ok_or("nothing was printed")??["url"])?.to_owned())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = signal(self.0.id(), Signal::SIGTERM);
        let _ = self.0.wait();
    }
}

pub fn signal(pid: u32, signal: Signal) -> Result {
    Ok(kill(Pid::from_raw(pid.try_into()?), signal)?)
}

/// Returns once every thread has stopped.
pub fn freeze(pid: u32) -> Result {
    signal(pid, Signal::SIGSTOP)?;
    while of_threads(pid, "status").iter().any(|(_, facts)| !facts.contains("T (stopped)")) {
        std::thread::yield_now();
    }
    Ok(())
}

/// A process and all its descendants.
#[derive(Clone, Copy)]
pub struct Tree(pub u32);

impl Tree {
    pub fn pids(self) -> Vec<u32> {
        let children = of_threads(self.0, "children");
        let children =
            children.iter().flat_map(|(_, list)| list.split_whitespace().flat_map(str::parse));
        children.flat_map(|child| Self(child).pids()).chain([self.0]).collect()
    }

    pub fn worker(self, source: &str) -> Result<u32> {
        let command = format!("plexus\0{}\0{source}\0", plexus_protocol::frame::WORKER_ARGUMENT);
        let is_it = |pid: &u32| {
            fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|c| c == command.as_bytes())
        };
        self.pids().into_iter().rfind(is_it).ok_or_else(|| format!("{source} has no worker").into())
    }

    /// Proportional set size: a shared page is divided among those who share it.
    pub fn pss(self) -> Result<u64> {
        self.pids().into_iter().map(|pid| bytes(pid, "smaps_rollup", "Pss:")).sum()
    }

    /// The share of it that is no page of a file, and so cannot be dropped and read again.
    pub fn own_pss(self) -> Result<u64> {
        self.pids().into_iter().map(|pid| bytes(pid, "smaps_rollup", "Pss_Anon:")).sum()
    }

    /// The sum of each process's largest resident size.
    pub fn peak_memory(self) -> Result<u64> {
        self.pids().into_iter().map(|pid| bytes(pid, "status", "VmHWM:")).sum()
    }

    pub fn descriptors(self) -> Result<u64> {
        let open = |pid| Ok(fs::read_dir(format!("/proc/{pid}/fd"))?.count() as u64);
        self.pids().into_iter().map(open).sum()
    }

    /// The processor time of each living thread, by its id.
    pub fn cpu_times(self) -> HashMap<OsString, Duration> {
        let threads = self.pids().into_iter().flat_map(|pid| of_threads(pid, "schedstat"));
        let time = |facts: &str| facts.split(' ').next()?.parse().ok().map(Duration::from_nanos);
        threads.filter_map(|(id, facts)| Some((id, time(&facts)?))).collect()
    }
}

fn of_threads(pid: u32, file: &str) -> Vec<(OsString, String)> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let read = |thread: &fs::DirEntry| fs::read_to_string(thread.path().join(file)).ok();
    threads.filter_map(|thread| Some((thread.file_name(), read(&thread)?))).collect()
}

fn bytes(pid: u32, file: &str, label: &str) -> Result<u64> {
    let facts = fs::read_to_string(format!("/proc/{pid}/{file}"))?;
    let kib = facts.lines().find_map(|line| line.strip_prefix(label)?.strip_suffix("kB"));
    Ok(kib.ok_or_else(|| format!("{file} lacks {label}"))?.trim().parse::<u64>()? * 1024)
}
