//! The tokens of a login, and the request that gets them.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::{Engine, prelude::BASE64_STANDARD};
use plexus_kit::prelude::*;
use plexus_protocol::{limits::SECRET_BYTES, server_url::ServerUrl};
use ureq::http::{HeaderValue, StatusCode, header};
use url::form_urlencoded::{Serializer, byte_serialize};

use super::{content_type, fetch_json};
use crate::remote::{
    error::{RemoteError, failed},
    http::Http,
};

pub const BASIC: &str = "client_secret_basic";
pub const POST: &str = "client_secret_post";
/// A token is renewed this long before it expires, or at half its life if that is later.
const MARGIN_SECONDS: u64 = 60;

/// Plexus, as one authorization server knows it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Client {
    pub id: String,
    pub secret: Option<String>,
    pub auth_method: String,
    pub token_endpoint: String,
    pub resource: String,
    pub scopes: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub client: Client,
    pub access: String,
    pub refresh: Option<String>,
    /// The access token before this one. It may still work, so it is masked too.
    pub previous: Option<String>,
    /// In seconds since 1970.
    pub renew_at: Option<u64>,
}

pub enum TokenError {
    /// With the body of the reply.
    Refused(StatusCode, Value),
    Failed(RemoteError),
}

impl Client {
    pub fn request_tokens(
        &self,
        http: &Http,
        grant: &[(&str, &str)],
    ) -> Result<Tokens, TokenError> {
        let unusable = |cause| TokenError::Failed(failed(cause));
        let url =
            ServerUrl::parse(&self.token_endpoint).map_err(|_| unusable("has no usable URL"))?;
        let mut headers = content_type("application/x-www-form-urlencoded");
        let mut form = Serializer::new(String::new());
        form.extend_pairs(grant).append_pair("resource", &self.resource);
        match self.secret.as_deref().filter(|_| self.auth_method != "none") {
            Some(secret) if self.auth_method == BASIC => {
                let pair =
                    BASE64_STANDARD.encode(format!("{}:{}", encoded(&self.id), encoded(secret)));
                let value = HeaderValue::try_from(format!("Basic {pair}"));
                headers.extend(value.map(|value| (header::AUTHORIZATION, value)));
            }
            secret => {
                form.append_pair("client_id", &self.id);
                form.extend_pairs(secret.map(|secret| ("client_secret", secret)));
            }
        }
        let (reply, body) = fetch_json(http, &url, headers, form.finish().as_bytes())
            .map_err(TokenError::Failed)?;
        if !reply.status.is_success() || body["error"].is_string() {
            return Err(TokenError::Refused(reply.status, body));
        }
        let token = |name| {
            let text = body[name].as_str().filter(|text| (1..=SECRET_BYTES).contains(&text.len()));
            text.filter(|text| !text.contains(char::is_control)).map(String::from)
        };
        let life = &body["expires_in"];
        let life = life.as_u64().or_else(|| life.as_str()?.parse().ok()).filter(|life| *life > 0);
        Ok(Tokens {
            client: self.clone(),
            access: token("access_token").ok_or_else(|| unusable("sent no usable token"))?,
            refresh: token("refresh_token"),
            previous: None,
            renew_at: life.map(|life| now().saturating_add(life - MARGIN_SECONDS.min(life / 2))),
        })
    }
}

impl Tokens {
    pub fn is_due(&self) -> bool {
        self.refresh.is_some() && self.renew_at.is_some_and(|at| at <= now())
    }

    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        [&self.access]
            .into_iter()
            .chain(&self.refresh)
            .chain(&self.previous)
            .chain(&self.client.secret)
    }
}

/// As in a URL's query.
pub fn encoded(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
