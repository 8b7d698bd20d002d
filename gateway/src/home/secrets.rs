//! Secrets that sources use, one private file each. No route reads one back.

use super::{Home, HomeError, create_private_folder, replace_file};

const FOLDER: &str = "secrets";
const NAME_CHARS: usize = 128;

/// Safe to use as a file name.
#[derive(Clone, Debug)]
pub struct SecretName(String);

impl SecretName {
    pub fn parse(name: &str) -> Result<Self, String> {
        if is_plain_name(name, NAME_CHARS) {
            return Ok(Self(name.to_owned()));
        }
        Err(format!(
            "A secret's name is 1 to {NAME_CHARS} letters, digits, `.`, `_` or `-`, and does not start with a dot."
        ))
    }
}

/// Letters, digits and `._-`, not starting with a dot.
pub fn is_plain_name(name: &str, longest: usize) -> bool {
    (1..=longest).contains(&name.len())
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

pub fn save(home: &Home, name: &SecretName, value: &str) -> Result<(), HomeError> {
    let folder = home.file(FOLDER);
    create_private_folder(&folder)?;
    replace_file(&folder.join(&name.0), value.as_bytes())
}
