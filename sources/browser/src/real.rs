//! The real Safari and Chrome. Their files are parsed here, in the confined worker.

use std::{
    fs,
    path::{Path, PathBuf},
    slice,
};

use plexus_kit::{prelude::*, queue::KeyedQueue};

use super::{
    bookmarks, copy, history,
    messages::{
        BrowserApp, CHROME_BOOKMARKS, CHROME_HISTORY, DATABASE_PARTS, PROFILES, ProfileFile,
        ProfileList, SAFARI_BOOKMARKS, SAFARI_HISTORY, TABS,
    },
    provider::{Bookmark, BrowserProvider, BrowserRows, OpenTab, Visit, VisitPeriod},
};

pub struct RealBrowser {
    launcher: OperationClient,
    scratch: PathBuf,
    /// One copy at a time for each browser, so that many calls cannot fill the disk.
    queue: KeyedQueue,
}

/// What one file gave, or `None` if it does not exist.
type FileRows<T> = Result<Option<Vec<T>>, Failure>;

impl BrowserProvider for RealBrowser {
    fn tabs(&self, app: BrowserApp, cancel: &Cancel) -> Result<BrowserRows<OpenTab>, Failure> {
        let tabs = self.launcher.call::<Option<Vec<OpenTab>>>(TABS, app, cancel);
        let tabs = tabs.map_err(|failure| match failure.reason {
            Reason::Unavailable if !cfg!(target_os = "macos") => {
                Failure::new(Reason::NotFound, "Listing tabs needs macOS.")
            }
            _ => failure,
        })?;
        Ok(match tabs {
            Some(tabs) => tabs.into(),
            None => BrowserRows {
                notes: vec![format!("{} is not running.", app.name())],
                ..vec![].into()
            },
        })
    }

    fn bookmarks(
        &self,
        app: BrowserApp,
        cancel: &Cancel,
    ) -> Result<BrowserRows<Bookmark>, Failure> {
        self.gather(app, cancel, |profile| {
            let name = |file: &str| ProfileFile { app, profile: profile.into(), file: file.into() };
            if app == BrowserApp::Safari {
                return vec![self.read_bookmarks(name(SAFARI_BOOKMARKS), cancel)];
            }
            let read = |(plain, encrypted)| match self.read_bookmarks(name(plain), cancel)? {
                None if copy::stat(&self.launcher, &name(encrypted), cancel)?.is_some() => {
                    let message = format!("{profile} has encrypted bookmarks, which are not read.");
                    Err(Failure::new(Reason::UnsupportedEncoding, message))
                }
                found => Ok(found),
            };
            CHROME_BOOKMARKS.map(read).into()
        })
    }

    fn visits(
        &self,
        app: BrowserApp,
        period: &VisitPeriod,
        cancel: &Cancel,
    ) -> Result<BrowserRows<Visit>, Failure> {
        self.gather(app, cancel, |profile| vec![self.read_history(app, profile, period, cancel)])
    }
}

impl RealBrowser {
    pub fn new(launcher: OperationClient, scratch: &Path) -> Self {
        Self { launcher, scratch: scratch.into(), queue: KeyedQueue::default() }
    }

    /// Merges all profiles. What cannot be read becomes a note, unless nothing else could be.
    fn gather<T>(
        &self,
        app: BrowserApp,
        cancel: &Cancel,
        read: impl Fn(&str) -> Vec<FileRows<T>>,
    ) -> Result<BrowserRows<T>, Failure> {
        let ProfileList { profiles, problems: mut notes } =
            self.launcher.call(PROFILES, app, cancel)?;
        if profiles.is_empty() && notes.is_empty() {
            let message = format!("No {} profile was found.", app.name());
            return Err(Failure::new(Reason::NotFound, message));
        }
        let mut rows = None::<Vec<T>>;
        for part in profiles.iter().flat_map(|profile| read(profile)) {
            match part {
                Ok(Some(more)) => rows.get_or_insert_default().extend(more),
                Ok(None) => {}
                Err(failure) => notes.push(failure.message),
            }
        }
        notes.dedup();
        if rows.is_none() && !notes.is_empty() {
            return Err(unavailable(notes.join(" ")));
        }
        Ok(BrowserRows { rows: rows.unwrap_or_default(), complete: notes.is_empty(), notes })
    }

    fn read_bookmarks(&self, name: ProfileFile, cancel: &Cancel) -> FileRows<Bookmark> {
        self.with_copy(slice::from_ref(&name), cancel, |path| {
            let bytes = fs::read(path).map_err(|error| error.to_string())?;
            let found = match name.app {
                BrowserApp::Safari => bookmarks::of_safari(&bytes),
                BrowserApp::Chrome => bookmarks::of_chrome(&bytes),
            };
            found.ok_or("it is not a bookmarks file".into())
        })
    }

    fn read_history(
        &self,
        app: BrowserApp,
        profile: &str,
        when: &VisitPeriod,
        cancel: &Cancel,
    ) -> FileRows<Visit> {
        let database = match app {
            BrowserApp::Safari => SAFARI_HISTORY,
            BrowserApp::Chrome => CHROME_HISTORY,
        };
        let names = DATABASE_PARTS.map(|part| ProfileFile {
            app,
            profile: profile.into(),
            file: format!("{database}{part}"),
        });
        self.with_copy(&names, cancel, |path| {
            // SQLite's longer message may name the copy's path.
            history::read(app, path, when, cancel).map_err(|error| match error.sqlite_error() {
                Some(cause) => cause.to_string(),
                None => "its tables are not the known ones".into(),
            })
        })
    }

    /// Copies the files, and gives `parse` the first of them. Its error is a clause.
    fn with_copy<T>(
        &self,
        names: &[ProfileFile],
        cancel: &Cancel,
        parse: impl FnOnce(&Path) -> Result<Vec<T>, String>,
    ) -> FileRows<T> {
        let ProfileFile { app, profile, file } = &names[0];
        let _guard = self.queue.lock(app.name(), cancel, None).map_err(|_| cancelled())?;
        cancel.check()?;
        let copies = copy::copy(&self.launcher, names, &self.scratch, cancel)?;
        let path = copies.path().join(file);
        path.exists().then(|| parse(&path)).transpose().map_err(|cause| {
            Failure::new(Reason::Upstream, format!("{profile}/{file} could not be read: {cause}."))
        })
    }
}
