//! The only code that writes to standard output and standard error.

mod page;
pub mod sanitize;

use std::{
    env,
    fs::File,
    io::{self, IsTerminal, Write},
};

use jiff::{Timestamp, tz::TimeZone};
pub use page::{TextPage, plain};
use plexus_wire::Time;
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Error, Result};

/// Starts the line that says why a command failed.
pub const ERROR_PREFIX: &str = "plexus: ";

#[derive(Clone, Copy)]
pub struct Printer {
    pub json: bool,
}

impl Printer {
    /// A command's result: `value` under `--json`, and otherwise what `draw` makes of it.
    pub fn show(self, value: &impl Serialize, draw: impl FnOnce(&mut TextPage)) -> Result {
        let text = if self.json {
            sanitize::json(&format!("{:#}\n", json!(value)))
        } else {
            let mut page = page_for(&io::stdout());
            draw(&mut page);
            page.into_text()
        };
        write(text.as_bytes()).map(drop)
    }

    /// A result that is a document: exact in a pipe or file, and sanitized on a terminal.
    pub fn document(self, value: &impl Serialize, text: &str) -> Result {
        if self.json {
            return self.show(value, |_| {});
        }
        if !io::stdout().is_terminal() {
            return write(text.as_bytes()).map(drop);
        }
        let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        write((sanitize::document(text) + end).as_bytes()).map(drop)
    }

    /// A binary result, which never goes to a terminal.
    pub fn binary(self, value: &impl Serialize, bytes: &[u8]) -> Result {
        if self.json || io::stdout().is_terminal() {
            let advice = format!("{} bytes of binary data. Save them with `> FILE`.", bytes.len());
            return self.show(value, |page| page.line(advice));
        }
        write(bytes).map(drop)
    }

    /// One row of a stream. False once the pipe is closed.
    pub fn json_line(self, serialized: &str) -> Result<bool> {
        write(format!("{}\n", sanitize::json(serialized)).as_bytes())
    }

    /// What comes before a command's result. Under `--json` it goes to standard error.
    pub fn aside(self, draw: impl FnOnce(&mut TextPage)) -> Result {
        if !self.json {
            return self.show(&(), draw);
        }
        self.note(draw);
        Ok(())
    }

    /// Progress and advice, on standard error.
    pub fn note(self, draw: impl FnOnce(&mut TextPage)) {
        let mut page = page_for(&io::stderr());
        draw(&mut page);
        // There is nowhere left to report a failure to.
        let _ = io::stderr().write_all(page.into_text().as_bytes());
    }

    /// What belongs with a prompt, which no redirection may hide.
    pub fn on_terminal(self, draw: impl FnOnce(&mut TextPage)) {
        let Ok(mut terminal) = File::options().write(true).open("/dev/tty") else {
            return self.note(draw);
        };
        let mut page = page_for(&terminal);
        draw(&mut page);
        let _ = terminal.write_all(page.into_text().as_bytes());
    }

    pub fn error(self, error: &Error) {
        if !self.json || self.show(&error.to_json(), |_| {}).is_err() {
            self.note(|page| page.message(format!("{ERROR_PREFIX}{error}")));
        }
    }

    /// An error from clap, which has a layout of its own.
    pub fn usage(self, error: &Error) {
        if self.json {
            return self.error(error);
        }
        self.note(|page| error.message.lines().for_each(|row| page.line(row)));
    }
}

/// False if the reader has closed the pipe, as `head` does. That is not a failure of the command.
fn write(bytes: &[u8]) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(cause) => Err(Error::failed(format!("The output could not be written: {cause}."))),
    }
}

fn page_for(stream: &impl IsTerminal) -> TextPage {
    let colour = stream.is_terminal() && env::var_os("NO_COLOR").is_none_or(|v| v.is_empty());
    // Any of the three streams tells the width, so the wrapping also holds in a pager.
    let width = terminal_size::terminal_size().map(|(width, _)| usize::from(width.0));
    TextPage::new(width, colour)
}

/// In the system's time zone.
pub fn local_time(time: Time) -> String {
    match Timestamp::from_millisecond(time.millis()) {
        Ok(at) if time != Time::NEVER => {
            TimeZone::system().to_datetime(at).strftime("%Y-%m-%d %H:%M:%S").to_string()
        }
        _ => "never".into(),
    }
}

/// The name that an enum's variant has in JSON.
pub fn json_name(variant: impl Serialize) -> String {
    plain(&json!(variant))
}

/// For a `--json` report that adds members to a reply. Both are objects.
pub fn extended(reply: &impl Serialize, more: Value) -> Value {
    let mut report = json!(reply);
    if let (Value::Object(report), Value::Object(more)) = (&mut report, more) {
        report.extend(more);
    }
    report
}
