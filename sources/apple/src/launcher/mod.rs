//! The unconfined side of the Apple sources.
//!
//! Apple's apps refuse events from a sandboxed sender. So the worker sends only a script's name and
//! its input, and the launcher runs the script that is compiled in.

mod notes;
mod photos;
pub mod shortcuts;

use std::{path::PathBuf, time::Duration};

use plexus_kit::{
    operations::{parse_data, parse_settings, unknown_operation},
    prelude::*,
    scripting::MacApp,
};
use plexus_launch::osascript::{AppScript, Osascript};

use crate::messages::*;

/// A script with its app's `shared.js` in front.
macro_rules! with_shared {
    ($app:literal, $file:literal) => {
        concat!(include_str!(concat!($app, "/shared.js")), include_str!(concat!($app, "/", $file)))
    };
}

/// A slice ends by itself much sooner, unless the app hangs. The timeouts of a search's scripts
/// leave it time to answer before the gateway's deadline.
const SLICE_TIMEOUT: Duration = Duration::from_secs(30);

/// All that one app's worker may ask for.
pub struct AppScripts {
    all: &'static [AppScript],
    /// Runs one of them, given the worker's data.
    run: fn(&ScriptLauncher, &AppScript, Value, &Cancel) -> Result<Value, Failure>,
}

pub const CALENDAR: AppScripts = AppScripts {
    all: &[AppScript::new(READ, include_str!("calendar/read.js"))],
    run: ScriptLauncher::run,
};

pub const CONTACTS: AppScripts = AppScripts {
    all: &[
        AppScript::new(CONTACTS_PEOPLE, include_str!("contacts/people.js")),
        AppScript::new(CONTACTS_CARD, include_str!("contacts/card.js")),
    ],
    run: ScriptLauncher::run,
};

const MAIL_READ: AppScript = AppScript::new(READ, with_shared!("mail", "read.js"));
pub const MAIL: AppScripts = AppScripts {
    all: &[
        MAIL_READ,
        AppScript {
            timeout: SLICE_TIMEOUT,
            ..AppScript::new(MAIL_SLICE, with_shared!("mail", "slice.js"))
        },
        AppScript {
            timeout: SLICE_TIMEOUT,
            ..AppScript::new(MAIL_RECEIVED_AT, with_shared!("mail", "received-at.js"))
        },
        // A message's text may need a download, and a search without snippets beats a late one.
        AppScript { id: MAIL_EXCERPTS, timeout: Duration::from_secs(15), ..MAIL_READ },
    ],
    run: ScriptLauncher::run,
};

const NOTES_READ: AppScript = AppScript::new(READ, include_str!("notes/read.js"));
pub const NOTES: AppScripts = AppScripts {
    all: &[
        NOTES_READ,
        AppScript { id: NOTES_LISTING, timeout: Duration::from_secs(80), ..NOTES_READ },
        AppScript { id: NOTES_SLICE, timeout: SLICE_TIMEOUT, ..NOTES_READ },
        AppScript::new(CREATE, include_str!("notes/create.js")),
    ],
    run: notes::run,
};

pub const PHOTOS: AppScripts = AppScripts {
    all: &[
        AppScript::new(READ, include_str!("photos/read.js")),
        AppScript::new(PHOTOS_EXPORT, include_str!("photos/export.js")),
    ],
    run: photos::run,
};

pub const REMINDERS: AppScripts = AppScripts {
    all: &[
        AppScript::new(READ, with_shared!("reminders", "read.js")),
        AppScript::new(CREATE, with_shared!("reminders", "create.js")),
        AppScript::new(REMINDERS_COMPLETE, with_shared!("reminders", "complete.js")),
    ],
    run: ScriptLauncher::run,
};

pub fn open(
    app: &'static MacApp,
    scripts: &'static AppScripts,
    init: &LauncherStart,
) -> Result<Box<dyn Launcher>, Failure> {
    let AppLauncherSettings { osascript, exports } = parse_settings(init)?;
    let (osascript, scratch) = (Osascript::new(osascript), init.scratch.clone());
    Ok(Box::new(ScriptLauncher { app, scripts, osascript, exports, scratch }))
}

struct ScriptLauncher {
    app: &'static MacApp,
    scripts: &'static AppScripts,
    osascript: Osascript,
    exports: Option<PathBuf>,
    scratch: PathBuf,
}

impl ScriptLauncher {
    fn run(&self, script: &AppScript, input: Value, cancel: &Cancel) -> Result<Value, Failure> {
        self.osascript.run(self.app, script, &input, cancel)
    }
}

impl Launcher for ScriptLauncher {
    fn perform(&self, operation: &str, data: &Json, cancel: &Cancel) -> Result<Json, Failure> {
        let script = self.scripts.all.iter().find(|script| script.id.name == operation);
        let script = script.ok_or_else(unknown_operation)?;
        Ok(Json::from(&(self.scripts.run)(self, script, parse_data(data)?, cancel)?))
    }
}
