//! Reading and writing HTTP/1 messages, within limits.

use std::{
    io::{self, BufRead, ErrorKind, Read, Write},
    net::{Shutdown, TcpStream},
    time::Duration,
};

use httparse::{EMPTY_HEADER, Status};

const HEAD_BYTES: u64 = 64 << 10;
const HEADERS: usize = 256;
const CHUNK_LINE_BYTES: u64 = 1024;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
const DRAIN_BYTES: u64 = 64 << 20;

pub struct Request {
    pub method: String,
    pub target: String,
    /// An HTTP/1.0 client knows no chunks.
    pub minor_version: u8,
    pub headers: Headers,
}

pub struct Response {
    pub status: u16,
    pub reason: String,
    pub headers: Headers,
}

#[derive(Default)]
pub struct Headers(Vec<(String, Vec<u8>)>);

/// How the end of a body is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Length(u64),
    Chunked,
    UntilClose,
}

impl Request {
    pub fn read(reader: &mut impl BufRead) -> io::Result<Self> {
        let (head, mut headers) = (read_head(reader)?, [EMPTY_HEADER; HEADERS]);
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(&head).ok().filter(Status::is_complete).ok_or_else(malformed)?;
        Ok(Self {
            method: parsed.method.unwrap_or_default().into(),
            target: parsed.path.unwrap_or_default().into(),
            minor_version: parsed.version.unwrap_or_default(),
            headers: Headers::of(parsed.headers),
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.headers.after(format!("{} {} HTTP/1.{}", self.method, self.target, self.minor_version))
    }
}

impl Response {
    pub fn read(reader: &mut impl BufRead) -> io::Result<Self> {
        let (head, mut headers) = (read_head(reader)?, [EMPTY_HEADER; HEADERS]);
        let mut parsed = httparse::Response::new(&mut headers);
        parsed.parse(&head).ok().filter(Status::is_complete).ok_or_else(malformed)?;
        Ok(Self {
            status: parsed.code.unwrap_or_default(),
            reason: parsed.reason.unwrap_or_default().into(),
            headers: Headers::of(parsed.headers),
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.headers.after(format!("HTTP/1.1 {} {}", self.status, self.reason))
    }
}

impl Headers {
    fn of(parsed: &[httparse::Header]) -> Self {
        Self(parsed.iter().map(|header| (header.name.into(), header.value.into())).collect())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        let named = self.0.iter().filter(move |(own, _)| own.eq_ignore_ascii_case(name));
        named.map(|(_, value)| value.as_slice())
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.all(name).next()
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(own, _)| !own.eq_ignore_ascii_case(name));
    }

    pub fn set(&mut self, name: &str, value: impl Into<Vec<u8>>) {
        self.remove(name);
        self.0.insert(0, (name.into(), value.into()));
    }

    /// `None` if they name none. Two that could be read differently are an error.
    pub fn framing(&self) -> io::Result<Option<Framing>> {
        let [codings, lengths] =
            ["Transfer-Encoding", "Content-Length"].map(|name| Vec::from_iter(self.all(name)));
        match (&codings[..], &lengths[..]) {
            ([], []) => Ok(None),
            ([coding], []) if coding.eq_ignore_ascii_case(b"chunked") => Ok(Some(Framing::Chunked)),
            ([], [length]) if length.iter().all(u8::is_ascii_digit) => {
                let length = String::from_utf8_lossy(length).parse().map_err(|_| malformed())?;
                Ok(Some(Framing::Length(length)))
            }
            _ => Err(malformed()),
        }
    }

    fn after(&self, first_line: String) -> Vec<u8> {
        let mut head = (first_line + "\r\n").into_bytes();
        for (name, value) in &self.0 {
            head.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        head.extend(b"\r\n");
        head
    }
}

impl Framing {
    /// Passes on the body's content as it arrives, and reads nothing beyond its end.
    pub fn read(
        self,
        reader: &mut impl BufRead,
        each: &mut impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut left = match self {
            Self::Chunked => return read_chunks(reader, each),
            Self::Length(length) => length,
            Self::UntilClose => u64::MAX,
        };
        while left > 0 {
            let piece = match reader.fill_buf() {
                // A TLS server that closes without a word.
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => &[],
                other => other?,
            };
            match piece.len().min(usize::try_from(left).unwrap_or(usize::MAX)) {
                0 if self == Self::UntilClose => break,
                0 => return Err(ErrorKind::UnexpectedEof.into()),
                count => {
                    each(&piece[..count])?;
                    reader.consume(count);
                    left -= count as u64;
                }
            }
        }
        Ok(())
    }

    pub fn write(self, mut writer: impl Write, piece: &[u8]) -> io::Result<()> {
        if self != Self::Chunked || piece.is_empty() {
            return writer.write_all(piece);
        }
        writer.write_all(&[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat())
    }

    pub fn finish(self, mut writer: impl Write) -> io::Result<()> {
        writer.write_all(if self == Self::Chunked { b"0\r\n\r\n" } else { b"" })?;
        writer.flush()
    }
}

fn read_chunks(
    reader: &mut impl BufRead,
    each: &mut impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        reader.take(CHUNK_LINE_BYTES).read_until(b'\n', &mut line)?;
        match httparse::parse_chunk_size(&line) {
            // Trailers are dropped.
            Ok(Status::Complete((_, 0))) => return read_head(reader).map(drop),
            Ok(Status::Complete((_, size))) => Framing::Length(size).read(reader, each)?,
            _ => return Err(malformed()),
        }
        reader.read_exact(&mut [0; 2])?;
    }
}

/// The lines up to an empty one.
fn read_head(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut head, mut reader) = (Vec::new(), reader.take(HEAD_BYTES));
    loop {
        let start = head.len();
        reader.read_until(b'\n', &mut head)?;
        match &head[start..] {
            [] => return Err(malformed()),
            b"\r\n" | b"\n" => return Ok(head),
            _ => {}
        }
    }
}

fn malformed() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "the HTTP message is malformed, cut short or too large")
}

/// Answers in the server's place. Of a tunnel's refusal, clients show only the status line, so the
/// text is there too.
pub fn refuse(client: &TcpStream, status: u16, text: &str) -> io::Result<()> {
    answer(client, (status, text), ("text/plain", &format!("{text}\n")))
}

pub fn answer(
    mut client: &TcpStream,
    (status, reason): (u16, &str),
    (content_type, body): (&str, &str),
) -> io::Result<()> {
    let mut headers = Headers::default();
    headers.set("Content-Type", content_type);
    headers.set("Content-Length", body.len().to_string());
    headers.set("Connection", "close");
    if status == 407 {
        headers.set("Proxy-Authenticate", "Basic realm=\"Plexus\"");
    }
    let head = Response { status, reason: reason.into(), headers }.to_bytes();
    client.write_all(&[&head, body.as_bytes()].concat())?;
    // Closing with a request's body unread would reset the connection, and lose the answer.
    client.shutdown(Shutdown::Write)?;
    client.set_read_timeout(Some(DRAIN_TIMEOUT))?;
    io::copy(&mut client.take(DRAIN_BYTES), &mut io::sink()).map(drop)
}
