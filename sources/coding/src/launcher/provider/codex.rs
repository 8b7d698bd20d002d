//! Codex's provider, which its arguments choose. A run has no `config.toml` that could.

use serde_json::{Value, json};

use super::{ModelAccess, Provider, variable};
use crate::launcher::login::RunCredentials;

/// `codex exec` reads the first. A provider's `env_key` usually names the second.
pub const KEY_VARIABLES: &[&str] = &["CODEX_API_KEY", "OPENAI_API_KEY"];
pub const ACCESS_TOKEN: &str = "CODEX_ACCESS_TOKEN";
pub const ROUTES: &[&str] = &["/responses", "/responses/compact"];

const OPENAI_URL: &str = "openai_base_url";

pub fn provider(credentials: &RunCredentials, args: &[String]) -> Provider {
    let config = config_of(args);
    let get = |name| variable(&credentials.variables, name).map(String::from);
    let text = |value: &Value| value.as_str().map(String::from);
    let local = values_of(args, &["--local-provider"]).last().or(config["oss_provider"].as_str());
    let id = match args.iter().any(|arg| arg == "--oss") {
        true => local.unwrap_or("ollama"),
        false => config["model_provider"].as_str().unwrap_or("openai"),
    };
    let own = &config["model_providers"][id];
    let uses_account = id == "openai" || own["requires_openai_auth"] == true;
    let has_login = credentials.file.is_some() || get(ACCESS_TOKEN).is_some();
    let chatgpt = text(&config["chatgpt_base_url"]).unwrap_or("https://chatgpt.com".into());
    let usual = match id {
        "ollama" | "lmstudio" => {
            let port = get("CODEX_OSS_PORT");
            let port = port.as_deref().unwrap_or(if id == "ollama" { "11434" } else { "1234" });
            get("CODEX_OSS_BASE_URL").unwrap_or(format!("http://localhost:{port}/v1"))
        }
        "amazon-bedrock" => {
            let region = text(&own["aws"]["region"]).or(get("AWS_REGION"));
            format!("https://bedrock-mantle.{}.api.aws", region.as_deref().unwrap_or("us-east-1"))
        }
        _ if has_login && uses_account && get(KEY_VARIABLES[0]).is_none() => chatgpt,
        _ => "https://api.openai.com/v1".into(),
    };
    let (api, api_setting) = match id {
        "openai" => (text(&config[OPENAI_URL]), OPENAI_URL.into()),
        _ => (text(&own["base_url"]), format!("model_providers.{id}.base_url")),
    };
    let headers = own["env_http_headers"].as_object().into_iter().flatten();
    let in_headers =
        headers.filter(|(name, _)| ["api-key", "x-api-key"].contains(&&*name.to_lowercase()));
    let key_variables = (text(&own["env_key"]).into_iter())
        .chain(in_headers.filter_map(|(_, name)| text(name)))
        .chain(uses_account.then(|| KEY_VARIABLES[0].into()));
    Provider {
        api: api.or(Some(usual)),
        key_variables: key_variables.collect(),
        takes_login: uses_account,
        others: Vec::new(),
        api_setting,
    }
}

pub fn use_relay(provider: &Provider, url: &str, access: &mut ModelAccess) {
    access.args.extend(["-c".into(), format!("{}={url}", provider.api_setting)]);
}

/// The settings that `-c KEY=VALUE` give. As in Codex, a value that is not TOML is a text.
fn config_of(args: &[String]) -> Value {
    let mut config = json!({});
    for (key, value) in values_of(args, &["--config", "-c"]).filter_map(|it| it.split_once('=')) {
        let parsed = toml::from_str::<Value>(&format!("value = {value}")).ok();
        let place = key.trim().split('.').fold(&mut config, |table, name| {
            if !table.is_object() {
                *table = json!({});
            }
            &mut table[name]
        });
        let as_text = || value.trim().trim_matches(['"', '\'']).into();
        *place = parsed.map_or_else(as_text, |mut table| table["value"].take());
    }
    config
}

/// An option's values, each in the next argument or joined to its name.
fn values_of<'a>(args: &'a [String], names: &'a [&str]) -> impl Iterator<Item = &'a str> {
    args.iter().enumerate().filter_map(|(at, arg)| {
        match names.iter().find_map(|name| arg.strip_prefix(name))? {
            "" => args.get(at + 1).map(String::as_str),
            joined => Some(joined.strip_prefix('=').unwrap_or(joined)),
        }
    })
}
