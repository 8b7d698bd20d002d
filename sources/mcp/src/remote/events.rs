//! Reading server-sent events, with a limit on the size of each.

use std::{
    io::{BufRead, Read},
    time::Duration,
};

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
        let (mut line, room) = (Vec::new(), LINE_BYTES + 1 - event.bytes);
        event.bytes += stream.by_ref().take(room as u64).read_until(b'\n', &mut line)?;
        if event.bytes > LINE_BYTES {
            return Err(RemoteError::Oversized);
        }
        let Some(line) = line.strip_suffix(b"\n") else {
            return Ok((line.is_empty() && !event.data.is_empty()).then_some(event));
        };
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_read_with_either_line_ending_and_a_cut_one_is_dropped() {
        let mut stream = &b": hi\n\nid: 7\r\nretry:20\r\ndata: {\r\ndata:}\r\n\r\ndata: {\"cu"[..];
        assert_eq!(next(&mut stream).unwrap(), Some(Event { bytes: 6, ..Event::default() }));
        let Event { data, id, retry, .. } = next(&mut stream).unwrap().unwrap();
        assert_eq!((&*data, id.as_deref()), (&b"{\n}\n"[..], Some("7")));
        assert_eq!(retry, Some(Duration::from_millis(20)));
        assert_eq!(next(&mut stream).unwrap(), None);
    }
}
