//! Changes as the owner sees them.

use std::collections::BTreeSet;

use plexus_kit::prelude::*;
use plexus_protocol::{
    history::{ChangeFilter, FileChanges, RECORD_SUFFIX, time_of},
    limits::MIB,
};

use super::{
    FileWrite, Header, History, PARTIAL_SUFFIX, Step, UNCONFIRMED_SUFFIX, UNDONE_SUFFIX,
    changed_files, unusable,
};
use crate::diff;

const SHOWN_FILES: usize = 10_000;
const SHOWN_BYTES: usize = 2 * MIB;

impl History {
    pub(super) fn list(
        &self,
        filter: &ChangeFilter,
        cancel: &Cancel,
    ) -> Result<Vec<FileChanges>, Failure> {
        let names = self.names().map_err(unusable)?;
        let fits = |key: &&str| {
            filter.before.as_deref().is_none_or(|before| *key < before)
                && filter
                    .since
                    .is_none_or(|since| time_of(key).is_some_and(|at| at / 1000 >= since))
                && filter
                    .audit_id
                    .as_ref()
                    .is_none_or(|id| key.split_once('-').is_some_and(|(_, own)| own == id))
        };
        let keys = names.iter().rev().filter_map(|name| name.strip_suffix(RECORD_SUFFIX));
        let mut found = Vec::new();
        for key in keys.filter(fits) {
            cancel.check()?;
            if found.len() == filter.limit {
                break;
            }
            // It may have been dropped since the folder was listed.
            if let Ok(header) = self.open(key).and_then(|mut file| Header::read(&mut file))
                && (filter.agent.is_none() || filter.agent == header.agent)
            {
                found.push(view(key, header, &names));
            }
        }
        Ok(found)
    }

    pub(super) fn show(&self, key: &str) -> Result<FileChanges, Failure> {
        let (record, mut room) = (self.read(key)?, SHOWN_BYTES);
        let files = changed_files(&record.steps).map(|(step, mut file)| {
            match step {
                Step::Write(_) if room == 0 => {
                    file.note = Some("The diffs before this one fill the limit.".into());
                }
                Step::Write(FileWrite { path, old, new, .. }) => {
                    (file.diff, file.note) = diff::of_file(path, old.as_deref(), new.as_deref());
                    room = room.saturating_sub(file.diff.as_ref().map_or(0, String::len));
                }
                _ => {}
            }
            file
        });
        let mut header = record.header.clone();
        header.first_files = files.take(SHOWN_FILES).collect();
        Ok(view(key, header, &self.names().map_err(unusable)?))
    }
}

fn view(key: &str, header: Header, names: &BTreeSet<String>) -> FileChanges {
    let Header { audit_id, agent, action, mut summary, is_run, file_count, .. } = header;
    let own = names.range(key.to_owned()..).take_while(|name| name.starts_with(key));
    let marks = own.filter(|name| name.ends_with(UNDONE_SUFFIX)).count();
    let is_undone = marks == if is_run { file_count } else { 1 };
    let mut files = header.first_files;
    for (index, file) in files.iter_mut().enumerate() {
        file.is_undone = is_undone || names.contains(&format!("{key}.{index}{UNDONE_SUFFIX}"));
    }
    if names.contains(&format!("{key}{PARTIAL_SUFFIX}")) {
        summary.push_str(" (interrupted, and done only in part)");
    }
    if names.contains(&format!("{key}{UNCONFIRMED_SUFFIX}")) {
        summary.push_str(" (interrupted, and it may not have happened)");
    }
    let (key, agent_id) = (key.into(), agent);
    FileChanges { key, audit_id, agent_id, action, summary, files, file_count, is_run, is_undone }
}
