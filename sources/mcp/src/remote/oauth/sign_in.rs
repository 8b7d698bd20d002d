//! The two steps of the owner's sign-in. Each error is a sentence for the owner alone.

use std::{collections::HashMap, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use plexus_kit::prelude::*;
use plexus_protocol::sign_in::{SignInReply, SignInStep};
use sha2::{Digest, Sha256};
use ureq::http::Method;
use url::form_urlencoded;

use super::{
    content_type,
    discovery::{Discovered, checked_url, discover},
    fetch_json,
    login::Login,
    texts,
    tokens::{BASIC, Client, POST, TokenError},
};
use crate::{
    remote::{endpoint::Endpoint, socket::Limit},
    server::client_config,
};

const PROBE_TIME: Duration = Duration::from_secs(30);
/// Some servers give a refresh token only for this scope.
const OFFLINE: &str = "offline_access";

/// What the first step leaves for the second.
#[derive(Serialize, Deserialize)]
struct Pending {
    client: Client,
    verifier: String,
    redirect_uri: String,
    issuer: String,
    sends_issuer: bool,
}

pub fn step(
    endpoint: &Endpoint,
    client_id: Option<&str>,
    step: &SignInStep,
) -> Result<SignInReply, String> {
    let login = endpoint.login.as_ref().ok_or("The source has an Authorization header.")?;
    match step {
        SignInStep::Begin { redirect_uri, state } => {
            begin(endpoint, &find_server(endpoint, login)?, client_id, redirect_uri, state)
        }
        SignInStep::Finish { pending, query } => {
            let pending = pending.parse().map_err(|_| "Its first step was lost.")?;
            finish(endpoint, login, &pending, query).map(|()| SignInReply::Finished)
        }
    }
}

fn find_server(endpoint: &Endpoint, login: &Login) -> Result<Discovered, String> {
    let of_server = |cause| format!("The MCP server {cause}.");
    let earlier = login.load().map_err(of_server)?;
    let challenge = match login.needed().filter(|needed| !needed.challenge.is_empty()) {
        Some(needed) => needed.challenge,
        None => {
            let hello = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": client_config() });
            let hello = hello.to_string();
            let request = endpoint.request(Method::POST, hello.as_bytes(), false);
            endpoint.http.send(&request, &Limit::of(PROBE_TIME)).map_err(of_server)?.challenge()
        }
    };
    let mut found = discover(endpoint, &challenge)?;
    // A tool that asks for one more scope must not cost the others theirs.
    let held = earlier.filter(|_| challenge.contains("insufficient_scope"));
    let mut more = held.map(|tokens| tokens.client.scopes).unwrap_or_default();
    if !found.scopes.is_empty() && texts(&found.metadata["scopes_supported"]).contains(&OFFLINE) {
        more.push(OFFLINE.into());
    }
    for scope in more {
        if !found.scopes.contains(&scope) {
            found.scopes.push(scope);
        }
    }
    Ok(found)
}

fn begin(
    endpoint: &Endpoint,
    Discovered { resource, scopes, metadata }: &Discovered,
    client_id: Option<&str>,
    redirect_uri: &str,
    state: &str,
) -> Result<SignInReply, String> {
    let address = |name: &str| {
        let missing = || format!("The authorization server's metadata has no {name}.");
        checked_url(metadata[name].as_str().ok_or_else(missing)?, &endpoint.url)
    };
    let mut page = address("authorization_endpoint")?.url().clone();
    let mut client = Client {
        id: client_id.unwrap_or_default().into(),
        secret: None,
        auth_method: "none".into(),
        token_endpoint: address("token_endpoint")?.url().to_string(),
        resource: resource.clone(),
        scopes: scopes.clone(),
    };
    if client_id.is_none() {
        register(endpoint, metadata, redirect_uri, &mut client)?;
    }
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|_| "The system gave no random bytes.")?;
    let verifier = BASE64_URL_SAFE_NO_PAD.encode(random);
    page.query_pairs_mut()
        .append_pair("response_type", "code")
        .append_pair("client_id", &client.id)
        .append_pair("redirect_uri", redirect_uri)
        .append_pair("state", state)
        .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
        .append_pair("code_challenge_method", "S256")
        .append_pair("resource", resource)
        .extend_pairs((!scopes.is_empty()).then(|| ("scope", scopes.join(" "))));
    let pending = Pending {
        client,
        verifier,
        redirect_uri: redirect_uri.into(),
        issuer: metadata["issuer"].as_str().unwrap_or_default().into(),
        sends_issuer: metadata["authorization_response_iss_parameter_supported"] == true,
    };
    let url = checked_url(page.as_str(), &endpoint.url)?.url().to_string();
    Ok(SignInReply::Begun { url, pending: Json::from(&json!(pending)) })
}

