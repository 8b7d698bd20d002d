//! The report, as text and as JSON, with the home folder written as `~`.

use std::{env, path::Path};

use plexus_kit::format::replace_path;
use plexus_protocol::call::Finding;
use plexus_wire::{ErrorBody, LockState};
use serde::Serialize;

use super::{
    examine::{SourceReport, SourceVerdict},
    system::SystemInfo,
};
use crate::{jail::denials::Denials, owner::unlock, prelude::*};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DoctorReport {
    ok: bool,
    system: SystemInfo,
    state_folder: String,
    pub gateway: Option<GatewaySummary>,
    /// Those that belong to no source.
    pub checks: Vec<Finding>,
    /// Its failure is no fault, since a machine need have no desktop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notification: Option<Finding>,
    pub sources: Vec<SourceReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_jail: Option<SourceReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    denials: Option<Denials>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ErrorBody>,
    /// The home folder as it is set, and with its symlinks resolved.
    #[serde(skip)]
    homes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GatewaySummary {
    pub version: String,
    pub url: String,
    pub owner_lock: LockState,
}

impl DoctorReport {
    pub fn new(system: SystemInfo, state_folder: &Path) -> Self {
        let home = env::home_dir();
        let homes = [home.as_ref().and_then(|home| home.canonicalize().ok()), home];
        let text = |home: &Path| home.to_string_lossy().trim_end_matches('/').to_owned();
        let homes = homes.iter().flatten().map(|home| text(home)).filter(|home| !home.is_empty());
        Self {
            ok: true,
            system,
            state_folder: state_folder.to_string_lossy().into_owned(),
            gateway: None,
            checks: Vec::new(),
            notification: None,
            sources: Vec::new(),
            run_jail: None,
            denials: None,
            error: None,
            homes: homes.collect(),
        }
    }

    pub fn add_denials(&mut self, since: jiff::Timestamp) {
        self.denials = Denials::since(since, |text| shorten(text, &self.homes));
    }

    pub fn show(mut self, output: Printer) -> Result {
        self.shorten_all();
        output.show(&self, |page| self.draw(page))
    }

    /// Shows what was found before `error`, and gives the error to end with.
    pub fn fail(mut self, error: &Error, output: Printer) -> Result<Error> {
        self.ok = false;
        self.shorten_all();
        let error = Error::new(error.exit, shorten(&error.message, &self.homes));
        if !output.json {
            output.show(&(), |page| self.draw(page))?;
        }
        self.error = Some(error.body());
        Ok(error.with_reply(&self))
    }

    fn shorten_all(&mut self) {
        let of_sources = self.sources.iter_mut().chain(&mut self.run_jail).flat_map(|source| {
            let checks = source.checks.iter_mut();
            checks
                .flat_map(|check| [&mut check.name, &mut check.detail])
                .chain([&mut source.detail])
        });
        let own = self.checks.iter_mut().chain(&mut self.notification).map(|it| &mut it.detail);
        for text in of_sources.chain(own).chain([&mut self.state_folder, &mut self.system.service])
        {
            *text = shorten(text, &self.homes);
        }
    }

    fn draw(&self, page: &mut TextPage) {
        let SystemInfo { version, os, kernel, architecture, manager, service } = &self.system;
        page.heading(format!("Plexus {version} on {os}, {kernel}, {architecture}"));
        page.line(format!("State folder: {}", self.state_folder));
        page.line(format!("Service ({manager}): {service}"));
        self.checks.iter().for_each(|check| draw_check(check, page));
        let Some(gateway) = &self.gateway else { return page.line("Gateway: none answers") };
        page.line(format!("Gateway: {} at {}", gateway.version, gateway.url));
        if gateway.version != *version {
            page.warning("The gateway is of another version. Restart it from this binary.");
        }
        unlock::draw_state(gateway.owner_lock, page);
        match &self.notification {
            Some(Finding { ok: true, detail, .. }) => {
                page.message(format!("Notifications: {detail}"))
            }
            Some(Finding { detail, .. }) => page.warning(format!("Notifications: {detail}")),
            None => {}
        }
        if self.sources.is_empty() {
            return;
        }
        self.sources.iter().chain(&self.run_jail).for_each(|source| draw_source(source, page));
        self.denials.iter().for_each(|denials| denials.draw(page));
        let total = |verdict| self.sources.iter().filter(|s| s.verdict == verdict).count();
        let fakes =
            self.sources.iter().filter(|s| s.fake && s.verdict == SourceVerdict::Works).count();
        let fakes = if fakes > 0 { format!(" ({fakes} of them fake)") } else { String::new() };
        let of_run_jail = self.run_jail.iter().filter(|it| it.verdict == SourceVerdict::Fault);
        page.blank();
        page.line(format!(
            "{} working{fakes}, {} not set up, {} disabled, {}.",
            total(SourceVerdict::Works),
            total(SourceVerdict::NotSetUp),
            total(SourceVerdict::Disabled),
            count(total(SourceVerdict::Fault) + of_run_jail.count(), "fault"),
        ));
        if let untried @ 1.. = total(SourceVerdict::NotTried) {
            let sources = count(untried, "source");
            page.line(format!(
                "{sources} not tried: that takes the passphrase, so run this in a terminal."
            ));
        }
    }
}

fn draw_source(source: &SourceReport, page: &mut TextPage) {
    let verdict = match source.verdict {
        SourceVerdict::Works => "works",
        SourceVerdict::NotSetUp => "not set up here",
        SourceVerdict::Disabled => "disabled",
        SourceVerdict::NotTried => "not tried",
        SourceVerdict::Fault => "FAULT",
    };
    page.blank();
    page.heading(format!("{}: {verdict}{}", source.id, if source.fake { " (fake)" } else { "" }));
    if !source.detail.is_empty() {
        page.message(format!("  {}", source.detail));
    }
    source.checks.iter().for_each(|check| draw_check(check, page));
    if source.restarts > 0 {
        let times = count(source.restarts as usize, "time");
        page.line(format!("  Its worker has restarted {times}. `plexus status` says why."));
    }
}

fn draw_check(check: &Finding, page: &mut TextPage) {
    let mark = if check.ok { "ok  " } else { "FAIL" };
    page.message(format!("  {mark}  {}: {}", check.name, check.detail));
}

fn shorten(text: &str, homes: &[String]) -> String {
    homes.iter().fold(text.to_owned(), |text, home| replace_path(&text, home, "~"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_home_folder_becomes_a_tilde() {
        let text = "`/home/al/a`, /home/alba, /mnt/home/al and /home/al.";
        assert_eq!(shorten(text, &["/home/al".into()]), "`~/a`, /home/alba, /mnt/home/al and ~.");
    }
}
