//! `plexus doctor`: has the running gateway try each source, and reports what needs fixing.
//!
//! No source is tried from this process, because macOS gives a terminal other permissions than it
//! gives the gateway.

mod examine;
mod known_messages;
mod report;
mod system;

use plexus_wire::{SourceHealth, SourceList, WorkerState};

use self::{
    examine::{SourceReport, SourceVerdict},
    known_messages::KnownMessages,
    report::{DoctorReport, GatewaySummary},
    system::SystemInfo,
};
use crate::{
    owner::{OwnerClient, exclusions},
    prelude::*,
    service::{ManagerOption, Signed},
};

#[derive(clap::Args)]
#[command(after_help = "\
On a Mac this opens apps in the background and may raise permission prompts.
Without a terminal or --passphrase-stdin, it tries only the workers' sandboxes and the jail of
`plexus run`.
It changes none of your data, and its report is fit for a bug report.

It exits with 1 if it finds a fault, or if a source that you named cannot be used.")]
pub struct Args {
    /// The sources to try [default: all]
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,
    #[command(flatten)]
    manager: ManagerOption,
}

pub fn run(args: &Args, output: Printer) -> Result {
    let folder = environment::state_folder()?;
    let owner = OwnerClient::of(folder.clone());
    let pid = owner.as_ref().ok().map(|owner| owner.pid);
    let manager = args.manager.open()?;
    let mut report = DoctorReport::new(SystemInfo::find(&*manager, pid), &folder);
    if args.sources.is_empty() && manager.file().exists() {
        report.checks.extend(Signed::read(&folder).as_ref().map(Signed::check));
    }
    let start = jiff::Timestamp::now();
    let outcome = owner.and_then(|owner| examine_all(&owner, &args.sources, &mut report, output));
    if outcome.is_ok() {
        report.run_jail = args.sources.is_empty().then(|| examine::run_jail(&folder));
        report.add_denials(start);
    }
    match outcome.and_then(|()| exit_status(&report, !args.sources.is_empty())) {
        Ok(()) => report.show(output),
        Err(error) if error.exit == Exit::Usage => Err(error),
        Err(error) => Err(report.fail(&error, output)?),
    }
}

fn examine_all(
    owner: &OwnerClient,
    named: &[String],
    report: &mut DoctorReport,
    output: Printer,
) -> Result {
    let (version, url) = (owner.version()?, owner.address.to_string());
    let gateway =
        report.gateway.insert(GatewaySummary { version, url, owner_lock: owner.lock_state()? });
    let sources = choose(owner.get::<SourceList<_>>("/health")?.sources, named)?;
    if sources.iter().any(|source| source.worker.state == WorkerState::Paused) {
        let resume = format!("{} resume", shell::program());
        return Err(Error::failed(format!(
            "Plexus is paused, so nothing was tried. Run `{resume}`."
        )));
    }
    let unlocked = owner.unlock("try the sources for real", output)?;
    // The owner may have chosen a passphrase just now.
    gateway.owner_lock = owner.lock_state()?;
    let known_messages = KnownMessages::find();
    let lost = exclusions::fetch_lost(owner)?;
    for (index, health) in sources.iter().enumerate() {
        let announce = || {
            let step = format!("[{}/{}] Trying {}.", index + 1, sources.len(), health.id);
            let hint =
                if cfg!(target_os = "macos") { " Answer any prompt on the screen." } else { "" };
            output.note(|page| page.line(step + hint));
        };
        let mut source = examine::source(&unlocked, health, &known_messages, announce)?;
        if lost.iter().any(|exclusion| exclusion.source == health.id) {
            source.add_suspension();
        }
        report.sources.push(source);
    }
    if named.is_empty() && !unlocked.is_still_locked {
        report.notification = Some(unlocked.post("/notifications/test", &json!({}))?);
    }
    Ok(())
}

fn choose(mut sources: Vec<SourceHealth>, named: &[String]) -> Result<Vec<SourceHealth>> {
    let ids = Vec::from_iter(sources.iter().map(|source| source.id.as_str()));
    if let Some(unknown) = named.iter().find(|name| !ids.contains(&name.as_str())) {
        let ids = ids.join(", ");
        return Err(Error::usage(format!("There is no source `{unknown}`. The sources: {ids}.")));
    }
    sources.retain(|source| named.is_empty() || named.contains(&source.id));
    Ok(sources)
}

/// A source that is disabled, not set up or not tried fails the command only if it was named.
fn exit_status(report: &DoctorReport, named: bool) -> Result {
    let fails =
        |verdict| verdict == SourceVerdict::Fault || (named && verdict != SourceVerdict::Works);
    let failed = report.sources.iter().filter(|source| fails(source.verdict));
    let ids = Vec::from_iter(failed.map(|source| source.id.as_str()));
    if ids.is_empty() {
        if report.run_jail.as_ref().is_some_and(|jail| fails(jail.verdict)) {
            return Err(Error::failed("To mend: the jail of `plexus run`."));
        }
        let failed = report.checks.iter().find(|check| !check.ok);
        return failed.map_or(Ok(()), |it| Err(Error::failed(format!("To mend: {}.", it.name))));
    }
    let is_untried =
        |source: &SourceReport| !fails(source.verdict) || source.verdict == SourceVerdict::NotTried;
    let what = if report.sources.iter().all(is_untried) { "not tried" } else { "to mend" };
    Err(Error::failed(format!("{} {what}: {}.", count(ids.len(), "source"), ids.join(", "))))
}
