//! HTTP, both well-formed and by hand.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use ureq::http::{Request, Response};

use super::{Gateway, PATIENCE, Value, ValueExt};

/// Sends the same headers with every request. It uses no proxy and follows no redirect.
#[derive(Clone)]
pub struct Client {
    http: ureq::Agent,
    base: String,
    headers: Vec<(String, String)>,
}

impl Client {
    pub fn new(base: String) -> Self {
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(PATIENCE));
        Self { http: config.build().into(), base, headers: Vec::new() }
    }

    pub fn header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name.to_owned(), value.to_owned()));
        client
    }

    pub fn bearer(&self, credential: &str) -> Self {
        self.header("Authorization", &format!("Bearer {credential}"))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, &body.to_string())
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: Value) -> Reply {
        self.send("PUT", path, &body.to_string())
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: &str) -> Reply {
        let (head, mut body) = self.open(method, path, body).into_parts();
        let text = body.with_config().limit(u64::MAX).read_to_string().unwrap();
        let headers = head.headers.iter();
        let headers = headers.map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
        Reply::new(head.status.as_u16(), headers, text)
    }

    /// Returns as soon as the headers have come.
    #[track_caller]
    pub fn open(&self, method: &str, path: &str, body: &str) -> Response<ureq::Body> {
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.base));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if matches!(method, "GET" | "DELETE") {
            return self.http.run(request.body(()).unwrap()).unwrap();
        }
        let request = request.header("Content-Type", "application/json");
        self.http.run(request.body(body).unwrap()).unwrap()
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub text: String,
    /// Null unless the text is JSON.
    pub body: Value,
    headers: Vec<(String, String)>,
}

impl Reply {
    fn new<'a>(
        status: u16,
        headers: impl Iterator<Item = (&'a str, &'a str)>,
        text: String,
    ) -> Self {
        let headers = headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect();
        Self { status, body: serde_json::from_str(&text).unwrap_or_default(), text, headers }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// The body, which must have come with this status.
    #[track_caller]
    pub fn with_status(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.body
    }

    /// The body of a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.body["ok"] != false && self.body["error"].is_null(), "{}", self.text);
        self.with_status(200)
    }

    /// The `error` of a refusal, which must say something.
    #[track_caller]
    pub fn refused(mut self, status: u16, code: &str) -> Value {
        let error = self.body["error"].take();
        assert_eq!((self.status, error["code"].as_str()), (status, Some(code)), "{}", self.text);
        assert!(!error["message"].text().is_empty());
        error
    }

    /// The `output` of a call that ran.
    #[track_caller]
    pub fn output(self) -> Value {
        assert_eq!(self.body["ok"], true, "{}", self.text);
        self.ok()["output"].take()
    }

    /// The `error` of a call that failed after dispatch.
    #[track_caller]
    pub fn failed(self, reason: &str) -> Value {
        assert_eq!(self.body["ok"], false, "{}", self.text);
        let error = self.refused(200, "transport_error");
        assert_eq!(error["detail"]["reason"], reason, "{error}");
        error
    }

    /// The pending id of a call that waits for the owner.
    #[track_caller]
    pub fn pending(self) -> String {
        self.refused(401, "approval_required")["pendingId"].text().to_owned()
    }
}

/// A request that no well-behaved client would send, or whose reply nobody waits for.
pub struct Raw(TcpStream);

impl Raw {
    /// `head` is the request line and every header.
    pub fn send(gateway: &Gateway, head: &[&str], body: &str) -> Self {
        let mut stream = TcpStream::connect(("127.0.0.1", gateway.port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let request = format!("{}\r\nConnection: close\r\n\r\n{body}", head.join("\r\n"));
        // The gateway may refuse and hang up before it has read everything.
        let _ = stream.write_all(request.as_bytes());
        Self(stream)
    }

    /// A POST with a true `Host`, and these other headers alone.
    pub fn post(gateway: &Gateway, path: &str, headers: &[&str], body: &str) -> Self {
        let line = format!("POST {path} HTTP/1.1");
        let host = format!("Host: 127.0.0.1:{}", gateway.port);
        Self::send(gateway, &[&[&*line, &*host], headers].concat(), body)
    }

    #[track_caller]
    pub fn reply(self) -> Reply {
        self.try_reply().unwrap()
    }

    /// The error says what came in place of a reply.
    pub fn try_reply(mut self) -> Result<Reply, String> {
        let mut bytes = Vec::new();
        // A reset may follow a whole reply, for the same reason.
        let ending = self.0.read_to_end(&mut bytes);
        let text = String::from_utf8(bytes).unwrap();
        let Some((head, body)) = text.split_once("\r\n\r\n") else {
            return Err(format!("no reply: {text:?}, {ending:?}"));
        };
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        Ok(Reply::new(status, headers, body.to_owned()))
    }
}
