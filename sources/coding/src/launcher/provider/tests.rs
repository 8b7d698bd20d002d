//! Which hosts and keys a run gets, for each way to name a provider.

use plexus_protocol::plan::HostEnv;

use super::*;
use crate::{ClaudeCode, Codex, Coding, CodingCli};

const STORED: &str = "stored-key";

/// The run's hosts, with `relay` for its relay, and its variables that still hold a key.
fn access<C: CodingCli>(has_key: bool, env: &str, args: &str) -> (String, Vec<String>) {
    let env = Variables::from_iter(env.split_whitespace().map(|pair| {
        pair.split_once('=').map(|(name, value)| (name.into(), value.into())).unwrap()
    }));
    let args = Vec::from_iter(args.split_whitespace());
    let settings = json!({ "authorizedDir": "/work", "env": env, "args": args });
    let plan = Coding::<C>::plan(settings.as_object().unwrap(), &HostEnv::default());
    let settings = serde_json::from_value(plan.launcher.unwrap()).unwrap();
    let stored = || RunCredentials::in_variables((C::ADAPTER.key_variables)(STORED), STORED);
    let credentials = if has_key { stored() } else { RunCredentials::default() };
    let access = ModelAccess::open(&settings, C::ADAPTER, credentials).unwrap();
    let JailNetwork::Fenced(fence) = &access.network else { panic!("it is not fenced") };
    let is_relay = |entry: &OriginPattern| entry.port() == access.relay.as_ref().map(|it| it.port);
    let hosts = fence.entries().map(|it| if is_relay(it) { "relay".into() } else { it.shortest() });
    let with_key = access.credentials.variables.iter().filter(|(_, value)| value.ends_with("-key"));
    (Vec::from_iter(hosts).join(" "), with_key.map(|(name, _)| name.clone()).collect())
}

#[test]
fn claude_reaches_the_provider_that_its_variables_name() {
    for (has_key, env, hosts) in [
        (true, "", "relay"),
        (true, "ANTHROPIC_AUTH_TOKEN=second-key COPY=stored-key", "relay"),
        (false, "ANTHROPIC_API_KEY= ANTHROPIC_AUTH_TOKEN=a-key", "relay"),
        (true, "ANTHROPIC_FOUNDRY_API_KEY=a-key CLAUDE_CODE_OAUTH_TOKEN=login-key", "relay"),
        (false, "CLAUDE_CODE_OAUTH_TOKEN=a", "https://api.anthropic.com"),
        (false, "ANTHROPIC_BASE_URL=http://localhost:4000/a", "http://localhost:4000"),
        (
            true,
            "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=eu-west-1",
            "https://bedrock-runtime.eu-west-1.amazonaws.com https://bedrock.eu-west-1.amazonaws.com",
        ),
        (
            false,
            "CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=global",
            "https://aiplatform.googleapis.com https://oauth2.googleapis.com",
        ),
        (
            false,
            "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=a ANTHROPIC_FOUNDRY_API_KEY=a-key",
            "relay",
        ),
    ] {
        assert_eq!(access::<ClaudeCode>(has_key, env, ""), (hosts.into(), vec![]), "{env}");
    }
}

#[test]
fn codex_reaches_the_provider_that_its_arguments_name() {
    let own = "--config=model_provider=\"a\" -cmodel_providers.a.base_url=https://example.com/v1";
    let keyed = format!("{own} -c model_providers.a.env_key='A_KEY'");
    for (has_key, env, args, hosts) in [
        (true, "", "", "relay"),
        (false, "CODEX_ACCESS_TOKEN=a", "", "https://chatgpt.com"),
        (true, "", "--oss --local-provider lmstudio", "http://localhost:1234"),
        (false, "CODEX_ACCESS_TOKEN=a OPENAI_API_KEY=a-key", "", "https://chatgpt.com"),
        (false, "CODEX_ACCESS_TOKEN=login-key", "--oss", "http://localhost:11434"),
        (true, "", own, "https://example.com"),
        (true, "A_KEY=a-key", &keyed, "relay"),
        (false, "", "-c model_provider=1 -c model_provider.a=b", "https://api.openai.com"),
    ] {
        assert_eq!(access::<Codex>(has_key, env, args), (hosts.into(), vec![]), "{args}");
    }
    // The owner gave this one to the project's own code.
    assert_eq!(access::<Codex>(true, "MAPS=maps-key", "").1, ["MAPS"]);
}

#[test]
fn a_chatgpt_login_goes_only_into_a_run_that_uses_it() {
    for (args, is_lent) in [(json!([]), true), (json!(["--oss"]), false)] {
        let settings = json!({ "authorizedDir": "/work", "args": args });
        let plan = Coding::<Codex>::plan(settings.as_object().unwrap(), &HostEnv::default());
        let settings = serde_json::from_value(plan.launcher.unwrap()).unwrap();
        let login = RunCredentials { file: Some(("auth.json", "{}".into())), ..Default::default() };
        let access = ModelAccess::open(&settings, Codex::ADAPTER, login).unwrap();
        assert_eq!(access.credentials.file.is_some(), is_lent, "{args}");
    }
}
