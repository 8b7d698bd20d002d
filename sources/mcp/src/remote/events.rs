//! Reading server-sent events, with a limit on the size of each.

use std::{io::BufRead, time::Duration};

use super::error::RemoteError;
use crate::transport::LINE_BYTES;

pub const MEDIA_TYPE: &str = "text/event-stream";

/// A block of comments is an event with no data, so that its reader can count it.
#[derive(Debug, Default, PartialEq)]
pub struct Event {
    pub name: String,
    pub data: Vec<u8>,
    pub id: Option<String>,
    pub retry: Option<Duration>,
    /// On the wire.
    pub bytes: usize,
}

/// `None` at the end of the stream. An event that lacks only its empty line still counts.
pub fn next(stream: &mut impl BufRead) -> Result<Option<Event>, RemoteError> {
    let mut event = Event::default();
    loop {
        let (line, is_whole) = read_line(stream, &mut event.bytes)?;
        if !is_whole {
            return Ok((line.is_empty() && !event.data.is_empty()).then_some(event));
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if line.is_empty() {
            return Ok(Some(event));
        }
        let mut parts = line.splitn(2, |byte| *byte == b':');
        let (field, value) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        let text = || String::from_utf8_lossy(value).into_owned();
        match field {
            b"data" => event.data.extend(value.iter().chain(b"\n")),
            b"event" => event.name = text(),
            b"id" => event.id = Some(text()),
            b"retry" => event.retry = text().parse().ok().map(Duration::from_millis),
            _ => {}
        }
    }
}

/// A line without its LF, CRLF or CR, and whether it had one. Adds its length to `bytes`.
fn read_line(stream: &mut impl BufRead, bytes: &mut usize) -> Result<(Vec<u8>, bool), RemoteError> {
    let mut line = Vec::new();
    loop {
        let piece = stream.fill_buf()?;
        let end = memchr::memchr2(b'\n', b'\r', piece);
        let (text, rest) = piece.split_at(end.unwrap_or(piece.len()));
        let length = text.len() + if rest.starts_with(b"\r\n") { 2 } else { rest.len().min(1) };
        let ends_in_cr = rest == b"\r";
        line.extend(text);
        stream.consume(length);
        *bytes += length;
        if *bytes > LINE_BYTES {
            return Err(RemoteError::Oversized);
        } else if length == 0 {
            return Ok((line, false));
        } else if end.is_some() {
            // No byte need follow an event's end, so a late LF there makes an event with no data.
            if ends_in_cr && !line.is_empty() && stream.fill_buf()?.starts_with(b"\n") {
                stream.consume(1);
            }
            return Ok((line, true));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_read_with_any_line_ending_and_a_cut_one_is_dropped() {
        let mut stream = &b": hi\n\nid: 7\r\nretry:20\rdata: {\r\ndata:}\r\n\r\ndata: {\"cu"[..];
        assert_eq!(next(&mut stream).unwrap(), Some(Event { bytes: 6, ..Event::default() }));
        let Event { data, id, retry, .. } = next(&mut stream).unwrap().unwrap();
        assert_eq!((&*data, id.as_deref()), (&b"{\n}\n"[..], Some("7")));
        assert_eq!(retry, Some(Duration::from_millis(20)));
        assert_eq!(next(&mut stream).unwrap(), None);
    }
}
