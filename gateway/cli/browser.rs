//! `plexus browser`: what browser control needs from the owner.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use plexus_sources::native_host::{self, EXTENSION_ID, HOST_ARGUMENT};

use crate::{owner::passwords, prelude::*};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Unpack the extension and register its native host. Run it again after an upgrade
    InstallHost {
        /// A browser's user data folder [default: those of Chrome and Chromium that exist]
        #[arg(long, value_name = "DIR")]
        user_data_dir: Vec<String>,
    },
    /// Store passwords that agents fill in by name, each on one site
    #[command(subcommand)]
    Password(passwords::Command),
}

pub fn run(command: &Command, output: Printer) -> Result {
    match command {
        Command::InstallHost { user_data_dir } => install_host(user_data_dir, output),
        Command::Password(command) => passwords::run(command, output),
    }
}

fn install_host(user_data_dir: &[String], output: Printer) -> Result {
    let profiles = profiles(user_data_dir)?;
    let folder = environment::state_folder()?;
    let binary = environment::current_exe()?;
    let host = format!("{} {HOST_ARGUMENT} {}", word(&binary)?, word(&folder)?);
    let installed = native_host::install(&folder, &host, &profiles)
        .map_err(|error| Error::failed(error.to_string()))?;
    let extension = installed.extension_folder.to_string_lossy();
    let manifests: Vec<_> = installed.manifests.iter().map(|path| path.to_string_lossy()).collect();
    let report = json!({
        "ok": true,
        "extensionDir": extension,
        "extensionId": EXTENSION_ID,
        "manifests": manifests,
    });
    output.show(&report, |page| {
        page.line("Registered the native host:");
        manifests.iter().for_each(|manifest| page.command(manifest));
        page.blank();
        page.line("1. In Chrome, open chrome://extensions and turn on Developer mode.");
        page.line("2. Press Load unpacked and choose this folder. If it is loaded, press Reload.");
        page.command(&extension);
        page.line("3. Choose the mode, and the domains that agents may reach:");
        page.command(format!(
            "{} source reconfigure browser-control --mode extension --origins example.com",
            shell::program()
        ));
        page.blank();
        page.line("The extension's badge is green while the gateway is connected.");
    })
}

/// Standard output belongs to Chrome here, and standard error goes to its log.
pub fn serve_as_host(state_folder: &Path) -> ExitCode {
    match native_host::run(state_folder) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            Printer { json: false }
                .error(&Error::failed(format!("The native host stopped: {cause}")));
            ExitCode::FAILURE
        }
    }
}

fn profiles(typed: &[String]) -> Result<Vec<PathBuf>> {
    if !typed.is_empty() {
        return typed.iter().map(|folder| Ok(environment::pasted_path(folder)?.into())).collect();
    }
    let config = environment::text("XDG_CONFIG_HOME")?.map(PathBuf::from);
    let found = native_host::usual_profiles(&environment::folder("~")?, config.as_deref());
    if found.is_empty() {
        return Err(Error::failed(
            "No profile of Chrome or Chromium was found. Start the browser once, or name its \
             folder with --user-data-dir.",
        ));
    }
    Ok(found)
}

fn word(path: &Path) -> Result<String> {
    let unreadable = || Error::usage(format!("{} is not valid UTF-8.", path.display()));
    path.to_str().map(shell::quote).ok_or_else(unreadable)
}
