//! A key or a password on standard input, where neither `ps` nor the shell's history shows it.

use std::io::{self, IsTerminal, Read};

use plexus_protocol::{
    limits::{SECRET_BYTES, format_size},
    text::trim_pasted,
};

use crate::error::{Error, Result};

pub fn piped_key(reader: &str) -> Result<String> {
    if io::stdin().is_terminal() {
        return Err(Error::usage(format!(
            "{reader} reads a pipe, so that the key never shows. Start with: printf %s \"$KEY\" |"
        )));
    }
    read_key(io::stdin())
}

/// White space around the key is dropped, since `echo` and the clipboard add some.
fn read_key(input: impl Read) -> Result<String> {
    read_line(input, "key", trim_pasted)
}

/// Spaces are part of a password, so only an editor's byte order mark and the last line break go.
pub fn read_password(input: impl Read) -> Result<String> {
    read_line(input, "password", |text| {
        let line = text.strip_prefix('\u{feff}').unwrap_or(text);
        line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line)
    })
}

fn read_line(input: impl Read, noun: &str, trim: fn(&str) -> &str) -> Result<String> {
    let mut text = String::new();
    let read = input.take(SECRET_BYTES as u64 + 1).read_to_string(&mut text);
    let secret = trim(&text);
    let fault = match read {
        Err(cause) => format!("cannot be read: {cause}"),
        Ok(bytes) if bytes > SECRET_BYTES => format!("is over {}", format_size(SECRET_BYTES)),
        Ok(_) if secret.trim().is_empty() => "is empty".into(),
        Ok(_) if secret.contains(char::is_control) => "must be one line of text".into(),
        Ok(_) => return Ok(secret.to_owned()),
    };
    Err(Error::usage(format!("The {noun} on standard input {fault}.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_keeps_its_spaces_and_loses_its_line_break() {
        for piped in [" a  b ", " a  b \n", "\u{feff} a  b \r\n"] {
            assert_eq!(read_password(piped.as_bytes()).unwrap(), " a  b ");
        }
    }

    #[test]
    fn a_key_is_one_line_without_the_space_around_it() {
        assert_eq!(read_key(&b"\xEF\xBB\xBF key\r\n"[..]).unwrap(), "key");
        let long = vec![b'k'; SECRET_BYTES + 1];
        for (bytes, cause) in
            [(&b" \n"[..], "empty"), (b"a\nb", "one line"), (b"\xFF", "UTF-8"), (&long, "over")]
        {
            for read in [read_key(bytes), read_password(bytes)] {
                assert!(read.unwrap_err().message.contains(cause), "{cause}");
            }
        }
    }
}
