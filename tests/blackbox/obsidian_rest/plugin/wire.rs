//! HTTP/1.1 by hand, so that the stand-in can also break it.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    sync::Mutex,
    thread,
};

use super::{Fault, State, routes};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub target: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.target)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

pub struct Response {
    pub status: u16,
    /// Whole lines.
    pub headers: String,
    pub body: Vec<u8>,
}

pub fn serve(stream: impl Read + Write, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    while let Some(request) = read(&mut reader)? {
        let fault = {
            let mut state = state.lock().unwrap();
            state.requests.push(request.clone());
            state.fault.clone().filter(|(start, _)| request.line().starts_with(start))
        };
        let stream = reader.get_mut();
        let Response { status, headers, body } = match fault.map(|(_, fault)| fault) {
            None => routes::answer(&request, state),
            Some(Fault::Delay(time)) => {
                thread::sleep(time);
                routes::answer(&request, state)
            }
            Some(Fault::Hold) => {
                crate::support::wait_until("the release", || state.lock().unwrap().fault.is_none());
                routes::answer(&request, state)
            }
            Some(Fault::Throw) => routes::exception(),
            Some(Fault::Hang) => return io::copy(stream, &mut io::sink()).map(drop),
            Some(Fault::HangUp) => {
                routes::answer(&request, state);
                return Ok(());
            }
            Some(Fault::HangAfter) => {
                routes::answer(&request, state);
                return io::copy(stream, &mut io::sink()).map(drop);
            }
            Some(Fault::Raw(bytes)) => {
                return stream.write_all(&bytes).and_then(|()| stream.flush());
            }
            Some(Fault::Flood) => {
                stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Disposition: attachment\r\n\r\n")?;
                return io::copy(&mut io::repeat(b' '), stream).map(drop);
            }
        };
        let length = if status == 204 {
            String::new()
        } else {
            format!("Content-Length: {}\r\n", body.len())
        };
        stream.write_all(format!("HTTP/1.1 {status} X\r\n{headers}{length}\r\n").as_bytes())?;
        stream.write_all(&body)?;
        stream.flush()?;
    }
    Ok(())
}

fn read(reader: &mut impl BufRead) -> io::Result<Option<Request>> {
    // Such as a TLS greeting on the plain port.
    if !reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
        return Ok(None);
    }
    let lines = reader.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let head: Vec<String> = lines.collect::<io::Result<_>>()?;
    let mut words = head[0].split(' ').map(String::from);
    let (Some(method), Some(target)) = (words.next(), words.next()) else { return Ok(None) };
    let headers = head[1..].iter().filter_map(|line| line.split_once(": "));
    let headers = headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect();
    let mut request = Request { method, target, headers, body: Vec::new() };
    request.body.resize(request.header("content-length").parse().unwrap_or(0), 0);
    reader.read_exact(&mut request.body)?;
    Ok(Some(request))
}
