//! What a remote server needs, as follows from its settings.

use plexus_kit::{ca_bundle::CaBundle, prelude::*};
use plexus_protocol::{plan::Secret, server_url::ServerUrl, source::SECRET_REF};
use serde_json::Map;
use url::Position;

use super::messages::{RemoteConfig, RemoteLauncherSettings, Target};
use crate::{
    plan::text_or_secret,
    settings::{CLIENT_ID, COMMAND, HEADERS, READ_TOOLS, URL},
};

/// The launcher's settings are under this key, which those for a program lack.
pub const REMOTE: &str = "remote";
const OWN_SETTINGS: [&str; 3] = [URL, HEADERS, CLIENT_ID];
/// A header or a query parameter whose name has one of these holds a key.
const KEY_WORDS: [&str; 7] = ["auth", "cookie", "key", "pass", "secret", "sig", "token"];
/// Any other part of a URL counts as a key from this length on, if it is no plain word.
const KEY_CHARS: usize = 12;

/// `None` if the settings are those of a program.
pub fn plan(settings: &Settings, host: &HostEnv) -> Option<Plan> {
    let given = Vec::from_iter(settings.iter().filter(|(_, it)| is_set(it)).map(|(key, _)| &**key));
    let stray = |is_remote| {
        given.iter().find(|key| **key != READ_TOOLS && OWN_SETTINGS.contains(key) != is_remote)
    };
    let planned = match (given.contains(&COMMAND), given.contains(&URL)) {
        (true, true) => Err("Give `command` or `url`, not both.".into()),
        (false, false) => Err("Give `command` for a program, or `url` for a remote server.".into()),
        (true, false) => Err(format!("`{}` is only for a server with a `url`.", stray(false)?)),
        (false, true) => match stray(true) {
            Some(key) => Err(format!("`{key}` is only for a `command`, and this has a `url`.")),
            None => remote(settings, host),
        },
    };
    Some(planned.unwrap_or_else(Plan::unmet))
}

fn is_set(value: &Value) -> bool {
    ![json!(null), json!(false), json!([]), json!({})].contains(value)
}

fn remote(settings: &Settings, host: &HostEnv) -> Result<Plan, String> {
    let url = ServerUrl::parse(&setting::<String>(settings, URL))
        .map_err(|cause| format!("`url`: {cause}."))?;
    if url.is_loopback() && url.port() == host.gateway_port {
        return Err("The source's port is the gateway's own. Give one of them another.".into());
    }
    let (mut headers, mut masked) = (Vec::new(), [keys_in(&url), whole_addresses(&url)].concat());
    for (name, given) in setting::<Map<String, Value>>(settings, HEADERS) {
        let value = header_value(&given, host)?;
        if !given.is_string() || names_a_key(&name) {
            // `Bearer abc` may come back as `abc`.
            masked.extend([value].into_iter().chain(value.rsplit(' ').next()).map(String::from));
        }
        headers.push((name, value.to_owned()));
    }
    let has_login = !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
    let client_id: Option<String> = setting(settings, CLIENT_ID);
    if client_id.is_some() && !has_login {
        return Err("`clientId` is for a sign-in, which the Authorization header replaces.".into());
    }
    let (login, is_signing_in) =
        (has_login.then(|| host.login_of(url.url().as_str())), host.is_signing_in);
    let launcher = RemoteLauncherSettings {
        server: Target::of(&url),
        gateway_port: host.gateway_port,
        authorities: CaBundle::of(host),
        login: login.clone(),
        is_signing_in,
    };
    let url = url.url().to_string();
    Ok(Plan {
        config: json!({ REMOTE: RemoteConfig { url, headers, client_id, has_login, is_signing_in } }),
        launcher: Some(json!({ REMOTE: launcher })),
        login,
        masked: masked.into_iter().map(Secret::new).collect(),
        holds_state: true,
        ..Plan::default()
    })
}

fn header_value<'a>(given: &'a Value, host: &'a HostEnv) -> Result<&'a str, String> {
    let value = text_or_secret(given, host)?.trim();
    if value.contains(char::is_control) {
        let secret = given[SECRET_REF].as_str().unwrap_or_default();
        return Err(format!("The secret `{secret}` has several lines, which no header can."));
    }
    Ok(value)
}

fn names_a_key(name: &str) -> bool {
    KEY_WORDS.iter().any(|word| name.to_lowercase().contains(word))
}

/// The parts of a URL that look like keys, in case the server repeats one.
pub fn keys_in(url: &ServerUrl) -> Vec<String> {
    let is_word =
        |text: &str| text.chars().all(|it| it.is_ascii_lowercase() || "-_,.".contains(it));
    let looks_like_key = |text: &str| text.len() >= KEY_CHARS && !is_word(text);
    let url = url.url();
    let values = url.query_pairs().filter(|(name, it)| names_a_key(name) || looks_like_key(it));
    let parts = url.path().split('/').filter(|part| looks_like_key(part));
    parts.map(String::from).chain(values.map(|(_, value)| value.into())).collect()
}

/// A key that looks like a word is still masked in its whole address. The path alone may well be
/// ordinary text, such as a repository's name.
fn whole_addresses(url: &ServerUrl) -> Vec<String> {
    let url = url.url();
    let address =
        (url.path().len() >= KEY_CHARS).then(|| &url[Position::BeforeHost..Position::AfterPath]);
    address
        .into_iter()
        .chain(url.query().filter(|it| it.len() >= KEY_CHARS))
        .map(String::from)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    pub fn keys_in_a_url_are_masked_and_words_are_not() {
        let url = "https://a.test/s/Zk81hQp0aaB3/mcp?apiKey=hush&sets=repositories&p=4fe1a09c77d2";
        let keys = keys_in(&ServerUrl::parse(url).unwrap());
        for (part, is_key) in [
            ("Zk81hQp0aaB3", true),
            ("hush", true),
            ("4fe1a09c77d2", true),
            ("repositories", false),
            ("mcp", false),
        ] {
            assert_eq!(keys.contains(&part.into()), is_key, "{part}");
        }
        let of_words = ServerUrl::parse("https://a.test/facebook/react").unwrap();
        assert_eq!(
            [keys_in(&of_words), whole_addresses(&of_words)].concat(),
            ["a.test/facebook/react"]
        );
    }
}