/// Each sign-in registers anew (RFC 7591), since servers forget clients and the gateway's port may
/// have changed.
fn register(
    endpoint: &Endpoint,
    metadata: &Value,
    redirect_uri: &str,
    client: &mut Client,
) -> Result<(), String> {
    let by_hand = format!(
        "Register a public client there with the redirect URI {redirect_uri}, and give its id as \
         the source's `clientId`."
    );
    let url = metadata["registration_endpoint"].as_str();
    let url = url.ok_or(format!("The authorization server lets no client register. {by_hand}"))?;
    let url = checked_url(url, &endpoint.url)?;
    let offered = texts(&metadata["token_endpoint_auth_methods_supported"]);
    let method =
        ["none", BASIC, POST].into_iter().find(|it| offered.contains(it)).unwrap_or("none");
    let mut request = json!({
        "client_name": "Plexus",
        "application_type": "native",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if !client.scopes.is_empty() {
        request["scope"] = client.scopes.join(" ").into();
    }
    let (headers, request) = (content_type("application/json"), request.to_string());
    let (reply, body) = fetch_json(&endpoint.http, &url, headers, request.as_bytes())
        .map_err(|cause| format!("{} {cause}.", url.origin()))?;
    let text = |name: &str| body[name].as_str().filter(|it| !it.is_empty()).map(String::from);
    client.id = text("client_id").filter(|_| reply.status.is_success()).ok_or_else(|| {
        let (origin, status, words) = (url.origin(), reply.status, words_of(&body));
        format!("{origin} did not register Plexus: {status}{words}. {by_hand}")
    })?;
    client.secret = text("client_secret");
    client.auth_method = text("token_endpoint_auth_method").unwrap_or(method.into());
    Ok(())
}

fn finish(
    endpoint: &Endpoint,
    login: &Login,
    pending: &Pending,
    query: &str,
) -> Result<(), String> {
    let given: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
    // RFC 9207: a code from another server must not be sent to this one's token endpoint.
    if given.get("iss").map_or(pending.sends_issuer, |issuer| *issuer != pending.issuer) {
        return Err("The answer does not name the issuer that the sign-in began with.".into());
    }
    let code = given.get("code").ok_or_else(|| {
        format!("The authorization server gave no code{}.", words_of(&json!(given)))
    })?;
    let grant = [
        ("grant_type", "authorization_code"),
        ("code", code),
        ("code_verifier", &pending.verifier),
        ("redirect_uri", &pending.redirect_uri),
    ];
    let tokens =
        pending.client.request_tokens(&endpoint.http, &grant).map_err(|error| match error {
            TokenError::Refused(status, body) => {
                format!("The authorization server gave no token: {status}{}.", words_of(&body))
            }
            TokenError::Failed(cause) => format!("The authorization server {cause}."),
        })?;
    login.replace(&tokens).map_err(|cause| format!("The MCP server {cause}."))
}

/// An OAuth error in brackets, or nothing.
fn words_of(body: &Value) -> String {
    let words = ["error", "error_description"].into_iter().filter_map(|name| body[name].as_str());
    match Vec::from_iter(words).join(": ") {
        words if words.is_empty() => words,
        words => format!(" ({words:.300})"),
    }
}
