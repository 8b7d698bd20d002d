//! Claude Code's arguments, login and output.

use std::path::Path;

use plexus_launch::programs::ProgramOutput;
use plexus_protocol::cancel::Cancel;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{
    adapter::{CliAdapter, CliOutput, Installation},
    diagnosis::mock_model,
    login::{LoginError, RunCredentials, check_expiry, read_json},
    provider::claude_code as provider,
};
use crate::messages::LoginLocation;

const API_KEY: &str = "ANTHROPIC_API_KEY";
const LOGIN_FILE: &str = ".credentials.json";
const OAUTH_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";

pub const CLAUDE_CODE: CliAdapter = CliAdapter {
    variables: &[
        // Without it, root may not skip the permission prompts.
        ("IS_SANDBOX", "1"),
        // An update would go to a home that is thrown away.
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        // By default a refused key is tried again for minutes.
        ("CLAUDE_CODE_MAX_RETRIES", "4"),
        // See `instruction_args`.
        ("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1"),
    ],
    // Otherwise it uses `/tmp`, which a jail on macOS cannot write.
    temp_variable: "CLAUDE_CODE_TMPDIR",
    account_variables: &[
        API_KEY,
        OAUTH_TOKEN,
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_FOUNDRY",
        "CLAUDE_CODE_USE_VERTEX",
    ],
    leading_args: &[
        "--print",
        "--output-format=json",
        // Nobody is there to ask, and the jail is the limit.
        "--dangerously-skip-permissions",
        // These two keep out the hooks and MCP servers that are configured in the folder.
        "--setting-sources=",
        "--strict-mcp-config",
        "--no-session-persistence",
    ],
    trailing_args: &[],
    // A prompt that starts with `/` would be taken as a command.
    prompt_prefix: "Your task:\n\n",
    // `claude setup-token` makes a subscription token, which is not an API key.
    key_variables: |key| if key.starts_with("sk-ant-oat") { &[OAUTH_TOKEN] } else { &[API_KEY] },
    read_login,
    login_file: LOGIN_FILE,
    api_key_variables: provider::KEY_VARIABLES,
    login_variables: &[OAUTH_TOKEN],
    provider: provider::provider,
    inference_routes: provider::ROUTES,
    use_relay: provider::use_relay,
    instruction_args,
    installed_with: |_| Installation::default(),
    parse_output,
    mock_model: mock_model::ANTHROPIC,
};

/// With the project's settings off it reads no `CLAUDE.md`, but for those of added folders.
fn instruction_args(top: &Path, cwd: &Path) -> Vec<String> {
    let folders = Vec::from_iter(cwd.ancestors().take_while(|folder| folder.starts_with(top)));
    folders.iter().rev().map(|folder| format!("--add-dir={}", folder.display())).collect()
}

/// The login is in the Keychain on macOS, and otherwise in files.
fn read_login(location: &LoginLocation, cancel: &Cancel) -> Result<RunCredentials, LoginError> {
    let folder = location.folder.as_deref();
    let password = |name| location.password(&service(name, location), cancel);
    let in_keychain = password("Claude Code-credentials");
    let stored = [
        in_keychain.and_then(|text| serde_json::from_str(&text).ok()),
        read_json(folder, LOGIN_FILE),
    ];
    // Where both exist, one may be stale.
    let tokens = stored.iter().flatten().filter_map(subscription);
    if let Some(credentials) = tokens.min_by_key(Result::is_err) {
        return credentials;
    }
    // A login to the Anthropic Console is stored as an API key.
    let key = password("Claude Code").or_else(|| {
        let beside = if location.moved { folder } else { location.home.as_deref() };
        read_json(beside, ".claude.json")?["primaryApiKey"].as_str().map(String::from)
    });
    key.map(|key| RunCredentials::in_variables(&[API_KEY], &key)).ok_or(LoginError::Missing)
}

fn subscription(credentials: &Value) -> Option<Result<RunCredentials, LoginError>> {
    let login = &credentials["claudeAiOauth"];
    let token = login["accessToken"].as_str().filter(|token| !token.is_empty())?;
    let expiry = login["expiresAt"].as_i64().map(|milliseconds| milliseconds / 1000);
    Some(check_expiry(expiry).map(|()| RunCredentials::in_variables(&[OAUTH_TOKEN], token)))
}

/// A moved config folder has Keychain items of its own.
fn service(name: &str, location: &LoginLocation) -> String {
    match location.folder.as_ref().filter(|_| location.moved) {
        Some(folder) => {
            let digest = Sha256::digest(folder.as_os_str().as_encoded_bytes());
            format!("{name}-{}", hex::encode(&digest[..4]))
        }
        None => name.into(),
    }
}

fn parse_output(ran: &ProgramOutput, _: &str) -> CliOutput {
    let Some(result) = result(&ran.stdout) else {
        let text = String::from_utf8_lossy(&ran.stdout).trim_end().to_owned();
        return CliOutput { error_text: format!("{text}\n{}", ran.stderr), text, failed: false };
    };
    let text = result["result"].as_str().unwrap_or_default().trim_end().to_owned();
    let kind = result["subtype"].as_str().unwrap_or_default();
    let error_text = if text.is_empty() { format!("{}\n{kind}", ran.stderr) } else { text.clone() };
    CliOutput { text, failed: result["is_error"] == true, error_text }
}

/// With `--verbose` among the owner's arguments, the result ends a list of all messages.
fn result(stdout: &[u8]) -> Option<Value> {
    let messages = match serde_json::from_slice(stdout).ok()? {
        Value::Array(messages) => messages,
        message => vec![message],
    };
    messages.into_iter().rfind(|message| message["type"] == "result")
}
