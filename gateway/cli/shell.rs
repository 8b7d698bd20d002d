//! Commands that we print for someone to paste.

use std::{env, fs, path::Path};

/// How to start this binary from another terminal: `plexus` if that finds it, else its path.
pub fn program() -> String {
    if let Some(launcher) = env::var("PLEXUS_COMMAND").ok().filter(|text| !text.is_empty()) {
        return quote(&launcher);
    }
    match env::current_exe() {
        Ok(binary) if !is_on_path(&binary) => quote(&binary.to_string_lossy()),
        _ => "plexus".into(),
    }
}

fn is_on_path(binary: &Path) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).find_map(|dir| fs::canonicalize(dir.join("plexus")).ok());
    found.is_some() && found == fs::canonicalize(binary).ok()
}

/// One word of a POSIX shell.
pub fn quote(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-./:@+,".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_shell_reads_a_quoted_word_back_unchanged() {
        for word in ["plain", "", "two words", "it's", "$HOME `id` * ~", "a\nb"] {
            let script = format!("printf '[%s]' {}", quote(word));
            let printed = Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
            assert_eq!(String::from_utf8(printed).unwrap(), format!("[{word}]"));
        }
    }
}
