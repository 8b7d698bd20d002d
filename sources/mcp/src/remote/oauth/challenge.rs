//! Reading a `WWW-Authenticate` header.

pub fn challenge_parameter(challenge: &str, wanted: &str) -> Option<String> {
    let mut rest = challenge;
    loop {
        let (before, after) = rest.split_once('=')?;
        let (mut value, after) = (String::new(), after.trim_start());
        let is_quoted = after.starts_with('"');
        let mut letters = after[usize::from(is_quoted)..].chars();
        while let Some(letter) = letters.next() {
            match (letter, is_quoted) {
                ('"', true) | (',' | ' ', false) => break,
                ('\\', true) => value.extend(letters.next()),
                _ => value.push(letter),
            }
        }
        if before.trim_end().rsplit([' ', ',']).next()?.eq_ignore_ascii_case(wanted) {
            return Some(value);
        }
        rest = letters.as_str();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_found_after_other_schemes_and_never_inside_a_quote() {
        let challenge = r#"Basic realm="scope=\"no\", é", Bearer error=expired,Scope = "a b""#;
        let found = |name| challenge_parameter(challenge, name);
        assert_eq!(found("scope").as_deref(), Some("a b"));
        assert_eq!(found("error").as_deref(), Some("expired"));
        assert_eq!(found("resource_metadata"), None);
    }
}
