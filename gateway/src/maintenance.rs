//! Periodic cleanup of what has expired: grants, readings, audit rows, sign-ins, exports and old
//! changes. It also looks whether what is excluded has moved.

use std::{fs, io, os::unix::fs::MetadataExt, path::Path, time::Duration};

use plexus_policy::operations as op;
use plexus_protocol::{limits::EXPORT_LIFE, plan::EXPORTS_FOLDER};
use plexus_wire::Time;
use tokio::time::sleep;

use crate::{
    audit::Commit,
    clock, exclusions, history,
    services::{Services, blocking},
};

const INTERVAL: Duration = Duration::from_secs(60);

pub async fn run(services: &'static Services) {
    loop {
        clean_up(services).await;
        exclusions::maintain(services).await;
        sleep(INTERVAL).await;
        history::recover(services, None).await;
    }
}

/// Whatever fails here is tried again by the next round, or after the next start.
async fn clean_up(services: &'static Services) {
    // Any operation makes the authority end what has expired.
    let _ = services.authority.run(op::NextExpiry {}).await;
    let rows = services.readings.forget_old(&services.roster.borrow(), clock::now());
    if !rows.is_empty() {
        let _ = services.audit.commit(Commit { rows, ..Commit::default() }).await;
    }
    services.mcp_parts.forget_expired();
    services.audit.maintain();
    let _ = history::retention::delete_old(services).await;
    let _ = blocking(move || {
        services.console_sessions.forget_expired();
        let folders = fs::read_dir(services.home.file(EXPORTS_FOLDER)).into_iter().flatten();
        for folder in folders.flatten().filter(|one| one.file_type().is_ok_and(|t| t.is_dir())) {
            if let Err(cause) = delete_old_exports(&folder.path()) {
                tracing::warn!(%cause, "an old export cannot be deleted");
            }
        }
    })
    .await;
}

/// Goes by the ctime, since an exported file may keep an old mtime.
fn delete_old_exports(folder: &Path) -> io::Result<()> {
    // One dated far ahead was made under a wrong clock, and would otherwise stay until that date.
    let kept = clock::now().earlier_by(EXPORT_LIFE)..clock::now() + EXPORT_LIFE;
    let delete = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        match entry.metadata()? {
            file if kept.contains(&Time::from_millis(file.ctime().saturating_mul(1000))) => Ok(()),
            file if file.is_dir() => fs::remove_dir_all(entry.path()),
            _ => fs::remove_file(entry.path()),
        }
    };
    // A file that cannot be deleted must not keep the others from being deleted.
    fs::read_dir(folder)?.map(delete).collect::<Vec<_>>().into_iter().collect()
}
