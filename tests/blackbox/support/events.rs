//! A reader of server-sent events.

use std::io::{BufRead, BufReader, Lines};

use ureq::BodyReader;

use super::{Client, Value};

pub struct Events {
    lines: Lines<BufReader<BodyReader<'static>>>,
    /// Every event read so far.
    pub seen: Vec<Value>,
}

impl Events {
    /// Whatever happens after this returns is in the stream.
    #[track_caller]
    pub fn open(client: &Client) -> Self {
        let response = client.open("GET", "/events", "");
        assert_eq!(response.status(), 200);
        assert_eq!(response.body().mime_type(), Some("text/event-stream"));
        let lines = BufReader::new(response.into_body().into_reader()).lines();
        Self { lines, seen: Vec::new() }
    }

    /// Reads up to the next event of this type.
    #[track_caller]
    pub fn next_of(&mut self, kind: &str) -> Value {
        match self.find(|event| event["type"] == kind) {
            Some(event) => event,
            None => panic!("the stream ended without {kind}, after {:?}", self.seen),
        }
    }
}

impl Iterator for Events {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let mut name = None;
        for line in self.lines.by_ref().map(Result::unwrap) {
            if let Some(text) = line.strip_prefix("event:") {
                name = Some(text.trim().to_owned());
            } else if let Some(text) = line.strip_prefix("data:") {
                let event: Value = serde_json::from_str(text).unwrap();
                assert_eq!(event["type"].as_str(), name.as_deref(), "{event}");
                self.seen.push(event.clone());
                return Some(event);
            }
        }
        None
    }
}
