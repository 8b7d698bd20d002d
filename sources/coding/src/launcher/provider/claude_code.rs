//! Claude Code's provider, which its variables choose.

use super::{ModelAccess, Provider, variable};
use crate::launcher::login::RunCredentials;

pub const KEY_VARIABLES: &[&str] = &[OWN_KEYS[0], OWN_KEYS[1], FOUNDRY_KEY];
pub const ROUTES: &[&str] = &["/v1/messages", "/v1/messages/count_tokens"];

const OWN_KEYS: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
const FOUNDRY_KEY: &str = "ANTHROPIC_FOUNDRY_API_KEY";
const FOUNDRY_URL: &str = "ANTHROPIC_FOUNDRY_BASE_URL";
const FOUNDRY_RESOURCE: &str = "ANTHROPIC_FOUNDRY_RESOURCE";

pub fn provider(RunCredentials { variables, .. }: &RunCredentials, _: &[String]) -> Provider {
    let get = |name| variable(variables, name).map(String::from);
    let is_on = |name| get(name).is_some_and(|it| !matches!(it.as_str(), "0" | "false"));
    let cloud = |api: Option<String>, usual: String, other: String| Provider {
        api: api.or(Some(usual)),
        others: vec![other],
        ..Provider::default()
    };
    let aws_region = get("AWS_REGION").or(get("AWS_DEFAULT_REGION")).unwrap_or("us-east-1".into());
    if is_on("CLAUDE_CODE_USE_BEDROCK") {
        let [runtime, control] = ["bedrock-runtime", "bedrock"]
            .map(|it| format!("https://{it}.{aws_region}.amazonaws.com"));
        return cloud(get("ANTHROPIC_BEDROCK_BASE_URL"), runtime, control);
    }
    if is_on("CLAUDE_CODE_USE_VERTEX") {
        let usual = match get("CLOUD_ML_REGION").as_deref().unwrap_or("us-east5") {
            "global" => "https://aiplatform.googleapis.com".into(),
            area @ ("us" | "eu") => format!("https://aiplatform.{area}.rep.googleapis.com"),
            region => format!("https://{region}-aiplatform.googleapis.com"),
        };
        let tokens = "https://oauth2.googleapis.com".into();
        return cloud(get("ANTHROPIC_VERTEX_BASE_URL"), usual, tokens);
    }
    if is_on("CLAUDE_CODE_USE_FOUNDRY") {
        let usual = |name| format!("https://{name}.services.ai.azure.com/anthropic");
        return Provider {
            api: get(FOUNDRY_URL).or(get(FOUNDRY_RESOURCE).map(usual)),
            key_variables: vec![FOUNDRY_KEY.into()],
            takes_login: false,
            others: vec!["https://login.microsoftonline.com".into()],
            api_setting: FOUNDRY_URL.into(),
        };
    }
    Provider {
        api: get("ANTHROPIC_BASE_URL").or(Some("https://api.anthropic.com".into())),
        key_variables: OWN_KEYS.map(String::from).into(),
        takes_login: true,
        others: Vec::new(),
        api_setting: "ANTHROPIC_BASE_URL".into(),
    }
}

pub fn use_relay(provider: &Provider, url: &str, access: &mut ModelAccess) {
    let variables = &mut access.credentials.variables;
    // It refuses a resource beside a URL.
    variables.remove(FOUNDRY_RESOURCE);
    variables.insert(provider.api_setting.clone(), url.into());
}
