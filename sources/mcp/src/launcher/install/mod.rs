//! Installs a package, with the owner's npm or uv in a jail. No step has both the owner's registry
//! credentials and a package's code running.

mod npm;
mod owner_settings;
mod step;
mod uv;

use std::{
    sync::mpsc::{self, Receiver},
    thread,
};

use parking_lot::Mutex;
use plexus_kit::{operations::unknown_operation, prelude::*};
use plexus_protocol::install::{InstallEvent, InstallStart, Installed, NEXT_EVENT};

use self::step::Installation;
use crate::{
    messages::{InstallerSettings, PackageLaunch},
    package::Registry,
};

/// An installer that prints faster than the gateway reads has to wait.
const UNREAD_EVENTS: usize = 64;
const NAME_CHARS: usize = 214;

struct InstallEvents(Mutex<Receiver<InstallEvent>>);

/// What an installer left in the folder.
struct Outcome {
    package: String,
    version: String,
    launch: PackageLaunch,
}

pub fn open(start: InstallStart<InstallerSettings>, init: &LauncherStart) -> Box<dyn Launcher> {
    let (events, received) = mpsc::sync_channel(UNREAD_EVENTS);
    let installation = Installation::new(start, init.scratch.clone(), events.clone());
    thread::spawn(move || {
        let result = install(&installation);
        let _ = events.send(result.map_or_else(InstallEvent::Failed, InstallEvent::Done));
    });
    Box::new(InstallEvents(Mutex::new(received)))
}

fn install(installation: &Installation) -> Result<Installed, String> {
    let Outcome { package, version, launch } = match installation.settings.package.registry {
        Registry::Npm => npm::install(installation),
        Registry::PyPi => uv::install(installation),
    }?;
    let is_plain = |text: &str| {
        (1..=NAME_CHARS).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
    };
    if !is_plain(&package) || !is_plain(&version) {
        return Err("Its name or its version is malformed.".into());
    }
    let folder = installation.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Installed { folder, package, version, launch: json!(launch) })
}

impl Launcher for InstallEvents {
    fn perform(&self, operation: &str, _: &Json, _: &Cancel) -> Result<Json, Failure> {
        if operation != NEXT_EVENT {
            return Err(unknown_operation());
        }
        let event = self.0.lock().recv().map_err(|_| internal("The installer hit a bug."))?;
        Ok(Json::from(&json!(event)))
    }
}

fn no_such_program(wanted: &str, mut programs: Vec<String>) -> String {
    programs.sort();
    if programs.is_empty() {
        return "It has no program to run. Check the package's name.".into();
    }
    format!(
        "It has no program `{wanted}`. It has: {}. Name one after `--package` of npx, or `--from` \
         of uvx, and the package.",
        programs.join(", ")
    )
}
