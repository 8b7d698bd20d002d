//! Takes off the programs that only start a server, and that would not work in a jail.

use std::path::{Path, PathBuf};

use super::entry::Server;

const MAX_WRAPPERS: usize = 8;
const BRIDGE: &str = "mcp-remote";

pub fn program_name(words: &[String]) -> &str {
    let name = words.first().and_then(|program| Path::new(program).file_name()?.to_str());
    name.unwrap_or_default()
}

pub fn unwrap(server: &mut Server) -> Result<(), String> {
    unwrap_from(server, 0)
}

fn unwrap_from(server: &mut Server, depth: usize) -> Result<(), String> {
    if depth > MAX_WRAPPERS {
        return Err(format!("It starts with over {MAX_WRAPPERS} of `env` and `cmd /c`."));
    }
    let second = server.words.get(1).map_or("", String::as_str);
    match program_name(&server.words) {
        // As READMEs give it for Windows.
        "cmd" | "cmd.exe" if second.eq_ignore_ascii_case("/c") && server.words.len() > 2 => {
            server.words.drain(..2);
            unwrap_from(server, depth + 1)
        }
        "env" if !second.starts_with('-') => {
            let pairs = server.words[1..].iter().map_while(|word| word.split_once('='));
            let pairs =
                Vec::from_iter(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())));
            server.words.drain(..=pairs.len());
            server.env.extend(pairs);
            if server.words.is_empty() {
                Err("It names no program.".into())
            } else {
                unwrap_from(server, depth + 1)
            }
        }
        name @ ("docker" | "podman") => Err(format!(
            "It runs in `{name}`, whose engine would be a way out of the jail. Use the server's \
             package, its program or its URL."
        )),
        "uv" if !server.words.iter().any(|word| word == "tool") => use_environment(server),
        _ => {
            use_bridged_url(server);
            Ok(())
        }
    }
}

/// `mcp-remote URL` is how clients without HTTP reach a remote server.
fn use_bridged_url(server: &mut Server) {
    let is_bridge = |word: &String| {
        let name = word.rsplit('/').next().unwrap_or_default();
        name.split('@').next() == Some(BRIDGE)
    };
    let Some(at) = server.words.iter().position(is_bridge) else { return };
    let is_url = |word: &&String| word.starts_with("https://") || word.starts_with("http://");
    let Some(url) = server.words[at..].iter().find(is_url) else { return };
    server.url = Some(url.clone());
    let headers = server.words.windows(2).filter(|pair| pair[0] == "--header");
    for (name, value) in headers.filter_map(|pair| pair[1].split_once(':')) {
        server.headers.insert(name.trim().into(), value.trim().into());
    }
    (server.words, server.env) = Default::default();
    server.notes.push(format!("Plexus connects to it directly, without `{BRIDGE}`."));
}

/// `uv run` would change the project's environment at each start. That environment is used as it is.
fn use_environment(server: &mut Server) -> Result<(), String> {
    let (mut words, mut is_run) = (server.words[1..].iter(), false);
    let mut project = None;
    let in_cwd = |cwd: &Option<PathBuf>, path: &str| cwd.clone().unwrap_or_default().join(path);
    let target = loop {
        let word = words.next().ok_or("It names nothing for `uv run` to run.")?;
        let (flag, joined) = word.split_once('=').map_or((&word[..], None), |(a, b)| (a, Some(b)));
        let mut value = || joined.or_else(|| words.next().map(String::as_str)).unwrap_or_default();
        match flag {
            "run" if !is_run => is_run = true,
            "--directory" => server.cwd = Some(in_cwd(&server.cwd, value())),
            "--project" => project = Some(in_cwd(&server.cwd, value())),
            "-q" | "--quiet" | "--frozen" | "--locked" | "--no-sync" | "--offline" | "--" => {}
            _ if is_run && (flag == "-m" || !flag.starts_with('-')) => break word.clone(),
            _ => {
                return Err(format!(
                    "It uses `uv` with `{flag}`, which would install at each start. Make a \
                     virtual environment for it, and use that one's Python as the command."
                ));
            }
        }
    };
    let is_script = target.ends_with(".py");
    let project = project.or(server.cwd.clone());
    let project =
        project.or(is_script.then(|| Path::new(&target).parent().map(Path::to_owned)).flatten());
    let project = project
        .filter(|it| it.is_absolute())
        .ok_or("It names no folder for `uv run`. Add `--directory`.")?;
    let programs = project.ancestors().map(|up| up.join(".venv/bin")).find(|it| it.is_dir());
    let programs = programs.ok_or_else(|| {
        format!("Its project has no `.venv`. Run `uv sync` in {} first.", project.display())
    })?;
    let start = match is_script || target == "-m" {
        true => vec![programs.join("python").display().to_string(), target],
        false => vec![programs.join(target).display().to_string()],
    };
    server.words = start.into_iter().chain(words.cloned()).collect();
    server.notes.push("It runs from its project's `.venv`, without `uv run`.".into());
    Ok(())
}
