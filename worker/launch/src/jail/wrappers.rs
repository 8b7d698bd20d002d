//! Shell scripts that installers put in a program's place, and what each of them starts.

use std::path::{Path, PathBuf};

/// The interpreter and the script that the wrapper at `path` runs, as it names them.
pub fn wrapped(path: &Path, text: &str) -> Vec<PathBuf> {
    let folder = |path: &Path| path.parent().map(Path::to_owned);
    let found = if let Some(line) = text.lines().nth(1).and_then(|it| it.strip_prefix("'''exec' "))
    {
        python_of(line, path.canonicalize().ok().as_deref().and_then(folder))
    } else {
        folder(path).and_then(|folder| pnpm_targets(text, &folder))
    };
    found.unwrap_or_default()
}

/// pip and uv write this if the path of a Python is long or has a space, which `#!` cannot take.
fn python_of(line: &str, real_folder: Option<PathBuf>) -> Option<Vec<PathBuf>> {
    let beside = line.strip_prefix(r#""$(dirname -- "$(realpath -- "$0")")"/"#);
    let python = shlex::Shlex::new(beside.unwrap_or(line)).next()?;
    Some(vec![if beside.is_some() { real_folder?.join(python) } else { python.into() }])
}

/// pnpm's has a line `exec node "$basedir/SCRIPT" "$@"`, and prefers a Node beside itself.
fn pnpm_targets(text: &str, folder: &Path) -> Option<Vec<PathBuf>> {
    let line = text.lines().find_map(|line| line.trim().strip_prefix("exec node "))?;
    let script = shlex::Shlex::new(line).find(|word| word.starts_with("$basedir/"))?;
    let script = folder.join(script.strip_prefix("$basedir/")?);
    let node = Some(folder.join("node")).filter(|node| node.exists());
    Some(vec![node.unwrap_or("node".into()), script])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_python_of_each_spelling_is_found() {
        let python = |line| python_of(line, Some("/env/bin".into())).unwrap();
        assert_eq!(python(r#""/a b/python" "$0" "$@""#), [Path::new("/a b/python")]);
        assert_eq!(python(r#"'/it'"'"'s/python' "$0" "$@""#), [Path::new("/it's/python")]);
        let relocatable = r#""$(dirname -- "$(realpath -- "$0")")"/'python' "$0" "$@""#;
        assert_eq!(python(relocatable), [Path::new("/env/bin/python")]);
    }
}
