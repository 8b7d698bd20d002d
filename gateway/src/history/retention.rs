//! Deletes old changes by the time in their names, also those of a source that has been removed.

use std::{fs, io, path::Path};

use plexus_protocol::{
    folders::paths_in,
    history::{HISTORY_FOLDER, time_of},
    limits::HISTORY_LIFE,
};
use plexus_wire::{Refusal, Time};

use crate::{
    audit, clock,
    services::{Services, blocking},
};

/// A change must be old by the gateways' running time too, so that a wrong date deletes nothing.
pub async fn delete_old(services: &'static Services) -> Result<(), Refusal> {
    let ran_since = services.audit.read(|db| audit::time_running_for(db, HISTORY_LIFE)).await?;
    let Some(limit) = ran_since.map(|time| time.min(clock::now().earlier_by(HISTORY_LIFE))) else {
        return Ok(());
    };
    let catalog = services.catalog();
    blocking(move || {
        for folder in paths_in(&services.home.file(HISTORY_FOLDER)) {
            let is_used = catalog.sources().any(|it| it.plan.history.as_ref() == Some(&folder));
            if let Err(cause) = delete_before(&folder, limit, is_used) {
                tracing::warn!(%cause, "an old change cannot be deleted");
            }
        }
    })
    .await
}

fn delete_before(folder: &Path, limit: Time, is_used: bool) -> io::Result<()> {
    let mut has_changes = false;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_name().to_str().and_then(time_of) {
            Some(micros) if micros / 1000 < limit.millis() => fs::remove_file(entry.path())?,
            Some(_) => has_changes = true,
            None => {}
        }
    }
    if has_changes || is_used { Ok(()) } else { fs::remove_dir_all(folder) }
}

#[cfg(test)]
mod tests {
    use plexus_protocol::history::key_of;

    use super::*;

    #[test]
    fn old_changes_go_and_then_the_folder_of_a_removed_source() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("source");
        fs::create_dir(&folder).unwrap();
        let names = [key_of(1000, "a.change"), key_of(5000, "b.change"), "lock".into()];
        names.iter().for_each(|name| fs::write(folder.join(name), "").unwrap());
        let left = |limit, is_used| {
            delete_before(&folder, Time::from_millis(limit), is_used).unwrap();
            names.each_ref().map(|name| folder.join(name).exists())
        };
        assert_eq!(left(2, false), [false, true, true]);
        assert_eq!(left(6, true), [false, false, true]);
        assert_eq!(left(6, false), [false; 3]);
    }
}
