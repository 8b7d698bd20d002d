//! One loopback server that plays every web site, and remembers what it was asked.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub method: String,
    /// Without the port.
    pub host: String,
    /// With the query.
    pub path: String,
    pub body: String,
}

#[derive(Default)]
struct Shared {
    /// Whole responses, by path without the query.
    responses: Mutex<HashMap<String, String>>,
    requests: Mutex<Vec<Request>>,
    is_closed: AtomicBool,
}

pub struct Site {
    pub port: u16,
    shared: Arc<Shared>,
}

impl Site {
    pub fn start() -> Self {
        Self::on(Ipv4Addr::LOCALHOST)
    }

    pub fn on(address: Ipv4Addr) -> Self {
        let listener = TcpListener::bind((address, 0)).unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), shared: Arc::default() };
        let shared = Arc::clone(&site.shared);
        thread::spawn(move || {
            let is_open = |_: &TcpStream| !shared.is_closed.load(Ordering::SeqCst);
            for stream in listener.incoming().flatten().take_while(is_open) {
                let shared = Arc::clone(&shared);
                // Chromium opens connections that it never uses.
                thread::spawn(move || answer(&stream, &shared));
            }
        });
        site
    }

    pub fn respond(&self, path: &str, status: &str, headers: &[&str], body: &str) {
        let body = body.replace("{port}", &self.port.to_string());
        let response = response(status, headers, &body);
        self.shared.responses.lock().unwrap().insert(path.to_owned(), response);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::SeqCst);
        // Wakes the listener.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

pub const HTML: &str = "Content-Type: text/html; charset=utf-8";

fn response(status: &str, headers: &[&str], body: &str) -> String {
    let headers: String = headers.iter().flat_map(|header| [header, "\r\n"]).collect();
    let fixed = format!("Content-Length: {}\r\nCache-Control: no-store", body.len());
    format!("HTTP/1.1 {status}\r\n{headers}{fixed}\r\nConnection: close\r\n\r\n{body}")
}

fn answer(mut stream: &TcpStream, shared: &Shared) {
    let Some(request) = read_request(stream) else { return };
    let path = request.path.split('?').next().unwrap_or_default();
    let known = shared.responses.lock().unwrap().get(path).cloned();
    let missing = || response("404 Not Found", &[HTML], "<title>Not found</title>Not found");
    shared.requests.lock().unwrap().push(request);
    let _ = stream.write_all(known.unwrap_or_else(missing).as_bytes());
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    // A TLS greeting has no line to wait for.
    reader.fill_buf().ok()?.first().filter(|byte| byte.is_ascii_uppercase())?;
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |wanted: &str| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    };
    let mut body = vec![0; header("content-length").map_or(Some(0), |text| text.parse().ok())?];
    reader.read_exact(&mut body).ok()?;
    let (mut words, host) = (head.first()?.split(' '), header("host")?);
    Some(Request {
        method: words.next()?.to_owned(),
        path: words.next()?.to_owned(),
        host: host.rsplit_once(':').map_or(host, |(name, _)| name).to_owned(),
        body: String::from_utf8_lossy(&body).into_owned(),
    })
}
