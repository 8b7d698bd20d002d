use std::{collections::BTreeMap, fs, os::unix::fs::symlink, path::PathBuf};

use plexus_protocol::{
    import::{ImportContext, ImportInput, ImportPlan, Proposal},
    plan::HostEnv,
    source::Settings,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{keys::is_key, propose};

const TOKEN: &str = "made-up-token-1";
const APPS: &str =
    if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };

struct Home {
    path: PathBuf,
    sources: BTreeMap<&'static str, Settings>,
    _folder: TempDir,
}

impl Home {
    /// A name that ends in a slash is a folder.
    fn with(names: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().canonicalize().unwrap().join("my home");
        let home = Self { path, sources: BTreeMap::new(), _folder: folder };
        for name in ["/"].iter().chain(names) {
            match name.strip_suffix('/') {
                Some(name) => fs::create_dir_all(home.path.join(name)).unwrap(),
                None => drop(home.write(name, "")),
            }
        }
        home
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn plan(&self, path: Option<PathBuf>) -> ImportPlan {
        let variables = [("HOME", self.path.to_str().unwrap()), ("TOKEN", TOKEN), ("MODE", "fast")];
        let variables =
            variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let context = ImportContext {
            host: &HostEnv { gateway_port: 7077, ..HostEnv::default() },
            sources: self.sources.iter().map(|(id, settings)| (*id, settings)).collect(),
            secrets: BTreeMap::from([("stored", TOKEN)]),
            resolve_folder: &|path| path.canonicalize().map_err(|_| "does not exist".into()),
        };
        propose(&ImportInput { path, text: None, variables }, &context)
    }

    fn plan_of(&self, servers: Value) -> ImportPlan {
        self.plan(Some(self.write("config.json", json!({ "mcpServers": servers }).to_string())))
    }

    #[track_caller]
    fn one(&self, entry: Value) -> Proposal {
        let mut plan = self.plan_of(json!({ "it": entry }));
        plan.proposals.pop().unwrap_or_else(|| panic!("{:?}", plan.skipped))
    }

    /// With `~` for the home.
    fn shown(&self, value: impl serde::Serialize) -> Value {
        serde_json::from_str(&json!(value).to_string().replace(self.path.to_str().unwrap(), "~"))
            .unwrap()
    }

    fn folders(&self, proposal: &Proposal) -> Value {
        let words = proposal.folders.iter().map(|folder| {
            format!(
                "{} {}{}",
                folder.setting,
                folder.path.display(),
                if folder.is_guess { "?" } else { "" }
            )
        });
        self.shown(Vec::from_iter(words))
    }
}

fn ids(plan: &ImportPlan) -> Vec<&str> {
    plan.proposals.iter().map(|proposal| proposal.id.as_str()).collect()
}

fn secret(name: &str, value: &str) -> Value {
    json!({ "secretRef": { "name": name, "value": value } })
}

#[test]
fn each_clients_own_file_is_found_and_a_shared_server_is_proposed_once() {
    let home = Home::with(&["work/"]);
    let entry =
        |name: &str| json!({ name: { "command": name }, "shared": { "command": "shared" } });
    home.write(
        &format!("{APPS}/Claude/claude_desktop_config.json"),
        json!({ "mcpServers": entry("desktop") }).to_string(),
    );
    let project = json!({ "mcpServers": { "local": { "command": "a" }, "off": { "command": "b" } }, "disabledMcpServers": ["off"] });
    let projects = json!({ home.path.join("work").to_str().unwrap(): project });
    home.write(
        ".claude.json",
        json!({ "mcpServers": entry("code"), "projects": projects }).to_string(),
    );
    home.write(
        ".codex/config.toml",
        "model = 'm'\n[mcp_servers.codex]\ncommand = 'codex-server'\n",
    );
    home.write(
        ".cursor/mcp.json",
        json!({ "mcpServers": { "shared": { "command": "other" } } }).to_string(),
    );
    home.write(
        &format!("{APPS}/Code/User/mcp.json"),
        json!({ "servers": entry("vscode") }).to_string(),
    );
    home.write(
        &format!("{APPS}/Code/User/settings.json"),
        json!({ "mcp": { "servers": entry("older") } }).to_string(),
    );
    home.write(
        &format!("{APPS}/Code - Insiders/User/settings.json"),
        r#"{"check": {"command": "clippy"}}"#,
    );
    home.write("work/.mcp.json", json!({ "mcpServers": entry("cloned") }).to_string());

    let plan = home.plan(None);
    assert_eq!(
        ids(&plan),
        ["desktop", "shared", "code", "local", "codex", "shared-2", "vscode", "older"]
    );
    assert_eq!(plan.proposals[1].entries.len(), 4);
    assert_eq!(
        plan.proposals[2].entries[0].removal.join(" "),
        "claude mcp remove --scope user -- code"
    );
    assert!(matches!(&plan.skipped[..], [off] if off.entry.key == "off" && !off.is_fault));
}

#[test]
fn a_file_as_people_save_it_gives_the_same_proposal() {
    let home = Home::with(&[]);
    let clean = r#"{"mcpServers": {"it": {"command": "server", "args": ["http://a.example/b//c", "8"], "env": {"PORT": "1"}}}}"#;
    let typed = "{\r\n // mine\r\n \"mcpServers\": {/* one */ \"it\": {\"type\": \"stdio\", \"command\": \"server \",\r\n\t\"args\": [\"http://a.example/b//c\", 8,], \"env\": {\"PORT\": 1, \"GONE\": null},},},\r\n}";
    let utf16 = [0xff, 0xfe].into_iter().chain(clean.encode_utf16().flat_map(u16::to_le_bytes));
    let settings = |name, bytes: Vec<u8>| {
        home.plan(Some(home.write(name, bytes))).proposals.remove(0).settings
    };
    for (name, bytes) in [
        ("a.json", typed.into()),
        ("a.json", format!("\u{feff}{clean}").into()),
        ("a.json", utf16.collect()),
        ("a.txt", r#"{"it": {"command": "server http://a.example/b//c 8", "env": {"PORT": "1"}}}"#.into()),
        ("a.json", r#"{"it": {"command": "cmd", "args": ["/c", "env", "PORT=1", "server", "http://a.example/b//c", "8"]}}"#.into()),
        ("a.txt", "\u{feff}[mcp_servers.it]\r\ncommand = 'server'\r\nargs = ['http://a.example/b//c', '8']\r\nenv.PORT = '1'".into()),
    ] {
        assert_eq!(settings(name, bytes), settings("clean.json", clean.into()));
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_the_cause_and_no_quote() {
    let home = Home::with(&[]);
    for (name, bytes, cause) in [
        ("a.json", b"{\n\"mcpServers\": {\n\"a\": hush-hush}".to_vec(), "line 3"),
        ("a.json", "{“mcpServers”: {}}".into(), "curly quotes"),
        ("a.json", b"{\"caf\xe9\": 1}".to_vec(), "not UTF-8"),
        ("a.json", Vec::new(), "lists no servers"),
        ("a.json", br#"{"mcpServers": []}"#.to_vec(), "not an object"),
        ("a.json", "[".repeat(100_000).into(), "not JSON"),
        ("a.toml", b"\nkey = hush-hush".to_vec(), "line 2"),
    ] {
        let skipped = home.plan(Some(home.write(name, bytes))).skipped.remove(0);
        assert!(skipped.is_fault && skipped.cause.contains(cause), "{skipped:?}");
        assert!(!skipped.cause.contains("hush"), "{skipped:?}");
    }
}

#[test]
fn a_bad_entry_is_named_and_costs_only_itself() {
    let plan = Home::with(&["project/"]).plan_of(json!({
        "text": "server",
        "empty": {},
        "both": { "command": "a", "url": "https://a.example" },
        "args": { "command": "a", "args": "-v" },
        "unset": { "command": "a", "env": { "A": "${ABSENT}", "B": "${input:api-key}" } },
        "boxed": { "command": "/usr/local/bin/docker", "args": ["run", "image"] },
        "unsynced": { "command": "uv", "args": ["--directory", "~/project", "run", "a.py"] },
        "nowhere": { "url": "a.example/mcp" },
        "good": { "command": "a" },
        "off": { "command": "a", "disabled": true },
        "plexus": { "command": "/opt/bin/plexus", "args": ["mcp"] },
        "gateway": { "url": "http://127.0.0.1:7077/mcp" },
    }));
    assert_eq!(ids(&plan), ["good"]);
    let causes = [
        "not an object",
        "neither",
        "both",
        "`args`",
        "ABSENT and API_KEY",
        "docker",
        "uv sync",
        "`url`",
        "disabled",
        "Plexus itself",
        "Plexus itself",
    ];
    assert_eq!(plan.skipped.len(), causes.len());
    for (number, (skipped, cause)) in plan.skipped.iter().zip(causes).enumerate() {
        assert!(skipped.cause.contains(cause) && skipped.is_fault == (number < 8), "{skipped:?}");
    }
}

#[test]
fn variables_are_filled_in_as_each_client_spells_them() {
    let home = Home::with(&[]);
    home.write("work/.env", "\u{feff}# mine\r\nexport FROM_FILE=\"a b\"\r\n");
    let args = [
        "${MODE}",
        "${env:MODE}",
        "${NONE:-slow}",
        "${userHome}${/}a",
        "--at=~/a",
        "$MODE",
        "${workspaceFolderBasename}",
        "${a b} $5 ~x ${",
    ];
    let entry = json!({ "command": "server", "args": args, "envFile": "${workspaceFolder}/.env" });
    let file =
        home.write("work/.vscode/mcp.json", json!({ "servers": { "it": entry } }).to_string());
    let settings = home.shown(&home.plan(Some(file)).proposals[0].settings);
    assert_eq!(
        settings["args"],
        json!(["fast", "fast", "slow", "~/a", "--at=~/a", "fast", "work", "${a b} $5 ~x ${"])
    );
    assert_eq!(settings["env"], json!({ "FROM_FILE": "a b" }));
}

#[test]
fn keys_are_told_from_other_values() {
    for (name, value) in [
        ("GITHUB_PERSONAL_ACCESS_TOKEN", "ghp_abc"),
        ("--api-key", "abc"),
        ("apiKey", "/bcd/fgh+jkl="),
        ("PGPASSWORD", "open sesame"),
        ("DB_PASS", "abc"),
        ("Authorization", "Basic YTpi"),
        ("DATABASE_URI", "postgres://user:pw@db.example/a"),
        ("ENDPOINT", "https://a.example/mcp?api_key=abc"),
        ("ANYTHING", "sk-4f9a8b7c6d5e4f3a2b1c0d9e"),
        ("HOOK", "https://hooks.example/services/T1/B2/XyQwErTyUiOpAsDfGhJkLzXc"),
        ("EXTRA", "X-API-Key: abc"),
        ("DB_PASSWORD", ".hunter"),
        ("OPTIONS", "Server=a;Password=b"),
    ] {
        assert!(is_key(name, value), "{name}");
    }
    for (name, value) in [
        ("MAX_TOKENS", "4096"),
        ("USE_API_KEY", "true"),
        ("AUTH_MODE", "browser"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/a/key.json"),
        ("API_URL", "https://a.example/v1"),
        ("DATABASE_ID", "4f9a8b7c6d5e4f3a2b1c0d9e4f9a8b7c"),
        ("--model", "claude-sonnet-4-20250514"),
        ("API_KEY", ""),
        ("JIRA_PROJECT_KEY", "PLATFORM"),
    ] {
        assert!(!is_key(name, value), "{name}");
    }
}

#[test]
fn keys_become_secrets_wherever_they_stand_and_no_proposal_shows_one() {
    let home = Home::with(&[]);
    let args = [
        "--api-key",
        "hush-1",
        "--token=hush-2",
        "postgres://a:hush-3@db.example",
        "-H",
        "X: ${TOKEN}",
        r#"{"apiKey":"hush-4"}"#,
        "--port",
        "80",
    ];
    let local = home.one(json!({ "command": "server", "args": args, "env": { "API_KEY": "hush-5", "A": "${TOKEN}", "MODE": "fast" } }));
    let args = [
        "--api-key",
        "{env:ARGUMENT_KEY_1}",
        "--token={env:ARGUMENT_KEY_2}",
        "{env:ARGUMENT_KEY_3}",
        "-H",
        "X: {env:ARGUMENT_KEY_4}",
        r#"{"apiKey":"{env:ARGUMENT_KEY_5}"}"#,
        "--port",
        "80",
    ];
    assert_eq!(local.settings["args"], json!(args));
    let env = &local.settings["env"];
    assert_eq!(
        [&env["A"], &env["ARGUMENT_KEY_2"], &env["MODE"]],
        [&secret("it.A", TOKEN), &secret("it.ARGUMENT_KEY_2", "hush-2"), &json!("fast")]
    );

    let url = "https://a.example/hush-6/mcp";
    let headers = json!({ "Authorization": secret("it.AUTHORIZATION", &format!("Bearer {TOKEN}")), "X-Region": "eu" });
    let bridged = [
        "-y",
        "mcp-remote@latest",
        url,
        "--header",
        "Authorization:${AUTH}",
        "--header",
        "X-Region: eu",
    ];
    let mut proposals = vec![local];
    for entry in [
        json!({ "type": "http", "url": url, "headers": { "Authorization": "Bearer ${env:TOKEN}", "X-Region": "eu" } }),
        json!({ "url": url, "bearer_token_env_var": "TOKEN", "http_headers": { "X-Region": "eu" } }),
        json!({ "command": "npx", "args": bridged, "env": { "AUTH": "Bearer ${TOKEN}" } }),
    ] {
        proposals.push(home.one(entry));
        assert_eq!(
            json!(proposals.last().unwrap().settings),
            json!({ "url": url, "headers": headers })
        );
    }
    let shown = json!(proposals).to_string();
    assert!(!shown.contains("hush") && !shown.contains(TOKEN), "{shown}");
}

#[test]
fn a_command_line_in_an_argument_is_shown_whole_but_for_its_keys() {
    let home = Home::with(&[]);
    for (typed, shown) in [
        ("cd /x && A=${TOKEN} node a.js", "cd /x && A=* node a.js"),
        ("API_KEY=hush node a.js --token 'hush2' -v", "API_KEY=* node a.js --token '*' -v"),
        ("export API_KEY=\"hush\"; exec node a.js", "export API_KEY=\"*\"; exec node a.js"),
        ("Authorization: Bearer hush", "Authorization: Bearer *"),
        ("X-API-Key:hush", "X-API-Key:*"),
        ("a --password aGk= b", "a --password * b"),
        ("node a.js --mode basic", "node a.js --mode basic"),
    ] {
        let proposal = home.one(json!({ "command": "sh", "args": ["-c", typed] }));
        let starred = proposal.secrets.iter().fold(proposal.command[2].clone(), |text, name| {
            text.replace(&format!("{{env:{name}}}"), "*")
        });
        assert_eq!(starred, shown);
        assert_eq!(proposal.notes.concat().contains("your value of TOKEN"), typed.contains('$'));
    }
}

#[test]
fn a_value_that_only_starts_with_a_dot_is_no_path() {
    let env = json!({ "EXT": ".md,.txt" });
    let proposal = Home::with(&["work/"])
        .one(json!({ "command": "a", "args": ["--ext", ".ts"], "env": env, "cwd": "~/work" }));
    assert_eq!(
        json!(proposal.settings),
        json!({ "command": "a", "args": ["--ext", ".ts"], "env": env })
    );
}

#[test]
fn the_same_program_with_another_key_is_another_server() {
    let mut home = Home::with(&[]);
    let saved = json!({ "command": "a", "env": { "API_KEY": { "secretRef": "stored" } } });
    home.sources.insert("db", saved.as_object().unwrap().clone());
    let plan = |key| home.plan_of(json!({ "db": { "command": "a", "env": { "API_KEY": key } } }));
    assert!(plan(TOKEN).proposals.is_empty());
    assert_eq!(ids(&plan("another")), ["db-2"]);
}

#[test]
fn folders_are_those_that_the_entry_names_and_a_wider_one_is_only_a_guess() {
    let home = Home::with(&[
        "Papers/old/",
        "data/a.db",
        "notes/",
        "Downloads/a.py",
        "loose.js",
        "code/package.json",
        "code/node_modules/",
        "code/app/package.json",
        "code/app/dist/index.js",
        "lib/",
        ".ssh/",
    ]);
    symlink(home.path.join("Papers"), home.path.join("link")).unwrap();
    for (command, args, env, expected) in [
        (
            "npx",
            json!(["-y", "@scope/server", "~/Papers/old", "~/link/"]),
            json!({}),
            json!(["write ~/Papers"]),
        ),
        (
            "server",
            json!(["--read-only", "--root=~/Papers", "/usr/share"]),
            json!({}),
            json!(["read ~/Papers"]),
        ),
        ("uvx", json!(["server", "--db", "~/data/a.db"]), json!({}), json!(["write ~/data?"])),
        (
            "server",
            json!([]),
            json!({ "FILE": "~/notes/new.json", "PYTHONPATH": "~/lib" }),
            json!(["write ~/notes?", "read ~/lib"]),
        ),
        (
            "node",
            json!(["~/code/app/dist/index.js"]),
            json!({}),
            json!(["read ~/code/app", "read ~/code/node_modules"]),
        ),
        (
            "server",
            json!(["~/.ssh"]),
            json!({ "NVM_DIR": "~/lib" }),
            json!(["write ~/.ssh?", "write ~/lib?"]),
        ),
        ("node", json!(["~/code"]), json!({}), json!(["read ~/code"])),
        ("python3", json!(["~/Downloads/a.py"]), json!({}), json!(["read ~/Downloads?"])),
        ("node", json!(["~/loose.js", "~", "/"]), json!({}), json!([])),
    ] {
        let proposal = home.one(json!({ "command": command, "args": args, "env": env }));
        assert_eq!(home.folders(&proposal), expected, "{args}");
        assert_eq!(
            proposal.notes.concat().contains("whole home folder"),
            proposal.folders.is_empty()
        );
        assert!(!json!(proposal.settings).to_string().contains("link"));
    }
}

#[test]
fn a_project_runs_from_its_environment_and_its_relative_paths_are_made_whole() {
    let home =
        Home::with(&["app/.venv/bin/python", "app/.venv/bin/serve", "app/main.py", "app/data/"]);
    for (entry, command, folders) in [
        (
            json!({ "command": "uv", "args": ["--directory", "~/app", "run", "main.py", "./data"] }),
            json!(["~/app/.venv/bin/python", "~/app/main.py", "~/app/data"]),
            json!(["read ~/app", "write ~/app/data"]),
        ),
        (
            json!({ "command": "uv", "args": ["run", "--project=~/app", "serve", "data"] }),
            json!(["~/app/.venv/bin/serve", "data"]),
            json!(["read ~/app"]),
        ),
        (
            json!({ "command": ".venv/bin/python", "args": ["-m", "main"], "cwd": "~/app" }),
            json!(["~/app/.venv/bin/python", "-m", "main"]),
            json!(["read ~/app"]),
        ),
    ] {
        let proposal = home.one(entry);
        assert_eq!((home.shown(&proposal.command), home.folders(&proposal)), (command, folders));
    }
}

#[test]
fn domains_are_the_web_addresses_that_the_owner_gave() {
    let env = json!({ "API": "https://git.example/api/v4", "HTTPS_PROXY": "http://proxy.example:3128", "SELF": "http://127.0.0.1:7077", "DB": "redis://db.example" });
    let proposal = Home::with(&[])
        .one(json!({ "command": "server", "args": ["--at=http://localhost:8080/x"], "env": env }));
    assert_eq!(
        proposal.settings["domains"],
        json!(["http://localhost:8080", "https://git.example"])
    );
    assert!(proposal.notes.concat().contains("`redis` address"));
}

#[test]
fn an_id_is_the_key_unless_that_is_taken_or_cannot_be_one() {
    let mut home = Home::with(&[]);
    let saved = json!({ "command": "b", "read": ["/elsewhere"] }).as_object().unwrap().clone();
    home.sources.extend([("browser", Settings::new()), ("Done_1", saved)]);
    let entry = |command| json!({ "command": command });
    let plan = home.plan_of(json!({ "browser": entry("a"), "Done_1": entry("b"), "My Notes (v1.2)": entry("c"), "日本": entry("d"), "-x": entry("e") }));
    assert_eq!(ids(&plan), ["browser-2", "My-Notes-v1-2", "server", "x"]);
    assert!(plan.proposals.iter().all(|proposal| proposal.notes[0].starts_with("Its key")));
    assert!(
        matches!(&plan.skipped[..], [done] if done.cause.contains("`Done_1` already") && !done.is_fault)
    );
}

#[test]
fn an_entry_that_would_take_much_time_or_memory_is_skipped() {
    let (value, named) = ("a".repeat(100_000), "${A}".repeat(30_000));
    let plan = Home::with(&[]).plan_of(json!({
        "long": { "command": "a", "args": [value, value, value] },
        "repeats": { "command": "a", "env": { "A": value }, "args": [named] },
        "wrapped": { "command": "env ".repeat(50_000) + "a" },
    }));
    assert_eq!(plan.skipped.iter().filter(|it| it.cause.contains(" over ")).count(), 3);
}

#[test]
fn a_short_key_is_not_replaced_inside_the_placeholder_of_another() {
    let args = [format!("TOKEN={TOKEN};PASSWORD=env")];
    let proposal = Home::with(&[]).one(json!({ "command": "a", "args": args }));
    assert_eq!(proposal.command[1], "TOKEN={env:ARGUMENT_KEY_1};PASSWORD={env:ARGUMENT_KEY_2}");
}
