//! What a run reaches on the network, and where its API key is.

use super::*;
use crate::{fence::web::Web, support::command::assert_has};

for_both!(
    a_runs_commands_cannot_find_the_api_key,
    a_run_reaches_its_domains_and_with_the_switch_all_else,
    by_default_the_key_goes_to_the_makers_api_and_no_error_brings_it_back,
);

/// Prints each place that holds the key. The pattern does not match itself.
const SEARCH: &str = "grep -rlsa 'made-up-ke[y]' ~ /tmp /etc . /proc/[0-9]*/{environ,cmdline}; \
                      env | grep 'made-up-ke[y]'; echo searched";

fn a_runs_commands_cannot_find_the_api_key(cli: Cli) {
    let mut rig = Rig::start(cli);
    let (folder, name) = match cli {
        Cli::Claude => (rig.gateway.place.folder("home/.claude"), "ANTHROPIC_AUTH_TOKEN"),
        Cli::Codex => (rig.gateway.place.folder("home/.codex"), "CODEX_API_KEY"),
    };
    let mut env = rig.model.variables();
    env[name] = KEY.into();
    let search = format!("grep -rlsa 'made-up-ke[y]' '{}'; {SEARCH}", folder.display());
    for (agent, settings) in [
        ("stored", json!({})),
        ("in-env", json!({ "secretRef": null, "env": env, "network": true })),
        ("of-login", json!({ "env": rig.model.variables(), "network": null, "read": [folder] })),
    ] {
        if agent == "of-login" {
            let place = &rig.gateway.place;
            place.write("home/.claude.json", json!({ "primaryApiKey": KEY }).to_string());
            place.write("home/.codex/auth.json", json!({ "OPENAI_API_KEY": KEY }).to_string());
        }
        cli.set(&rig.gateway, settings);
        rig.agent = rig.gateway.trusted_agent(agent, &[&cli.run()]);
        rig.shell(&search);
        assert_eq!(rig.model.results()[0].trim(), "searched", "{agent}");
        assert_has(&rig.model.requests()[0].head, KEY);
    }
    assert_eq!(rig.gateway.owner().audit("type=source.host_refused"), json!([]));
}

fn a_run_reaches_its_domains_and_with_the_switch_all_else(cli: Cli) {
    let Some(web) = Web::enter() else { return };
    let mut rig =
        Rig::with(cli, Some(KEY), Setup::default().variable("SSL_CERT_FILE", &web.authority));
    cli.set(&rig.gateway, json!({ "domains": "example.com" }));
    let direct = "curl -s --noproxy '*' http://example.org";
    let output =
        rig.shell(&format!("curl -s https://example.com https://example.org; {direct}; true"));
    assert_eq!(rig.model.results()[0].trim(), "reached example.com");
    output["reason"].assert_mentions("kept it from reaching https://example.org.");
    rig.gateway.owner().wait_for_health(cli.source(), |it| it["refusedHosts"][0].is_object());

    cli.set(&rig.gateway, json!({ "domains": null, "network": true }));
    rig.agent = rig.gateway.trusted_agent("b", &[&cli.run()]);
    assert_has(rig.shell(direct)["output"].text(), "reached example.org");
}

fn by_default_the_key_goes_to_the_makers_api_and_no_error_brings_it_back(cli: Cli) {
    let Some(web) = Web::enter() else { return };
    let damaged = "-----BEGIN CERTIFICATE-----\n!\n-----END CERTIFICATE-----\n";
    let bundle = tempfile::NamedTempFile::new().unwrap();
    let authority = std::fs::read_to_string(&web.authority).unwrap();
    std::fs::write(&bundle, format!("{damaged}{authority}")).unwrap();
    let gateway = gateway_with(Setup::default().variable("SSL_CERT_FILE", bundle.path()));
    cli.set(&gateway, json!({ "realLaunch": true }));
    cli.store_key(&gateway, KEY);
    let agent = gateway.trusted_agent("a", &[&cli.run()]);
    let output = agent.invoke(&cli.run(), json!({ "prompt": "Do it." })).output();
    output["reason"].assert_mentions(&"*".repeat(KEY.len()));
    let expected = match cli {
        Cli::Claude => "POST /v1/messages?beta=true HTTP/1.1\nHost: api.anthropic.com",
        Cli::Codex => "POST /v1/responses HTTP/1.1\nHost: api.openai.com",
    };
    let requests = web.take_requests();
    let is_expected = |request: &String| request.starts_with(expected) && request.contains(KEY);
    assert!(!requests.is_empty() && requests.iter().all(is_expected), "{requests:?}");
    assert_eq!(gateway.owner().audit("type=source.host_refused"), json!([]));
}

#[test]
fn a_key_for_foundry_or_for_a_provider_of_codex_is_relayed_too() {
    let rig = Rig::with_key(Cli::Claude, None);
    let env = json!({
        "CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_API_KEY": KEY,
        "ANTHROPIC_FOUNDRY_BASE_URL": rig.model.variables()["ANTHROPIC_BASE_URL"],
    });
    rig.cli.set(&rig.gateway, json!({ "env": env }));
    let codex = Rig::with_key(Cli::Codex, None);
    let more = ["-c".into(), "model_providers.mock.env_key=MOCK_KEY".into()];
    let args = [codex.model.codex_provider(), more.into()].concat();
    codex.cli.set(&codex.gateway, json!({ "env": { "MOCK_KEY": KEY }, "args": args }));
    for rig in [rig, codex] {
        rig.shell(SEARCH);
        assert_eq!(rig.model.results()[0].trim(), "searched");
        assert_has(&rig.model.requests()[0].head, KEY);
    }
}
