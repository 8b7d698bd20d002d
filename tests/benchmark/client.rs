//! Single requests to the gateway, on a connection that is kept.

use serde_json::{Value, json};

use crate::Result;

pub const SESSION_HEADER: &str = "X-Plexus-Session";

pub struct Client {
    http: ureq::Agent,
    base: String,
    credential: (&'static str, String),
}

impl Client {
    pub fn new(base: String, header: &'static str, value: &str) -> Self {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        Self { http: config.build().new_agent(), base, credential: (header, value.into()) }
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        let (header, value) = &self.credential;
        accepted(self.http.get(format!("{}{path}", self.base)).header(*header, value).call()?)
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Value> {
        let (header, value) = &self.credential;
        let request = self.http.post(format!("{}{path}", self.base)).header(*header, value);
        accepted(request.content_type("application/json").send(body.to_string())?)
    }

    pub fn put(&self, path: &str, body: &Value) -> Result<Value> {
        let (header, value) = &self.credential;
        let request = self.http.put(format!("{}{path}", self.base)).header(*header, value);
        accepted(request.content_type("application/json").send(body.to_string())?)
    }

    /// The output of a call that succeeded.
    pub fn invoke(&self, id: &str, input: Value) -> Result<Value> {
        Ok(self.post("/invoke", &json!({ "id": id, "input": input }))?["output"].take())
    }

    pub fn credential(&self) -> &str {
        &self.credential.1
    }
}

fn accepted(mut response: ureq::http::Response<ureq::Body>) -> Result<Value> {
    let body: Value = serde_json::from_slice(&response.body_mut().read_to_vec()?)?;
    ensure!(response.status().is_success() && body["ok"] != false, "refused: {body}");
    Ok(body)
}

pub fn text(value: &Value) -> Result<&str> {
    value.as_str().ok_or_else(|| format!("{value} is no text").into())
}

pub fn rows(value: &Value) -> Result<&[Value]> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| format!("{value} is no list").into())
}
