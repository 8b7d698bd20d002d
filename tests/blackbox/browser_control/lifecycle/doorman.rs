//! Makes a debugging port behave as Chrome's does when it is turned on at `chrome://inspect`:
//! every other route is 404, and a handshake waits until the owner has answered a dialog.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use crate::support::wait_for;

const REQUEST_LINE: &str = "GET /devtools/browser HTTP/1.1";

#[derive(Default)]
struct Seen {
    heads: Vec<Vec<String>>,
    waiting: Option<(TcpStream, Vec<String>)>,
}

pub struct Doorman {
    pub port: u16,
    seen: Arc<Mutex<Seen>>,
}

impl Doorman {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let doorman = Self { port: listener.local_addr().unwrap().port(), seen: Arc::default() };
        let seen = Arc::downgrade(&doorman.seen);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(seen) = seen.upgrade() else { return };
                let mut seen = seen.lock().unwrap();
                seen.heads.push(head.clone());
                match head.first() {
                    Some(line) if line == REQUEST_LINE => seen.waiting = Some((stream, head)),
                    _ => refuse(&stream, "404 Not Found"),
                }
            }
        });
        doorman
    }

    /// The lines of each request so far.
    pub fn heads(&self) -> Vec<Vec<String>> {
        self.seen.lock().unwrap().heads.clone()
    }

    pub fn deny(&self) {
        refuse(&self.next_waiting().0, "403 Forbidden");
    }

    /// Joins the waiting handshake to the Chrome that wrote this `DevToolsActivePort`.
    pub fn allow(&self, port_file: &str) {
        let (client, head) = self.next_waiting();
        let (port, path) = port_file.split_once('\n').unwrap();
        let mut chrome = TcpStream::connect(("127.0.0.1", port.parse().unwrap())).unwrap();
        write!(chrome, "GET {path} HTTP/1.1\r\n{}\r\n\r\n", head[1..].join("\r\n")).unwrap();
        let back = (chrome.try_clone().unwrap(), client.try_clone().unwrap());
        for (mut from, mut to) in [(client, chrome), back] {
            thread::spawn(move || {
                let _ = io::copy(&mut from, &mut to);
                let _ = to.shutdown(Shutdown::Both);
            });
        }
    }

    fn next_waiting(&self) -> (TcpStream, Vec<String>) {
        wait_for("a handshake", || self.seen.lock().unwrap().waiting.take())
    }
}

fn refuse(mut stream: &TcpStream, status: &str) {
    let _ = write!(stream, "HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n");
}
