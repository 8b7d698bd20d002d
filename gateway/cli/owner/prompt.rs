//! Asking the owner: for a passphrase, on the terminal or from a pipe, and for an answer.

use std::{
    io::{self, BufRead, IsTerminal, Read},
    sync::OnceLock,
};

use nix::sys::termios::{FlushArg, tcflush};
use plexus_protocol::limits::PROOF_BODY_BYTES;
use plexus_wire::SecretText;

use crate::prelude::*;

/// The first line of standard input, under `--passphrase-stdin`.
static PIPED: OnceLock<SecretText> = OnceLock::new();

/// Call it before the command starts, which may read the rest of the input.
pub fn read_piped() -> Result {
    if io::stdin().is_terminal() {
        return Err(Error::usage(
            "--passphrase-stdin reads a pipe. On a terminal, leave it out, and you are asked.",
        ));
    }
    let line = piped_line("first")?;
    PIPED.get_or_init(|| line);
    Ok(())
}

pub fn piped() -> Option<SecretText> {
    PIPED.get().cloned()
}

/// `which` names the line in an error.
pub fn piped_line(which: &str) -> Result<SecretText> {
    let mut line = String::new();
    let limit = PROOF_BODY_BYTES / 4;
    let fault = match io::stdin().lock().take(limit as u64).read_line(&mut line) {
        Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
            "is not UTF-8. Save it as that".into()
        }
        Err(cause) => format!("cannot be read: {cause}"),
        Ok(length) if length == limit => "is too long".into(),
        Ok(_) if line.trim().is_empty() => "is empty".into(),
        Ok(_) => return Ok(SecretText(line)),
    };
    Err(Error::usage(format!("--passphrase-stdin: the {which} line of standard input {fault}.")))
}

/// An agent's commands may have the owner's terminal as their controlling one, but their own
/// streams are pipes. They must not put a prompt in front of the owner.
pub fn has_terminal() -> bool {
    io::stderr().is_terminal() || io::stdin().is_terminal()
}

/// What is typed does not show.
pub fn secret(label: &str) -> Result<SecretText> {
    if !has_terminal() {
        return Err(Error::usage("There is no terminal to ask on. The owner can run this in one."));
    }
    let failed = |cause| Error::failed(format!("Nothing was read from the terminal: {cause}."));
    loop {
        let typed = rpassword::prompt_password(format!("{label}: ")).map_err(failed)?;
        if !typed.is_empty() {
            return Ok(SecretText(typed));
        }
    }
}

/// `None` at the end of the input.
pub fn answer(question: &str, output: Printer) -> Option<String> {
    // What was typed ahead would answer for a card that was never seen. On a pipe this does nothing.
    let _ = tcflush(io::stdin(), FlushArg::TCIFLUSH);
    output.note(|page| page.line(question));
    io::stdin().lines().next()?.ok().map(|line| line.trim().to_owned())
}

/// No answer counts as no.
pub fn is_yes(question: &str, output: Printer) -> bool {
    answer(question, output)
        .is_some_and(|typed| ["y", "yes"].contains(&typed.to_lowercase().as_str()))
}
