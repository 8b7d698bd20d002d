//! Serves `fixtures/booking-site` on loopback, for GET and POST alike.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    path::Path,
    thread,
};

use crate::Result;

/// Returns its origin. It serves until the benchmark ends.
pub fn serve() -> Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let origin = format!("http://{}", listener.local_addr()?);
    // Chrome opens connections that it never uses, so each has a thread.
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || answer(&stream));
        }
    });
    Ok(origin)
}

fn answer(mut stream: &TcpStream) -> io::Result<()> {
    let mut request = BufReader::new(stream);
    let lines = request.by_ref().lines().map_while(io::Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    // Closing with an unread body would reset the connection.
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    io::copy(&mut request.take(length.unwrap_or(0)), &mut io::sink())?;

    let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default();
    let name = path.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("index.html");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/booking-site");
    let (status, body) = match fs::read_to_string(folder.join(name)) {
        Ok(body) => ("200 OK", body),
        Err(_) => ("404 Not Found", String::new()),
    };
    let kind = if name == "site.css" { "text/css" } else { "text/html" };
    let headers = format!("Content-Type: {kind}\r\nContent-Length: {}", body.len());
    stream.write_all(
        format!("HTTP/1.1 {status}\r\n{headers}\r\nConnection: close\r\n\r\n{body}").as_bytes(),
    )
}
