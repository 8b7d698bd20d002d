//! How a run reaches its model: through a relay that holds the API key, or else by itself, through
//! the jail's fence.

pub mod claude_code;
pub mod codex;

use std::collections::BTreeMap;

use plexus_kit::{fence::JailNetwork, prelude::*};
use plexus_launch::network::relay::{Relay, RelayConfig};
use plexus_protocol::origin::{OriginPattern, is_web};
use url::Url;

use super::{adapter::CliAdapter, login::RunCredentials};
use crate::messages::CodingLauncherSettings;

pub type Variables = BTreeMap<String, String>;

/// The provider that the owner's `env` and `args` choose.
#[derive(Debug, Default, PartialEq)]
pub struct Provider {
    /// The base URL of its API, if that is known.
    pub api: Option<String>,
    /// The variables in which the CLI would look for an API key. The first that is set counts.
    pub key_variables: Vec<String>,
    /// Whether it accepts a subscription's login, where there is no key.
    pub takes_login: bool,
    /// Other URLs that the CLI needs when it signs in by itself.
    pub others: Vec<String>,
    /// The variable or the setting of the CLI that replaces `api`.
    pub api_setting: String,
}

/// What a run is started with. Nothing in it but `secrets` holds an API key that can be relayed.
pub struct ModelAccess {
    pub args: Vec<String>,
    pub credentials: RunCredentials,
    pub network: JailNetwork,
    relay: Option<Relay>,
}

impl ModelAccess {
    /// The owner's `env` joins the credentials' variables.
    pub fn open(
        settings: &CodingLauncherSettings,
        adapter: &CliAdapter,
        mut credentials: RunCredentials,
    ) -> Result<Self, Failure> {
        let signs_in_with = std::mem::replace(&mut credentials.variables, settings.env.clone());
        credentials.variables.extend(signs_in_with.clone());
        let provider = (adapter.provider)(&credentials, &settings.args);
        let key = [&signs_in_with, &settings.env].into_iter().find_map(|variables| {
            provider.key_variables.iter().find_map(|name| variable(variables, name))
        });
        let (args, network) = (settings.args.clone(), settings.network.clone());
        let mut access = Self { args, credentials, network, relay: None };
        let urls = match key.zip(provider.api.as_deref()) {
            Some((key, api)) => {
                let relay = start_relay(settings, adapter, key, api)?;
                let url = format!("http://127.0.0.1:{}", relay.port);
                access.replace_key(key, &relay.token);
                (adapter.use_relay)(&provider, &url, &mut access);
                access.relay = Some(relay);
                vec![url]
            }
            None => provider.api.into_iter().chain(provider.others).collect(),
        };
        access.drop_unused_keys(adapter);
        if access.relay.is_some() || !provider.takes_login {
            access.drop_login(adapter);
        }
        if let JailNetwork::Fenced(fence) = &mut access.network {
            fence.servers.extend(urls.iter().filter_map(|url| OriginPattern::of_url(url)));
        }
        Ok(access)
    }

    fn replace_key(&mut self, key: &str, token: &str) {
        let RunCredentials { variables, secrets, .. } = &mut self.credentials;
        variables.values_mut().filter(|it| it.trim() == key).for_each(|it| *it = token.into());
        secrets.push(key.into());
        // With all of the network, the owner's own proxy stays in force. It cannot reach the relay.
        let direct = [direct_hosts(variables).as_str(), "127.0.0.1"].join(",");
        let direct = direct.trim_start_matches(',');
        variables.extend(["NO_PROXY", "no_proxy"].map(|name| (name.into(), direct.into())));
    }

    fn drop_login(&mut self, adapter: &CliAdapter) {
        let RunCredentials { variables, file, .. } = &mut self.credentials;
        variables.retain(|name, _| !adapter.login_variables.contains(&name.as_str()));
        *file = None;
    }

    /// Such as the key of the owner's login, when `args` choose a local model.
    fn drop_unused_keys(&mut self, adapter: &CliAdapter) {
        let variables = &mut self.credentials.variables;
        let keys = adapter.api_key_variables.iter().filter_map(|name| variable(variables, name));
        let is_token = |value: &str| self.relay.as_ref().is_some_and(|relay| relay.token == value);
        let keys = Vec::from_iter(keys.filter(|key| !is_token(key)).map(String::from));
        variables.retain(|_, value| !keys.iter().any(|key| key == value.trim()));
    }
}

fn start_relay(
    settings: &CodingLauncherSettings,
    adapter: &CliAdapter,
    key: &str,
    api: &str,
) -> Result<Relay, Failure> {
    let upstream = Url::parse(api).ok().filter(is_web);
    let upstream = upstream.ok_or_else(|| {
        unavailable(
            "The provider's address is not an http or https URL, so nothing ran. The owner can \
             correct it in the source's `env` or `args`.",
        )
    })?;
    let config = RelayConfig {
        proxy: owners_proxy(&settings.env, &upstream)?,
        upstream,
        routes: adapter.inference_routes,
        key: key.into(),
        authorities: settings.authorities.clone(),
    };
    Relay::start(config).map_err(|cause| {
        unavailable(format!("The relay for the API key did not start: {cause}. Nothing ran."))
    })
}

/// The proxy through which the CLI itself would have reached this URL.
fn owners_proxy(env: &Variables, url: &Url) -> Result<Option<Url>, Failure> {
    let name = format!("{}_proxy", url.scheme());
    let host = url.host_str().unwrap_or_default();
    let is_direct = direct_hosts(env).split([',', ' ']).any(|entry| {
        let domain = entry.trim_start_matches(['*', '.']);
        entry == "*" || host == domain || host.ends_with(&format!(".{domain}"))
    });
    let named = variable(env, &name).or(variable(env, &name.to_uppercase()));
    let Some(proxy) = named.filter(|_| !is_direct) else { return Ok(None) };
    let scheme = if proxy.contains("://") { "" } else { "http://" };
    let proxy = Url::parse(&format!("{scheme}{proxy}")).ok().filter(|it| it.scheme() == "http");
    let problem = "The proxy in the source's `env` is not an http:// URL, so nothing ran.";
    proxy.map(Some).ok_or_else(|| unavailable(problem))
}

fn direct_hosts(variables: &Variables) -> String {
    variable(variables, "no_proxy").or(variable(variables, "NO_PROXY")).unwrap_or_default().into()
}

/// An empty one counts as unset.
fn variable<'a>(variables: &'a Variables, name: &str) -> Option<&'a str> {
    variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests;
