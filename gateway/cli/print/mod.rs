//! The only code that writes to standard output and standard error.

pub mod harmless;
mod page;

use std::{
    env,
    io::{self, IsTerminal, Write},
};

use jiff::{Timestamp, tz::TimeZone};
pub use page::{Page, plain};
use serde_json::Value;

use crate::error::{Error, Result};

/// Starts the line that says why a command failed.
pub const ERROR_PREFIX: &str = "plexus: ";

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// A command's result: `value` under `--json`, and otherwise what `draw` makes of it.
    pub fn show(self, value: &Value, draw: impl FnOnce(&mut Page)) -> Result {
        let text = if self.json {
            harmless::json(&format!("{value:#}\n"))
        } else {
            let mut page = page_for(&io::stdout());
            draw(&mut page);
            page.into_text()
        };
        write(text.as_bytes()).map(drop)
    }

    /// A result that is a text of its own: exact in a pipe or file, and harmless on a terminal.
    pub fn document(self, value: &Value, text: &str) -> Result {
        if self.json {
            return self.show(value, |_| {});
        }
        if !io::stdout().is_terminal() {
            return write(text.as_bytes()).map(drop);
        }
        let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        write((harmless::document(text) + end).as_bytes()).map(drop)
    }

    /// A result that is no text, and so never goes to a terminal.
    pub fn binary(self, value: &Value, bytes: &[u8]) -> Result {
        if self.json || io::stdout().is_terminal() {
            let advice = format!("{} bytes of binary data. Save them with `> FILE`.", bytes.len());
            return self.show(value, |page| page.line(advice));
        }
        write(bytes).map(drop)
    }

    /// One row of a stream. False once nobody reads any longer.
    pub fn json_line(self, serialized: &str) -> Result<bool> {
        write(format!("{}\n", harmless::json(serialized)).as_bytes())
    }

    /// What comes before a command's result. Under `--json` it goes to standard error.
    pub fn aside(self, draw: impl FnOnce(&mut Page)) -> Result {
        if !self.json {
            return self.show(&Value::Null, draw);
        }
        self.note(draw);
        Ok(())
    }

    /// Progress and advice, on standard error.
    pub fn note(self, draw: impl FnOnce(&mut Page)) {
        let mut page = page_for(&io::stderr());
        draw(&mut page);
        // There is nowhere left to report a failure to.
        let _ = io::stderr().write_all(page.into_text().as_bytes());
    }

    pub fn error(self, error: &Error) {
        if !self.json || self.show(&error.to_json(), |_| {}).is_err() {
            self.note(|page| page.message(format!("{ERROR_PREFIX}{error}")));
        }
    }

    /// An error from the parser of arguments, which has a layout of its own.
    pub fn usage(self, error: &Error) {
        if self.json {
            return self.error(error);
        }
        self.note(|page| error.message.lines().for_each(|row| page.line(row)));
    }
}

/// False if the reader has left, as `head` does. That is no failure of the command.
fn write(bytes: &[u8]) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(cause) => Err(Error::failed(format!("The output could not be written: {cause}."))),
    }
}

fn page_for(stream: &impl IsTerminal) -> Page {
    let colour = stream.is_terminal() && env::var_os("NO_COLOR").is_none_or(|v| v.is_empty());
    // Any of the three streams tells the width, so the wrapping also holds in a pager.
    let width = terminal_size::terminal_size().map(|(width, _)| usize::from(width.0));
    Page::new(width, colour)
}

/// An instant of the wire on the local clock.
pub fn local_time(instant: &str) -> String {
    if instant.starts_with("9999-") {
        return "never".into();
    }
    match instant.parse::<Timestamp>() {
        Ok(at) => TimeZone::system().to_datetime(at).strftime("%Y-%m-%d %H:%M:%S").to_string(),
        Err(_) => instant.into(),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
