//! A deadline for looking at a folder, which a permission prompt or a dead mount can block.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
    time::Duration,
};

use parking_lot::Mutex;

pub const DEADLINE: Duration = Duration::from_secs(3);

/// The paths at which a thread is still blocked after its deadline.
static OVERDUE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// `None` if `look` does not return in time, and at once while an earlier look is still blocked.
pub fn within_deadline<T: Send + 'static>(
    path: &Path,
    look: impl FnOnce(&Path) -> T + Send + 'static,
) -> Option<T> {
    if OVERDUE.lock().contains(path) {
        return None;
    }
    let ((sender, result), own) = (mpsc::channel(), path.to_owned());
    let run = move || {
        let found = look(&own);
        let mut overdue = OVERDUE.lock();
        overdue.remove(&own);
        let _ = sender.send(found);
    };
    thread::Builder::new().spawn(run).ok()?;
    result.recv_timeout(DEADLINE).ok().or_else(|| {
        // With the lock held, the thread has either sent its result or will yet clear the mark.
        let mut overdue = OVERDUE.lock();
        let late = result.try_recv().ok();
        overdue.extend(late.is_none().then(|| path.to_owned()));
        late
    })
}
