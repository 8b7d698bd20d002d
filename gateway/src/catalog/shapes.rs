//! Checks for the shapes of setting that need nothing but the value.

use std::collections::BTreeSet;

use plexus_protocol::{
    exclusion::{Excludable, without_respellings},
    limits::{EXCLUSIONS, format_size},
    origin::OriginPattern,
    source::SECRET_REF,
    text::trim_pasted,
};
use serde_json::Value;

use crate::home::secrets::SecretName;

/// The size as JSON of a program's variables or arguments, which the system limits.
const LIST_BYTES: usize = 64 * 1024;

pub fn origins(value: &Value) -> Result<Value, String> {
    let texts = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let mut entries = Vec::new();
    for text in texts {
        let lines = text.as_str().ok_or("expected a list of domains")?.split([',', '\n', '\r']);
        for line in lines.filter(|line| !trim_pasted(line).is_empty()) {
            let entry = Value::from(OriginPattern::parse(line)?.to_string());
            if !entries.contains(&entry) {
                entries.push(entry);
            }
        }
    }
    Ok(entries.into())
}

pub fn exclusions(value: &Value, kind: Excludable, folder: Option<&str>) -> Result<Value, String> {
    let typed = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    if typed.len() > EXCLUSIONS {
        return Err(format!("`exclude` is over the limit of {EXCLUSIONS} exclusions."));
    }
    let text = |one: &Value| {
        kind.normalize(one.as_str().ok_or("`exclude` must be a list of texts.")?, folder)
    };
    let all = typed.iter().map(text).collect::<Result<_, _>>()?;
    Ok(without_respellings(all, &BTreeSet::new()).into_iter().collect())
}

/// The error quotes nothing: a faulty name may be `NAME=value`.
pub fn variables(value: &Value) -> Result<Value, String> {
    let variables = value.as_object().ok_or("expected an object of names and their values")?;
    if !variables.keys().all(|name| is_variable_name(name)) {
        return Err("a name is letters, digits or `_`, and does not start with a digit".into());
    }
    program_texts(value, variables.values())
}

pub fn environment(value: &Value) -> Result<Value, String> {
    let mut texts = value.clone();
    for (_, given) in texts.as_object_mut().into_iter().flatten() {
        let Some(reference) = given.as_object() else { continue };
        let name =
            reference.get(SECRET_REF).and_then(Value::as_str).filter(|_| reference.len() == 1);
        let name = name.ok_or(r#"a value is text, or {"secretRef": NAME}"#)?;
        SecretName::parse(name).map_err(|rule| rule.trim_end_matches('.').to_owned())?;
        *given = name.into();
    }
    variables(&texts).map(|_| value.clone())
}

pub fn program(value: &Value) -> Result<Value, String> {
    let text = value.as_str().unwrap_or_default();
    if text.is_empty() || (text.contains('/') && !text.starts_with('/')) {
        return Err("expected a program's full path, or its bare name".into());
    }
    program_texts(value, [value].into_iter())
}

/// Also as `openssl` and browsers print one: in capitals, with colons or spaces.
pub fn fingerprint(value: &Value) -> Result<Value, String> {
    let digits = value.as_str().unwrap_or_default().replace([':', ' '], "");
    let digest = hex::decode(digits).ok().filter(|digest| digest.len() == 32);
    Ok(hex::encode(digest.ok_or("expected a SHA-256 fingerprint: 64 hex digits")?).into())
}

pub fn words(value: &Value) -> Result<Value, String> {
    program_texts(value, value.as_array().ok_or("expected a list of texts")?.iter())
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn program_texts<'a>(
    whole: &Value,
    mut values: impl Iterator<Item = &'a Value>,
) -> Result<Value, String> {
    if !values.all(|value| value.as_str().is_some_and(|text| !text.contains('\0'))) {
        return Err("each value must be text without a NUL character".into());
    }
    if whole.to_string().len() > LIST_BYTES {
        return Err(format!("it is over the limit of {}", format_size(LIST_BYTES)));
    }
    Ok(whole.clone())
}
