//! Paths as text.

use unicode_normalization::UnicodeNormalization;

pub fn is_note(path: &str) -> bool {
    has_extension(path, ".md")
}

pub fn is_canvas(path: &str) -> bool {
    has_extension(path, ".canvas")
}

pub fn has_extension(path: &str, extension: &str) -> bool {
    strip_extension(path, extension).is_some()
}

pub fn without_md(path: &str) -> &str {
    strip_extension(path, ".md").unwrap_or(path)
}

fn strip_extension<'a>(path: &'a str, extension: &str) -> Option<&'a str> {
    let (stem, end) = path.split_at_checked(path.len().checked_sub(extension.len())?)?;
    end.eq_ignore_ascii_case(extension).then_some(stem)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The name without its extension.
pub fn stem(path: &str) -> &str {
    let name = name(path);
    name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty()).unwrap_or(name)
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Equal for paths that differ only in case or Unicode form.
pub fn fold(path: &str) -> String {
    if path.is_ascii() {
        return path.to_ascii_lowercase();
    }
    // Otherwise a name that ends in a sigma would have one form with `.md` and another without.
    let lower = path.nfd().flat_map(char::to_lowercase).map(|c| if c == 'ς' { 'σ' } else { c });
    lower.nfc().collect()
}

pub fn starts_with_dots(path: &str) -> bool {
    path.starts_with("./") || path.starts_with("../")
}

/// `None` if the path leaves the vault.
pub fn join(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The way from a folder to a file.
pub fn relative(from: &str, to: &str) -> String {
    let (mut rest, mut up) = (to, 0);
    for part in from.split('/').filter(|part| !part.is_empty()) {
        match rest.split_once('/') {
            Some((first, below)) if up == 0 && first == part => rest = below,
            _ => up += 1,
        }
    }
    "../".repeat(up) + rest
}
