//! `plexus console`.

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use plexus_protocol::limits::CONSOLE_LINK_LIFE;
use serde_json::json;

use super::Owner;
use crate::{
    error::Result,
    print::{Output, plain},
};

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
/// `xdg-open` may last as long as the browser does, so one that has not failed by now has worked.
const OPENER_PATIENCE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {
    /// Print the one-time link, and open no browser
    #[arg(long)]
    print: bool,
}

pub fn run(args: &Args, output: Output) -> Result {
    let owner = Owner::connect()?;
    let mut link = owner.post("/console/link", &json!({}))?;
    let url = plain(&link["url"]);
    let opened = (!args.print).then(|| open(&url));
    link["opened"] = matches!(opened, Some(Ok(()))).into();
    output.show(&link, |page| match &opened {
        None => page.line(&url),
        Some(opened) => {
            match opened {
                Ok(()) => page.line("The console is opening in your browser."),
                Err(cause) => page.line(format!("No browser opened ({OPENER}: {cause}).")),
            };
            let minutes = CONSOLE_LINK_LIFE.as_secs() / 60;
            page.line(format!("This link signs you in once, within {minutes} minutes:"));
            page.command(&url)
        }
    })
}

fn open(url: &str) -> io::Result<()> {
    let mut command = Command::new(OPENER);
    // In a group of its own, a browser that this starts outlives the terminal's Ctrl-C.
    command.arg(url).process_group(0);
    let mut opener =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let started = Instant::now();
    while started.elapsed() < OPENER_PATIENCE {
        match opener.try_wait()? {
            Some(status) if status.success() => break,
            Some(status) => return Err(io::Error::other(status.to_string())),
            None => thread::sleep(Duration::from_millis(20)),
        }
    }
    Ok(())
}
