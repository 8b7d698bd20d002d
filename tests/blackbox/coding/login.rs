//! Runs on the owner's own login, which is made up here.

use std::{fs, os::unix::fs::PermissionsExt};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jiff::Timestamp;

use super::*;
use crate::support::command::{assert_has, run};

const REFRESH: &str = "made-up-refresh-token";
const SHOW_ALL: &str = "env; cat ~/.claude/.credentials.json ~/.codex/auth.json; true";

for_both!(a_login_is_lent_without_its_refresh_token, a_key_that_the_cli_keeps_is_used);

/// The file, its text and its access token, for a login that ends in so many seconds.
fn login(cli: Cli, seconds: i64) -> (&'static str, String, String) {
    let end = Timestamp::now().as_second() + seconds;
    if cli == Cli::Claude {
        let token = format!("sk-ant-oat01-made-up-{end}");
        let login =
            json!({ "accessToken": token, "refreshToken": REFRESH, "expiresAt": end * 1000 });
        return (
            "home/.claude/.credentials.json",
            json!({ "claudeAiOauth": login }).to_string(),
            token,
        );
    }
    let jwt = |claims: Value| format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(claims.to_string()));
    let token = jwt(json!({ "exp": end }));
    let tokens = json!({
        "id_token": jwt(json!({ "email": "owner@example.com" })), "access_token": token,
        "refresh_token": REFRESH, "account_id": "made-up-account",
    });
    let login = json!({ "auth_mode": "chatgpt", "tokens": tokens, "last_refresh": Timestamp::now().to_string() });
    ("home/.codex/auth.json", login.to_string(), token)
}

fn a_login_is_lent_without_its_refresh_token(cli: Cli) {
    let rig = Rig::with_key(cli, None);
    let place = &rig.gateway.place;
    let (path, text, _) = login(cli, -60);
    place.write(path, text);
    assert_has(&run(place, &["doctor", cli.source()]).stdout, "has expired");
    rig.model.script([Step::Refuse(401)]);
    let output = rig.call(json!({ "prompt": "Do it." })).output();
    output["reason"].assert_mentions("has expired");

    let (path, text, token) = login(cli, 3600);
    place.write(path, &text);
    let output = rig.shell(SHOW_ALL);
    assert_has(&rig.model.requests()[0].head, &format!("Bearer {token}"));
    assert!(!format!("{:?}", rig.model.requests()).contains(REFRESH));
    assert!(!output.to_string().contains(&token), "{output}");
    assert_eq!(place.read(path), text);
}

fn a_key_that_the_cli_keeps_is_used(cli: Cli) {
    let rig = Rig::with_key(cli, None);
    rig.model.script([Step::Refuse(401)]);
    rig.call(json!({ "prompt": "Do it." })).output()["reason"].assert_mentions("No login");
    let place = &rig.gateway.place;
    place.write("home/.claude.json", json!({ "primaryApiKey": KEY }).to_string());
    place.write("home/.codex/auth.json", json!({ "OPENAI_API_KEY": KEY }).to_string());
    assert!(!rig.shell(SHOW_ALL).to_string().contains(KEY));
    assert_has(&rig.model.requests()[0].head, KEY);
}

#[test]
fn a_login_in_the_keychain_beats_a_stale_file_and_a_stored_token_beats_both() {
    let rig = Rig::with_key(Cli::Claude, None);
    let place = &rig.gateway.place;
    let ((path, stale, _), (_, text, token)) = (login(rig.cli, -60), login(rig.cli, 3600));
    place.write(path, stale);
    let security = format!(
        "#!/bin/sh\n[ \"$*\" = 'find-generic-password -s Claude Code-credentials -w' ] || exit 44\n\
         echo '{text}'\n"
    );
    let security = place.write("bin/security", security);
    fs::set_permissions(security, fs::Permissions::from_mode(0o755)).unwrap();
    rig.shell("true");
    assert_has(&rig.model.requests()[0].head, &format!("Bearer {token}"));

    rig.cli.store_key(&rig.gateway, "sk-ant-oat01-made-up-for-a-year");
    let rig = Rig { agent: rig.gateway.trusted_agent("b", &["claudecode.run"]), ..rig };
    rig.shell("true");
    assert_has(&rig.model.requests()[0].head, "Bearer sk-ant-oat01-made-up-for-a-year");
}
