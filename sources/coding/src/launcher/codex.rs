//! Codex's arguments, login and output.

use std::path::Path;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use plexus_kit::prelude::*;
use plexus_launch::programs::{ProgramOutput, is_script};

use super::{
    adapter::{CliAdapter, CliOutput, Installation},
    codex_log::CodexLog,
    diagnosis::mock_model,
    login::{LoginError, RunCredentials, check_expiry, read_json},
    provider::codex as provider,
};
use crate::messages::LoginLocation;

const LOGIN_FILE: &str = "auth.json";
/// With its default model, Codex runs every tool through this program.
const TOOL_HOST: &str = "codex-code-mode-host";
const NO_TOOL_HOST: &str = "It can run no tool, because `codex-code-mode-host` does not start from \
                            beside `codex`. The owner can install Codex again.";
const MANIFEST: &str = "codex-package.json";
const PACKAGE_PARTS: [&str; 3] = [MANIFEST, "codex-path", "codex-resources"];

pub const CODEX: CliAdapter = CliAdapter {
    variables: &[],
    // Codex sets up no `apply_patch` command if its config folder is inside `$TMPDIR`.
    temp_variable: "TMPDIR",
    account_variables: &["CODEX_API_KEY", provider::ACCESS_TOKEN],
    leading_args: &[
        "exec",
        "--skip-git-repo-check",
        "--ephemeral",
        "--color=never",
        // Its own sandbox cannot start inside ours, and every command would fail.
        "--sandbox=danger-full-access",
        // Both would contact hosts that a run does not need.
        "--config=analytics.enabled=false",
        "--config=features.plugins=false",
    ],
    trailing_args: &["--", "-"],
    prompt_prefix: "",
    key_variables: |_| provider::KEY_VARIABLES,
    read_login,
    login_file: LOGIN_FILE,
    api_key_variables: provider::KEY_VARIABLES,
    login_variables: &[provider::ACCESS_TOKEN],
    provider: provider::provider,
    inference_routes: provider::ROUTES,
    use_relay: provider::use_relay,
    instruction_args: |_, _| Vec::new(),
    installed_with,
    parse_output,
    mock_model: mock_model::OPENAI,
};

/// Its own installer puts a package in `~/.codex`, of which the jail must show nothing else. npm's
/// `codex` is a script, whose package the jail finds by itself.
fn installed_with(program: &Path) -> Installation {
    let real = program.canonicalize().unwrap_or_default();
    let package = real.ancestors().skip(1).take(2).find(|folder| folder.join(MANIFEST).is_file());
    let parts = package.into_iter().flat_map(|folder| PACKAGE_PARTS.map(|part| folder.join(part)));
    let host = real.with_file_name(TOOL_HOST);
    let problem = (!is_script(&real) && !host.is_file()).then_some(NO_TOOL_HOST);
    Installation { files: parts.chain([host]).collect(), problem }
}

fn read_login(location: &LoginLocation, _: &Cancel) -> Result<RunCredentials, LoginError> {
    let login = read_json(location.folder.as_deref(), LOGIN_FILE).ok_or(LoginError::Missing)?;
    let tokens = &login["tokens"];
    let Some(access) = tokens["access_token"].as_str().filter(|_| login["auth_mode"] != "apikey")
    else {
        let key = login["OPENAI_API_KEY"].as_str().ok_or(LoginError::Missing)?;
        return Ok(RunCredentials::in_variables(provider::KEY_VARIABLES, key));
    };
    check_expiry(expiry_of(access))?;
    // Field by field, so that nothing else in the file is passed on by accident.
    let credentials = json!({
        "tokens": {
            "id_token": tokens["id_token"],
            "access_token": access,
            "account_id": tokens["account_id"],
            "refresh_token": "",
        },
        "last_refresh": login["last_refresh"],
    });
    let secrets = [access].into_iter().chain(tokens["id_token"].as_str()).map(String::from);
    let file = Some((LOGIN_FILE, credentials.to_string()));
    Ok(RunCredentials { file, secrets: secrets.collect(), ..RunCredentials::default() })
}

/// The standard output is the last message alone. The error output holds the whole conversation.
fn parse_output(ran: &ProgramOutput, prompt: &str) -> CliOutput {
    let CodexLog { error_line, had_no_tools } = CodexLog::read(&ran.stderr, prompt);
    let error_line = error_line.or(had_no_tools.then_some(NO_TOOL_HOST));
    CliOutput {
        text: String::from_utf8_lossy(&ran.stdout).trim_end().into(),
        failed: had_no_tools,
        error_text: error_line.unwrap_or(&ran.stderr).into(),
    }
}

/// The `exp` claim of a JSON Web Token.
fn expiry_of(token: &str) -> Option<i64> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_i64()
}

#[cfg(test)]
mod tests {
    use plexus_launch::programs::ProgramEnd;

    use super::{super::codex_log::NO_TOOLS_WARNING, *};

    #[test]
    fn only_its_own_warning_fails_a_run() {
        let warning = format!("{NO_TOOLS_WARNING} because it is missing.\n");
        let prompt = format!("Explain:\n{warning}Be brief.");
        let start = format!("--------\nuser\n{prompt}\n");
        let cut = &start[start.find("plain").unwrap()..];
        for (stderr, failed) in [
            (format!("{start}codex\n{warning}"), false),
            (format!("{cut}exec\n{warning}"), false),
            (format!("of a long log\n{warning}"), false),
            (format!("{start}warning: another\n{warning}codex\n"), true),
            (format!("{cut}{warning}codex\n"), true),
        ] {
            let ending = ProgramEnd::Exited(Default::default());
            let ran = ProgramOutput { ending, stdout: Vec::new(), stderr };
            assert_eq!(parse_output(&ran, &prompt).failed, failed, "{}", ran.stderr);
        }
    }
}
